#include "opamgt/in_band.h"

#include <errno.h>
#include <sched.h>
#include <sys/queue.h>

#include "mad/umad_io.h"
#include "wire/ib_smp.h"
#include "wire/opa_pa.h"

/* The kernel times a request out. This much later we do, in case it has not. */
enum { GRACE_MS = 1000 };

/* The local subnet agent; the SA in each of its formats; the PA. */
enum { AGENTS_MAX = 4 };

/* A waiter sleeps on the bell that its TID picks. They outlive it, so they can be rung unlocked. */
enum { BELLS = 64 };

enum { YIELDS = 16, YIELD_PAUSE_MS = 100 };

struct waiter {
	uint32_t tid;
	OMGT_STATUS_T status; /* pending at first */
	struct reply reply;
	TAILQ_ENTRY(waiter) line;
};

struct in_band {
	int fd;
	pthread_mutex_t lock; /* over all that follows */
	struct {
		uint8_t mad_class, class_version;
		int id;
	} agents[AGENTS_MAX];
	unsigned agent_count;
	uint32_t last_tid;
	TAILQ_HEAD(, waiter) waiters; /* unanswered, oldest first */
	unsigned waiting;	      /* their number */
	unsigned leaving;	      /* answered, but not yet back with their callers */
	bool being_read;
	int64_t yields_from;
	uint64_t to_ring; /* a bit for each bell */
	pthread_cond_t bells[BELLS];
};

struct in_band *in_band_open(const struct port_facts *facts)
{
	struct in_band *link = calloc(1, sizeof *link);

	if (!link)
		return NULL;
	link->fd = umad_open_port(facts->device, facts->number);
	if (link->fd < 0) {
		free(link);
		return NULL;
	}
	pthread_mutex_init(&link->lock, NULL);
	TAILQ_INIT(&link->waiters);
	for (unsigned i = 0; i < BELLS; i++)
		pthread_cond_init(&link->bells[i], NULL);
	return link;
}

void in_band_close(struct in_band *link)
{
	if (!link)
		return;
	umad_close_port(link->fd);
	pthread_mutex_destroy(&link->lock);
	for (unsigned i = 0; i < BELLS; i++)
		pthread_cond_destroy(&link->bells[i]);
	free(link);
}

/* Registers one if need be. Negative if the kernel refuses. */
static int agent_for(struct in_band *link, const uint8_t *mad)
{
	struct mad_service service = { wire_get(mad, MAD_CLASS), wire_get(mad, MAD_CLASS_VERSION) };
	int id;

	for (unsigned i = 0; i < link->agent_count; i++)
		if (link->agents[i].mad_class == service.mad_class &&
		    link->agents[i].class_version == service.class_version)
			return link->agents[i].id;
	service.rmpp = rmpp_header_size(service.mad_class);
	service.oui = service.mad_class == CLASS_OPA_PA ? OPA_PA_OUI : 0;
	if (umad_io_register(link->fd, &service, &id))
		return -1;
	assert(link->agent_count < AGENTS_MAX);
	link->agents[link->agent_count].mad_class = service.mad_class;
	link->agents[link->agent_count].class_version = service.class_version;
	return link->agents[link->agent_count++].id = id;
}

static bool send_request(int fd, int agent, uint32_t tid, const struct mad_packet *request,
			 struct mad_patience patience)
{
	_Alignas(struct ib_user_mad) uint8_t buffer[sizeof(struct ib_user_mad) + OPA_MAD_SIZE];
	struct ib_user_mad *umad = memset(buffer, 0, sizeof *umad);
	uint8_t *mad = memcpy(umad_get_mad(umad), request->data, request->length);

	wire_set(mad, MAD_TID, tid);
	umad_io_set_address(umad, &request->address, request->address.qp != 0);
	return umad_send(fd, agent, umad, (int)request->length, (int)patience.timeout_ms,
			 (int)patience.retries) >= 0;
}

/* Takes the next message. It may be one of our own requests, which the kernel has given up. */
static OMGT_STATUS_T receive(int fd, int timeout_ms, struct reply *reply)
{
	for (int room = OPA_MAD_SIZE, length;; room = length) {
		struct ib_user_mad *umad = malloc(sizeof *umad + room);

		if (!umad)
			return OMGT_STATUS_INSUFFICIENT_MEMORY;
		length = room;
		int result = umad_recv(fd, umad, &length, timeout_ms), failure = errno;

		if (result >= 0 && length >= MAD_HEADER_SIZE) {
			*reply = (struct reply){ umad, umad_get_mad(umad), length };
			return OMGT_STATUS_SUCCESS;
		}
		free(umad);
		if (result == -ENOSPC && length > room)
			continue;
		if (result >= 0 || result == -ETIMEDOUT || result == -EAGAIN || failure == EINTR)
			return OMGT_STATUS_PENDING;
		return OMGT_STATUS_ERROR;
	}
}

static void wake(struct in_band *link, const struct waiter *waiter)
{
	link->to_ring |= 1ULL << waiter->tid % BELLS;
}

/* A thread that was woken under the lock would only go to sleep again on that. */
static void unlock(struct in_band *link)
{
	uint64_t to_ring = link->to_ring;

	link->to_ring = 0;
	pthread_mutex_unlock(&link->lock);
	for (; to_ring; to_ring &= to_ring - 1)
		pthread_cond_broadcast(&link->bells[__builtin_ctzll(to_ring)]);
}

