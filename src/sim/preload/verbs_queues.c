/*
 * Unreliable-datagram queue pairs and their completions, under the context's lock.
 *
 * No thread stands in for the adapter. Datagrams wait in a queue pair's connection until the
 * program next calls in, and a completion channel's descriptor is an epoll set of the connections
 * whose queue is armed, with an eventfd for the events that are due already.
 */
#include <endian.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/preload/verbs.h"
#include "wire/sa.h"

/* A request's Q_Key with this bit stands for the queue pair's own. */
#define OWN_QKEY 0x80000000U

void verbs_watch(const struct completions *queue, const struct queue_pair *pair, bool on)
{
	if (queue->public.channel)
		epoll_ctl(queue->public.channel->fd, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, pair->fd,
			  &(struct epoll_event){ EPOLLIN });
}

static void set_armed(struct completions *queue, bool armed)
{
	for (struct queue_pair *pair = queue->receivers; pair && armed != queue->armed;
	     pair = pair->next)
		verbs_watch(queue, pair, armed);
	queue->armed = armed;
}

static void complete(struct ibv_cq *public, struct ibv_wc entry)
{
	struct completions *queue = (struct completions *)public;

	if (queue->count == (unsigned)public->cqe)
		queue->overrun = true;
	else
		queue->entries[(queue->first + queue->count++) % public->cqe] = entry;
	if (!queue->armed || !public->channel)
		return;
	set_armed(queue, false);
	queue->events++;
	eventfd_write(((struct completion_channel *)public->channel)->due, 1);
}

