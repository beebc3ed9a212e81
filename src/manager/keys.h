/*
 * M_Keys. A port whose key is forgotten can be managed by nobody, so a key is on disk before it is
 * set, and a port that stays silent is tried with each key that it might have.
 */
#pragma once

#include "manager/core.h"

/* The key that an end port should have. */
uint64_t keys_wanted(const struct manager *manager, port_id end);

/* The likeliest first. There is always one, which may be 0. */
struct key_choices {
	uint64_t keys[4];
	unsigned count;
};

/* For the end port that speaks for `port`, or for whatever is beyond it. */
struct key_choices keys_to_try(const struct manager *manager, port_id port, bool beyond);

/* For a port that is not in the model. */
struct key_choices keys_of_guid(const struct manager *manager, uint64_t guid, uint64_t held);

/* The stage before any PortInfo is written. */
enum stage_result keys_save(struct manager *manager);
