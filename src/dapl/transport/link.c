/*
 * A link's life, and how its two ends avoid polling an idle lane.
 *
 * shm has nothing to sleep on. So whoever hears from its peer, by lane or by wire, polls the lane
 * for two leases and once more after that. A sender that was heard less than a lease ago therefore
 * knows that its message will be found, however the two are scheduled. Any other sender rings a
 * doorbell: one byte on the wire.
 */
#include "dapl/transport/internal.h"

#define LEASE (500 * MICROSECOND)

enum { LOOKS = 8 };

static struct link *new_link(struct network *network, const struct sockaddr_in *peer)
{
	struct link *link = calloc(1, sizeof *link);

	if (link) {
		link->network = network;
		link->data = &link->wire;
		if (peer)
			link->peer = *peer;
	}
	return link;
}

static int open_wire(struct link *link, struct fi_info *info)
{
	struct network *network = link->network;
	struct fid_ep **endpoint = &link->wire.endpoint;

	network->stirred = true;
	link->queue = queues_join(&network->queues);
	return fi_endpoint(network->wires->handle, info, endpoint, link)
		?: fi_ep_bind(*endpoint, &network->events->fid, 0)
		?: fi_ep_bind(*endpoint, &link->queue->handle->fid, FI_TRANSMIT | FI_RECV)
		?: fi_enable(*endpoint)
		?: pipe_open(&link->wire, link, network->wires, *endpoint);
}

int link_dial(struct network *network, const struct sockaddr_in *peer, void *owner,
	      struct link **dialled)
{
	struct link *link = new_link(network, peer);

	if (!link)
		return -FI_ENOMEM;
	/* verbs resolves the destination when the endpoint is made. */
	struct fi_info info = *network->wires->info;

	info.next = NULL;
	info.dest_addr = &link->peer;
	info.dest_addrlen = sizeof link->peer;
	link->owner = owner;
	int error = open_wire(link, &info) ?: fi_connect(link->wire.endpoint, peer, NULL, 0);

	if (error)
		link_close(link);
	else
		*dialled = link;
	return error;
}

void link_accept(struct listener *listener, struct fi_info *request)
{
	struct network *network = listener->network;
	struct link *link = new_link(network, request->dest_addr);

	if (link)
		link->owner = network->handlers->arrived(network->context, link);
	if (link && link->owner) {
		int error = open_wire(link, request) ?: fi_accept(link->wire.endpoint, NULL, 0);

		if (error)
			link_fail(link, error);
		if (!link->wire.endpoint)
			fi_reject(listener->endpoint, request->handle, NULL, 0);
	} else {
		fi_reject(listener->endpoint, request->handle, NULL, 0);
		free(link);
	}
	fi_freeinfo(request);
}

/* Receives are posted only now, so that no packet can overtake `up`. */
void link_connected(struct link *link)
{
	pipe_start(&link->wire);
	link->network->handlers->up(link->owner);
}

void link_fail(struct link *link, int error)
{
	if (link->error || !link->owner)
		return;
	link->error = error ?: -FI_EOTHER;
	link->network->stirred = true;
	TAILQ_INSERT_TAIL(&link->network->failed, link, end_place);
}

static void cool(struct link *link)
{
	if (link->hot)
		TAILQ_REMOVE(&link->network->hot, link, hot_place);
	link->hot = false;
}

void link_close(struct link *link)
{
	if (!link)
		return;
	struct network *network = link->network;

	if (link->lane && pipe_has_loans(link->lane_pipe))
		shm_region_disown(link->lane->region);
	lane_close(link->lane);
	link->lane = NULL;
	CLOSE(link->wire.endpoint);
	pipe_stop(&link->wire);
	if (link->lane_pipe)
		pipe_stop(link->lane_pipe);
	cool(link);
	if (link->error)
		TAILQ_REMOVE(&network->failed, link, end_place);
	TAILQ_INSERT_TAIL(&network->closed, link, end_place);
	link->owner = NULL;
	network->stirred = true;
}

void link_free(struct link *link)
{
	if (link->queue)
		link->queue->links--;
	pipe_free(&link->wire);
	pipe_free(link->lane_pipe);
	free(link->lane_pipe);
	free(link);
}