static void *memory_at(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

static bool scatter(const struct receive *receive, const uint8_t *data, size_t left)
{
	for (int i = 0; left && i < receive->part_count; i++) {
		size_t size = left < receive->parts[i].length ? left : receive->parts[i].length;

		memcpy(memory_at(receive->parts[i].addr), data, size);
		data += size;
		left -= size;
	}
	return !left;
}

/* A buffer starts with room for a GRH, whether or not there was one. */
static void accept_datagram(struct queue_pair *pair, const struct sim_datagram *datagram,
			    size_t length)
{
	const struct mad_address *from = &datagram->address;
	const struct receive *receive = &pair->posted[pair->first];
	struct ibv_grh grh = { .version_tclass_flow = htobe32(6U << 28 | from->traffic_class << 20 |
							      from->flow_label),
			       .hop_limit = from->hop_limit };
	uint8_t whole[sizeof grh + SIM_DATAGRAM_LIMIT];

	memcpy(grh.sgid.raw, from->gid, GID_SIZE);
	memcpy(grh.dgid.raw, datagram->local_gid, GID_SIZE);
	memcpy(mempcpy(whole, &grh, sizeof grh), datagram->data, length);
	bool fits = scatter(receive, whole, sizeof grh + length);

	pair->first = (pair->first + 1) % pair->made.cap.max_recv_wr;
	pair->count--;
	complete(pair->public.recv_cq,
		 (struct ibv_wc){ .wr_id = receive->id,
				  .status = fits ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR,
				  .opcode = IBV_WC_RECV,
				  .byte_len = sizeof grh + length,
				  .qp_num = pair->public.qp_num,
				  .src_qp = from->qp,
				  .wc_flags = from->has_grh ? IBV_WC_GRH : 0,
				  .pkey_index = from->pkey_index,
				  .slid = from->lid,
				  .sl = from->sl,
				  .dlid_path_bits = from->path_bits });
}

static void take_arrivals(struct queue_pair *pair)
{
	bool receiving = pair->public.state == IBV_QPS_RTR || pair->public.state == IBV_QPS_RTS;
	const ssize_t head = offsetof(struct sim_datagram, data);
	struct sim_datagram datagram;
	ssize_t size;

	while ((size = recv(pair->fd, &datagram, sizeof datagram, MSG_DONTWAIT)) >= head)
		if (receiving && pair->count && datagram.port_number == pair->set.port_num &&
		    datagram.address.qkey == pair->set.qkey)
			accept_datagram(pair, &datagram, size - head);
	if (!size) /* the simulator is gone */
		verbs_watch((struct completions *)pair->public.recv_cq, pair, false);
}

void verbs_take_arrivals(struct completions *queue)
{
	for (struct queue_pair *pair = queue->receivers; pair; pair = pair->next)
		take_arrivals(pair);
}

static int poll_queue(struct ibv_cq *public, int wanted, struct ibv_wc *entries)
{
	struct completions *queue = (struct completions *)public;
	int count = 0;

	LOCK(public);
	verbs_take_arrivals(queue);
	for (; count < wanted && queue->count; queue->count--) {
		entries[count++] = queue->entries[queue->first];
		queue->first = (queue->first + 1) % public->cqe;
	}
	return !count && queue->overrun ? -1 : count;
}

static int arm_queue(struct ibv_cq *public, UNUSED int solicited_only)
{
	LOCK(public);
	set_armed((struct completions *)public, true);
	return 0;
}

static int post_receives(struct ibv_qp *public, struct ibv_recv_wr *request,
			 struct ibv_recv_wr **refused)
{
	struct queue_pair *pair = (struct queue_pair *)public;
	unsigned size = pair->made.cap.max_recv_wr;

	LOCK(public);
	for (; request; request = request->next) {
		if (public->state == IBV_QPS_RESET || pair->count == size ||
		    (unsigned)request->num_sge > VERBS_SCATTER_LIMIT) {
			if (refused)
				*refused = request;
			return pair->count == size ? ENOMEM : EINVAL;
		}
		struct receive *receive = &pair->posted[(pair->first + pair->count++) % size];

		*receive = (struct receive){ request->wr_id, request->num_sge };
		memcpy(receive->parts, request->sg_list, request->num_sge * sizeof *receive->parts);
	}
	return 0;
}

/* Stock libopamgt frees a ReportResp's buffer as it posts it, and writes there on a completion. */
static bool is_report_response(const struct sim_datagram *datagram, size_t length)
{
	return length >= MAD_HEADER_SIZE && datagram->address.qp == 1 &&
	       mad_dialect(datagram->data) == DIALECT_OPA &&
	       wire_get(datagram->data, MAD_METHOD) == (METHOD_REPORT | METHOD_RESPONSE);
}

static int post_send(struct queue_pair *pair, const struct ibv_send_wr *request)
{
	struct sim_datagram datagram = { .port_number = pair->set.port_num };
	size_t length = 0;

	if (pair->public.state != IBV_QPS_RTS || request->opcode != IBV_WR_SEND ||
	    !request->wr.ud.ah)
		return EINVAL;
	for (int i = 0; i < request->num_sge; length += request->sg_list[i++].length) {
		if (request->sg_list[i].length > sizeof datagram.data - length)
			return EINVAL;
		memcpy(datagram.data + length, memory_at(request->sg_list[i].addr),
		       request->sg_list[i].length);
	}
	uint32_t qkey = request->wr.ud.remote_qkey;

	datagram.address = ((struct handle *)request->wr.ud.ah)->to;
	datagram.address.qp = request->wr.ud.remote_qpn;
	datagram.address.qkey = qkey & OWN_QKEY ? pair->set.qkey : qkey;
	datagram.address.pkey_index = pair->set.pkey_index;
	if (TEMP_FAILURE_RETRY(send(pair->fd, &datagram,
				    offsetof(struct sim_datagram, data) + length, MSG_NOSIGNAL)) <
	    0)
		return EIO;
	if ((pair->made.sq_sig_all || request->send_flags & IBV_SEND_SIGNALED) &&
	    !is_report_response(&datagram, length))
		complete(pair->public.send_cq, (struct ibv_wc){ .wr_id = request->wr_id,
								.opcode = IBV_WC_SEND,
								.qp_num = pair->public.qp_num });
	return 0;
}

static int post_sends(struct ibv_qp *public, struct ibv_send_wr *request,
		      struct ibv_send_wr **refused)
{
	int error = 0;

	LOCK(public);
	while (request && !(error = post_send((struct queue_pair *)public, request)))
		request = request->next;
	if (error && refused)
		*refused = request;
	return error;
}

const struct ibv_context_ops verbs_operations = { .poll_cq = poll_queue,
						  .req_notify_cq = arm_queue,
						  .post_send = post_sends,
						  .post_recv = post_receives };
