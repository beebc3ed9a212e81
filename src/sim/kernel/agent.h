/* What a program asks for when it registers an agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sim_agent_wish {
	uint32_t qp;
	uint8_t mad_class; /* 0 for an agent that only sends */
	uint8_t class_version, rmpp_version;
	bool user_rmpp;
	uint32_t oui;
	uint64_t methods[2];
};
