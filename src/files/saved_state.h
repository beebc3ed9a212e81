/*
 * What the manager remembers from one run to the next. guid2lid, guid2mkey and neighbors are in
 * OpenSM's formats, so that a site can go back; the rest is in weft-state, which has a version.
 */
#pragma once

#include <stdint.h>

#include "fabric/error.h"

struct saved_state;

struct saved_state *saved_state_new(void);
void saved_state_free(struct saved_state *state);

/* Missing files are no error. A line that makes no sense is passed over, and named in `notes`. */
bool saved_state_load(struct saved_state *state, const char *folder, GPtrArray *notes,
		      GError **error);

struct saved_file {
	const char *name;
	int mode;
	GBytes *text;
};

/* The files that have changed since the last call, in the order in which to write them. */
GArray *saved_state_take_files(struct saved_state *state);

/* They could not be written, so all count as changed again. */
void saved_state_files_lost(struct saved_state *state);

/* What a standby needs of it, and cannot read from the fabric: all but LIDs and keys. */
GBytes *saved_state_export(const struct saved_state *state);
bool saved_state_import(struct saved_state *state, GBytes *bytes);

/* 0 if the port has none. */
uint32_t saved_state_lid(const struct saved_state *state, uint64_t guid);

/* Any other port that had this LID loses it. */
void saved_state_put_lid(struct saved_state *state, uint64_t guid, uint32_t lid, unsigned lmc);

void saved_state_each_lid(const struct saved_state *state,
			  void (*visit)(void *context, uint32_t lid, unsigned lmc), void *context);

/* Facts about a port of a node, all 0 unless put. Putting 0 forgets one. */
enum saved_fact {
	SAVED_KEY,	/* an end port's M_Key, under number 0 */
	SAVED_OLD_KEY,	/* the one before, which it still has if we died while changing it */
	SAVED_NEIGHBOR, /* the GUID of the end port that speaks for the far end of the cable */
	SAVED_FAR_NUMBER,
	SAVED_DRAIN,	   /* under the node's GUID; number 0 is the whole switch */
	SAVED_PARTITIONED, /* under GUID 0: a file has said who may talk in this subnet */
	SAVED_FACTS
};

uint64_t saved_state_fact(const struct saved_state *state, enum saved_fact fact, uint64_t guid,
			  unsigned number);
void saved_state_put_fact(struct saved_state *state, enum saved_fact fact, uint64_t guid,
			  unsigned number, uint64_t value);
unsigned saved_state_fact_count(const struct saved_state *state, enum saved_fact fact);

/* True while a key or a neighbour has not been handed out by saved_state_take_files(). */
bool saved_state_keys_changed(const struct saved_state *state);
