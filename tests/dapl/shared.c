/* Shared receive queues, and watermarks. */
#include "rig.h"

static DAT_SRQ_HANDLE srq;

static void make_queue(DAT_COUNT length)
{
	OK(dat_srq_create(far.ia, far.pz, &(DAT_SRQ_ATTR){ length, 1 }, &srq));
}

static void link_shared(void)
{
	near.ep = new_ep(&near);
	OK(dat_ep_create_with_srq(far.ia, far.pz, far.receives, far.requests, far.connections, srq,
				  NULL, &far.ep));
	link_up(near.ep, far.ep);
}

static void post_shared(uint32_t length, uint64_t cookie)
{
	OK(dat_srq_post_recv(srq, 1, LOCAL(far.memory, cookie * length, length), COOKIE(cookie)));
}

static DAT_SRQ_PARAM describe_queue(void)
{
	DAT_SRQ_PARAM answer;

	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &answer));
	return answer;
}

CASE(a_shared_receive_names_the_endpoint_that_filled_it)
{
	enum { LINKS = 3, EACH = 10, SIZE = 20000 };
	DAT_EP_HANDLE receivers[LINKS];
	int arrived[LINKS] = { 0 };

	make_queue(4);
	for (int link = 0; link < LINKS; link++) {
		link_shared();
		receivers[link] = far.ep;
		for (int i = link * EACH; i < (link + 1) * EACH; i++) {
			fill(near.memory.bytes + i * SIZE, SIZE, i);
			post_send(&near, i * SIZE, SIZE, i);
		}
	}
	FAILS(dat_ep_post_recv(far.ep, 0, NULL, COOKIE(0), 0), DAT_INVALID_STATE);
	for (int i = 0; i < LINKS * EACH; i++) {
		post_shared(SIZE, i);
		DAT_EP_HANDLE ep = expect_work(far.receives, i, DAT_DTO_SUCCESS).ep_handle;
		int link = (ep == receivers[1]) + 2 * (ep == receivers[2]);

		assert_true(
			holds(far.memory.bytes + i * SIZE, SIZE, link * EACH + arrived[link]++));
	}
}

CASE(a_shared_queue_is_bounded_resized_and_outlives_its_endpoints)
{
	make_queue(2);
	link_shared();
	post_shared(8, 0);
	post_shared(8, 1);
	FAILS(dat_srq_post_recv(srq, 0, NULL, COOKIE(2)), DAT_INSUFFICIENT_RESOURCES);
	FAILS(dat_srq_resize(srq, 1), DAT_INVALID_STATE);
	OK(dat_srq_resize(srq, 3));
	post_shared(8, 2);
	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_async(&far, DAT_ASYNC_ERROR_EP_BROKEN, far.ep, DAT_EP_TRANSFER_TO_ERROR);
	expect_nothing(far.receives);
	assert_int_equal(describe_queue().available_dto_count, 3);
	FAILS_WITH(dat_srq_free(srq), DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);
	OK(dat_ep_free(far.ep));
	OK(dat_srq_free(srq));
}

CASE(an_endpoint_that_waited_for_a_shared_receive_takes_none_once_gone)
{
	make_queue(2);
	link_shared();
	post_send(&near, 0, 8, 1);
	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_ep_free(far.ep));
	post_shared(8, 0);
	assert_int_equal(describe_queue().available_dto_count, 1);
}

CASE(the_low_watermark_is_reported_once_each_time_it_is_set)
{
	make_queue(8);
	link_shared();
	for (int i = 0; i < 4; i++)
		post_shared(8, i);
	FAILS(dat_srq_set_lw(srq, 9), DAT_INVALID_PARAMETER);
	OK(dat_srq_set_lw(srq, 3));
	for (int i = 0; i < 3; i++) {
		post_send(&near, 0, 8, i);
		expect_work(far.receives, i, DAT_DTO_SUCCESS);
		if (i == 1)
			expect_async(&far, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, srq,
				     DAT_SRQ_LOW_WATERMARK_EVENT);
		expect_nothing(far.async);
	}
	OK(dat_srq_set_lw(srq, 2));
	expect_async(&far, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, srq,
		     DAT_SRQ_LOW_WATERMARK_EVENT);
}

LINKED_CASE(a_soft_high_watermark_warns_and_a_hard_one_breaks)
{
	DAT_COUNT allocated, span;

	FAILS(dat_ep_set_watermark(far.ep, -2, 1), DAT_INVALID_PARAMETER);
	OK(dat_ep_set_watermark(far.ep, 1, 3));
	post_receive(&far, 0, 8, 0);
	expect_nothing(far.async);
	post_receive(&far, 0, 8, 1);
	post_receive(&far, 0, 8, 2);
	expect_async(&far, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, far.ep,
		     DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	expect_nothing(far.async);
	OK(dat_ep_recv_query(far.ep, &allocated, &span));
	assert_true(allocated == 3 && span == 3);
	post_receive(&far, 0, 8, 3);
	expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
}
