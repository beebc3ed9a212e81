/* This host's adapters, as sysfs shows them. */
#pragma once

#include "opamgt/abi.h"

#include "wire/mad.h"

enum { NO_PKEY = -1 };

struct port_facts {
	char device[UMAD_CA_NAME_LEN];
	uint8_t number, sm_sl;
	uint8_t state; /* enum port_state */
	uint32_t lid, sm_lid;
	uint64_t guid, prefix;
	int full_key, limited_key; /* where the default partition's P_Keys are, or NO_PKEY */
};

typedef char device_name[UMAD_CA_NAME_LEN];

/* Fills UMAD_MAX_DEVICES names at most. Omni-Path's come first, so that they keep their numbers. */
unsigned devices_list(device_name *names);

/* Zeros mean any. */
struct port_wish {
	const char *device;
	unsigned device_number, number;
	uint64_t guid;
};

/* The first Active port that fits, or failing that the first of any state. */
bool devices_find(struct port_wish wish, struct port_facts *facts);

/* Reads the port that `facts` names again. One that has gone is Down. */
void devices_refresh(struct port_facts *facts);

/* The index of the default partition's P_Key, full if the port has both; or NO_PKEY. */
static inline int facts_best_key(const struct port_facts *facts)
{
	return facts->full_key != NO_PKEY ? facts->full_key : facts->limited_key;
}
