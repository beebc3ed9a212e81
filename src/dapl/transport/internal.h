/* The insides of the transport. */
#pragma once

#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdatomic.h>

#include "dapl/transport/transport.h"

enum { PIPE_RECEIVES = 16, FRONT_LINKS = NETWORK_DESCRIPTORS - 3 };

struct queue {
	struct fid_cq *handle;
	int links; /* closed ones too, until they are freed */
};

struct queues {
	struct queue front;
	struct queue rear;
	int rear_descriptor;
	struct pollfd watched[FRONT_LINKS + 2]; /* the front's, which has two of its own */
	size_t watched_count;
	uint64_t change;
};

/* One libfabric provider, opened. A lane may outlive its network, hence the count. */
struct domain {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *handle;
	atomic_int users;
};

/* One message that libfabric holds or is about to. */
struct slot {
	struct fi_context2 context;
	struct pipe *pipe;
	char *buffer;
	const void *message; /* the buffer, or bulk */
	size_t size;
	void *loan;
	bool incoming;
	bool filled;
};

/* A libfabric endpoint and its buffers. */
struct pipe {
	struct link *link;
	struct fid_ep *endpoint;
	fi_addr_t peer;
	char *buffers;
	struct fid_mr *registration;
	void *descriptor;
	size_t inject_limit;
	size_t packet_limit;
	unsigned injected; /* packets sent without a completion since the last with one */

	struct slot sends[LINK_SENDS];
	struct slot *spare[LINK_SENDS];
	unsigned spare_count;
	struct slot *stalled[2]; /* a packet and its bulk, which libfabric has not yet taken */
	unsigned stalled_count;

	struct slot receives[PIPE_RECEIVES];
	unsigned depth; /* 1 where there is bulk, which must find its own buffer next in line */
	unsigned next_receive;
	struct slot
		*unposted; /* a lane's receive, kept off the path from a message to its answer */
	void *expected;
	size_t expected_size;
};

struct lane {
	struct domain *domain;
	struct fid_ep *endpoint;
	struct fid_cq *completions;
	struct fid_av *addresses;
	char name[LANE_NAME_SIZE];
	struct shm_region *region;
	struct shm_region *peer_region;
	struct watch *watch;
	struct lane *partner; /* the other end, if this process has it */
	bool parked;
	TAILQ_ENTRY(lane) place;
};

struct link {
	struct network *network;
	void *owner; /* NULL once closed */
	struct sockaddr_in peer;
	struct pipe wire;
	struct queue *queue;
	struct pipe *data; /* the wire, or the lane's pipe once that is in use */
	struct pipe *lane_pipe;
	struct lane *lane;
	int error;
	bool hot;   /* the lane is being polled */
	bool heard; /* something came since hot_until was set */
	uint64_t hot_until;
	uint64_t lease_until; /* the peer is sure to poll its lane at least once after this time */
	TAILQ_ENTRY(link) hot_place;
	TAILQ_ENTRY(link) end_place; /* among the failed or the closed */
};

TAILQ_HEAD(links, link);

struct network {
	struct network_settings settings;
	const struct link_handlers *handlers;
	void *context;
	struct domain *wires;
	struct domain *lanes;
	struct rescuer *rescuer;
	struct queues queues;
	struct fid_eq *events;
	int events_descriptor; /* an epoll set of `events` and of each listener's queue */
	bool bulk;
	bool stirred;
	uint64_t now; /* never ahead of the clock */
	uint64_t next_survey;
	uint64_t last_active;
	struct links hot;
	struct links failed;
	struct links closed; /* kept until `queues` cannot name them any more */
};

/* Each listener has its own queue: tcp keeps half-made connections there that point to the
 * passive endpoint, and would follow those pointers after it was closed. */
struct listener {
	struct network *network;
	struct fi_info *info;
	struct fid_pep *endpoint;
	struct fid_eq *events;
};

#define CLOSE(object) ((object) ? (void)fi_close(&(object)->fid) : (void)0)

int domain_open(const char *provider, enum fi_ep_type type, const struct sockaddr_in *address,
		struct domain **opened);
void domain_release(struct domain *domain);
bool domain_is_shm(const struct domain *domain);
bool domain_registers(const struct domain *domain);

int queues_open(struct network *network);
void queues_close(struct queues *queues);
/* The queue for a new wire, in whose count it now is. */
struct queue *queues_join(struct queues *queues);
bool queues_poll(struct queues *queues);
/* False if there is work, or if the descriptors are not those of the call before. */
bool queues_can_wait(struct network *network);
size_t queues_descriptors(const struct queues *queues, struct pollfd *descriptors);

int events_open(struct network *network, struct listener *listener, struct fid_eq **opened);
bool events_poll(struct network *network);

int pipe_open(struct pipe *pipe, struct link *link, const struct domain *domain,
	      struct fid_ep *endpoint);
void pipe_start(struct pipe *pipe);
void pipe_stop(struct pipe *pipe);
bool pipe_has_loans(const struct pipe *pipe);
void pipe_free(struct pipe *pipe);
void *pipe_packet(struct pipe *pipe);
/* These two say whether libfabric took a message. */
bool pipe_send(struct pipe *pipe, size_t size, const void *bulk, size_t bulk_size, void *loan);
bool pipe_retry(struct pipe *pipe);
/* Handles one batch from a completion queue, and says whether there was one. */
bool pipe_poll(struct fid_cq *completions, struct link *only);

void link_accept(struct listener *listener, struct fi_info *request);
void link_connected(struct link *link);
void link_fail(struct link *link, int error);
void link_heat(struct link *link);
bool link_poll_lane(struct link *link, uint64_t now);
void link_free(struct link *link);

int lane_open(struct network *network, struct lane **opened);
int lane_join(struct network *network, struct lane *lane, const char *peer, fi_addr_t *address);
void lane_unlink(const struct network *network, const char *peer);
void lane_close(struct lane *lane);

struct rescuer *rescuer_start(void);
void rescuer_stop(struct rescuer *rescuer);
/* Unlocks both regions when the process exits. Gives NULL if it cannot, or if that has happened. */
struct watch *rescuer_watch(struct rescuer *rescuer, int process, struct shm_region *own,
			    struct shm_region *peers);
void rescuer_forget(struct watch *watch);

/* The head of a region, or NULL. One's own is also cut down to the memory that it needs. */
struct shm_region *shm_region_map(const char *name, bool own);
void shm_region_unmap(struct shm_region *region);
bool shm_regions_agree(const struct shm_region *one, const struct shm_region *other);
/* Who made the region, or 0 if that cannot be told. */
int shm_region_process(const struct shm_region *region);
void shm_region_unlock(struct shm_region *region);
/* Makes the peer fail to fetch the bulk that it has been offered. The region may be NULL. */
void shm_region_disown(struct shm_region *region);
