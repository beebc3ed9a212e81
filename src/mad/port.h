/*
 * A local port that management packets go through, with the kernel's umad rules: libibumad is
 * behind it, or the simulator in the same process. Everything here happens on the loop.
 */
#pragma once

#include "mad/loop.h"
#include "wire/mad.h"

/* The other party. A reply goes to the address that its request came with. */
struct mad_address {
	uint32_t lid; /* the dialect's permissive LID for a directed route */
	uint32_t qp, qkey;
	uint32_t flow_label;
	uint16_t pkey_index;
	uint8_t sl, path_bits;
	bool has_grh;
	uint8_t gid_index, hop_limit, traffic_class;
	uint8_t gid[16];
};

/* A whole message: the kernel cuts and joins RMPP segments. */
struct mad_packet {
	struct mad_address address;
	const uint8_t *data;
	size_t length;	/* at least MAD_HEADER_SIZE when received */
	bool timed_out; /* then `data` is the header of our own request */
};

/* A class that we send in, and the methods of it that others may send to us. */
struct mad_service {
	uint8_t mad_class, class_version;
	bool rmpp;
	uint32_t oui;	  /* of a vendor class */
	uint64_t methods; /* MAD_METHOD_BIT()s */
};

#define MAD_METHOD_BIT(method) (1ULL << (method))

struct mad_port;

/* Those that can fail return 0 or a positive errno. */
struct mad_port_ops {
	/* Once for each class and version, before sending in it. */
	int (*join)(struct mad_port *port, const struct mad_service *service);
	/* Never calls `receive` before it returns. Timeout 0 expects no reply. */
	int (*send)(struct mad_port *port, const struct mad_packet *packet, unsigned timeout_ms,
		    unsigned retries);
	/* Sets or clears the port's IsSM capability. */
	int (*advertise_manager)(struct mad_port *port, bool on);
	/* Call it off the loop if the loop is real. */
	void (*close)(struct mad_port *port);
	/* The start of its P_Key table; returns how many. Slow: not for each packet. */
	size_t (*read_pkeys)(struct mad_port *port, uint16_t *pkeys, size_t most);
};

struct mad_port {
	const struct mad_port_ops *ops;
	struct loop *loop;
	char device[32]; /* such as mlx5_0 */
	unsigned number; /* 0 on a switch */
	uint64_t guid;
	/* Set by the port's user. The packet lasts for the call. */
	void (*receive)(void *context, const struct mad_packet *packet);
	void *context;
	/* Optional, and called once: the device has gone, and this port will never work again. */
	void (*lost)(void *context);
	void *lost_context;
};
