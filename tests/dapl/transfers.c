/* Sends, reads, writes and the extensions: what they move, and in which order they complete. */
#include "rig.h"

/* Around the sizes at which the provider or libfabric changes its method. */
static const uint32_t sizes[] = { 0,	1,    8,      112,     113,	   128,	 129,
				  152,	153,  4056,   4057,    4097,	   8216, 8217,
				  8281, 9000, 300001, MIB + 1, 5 * MIB + 3 };

static DAT_IB_EXTENSION_EVENT_DATA extension_of(const DAT_EVENT *event)
{
	DAT_IB_EXTENSION_EVENT_DATA data;

	memcpy(&data, event->event_extension_data, sizeof data);
	return data;
}

LINKED_CASE(every_size_moves_exactly)
{
	for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
		uint32_t size = sizes[i];
		char *here = near.memory.bytes + 3, *there = far.memory.bytes + 3;

		here[-1] = here[size] = 1;
		there[-1] = there[size] = 2;
		fill(here, size, 3 * i);
		post_receive(&far, 3, size + i % 2, 1);
		post_send(&near, 3, size, 2);
		expect_done(near.requests, 2, DAT_DTO_SEND, size);
		expect_done(far.receives, 1, DAT_DTO_RECEIVE, size);
		assert_true(holds(there, size, 3 * i));

		fill(here, size, 3 * i + 1);
		post_write(3, size, 3);
		expect_done(near.requests, 3, DAT_DTO_RDMA_WRITE, size);
		assert_true(holds(there, size, 3 * i + 1));

		fill(there, size, 3 * i + 2);
		post_read(3, size, 4);
		expect_done(near.requests, 4, DAT_DTO_RDMA_READ, size);
		assert_true(holds(here, size, 3 * i + 2));
		assert_true(here[-1] == 1 && here[size] == 1 && there[-1] == 2 && there[size] == 2);
	}
	expect_nothing(far.receives);
	expect_nothing(far.requests);
}

LINKED_CASE(segments_are_gathered_and_scattered)
{
	enum { TOTAL = 10 + 200000 + 5 };
	char *here = near.memory.bytes, *there = far.memory.bytes;
	DAT_LMR_TRIPLET pieces[] = { *LOCAL(near.memory, MIB, 10),
				     { 0 },
				     *LOCAL(near.memory, 2 * MIB, 200000),
				     *LOCAL(near.memory, 3 * MIB, 5) };
	DAT_LMR_TRIPLET halves[] = { *LOCAL(far.memory, 2 * MIB, 30000),
				     *LOCAL(far.memory, MIB, MIB) };

	fill(there, TOTAL, 1);
	OK(dat_ep_post_rdma_read(near.ep, 4, pieces, COOKIE(1), REMOTE(far.memory, 0, TOTAL), 0));
	expect_done(near.requests, 1, DAT_DTO_RDMA_READ, TOTAL);
	assert_memory_equal(here + MIB, there, 10);
	assert_memory_equal(here + 3 * MIB, there + TOTAL - 5, 5);

	OK(dat_ep_post_recv(far.ep, 2, halves, COOKIE(2), 0));
	OK(dat_ep_post_rdma_write(near.ep, 4, pieces, COOKIE(3), REMOTE(far.memory, 4 * MIB, MIB),
				  0));
	OK(dat_ep_post_send(near.ep, 4, pieces, COOKIE(4), 0));
	expect_done(far.receives, 2, DAT_DTO_RECEIVE, TOTAL);
	assert_true(holds(there + 4 * MIB, TOTAL, 1));
	assert_true(!memcmp(there + 2 * MIB, there, 30000) &&
		    !memcmp(there + MIB, there + 30000, TOTAL - 30000));
}

LINKED_CASE(a_small_send_completes_after_a_large_read)
{
	post_receive(&far, 9 * MIB, 8, 0);
	post_read(0, 8 * MIB, 1);
	post_send(&near, 9 * MIB, 8, 2);
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
	expect_work(near.requests, 2, DAT_DTO_SUCCESS);
}

