/* The queues that all links of one adapter share, and the order in which they are looked at. */
#include <sys/epoll.h>
#include <unistd.h>

#include "dapl/transport/internal.h"

/* A system call on every turn of a polling loop would double the latency of a lane. */
#define SURVEY_PERIOD (100 * MICROSECOND)
#define SHORTEST_NAP (10 * MICROSECOND)

enum { DRAIN_ROUNDS = 256 };

static int open_queues(struct network *network)
{
	network->events_descriptor = epoll_create1(EPOLL_CLOEXEC);
	if (network->events_descriptor < 0)
		return -errno;
	return queues_open(network) ?: events_open(network, NULL, &network->events);
}

int network_open(const struct network_settings *settings, const struct link_handlers *handlers,
		 void *context, struct network **opened)
{
	struct network *network = malloc(sizeof *network);

	if (!network)
		return -FI_ENOMEM;
	*network = (struct network){ *settings, handlers, context, .events_descriptor = -1 };
	TAILQ_INIT(&network->hot);
	TAILQ_INIT(&network->failed);
	TAILQ_INIT(&network->closed);
	int error = domain_open(settings->wire_provider, FI_EP_MSG, &settings->address,
				&network->wires);

	error = error ?: open_queues(network);
	if (!error && *settings->lane_provider)
		error = domain_open(settings->lane_provider, FI_EP_RDM, &settings->address,
				    &network->lanes);
	if (!error && domain_is_shm(network->lanes)) {
		network->rescuer = rescuer_start();
		error = network->rescuer ? 0 : -FI_ENOMEM;
	}
	if (error) {
		network_close(network);
		return error;
	}
	/* Hardware needs registered buffers, posted ahead, and bulk has neither. */
	network->bulk = !settings->copy && !domain_registers(network->lanes ?: network->wires);
	*opened = network;
	return 0;
}

static void free_closed(struct network *network)
{
	for (struct link *link; (link = TAILQ_FIRST(&network->closed));) {
		TAILQ_REMOVE(&network->closed, link, end_place);
		link_free(link);
	}
}

void network_close(struct network *network)
{
	if (!network)
		return;
	free_closed(network);
	rescuer_stop(network->rescuer);
	CLOSE(network->events);
	queues_close(&network->queues);
	if (network->events_descriptor >= 0)
		close(network->events_descriptor);
	domain_release(network->lanes);
	domain_release(network->wires);
	free(network);
}

static bool poll_lanes(struct network *network, uint64_t now)
{
	bool active = false;

	/* A handler closes no link but its own, so the next one is safe. */
	for (struct link *link = TAILQ_FIRST(&network->hot), *next; link; link = next) {
		next = TAILQ_NEXT(link, hot_place);
		active |= link_poll_lane(link, now);
	}
	return active;
}

/* A peer's last words may still be queued when its departure is reported. */
static void report_failure(struct network *network, struct link *link)
{
	for (int round = 0; round < DRAIN_ROUNDS && queues_poll(&network->queues); round++)
		continue;
	while (link->owner && link->data != &link->wire && pipe_poll(link->lane->completions, link))
		continue;
	if (link->owner)
		network->handlers->down(link->owner, link->error);
	assert(!link->owner);
}

bool network_progress(struct network *network, uint64_t now, bool thorough)
{
	bool survey = thorough || now >= network->next_survey;

	network->now = now;
	network->stirred = true;
	bool active = poll_lanes(network, now);

	if (survey || TAILQ_EMPTY(&network->hot)) {
		if (queues_poll(&network->queues))
			active = true;
		else
			free_closed(network);
	}
	if (survey) {
		network->next_survey = now + SURVEY_PERIOD;
		active |= events_poll(network);
	}
	for (; !TAILQ_EMPTY(&network->failed); active = true)
		report_failure(network, TAILQ_FIRST(&network->failed));
	if (active)
		network->last_active = now;
	return active;
}

uint64_t network_patience(struct network *network)
{
	network->stirred = false;
	if (!TAILQ_EMPTY(&network->failed) || !queues_can_wait(network))
		return 0;
	if (TAILQ_EMPTY(&network->hot))
		return NEVER;
	/* Lanes have nothing to wait on. Look less often the longer they have been quiet. */
	uint64_t quiet = network->now - network->last_active;

	return MIN(MAX(quiet / 4, SHORTEST_NAP), MILLISECOND);
}

bool network_stirred(const struct network *network)
{
	return network->stirred;
}

size_t network_descriptors(const struct network *network, struct pollfd *descriptors)
{
	*descriptors = (struct pollfd){ network->events_descriptor, POLLIN };
	return 1 + queues_descriptors(&network->queues, descriptors + 1);
}

bool network_has_bulk(const struct network *network)
{
	return network->bulk;
}
