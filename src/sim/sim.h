/*
 * A simulated fabric: devices that obey what real ones demand of a manager, the links between
 * them, and time and loss drawn from a seed. Every call is made on the loop.
 *
 * Nodes and ports keep the numbers they have in the topology. Software plugs in at an end port,
 * below the kernel's packet layer: it sends raw packets, and receives those that the device's own
 * agents do not consume. sim/faults.h breaks things, and sim/inspect.h shows tests the truth.
 */
#pragma once

#include "fabric/fabric.h"
#include "mad/loop.h"

struct sim;

/* All zeros is a perfect and instant InfiniBand fabric without host stacks. */
struct sim_options {
	enum dialect dialect;
	uint64_t seed;
	uint64_t service_ns;	  /* that a device's agent takes over each packet, one at a time */
	unsigned queue_depth;	  /* SMPs it holds, the one in service included; 0 for no limit */
	uint64_t hop_ns;	  /* for each cable crossed */
	uint64_t jitter_ns;	  /* a packet is delayed by up to this much more, which reorders */
	double loss, duplication; /* the chance for each packet, in each direction */
	/* For nodes whose topology gives none; 0 for what today's devices have. */
	uint32_t unicast_capacity, multicast_capacity;
	uint16_t pkey_capacity, enforcement_capacity;
	/* Switches show extended speeds without modifier bit 31, as stock software expects. */
	bool volunteers_speeds;
	bool hosts;	       /* adapters join groups and ask for paths, as Linux does */
	bool solicited_groups; /* each also joins a group of its own, as IPv6 does */
};

/* Every cabled port starts in Init, with the topology's LID. The topology is copied. */
struct sim *sim_new(struct loop *loop, const struct fabric *topology,
		    const struct sim_options *options);
void sim_free(struct sim *sim);

struct loop *sim_loop(const struct sim *sim);

/* The devices as they are now. It changes as the simulation runs, but its arrays never move. */
const struct fabric *sim_fabric(const struct sim *sim);

enum { SIM_MAX_PACKET = 4096, SIM_MULTICAST_QP = 0xffffff };

struct sim_grh {
	uint8_t source[16], destination[16];
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit;
};

/* One unreliable datagram. QP 0 travels on VL15. */
struct sim_packet {
	/*
	 * A sender gives only its path bits as `slid`; the port adds its base LID. A directed route
	 * has the permissive LID (either dialect's will do) as `dlid`, and arrives with both so.
	 */
	uint32_t slid, dlid;
	uint32_t source_qp, qp, qkey;
	uint16_t pkey;	     /* the value, not the index: see sim_pkey_at() */
	uint16_t pkey_index; /* on arrival: the entry of the receiver's table that it matched */
	uint8_t sl;
	bool has_grh;
	struct sim_grh grh;
	const uint8_t *data;
	size_t length;
};

/*
 * Sends from an end port. A directed route is given as user space writes it, with HopPointer 0 in
 * a request and the hop fields as received in a response. Returns EINVAL for what the kernel would
 * refuse (a first hop that is not this port, over 63 hops, a bad length), otherwise 0 whatever
 * becomes of the packet. No receiver is called before it returns.
 */
int sim_send(struct sim *sim, port_id from, const struct sim_packet *packet);

enum sim_event {
	SIM_PORT_ACTIVE,
	SIM_PORT_ERROR, /* no longer Active */
	SIM_LID_CHANGE,
	SIM_PKEY_CHANGE,
	SIM_GID_CHANGE,
	SIM_SM_CHANGE,
	SIM_CLIENT_REREGISTER,
	SIM_STATE_CHANGE, /* any other change that sysfs shows; verbs has no event for it */
};

/* Either function may be NULL, and both may call sim_send(). */
struct sim_receiver {
	/*
	 * Responses, SMInfo, traps, classes that the device has no agent for, and datagrams for
	 * other QPs, multicast included. The packet lasts for the call. Returns false if nobody has
	 * claimed it: the port then answers a Get or Set with "unsupported", as the kernel does.
	 */
	bool (*receive)(void *context, port_id port, const struct sim_packet *packet);
	void (*event)(void *context, port_id port, enum sim_event event);
	void *context;
};

/* An end port has one receiver, which is copied. NULL detaches it. */
void sim_attach(struct sim *sim, port_id port, const struct sim_receiver *receiver);

/* The simulated hosts use this upper half in their TIDs, so no agent of a receiver may. */
#define SIM_HOST_TID_AGENT 0xffffffffU

/* Sets or clears IsSM, which raises trap 144. */
void sim_set_is_sm(struct sim *sim, port_id port, bool on);

/* For a receiver that drops a datagram over its Q_Key: counts it and raises trap 258. */
void sim_bad_qkey(struct sim *sim, port_id port, const struct sim_packet *packet);

/* What sysfs and verbs show of an end port, beyond its `struct port` and `struct node`. */
struct sim_port_status {
	uint64_t node_guid, port_guid; /* a fault can make them differ from the topology's */
	uint64_t gid_prefix;
	uint32_t sm_lid;
	uint16_t capabilities2;
	uint16_t pkey_count, guid_count; /* the sizes of the tables */
	uint16_t pkey_violations, qkey_violations;
	uint8_t sm_sl, subnet_timeout;
};

struct sim_port_status sim_port_status(const struct sim *sim, port_id port);

/* 0 for an empty entry or an index past the table. GUID 0 of the table is the port's own. */
uint16_t sim_pkey_at(const struct sim *sim, port_id port, unsigned index);
uint64_t sim_guid_at(const struct sim *sim, port_id port, unsigned index);

/* A rule of the hardware that a manager broke. */
struct sim_breach {
	uint64_t time;
	port_id port; /* where it happened */
	port_id sender;
	char *text; /* a whole sentence that names the device, the rule and the value */
};

enum { SIM_BREACHES_KEPT = 1000 };

/* All are counted; sim_breach() returns NULL past those that are kept. */
uint64_t sim_breach_count(const struct sim *sim);
const struct sim_breach *sim_breach(const struct sim *sim, uint64_t index);

/* Writes every packet from now on to a pcap file. NULL stops, and reports any failed write. */
bool sim_capture(struct sim *sim, const char *path, GError **error);
