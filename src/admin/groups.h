/* Multicast groups and their members, and the MLIDs that they take. joins.c has the rules. */
#pragma once

#include "admin/private.h"

enum { JOIN_KEEPS_GROUP = JOIN_FULL | JOIN_SEND_ONLY_FULL, GROUP_NUMBERS = 0x3fff };

#define NO_GROUP_NUMBER UINT32_MAX

struct group {
	uint8_t record[MEMBER_RECORD_SIZE]; /* its MGID and settings, with no member */
	uint32_t number;		    /* as in fabric/multicast.h; groups may share one */
	GQueue members;
	unsigned keepers; /* members with JOIN_KEEPS_GROUP */
	bool configured;  /* the policy asks for it, so it lasts without members */
	struct origin origin;
};

/* A port, or an alias of it, in a group. */
struct member {
	GList in_group, in_client;
	struct group *group;
	struct client *client;
	struct client *sponsor; /* an untrusted port that joined for it */
	uint64_t guid;
	uint64_t renewed;
	uint8_t state; /* enum join_state bits */
	bool proxy;
	bool founder; /* the group counts against its sponsor, or else its client */
};

struct groups {
	GTree *by_mgid;
	uint32_t capacity;	       /* numbers that every switch has room for */
	uint32_t lowest_free;	       /* no number below it is free */
	uint32_t users[GROUP_NUMBERS]; /* groups with each number */
	uint32_t serial;	       /* for the MGIDs that are assigned here */
	struct loop_timer stale;
};

struct groups *groups_new(void);
void groups_free(struct admin *admin);
void groups_clear(struct admin *admin);

struct group *groups_find(const struct admin *admin, const uint8_t *mgid);

/* The number that a new group would get: `wanted` if that is free. May be NO_GROUP_NUMBER. */
uint32_t groups_number_for(struct admin *admin, const uint8_t *mgid, uint32_t wanted);

/* It must be given a member that keeps it, or be made `configured`. */
struct group *group_new(struct admin *admin, const uint8_t *record, uint32_t number);

static inline uint16_t group_pkey(const struct group *group)
{
	return wire_get(group->record, MEMBER_PKEY);
}

#define each_group(name, admin)                                                                 \
	for (GTreeNode *name##_node = g_tree_node_first((admin)->groups->by_mgid); name##_node; \
	     name##_node = g_tree_node_next(name##_node))                                       \
		for (struct group * (name) = g_tree_node_key(name##_node); name; (name) = NULL)

struct member *member_find(const struct client *client, const struct group *group, uint64_t guid);

/* It has no state until member_set_state(). */
struct member *member_new(struct admin *admin, struct group *group, struct client *client,
			  uint64_t guid);
void member_set_founder(struct member *member);

/* State 0 frees the member. Losing its last keeper frees the group, with all its other members. */
void member_set_state(struct admin *admin, struct member *member, unsigned state);

/* These follow a new snapshot. */
void groups_measure(struct admin *admin);
void groups_apply_policy(struct admin *admin);
void groups_check_client(struct admin *admin, struct client *client, port_id port);
void groups_drop_client(struct admin *admin, struct client *client);

/* Gives the manager all of a client's memberships, or takes them all back. */
void groups_announce(struct admin *admin, const struct client *client, bool present);
