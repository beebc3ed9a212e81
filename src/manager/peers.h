/* SMInfo: what other managers say of themselves, and what we say to them. */
#pragma once

#include "manager/core.h"

struct peer {
	port_id port;
	struct known_manager said; /* all zeros if it has not answered */
	bool asked;
	bool foreign; /* its SM_Key is another, or it is not allowed: it has no say */
};

/* An end port's capabilities have been read. */
void peers_note_port(struct manager *manager, port_id end);

/* Forgets those that have gone and asks the new ones. True if there are answers to wait for. */
bool peers_canvass(struct manager *manager);

/* Asks in the background, and for a look at any that has changed its state. */
void peers_poll(struct manager *manager, bool only_undecided);

/* The next round asks them all again. */
void peers_doubt(struct manager *manager);

struct peer *peers_find(const struct manager *manager, port_id port);
struct known_manager peers_ourselves(const struct manager *manager);
bool peers_outranks(struct known_manager a, struct known_manager b);

/* Appends a struct known_manager for each, this one first. */
void peers_list(const struct manager *manager, GArray *managers);

/* A Get if `control` is 0. It goes in the background unless a round is under way. */
void peers_send(struct manager *manager, port_id port, enum sm_control control, answer_fn *done);
struct known_manager peers_decode(const struct manager *manager, const struct answer *answer);

/* Sends trap 144, which makes a master look at us again. */
void peers_nudge(struct manager *manager, port_id master);

/* Answers a Get or Set of SMInfo. */
void peers_receive(struct manager *manager, const struct mad_packet *packet);