void link_addresses(const struct link *link, struct sockaddr_in *local, struct sockaddr_in *peer)
{
	size_t size = sizeof *local;

	if (fi_getname(&link->wire.endpoint->fid, local, &size))
		*local = link->network->settings.address;
	*peer = link->peer;
}

int link_open_lane(struct link *link, char name[LANE_NAME_SIZE])
{
	struct domain *lanes = link->network->lanes;

	if (!lanes)
		return 0;
	link->lane_pipe = calloc(1, sizeof *link->lane_pipe);
	if (!link->lane_pipe)
		return -FI_ENOMEM;
	int error = lane_open(link->network, &link->lane)
			    ?: pipe_open(link->lane_pipe, link, lanes, link->lane->endpoint);

	if (!error)
		memcpy(name, link->lane->name, LANE_NAME_SIZE);
	return error;
}

int link_join_lane(struct link *link, const char peer[LANE_NAME_SIZE])
{
	if (!link->lane)
		return 0;
	return lane_join(link->network, link->lane, peer, &link->lane_pipe->peer);
}

void link_decline_lane(struct link *link, const char peer[LANE_NAME_SIZE])
{
	lane_unlink(link->network, peer);
}

void link_use_lane(struct link *link)
{
	if (!link->lane)
		return;
	link->data = link->lane_pipe;
	pipe_start(link->data);
}

void link_heat(struct link *link)
{
	if (!link->hot)
		TAILQ_INSERT_TAIL(&link->network->hot, link, hot_place);
	link->hot = link->heard = true;
}

static bool lane_is_busy(const struct pipe *pipe)
{
	return pipe->spare_count < LINK_SENDS || pipe->expected;
}

/* Follows each attempt to send on the lane. One that fails needs the peer to poll, too. */
static void alert_peer(struct link *link, bool taken)
{
	struct network *network = link->network;
	uint64_t before = network->now;
	char *bell;

	network->now = clock_now();
	if (network->now < link->lease_until) {
		if (taken)
			link->lease_until = MAX(link->lease_until, before + LEASE);
	} else if ((bell = pipe_packet(&link->wire))) { /* if not, earlier rings are still queued */
		*bell = 0;
		pipe_send(&link->wire, 1, NULL, 0, NULL);
		link->lease_until = network->now + LEASE;
	}
}

/* Each look takes from the peer the cache line that it needs in order to send. */
static void relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
}

bool link_poll_lane(struct link *link, uint64_t now)
{
	struct pipe *pipe = link->data;

	if (link->heard)
		link->hot_until = now + 2 * LEASE;
	/* A turn costs more than a look, so a lane that is alone gets several. */
	bool alone = TAILQ_FIRST(&link->network->hot) == link && !TAILQ_NEXT(link, hot_place);
	bool active;

	for (int looks = alone ? LOOKS : 1;
	     !(active = pipe_poll(link->lane->completions, link)) && --looks;)
		relax();
	if (!link->owner)
		return active;
	link->heard = active;
	if (pipe->stalled_count) {
		bool taken = pipe_retry(pipe);

		alert_peer(link, taken);
		if (taken)
			link->network->handlers->writable(link->owner);
		return active || taken;
	}
	if (!active && now > link->hot_until && !lane_is_busy(pipe))
		cool(link);
	return active;
}

void *link_packet(struct link *link)
{
	return link->error ? NULL : pipe_packet(link->data);
}

size_t link_packet_limit(const struct link *link)
{
	return link->data->packet_limit;
}

void link_send(struct link *link, size_t size, const void *bulk, size_t bulk_size, void *loan)
{
	bool taken = pipe_send(link->data, size, bulk, bulk_size, loan);

	link->network->stirred = true;
	if (link->data == &link->wire)
		return;
	alert_peer(link, taken);
	if (lane_is_busy(link->data))
		link_heat(link);
}

void link_expect(struct link *link, void *bulk, size_t size)
{
	assert(link->data->depth == 1 && bulk);
	link->data->expected = bulk;
	link->data->expected_size = size;
}
