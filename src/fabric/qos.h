/* What paths get: QoS levels and the rules that choose them, and Omni-Path's virtual fabrics. */
#pragma once

#include "fabric/partition.h"

enum { QOS_UNSET = 0xff };
#define OPA_PA_SERVICE_ID 0x1100d03c34845555ULL

/* Limits on a path. A number may be QOS_UNSET. */
struct qos_level {
	char name[65];
	uint8_t sl, mtu_limit, rate_limit, packet_life; /* the last three are codes */
	GArray *pkeys; /* ranges, without the membership bit; NULL for any */
	struct origin origin;
};

/* Every criterion that is not NULL must hold, and the request must state the field. */
struct qos_rule {
	GArray *sources, *destinations;	       /* unsigned: any of these of policy->groups */
	GArray *service_ids, *classes, *pkeys; /* ranges */
	const struct qos_level *level;
	struct origin origin;
};

struct masked_id {
	uint64_t value, mask;
};

/* Holds the MGIDs that, once masked, lie from `first` to `last`. */
struct mgid_range {
	uint8_t first[16], last[16], mask[16];
};

enum application_select {
	SELECT_SA = 1 << 0,
	SELECT_PM = 1 << 1,
	SELECT_UNMATCHED_SERVICES = 1 << 2, /* those that no virtual fabric names */
	SELECT_UNMATCHED_MGIDS = 1 << 3,
};

/*
 * Its members are also in the partition of its P_Key, which several may share, and so are its
 * multicast groups. SLs are settled: those without `qos` share one. Bandwidths add up to 100 at
 * most.
 */
struct virtual_fabric {
	struct qos_level level; /* its name, base SL, limits and origin */
	uint16_t pkey;		/* without the membership bit */
	uint8_t index;		/* its place in policy->virtual_fabrics */
	uint8_t response_sl, multicast_sl;
	uint8_t bandwidth; /* percent, of its SL; 0 under high_priority */
	uint8_t preempt_rank;
	uint8_t hoq_life;	   /* a code, or QOS_UNSET for head_of_queue_lifetime */
	uint8_t packet_life_shift; /* PktLifeTimeMult, as a power of two */
	bool security, qos, high_priority, flow_control_disabled;
	unsigned full, limited; /* its members, in policy->groups */
	unsigned selects;	/* enum application_select */
	GArray *service_ids;	/* ranges */
	GArray *masked_ids;	/* struct masked_id */
	GArray *mgids;		/* struct mgid_range */
};

struct qos_level *qos_level_new(const char *name, struct origin origin);
void qos_level_free(void *level);
void qos_rule_free(void *data);

struct virtual_fabric *virtual_fabric_new(const char *name, struct origin origin);
void virtual_fabric_free(void *virtual_fabric);

/* `all` is policy->virtual_fabrics, which decides what counts as unmatched. */
bool virtual_fabric_has_service(const GPtrArray *all, const struct virtual_fabric *fabric,
				uint64_t service_id);
bool virtual_fabric_has_mgid(const GPtrArray *all, const struct virtual_fabric *fabric,
			     const uint8_t mgid[16]);
