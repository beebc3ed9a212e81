/* Regions and windows: a peer touches only what was granted, as granted, until it is revoked. */
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

enum operation { WRITE, READ, ADD, OPERATIONS };

static const int rights_for[] = { DAT_MEM_PRIV_REMOTE_WRITE_FLAG, DAT_MEM_PRIV_REMOTE_READ_FLAG,
				  DAT_IB_MEM_PRIV_REMOTE_ATOMIC };

/* The grants lie inside this much of the memory of `far`. */
enum { WATCHED = 256 * KIB, START = 4096, LENGTH = 128 * KIB };

static void post_access(enum operation operation, const DAT_RMR_TRIPLET *remote)
{
	DAT_LMR_TRIPLET *local = LOCAL(near.memory, 0, remote->segment_length);

	if (operation == WRITE)
		OK(dat_ep_post_rdma_write(near.ep, 1, local, COOKIE(1), remote, 0));
	else if (operation == READ)
		OK(dat_ep_post_rdma_read(near.ep, 1, local, COOKIE(1), remote, 0));
	else
		OK(dat_ib_post_fetch_and_add(near.ep, 1, local, COOKIE(1), remote, 0));
}

static void expect_allowed(enum operation operation, const DAT_RMR_TRIPLET *remote)
{
	post_access(operation, remote);
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
}

/* What came before succeeds, what comes after is flushed, and no byte changes at either end. */
static void expect_denied(enum operation operation, const DAT_RMR_TRIPLET *remote)
{
	fill(far.memory.bytes, WATCHED, 1);
	fill(near.memory.bytes, WATCHED, 2);
	post_read(MIB, 50000, 0);
	post_access(operation, remote);
	post_write(0, 8, 2);
	expect_work(near.requests, 0, DAT_DTO_SUCCESS);
	expect_work(near.requests, 1, DAT_DTO_ERR_REMOTE_ACCESS);
	expect_work(near.requests, 2, DAT_DTO_ERR_FLUSHED);
	expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
	assert_true(holds(far.memory.bytes, WATCHED, 1) && holds(near.memory.bytes, WATCHED, 2));
	link_afresh();
}

static struct memory grant(DAT_PZ_HANDLE pz, int rights)
{
	return new_memory(&far, pz, far.memory.bytes + START, LENGTH, rights);
}

LINKED_CASE(a_peer_keeps_within_bounds)
{
	struct memory part = grant(far.pz, ALL_RIGHTS);

	for (enum operation operation = 0; operation < OPERATIONS; operation++) {
		expect_allowed(operation, REMOTE(part, 0, 8));
		expect_allowed(operation, REMOTE(part, LENGTH - 8, 8));
		expect_denied(operation, REMOTE(part, -8, 8));
		expect_denied(operation,
			      operation == ADD ? REMOTE(part, LENGTH, 8) : REMOTE(part, 1, LENGTH));
	}
	expect_denied(WRITE, &(DAT_RMR_TRIPLET){ UINT64_MAX - 3, 8, part.remote_key });
	expect_denied(ADD, REMOTE(part, 4, 8)); /* not aligned */
}

LINKED_CASE(a_peer_has_only_the_rights_that_were_given)
{
	for (enum operation operation = 0; operation < OPERATIONS; operation++) {
		struct memory only =
			grant(far.pz, DAT_MEM_PRIV_LOCAL_WRITE_FLAG | rights_for[operation]);
		struct memory all_but = grant(far.pz, ALL_RIGHTS & ~rights_for[operation]);

		expect_allowed(operation, REMOTE(only, 0, 8));
		expect_denied(operation, REMOTE(all_but, 0, 8));
	}
}

LINKED_CASE(a_key_that_is_freed_local_or_of_another_zone_opens_nothing)
{
	DAT_PZ_HANDLE other;

	OK(dat_pz_create(far.ia, &other));
	struct memory elsewhere = grant(other, ALL_RIGHTS), freed = grant(far.pz, ALL_RIGHTS);

	expect_allowed(WRITE, REMOTE(freed, 0, LENGTH));
	OK(dat_lmr_free(freed.lmr));
	for (enum operation operation = 0; operation < OPERATIONS; operation++) {
		expect_denied(operation, REMOTE(elsewhere, 0, 8));
		expect_denied(operation, REMOTE(freed, 0, 8));
	}
	expect_denied(READ,
		      &(DAT_RMR_TRIPLET){ (uintptr_t)far.memory.bytes, 8, far.memory.local_key });
}

