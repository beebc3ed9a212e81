/* What a site asks of routing. Filled with zeros it asks for `auto`; any array may be NULL. */
#pragma once

#include "fabric/tables.h"

enum engine {
	ENGINE_AUTO,
	ENGINE_MINHOP,
	ENGINE_UPDN,
	ENGINE_DNUP,
	ENGINE_FTREE,
	ENGINE_DOR,
	ENGINE_SSSP,
	ENGINE_DFSSSP,
	ENGINE_LASH,
	ENGINE_NUE,
	ENGINE_TORUS_2QOS,
	ENGINE_FILE,
	ENGINE_SHORTESTPATH,
	ENGINE_DGSHORTESTPATH,
	ENGINE_FATTREE,
	ENGINE_OPA_DOR, /* what "dor" means on Omni-Path */
	ENGINE_HYPERCUBE,
	ENGINE_COUNT
};

enum { MAX_DIMENSIONS = 8, TORUS_DIMENSIONS = 3 };

/* What leaving by a port costs, where other ports cost 1. */
struct hop_weight {
	uint64_t guid;
	uint8_t port, weight;
};

/* The ports that dimension-order routing takes first. The rest follow in numerical order. */
struct port_order {
	uint64_t guid; /* 0 for every switch that has no entry of its own */
	uint8_t count;
	uint8_t ports[254];
};

/* A torus-2QoS seed: one switch, and its neighbours along each axis. */
struct torus_seed {
	uint64_t origin;
	uint64_t plus[TORUS_DIMENSIONS], minus[TORUS_DIMENSIONS]; /* 0 if not given */
	int dateline[TORUS_DIMENSIONS]; /* how far from this switch coordinate 0 lies */
};

/* One PortPair of opa-fm's MeshTorusTopology: `plus` is cabled to the next switch's `minus`. */
struct dimension_ports {
	uint8_t dimension; /* from 0, in the order of routing */
	uint8_t plus, minus;
};

/* A list of GUIDs (uint64_t) may name a node by its own GUID or by that of one of its ports. */
struct route_policy {
	uint8_t engines[ENGINE_COUNT]; /* enum engine, to be tried in this order */
	unsigned engine_count;
	bool no_fallback; /* if all of them fail, do not go on to `auto` */

	GArray *roots;	       /* GUIDs: root_guid_file; opa-fm's CoreSwitches */
	GArray *compute_nodes; /* GUIDs: cn_guid_file */
	GArray *io_nodes;      /* GUIDs: io_guid_file; opa-fm's RouteLast */
	GArray *order;	       /* GUIDs: guid_routing_order_file; opa-fm's DGRoutingOrder groups */
	/* struct port_group: what route_policy_for() adds to `roots`, `io_nodes` and `order`. */
	GPtrArray *root_groups, *io_groups, *order_groups;
	GArray *hop_weights; /* struct hop_weight: hop_weights_file */
	GArray *port_orders; /* struct port_order: port_search_ordering_file */

	/* Sizes are 0 if not given. torus-2QoS has seeds, and opa-fm's dor has port pairs. */
	unsigned dimension_size[MAX_DIMENSIONS];
	bool dimension_open[MAX_DIMENSIONS]; /* a line, where the others are rings */
	GArray *torus_seeds;		     /* struct torus_seed */
	GArray *dimension_ports;	     /* struct dimension_ports */

	/*
	 * For `file`: reads lfts_file against the fabric that is being routed, on the routing
	 * thread. Entries that the file lacks stay LFT_DISCARD.
	 */
	char *tables_path;
	struct tables *(*read_tables)(const char *path, const struct fabric *fabric,
				      GError **error);

	unsigned most_lanes; /* 0 for as many as every cable has, but one for nue */
	unsigned threads;    /* 0 for one a processor; results do not depend on it */
};

const char *engine_name(enum engine engine);

/*
 * Sets `engines` and `no_fallback` from a list such as "ftree,updn,no_fallback". Case is ignored.
 */
bool route_policy_set_engines(struct route_policy *policy, const char *list, GError **error);

/* Whether both ask for the same routes. What a file of tables holds is not looked at. */
bool route_policy_equal(const struct route_policy *a, const struct route_policy *b);

/* A copy, to be cleared, in which the groups have become the GUIDs that they name in a fabric. */
struct route_policy route_policy_for(const struct route_policy *policy,
				     const struct fabric *fabric);

/* Frees the arrays and the path, and leaves zeros. */
void route_policy_clear(struct route_policy *policy);
