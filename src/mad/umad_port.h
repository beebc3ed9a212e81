/* A real port, through libibumad, on a real loop. Each device has a receiving thread. */
#pragma once

#include "mad/port.h"

/* Zeros mean any. */
struct port_choice {
	const char *device;
	unsigned number;
	uint64_t guid;
};

/* Why no port would do: device by device, and what to do about it. */
struct port_refusal {
	char text[2048];
};

/* Takes the best InfiniBand or Omni-Path port that fits the choice; NULL if there is none. */
struct mad_port *umad_port_open(struct loop *loop, struct port_choice choice,
				struct port_refusal *refusal);
