#include "opamgt/datagrams.h"

#include <errno.h>
#include <fcntl.h>

#include "wire/datagram.h"
#include "wire/wide_lid.h"

/* A switch that fails brings a Report for each of its hosts at once. */
enum { RECEIVE_SLOTS = 256, SEND_SLOTS = 256 };

struct slots {
	uint8_t received[RECEIVE_SLOTS][GRH_HEADER_SIZE + OPA_MAD_SIZE];
	uint8_t sent[SEND_SLOTS][IB_MAD_SIZE];
};

struct datagrams {
	struct ibv_context *device;
	struct ibv_comp_channel *channel;
	struct ibv_cq *completions;
	struct ibv_pd *domain;
	struct ibv_mr *region;
	struct ibv_qp *queues;
	struct ibv_ah *manager;
	struct slots *slots;
	uint8_t port_number;
	int pkey_index;
	unsigned sends_begun, sends_ended;
};

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **all = ibv_get_device_list(NULL);
	struct ibv_context *device = NULL;
	int failure = ENODEV;

	for (size_t i = 0; all && all[i] && !device; i++)
		if (strcmp(ibv_get_device_name(all[i]), name) == 0 &&
		    !(device = ibv_open_device(all[i])))
			failure = errno;
	if (all)
		ibv_free_device_list(all);
	errno = failure;
	return device;
}

static bool never_block(int fd)
{
	return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) == 0;
}

static int post_receive(struct datagrams *pair, unsigned slot)
{
	struct ibv_sge part = { (uintptr_t)pair->slots->received[slot],
				sizeof *pair->slots->received, pair->region->lkey };
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = &part, .num_sge = 1 }, *refused;

	return ibv_post_recv(pair->queues, &request, &refused);
}

