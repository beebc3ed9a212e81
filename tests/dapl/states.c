/* The endpoint's state machine, from outside: every call in every state, and the status in each. */
#include "rig.h"

#define STATE(name) DAT_EP_STATE_##name

/* Each of these gives an endpoint in its state. The request is the one that it waits for. */
static DAT_CR_HANDLE request;
static DAT_RSP_HANDLE reservation;

static DAT_EP_HANDLE unconnected(void)
{
	return near.ep;
}

static DAT_EP_HANDLE reserved(void)
{
	near.qualifier = free_qualifier();
	OK(dat_rsp_create(near.ia, near.qualifier, near.ep, near.arrivals, &reservation));
	return near.ep;
}

static DAT_EP_HANDLE passive(void)
{
	reserved();
	dial(far.ep, near.qualifier);
	request = next_request(&near);
	return near.ep;
}

static DAT_EP_HANDLE tentative(void)
{
	DAT_CR_PARAM answer;

	OK(dat_psp_create_any(near.ia, &near.qualifier, near.arrivals, DAT_PSP_PROVIDER_FLAG,
			      &near.psp));
	dial(far.ep, near.qualifier);
	request = next_request(&near);
	OK(dat_cr_query(request, DAT_CR_FIELD_ALL, &answer));
	near.ep = answer.local_ep_handle;
	modify_ep(near.ep,
		  DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
			  DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE,
		  (DAT_EP_PARAM){
			  .pz_handle = near.pz, near.receives, near.requests, near.connections });
	return near.ep;
}

static DAT_EP_HANDLE active(void)
{
	dial(near.ep, far.qualifier);
	request = next_request(&far);
	return near.ep;
}

static DAT_EP_HANDLE completing(void)
{
	dial(far.ep, near.qualifier);
	request = next_request(&near);
	side_freeze(&far);
	OK(dat_cr_accept(request, near.ep, 0, NULL));
	return near.ep;
}

static DAT_EP_HANDLE connected(void)
{
	link_up(near.ep, far.ep);
	return near.ep;
}

/* The peer has no receive for the send, and so does not get as far as the disconnect. */
static DAT_EP_HANDLE disconnecting(void)
{
	connected();
	post_send(&near, 0, 8, 1);
	expect_done(near.requests, 1, DAT_DTO_SEND, 8);
	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_GRACEFUL_FLAG));
	return near.ep;
}

static DAT_EP_HANDLE disconnected(void)
{
	connected();
	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
	return near.ep;
}

enum action { CONNECT, RESERVE, ACCEPT, GRACEFUL, ABRUPT, RESET, MODIFY, SEND, FREE, ACTIONS };

/* An action that is not refused leaves the endpoint in the same state, in a given one, or freed. */
enum { REFUSED, SAME, GONE, FIRST_STATE };
#define TO(name) (FIRST_STATE + STATE(name))

static const struct row {
	DAT_EP_STATE state;
	DAT_EP_HANDLE (*reach)(void);
	DAT_RETURN_SUBTYPE refusal;
	int after[ACTIONS];
} rows[] = {
	/* clang-format off */
	{ STATE(UNCONNECTED), unconnected, DAT_INVALID_STATE_EP_UNCONNECTED,
	  { [CONNECT] = TO(ACTIVE_CONNECTION_PENDING), [RESERVE] = TO(RESERVED),
	    [ACCEPT] = TO(COMPLETION_PENDING), [RESET] = SAME, [MODIFY] = SAME, [FREE] = GONE } },
	{ STATE(RESERVED), reserved, DAT_INVALID_STATE_EP_RESERVED, { [MODIFY] = SAME } },
	{ STATE(PASSIVE_CONNECTION_PENDING), passive, DAT_INVALID_STATE_EP_PASSCONNPENDING,
	  { [MODIFY] = SAME } },
	{ STATE(TENTATIVE_CONNECTION_PENDING), tentative, DAT_INVALID_STATE_EP_TENTCONNPENDING,
	  { [MODIFY] = SAME } },
	{ STATE(ACTIVE_CONNECTION_PENDING), active, DAT_INVALID_STATE_EP_ACTCONNPENDING,
	  { [GRACEFUL] = TO(DISCONNECTED), [ABRUPT] = TO(DISCONNECTED), [FREE] = GONE } },
	{ STATE(COMPLETION_PENDING), completing, DAT_INVALID_STATE_EP_COMPLPENDING,
	  { [GRACEFUL] = TO(DISCONNECTED), [ABRUPT] = TO(DISCONNECTED), [FREE] = GONE } },
	{ STATE(CONNECTED), connected, DAT_INVALID_STATE_EP_CONNECTED,
	  { [GRACEFUL] = TO(DISCONNECT_PENDING), [ABRUPT] = TO(DISCONNECTED), [SEND] = SAME,
	    [FREE] = GONE } },
	{ STATE(DISCONNECT_PENDING), disconnecting, DAT_INVALID_STATE_EP_DISCPENDING,
	  { [GRACEFUL] = SAME, [ABRUPT] = TO(DISCONNECTED), [FREE] = GONE } },
	{ STATE(DISCONNECTED), disconnected, DAT_INVALID_STATE_EP_DISCONNECTED,
	  { [GRACEFUL] = SAME, [ABRUPT] = SAME, [RESET] = TO(UNCONNECTED), [SEND] = SAME,
	    [FREE] = GONE } },
	/* clang-format on */
};

