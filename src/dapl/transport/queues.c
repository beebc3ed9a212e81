/*
 * The completion queues of the wires.
 *
 * tcp finds a message a microsecond sooner with poll() than with epoll, but then pays for each idle
 * socket at every look. So an adapter's first few wires share a queue of the first kind, the front,
 * and any others share one of the second.
 */
#include "dapl/transport/internal.h"

enum { HARDWARE_QUEUE_SIZE = 1 << 16 };

/* Later versions of tcp are another program, which keeps its descriptors in another way. */
static bool gains_by_a_front(const struct network *network)
{
	return !strcmp(network->settings.wire_provider, "tcp") &&
	       !*network->settings.lane_provider && fi_version() < FI_VERSION(1, 18);
}

int queues_open(struct network *network)
{
	struct queues *queues = &network->queues;
	struct fi_cq_attr attributes = { .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD };
	struct fid_domain *domain = network->wires->handle;

	/* Software queues grow as needed. One in hardware must hold every slot of every link. */
	if (domain_registers(network->wires))
		attributes.size = HARDWARE_QUEUE_SIZE;
	int error = fi_cq_open(domain, &attributes, &queues->rear.handle, NULL)
			    ?: fi_control(&queues->rear.handle->fid, FI_GETWAIT,
					  &queues->rear_descriptor);

	if (error || !gains_by_a_front(network))
		return error;
	attributes.wait_obj = FI_WAIT_POLLFD;
	return fi_cq_open(domain, &attributes, &queues->front.handle, NULL);
}

void queues_close(struct queues *queues)
{
	CLOSE(queues->front.handle);
	CLOSE(queues->rear.handle);
}

struct queue *queues_join(struct queues *queues)
{
	struct queue *queue = queues->front.handle && queues->front.links < FRONT_LINKS
				      ? &queues->front
				      : &queues->rear;

	queue->links++;
	return queue;
}

bool queues_poll(struct queues *queues)
{
	bool active = queues->front.links && pipe_poll(queues->front.handle, NULL);

	return (queues->rear.links && pipe_poll(queues->rear.handle, NULL)) || active;
}

static bool is_quiet(const struct network *network, const struct queue *queue)
{
	struct fid *waited = &queue->handle->fid;

	return !fi_trywait(network->wires->fabric, &waited, 1);
}

bool queues_can_wait(struct network *network)
{
	struct queues *queues = &network->queues;

	if (!is_quiet(network, &queues->rear))
		return false;
	if (!queues->front.handle)
		return true;
	struct pollfd found[COUNT_OF(queues->watched)];
	struct fi_wait_pollfd list = { .nfds = COUNT_OF(found), .fd = found };

	if (!is_quiet(network, &queues->front) ||
	    fi_control(&queues->front.handle->fid, FI_GETWAIT, &list))
		return false;
	bool same = list.change_index == queues->change && list.nfds == queues->watched_count;

	for (size_t i = 0; i < list.nfds; i++) {
		same &= found[i].fd == queues->watched[i].fd &&
			found[i].events == queues->watched[i].events;
		queues->watched[i] = found[i];
	}
	queues->change = list.change_index;
	queues->watched_count = list.nfds;
	return same;
}

size_t queues_descriptors(const struct queues *queues, struct pollfd *descriptors)
{
	size_t count = 0;

	descriptors[count++] = (struct pollfd){ queues->rear_descriptor, POLLIN };
	/* The first tells of changes to the list, and is never made unreadable again. */
	for (size_t i = 1; i < queues->watched_count; i++)
		descriptors[count++] = queues->watched[i];
	return count;
}
