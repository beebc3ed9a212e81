#include "fabric/journal.h"

#include <pthread.h>

enum { RING = 8192, BURST = 1000, US_PER_ENTRY = 50000 };

struct allowance {
	int64_t spent_until_us;
	unsigned left_out;
};

struct journal {
	pthread_mutex_t lock;
	struct journal_outlet outlet;
	GHashTable *allowances; /* by kind */
	uint64_t serial;
	struct journal_entry ring[RING];
};

struct journal *journal_new(struct journal_outlet outlet)
{
	struct journal *journal = g_new0(struct journal, 1);

	pthread_mutex_init(&journal->lock, NULL);
	journal->outlet = outlet;
	journal->allowances = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return journal;
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	for (size_t i = 0; i < RING; i++)
		g_free(journal->ring[i].text);
	g_hash_table_unref(journal->allowances);
	pthread_mutex_destroy(&journal->lock);
	g_free(journal);
}

void journal_set_level(struct journal *journal, enum journal_level level)
{
	pthread_mutex_lock(&journal->lock);
	journal->outlet.level = level;
	pthread_mutex_unlock(&journal->lock);
}

/* NULL if this kind has said too much lately. */
static struct allowance *spend(struct journal *journal, const char *kind, int64_t now)
{
	struct allowance *allowance = g_hash_table_lookup(journal->allowances, kind);

	if (!allowance) {
		allowance = g_new0(struct allowance, 1);
		g_hash_table_insert(journal->allowances, (char *)kind, allowance);
	}
	int64_t limit = now + (int64_t)BURST * US_PER_ENTRY;

	/* The upper bound matters when the clock is set back. */
	allowance->spent_until_us = CLAMP(allowance->spent_until_us, now, limit);
	if (allowance->spent_until_us + US_PER_ENTRY > limit) {
		allowance->left_out++;
		return NULL;
	}
	allowance->spent_until_us += US_PER_ENTRY;
	return allowance;
}

void journal_write(struct journal *journal, enum journal_level level, const char *kind,
		   const char *format, ...)
{
	if (!journal)
		return;
	pthread_mutex_lock(&journal->lock);
	int64_t now = journal->outlet.unix_us(journal->outlet.context);
	struct allowance *allowance =
		level <= journal->outlet.level ? spend(journal, kind, now) : NULL;

	if (allowance) {
		struct journal_entry *entry = &journal->ring[++journal->serial % RING];
		GString *text = g_string_new(NULL);
		va_list arguments;

		va_start(arguments, format);
		g_string_vprintf(text, format, arguments);
		va_end(arguments);
		if (allowance->left_out)
			g_string_append_printf(text, " (%u more like this were left out)",
					       allowance->left_out);
		allowance->left_out = 0;
		g_free(entry->text);
		*entry = (struct journal_entry){ journal->serial, now, level, kind,
						 g_string_free(text, false) };
		journal->outlet.write(journal->outlet.context, entry);
	}
	pthread_mutex_unlock(&journal->lock);
}

static void clear_entry(void *entry)
{
	g_free(((struct journal_entry *)entry)->text);
}

GArray *journal_since(struct journal *journal, uint64_t serial)
{
	GArray *entries = g_array_new(false, false, sizeof(struct journal_entry));

	g_array_set_clear_func(entries, clear_entry);
	pthread_mutex_lock(&journal->lock);
	if (journal->serial > RING)
		serial = MAX(serial, journal->serial - RING);
	while (serial < journal->serial) {
		struct journal_entry copy = journal->ring[++serial % RING];

		copy.text = g_strdup(copy.text);
		g_array_append_val(entries, copy);
	}
	pthread_mutex_unlock(&journal->lock);
	return entries;
}