static DAT_RETURN act(enum action action, DAT_EP_HANDLE ep, DAT_CR_HANDLE other_request)
{
	switch (action) {
	case CONNECT:
		return dat_ep_connect(ep, LOOPBACK, far.qualifier, PATIENCE, 0, NULL, 0, 0);
	case RESERVE:
		return dat_rsp_create(near.ia, free_qualifier(), ep, near.arrivals, &reservation);
	case ACCEPT:
		return dat_cr_accept(other_request, ep, 0, NULL);
	case GRACEFUL:
		return dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG);
	case ABRUPT:
		return dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG);
	case RESET:
		return dat_ep_reset(ep);
	case MODIFY:
		return dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS,
				     &(DAT_EP_PARAM){ .ep_attr.max_recv_dtos = 5 });
	case SEND:
		return dat_ep_post_send(ep, 0, NULL, COOKIE(0), DAT_COMPLETION_SUPPRESS_FLAG);
	default:
		return dat_ep_free(ep);
	}
}

/* Tries the actions whose bits are set. The peer is frozen, so that only they change the state. */
static void try_actions(const struct row *row, unsigned actions)
{
	DAT_CR_HANDLE other_request = NULL;

	rig_open(NULL);
	if (actions & 1 << ACCEPT) {
		dial(new_ep(&far), near.qualifier);
		other_request = next_request(&near);
	}
	DAT_EP_HANDLE ep = row->reach();

	if (row->reach != completing)
		side_freeze(&far);
	for (enum action action = 0; action < ACTIONS; action++) {
		int after = row->after[action];

		if (!(actions & 1 << action))
			continue;
		assert_int_equal(act(action, ep, other_request),
				 after == REFUSED ? BAD_STATE(row->refusal) : DAT_SUCCESS);
		if (after == GONE)
			FAILS(dat_ep_get_status(ep, NULL, NULL, NULL), DAT_INVALID_HANDLE);
		else
			assert_int_equal(describe_ep(ep).ep_state,
					 after <= SAME ? (int)row->state : after - FIRST_STATE);
	}
	rig_close();
}

BARE_CASE(every_call_in_every_state)
{
	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
		unsigned harmless = 0;

		for (enum action action = 0; action < ACTIONS; action++) {
			if (row->after[action] <= SAME)
				harmless |= 1 << action;
			else
				try_actions(row, 1 << action);
		}
		try_actions(row, harmless);
	}
}

BARE_CASE(status_in_every_state)
{
	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
		rig_open(NULL);
		DAT_EP_HANDLE ep = row->reach();
		bool flushes = row->state == STATE(DISCONNECTED);

		expect_status(ep, row->state, true, true);
		for (int i = 0; i < 3; i++)
			post_receive(&near, 0, 8, i);
		expect_status(ep, row->state, flushes, true);
		for (unsigned wanted = 0; wanted < 8; wanted++) {
			DAT_EP_STATE found = 99;
			DAT_BOOLEAN receives = 99, requests = 99;

			OK(dat_ep_get_status(ep, wanted & 1 ? &found : NULL,
					     wanted & 2 ? &receives : NULL,
					     wanted & 4 ? &requests : NULL));
			assert_int_equal(found, wanted & 1 ? row->state : 99);
			assert_int_equal(receives, wanted & 2 ? flushes : 99);
			assert_int_equal(requests, wanted & 4 ? DAT_TRUE : 99);
		}
		rig_close();
	}
}

