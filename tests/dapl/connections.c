/* Service points, requests, and the ways in which a connection begins and ends. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "rig.h"

enum { MOST_PRIVATE_DATA = 256 };

static DAT_RETURN ask(DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout, int size, void *bytes)
{
	return dat_ep_connect(near.ep, LOOPBACK, qualifier, timeout, size, bytes, 0, 0);
}

static DAT_CR_PARAM describe_request(DAT_CR_HANDLE cr)
{
	DAT_CR_PARAM answer;

	OK(dat_cr_query(cr, DAT_CR_FIELD_ALL, &answer));
	return answer;
}

static DAT_CR_HANDLE expect_request(DAT_HANDLE service, DAT_CONN_QUAL qualifier)
{
	DAT_CR_ARRIVAL_EVENT_DATA arrival = expect_event(far.arrivals, DAT_CONNECTION_REQUEST_EVENT)
						    .event_data.cr_arrival_event_data;

	assert_ptr_equal(arrival.sp_handle.psp_handle, service);
	assert_int_equal(arrival.conn_qual, qualifier);
	assert_memory_equal(arrival.local_ia_address_ptr, &loopback, sizeof loopback);
	return arrival.cr_handle;
}

static void accept_and_use(DAT_CR_HANDLE cr)
{
	OK(dat_cr_accept(cr, far.ep, 0, NULL));
	expect_event(near.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	post_write(0, 8, 1);
	expect_work(near.requests, 1, DAT_DTO_SUCCESS);
}

CASE(private_data_goes_with_a_request_an_accept_and_a_reject)
{
	static const int sizes[] = { 0, 1, 48, MOST_PRIVATE_DATA };
	char bytes[MOST_PRIVATE_DATA + 1];

	FAILS(ask(far.qualifier, PATIENCE, sizeof bytes, bytes), DAT_INVALID_PARAMETER);
	FAILS(ask(far.qualifier, PATIENCE, 1, NULL), DAT_INVALID_PARAMETER);
	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		int size = sizes[i / 2];
		bool accepted = i % 2;

		near.ep = new_ep(&near);
		fill(bytes, size, i);
		assert_int_equal(ask(far.qualifier, PATIENCE, size, bytes), DAT_SUCCESS);
		DAT_CR_HANDLE cr = expect_request(far.psp, far.qualifier);
		DAT_CR_PARAM request = describe_request(cr);

		assert_int_equal(request.private_data_size, size);
		assert_true(!size || holds(request.private_data, size, i));
		FAILS(dat_cr_accept(cr, far.ep, sizeof bytes, bytes), DAT_INVALID_PARAMETER);
		FAILS(dat_cr_reject(cr, -1, bytes), DAT_INVALID_PARAMETER);
		fill(bytes, size, ~i);
		assert_int_equal(accepted ? dat_cr_accept(cr, new_ep(&far), size, bytes)
					  : dat_cr_reject(cr, size, bytes),
				 DAT_SUCCESS);
		FAILS(dat_cr_reject(cr, 0, NULL), DAT_INVALID_HANDLE);
		DAT_CONNECTION_EVENT_DATA answer =
			expect_event(near.connections, accepted
							       ? DAT_CONNECTION_EVENT_ESTABLISHED
							       : DAT_CONNECTION_EVENT_PEER_REJECTED)
				.event_data.connect_event_data;

		assert_ptr_equal(answer.ep_handle, near.ep);
		assert_int_equal(answer.private_data_size, size);
		assert_true(!size || holds(answer.private_data, size, ~i));
	}
}

LINKED_CASE(the_two_ends_agree_on_their_addresses)
{
	DAT_EP_PARAM active = describe_ep(near.ep), passive = describe_ep(far.ep);

	assert_int_equal(active.remote_port_qual, far.qualifier);
	assert_int_equal(passive.local_port_qual, far.qualifier);
	assert_int_equal(passive.remote_port_qual, active.local_port_qual);
	assert_int_equal(((struct sockaddr_in *)passive.remote_ia_address_ptr)->sin_addr.s_addr,
			 loopback.sin_addr.s_addr);
}

LINKED_CASE(only_the_configured_address_listens)
{
	FILE *table = fopen("/proc/net/tcp", "r");
	char line[256], address[9], phase[3];
	int listeners = 0;

	while (fgets(line, sizeof line, table)) {
		if (sscanf(line, "%*s %8s%*s %*s %2s", address, phase) == 2 &&
		    !strcmp(phase, "0A")) {
			assert_int_equal(strtoul(address, NULL, 16), loopback.sin_addr.s_addr);
			listeners++;
		}
	}
	fclose(table);
	assert_true(listeners >= 2);
}

CASE(a_qualifier_has_one_service_point_and_may_be_wider_than_a_port)
{
	static const DAT_CONN_QUAL qualifiers[] = { 1, 9000, 0xAFFAB1E, UINT64_MAX };
	DAT_PSP_HANDLE psp, second;
	DAT_PSP_PARAM answer;

	for (size_t i = 0; i < COUNT_OF(qualifiers); i++) {
		OK(dat_psp_create(far.ia, qualifiers[i], far.arrivals, DAT_PSP_CONSUMER_FLAG,
				  &psp));
		FAILS(dat_psp_create(near.ia, qualifiers[i], near.arrivals, 0, &second),
		      DAT_CONN_QUAL_IN_USE);
		OK(dat_psp_query(psp, DAT_PSP_FIELD_ALL, &answer));
		assert_int_equal(answer.conn_qual, qualifiers[i]);
		assert_ptr_equal(answer.evd_handle, far.arrivals);
		dial(new_ep(&near), qualifiers[i]);
		DAT_CR_HANDLE cr = expect_request(psp, qualifiers[i]);

		OK(dat_psp_free(psp));
		OK(dat_cr_reject(cr, 0, NULL)); /* a request outlives its service point */
		expect_event(near.connections, DAT_CONNECTION_EVENT_PEER_REJECTED);
		OK(dat_psp_create(far.ia, qualifiers[i], far.arrivals, DAT_PSP_CONSUMER_FLAG,
				  &psp));
	}
}