LINKED_CASE(a_fence_holds_a_request_until_earlier_reads_are_done)
{
	fill(far.memory.bytes, 2 * MIB, 1);
	fill(near.memory.bytes, 2 * MIB, 2);
	post_read(0, 2 * MIB, 1);
	OK(dat_ep_post_rdma_write(near.ep, 1, LOCAL(near.memory, 0, 2 * MIB), COOKIE(2),
				  REMOTE(far.memory, 4 * MIB, 2 * MIB),
				  DAT_COMPLETION_BARRIER_FENCE_FLAG));
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
	expect_work(near.requests, 2, DAT_DTO_SUCCESS);
	assert_true(holds(far.memory.bytes + 4 * MIB, 2 * MIB, 1));
}

LINKED_CASE(messages_wait_for_their_receives_in_order)
{
	enum { COUNT = 600, SIZE = 20000 }; /* more than the peer will hold */

	for (int i = 0; i < COUNT; i++) {
		fill(near.memory.bytes + i * SIZE, SIZE, i);
		post_send(&near, i * SIZE, i % 2 ? SIZE : 8, i);
	}
	post_write(0, 8, COUNT);
	for (int i = 0; i < COUNT; i++) {
		post_receive(&far, MIB, SIZE, i);
		expect_done(far.receives, i, DAT_DTO_RECEIVE, i % 2 ? SIZE : 8);
		assert_true(holds(far.memory.bytes + MIB, i % 2 ? SIZE : 8, i));
	}
	for (int i = 0; i <= COUNT; i++)
		expect_work(near.requests, i, DAT_DTO_SUCCESS);
}

/* ThreadSanitizer cannot see the order that a last byte gives to those that came before it. */
__attribute__((no_sanitize("thread"), noinline)) static char peek(const volatile char *byte)
{
	return *byte;
}

LINKED_CASE(a_write_lands_with_no_call_by_either_end_and_its_last_byte_last)
{
	for (uint32_t i = 1; i < COUNT_OF(sizes); i++) {
		char *last = far.memory.bytes + sizes[i] - 1;

		memset(near.memory.bytes, i, sizes[i]);
		*last = 0;
		post_write(0, sizes[i], i);
		AWAIT(peek(last));
		for (uint32_t place = 0; place < sizes[i]; place += 997)
			assert_int_equal(peek(far.memory.bytes + place), i);
		expect_work(near.requests, i, DAT_DTO_SUCCESS);
	}
}

CASE(queues_are_bounded_and_suppressed_work_leaves_them_silently)
{
	modify_ep(near.ep,
		  DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
		  (DAT_EP_PARAM){ .ep_attr = { .max_recv_dtos = 2, .max_request_dtos = 3 } });
	link_up(near.ep, far.ep);
	post_receive(&near, 0, 8, 0);
	post_receive(&near, 0, 8, 0);
	FAILS(dat_ep_post_recv(near.ep, 0, NULL, COOKIE(0), 0), DAT_INSUFFICIENT_RESOURCES);
	post_send(&near, 0, 8, 1); /* holds up the writes */
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
	for (int i = 0; i < 2; i++)
		OK(dat_ep_post_rdma_write(near.ep, 0, NULL, COOKIE(2), REMOTE(far.memory, 0, 0),
					  DAT_COMPLETION_SUPPRESS_FLAG));
	post_write(0, 8, 3);
	FAILS(dat_ep_post_send(near.ep, 0, NULL, COOKIE(0), 0), DAT_INSUFFICIENT_RESOURCES);
	post_receive(&far, 0, 8, 0);
	expect_work(near.requests, 3, DAT_DTO_SUCCESS);
	expect_status(near.ep, DAT_EP_STATE_CONNECTED, false, true);
}

CASE(a_message_too_long_for_its_receive_breaks_the_connection)
{
	for (uint32_t size = 8; size <= 2 * MIB; size *= 64) {
		link_afresh();
		fill(far.memory.bytes + size, 64, 1);
		post_receive(&far, 0, size, 1);
		post_receive(&far, 0, 4 * MIB, 2);
		post_send(&near, 0, size + 1, 3);
		expect_work(far.receives, 1, DAT_DTO_ERR_LOCAL_LENGTH);
		expect_work(far.receives, 2, DAT_DTO_ERR_FLUSHED);
		expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
		expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
		assert_true(holds(far.memory.bytes + size, 64, 1));
		/* A send succeeds as soon as its buffer is free. */
		int status = next_event(near.requests).event_data.dto_completion_event_data.status;

		assert_true(status == DAT_DTO_SUCCESS || status == DAT_DTO_ERR_REMOTE_RESPONDER);
	}
}

