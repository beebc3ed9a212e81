/*
 * The inside of the simulator, for its own files and for the dialects in ib/ and opa/.
 *
 * The core moves packets, checks keys, keeps the state rules and repeats traps. A dialect is a
 * table of attribute handlers, which translate between packets and the state here. What `struct
 * fabric` has a field for (states, LIDs, link modes, MTUs, capabilities) lives in sim->fabric, and
 * tables that are only stored live there as held values, so that equal ones are shared.
 */
#pragma once

#include "fabric/held.h"
#include "sim/counters.h"
#include "sim/inspect.h"

/* What only an end port has. Made on first use: see sim_end(). */
struct sim_end {
	uint64_t m_key, gid_prefix;
	uint64_t former_m_key; /* a resent Set that changed the key still bears this one */
	uint64_t lease_expiry; /* 0 while the lease is not running */
	uint32_t sm_lid;
	uint16_t lease_s;
	uint16_t m_key_violations, pkey_violations, qkey_violations;
	uint8_t protection, sm_sl, subnet_timeout;
	struct sim_receiver receiver;
	struct sim_trap *traps;
	struct sim_host *host;
};

struct sim_port {
	port_id cable; /* the far end, plugged in or not; NO_PORT if there never was one */
	struct link_mode cable_limit; /* the most that the cable carries */
	struct link_mode enabled;     /* the most that the manager allows at the next training */
	bool unplugged;
	bool unmanaging; /* Omni-Path: the host on this cable may not manage the fabric */
	bool enforce_inbound, enforce_outbound;
	bool bounced; /* its link went down unasked, and nobody has read its state since */
	uint8_t link_down_default; /* enum physical_state */
	uint8_t flags;		   /* the dialect's; cleared when the link goes down */
	struct sim_end *end;
	struct sim_port_counters *counters;
};

struct sim_switch {
	uint8_t *unicast; /* grown as it is written; the rest is LFT_DISCARD */
	uint32_t unicast_size, unicast_top;
	struct port_mask *multicast; /* by group, likewise; the rest is empty */
	uint32_t multicast_size;
	uint32_t multicast_top; /* an MLID; 0 sets no limit */
	bool port_state_change;
};

/* Ways for a device to lie. */
enum sim_lie {
	SIM_LIE_PORT_COUNT = 1,
	SIM_LIE_CHANGING_GUID = 2,
	SIM_LIE_ENDLESS = 4,
	SIM_LIE_TOP = 8
};

struct sim_node {
	uint64_t busy_until;
	uint64_t back_at;    /* when a node that is off comes on again */
	uint64_t guid_shift; /* added to the GUIDs that it reports */
	uint16_t queued;     /* SMPs waiting for its agent */
	uint8_t lies, claimed_ports;
	bool mute, off, led;
};

struct sim {
	struct loop *loop;
	struct sim_options options;
	const struct sim_dialect *dialect;
	struct fabric *fabric;
	struct sim_node *nodes;
	struct sim_port *ports;
	struct sim_switch *switches; /* by switch_index */
	GRand *random;
	bool directed_only; /* LID-routed SMPs are dropped */
	struct sim_counts counts;
	GHashTable *set_counts;
	sim_write_fn *write_hook;
	void *write_context;
	uint64_t breach_count;
	GArray *breaches;
	uint32_t next_tid;
	struct sim_transit *transit;
	struct sim_traffic *traffic;
	struct sim_hosts *hosts;
	struct sim_capture *capture;
	GHashTable *appointments;
};

/* A Get or Set on its way through a handler. The response is made in place. */
struct sim_request {
	struct sim *sim;
	node_id node;
	port_id arrival; /* the port it came in by: port 0 if from the switch itself */
	port_id end;	 /* the end port that answers */
	port_id sender;
	unsigned laps; /* cables it crossed from a switch to itself */
	const struct sim_packet *packet;
	uint8_t *mad;
	uint8_t *data;	  /* the attribute */
	size_t data_size; /* as received; an Omni-Path handler sets it to the size of its answer */
	size_t data_room;
	unsigned attribute;
	uint32_t modifier;
	bool is_set;
	bool hide_m_key;   /* a Get with the wrong key, at protection level 1 */
	bool repeated;	   /* a copy of a packet that the device may have served: never a breach */
	bool reregistered; /* the response echoes ClientReregister */
	bool silent;	   /* set it to send no response */
};

/* Returns the MAD status. */
typedef unsigned sim_handler_fn(struct sim_request *request);

enum sim_scope { SIM_ANY_NODE, SIM_SWITCH_ONLY, SIM_NOT_SWITCH };

/*
 * A Set runs `set` (NULL if read-only) and then, whatever its status, `get`, which fills in the
 * response. The data is zeroed before `get` unless `reads_data` is true.
 */
struct sim_attribute {
	uint16_t id;
	const char *name;
	sim_handler_fn *get, *set;
	enum sim_scope scope;
	bool reads_data;
};

/* The device's agent for one class. CLASS_SM_LID_ROUTED stands for both kinds of SMP. */
struct sim_agent {
	uint8_t mad_class, base_version, class_version;
	size_t data_offset;			    /* unused for SMPs */
	const struct sim_attribute *attributes;	    /* up to one without a name */
	bool (*admit)(struct sim_request *request); /* optional: false drops the packet */
};

/* A trap, for the dialect to encode. Each number uses the fields that it needs. */
struct sim_notice {
	uint16_t number;
	port_id port;		  /* that it is about */
	uint16_t changes;	  /* trap 144: TRAP_144_*, or 0 for the capability mask */
	uint64_t key;		  /* traps 256 to 259: the key, and the packet that bore it */
	struct sim_packet packet; /* its data is the first bytes of an offending SMP, or NULL */
};

