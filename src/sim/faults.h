/* Faults, as one table of verbs that serves `weft sim VERB`, scenario files and tests alike. */
#pragma once

#include "sim/sim.h"

struct sim_verb {
	const char *name;
	const char *arguments; /* for usage: "NODE[:PORT] [COUNT]" */
	const char *summary;
};

/* NULL past the last. */
const struct sim_verb *sim_verb_at(unsigned index);

/* Applies a verb and its arguments, NULL-terminated. Nothing changes if it fails. */
bool sim_fault(struct sim *sim, char *const *words, GError **error);

/* The same from one line, quoted as in a shell: "unplug 'leaf 1':7". */
bool sim_fault_line(struct sim *sim, const char *line, GError **error);

/* Checks a whole scenario file, then plays it, with its times counted from now. */
bool sim_play_scenario(struct sim *sim, const char *path, GError **error);

/* The commonest faults, by number. Either end of a cable stands for the cable. */
void sim_unplug(struct sim *sim, port_id port);
void sim_plug(struct sim *sim, port_id port);

/* The node drops its links, forgets all that it was told, and is back after `down_ns`. */
void sim_reboot(struct sim *sim, node_id node, uint64_t down_ns);

/* A mute node keeps its links and forwards by LID, but hears, says and directs nothing. */
void sim_mute(struct sim *sim, node_id node, bool mute);

enum sim_mishap { SIM_DROP, SIM_DELAY, SIM_DUPLICATE };

/* Befalls exactly the `nth` packet from now, counted from 1 over both directions. */
void sim_mishap(struct sim *sim, enum sim_mishap mishap, uint64_t nth, uint64_t delay_ns);
