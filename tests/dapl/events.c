/* Event dispatchers and notification objects. */
#include <poll.h>

#include "rig.h"

static DAT_EVD_PARAM describe_evd(DAT_EVD_HANDLE evd)
{
	DAT_EVD_PARAM answer;

	OK(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &answer));
	return answer;
}

static void take_software(DAT_EVD_HANDLE evd, uintptr_t number)
{
	DAT_EVENT event;

	OK(dat_evd_dequeue(evd, &event));
	assert_int_equal(event.event_number, DAT_SOFTWARE_EVENT);
	assert_int_equal((uintptr_t)event.event_data.software_event_data.pointer, number);
}

CASE(a_dispatcher_is_a_bounded_queue_that_can_be_resized)
{
	DAT_EVD_HANDLE evd = new_evd(&near, 10, DAT_EVD_SOFTWARE_FLAG);
	DAT_EVENT event = { DAT_SOFTWARE_EVENT };
	int length = describe_evd(evd).evd_qlen, posted = 0, taken = 0;

	assert_in_range(length, 10, 20);
	while (posted < length)
		post_software(evd, posted++);
	FAILS(dat_evd_post_se(evd, &event), DAT_QUEUE_FULL);
	while (taken < 5) {
		take_software(evd, taken++);
		post_software(evd, posted++);
	}
	FAILS(dat_evd_resize(evd, length - 1), DAT_INVALID_STATE);
	FAILS(dat_evd_resize(evd, 0), DAT_INVALID_PARAMETER);
	OK(dat_evd_resize(evd, 40));
	assert_int_equal(describe_evd(evd).evd_qlen, 40);
	while (posted - taken < 40)
		post_software(evd, posted++);
	while (taken < posted)
		take_software(evd, taken++);
	expect_nothing(evd);
	expect_nothing(near.async);

	FAILS(dat_evd_post_se(near.receives, &event), DAT_INVALID_HANDLE);
	FAILS(dat_evd_post_se(evd, &(DAT_EVENT){ DAT_DTO_COMPLETION_EVENT }),
	      DAT_INVALID_PARAMETER);
	FAILS(dat_evd_create(near.ia, 0, NULL, DAT_EVD_DTO_FLAG, &evd), DAT_INVALID_PARAMETER);
	FAILS(dat_evd_create(near.ia, 8, NULL, 0, &evd), DAT_INVALID_PARAMETER);
	FAILS(dat_evd_create(near.ia, INT32_MAX, NULL, DAT_EVD_DTO_FLAG, &evd),
	      DAT_INSUFFICIENT_RESOURCES);
}

CASE(a_wait_lasts_until_its_threshold_or_its_timeout)
{
	DAT_EVD_HANDLE evd = new_evd(&near, 8, DAT_EVD_SOFTWARE_FLAG);
	DAT_EVENT event;
	DAT_COUNT more;
	uint64_t start = clock_now();

	post_software(evd, 1);
	post_software(evd, 2);
	FAILS(dat_evd_wait(evd, MOMENT, 3, &event, &more), DAT_TIMEOUT_EXPIRED);
	assert_true(clock_now() - start >= MOMENT * MICROSECOND);
	assert_int_equal(more, 2);
	FAILS(dat_evd_wait(evd, 0, 3, &event, &more), DAT_TIMEOUT_EXPIRED);
	OK(dat_evd_wait(evd, 0, 2, &event, &more));
	assert_int_equal(more, 1);
	FAILS(dat_evd_wait(evd, 0, 0, &event, &more), DAT_INVALID_PARAMETER);
	FAILS(dat_evd_wait(evd, 0, 1000, &event, &more), DAT_INVALID_PARAMETER);
}

struct waiter {
	DAT_EVD_HANDLE evd;
	int threshold;
	pthread_t thread;
	DAT_RETURN result;
};

static void *wait_for_good(void *argument)
{
	struct waiter *waiter = argument;
	DAT_EVENT event;

	waiter->result =
		dat_evd_wait(waiter->evd, DAT_TIMEOUT_INFINITE, waiter->threshold, &event, NULL);
	return NULL;
}