LINKED_CASE(status_counts_every_kind_of_request)
{
	DAT_RMR_HANDLE rmr;

	OK(dat_rmr_create(near.pz, &rmr));
	for (int kind = 0; kind < 4; kind++) {
		post_send(&near, 0, 8, 0); /* holds up all that follows, until it has a receive */
		expect_work(near.requests, 0, DAT_DTO_SUCCESS);
		expect_status(near.ep, STATE(CONNECTED), true, true);
		if (kind == 0)
			post_write(64, 8, 1);
		else if (kind == 1)
			post_read(64, 8, 1);
		else if (kind == 2)
			OK(dat_ib_post_fetch_and_add(near.ep, 1, LOCAL(near.memory, 64, 8),
						     COOKIE(1), REMOTE(far.memory, 64, 8), 0));
		else
			post_send(&near, MIB, 8 * MIB, 1); /* more than the peer will hold */
		OK(dat_rmr_bind(rmr, near.memory.lmr, LOCAL(near.memory, 0, 8), 0, DAT_VA_TYPE_VA,
				near.ep, COOKIE(2), 0, NULL));
		expect_nothing(near.requests);
		expect_status(near.ep, STATE(CONNECTED), true, false);
		post_receive(&far, 0, 8, 0);
		if (kind == 3)
			post_receive(&far, MIB, 8 * MIB, 0);
		expect_work(near.requests, 1, DAT_DTO_SUCCESS);
		expect_bind(near.requests, rmr, DAT_DTO_SUCCESS);
		expect_status(near.ep, STATE(CONNECTED), true, true);
	}
}

LINKED_CASE(status_is_idle_before_the_events_are_taken)
{
	DAT_BOOLEAN idle;

	post_receive(&far, 0, 8, 1);
	post_receive(&far, 8, 8, 2);
	post_send(&near, 0, 8, 1);
	expect_work(far.receives, 1, DAT_DTO_SUCCESS);
	expect_status(far.ep, STATE(CONNECTED), false, true);
	post_send(&near, 0, 8, 2);
	AWAIT(!dat_ep_get_status(far.ep, NULL, &idle, NULL) && idle);
	expect_work(far.receives, 2, DAT_DTO_SUCCESS);
}

LINKED_CASE(a_graceful_disconnect_is_pending_until_requests_drain)
{
	post_send(&near, 0, 8, 1);
	post_write(64, 8, 2);
	post_receive(&near, 128, 8, 3);
	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_nothing(near.connections);
	expect_status(near.ep, STATE(DISCONNECT_PENDING), false, false);
	post_receive(&far, 0, 8, 4);
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
	expect_work(near.requests, 2, DAT_DTO_SUCCESS);
	expect_work(near.receives, 3, DAT_DTO_ERR_FLUSHED);
	expect_work(far.receives, 4, DAT_DTO_SUCCESS);
}

CASE(a_pending_disconnect_ends_when_the_peer_does)
{
	disconnecting();
	OK(dat_ep_disconnect(far.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
}

CASE(freeing_a_reservation_releases_the_endpoint)
{
	reserved();
	OK(dat_rsp_free(reservation));
	expect_status(near.ep, STATE(UNCONNECTED), true, true);
	link_up(near.ep, far.ep);
}

BARE_CASE(an_endpoint_that_waits_for_its_request_can_accept_it)
{
	for (int supplied = 0; supplied < 2; supplied++) {
		rig_open(NULL);
		DAT_EP_HANDLE ep = supplied ? tentative() : passive();

		FAILS(dat_cr_accept(request, new_ep(&near), 0, NULL), DAT_INVALID_PARAMETER);
		side_freeze(&far);
		OK(dat_cr_accept(request, NULL, 0, NULL));
		expect_status(ep, STATE(COMPLETION_PENDING), true, true);
		side_thaw(&far);
		expect_event(near.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
		expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
		expect_status(ep, STATE(CONNECTED), true, true);
		expect_status(far.ep, STATE(CONNECTED), true, true);
		rig_close();
	}
}

CASE(rejecting_releases_a_reserved_endpoint)
{
	passive();
	OK(dat_rsp_free(reservation));
	expect_status(near.ep, STATE(PASSIVE_CONNECTION_PENDING), true, true);
	OK(dat_cr_reject(request, 0, NULL));
	expect_status(near.ep, STATE(UNCONNECTED), true, true);
	expect_end(&far, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

CASE(rejecting_takes_back_the_providers_endpoint)
{
	tentative();
	OK(dat_cr_reject(request, 0, NULL));
	FAILS(dat_ep_get_status(near.ep, NULL, NULL, NULL), DAT_INVALID_HANDLE);
	expect_end(&far, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

CASE(an_accept_fails_if_the_peer_gives_up_during_it)
{
	completing();
	post_receive(&near, 0, 8, 1);
	OK(dat_ep_free(far.ep));
	expect_end(&near, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_work(near.receives, 1, DAT_DTO_ERR_FLUSHED);
}

CASE(a_reset_endpoint_connects_again_in_either_role)
{
	disconnected();
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_ep_reset(near.ep));
	OK(dat_ep_reset(far.ep));
	post_receive(&near, 0, 8, 1);
	dial(far.ep, near.qualifier);
	OK(dat_cr_accept(next_request(&near), near.ep, 0, NULL));
	expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	post_send(&far, 0, 8, 2);
	expect_done(near.receives, 1, DAT_DTO_RECEIVE, 8);
}
