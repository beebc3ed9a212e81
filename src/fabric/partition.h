/* A partition: who belongs, and the multicast groups that exist in it from the start. */
#pragma once

#include "fabric/port_group.h"

/* Where something was asked for. `file` is interned, and NULL for what is built in. */
struct origin {
	const char *file;
	unsigned line;
};

/* "partitions.conf:12", or "the built-in defaults". */
#define origin_name(origin) (origin_text(origin).text)

struct origin_text {
	char text[256];
};

struct origin_text origin_text(struct origin origin);

/* Bits: PARTITION_BOTH puts both keys in a port's table, and needs allow_both_pkeys. */
enum partition_membership { PARTITION_NONE, PARTITION_LIMITED, PARTITION_FULL, PARTITION_BOTH };

const char *partition_membership_name(enum partition_membership membership);

/* The words for kinds of port in partitions.conf, ending with NULL. */
extern const struct port_keyword {
	const char *word;
	unsigned kinds;
} port_keywords[];

/* One of `guid`, `kinds` and `group` is set. */
struct partition_member {
	uint64_t guid;
	unsigned kinds;		  /* enum port_kind */
	struct port_group *group; /* a reference that the partition drops */
	uint8_t membership;	  /* enum partition_membership */
	bool index0;		  /* the key goes first in the port's table */
};

enum { IPOIB_QKEY = 0x0b1b, IPOIB_RATE = 3, OPA_GROUP_RATE = 15, SCOPE_LINK_LOCAL = 2 };
enum { PARTITION_MAX_GROUPS = 4096, USUAL_IP_GROUPS = 8 };

/* Broadcast, all nodes, all routers and the like, with no P_Key. opa-fm creates them all. */
extern const uint8_t usual_ip_groups[USUAL_IP_GROUPS][16];

/* Ready to create: the MGID has its scope and, if it is an IP group, its P_Key. */
struct partition_group {
	uint8_t mgid[16];
	uint32_t qkey, flow_label;
	uint8_t mtu, rate; /* codes */
	uint8_t sl, traffic_class, scope;
	struct origin origin;
};

/* Read-only once shared. */
struct partition {
	char name[65];
	uint16_t pkey; /* without the membership bit */
	uint8_t sl;    /* of its paths, where no QoS level says otherwise */
	struct origin origin;
	GArray *members; /* struct partition_member; the last that names a port decides */
	GArray *groups;	 /* struct partition_group, IPoIB's broadcast group among them */
};

struct partition *partition_new(const char *name, uint16_t pkey, struct origin origin);
struct partition *partition_copy(const struct partition *partition);
struct partition *partition_ref(const struct partition *partition);
void partition_unref(void *partition);

void partition_add_member(struct partition *partition, struct partition_member member);

/* The default partition, with the manager a full member and every other port as given. */
struct partition *partition_new_default(enum partition_membership everyone);

/* IPoIB's broadcast group with its usual settings, to be adjusted and added. */
struct partition_group partition_broadcast_group(const struct partition *partition);

/* Puts the scope and the P_Key into the MGID. */
struct partition_group partition_complete_group(const struct partition *partition,
						struct partition_group group);

/* Completes and adds it. False, adding nothing, if the group is there. */
bool partition_add_group(struct partition *partition, struct partition_group group);

bool mgid_is_ip(const uint8_t mgid[16]);

/* The bits in which an IP group carries its P_Key. */
uint16_t mgid_pkey(const uint8_t mgid[16]);
unsigned mgid_scope(const uint8_t mgid[16]);
