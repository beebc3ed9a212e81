/*
 * Alias GUIDs, by port and by alias. A table that a query off the loop is reading is copied before
 * it is changed. References are taken and dropped on the loop only.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct alias_table;

struct alias_table *alias_table_new(void);
struct alias_table *alias_table_ref(struct alias_table *table);
void alias_table_unref(struct alias_table *table);

/* The GUID of the port that has this alias, or 0. */
uint64_t alias_table_owner(const struct alias_table *table, uint64_t alias);

/* A port's aliases by index, 0 where there is none. */
const uint64_t *alias_table_of(const struct alias_table *table, uint64_t port_guid,
			       unsigned *count);

uint64_t alias_table_at(const struct alias_table *table, uint64_t port_guid, unsigned index);

/* The alias must be new, or 0 to clear the entry. */
void alias_table_set(struct alias_table **table, uint64_t port_guid, unsigned index,
		     uint64_t alias);

unsigned alias_table_size(const struct alias_table *table);
