/* What queries about groups (members.c) share with joins and leaves (joins.c). */
#pragma once

#include "admin/groups.h"

struct setting {
	const char *name;
	uint64_t component;
	wire_field field;
};

struct limit {
	const char *name;
	enum bound_scale scale;
	uint64_t selector;
	wire_field field;
};

extern const struct limit group_limits[2]; /* the MTU and the rate */

#define each_of(name, table)                                                                       \
	for (const __typeof__(*(table)) *(name) = (table); (name) < (table) + G_N_ELEMENTS(table); \
	     (name)++)

/* The first of what the request states that the group does not have, or NULL. */
const struct setting *members_differing_setting(const struct query *query,
						const struct group *group);
const struct limit *members_unmet_limit(const struct query *query, const struct group *group);

bool members_bounds_are_valid(const struct query *query);

unsigned members_join(struct query *query);
unsigned members_leave(struct query *query);
