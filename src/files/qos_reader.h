/* What the parts of the reader of qos-policy.conf share. */
#pragma once

#include "files/config_files.h"

enum qos_block { TOP, GROUPS, GROUP, SETUP, LEVELS, LEVEL, RULES, RULE, ULPS, BLOCKS };

struct qos_reader {
	struct policy *policy;
	struct text *text;
	GPtrArray *notes;
	GError **error;
	enum qos_block block;
	GHashTable *groups, *levels; /* by name: the index plus one, and the level */
	GArray *references;
	GPtrArray *ulp_rules; /* they come after all the others */
	const struct qos_level *ulp_default;
	struct port_group *group;
	struct qos_level *level;
	struct qos_rule *rule;
	bool named, setup_noted;
};

#define qos_fail(reader, ...) text_fail((reader)->text, (reader)->error, __VA_ARGS__)

struct number_kind {
	const char *what;
	uint64_t most, base;
};

extern const struct number_kind qos_guids, qos_pkeys, qos_classes, qos_services;

bool qos_read_ranges(struct qos_reader *reader, char *list, const struct number_kind *kind,
		     GArray **ranges);
bool qos_read_code(struct qos_reader *reader, const char *key, const char *word, unsigned least,
		   unsigned most, uint8_t *code);
struct qos_rule *qos_add_rule(struct qos_reader *reader, GPtrArray *rules,
			      const struct qos_level *level);
void qos_add_index(GArray **groups, unsigned index);
bool qos_read_ulp(struct qos_reader *reader, char *match, const char *sl);
