/*
 * A reliable datagram endpoint that serves one link.
 *
 * Sharing one among links would be cheaper, but shm completes an endpoint's sends in order, so one
 * dead peer would stop them all, and only closing an endpoint takes back what it was lent.
 *
 * Two shm endpoints in one process share their mappings, and closing either unmaps memory that the
 * other still uses. The first of such a pair to close is parked until the second does.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dapl/transport/internal.h"

#define SCHEME "fi_ns://"
#define STEM SCHEME "weft-dapl-"

enum { QUEUE_SIZE = 64 };

static pthread_mutex_t pairing = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, lane) lanes = TAILQ_HEAD_INITIALIZER(lanes);

static int own_stem(char name[LANE_NAME_SIZE])
{
	return snprintf(name, LANE_NAME_SIZE, STEM "%d-", getpid());
}

static int open_endpoint(struct lane *lane)
{
	struct fid_domain *domain = lane->domain->handle;
	struct fi_info info = *lane->domain->info;
	struct fi_tx_attr sending = *info.tx_attr;
	struct fi_rx_attr receiving = *info.rx_attr;
	struct fi_cq_attr completions = { .size = QUEUE_SIZE, .format = FI_CQ_FORMAT_MSG };
	struct fi_av_attr addresses = { .type = FI_AV_UNSPEC, .count = 1 };
	size_t size = sizeof lane->name;

	sending.size = receiving.size = QUEUE_SIZE;
	info.next = NULL;
	info.tx_attr = &sending;
	info.rx_attr = &receiving;
	if (domain_is_shm(lane->domain)) {
		uint64_t number;
		int length = own_stem(lane->name);

		if (!random_fill(&number, sizeof number))
			return -FI_EOTHER;
		snprintf(lane->name + length, size - length, "%016" PRIx64, number);
		info.src_addr = lane->name;
		info.src_addrlen = strlen(lane->name) + 1;
	}
	return fi_cq_open(domain, &completions, &lane->completions, NULL)
		?: fi_av_open(domain, &addresses, &lane->addresses, NULL)
		?: fi_endpoint(domain, &info, &lane->endpoint, NULL)
		?: fi_ep_bind(lane->endpoint, &lane->addresses->fid, 0)
		?: fi_ep_bind(lane->endpoint, &lane->completions->fid, FI_TRANSMIT | FI_RECV)
		?: fi_enable(lane->endpoint)
		?: fi_getname(&lane->endpoint->fid, lane->name, &size);
}

/* The lane is the caller's to close even if this fails. */
int lane_open(struct network *network, struct lane **opened)
{
	struct lane *lane = *opened = calloc(1, sizeof *lane);

	if (!lane)
		return -FI_ENOMEM;
	lane->domain = network->lanes;
	lane->domain->users++;
	pthread_mutex_lock(&pairing);
	TAILQ_INSERT_HEAD(&lanes, lane, place);
	int error = open_endpoint(lane);

	pthread_mutex_unlock(&pairing);
	if (error || !domain_is_shm(lane->domain))
		return error;
	lane->region = shm_region_map(lane->name + strlen(SCHEME), true);
	return lane->region ? 0 : -FI_ENOMEM;
}

static bool pair(struct lane *lane, const char *peer)
{
	struct lane *other;

	pthread_mutex_lock(&pairing);
	each(other, &lanes, place) {
		if (other != lane && !other->partner && !lane->partner &&
		    !strcmp(other->name, peer)) {
			other->partner = lane;
			lane->partner = other;
			break;
		}
	}
	bool paired = lane->partner && !strcmp(lane->partner->name, peer);

	pthread_mutex_unlock(&pairing);
	return paired;
}

static bool is_shm_name(const char *name)
{
	return memchr(name, 0, LANE_NAME_SIZE) && !strncmp(name, STEM, strlen(STEM));
}

/* Nobody else needs the name, and without it a killed process leaves no file behind. */
void lane_unlink(const struct network *network, const char *peer)
{
	if (domain_is_shm(network->lanes) && is_shm_name(peer))
		shm_unlink(peer + strlen(SCHEME));
}

static bool meet_shm_peer(struct rescuer *rescuer, struct lane *lane, const char *peer)
{
	char stem[LANE_NAME_SIZE];

	if (!is_shm_name(peer))
		return false;
	if (!strncmp(peer, stem, own_stem(stem)))
		return pair(lane, peer);
	lane->peer_region = shm_region_map(peer + strlen(SCHEME), false);
	if (!shm_regions_agree(lane->region, lane->peer_region))
		return false;
	int process = shm_region_process(lane->peer_region);

	if (process)
		lane->watch = rescuer_watch(rescuer, process, lane->region, lane->peer_region);
	return !process || lane->watch;
}

int lane_join(struct network *network, struct lane *lane, const char *peer, fi_addr_t *address)
{
	bool met = !domain_is_shm(lane->domain) || meet_shm_peer(network->rescuer, lane, peer);
	bool joined = met && fi_av_insert(lane->addresses, peer, 1, address, 0, NULL) == 1;

	lane_unlink(network, peer);
	return joined ? 0 : -FI_EHOSTUNREACH;
}

static void free_lane(struct lane *lane)
{
	TAILQ_REMOVE(&lanes, lane, place);
	CLOSE(lane->endpoint);
	CLOSE(lane->addresses);
	CLOSE(lane->completions);
	rescuer_forget(lane->watch);
	shm_region_unmap(lane->region);
	shm_region_unmap(lane->peer_region);
	domain_release(lane->domain);
	free(lane);
}

void lane_close(struct lane *lane)
{
	if (!lane)
		return;
	pthread_mutex_lock(&pairing);
	lane->parked = lane->partner && !lane->partner->parked;
	if (!lane->parked) {
		if (lane->partner)
			free_lane(lane->partner);
		free_lane(lane);
	}
	pthread_mutex_unlock(&pairing);
}
