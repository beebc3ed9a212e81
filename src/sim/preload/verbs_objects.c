/* Makes and destroys the queues that verbs_queues.c works, and hands out their events. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sim/preload/verbs.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct completion_channel *channel = malloc(sizeof *channel);

	if (!channel)
		return NULL;
	*channel = (struct completion_channel){ { context, epoll_create1(EPOLL_CLOEXEC) },
						eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK |
								   EFD_SEMAPHORE) };
	if (!epoll_ctl(channel->public.fd, EPOLL_CTL_ADD, channel->due,
		       &(struct epoll_event){ EPOLLIN }))
		return &channel->public;
	ibv_destroy_comp_channel(&channel->public);
	return verbs_fail(EMFILE);
}

EXPORTED int ibv_destroy_comp_channel(struct ibv_comp_channel *public)
{
	struct completion_channel *channel = (struct completion_channel *)public;

	if (channel->queues)
		return EBUSY;
	close(public->fd);
	close(channel->due);
	free(channel);
	return 0;
}

EXPORTED struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *owner,
				      struct ibv_comp_channel *public, UNUSED int vector)
{
	struct completion_channel *channel = (struct completion_channel *)public;

	if (size < 1 || size > 2 * VERBS_QUEUE_LIMIT)
		return verbs_fail(EINVAL);
	struct completions *queue = calloc(1, sizeof *queue + size * sizeof *queue->entries);

	if (!queue)
		return NULL;
	queue->public = (struct ibv_cq){ context, public, owner, .cqe = size };
	LOCK(&queue->public);
	if (channel) {
		queue->next = channel->queues;
		channel->queues = queue;
	}
	return &queue->public;
}

static void count_event_off(struct completions *queue)
{
	eventfd_read(((struct completion_channel *)queue->public.channel)->due, &(eventfd_t){ 0 });
	queue->events--;
}

EXPORTED int ibv_destroy_cq(struct ibv_cq *public)
{
	struct completions *queue = (struct completions *)public;

	LOCK(public);
	if (queue->users)
		return EBUSY;
	while (queue->events)
		count_event_off(queue);
	if (public->channel) {
		struct completions **link = &((struct completion_channel *)public->channel)->queues;

		while (*link != queue)
			link = &(*link)->next;
		*link = queue->next;
	}
	free(queue);
	return 0;
}

static struct ibv_cq *next_event(struct completion_channel *channel)
{
	LOCK(&channel->public);
	for (struct completions *queue = channel->queues; queue; queue = queue->next) {
		verbs_take_arrivals(queue);
		if (queue->events) {
			count_event_off(queue);
			return &queue->public;
		}
	}
	return NULL;
}

EXPORTED int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **queue, void **owner)
{
	struct ibv_cq *found;

	while (!(found = next_event((struct completion_channel *)channel))) {
		if (fcntl(channel->fd, F_GETFL) & O_NONBLOCK)
			return client_fail(EAGAIN);
		if (poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, -1) < 0)
			return -1;
	}
	*queue = found;
	*owner = found->cq_context;
	return 0;
}

EXPORTED void ibv_ack_cq_events(struct ibv_cq *queue, unsigned count)
{
	LOCK(queue);
	queue->comp_events_completed += count;
}

EXPORTED struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
	struct completions *queue = (struct completions *)wish->recv_cq;
	struct sim_reply reply;

	if (wish->qp_type != IBV_QPT_UD)
		return verbs_fail(EOPNOTSUPP);
	if (!wish->send_cq || !queue || wish->cap.max_recv_wr > VERBS_QUEUE_LIMIT ||
	    wish->cap.max_recv_sge > VERBS_SCATTER_LIMIT)
		return verbs_fail(EINVAL);
	struct queue_pair *pair =
		calloc(1, sizeof *pair + wish->cap.max_recv_wr * sizeof *pair->posted);

	if (!pair || (pair->fd = client_ask(SIM_ASK_QUEUE_PAIR, 0, true, &reply, NULL)) < 0) {
		free(pair);
		return NULL;
	}
	pair->made = *wish;
	pair->public = (struct ibv_qp){
		domain->context,	wish->qp_context,     domain,
		wish->send_cq,		wish->recv_cq,	      .qp_num = reply.number,
		.state = IBV_QPS_RESET, .qp_type = IBV_QPT_UD
	};
	LOCK(domain);
	((struct completions *)wish->send_cq)->users++;
	queue->users++;
	pair->next = queue->receivers;
	queue->receivers = pair;
	if (queue->armed)
		verbs_watch(queue, pair, true);
	return &pair->public;
}

EXPORTED int ibv_destroy_qp(struct ibv_qp *public)
{
	struct completions *queue = (struct completions *)public->recv_cq;
	struct queue_pair *pair = (struct queue_pair *)public, **link = &queue->receivers;

	LOCK(public);
	while (*link != pair)
		link = &(*link)->next;
	*link = pair->next;
	((struct completions *)public->send_cq)->users--;
	queue->users--;
	verbs_watch(queue, pair, false);
	close(pair->fd);
	free(pair);
	return 0;
}

/* States rise one at a time, and the first step must say where the pair belongs. */
static bool may_change(enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
	const int first_step = IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY;

	if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
		return (mask & first_step) == first_step;
	return to == IBV_QPS_RESET || to == IBV_QPS_ERR || to == from ||
	       (to == from + 1 && to <= IBV_QPS_RTS);
}

