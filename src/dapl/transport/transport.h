/*
 * Links: reliable, ordered streams of messages over libfabric.
 *
 * Every link has a wire, which is a connected endpoint (tcp, verbs). The wire sets the link up and
 * tells when the peer has gone. A link may also have a lane, a reliable datagram endpoint of its
 * own (shm, psm2, efa), which then carries all messages while the wire only wakes the peer.
 *
 * A message is a packet, which is copied through the link's buffers, or bulk, which moves straight
 * between the two programs' memory and is announced by the packet before it. libfabric's one-sided
 * operations are not used, so a peer reaches no memory that the layer above has not named.
 *
 * Nothing here locks: the caller serialises all calls on one network. Functions that return an
 * int give 0 or a negative libfabric error.
 */
#pragma once

#include <netinet/in.h>
#include <poll.h>

#include "dapl/base.h"

enum {
	PROVIDER_NAME_SIZE = 24,
	LANE_NAME_SIZE = 128,
	LINK_PACKET_SIZE = 8256,
	NETWORK_DESCRIPTORS = 7,
	LINK_SENDS = 8, /* messages that may be on their way out at once */
};

struct network_settings {
	char wire_provider[PROVIDER_NAME_SIZE];
	char lane_provider[PROVIDER_NAME_SIZE]; /* empty if links have no lane */
	struct sockaddr_in address;
	bool copy; /* use no bulk, even where it would work */
};

struct network;
struct listener;
struct link;

/* These run inside network_progress(), and `returned` also inside link_close(). */
struct link_handlers {
	/* Gives the owner of an incoming link, or NULL to refuse it. */
	void *(*arrived)(void *context, struct link *link);
	void (*up)(void *owner);
	/* The packet is valid until the handler returns. */
	void (*packet)(void *owner, void *packet, size_t size);
	void (*bulk)(void *owner, size_t size);
	/* libfabric has finished with the memory of an outgoing bulk. */
	void (*returned)(void *owner, void *loan, bool sent);
	void (*writable)(void *owner);
	/* All that the peer sent has been delivered. The handler must close the link. */
	void (*down)(void *owner, int error);
};

/* Reads the adapter parameters of dat.conf. Returns NULL, or what is wrong with them. */
const char *network_parse(const char *text, struct network_settings *settings);

int network_open(const struct network_settings *settings, const struct link_handlers *handlers,
		 void *context, struct network **opened);
/* All links and listeners must be closed first. */
void network_close(struct network *network);
/* Handles what has happened, without blocking, and says whether anything had. Unless `thorough`,
 * sources that rarely have news are looked at only now and then. */
bool network_progress(struct network *network, uint64_t now, bool thorough);
/* How long the caller may wait for the descriptors before the next progress: from 0 to NEVER. */
uint64_t network_patience(struct network *network);
/* Whether anything was done since network_patience() that could change its answer. */
bool network_stirred(const struct network *network);
/* Those to wait for after network_patience(): at most NETWORK_DESCRIPTORS. Returns how many. */
size_t network_descriptors(const struct network *network, struct pollfd *descriptors);
bool network_has_bulk(const struct network *network);

/* Listens on the network's address alone. A port of 0 is replaced by a free one. */
int listener_open(struct network *network, uint16_t *port, struct listener **opened);
void listener_close(struct listener *listener);

int link_dial(struct network *network, const struct sockaddr_in *peer, void *owner,
	      struct link **dialled);
/* After this no handler runs for the link, and libfabric touches none of the memory it was lent. */
void link_close(struct link *link);
void link_addresses(const struct link *link, struct sockaddr_in *local, struct sockaddr_in *peer);

/* The three steps by which messages move from the wire to a lane. They do nothing on a network
 * that has no lanes. */
int link_open_lane(struct link *link, char name[LANE_NAME_SIZE]);
int link_join_lane(struct link *link, const char peer[LANE_NAME_SIZE]);
void link_use_lane(struct link *link);
/* In place of joining: clears up after a peer that may not live to do so. */
void link_decline_lane(struct link *link, const char peer[LANE_NAME_SIZE]);

/* The buffer for the next packet, or NULL until the link is writable again. */
void *link_packet(struct link *link);
size_t link_packet_limit(const struct link *link);
/* Sends that packet, and after it the bulk if there is one. Failure shows as `down`. */
void link_send(struct link *link, size_t size, const void *bulk, size_t bulk_size, void *loan);
/* From the packet handler: the next message is bulk, and belongs here. */
void link_expect(struct link *link, void *bulk, size_t size);
