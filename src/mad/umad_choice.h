/* Finds the local port to use. */
#pragma once

#include <infiniband/umad.h>

#include "mad/umad_port.h"

struct umad_endpoint {
	char device[UMAD_CA_NAME_LEN];
	int number;
};

/* The two differ where a port's subnet management traffic has a device of its own. */
struct umad_chosen {
	struct umad_endpoint smi, gsi;
	uint64_t guid;
};

bool umad_choose(struct port_choice choice, struct umad_chosen *chosen,
		 struct port_refusal *refusal);

void port_refusal_add(struct port_refusal *refusal, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
