/*
 * What the site wants, in one form for both dialects and whatever files it came from. It names
 * ports by GUID and kind; fabric/policy_view.h lays it over a fabric. Read-only once shared.
 */
#pragma once

#include "fabric/options.h"
#include "fabric/qos.h"
#include "fabric/route_policy.h"

/* The router for another subnet's prefix. The first match decides; 0 is any prefix, or router. */
struct prefix_route {
	uint64_t prefix, guid;
};

/* What only opafm.xml sets. The defaults are those of the file that opa-fm ships. */
struct omni_path_options {
	struct {
		bool enabled, lost_routes_only;
		uint8_t algorithm, frequency, threshold;
	} adaptive;
	struct { /* under options.congestion_control */
		bool mark_victims;
		uint8_t switch_threshold, packet_size;
		uint16_t marking_rate;
		uint8_t increase, threshold, minimum;
		uint16_t timer, limit;
		uint32_t max_delay_ns;
	} congestion;
	struct counter_scoring { /* of the PA's categories, each in the order in which clients are
				    told */
		uint32_t thresholds[6];
		uint8_t integrity_weights[9], congestion_weights[6];
	} scoring;
	bool spoofing_check;
	bool dynamic_packet_life;
	uint8_t packet_life_by_hops[9]; /* codes, for one switch on the way, two, and so on */
};

/* No pointer is NULL but qos_default. */
struct policy {
	struct options options;
	struct omni_path_options omni_path;
	struct route_policy *routing;
	GPtrArray *partitions; /* struct partition, by ascending P_Key, so the default is last */
	GPtrArray *groups;     /* struct port_group */
	GPtrArray *qos_levels; /* struct qos_level */
	GPtrArray *qos_rules;  /* struct qos_rule; the first that matches decides */
	const struct qos_level *qos_default;
	GPtrArray *virtual_fabrics; /* struct virtual_fabric; none on InfiniBand */
	GPtrArray *device_groups;   /* struct port_group: all that opafm.xml names, in its order */
	GPtrArray *counter_groups;  /* struct port_group: the site's own, for the PA */
	GArray *prefix_routes;	    /* struct prefix_route */
	GHashTable *node_names;	    /* GUID to name: see fabric/names.h */
};

/* The defaults: every port a full member of the default partition, with IPoIB. */
struct policy *policy_new(void);

/* The same for Omni-Path, with the two virtual fabrics of opa-fm's own file: Default and Admin. */
struct policy *policy_new_omni_path(void);

/* Changes the defaults to those of opa-fm, whose switches drop a stalled packet much sooner. */
void policy_suit_omni_path(struct options *options);

/* A copy whose options and list of partitions may be changed. It shares all else. */
struct policy *policy_derive(const struct policy *policy);

struct policy *policy_ref(const struct policy *policy);
void policy_unref(const struct policy *policy);

/* The membership bit is ignored. NULL if there is none. */
const struct partition *policy_partition(const struct policy *policy, uint16_t pkey);

/* Takes over the reference, and replaces any partition of the same P_Key. */
void policy_put_partition(struct policy *policy, struct partition *partition);

/* False if there is none. The default partition stays. */
bool policy_remove_partition(struct policy *policy, uint16_t pkey);

/*
 * Takes over a virtual fabric and the groups of its full and limited members, and enters those in
 * the partition of its P_Key. Without `security`, limited members become full ones.
 */
void policy_add_virtual_fabric(struct policy *policy, struct virtual_fabric *fabric,
			       struct port_group *full, struct port_group *limited);

/* `break` does not leave it. */
#define policy_each_partition(name, policy)                                                      \
	for (size_t name##_place = 0; name##_place < (policy)->partitions->len; name##_place++)  \
		for (const struct partition *(name) = (policy)->partitions->pdata[name##_place]; \
		     (name); (name) = NULL)
