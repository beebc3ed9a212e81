/* Ordered messages through one libfabric endpoint of either kind. */
#include "dapl/transport/internal.h"

enum {
	POLL_BATCH = 16,
	/* tcp queues injected packets without limit. Asking for a completion now and then makes
	 * the sender run out of slots instead. */
	INJECT_RUN = 32,
	/* A provider that injects this much at once copies fastest in pieces of that size. */
	LARGE_INJECT = 2048,
};

int pipe_open(struct pipe *pipe, struct link *link, const struct domain *domain,
	      struct fid_ep *endpoint)
{
	pipe->link = link;
	pipe->endpoint = endpoint;
	pipe->depth = link->network->bulk ? 1 : PIPE_RECEIVES;
	pipe->inject_limit = domain->info->tx_attr->inject_size;
	pipe->packet_limit = pipe->inject_limit >= LARGE_INJECT
				     ? MIN(pipe->inject_limit, LINK_PACKET_SIZE)
				     : LINK_PACKET_SIZE;
	size_t size = (LINK_SENDS + pipe->depth) * LINK_PACKET_SIZE;
	char *buffer = pipe->buffers = aligned_alloc(64, size);

	if (!buffer)
		return -FI_ENOMEM;
	for (unsigned i = 0; i < LINK_SENDS; i++, buffer += LINK_PACKET_SIZE) {
		pipe->sends[i] = (struct slot){ .pipe = pipe, .buffer = buffer };
		pipe->spare[pipe->spare_count++] = &pipe->sends[i];
	}
	for (unsigned i = 0; i < pipe->depth; i++, buffer += LINK_PACKET_SIZE)
		pipe->receives[i] =
			(struct slot){ .pipe = pipe, .buffer = buffer, .incoming = true };
	if (!domain_registers(domain))
		return 0;
	int error = fi_mr_reg(domain->handle, pipe->buffers, size, FI_SEND | FI_RECV, 0,
			      (uintptr_t)pipe, 0, &pipe->registration, NULL);

	if (!error)
		pipe->descriptor = fi_mr_desc(pipe->registration);
	return error;
}

static void post_receive(struct pipe *pipe, struct slot *slot)
{
	void *target = pipe->expected ?: slot->buffer;
	size_t size = pipe->expected ? pipe->expected_size : LINK_PACKET_SIZE;
	ssize_t error =
		fi_recv(pipe->endpoint, target, size, pipe->descriptor, FI_ADDR_UNSPEC, slot);

	if (error)
		link_fail(pipe->link, error);
}

void pipe_start(struct pipe *pipe)
{
	for (unsigned i = 0; i < pipe->depth; i++)
		post_receive(pipe, &pipe->receives[i]);
}

static void return_loan(struct slot *slot, bool sent)
{
	struct link *link = slot->pipe->link;
	void *loan = slot->loan;

	slot->loan = NULL;
	if (loan)
		link->network->handlers->returned(link->owner, loan, sent);
}

/* The endpoint has been closed. */
void pipe_stop(struct pipe *pipe)
{
	for (unsigned i = 0; i < LINK_SENDS && pipe->buffers; i++)
		return_loan(&pipe->sends[i], false);
	CLOSE(pipe->registration);
}

bool pipe_has_loans(const struct pipe *pipe)
{
	for (unsigned i = 0; i < LINK_SENDS; i++)
		if (pipe->sends[i].loan)
			return true;
	return false;
}

void pipe_free(struct pipe *pipe)
{
	if (pipe)
		free(pipe->buffers);
}

void *pipe_packet(struct pipe *pipe)
{
	if (pipe->stalled_count || pipe->spare_count < 2)
		return NULL;
	return pipe->spare[pipe->spare_count - 1]->buffer;
}

