/*
 * Finds out what is at the other end of each cable. Two devices may claim one GUID, so a cable to
 * a known switch counts only when probes from both its ends agree.
 */
#pragma once

#include "manager/core.h"

/* Two looks that disagree may be a cable being moved. */
enum { DOUBTS_TO_CONVICT = 3 };

/* Starts the model from the local port's NodeInfo. False if that makes no sense. */
bool discovery_begin(struct manager *manager, const uint8_t *node_info);

/* Asks for NodeInfo beyond a port whose link is up. */
void discovery_probe(struct manager *manager, port_id port);

/* The link has gone down, so whatever was known of its far end is void. */
void discovery_link_down(struct manager *manager, port_id port);

/* disputes.c: cuts off the nodes that keep failing or were never read, and settles disputed cables.
 */
enum stage_result disputes_settle(struct manager *manager);

/* Cuts the cable. From now on the port is probed in the background, where it keeps nobody waiting.
 */
void discovery_fall_silent(struct manager *manager, port_id port);

/* Everything is to be read again; with `distrust`, also what was written. */
void discovery_restart(struct manager *manager, bool distrust);
