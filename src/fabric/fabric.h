/*
 * Nodes, ports and cables, in flat arrays: some 50,000 nodes and 300,000 ports at most.
 *
 * The same type holds a topology file, the manager's view, and (once shared, read-only) a
 * snapshot. Numbers are stable: a node that leaves is marked absent and keeps its node, port and
 * switch numbers, so that tables made for one snapshot can be laid over the next.
 */
#pragma once

#include <glib.h>

#include "wire/link.h"
#include "wire/smp.h"

typedef uint32_t node_id;
typedef uint32_t port_id;

#define NO_NODE UINT32_MAX
#define NO_PORT UINT32_MAX

struct node {
	uint64_t guid, system_guid;
	port_id port0;	       /* port n is port0 + n; only a switch uses port 0 */
	uint32_t switch_index; /* its row in the forwarding tables; NO_NODE unless a switch */
	uint32_t vendor_id, revision;
	uint32_t unicast_capacity, multicast_capacity; /* of a switch's tables; 0 if unknown */
	uint16_t device_id;
	uint16_t pkey_capacity;	       /* of its end ports */
	uint16_t enforcement_capacity; /* of a switch's external ports; 0 if it cannot enforce */
	uint8_t type;		       /* enum node_type */
	uint8_t port_count;
	bool present;
	bool enhanced_port0;
	char description[NODE_DESCRIPTION_SIZE + 1]; /* untrusted bytes: see fabric/names.h */
};

/* Why routes keep off a cable. It still carries those that have no other way. */
enum port_shun { SHUN_DRAINED = 1, SHUN_DAMPED = 2 };

/* An end port is a switch's port 0 or any port of another node. Only end ports have addresses. */
struct port {
	uint64_t guid;
	node_id node;
	port_id peer;	       /* NO_PORT without a working cable */
	uint32_t lid;	       /* the first of 1 << lmc; 0 if none */
	uint32_t capabilities; /* enum port_capability */
	struct link_mode link; /* as it runs */
	struct link_mode best; /* as this end could run */
	uint8_t number, lmc;
	uint8_t state;		 /* enum port_state */
	uint8_t physical_state;	 /* enum physical_state */
	uint8_t mtu, mtu_cap;	 /* enum mtu_code: as agreed with the peer, and at most */
	uint8_t lanes, lane_cap; /* data lanes: as agreed with the peer, and at most */
	uint8_t shunned;	 /* enum port_shun, the same at both ends */
};

struct fabric {
	enum dialect dialect;
	uint32_t node_count, port_count, switch_count; /* absent ones included */
	struct node *nodes;
	struct port *ports;
	node_id *switches; /* by switch_index */
	port_id home;	   /* the manager's end port, or where a topology was taken from */
	struct fabric_private *private;
};

struct fabric *fabric_new(enum dialect dialect);
struct fabric *fabric_copy(const struct fabric *fabric);
struct fabric *fabric_ref(const struct fabric *fabric);
void fabric_unref(const struct fabric *fabric);

/* Adds a present node with every port Down. Its GUID must be new. Moves the arrays. */
node_id fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
			unsigned port_count);

/* Makes an absent node's GUIDs unknown, so that a later node of the same shape takes its place. */
void fabric_forget_node(struct fabric *fabric, node_id node);

void fabric_set_port_guid(struct fabric *fabric, port_id port, uint64_t guid);

/* Connecting takes both ports off any cables they had. Neither call changes a port's state. */
void fabric_connect(struct fabric *fabric, port_id a, port_id b);
void fabric_disconnect(struct fabric *fabric, port_id port);

/* These find absent nodes too. */
node_id fabric_find_node(const struct fabric *fabric, uint64_t guid);
port_id fabric_find_port(const struct fabric *fabric, uint64_t guid);

/* Rebuilds what fabric_port_at() and fabric_top_lid() answer from; call it after LIDs change. */
void fabric_index_lids(struct fabric *fabric);
port_id fabric_port_at(const struct fabric *fabric, uint32_t lid);
uint32_t fabric_top_lid(const struct fabric *fabric);

/* Gives consecutive LIDs to the live end ports that have none or share one, as offline work needs.
 */
bool fabric_fill_lids(struct fabric *fabric, unsigned lmc);

static inline struct node *port_node(const struct fabric *fabric, port_id port)
{
	return &fabric->nodes[fabric->ports[port].node];
}

static inline bool port_is_on_switch(const struct fabric *fabric, port_id port)
{
	return port_node(fabric, port)->type == NODE_SWITCH;
}

/* The end port that speaks for this port. */
static inline port_id port_end(const struct fabric *fabric, port_id port)
{
	return port_is_on_switch(fabric, port) ? port_node(fabric, port)->port0 : port;
}

/* An end port that is part of the subnet now, and so needs a LID and routes. */
static inline bool port_is_live_end(const struct fabric *fabric, port_id port)
{
	if (!port_node(fabric, port)->present)
		return false;
	if (port_is_on_switch(fabric, port))
		return fabric->ports[port].number == 0;
	return fabric->ports[port].peer != NO_PORT || port == fabric->home;
}

/* The switch port by which packets leave for an end port; NO_PORT if no switch is next to it. */
static inline port_id port_last_hop(const struct fabric *fabric, port_id end)
{
	port_id hop = port_is_on_switch(fabric, end) ? end : fabric->ports[end].peer;

	return hop != NO_PORT && port_is_on_switch(fabric, hop) ? hop : NO_PORT;
}

/* False for the Aggregation Nodes built into switches, which need routes but carry no jobs. */
bool node_is_host(const struct node *node);

/* These skip absent nodes. */
#define fabric_each_node(id, fabric)                              \
	for (node_id id = 0; (id) < (fabric)->node_count; (id)++) \
		if ((fabric)->nodes[id].present)

#define fabric_each_port(id, fabric)                              \
	for (port_id id = 0; (id) < (fabric)->port_count; (id)++) \
		if (port_node(fabric, id)->present)

/* A node's external ports. */
#define node_each_port(id, node) \
	for (port_id id = (node)->port0 + 1; (id) <= (node)->port0 + (node)->port_count; (id)++)
