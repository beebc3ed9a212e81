/* End ports chosen by kind, GUID or description: a QoS port group, or an Omni-Path device group. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/ranges.h"

enum port_kind {
	PORTS_ADAPTERS = 1 << 0,
	PORTS_SWITCHES = 1 << 1,
	PORTS_ROUTERS = 1 << 2,
	PORTS_ALL = PORTS_ADAPTERS | PORTS_SWITCHES | PORTS_ROUTERS,
	PORTS_SELF = 1 << 3,
	PORTS_ENHANCED_PORT0 = 1 << 4,
	PORTS_BACK_TO_BACK = 1 << 5, /* adapters that are cabled to an adapter */
	PORTS_MANAGEMENT = 1 << 6,   /* Omni-Path ports that their switch allows to manage */
	PORTS_TARGETS = 1 << 7,	     /* those with a device management agent, such as storage */
};

/*
 * As in opa-fm: * is any run of letters, digits, blanks and "_,=.-", ? is one of them or none, and
 * [4-12] is a number in that range.
 */
struct description_pattern {
	char text[2 * NODE_DESCRIPTION_SIZE + 1];
	uint8_t first_port, last_port;
};

/* A port belongs if any one criterion holds. Read-only once shared; any container may be NULL. */
struct port_group {
	char *name;
	unsigned kinds;					/* enum port_kind */
	GArray *port_guids, *node_guids, *system_guids; /* ranges */
	GArray *pkeys;		/* ranges: members of these partitions, which only a view knows */
	GHashTable *port_names; /* a set of "description/P1" */
	GHashTable *descriptions;
	GArray *patterns; /* struct description_pattern */
};

struct port_group *port_group_new(const char *name);
struct port_group *port_group_ref(const struct port_group *group);
void port_group_unref(void *group);

void port_group_add_port_name(struct port_group *group, const char *description, unsigned port);
void port_group_add_pattern(struct port_group *group, const struct description_pattern *pattern);
void port_group_include(struct port_group *group, const struct port_group *other);

/* Call it after the last addition. */
void port_group_seal(struct port_group *group);

/* How many GUIDs, names and patterns it holds. */
size_t port_group_size(const struct port_group *group);

bool port_group_equal(const struct port_group *a, const struct port_group *b);

/* Every enum port_kind that an end port is of. */
unsigned port_kinds(const struct fabric *fabric, port_id end);

/* Leaves `pkeys` out. */
bool port_group_has(const struct port_group *group, const struct fabric *fabric, port_id end);