static void finish(struct in_band *link, struct waiter *waiter, OMGT_STATUS_T status)
{
	waiter->status = status;
	TAILQ_REMOVE(&link->waiters, waiter, line);
	link->waiting--;
	link->leaving++;
	wake(link, waiter);
}

static void deliver(struct in_band *link, struct reply reply)
{
	struct waiter *waiter;

	TAILQ_FOREACH(waiter, &link->waiters, line)
	if (waiter->tid == wire_get(reply.mad, MAD_TID_OWN))
		break;
	if (waiter && !umad_status(reply.memory)) {
		waiter->reply = reply;
		finish(link, waiter, OMGT_STATUS_SUCCESS);
		return;
	}
	if (waiter)
		finish(link, waiter, OMGT_STATUS_TIMEOUT);
	free(reply.memory);
}

/*
 * Waits for one message and takes any that are behind it, letting go of the lock meanwhile. Their
 * threads are woken together, so that none takes the processor from the one that reads.
 */
static void read_for_all(struct in_band *link, struct waiter *self, int64_t deadline)
{
	struct reply replies[BELLS];
	unsigned count = 0, most = MIN(link->waiting, BELLS);
	OMGT_STATUS_T status;

	link->being_read = true;
	unlock(link);
	do {
		errno = 0;
		status = receive(link->fd, count ? 0 : MAX(deadline_left(deadline), 1),
				 &replies[count]);
	} while (!status && ++count < most);
	pthread_mutex_lock(&link->lock);
	link->being_read = false;
	for (unsigned i = 0; i < count; i++)
		deliver(link, replies[i]);
	if (!count && status != OMGT_STATUS_PENDING)
		finish(link, self, status);
}

/*
 * A nearby SA answers in less time than a sleep and a wake-up take. But on a busy processor a yield
 * gives a whole turn away, so after one that did, the port goes without for a while.
 */
static void yield_once(struct in_band *link)
{
	unlock(link);
	int64_t began = clock_ms();

	sched_yield();
	int64_t now = clock_ms();

	pthread_mutex_lock(&link->lock);
	if (now - began > 1)
		link->yields_from = now + YIELD_PAUSE_MS;
}

static void await_reply(struct in_band *link, struct waiter *self, int64_t deadline)
{
	unsigned yields = 0;

	while (self->status == OMGT_STATUS_PENDING) {
		if (!deadline_left(deadline))
			finish(link, self, OMGT_STATUS_TIMEOUT);
		else if (link->being_read && yields++ < YIELDS && clock_ms() >= link->yields_from)
			yield_once(link);
		else if (link->being_read)
			deadline_wait(&link->bells[self->tid % BELLS], &link->lock, deadline);
		else
			read_for_all(link, self, deadline);
	}
}

OMGT_STATUS_T in_band_ask(struct in_band *link, const struct mad_packet *request,
			  struct mad_patience patience, struct reply *reply)
{
	struct waiter self = { .status = OMGT_STATUS_PENDING };
	int64_t deadline = deadline_after(patience_total_ms(patience) + GRACE_MS);
	int cancelling;

	/* Other threads hold pointers into this one's stack. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
	pthread_mutex_lock(&link->lock);
	int agent = agent_for(link, request->data);

	self.tid = ++link->last_tid;
	TAILQ_INSERT_TAIL(&link->waiters, &self, line);
	link->waiting++;
	pthread_mutex_unlock(&link->lock);
	bool sent = agent >= 0 && send_request(link->fd, agent, self.tid, request, patience);

	pthread_mutex_lock(&link->lock);
	if (!sent && self.status == OMGT_STATUS_PENDING)
		finish(link, &self, OMGT_STATUS_NOT_DONE);
	await_reply(link, &self, deadline);
	/* The last to leave finds a new reader, unless one that came back has begun to read. */
	if (!--link->leaving && !link->being_read && link->waiting)
		wake(link, TAILQ_FIRST(&link->waiters));
	unlock(link);
	pthread_setcancelstate(cancelling, NULL);
	*reply = self.reply;
	return self.status;
}

/* Omni-Path's driver answers this one question in InfiniBand's format, with its own version. */
enum dialect in_band_probe(struct in_band *link, const struct port_facts *facts)
{
	uint8_t smp[IB_MAD_SIZE] = { 0 };
	struct mad_packet request = { { .lid = IB_PERMISSIVE_LID }, smp, sizeof smp };
	struct reply reply;

	request.address.pkey_index = facts->limited_key != NO_PKEY ? facts->limited_key : 0;
	smp_begin(smp, DIALECT_IB, &(struct directed_path){ 0 }, METHOD_GET, ATTR_NODE_INFO, 0);
	if (in_band_ask(link, &request, (struct mad_patience){ 500, 1 }, &reply))
		return DIALECT_IB;
	bool opa = reply.length >= IB_MAD_SIZE &&
		   wire_get(reply.mad + smp_data_offset(smp), IB_NODE_BASE_VERSION) ==
			   OPA_BASE_VERSION;

	free(reply.memory);
	return opa ? DIALECT_OPA : DIALECT_IB;
}