struct sim_dialect {
	const struct sim_agent *const *agents; /* up to a NULL */
	/* Once: fills in what the topology left 0, such as IDs, capacities and capabilities. */
	void (*build)(struct sim *sim, node_id node);
	struct link_mode default_link;
	uint16_t default_pkeys[4]; /* an end port's table after power-on */
	uint8_t guid_capacity;
	uint16_t (*capabilities2)(const struct sim *sim, port_id end); /* optional */
	/* Writes the Notice attribute into zeroed `data`, and returns its size. */
	size_t (*encode_notice)(struct sim *sim, port_id end, const struct sim_notice *notice,
				uint8_t *data);
	/* Optional: a node has been switched on. Its links come up afterwards. */
	void (*power_on)(struct sim *sim, node_id node);
	/* Optional: false if `out` has no lane for the SL. `in` is `out` at the sender. */
	bool (*has_lane)(const struct sim *sim, port_id in, port_id out, unsigned sl);
	/* Optional: a link has come up in Init, or gone down. Called for each end. */
	void (*link_changed)(struct sim *sim, port_id port);
	/* Optional: why this port may not go to `state` yet, beyond the common rules, or NULL. */
	const char *(*refuses_state)(struct sim *sim, port_id port, enum port_state state);
};

extern const struct sim_dialect sim_ib_dialect, sim_opa_dialect;

/* sim.c */

struct sim_end *sim_end(struct sim *sim, port_id end);
const struct sim_end *sim_end_view(const struct sim *sim, port_id end);

static inline struct node *sim_request_node(const struct sim_request *request)
{
	return &request->sim->fabric->nodes[request->node];
}

static inline struct sim_switch *sim_switch(const struct sim *sim, node_id node)
{
	return &sim->switches[sim->fabric->nodes[node].switch_index];
}

/* Tells the port's receiver and host stack, once the packet in hand has been dealt with. */
void sim_raise_event(struct sim *sim, port_id end, enum sim_event event);

/* agent.c */

/* Runs the handlers for request->attribute, as an Aggregate needs for each of its parts. */
unsigned sim_serve_attribute(const struct sim_agent *agent, struct sim_request *request);

/* The port that a modifier's number means (0 is an adapter's arrival port), or NO_PORT. */
port_id sim_request_port(const struct sim_request *request, unsigned number);

/* Returns STATUS_BAD_VALUE. For a Set that is no repeat, records a breach at `port`. */
unsigned sim_refuse(const struct sim_request *request, port_id port, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* The same, for a modifier that names no port of the node. */
unsigned sim_refuse_port(const struct sim_request *request, unsigned number);

/* NodeInfo but for its versions, lies included. The GUIDs and all after them go `offset` bytes on.
 */
void sim_put_node_info(const struct sim_request *request, unsigned offset);
unsigned sim_get_node_description(struct sim_request *request);

/* port_info.c: the fields of PortInfo that mean the same in both dialects. */

/* A field that a dialect lacks is 0. */
struct sim_port_layout {
	wire_field m_key, m_key_lease, m_key_protection;
	wire_field m_key_violations, pkey_violations, qkey_violations;
	wire_field gid_prefix, lid, lmc, sm_lid, sm_sl, subnet_timeout, client_reregister;
	wire_field capabilities, local_port;
	wire_field state, physical_state, link_down_default;
	wire_field enforce_inbound, enforce_outbound;
};

void sim_port_info_get(struct sim_request *request, port_id port,
		       const struct sim_port_layout *layout, uint8_t *data);

/* Applies every valid field, the states last, and returns the status. */
unsigned sim_port_info_set(struct sim_request *request, port_id port,
			   const struct sim_port_layout *layout, const uint8_t *data);

/* Parts of the above, for a dialect's own encodings. 0 keeps a value. */
unsigned sim_port_set_states(struct sim_request *request, port_id port, unsigned state,
			     unsigned physical_state);
unsigned sim_port_set_mtu_and_lanes(struct sim_request *request, port_id id, unsigned mtu,
				    unsigned lanes);

/* store.c: tables. The setters check capacities and return the status. */

/* Part of a held value. What was never written reads as zeros. */
void sim_held_read(const struct sim *sim, port_id port, enum held_kind kind, size_t offset,
		   void *out, size_t size);
void sim_held_write(struct sim *sim, port_id port, enum held_kind kind, size_t offset,
		    const void *data, size_t size);

/* Blocks of 32 keys in wire form. */
unsigned sim_pkey_capacity(const struct sim *sim, port_id port);
unsigned sim_pkeys_get(struct sim_request *request, port_id port, unsigned block, uint8_t *data);
unsigned sim_pkeys_set(struct sim_request *request, port_id port, unsigned block,
		       const uint8_t *data);

/* Blocks of 64 ports. */
unsigned sim_unicast_get(struct sim_request *request, uint32_t block, uint8_t *data);
unsigned sim_unicast_set(struct sim_request *request, uint32_t block, const uint8_t *data);
unsigned sim_unicast_set_top(struct sim_request *request, uint32_t top);

/* `width` ports (16 or 64) of one group's mask, from port `position * width`. */
uint64_t sim_multicast_get(const struct sim *sim, node_id node, uint32_t group, unsigned position,
			   unsigned width);
void sim_multicast_set(struct sim *sim, node_id node, uint32_t group, unsigned position,
		       unsigned width, uint64_t ports);
unsigned sim_multicast_set_top(struct sim_request *request, uint32_t top);

/* traps.c */

/* Sent to the port's manager, and again until it is repressed. */
void sim_raise_trap(struct sim *sim, port_id end, const struct sim_notice *notice);
