/*
 * What clients say on a simulator's socket, which is a local SOCK_SEQPACKET one.
 *
 * A client connects, sends one request and gets one reply. The connection then stands for what
 * was opened, so the operating system's own rules for close, fork and exit decide when that ends.
 * Both sides come from the same build on the same machine: structures travel as they are.
 */
#pragma once

#include "mad/port.h"
#include "wire/link.h"

#define SIM_SOCKET_VARIABLE "WEFT_SIM"
#define SIM_NODE_VARIABLE "WEFT_SIM_NODE"

enum { SIM_PROTOCOL_VERSION = 1, SIM_FIRST_PORT = 255 };
enum { SIM_TEXT_SIZE = 1024, SIM_PKEY_LIMIT = 256, SIM_GID_LIMIT = 32, SIM_DATAGRAM_LIMIT = 4096 };

enum sim_request_kind {
	SIM_ASK_SYSFS,	    /* brings the node's files up to date; `text` is their root */
	SIM_ASK_VIEW,	    /* a struct sim_view of port `number` follows the reply */
	SIM_ASK_UMAD,	    /* opens umad`number`; a struct channel's memory comes with the reply */
	SIM_ASK_ISSM,	    /* opens issm`number` */
	SIM_ASK_EVENTS,	    /* a struct sim_event_report follows for each event */
	SIM_ASK_QUEUE_PAIR, /* its number is in the reply; struct sim_datagram goes both ways */
	SIM_ASK_COMMAND,    /* `text` has `number` words; a file of JSON comes with the reply */
	SIM_ASK_KINDS
};

struct sim_request_message {
	uint32_t version, kind, number;
	bool may_block;
	char text[SIM_TEXT_SIZE]; /* the node, or empty for the first host */
};

struct sim_reply {
	int32_t error; /* 0 or a positive errno; then `text` may say more */
	uint32_t number;
	char text[SIM_TEXT_SIZE];
};

/* A node and one of its ports, as its driver would know them. */
struct sim_view {
	char device[32], description[65];
	uint64_t node_guid, system_guid;
	uint32_t vendor_id, device_id, revision;
	uint8_t node_type, port_count, port_number;
	uint8_t state, physical_state, lmc, sm_sl, subnet_timeout, mtu, mtu_cap, lane_cap;
	bool ethernet;
	struct link_mode link;
	uint32_t lid, sm_lid, capabilities;
	uint32_t pkey_count, gid_count;
	uint64_t prefix, guids[SIM_GID_LIMIT];
	uint16_t pkeys[SIM_PKEY_LIMIT];
};

struct sim_event_report {
	uint8_t event; /* enum ibv_event_type */
	uint8_t port_number;
};

/* Only as much of `data` as there is gets sent. */
struct sim_datagram {
	struct mad_address address;
	uint8_t port_number;
	uint8_t local_gid[16];
	uint8_t data[SIM_DATAGRAM_LIMIT];
};

/*
 * Returns the connection, or -1 with errno set. `*attached`, unless NULL, gets the descriptor that
 * came with the reply, or -1.
 */
int sim_connect(const char *path, struct sim_request_message *request, struct sim_reply *reply,
		int *attached);