EXPORTED int ibv_modify_qp(struct ibv_qp *public, struct ibv_qp_attr *wanted, int mask)
{
	struct queue_pair *pair = (struct queue_pair *)public;
	struct sim_view view;

	if (mask & IBV_QP_PORT && client_view(wanted->port_num, &view))
		return EINVAL;
	LOCK(public);
	enum ibv_qp_state state = mask & IBV_QP_STATE ? wanted->qp_state : public->state;

	if (!may_change(public->state, state, mask))
		return EINVAL;
	verbs_take_arrivals((struct completions *)public->recv_cq);
	if (mask & IBV_QP_PORT)
		pair->set.port_num = wanted->port_num;
	if (mask & IBV_QP_PKEY_INDEX)
		pair->set.pkey_index = wanted->pkey_index;
	if (mask & IBV_QP_QKEY)
		pair->set.qkey = wanted->qkey;
	if (state == IBV_QPS_RESET)
		pair->count = 0;
	public->state = state;
	return 0;
}

EXPORTED int ibv_query_qp(struct ibv_qp *public, struct ibv_qp_attr *now, UNUSED int mask,
			  struct ibv_qp_init_attr *made)
{
	struct queue_pair *pair = (struct queue_pair *)public;

	LOCK(public);
	*now = pair->set;
	now->qp_state = now->cur_qp_state = public->state;
	now->cap = pair->made.cap;
	*made = pair->made;
	return 0;
}

EXPORTED struct ibv_ah *ibv_create_ah(struct ibv_pd *domain, struct ibv_ah_attr *where)
{
	struct handle *handle = malloc(sizeof *handle);

	if (!handle)
		return NULL;
	*handle = (struct handle){ { domain->context, domain },
				   { .lid = where->dlid,
				     .flow_label = where->grh.flow_label,
				     .sl = where->sl,
				     .path_bits = where->src_path_bits,
				     .has_grh = where->is_global,
				     .gid_index = where->grh.sgid_index,
				     .hop_limit = where->grh.hop_limit,
				     .traffic_class = where->grh.traffic_class } };
	memcpy(handle->to.gid, where->grh.dgid.raw, sizeof handle->to.gid);
	return &handle->public;
}

EXPORTED int ibv_destroy_ah(struct ibv_ah *handle)
{
	free(handle);
	return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