static int start_queues(struct datagrams *pair)
{
	struct ibv_qp_attr wanted = { .qp_state = IBV_QPS_INIT,
				      .qkey = GSI_QKEY,
				      .pkey_index = pair->pkey_index,
				      .port_num = pair->port_number };
	int failure = ibv_modify_qp(pair->queues, &wanted,
				    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

	for (unsigned slot = 0; slot < RECEIVE_SLOTS && !failure; slot++)
		failure = post_receive(pair, slot);
	wanted.qp_state = IBV_QPS_RTR;
	failure = failure ?: ibv_modify_qp(pair->queues, &wanted, IBV_QP_STATE);
	wanted.qp_state = IBV_QPS_RTS;
	return failure ?: ibv_modify_qp(pair->queues, &wanted, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

static bool build(struct datagrams *pair, const char *name)
{
	if (!(pair->slots = calloc(1, sizeof *pair->slots)) ||
	    !(pair->device = open_device(name)) ||
	    !(pair->channel = ibv_create_comp_channel(pair->device)) ||
	    !never_block(pair->channel->fd) || !never_block(pair->device->async_fd) ||
	    !(pair->completions = ibv_create_cq(pair->device, RECEIVE_SLOTS + SEND_SLOTS, NULL,
						pair->channel, 0)) ||
	    !(pair->domain = ibv_alloc_pd(pair->device)) ||
	    !(pair->region = ibv_reg_mr(pair->domain, pair->slots, sizeof *pair->slots,
					IBV_ACCESS_LOCAL_WRITE)))
		return false;
	struct ibv_qp_init_attr wanted = { .send_cq = pair->completions,
					   .recv_cq = pair->completions,
					   .cap = { SEND_SLOTS, RECEIVE_SLOTS, 1, 1 },
					   .qp_type = IBV_QPT_UD,
					   .sq_sig_all = true };

	pair->queues = ibv_create_qp(pair->domain, &wanted);
	return pair->queues &&
	       !(errno = start_queues(pair) ?: ibv_req_notify_cq(pair->completions, 0));
}

struct datagrams *datagrams_open(const struct port_facts *facts)
{
	struct datagrams *pair = calloc(1, sizeof *pair);

	if (!pair)
		return NULL;
	pair->port_number = facts->number;
	pair->pkey_index = MAX(facts_best_key(facts), 0);
	if (build(pair, facts->device))
		return pair;
	int failure = errno;

	datagrams_close(pair);
	errno = failure;
	return NULL;
}

void datagrams_close(struct datagrams *pair)
{
	if (!pair)
		return;
	if (pair->queues)
		ibv_destroy_qp(pair->queues);
	if (pair->manager)
		ibv_destroy_ah(pair->manager);
	if (pair->region)
		ibv_dereg_mr(pair->region);
	if (pair->domain)
		ibv_dealloc_pd(pair->domain);
	if (pair->completions)
		ibv_destroy_cq(pair->completions);
	if (pair->channel)
		ibv_destroy_comp_channel(pair->channel);
	if (pair->device)
		ibv_close_device(pair->device);
	free(pair->slots);
	free(pair);
}

uint32_t datagrams_number(const struct datagrams *pair)
{
	return pair->queues->qp_num;
}

/* A queue pair takes a new P_Key only from Reset, which keeps its number and empties its queues. */
static void change_key(struct datagrams *pair, int index)
{
	struct ibv_wc stale;

	pair->pkey_index = index;
	ibv_modify_qp(pair->queues, &(struct ibv_qp_attr){ IBV_QPS_RESET }, IBV_QP_STATE);
	while (ibv_poll_cq(pair->completions, 1, &stale) > 0)
		continue;
	pair->sends_ended = pair->sends_begun;
	start_queues(pair);
}

void datagrams_aim(struct datagrams *pair, const struct port_facts *facts)
{
	struct ibv_ah_attr to = { .dlid = facts->sm_lid,
				  .sl = facts->sm_sl,
				  .port_num = pair->port_number };

	if (facts_best_key(facts) != NO_PKEY && facts_best_key(facts) != pair->pkey_index)
		change_key(pair, facts_best_key(facts));
	if (facts->sm_lid > IB_UNICAST_LID_MAX) {
		to.dlid = 0;
		to.is_global = true;
		to.grh.hop_limit = 1;
		to.grh.dgid.global.subnet_prefix = htobe64(facts->prefix);
		wire_set(to.grh.dgid.raw, GID_OUI, OPA_LID_OUI);
		wire_set(to.grh.dgid.raw, GID_LID, facts->sm_lid);
	}
	if (pair->manager)
		ibv_destroy_ah(pair->manager);
	pair->manager = facts->sm_lid ? ibv_create_ah(pair->domain, &to) : NULL;
}

/* Sends end in order, so a completion frees its own slot and every earlier one. */
void datagrams_send(struct datagrams *pair, const uint8_t *mad, size_t length)
{
	if (!pair->manager || pair->sends_begun - pair->sends_ended == SEND_SLOTS)
		return;
	uint8_t *slot = memcpy(pair->slots->sent[pair->sends_begun % SEND_SLOTS], mad, length);
	struct ibv_sge part = { (uintptr_t)slot, length, pair->region->lkey };
	struct ibv_send_wr *refused, request = { .wr_id = RECEIVE_SLOTS + 1ULL + pair->sends_begun,
						 .sg_list = &part,
						 .num_sge = 1,
						 .opcode = IBV_WR_SEND,
						 .wr.ud = { pair->manager, 1, GSI_QKEY } };

	pair->sends_begun += !ibv_post_send(pair->queues, &request, &refused);
}

int datagrams_arrival_fd(const struct datagrams *pair)
{
	return pair->channel->fd;
}

int datagrams_event_fd(const struct datagrams *pair)
{
	return pair->device->async_fd;
}

void datagrams_take(struct datagrams *pair,
		    void (*arrived)(void *context, uint32_t lid, const uint8_t *mad, size_t length),
		    void *context)
{
	struct ibv_cq *which;
	struct ibv_wc done;
	void *unused;

	while (!ibv_get_cq_event(pair->channel, &which, &unused))
		ibv_ack_cq_events(which, 1);
	ibv_req_notify_cq(pair->completions, 0);
	while (ibv_poll_cq(pair->completions, 1, &done) > 0) {
		if (done.wr_id >= RECEIVE_SLOTS) {
			pair->sends_ended = done.wr_id - RECEIVE_SLOTS;
			continue;
		}
		if (done.status == IBV_WC_SUCCESS && done.byte_len > GRH_HEADER_SIZE)
			arrived(context, done.slid,
				pair->slots->received[done.wr_id] + GRH_HEADER_SIZE,
				done.byte_len - GRH_HEADER_SIZE);
		if (done.status != IBV_WC_WR_FLUSH_ERR)
			post_receive(pair, done.wr_id);
	}
}

bool datagrams_take_events(struct datagrams *pair)
{
	struct ibv_async_event event;
	bool forgotten = false;

	while (!ibv_get_async_event(pair->device, &event)) {
		enum ibv_event_type type = event.event_type;

		forgotten |= (type == IBV_EVENT_CLIENT_REREGISTER || type == IBV_EVENT_SM_CHANGE ||
			      type == IBV_EVENT_PORT_ACTIVE || type == IBV_EVENT_LID_CHANGE ||
			      type == IBV_EVENT_PKEY_CHANGE) &&
			     event.element.port_num == pair->port_number;
		ibv_ack_async_event(&event);
	}
	return forgotten;
}
