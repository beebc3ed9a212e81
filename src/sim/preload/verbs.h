/* Shared by the files that stand in for libibverbs. Each object starts with its public part. */
#pragma once

#include <infiniband/verbs.h>

#include "sim/preload/preload.h"

/* The header wraps these in macros; the functions are what programs link to. */
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

enum { VERBS_QUEUE_LIMIT = 1 << 15, VERBS_SCATTER_LIMIT = 8 };

/* Sets errno and returns NULL. */
void *verbs_fail(int error);

/* The operations that programs reach through the context, not by name. */
extern const struct ibv_context_ops verbs_operations;

struct completion_channel {
	struct ibv_comp_channel public;
	int due;
	struct completions *queues;
};

struct completions {
	struct ibv_cq public;
	struct completions *next; /* of its channel */
	struct queue_pair *receivers;
	unsigned users, events, first, count;
	bool armed, overrun;
	struct ibv_wc entries[];
};

struct receive {
	uint64_t id;
	int part_count;
	struct ibv_sge parts[VERBS_SCATTER_LIMIT];
};

struct queue_pair {
	struct ibv_qp public;
	struct queue_pair *next; /* of its receive queue */
	struct ibv_qp_init_attr made;
	struct ibv_qp_attr set;
	int fd;
	unsigned first, count;
	struct receive posted[];
};

struct handle {
	struct ibv_ah public;
	struct mad_address to;
};

static inline void verbs_unlock(struct ibv_context **context)
{
	pthread_mutex_unlock(&(*context)->mutex);
}

#define LOCK(object)                                                                           \
	__attribute__((cleanup(verbs_unlock))) struct ibv_context *locked = (object)->context; \
	pthread_mutex_lock(&locked->mutex)

/* Whether a datagram for the pair makes the queue's channel readable. */
void verbs_watch(const struct completions *queue, const struct queue_pair *pair, bool on);
void verbs_take_arrivals(struct completions *queue);