CASE(a_reserved_service_point_takes_one_request)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	DAT_RSP_HANDLE rsp;
	DAT_RSP_PARAM answer;

	OK(dat_rsp_create(far.ia, qualifier, far.ep, far.arrivals, &rsp));
	OK(dat_rsp_query(rsp, DAT_RSP_FIELD_ALL, &answer));
	assert_ptr_equal(answer.ep_handle, far.ep);
	dial(near.ep, qualifier);
	DAT_CR_HANDLE cr = expect_request(rsp, qualifier);

	assert_ptr_equal(describe_request(cr).local_ep_handle, far.ep);
	dial(new_ep(&near), qualifier);
	expect_event(near.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	accept_and_use(cr);
}

CASE(a_common_service_point_is_reached_by_its_socket_address)
{
	DAT_COMM stream = { AF_INET, SOCK_STREAM }, datagrams = { AF_INET, SOCK_DGRAM };
	struct sockaddr_in elsewhere = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK + 1) } };
	DAT_CSP_HANDLE csp, second;
	DAT_CSP_PARAM answer;

	FAILS(dat_csp_create(far.ia, &datagrams, LOOPBACK, far.arrivals, &csp),
	      DAT_COMM_NOT_SUPPORTED);
	FAILS(dat_csp_create(far.ia, &stream, (DAT_IA_ADDRESS_PTR)&elsewhere, far.arrivals, &csp),
	      DAT_INVALID_ADDRESS);
	OK(far.table->csp_create_func(far.ia, &stream, LOOPBACK, far.arrivals, &csp));
	OK(far.table->csp_query_func(csp, DAT_CSP_FIELD_ALL, &answer));
	FAILS(dat_csp_create(far.ia, &stream, answer.address_ptr, far.arrivals, &second),
	      DAT_PORT_IN_USE);
	OK(near.table->ep_common_connect_func(near.ep, answer.address_ptr, PATIENCE, 0, NULL));
	accept_and_use(
		expect_request(csp, ntohs(((struct sockaddr_in *)answer.address_ptr)->sin_port)));
	OK(far.table->csp_free_func(csp));
}