CASE(keys_follow_no_pattern)
{
	uint32_t previous = 0, step = 0;
	int ones[32] = { 0 }, same_steps = 0;

	for (int i = 0; i < 1000; i++) {
		uint32_t key = new_memory(&far, far.pz, far.memory.bytes, 8, ALL_RIGHTS).remote_key;

		for (int bit = 0; bit < 32; bit++)
			ones[bit] += key >> bit & 1;
		same_steps += key - previous == step;
		step = key - previous;
		previous = key;
	}
	for (int bit = 0; bit < 32; bit++)
		assert_in_range(ones[bit], 350, 650);
	assert_in_range(same_steps, 0, 1);
}

LINKED_CASE(local_memory_is_checked_when_work_is_posted)
{
	DAT_PZ_HANDLE other;

	OK(dat_pz_create(near.ia, &other));
	struct memory elsewhere = new_memory(&near, other, near.memory.bytes, 8, ALL_RIGHTS);
	struct memory constant =
		new_memory(&near, near.pz, near.memory.bytes, 8, DAT_MEM_PRIV_LOCAL_READ_FLAG);
	DAT_LMR_TRIPLET unknown = { (uintptr_t)near.memory.bytes, 8, near.memory.remote_key };
	DAT_LMR_TRIPLET many[17] = { 0 };

	FAILS(dat_ep_post_send(near.ep, 1, &unknown, COOKIE(0), 0), DAT_PRIVILEGES_VIOLATION);
	FAILS(dat_ep_post_send(near.ep, 1, LOCAL(elsewhere, 0, 8), COOKIE(0), 0),
	      DAT_PROTECTION_VIOLATION);
	FAILS(dat_ep_post_send(near.ep, 1, LOCAL(constant, 1, 8), COOKIE(0), 0),
	      DAT_INVALID_PARAMETER);
	FAILS(dat_ep_post_send(near.ep, 17, many, COOKIE(0), 0), DAT_INVALID_PARAMETER);
	FAILS(dat_ep_post_send(near.ep, 1, NULL, COOKIE(0), 0), DAT_INVALID_PARAMETER);
	FAILS(dat_ep_post_send(near.ep, 0, NULL, COOKIE(0), 0x100), DAT_INVALID_PARAMETER);
	FAILS(dat_ep_post_recv(near.ep, 1, LOCAL(constant, 0, 8), COOKIE(0), 0),
	      DAT_PRIVILEGES_VIOLATION);
	FAILS(dat_ep_post_rdma_read(near.ep, 1, LOCAL(constant, 0, 8), COOKIE(0),
				    REMOTE(far.memory, 0, 8), 0),
	      DAT_PRIVILEGES_VIOLATION);
	FAILS(dat_ep_post_rdma_read(near.ep, 1, LOCAL(near.memory, 0, 7), COOKIE(0),
				    REMOTE(far.memory, 0, 8), 0),
	      DAT_LENGTH_ERROR);
	FAILS(dat_ep_post_rdma_write(near.ep, 1, LOCAL(near.memory, 0, 9), COOKIE(0),
				     REMOTE(far.memory, 0, 8), 0),
	      DAT_LENGTH_ERROR);
	FAILS(dat_ep_post_rdma_write(near.ep, 0, NULL, COOKIE(0), NULL, 0), DAT_INVALID_PARAMETER);
	OK(dat_lmr_sync_rdma_read(near.ia, LOCAL(constant, 0, 8), 1));
	OK(dat_lmr_sync_rdma_write(near.ia, LOCAL(constant, 0, 8), 1));
	FAILS(dat_lmr_sync_rdma_write(near.ia, LOCAL(constant, 0, 9), 1), DAT_INVALID_PARAMETER);
	expect_status(near.ep, DAT_EP_STATE_CONNECTED, true, true);
	expect_nothing(near.requests);
}

LINKED_CASE(a_receive_whose_region_was_freed_is_not_filled)
{
	struct memory part = grant(far.pz, ALL_RIGHTS);

	fill(part.bytes, LENGTH, 1);
	fill(near.memory.bytes, LENGTH, 2);
	OK(dat_ep_post_recv(far.ep, 1, LOCAL(part, 0, LENGTH), COOKIE(1), 0));
	OK(dat_lmr_free(part.lmr));
	post_send(&near, 0, LENGTH, 2);
	expect_work(far.receives, 1, DAT_DTO_ERR_LOCAL_PROTECTION);
	expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
	assert_true(holds(part.bytes, LENGTH, 1));
}

