/* Subnet management packets: what the two dialects share, and where their headers differ. */
#pragma once

#include "wire/mad.h"

enum { SMP_MAX_HOPS = 63, LFT_BLOCK_LIDS = 64, LFT_DISCARD = 255, PKEY_BLOCK_KEYS = 32 };
enum { NODE_MAX_PORTS = 254, NODE_DESCRIPTION_SIZE = 64 };

enum {
	SMP_RETURNING = WIRE_BITS(32, 1),
	SMP_HOP_POINTER = WIRE_BYTES(6, 1),
	SMP_HOP_COUNT = WIRE_BYTES(7, 1),
	SMP_M_KEY = WIRE_BYTES(24, 8),
};

enum smp_attribute {
	ATTR_NODE_DESCRIPTION = 0x10,
	ATTR_NODE_INFO = 0x11,
	ATTR_SWITCH_INFO = 0x12,
	ATTR_GUID_INFO = 0x14,
	ATTR_PORT_INFO = 0x15,
	ATTR_PKEY_TABLE = 0x16,
	ATTR_SL_TO_VL = 0x17, /* SL to SC on Omni-Path */
	ATTR_VL_ARBITRATION = 0x18,
	ATTR_LINEAR_FORWARDING = 0x19,
	ATTR_MULTICAST_FORWARDING = 0x1b,
	ATTR_SM_INFO = 0x20,
	ATTR_LED_INFO = 0x31,
};

enum node_type { NODE_ADAPTER = 1, NODE_SWITCH = 2, NODE_ROUTER = 3 };
enum port_state { PORT_KEEP, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE };
enum physical_state { PHYS_KEEP, PHYS_SLEEP, PHYS_POLLING, PHYS_DISABLED, PHYS_LINK_UP = 5 };
enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };
enum sm_control { SM_HANDOVER = 1, SM_ACKNOWLEDGE, SM_DISABLE, SM_GO_STANDBY, SM_DISCOVER };

/* Omni-Path gives the same meaning to the bits that it keeps. */
enum port_capability {
	CAP_IS_SM = 1 << 1,
	CAP_NOTICE = 1 << 2,
	CAP_TRAP = 1 << 3,
	CAP_SL_MAPPING = 1 << 6,
	CAP_SM_DISABLED = 1 << 10,
	CAP_SYSTEM_GUID = 1 << 11,
	CAP_EXTENDED_SPEEDS = 1 << 14,
	CAP_MASK2 = 1 << 15,
	CAP_CONNECTION_MANAGER = 1 << 16,
	CAP_DEVICE_MANAGEMENT = 1 << 19,
	CAP_VENDOR_CLASS = 1 << 20,
	CAP_CAPABILITY_NOTICE = 1 << 22,
	CAP_CLIENT_REREGISTER = 1 << 25,
	CAP_LOCAL_CHANGE_NOTICE = 1 << 26,
	CAP_SUPPRESS_MULTICAST_PKEY_TRAP = 1 << 29,
	CAP_MULTICAST_TOP = 1 << 30,
};

enum { PKEY_ENTRY = WIRE_BYTES(0, 2) }; /* the first; wire_item() gives the others */

enum trap_number {
	TRAP_PORT_APPEARED = 64,
	TRAP_PORT_GONE = 65,
	TRAP_GROUP_CREATED = 66,
	TRAP_GROUP_DELETED = 67,
	TRAP_LINK_STATE = 128,
	TRAP_LINK_INTEGRITY = 129,
	TRAP_BUFFER_OVERRUN = 130,
	TRAP_FLOW_CONTROL = 131,
	TRAP_LOCAL_CHANGE = 144,
	TRAP_SYSTEM_GUID = 145,
	TRAP_BAD_M_KEY = 256,
	TRAP_BAD_P_KEY = 257,
	TRAP_BAD_Q_KEY = 258,
	TRAP_BAD_P_KEY_AT_SWITCH = 259,
};

/* Offsets are in bytes. Slot 0 of either path is unused. */
struct smp_layout {
	uint8_t base_version, class_version;
	uint32_t permissive_lid;
	wire_field directed_slid, directed_dlid;
	size_t initial_path, return_path;
	size_t directed_data, lid_routed_data;
	size_t max_size, max_directed_data;
};

extern const struct smp_layout smp_layouts[2]; /* by enum dialect */

/* The ports to leave by, from the manager's node on. */
struct directed_path {
	uint8_t hops;
	uint8_t ports[SMP_MAX_HOPS];
};

/* Where the attribute starts in this packet. */
size_t smp_data_offset(const uint8_t *smp);

/* The length of a packet with `data_size` bytes of attribute: InfiniBand's never varies. */
size_t smp_length(const uint8_t *smp, size_t data_size);

/* Writes a request's header, with no TID or key. A NULL path makes it LID-routed. */
void smp_begin(uint8_t *smp, enum dialect dialect, const struct directed_path *path,
	       enum mad_method method, unsigned attribute, uint32_t modifier);

/* Turns a request into its GetResp, leaving the hop fields and both paths as received. */
void smp_turn_round(uint8_t *smp, unsigned status);
