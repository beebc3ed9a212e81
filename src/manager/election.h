/* Which manager rules: the higher priority, then the lower GUID. */
#pragma once

#include "manager/core.h"

struct election *election_new(void);
void election_free(struct manager *manager);

/* An end port's capabilities have been read. */
void election_note_port(struct manager *manager, port_id end);

/* The last step of observation. It lets the round go on only if this manager may write. */
enum stage_result election_decide(struct manager *manager);

/* Answers a Get or Set of SMInfo. */
void election_receive(struct manager *manager, const struct mad_packet *packet);

/* Appends a struct known_manager for each, this one first. */
void election_list(const struct manager *manager, GArray *managers);