CASE(no_transfer_goes_on_once_its_region_is_freed)
{
	enum { SIZE = 8 * MIB };

	for (enum operation operation = WRITE; operation <= READ; operation++) {
		struct memory part = new_memory(&far, far.pz, far.memory.bytes, SIZE, ALL_RIGHTS);
		DAT_EVENT event;

		link_afresh();
		memset(near.memory.bytes, 1, SIZE);
		memset(part.bytes, 1, SIZE);
		post_access(operation, REMOTE(part, 0, SIZE));
		dat_evd_dequeue(far.receives, &event); /* starts it */
		OK(dat_lmr_free(part.lmr));
		memset(part.bytes, 2, SIZE);
		int status = next_event(near.requests).event_data.dto_completion_event_data.status;

		assert_null(memchr(near.memory.bytes, 2, SIZE));
		assert_null(memchr(part.bytes, 1, SIZE));
		if (status != DAT_DTO_SUCCESS) {
			expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
			expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
		}
	}
}

static DAT_RETURN try_register(void *bytes, size_t size, int rights)
{
	return dat_lmr_create(near.ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ bytes },
			      size, near.pz, rights, DAT_VA_TYPE_VA, &(DAT_HANDLE){ 0 }, NULL, NULL,
			      NULL, NULL);
}

CASE(memory_that_the_program_cannot_touch_is_not_registered)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_int_equal(try_register(pages, 2 * page, DAT_MEM_PRIV_READ_FLAG), DAT_SUCCESS);
	if (!madvise(pages, 0, MADV_POPULATE_READ)) {
		FAILS(try_register(pages, 8, DAT_MEM_PRIV_REMOTE_WRITE_FLAG),
		      DAT_INVALID_PARAMETER);
		FAILS(try_register(pages, 8, DAT_MEM_PRIV_LOCAL_WRITE_FLAG), DAT_INVALID_PARAMETER);
		mprotect(pages + page, page, PROT_NONE);
		FAILS(try_register(pages + 1, page, DAT_MEM_PRIV_READ_FLAG), DAT_INVALID_PARAMETER);
	}
	munmap(pages + page, page);
	FAILS(try_register(pages + 1, page, DAT_MEM_PRIV_READ_FLAG), DAT_INVALID_PARAMETER);
	FAILS(try_register(pages, SIZE_MAX, 0), DAT_INVALID_PARAMETER);
	FAILS(try_register(pages, 0, 0), DAT_INVALID_PARAMETER);
	FAILS(try_register(NULL, 8, 0), DAT_INVALID_PARAMETER);
	munmap(pages, page);
}

LINKED_CASE(a_region_may_copy_another_and_start_at_zero)
{
	struct memory part = grant(far.pz, DAT_MEM_PRIV_LOCAL_READ_FLAG);
	DAT_LMR_HANDLE lmr;
	DAT_LMR_PARAM answer;
	DAT_VLEN length;

	OK(dat_lmr_create(far.ia, DAT_MEM_TYPE_LMR, (DAT_REGION_DESCRIPTION){ part.lmr }, 0, far.pz,
			  ALL_RIGHTS, DAT_VA_TYPE_ZB, &lmr, NULL, NULL, &length, NULL));
	OK(dat_lmr_query(lmr, DAT_LMR_FIELD_ALL, &answer));
	assert_int_equal(length, LENGTH);
	assert_int_equal(answer.registered_address, (uintptr_t)part.bytes);
	fill(near.memory.bytes, 8, 7);
	expect_allowed(WRITE, &(DAT_RMR_TRIPLET){ 16, 8, answer.rmr_context });
	assert_true(holds(part.bytes + 16, 8, 7));
}

static struct memory post_bind(DAT_RMR_HANDLE rmr, uint32_t length, int rights)
{
	struct memory window = { far.memory.bytes + START };

	OK(dat_rmr_bind(rmr, far.memory.lmr, LOCAL(far.memory, START, length), rights,
			DAT_VA_TYPE_VA, far.ep, COOKIE(9), 0, &window.remote_key));
	return window;
}

static struct memory bind_window(DAT_RMR_HANDLE rmr, uint32_t length, int rights)
{
	struct memory window = post_bind(rmr, length, rights);

	expect_bind(far.requests, rmr, DAT_DTO_SUCCESS);
	return window;
}

LINKED_CASE(a_window_opens_a_part_until_it_is_rebound_unbound_or_freed)
{
	DAT_RMR_HANDLE rmr;
	DAT_RMR_PARAM answer;

	OK(dat_rmr_create(far.pz, &rmr));
	struct memory first = bind_window(rmr, 64, DAT_MEM_PRIV_REMOTE_READ_FLAG);

	OK(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &answer));
	assert_int_equal(answer.rmr_context, first.remote_key);
	assert_int_equal(answer.lmr_triplet.segment_length, 64);
	FAILS_WITH(dat_lmr_free(far.memory.lmr), DAT_INVALID_STATE, DAT_INVALID_STATE_LMR_IN_USE);
	expect_denied(WRITE, REMOTE(first, 0, 8));
	expect_denied(READ, REMOTE(first, 0, 65));
	expect_allowed(READ, REMOTE(first, 0, 64));

	struct memory second = bind_window(rmr, LENGTH, ALL_RIGHTS);

	expect_allowed(WRITE, REMOTE(second, 0, LENGTH));
	expect_denied(READ, REMOTE(first, 0, 8));
	bind_window(rmr, 0, 0);
	expect_denied(READ, REMOTE(second, 0, 8));
	struct memory third = bind_window(rmr, LENGTH, ALL_RIGHTS);

	OK(dat_rmr_free(rmr));
	expect_denied(READ, REMOTE(third, 0, 8));
	OK(dat_lmr_free(far.memory.lmr));
}