CASE(a_request_is_handed_to_another_service_point)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	DAT_PSP_HANDLE psp;

	assert_int_equal(ask(far.qualifier, PATIENCE, 3, "hi"), DAT_SUCCESS);
	DAT_CR_HANDLE first = expect_request(far.psp, far.qualifier);

	FAILS(dat_cr_handoff(first, qualifier), DAT_INVALID_PARAMETER);
	OK(dat_psp_create(far.ia, qualifier, far.arrivals, DAT_PSP_CONSUMER_FLAG, &psp));
	OK(dat_cr_handoff(first, qualifier));
	FAILS(dat_cr_reject(first, 0, NULL), DAT_INVALID_HANDLE);
	DAT_CR_HANDLE second = expect_request(psp, qualifier);

	assert_string_equal(describe_request(second).private_data, "hi");
	accept_and_use(second);
}

LINKED_CASE(a_duplicate_connects_to_the_same_place)
{
	DAT_EP_HANDLE model = near.ep;

	near.ep = new_ep(&near);
	far.ep = new_ep(&far);
	FAILS(dat_ep_dup_connect(near.ep, new_ep(&near), PATIENCE, 0, NULL, 0), DAT_INVALID_STATE);
	OK(dat_ep_dup_connect(near.ep, model, PATIENCE, 0, NULL, 0));
	accept_and_use(expect_request(far.psp, far.qualifier));
}

CASE(bad_addresses_and_wishes_are_refused_at_once)
{
	struct sockaddr_in6 other_family = { AF_INET6 };

	FAILS(dat_ep_connect(near.ep, NULL, 1, PATIENCE, 0, NULL, 0, 0), DAT_INVALID_ADDRESS);
	FAILS(dat_ep_connect(near.ep, (DAT_IA_ADDRESS_PTR)&other_family, 1, PATIENCE, 0, NULL, 0,
			     0),
	      DAT_INVALID_ADDRESS);
	FAILS(dat_ep_connect(near.ep, LOOPBACK, far.qualifier, PATIENCE, 0, NULL, 0,
			     DAT_CONNECT_MULTIPATH_REQUIRED_FLAG),
	      DAT_MODEL_NOT_SUPPORTED);
	FAILS(ask(far.qualifier, 0, 0, NULL), DAT_INVALID_PARAMETER);
	expect_status(near.ep, DAT_EP_STATE_UNCONNECTED, true, true);
}