static ssize_t post_send(struct pipe *pipe, struct slot *slot)
{
	bool inject =
		!slot->loan && slot->size <= pipe->inject_limit && pipe->injected < INJECT_RUN;
	ssize_t error = inject ? fi_inject(pipe->endpoint, slot->message, slot->size, pipe->peer)
			       : fi_send(pipe->endpoint, slot->message, slot->size,
					 pipe->descriptor, pipe->peer, slot);

	if (error)
		return error;
	pipe->injected = inject ? pipe->injected + 1 : 0;
	if (inject)
		pipe->spare[pipe->spare_count++] = slot;
	return 0;
}

bool pipe_retry(struct pipe *pipe)
{
	bool taken = false;

	for (; pipe->stalled_count; taken = true) {
		ssize_t error = post_send(pipe, pipe->stalled[0]);

		if (error) {
			if (error != -FI_EAGAIN)
				link_fail(pipe->link, error);
			break;
		}
		pipe->stalled[0] = pipe->stalled[1];
		pipe->stalled_count--;
	}
	return taken;
}

static void enqueue(struct pipe *pipe, const void *bulk, size_t size, void *loan)
{
	struct slot *slot = pipe->spare[--pipe->spare_count];

	slot->message = bulk ?: slot->buffer;
	slot->size = size;
	slot->loan = loan;
	pipe->stalled[pipe->stalled_count++] = slot;
}

bool pipe_send(struct pipe *pipe, size_t size, const void *bulk, size_t bulk_size, void *loan)
{
	assert(pipe_packet(pipe) && size <= pipe->packet_limit);
	enqueue(pipe, NULL, size, NULL);
	if (bulk)
		enqueue(pipe, bulk, bulk_size, loan);
	return pipe_retry(pipe);
}

static void sent(struct slot *slot, bool well)
{
	struct pipe *pipe = slot->pipe;

	pipe->spare[pipe->spare_count++] = slot;
	return_loan(slot, well);
	if (pipe == &pipe->link->wire)
		pipe_retry(pipe);
	pipe->link->network->handlers->writable(pipe->link->owner);
}

/* Receives are matched in order, but need not complete in order. */
static void deliver(struct pipe *pipe)
{
	struct link *link = pipe->link;
	const struct link_handlers *handlers = link->network->handlers;

	for (struct slot *slot; (slot = &pipe->receives[pipe->next_receive])->filled;) {
		bool bulk = pipe->expected;

		slot->filled = false;
		pipe->expected = NULL;
		if (++pipe->next_receive == pipe->depth)
			pipe->next_receive = 0;
		if (pipe != link->data)
			link_heat(link); /* the doorbell */
		else if (bulk)
			handlers->bulk(link->owner, slot->size);
		else
			handlers->packet(link->owner, slot->buffer, slot->size);
		if (!link->owner)
			return;
		if (pipe == link->lane_pipe && pipe->depth == 1)
			pipe->unposted = slot;
		else
			post_receive(pipe, slot);
	}
}

static bool read_failure(struct fid_cq *completions, struct link *only)
{
	struct fi_cq_err_entry failure = { 0 };

	if (fi_cq_readerr(completions, &failure, 0) <= 0)
		return false;
	struct slot *slot = failure.op_context;
	struct link *link = slot ? slot->pipe->link : only;

	if (!link || !link->owner)
		return true;
	link_fail(link, -FI_ECONNRESET);
	if (slot && !slot->incoming)
		sent(slot, false);
	return true;
}

bool pipe_poll(struct fid_cq *completions, struct link *only)
{
	struct fi_cq_msg_entry entries[POLL_BATCH];

	if (only && only->data->unposted) {
		post_receive(only->data, only->data->unposted);
		only->data->unposted = NULL;
	}
	ssize_t count = fi_cq_read(completions, entries, POLL_BATCH);

	if (count == -FI_EAVAIL)
		return read_failure(completions, only);
	for (ssize_t i = 0; i < count; i++) {
		struct slot *slot = entries[i].op_context;

		if (!slot->pipe->link->owner)
			continue;
		if (slot->incoming) {
			slot->size = entries[i].len;
			slot->filled = true;
			deliver(slot->pipe);
		} else {
			sent(slot, true);
		}
	}
	return count > 0;
}
