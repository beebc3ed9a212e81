/* What the manager remembers from one run to the next, in files that OpenSM can read too. */
#pragma once

#include <stdint.h>

#include "fabric/error.h"

struct saved_state;

struct saved_state *saved_state_new(void);
void saved_state_free(struct saved_state *state);

/* Missing files are no error. A line that makes no sense is passed over, and named in `notes`. */
bool saved_state_load(struct saved_state *state, const char *folder, GPtrArray *notes,
		      GError **error);

/* 0 if the port has none. */
uint32_t saved_state_lid(const struct saved_state *state, uint64_t guid);

/* Any other port that had this LID loses it. */
void saved_state_put_lid(struct saved_state *state, uint64_t guid, uint32_t lid, unsigned lmc);

void saved_state_each_lid(const struct saved_state *state,
			  void (*visit)(void *context, uint32_t lid, unsigned lmc), void *context);

/* The text of `guid2lid`, or NULL if nothing has changed since the last call. */
GBytes *saved_state_take_lids(struct saved_state *state);