CASE(a_request_that_nobody_listens_for_is_refused)
{
	post_receive(&near, 0, 8, 1);
	dial(near.ep, free_qualifier());
	expect_end(&near, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_work(near.receives, 1, DAT_DTO_ERR_FLUSHED);
}

CASE(a_request_times_out_unattended_and_a_late_accept_fails)
{
	assert_int_equal(ask(far.qualifier, MOMENT, 0, NULL), DAT_SUCCESS);
	await_state(near.ep, DAT_EP_STATE_DISCONNECTED);
	expect_end(&near, DAT_CONNECTION_EVENT_TIMED_OUT);

	near.ep = new_ep(&near);
	far.arrivals = new_evd(&far, 8, DAT_EVD_CR_FLAG);
	OK(dat_psp_create_any(far.ia, &far.qualifier, far.arrivals, 0, &far.psp));
	dial(near.ep, far.qualifier);
	DAT_CR_HANDLE cr = next_request(&far);

	OK(dat_ep_disconnect(near.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_cr_accept(cr, far.ep, 0, NULL));
	expect_end(&far, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

CASE(requests_beyond_the_backlog_are_refused)
{
	DAT_EVD_PARAM queue;

	far.arrivals = new_evd(&far, 8, DAT_EVD_CR_FLAG);
	OK(dat_evd_query(far.arrivals, DAT_EVD_FIELD_ALL, &queue));
	OK(dat_psp_create_any(far.ia, &far.qualifier, far.arrivals, 0, &far.psp));
	for (int i = 0; i <= queue.evd_qlen; i++)
		dial(new_ep(&near), far.qualifier);
	expect_event(near.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	for (int i = 0; i < queue.evd_qlen; i++)
		next_request(&far);
	expect_nothing(near.connections);
}

CASE(running_out_of_descriptors_is_an_error_that_passes)
{
	struct rlimit before;
	DAT_HANDLE made;

	getrlimit(RLIMIT_NOFILE, &before);
	int lowest_free = dup(0);

	close(lowest_free);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest_free, before.rlim_max });
	DAT_RETURN results[] = { ask(far.qualifier, PATIENCE, 0, NULL),
				 dat_psp_create(near.ia, free_qualifier(), near.arrivals, 0, &made),
				 dat_cno_fd_create(near.ia, &(DAT_FD){ 0 }, &made) };

	setrlimit(RLIMIT_NOFILE, &before);
	for (size_t i = 0; i < COUNT_OF(results); i++)
		FAILS(results[i], DAT_INSUFFICIENT_RESOURCES);
	link_up(near.ep, far.ep);
}

LINKED_CASE(a_disconnect_flushes_both_ends_in_order)
{
	post_send(&near, 0, 8, 0); /* holds up the rest */
	for (int i = 1; i <= 9; i++) {
		(i % 2 ? post_write : post_read)(0, i * 1000, i);
		post_receive(&near, MIB, 8, i);
	}
	post_send(&far, 0, 0, 0);
	expect_work(near.receives, 1, DAT_DTO_SUCCESS);
	expect_work(near.requests, 0, DAT_DTO_SUCCESS);
	OK(dat_ep_disconnect(far.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_status(far.ep, DAT_EP_STATE_DISCONNECTED, true, true);
	expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	post_write(0, 8, 10);
	post_receive(&near, 0, 8, 10);
	for (int i = 1; i <= 10; i++)
		assert_int_equal(
			expect_work(near.requests, i, DAT_DTO_ERR_FLUSHED).transfered_length, 0);
	for (int i = 2; i <= 10; i++)
		expect_work(near.receives, i, DAT_DTO_ERR_FLUSHED);
	expect_nothing(near.connections);
}

CASE(what_has_been_sent_arrives_however_the_sender_leaves)
{
	enum { COUNT = 20, SIZE = 100 * KIB };

	fill(near.memory.bytes, COUNT * SIZE, 1);
	for (int way = 0; way < 3; way++) {
		link_afresh();
		memset(far.memory.bytes, 0, COUNT * SIZE);
		for (int i = 0; i < COUNT; i++)
			post_receive(&far, i * SIZE, SIZE, i);
		for (int i = 0; i < COUNT; i++)
			post_send(&near, i * SIZE, SIZE, i);
		if (way == 0)
			OK(dat_ep_disconnect(near.ep, DAT_CLOSE_GRACEFUL_FLAG));
		for (int i = 0; i < COUNT; i++)
			expect_work(near.requests, i, DAT_DTO_SUCCESS);
		if (way == 1)
			OK(dat_ep_disconnect(near.ep, DAT_CLOSE_ABRUPT_FLAG));
		if (way == 2)
			OK(dat_ep_free(near.ep));
		else
			expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
		for (int i = 0; i < COUNT; i++)
			expect_done(far.receives, i, DAT_DTO_RECEIVE, SIZE);
		assert_true(holds(far.memory.bytes, COUNT * SIZE, 1));
	}
	expect_nothing(near.connections);
}

CASE(both_ends_may_disconnect_at_once)
{
	for (int ways = 0; ways < 4; ways++) {
		link_afresh();
		post_write(0, MIB, 1);
		OK(dat_ep_disconnect(near.ep, ways & 1));
		OK(dat_ep_disconnect(far.ep, ways >> 1));
		expect_end(&near, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	}
}