LINKED_CASE(a_window_gives_no_more_than_its_region_has)
{
	DAT_PZ_HANDLE other;
	DAT_RMR_HANDLE rmr;

	OK(dat_pz_create(far.ia, &other));
	OK(dat_rmr_create(far.pz, &rmr));
	struct memory constant = grant(far.pz, DAT_MEM_PRIV_LOCAL_READ_FLAG);
	struct memory elsewhere = grant(other, ALL_RIGHTS);

	FAILS(dat_rmr_bind(rmr, constant.lmr, LOCAL(constant, 0, 8), DAT_MEM_PRIV_REMOTE_WRITE_FLAG,
			   0, far.ep, COOKIE(0), 0, NULL),
	      DAT_PRIVILEGES_VIOLATION);
	FAILS(dat_rmr_bind(rmr, constant.lmr, LOCAL(constant, 1, LENGTH), 0, 0, far.ep, COOKIE(0),
			   0, NULL),
	      DAT_INVALID_PARAMETER);
	FAILS(dat_rmr_bind(rmr, elsewhere.lmr, LOCAL(elsewhere, 0, 8), 0, 0, far.ep, COOKIE(0), 0,
			   NULL),
	      DAT_PROTECTION_VIOLATION);
}

LINKED_CASE(an_endpoints_window_serves_no_other)
{
	DAT_RMR_HANDLE rmr;

	OK(far.table->rmr_create_for_ep_func(far.pz, &rmr));
	struct memory window = bind_window(rmr, 64, ALL_RIGHTS);

	expect_allowed(WRITE, REMOTE(window, 0, 8));
	link_afresh();
	expect_denied(WRITE, REMOTE(window, 0, 8));
}

LINKED_CASE(a_bind_that_is_flushed_opens_nothing)
{
	DAT_RMR_HANDLE rmr;

	OK(dat_rmr_create(far.pz, &rmr));
	post_send(&far, 0, 8, 1); /* holds up the read, and so the bind's event */
	expect_work(far.requests, 1, DAT_DTO_SUCCESS);
	OK(dat_ep_post_rdma_read(far.ep, 0, NULL, COOKIE(2), REMOTE(near.memory, 0, 0), 0));
	struct memory window = post_bind(rmr, 64, ALL_RIGHTS);

	FAILS(dat_rmr_free(rmr), DAT_INVALID_STATE);
	OK(dat_ep_disconnect(far.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_work(far.requests, 2, DAT_DTO_ERR_FLUSHED);
	expect_bind(far.requests, rmr, DAT_RMR_BIND_FAILURE);
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
	link_afresh();
	expect_denied(READ, REMOTE(window, 0, 8));
}

LINKED_CASE(a_peer_may_invalidate_a_window_but_not_a_region)
{
	DAT_RMR_HANDLE rmr;

	OK(dat_rmr_create(far.pz, &rmr));
	struct memory window = bind_window(rmr, LENGTH, ALL_RIGHTS);

	post_receive(&far, MIB, 8, 1);
	post_access(READ, REMOTE(window, 0, LENGTH));
	OK(near.table->ep_post_send_with_invalidate_func(
		near.ep, 1, LOCAL(near.memory, MIB, 8), COOKIE(2), 0, DAT_TRUE, window.remote_key));
	DAT_DTO_COMPLETION_EVENT_DATA received = expect_work(far.receives, 1, DAT_DTO_SUCCESS);

	assert_int_equal(received.operation, DAT_DTO_RECEIVE_WITH_INVALIDATE);
	assert_int_equal(received.rmr_context, window.remote_key);
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
	expect_work(near.requests, 2, DAT_DTO_SUCCESS);
	expect_denied(READ, REMOTE(window, 0, 8));

	post_receive(&far, 0, 8, 1);
	OK(dat_ep_post_send_with_invalidate(near.ep, 0, NULL, COOKIE(3), 0, DAT_TRUE,
					    far.memory.remote_key));
	expect_work(near.requests, 3, DAT_DTO_ERR_REMOTE_ACCESS);
}