/* The dispatcher must be empty. */
static void start_waiting(struct waiter *waiter)
{
	DAT_EVENT event;

	pthread_create(&waiter->thread, NULL, wait_for_good, waiter);
	AWAIT(dat_evd_dequeue(waiter->evd, &event) == BAD_STATE(DAT_INVALID_STATE_EVD_WAITER));
}

static DAT_RETURN outcome(struct waiter *waiter)
{
	pthread_join(waiter->thread, NULL);
	return waiter->result;
}

CASE(a_dispatcher_has_one_waiter_who_can_be_sent_away)
{
	struct waiter waiter = { new_evd(&near, 16, DAT_EVD_SOFTWARE_FLAG), 12 };
	DAT_EVENT event;

	start_waiting(&waiter);
	FAILS(dat_evd_wait(waiter.evd, 0, 1, &event, NULL), DAT_INVALID_STATE);
	FAILS(dat_evd_free(waiter.evd), DAT_INVALID_STATE);
	FAILS(dat_evd_resize(waiter.evd, 10), DAT_INVALID_STATE);
	OK(dat_evd_set_unwaitable(waiter.evd));
	FAILS_WITH(outcome(&waiter), DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
	assert_true(describe_evd(waiter.evd).evd_state & DAT_EVD_STATE_UNWAITABLE);
	post_software(waiter.evd, 1);
	FAILS(dat_evd_wait(waiter.evd, 0, 1, &event, NULL), DAT_INVALID_STATE);
	take_software(waiter.evd, 1);
	OK(dat_evd_clear_unwaitable(waiter.evd));
	start_waiting(&waiter);
	for (int i = 0; i < waiter.threshold; i++)
		post_software(waiter.evd, i);
	assert_int_equal(outcome(&waiter), DAT_SUCCESS);
	take_software(waiter.evd, 1);
}

LINKED_CASE(closing_an_adapter_aborts_its_waiters)
{
	struct waiter waiters[] = { { near.receives, 1 }, { near.arrivals, 1 }, { near.async, 1 } };

	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		start_waiting(&waiters[i]);
	side_close(&near);
	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		FAILS(outcome(&waiters[i]), DAT_ABORT);
}

CASE(an_overflow_is_reported_once_and_breaks_the_connection)
{
	DAT_EVD_HANDLE small = new_evd(&far, 8, DAT_EVD_DTO_FLAG);
	int length = describe_evd(small).evd_qlen;

	modify_ep(far.ep, DAT_EP_FIELD_RECV_EVD_HANDLE, (DAT_EP_PARAM){ .recv_evd_handle = small });
	link_up(near.ep, far.ep);
	for (int i = 0; i < length + 3; i++)
		post_receive(&far, 0, 8, i);
	for (int i = 0; i < length + 3; i++)
		post_send(&near, 0, 8, i);
	expect_async(&far, DAT_ASYNC_ERROR_EVD_OVERFLOW, small, DAT_EVD_OVERFLOW_ERROR);
	expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
	for (int i = 0; i < length; i++)
		expect_work(small, i, DAT_DTO_SUCCESS);
	expect_nothing(small);
	expect_nothing(far.async);
}

static DAT_EVD_HANDLE watched(DAT_CNO_HANDLE cno)
{
	DAT_EVD_HANDLE evd;

	OK(dat_evd_create(near.ia, 8, cno, DAT_EVD_SOFTWARE_FLAG, &evd));
	return evd;
}

/* NULL means none. */
static void expect_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE evd)
{
	DAT_EVD_HANDLE found;

	if (evd)
		OK(dat_cno_wait(cno, PATIENCE, &found));
	else
		assert_int_equal(dat_cno_wait(cno, MOMENT, &found), DAT_QUEUE_EMPTY);
	assert_ptr_equal(found, evd);
}

