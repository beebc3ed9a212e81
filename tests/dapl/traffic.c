/* Seeded mixtures of work in both directions, and many threads at once. */
#include <stdatomic.h>

#include "rig.h"

enum kind { SEND, WRITE, WRITE_IMMEDIATE, READ, KINDS };
enum { STEPS = 300 };

/* Each request has a place of its own, at the same offset in both memories. */
struct step {
	enum kind kind;
	uint32_t offset;
	uint32_t length;
	bool suppressed;
};

struct flow {
	struct side *from;
	struct side *to;
	struct step steps[STEPS];
	int posted;
	int received; /* steps up to which receives are posted */
};

static bool takes_receive(const struct step *step)
{
	return step->kind == SEND || step->kind == WRITE_IMMEDIATE;
}

static char *source_of(const struct flow *flow, const struct step *step)
{
	return (step->kind == READ ? flow->to : flow->from)->memory.bytes + step->offset;
}

static char *target_of(const struct flow *flow, const struct step *step)
{
	return (step->kind == READ ? flow->from : flow->to)->memory.bytes + step->offset;
}

static void plan(struct flow *flow, uint32_t offset, unsigned *seed)
{
	uint32_t end = offset + MEMORY_SIZE / 2;

	for (struct step *step = flow->steps; step < flow->steps + STEPS; step++) {
		uint32_t length = rand_r(seed) % (1 << rand_r(seed) % 19);

		*step = (struct step){ rand_r(seed) % KINDS, offset, MIN(length, end - offset),
				       rand_r(seed) % 3 == 0 && step != flow->steps + STEPS - 1 };
		fill(source_of(flow, step), step->length, offset);
		memset(target_of(flow, step), 0, step->length);
		offset += step->length;
	}
}

static void post_next(struct flow *flow)
{
	const struct step *step = &flow->steps[flow->posted];
	DAT_DTO_COOKIE cookie = COOKIE(flow->posted++);
	DAT_LMR_TRIPLET *local = LOCAL(flow->from->memory, step->offset, step->length);
	DAT_RMR_TRIPLET *remote = REMOTE(flow->to->memory, step->offset, step->length);
	DAT_COMPLETION_FLAGS flags = step->suppressed ? DAT_COMPLETION_SUPPRESS_FLAG : 0;
	DAT_EP_HANDLE ep = flow->from->ep;

	if (step->kind == SEND)
		OK(dat_ep_post_send(ep, 1, local, cookie, flags));
	else if (step->kind == WRITE)
		OK(dat_ep_post_rdma_write(ep, 1, local, cookie, remote, flags));
	else if (step->kind == WRITE_IMMEDIATE)
		OK(dat_ib_post_rdma_write_immed(ep, 1, local, cookie, remote, 0, flags));
	else
		OK(dat_ep_post_rdma_read(ep, 1, local, cookie, remote, flags));
}

static void receive_next(struct flow *flow)
{
	const struct step *step = &flow->steps[flow->received];

	if (takes_receive(step))
		post_receive(flow->to, step->offset, step->length, flow->received);
	flow->received++;
}

static void check(const struct flow *flow)
{
	for (int i = 0; i < STEPS; i++) {
		const struct step *step = &flow->steps[i];

		if (!step->suppressed)
			expect_work(flow->from->requests, i, DAT_DTO_SUCCESS);
		if (takes_receive(step))
			assert_int_equal(expect_work(flow->to->receives, i, DAT_DTO_SUCCESS)
						 .transfered_length,
					 step->length);
	}
	for (const struct step *step = flow->steps; step < flow->steps + STEPS; step++)
		assert_true(holds(target_of(flow, step), step->length, step->offset));
}

LINKED_CASE(any_mixture_completes_in_order_with_the_right_bytes)
{
	for (unsigned round = 1; round <= 4; round++) {
		struct flow flows[] = { { &near, &far }, { &far, &near } };
		unsigned seed = round;

		plan(&flows[0], 0, &seed);
		plan(&flows[1], MEMORY_SIZE / 2, &seed);
		for (int left = 4 * STEPS; left;) {
			struct flow *flow = &flows[rand_r(&seed) % 2];
			bool request =
				rand_r(&seed) % 5 < (int)round; /* later, receives lag more */

			if ((request ? flow->posted : flow->received) == STEPS)
				continue;
			(request ? post_next : receive_next)(flow);
			left--;
		}
		check(&flows[0]);
		check(&flows[1]);
	}
}

