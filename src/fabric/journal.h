/*
 * What the manager has to say. Entries go to a sink (the log file, a test) and the latest stay in a
 * ring for `weft events`. Any thread may write. Names in a message come from fabric/names.h.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum journal_level { JOURNAL_ERROR, JOURNAL_WARNING, JOURNAL_INFO, JOURNAL_DETAIL };

struct journal_entry {
	uint64_t serial; /* from 1 */
	int64_t unix_us;
	enum journal_level level;
	const char *kind; /* a constant such as "link-down", for programs and filters */
	char *text;
};

struct journal_outlet {
	void (*write)(void *context, const struct journal_entry *entry);
	int64_t (*unix_us)(void *context);
	void *context;
	enum journal_level level; /* the least that is wanted */
};

struct journal *journal_new(struct journal_outlet outlet);
void journal_free(struct journal *journal);
void journal_set_level(struct journal *journal, enum journal_level level);

/*
 * A peer can make us repeat ourselves without end, so each kind gets a burst and then a few entries
 * a second; the next one that passes says how many were left out. A NULL journal takes nothing.
 */
void journal_write(struct journal *journal, enum journal_level level, const char *kind,
		   const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Copies of the entries after `serial` that the ring still holds, oldest first. */
GArray *journal_since(struct journal *journal, uint64_t serial);