LINKED_CASE(immediate_data_consumes_a_receive_in_its_turn)
{
	for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
		fill(near.memory.bytes, sizes[i], i);
		if (i % 2)
			post_receive(&far, 0, 0, 1);
		OK(dat_ib_post_rdma_write_immed(near.ep, 1, LOCAL(near.memory, 0, sizes[i]),
						COOKIE(3), REMOTE(far.memory, 0, sizes[i]), ~i, 0));
		post_send(&near, 0, 0, 4);
		if (i % 2 == 0)
			post_receive(&far, 0, 0, 1);
		post_receive(&far, 0, 0, 2);
		DAT_EVENT event = expect_event(far.receives, (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT);

		assert_int_equal(event.event_data.dto_completion_event_data.user_cookie.as_64, 1);
		assert_int_equal(event.event_data.dto_completion_event_data.transfered_length,
				 sizes[i]);
		assert_int_equal(extension_of(&event).type, DAT_IB_RDMA_WRITE_IMMED_DATA);
		assert_int_equal(extension_of(&event).val.immed.data, ~i);
		assert_true(holds(far.memory.bytes, sizes[i], i));
		expect_done(far.receives, 2, DAT_DTO_RECEIVE, 0);
		expect_done(near.requests, 3, DAT_IB_DTO_RDMA_WRITE_IMMED, sizes[i]);
		expect_work(near.requests, 4, DAT_DTO_SUCCESS);
	}
}

LINKED_CASE(atomic_operations_give_the_old_value)
{
	uint64_t *old = (uint64_t *)near.memory.bytes, *target = (uint64_t *)far.memory.bytes;
	DAT_RMR_TRIPLET *remote = REMOTE(far.memory, 0, 8);
	const uint64_t wide = UINT64_C(0x0102030405060708);

	*target = UINT64_MAX;
	OK(dat_ib_post_fetch_and_add(near.ep, wide + 1, LOCAL(near.memory, 0, 8), COOKIE(0), remote,
				     0));
	OK(dat_ib_post_cmp_and_swap(near.ep, 5, 6, LOCAL(near.memory, 8, 8), COOKIE(1), remote, 0));
	OK(dat_ib_post_cmp_and_swap(near.ep, wide, 7, LOCAL(near.memory, 16, 8), COOKIE(2), remote,
				    0));
	expect_done(near.requests, 0, DAT_IB_DTO_FETCH_ADD, 8);
	expect_done(near.requests, 1, DAT_IB_DTO_CMP_SWAP, 8);
	expect_done(near.requests, 2, DAT_IB_DTO_CMP_SWAP, 8);
	assert_true(old[0] == UINT64_MAX && old[1] == wide && old[2] == wide && *target == 7);
	FAILS(dat_ib_post_fetch_and_add(near.ep, 1, LOCAL(near.memory, 0, 4), COOKIE(0), remote, 0),
	      DAT_LENGTH_ERROR);
	FAILS(dat_extension_op(near.ep, DAT_IB_UD_SEND_OP), DAT_NOT_IMPLEMENTED);
}

LINKED_CASE(a_read_may_land_in_memory_named_by_its_remote_key)
{
	struct memory closed =
		new_memory(&near, near.pz, near.memory.bytes, MIB, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);

	fill(far.memory.bytes, MIB, 1);
	FAILS(dat_ep_post_rdma_read_to_rmr(near.ep, REMOTE(closed, 0, MIB), COOKIE(1),
					   REMOTE(far.memory, 0, MIB), 0),
	      DAT_PRIVILEGES_VIOLATION);
	OK(near.table->ep_post_rdma_read_to_rmr_func(near.ep, REMOTE(near.memory, 0, MIB),
						     COOKIE(1), REMOTE(far.memory, 0, MIB), 0));
	expect_done(near.requests, 1, DAT_DTO_RDMA_READ, MIB);
	assert_true(holds(near.memory.bytes, MIB, 1));
}