enum { THREADS = 4, ROUNDS = 150 };

/* cmocka's checks are for the main thread, so the others count what goes wrong. */
static atomic_int faults;
#define COUNTED(call) (faults += (call) != 0)

struct worker {
	pthread_t thread;
	int number;
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE requests;
};

static void await_success(DAT_EVD_HANDLE evd, bool polling)
{
	DAT_EVENT event = { 0 };

	if (!polling || dat_evd_dequeue(evd, &event) == DAT_QUEUE_EMPTY)
		COUNTED(dat_evd_wait(evd, PATIENCE, 1, &event, NULL));
	COUNTED(event.event_data.dto_completion_event_data.status);
}

/* Registers, adds, queries and frees, on an endpoint of its own. */
static void *add_alone(void *argument)
{
	struct worker *worker = argument;

	for (int round = 0; round < ROUNDS; round++) {
		struct memory own = { near.memory.bytes + 64 * worker->number };

		COUNTED(dat_lmr_create(near.ia, 0, (DAT_REGION_DESCRIPTION){ own.bytes }, 8,
				       near.pz, ALL_RIGHTS, 0, &own.lmr, &own.local_key, NULL, NULL,
				       NULL));
		COUNTED(dat_ib_post_fetch_and_add(worker->ep, 1, LOCAL(own, 0, 8), COOKIE(0),
						  REMOTE(far.memory, 0, 8), 0));
		COUNTED(dat_ep_get_status(worker->ep, NULL, NULL, NULL));
		await_success(worker->requests, round % 2);
		COUNTED(dat_lmr_free(own.lmr));
	}
	return NULL;
}

static void run_workers(struct worker *workers, void *(*run)(void *))
{
	faults = 0;
	for (int i = 0; i < THREADS; i++) {
		workers[i].number = i;
		pthread_create(&workers[i].thread, NULL, run, &workers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	assert_int_equal(faults, 0);
}

CASE(threads_work_on_one_adapter_and_lose_no_addition)
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		near.requests = new_evd(&near, 8, DAT_EVD_DTO_FLAG);
		link_afresh();
		workers[i] = (struct worker){ .ep = near.ep, .requests = near.requests };
	}
	memset(far.memory.bytes, 0, 8);
	run_workers(workers, add_alone);
	assert_int_equal(*(uint64_t *)far.memory.bytes, THREADS * ROUNDS);
}

/* The length of a message says whose it is, and which. */
static void *send_together(void *argument)
{
	const struct worker *worker = argument;

	for (int round = 0; round < ROUNDS; round++)
		COUNTED(dat_ep_post_send(near.ep, 1,
					 LOCAL(near.memory, 0, round * THREADS + worker->number),
					 COOKIE(0), DAT_COMPLETION_SUPPRESS_FLAG));
	return NULL;
}

LINKED_CASE(threads_share_an_endpoint_and_each_keeps_its_order)
{
	struct worker workers[THREADS];
	uint32_t next[THREADS] = { 0 };

	for (int i = 0; i < THREADS * ROUNDS; i++)
		post_receive(&far, 0, MIB, i);
	run_workers(workers, send_together);
	for (int i = 0; i < THREADS * ROUNDS; i++) {
		uint32_t length = expect_work(far.receives, i, DAT_DTO_SUCCESS).transfered_length;

		assert_int_equal(length / THREADS, next[length % THREADS]++);
	}
}

/* One frees the endpoint while the others post to it. */
static void *post_or_free(void *argument)
{
	const struct worker *worker = argument;

	for (int round = 0; round < 20; round++) {
		DAT_RETURN result =
			worker->number == THREADS - 1 && round == 5
				? dat_ep_free(near.ep)
				: dat_ep_post_rdma_write(near.ep, 1, LOCAL(near.memory, 0, 50000),
							 COOKIE(0), REMOTE(far.memory, 0, 50000),
							 DAT_COMPLETION_SUPPRESS_FLAG);

		faults += result && result != BAD_HANDLE(DAT_INVALID_HANDLE_EP);
	}
	return NULL;
}

CASE(an_endpoint_may_be_freed_under_other_threads)
{
	struct worker workers[THREADS];

	for (int round = 0; round < 3; round++) {
		link_afresh();
		run_workers(workers, post_or_free);
		expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	}
}