CASE(a_notifier_watches_enabled_dispatchers_in_turn)
{
	DAT_CNO_HANDLE cno;
	DAT_EVD_HANDLE found;

	OK(dat_cno_create(near.ia, NO_AGENT, &cno));
	DAT_EVD_HANDLE one = watched(cno), two = watched(cno);

	assert_ptr_equal(describe_evd(one).cno_handle, cno);
	expect_trigger(cno, NULL);
	post_software(one, 1);
	post_software(two, 2);
	OK(dat_cno_trigger(cno, &found));
	assert_ptr_equal(found, two);
	expect_trigger(cno, one);
	expect_trigger(cno, two);
	take_software(one, 1);
	OK(dat_evd_disable(two));
	assert_true(describe_evd(two).evd_state & DAT_EVD_STATE_DISABLED);
	expect_trigger(cno, NULL);
	OK(dat_evd_enable(two));
	expect_trigger(cno, two);
	OK(dat_evd_modify_cno(two, NULL));
	expect_trigger(cno, NULL);
	FAILS_WITH(dat_cno_free(cno), DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE);
	OK(dat_evd_free(one));
	OK(dat_cno_free(cno));
}

LINKED_CASE(a_notifiers_descriptor_is_readable_while_there_are_events)
{
	struct pollfd waited = { .events = POLLIN };
	DAT_CNO_HANDLE cno;
	DAT_CNO_PARAM answer;

	OK(far.table->cno_fd_create_func(far.ia, &waited.fd, &cno));
	OK(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &answer));
	assert_int_equal(answer.proxy_type, DAT_PROXY_TYPE_FD);
	assert_int_equal(answer.proxy.fd, waited.fd);
	OK(dat_evd_modify_cno(far.receives, cno));
	for (int i = 0; i < 3; i++) {
		post_receive(&far, 0, 8, i);
		assert_int_equal(poll(&waited, 1, 0), 0);
		post_send(&near, 0, 8, i);
		assert_int_equal(poll(&waited, 1, PATIENCE / 1000), 1);
		expect_work(far.receives, i, DAT_DTO_SUCCESS);
	}
}

/* An agent may call the provider. */
static void forward(void *target, DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;

	if (!dat_evd_dequeue(evd, &event))
		dat_evd_post_se(target, &event);
}

CASE(an_agent_is_called_once_each_time_it_is_set)
{
	DAT_EVD_HANDLE target = new_evd(&near, 8, DAT_EVD_SOFTWARE_FLAG);
	DAT_OS_WAIT_PROXY_AGENT agent = { target, forward };
	DAT_CNO_HANDLE cno;
	DAT_CNO_PARAM answer;

	OK(dat_cno_create(near.ia, agent, &cno));
	OK(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &answer));
	assert_int_equal(answer.proxy_type, DAT_PROXY_TYPE_AGENT);
	DAT_EVD_HANDLE evd = watched(cno);

	for (int round = 0; round < 2; round++) {
		post_software(evd, 1);
		expect_event(target, DAT_SOFTWARE_EVENT);
		post_software(evd, 2);
		expect_nothing(target);
		take_software(evd, 2);
		OK(dat_cno_modify_agent(cno, agent));
	}
}

CASE(only_solicited_and_signalled_work_notifies)
{
	DAT_CNO_HANDLE receiving, sending;
	DAT_COUNT left;

	modify_ep(far.ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS,
		  (DAT_EP_PARAM){ .ep_attr.recv_completion_flags =
					  DAT_COMPLETION_SOLICITED_WAIT_FLAG });
	link_up(near.ep, far.ep);
	OK(dat_cno_create(far.ia, NO_AGENT, &receiving));
	OK(dat_cno_create(near.ia, NO_AGENT, &sending));
	OK(dat_evd_modify_cno(far.receives, receiving));
	OK(dat_evd_modify_cno(near.requests, sending));
	post_receive(&far, 0, 8, 1);
	post_receive(&far, 0, 8, 2);
	OK(dat_ep_post_send(near.ep, 0, NULL, COOKIE(1), DAT_COMPLETION_UNSIGNALLED_FLAG));
	AWAIT(!dat_ep_recv_query(far.ep, &left, NULL) && left == 1);
	expect_trigger(receiving, NULL);
	expect_trigger(sending, NULL);
	OK(dat_ep_post_send(near.ep, 0, NULL, COOKIE(2), DAT_COMPLETION_SOLICITED_WAIT_FLAG));
	expect_trigger(receiving, far.receives);
	expect_trigger(sending, near.requests);
	for (int i = 1; i <= 2; i++) {
		expect_work(far.receives, i, DAT_DTO_SUCCESS);
		expect_work(near.requests, i, DAT_DTO_SUCCESS);
	}
}
