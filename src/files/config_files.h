/*
 * The readers of the files that make up a policy. Each adds to a policy that is not shared yet,
 * and that must be dropped if it fails. What deserves a warning goes to `notes`.
 */
#pragma once

#include "fabric/policy.h"
#include "files/text.h"

typedef bool policy_reader(struct policy *policy, struct text *text, GPtrArray *notes,
			   GError **error);

/* partitions.conf. It replaces the default partition's built-in members and groups. */
policy_reader partitions_read;

/* Text that partitions_read() turns back into the same partitions. Not for virtual fabrics. */
char *partitions_to_string(const struct policy *policy);

/* qos-policy.conf, after the partitions that it may name. */
policy_reader qos_policy_read;
policy_reader prefix_routes_read;

/* opafm.xml: virtual fabrics take the place of the partitions, and it sets options too. */
policy_reader opafm_read;

/* Never fails: a bad line is named in `notes`, and the good ones apply. */
policy_reader node_names_read;

/* What steers routing. */
policy_reader root_guids_read, compute_guids_read, io_guids_read, routing_order_read;
policy_reader hop_weights_read, port_orders_read, torus_config_read;

/* For the readers. Numbers are read as OpenSM reads them, which is as C does: 010 is eight. */
bool config_parse_number(const char *word, uint64_t most, uint64_t *value);
bool config_number(const struct text *text, const char *word, const char *what, uint64_t least,
		   uint64_t most, uint64_t *value, GError **error);

/* Cuts the next item of a list out and trims it; NULL after the last. */
char *config_item(char **cursor, const char *separators);

/* Adds "FILE:LINE: message", or the message alone without a text. Past a hundred it says no more.
 */
void config_note(GPtrArray *notes, const struct text *text, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* One note that names them all, if there are any. */
void config_note_unsupported(GPtrArray *notes, const struct text *text, const GPtrArray *names);

/* Into an unsigned field of any size. */
void config_store(void *field, size_t size, uint64_t value);

/* Whether two words differ by no more than a slip or two of the fingers. Case is ignored. */
bool config_resembles(const char *word, const char *known);

static inline struct origin config_origin(const struct text *text)
{
	return (struct origin){ g_intern_string(text->name), text->line };
}

static inline bool config_is(const char *word, const char *keyword)
{
	return !g_ascii_strcasecmp(word, keyword);
}
