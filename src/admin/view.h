/* Everything that a query reads off the loop: a snapshot, and the aliases at the same moment. */
#pragma once

#include "admin/alias_table.h"
#include "route/path.h"

struct view {
	const struct snapshot *snapshot; /* NULL while the administrator is silent */
	const struct fabric *fabric;
	const struct policy *policy;
	const struct options *options;
	/* The earliest snapshot with this fabric, tables and policy; it owns what they imply. */
	const struct snapshot *basis;
	struct path_finder *paths; /* made when first needed */
	struct alias_table *aliases;
};

/* NULL keeps only the aliases. */
void view_move_to(struct view *view, const struct snapshot *snapshot);

/* Both on the loop. */
struct view view_copy(const struct view *view);
void view_clear(struct view *view);

const struct path_finder *view_paths(struct view *view);

static inline const struct policy_view *view_policy(const struct view *view)
{
	return snapshot_view(view->basis);
}

/* An end port with a LID, by its own GUID or, with the second call, an alias too; or NO_PORT. */
port_id view_own_port(const struct view *view, uint64_t guid);
port_id view_port(const struct view *view, uint64_t guid);

/* Ports know of each other only through a partition in which they can talk. */
static inline bool view_sees(const struct view *view, port_id viewer, port_id end)
{
	return viewer == end || policy_view_shared_pkey(view_policy(view), viewer, end, NULL);
}

static inline bool view_has_pkey(const struct view *view, port_id end, uint16_t pkey)
{
	return policy_view_membership(view_policy(view), end, pkey);
}

/* Link-local addresses are valid whatever the subnet's prefix is. */
static inline bool view_is_local(const struct view *view, uint64_t prefix)
{
	return prefix == view->options->subnet_prefix || prefix == DEFAULT_SUBNET_PREFIX;
}

/* Writes a GID of this subnet. */
static inline void view_put_gid(const struct view *view, uint8_t *record, wire_field field,
				uint64_t guid)
{
	wire_set(record, GID_PREFIX(field), view->options->subnet_prefix);
	wire_set(record, GID_GUID(field), guid);
}

/* The first end port above `lid`, or NO_PORT. */
port_id view_next_end(const struct view *view, uint32_t lid);

/* In order of LID. */
#define view_each_end(id, view)                                    \
	for (port_id id = view_next_end(view, 0); (id) != NO_PORT; \
	     (id) = view_next_end(view, (view)->fabric->ports[id].lid))
