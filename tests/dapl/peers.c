/* A peer in another process: one that is killed, one that is stopped, and one with many links. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static pid_t peer;

/* Forks while there is no adapter. The child is `far`, and this process knows what it offers. */
static void start_peer(void (*play)(void))
{
	int ends[2];

	assert_return_code(pipe(ends), errno);
	fflush(NULL);
	peer = fork();
	if (!peer) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setenv("CMOCKA_TEST_ABORT", "1", true);
		side_open(&far);
		assert_int_equal(write(ends[1], &far, sizeof far), sizeof far);
		play();
		side_close(&far);
		_exit(0);
	}
	close(ends[1]);
	assert_int_equal(read(ends[0], &far, sizeof far), sizeof far);
	close(ends[0]);
	far.ia = NULL;
	side_open(&near);
}

static void await_peer(int wanted)
{
	int status;

	assert_int_equal(waitpid(peer, &status, WUNTRACED), peer);
	assert_int_equal(status, wanted);
}

static bool has_files(pid_t process)
{
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof pattern, "/dev/shm/weft-dapl-%d-*", process);
	bool any = !glob(pattern, 0, NULL, &found);

	globfree(&found);
	return any;
}

static void expect_no_files(void)
{
	AWAIT(!has_files(peer) && !has_files(getpid()));
}

static void accept_one(void)
{
	OK(dat_cr_accept(next_request(&far), far.ep, 0, NULL));
	expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void connect_to_peer(void)
{
	dial(near.ep, far.qualifier);
	expect_event(near.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void accept_and_idle(void)
{
	accept_one();
	pause();
}

BARE_CASE(a_killed_peer_breaks_an_idle_connection)
{
	start_peer(accept_and_idle);
	connect_to_peer();
	post_receive(&near, 0, 8, 1);
	post_send(&near, 0, 8, 2); /* holds up the write */
	post_write(0, 8, 3);
	expect_work(near.requests, 2, DAT_DTO_SUCCESS);
	kill(peer, SIGKILL);
	await_state(near.ep, DAT_EP_STATE_DISCONNECTED);
	expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
	expect_work(near.receives, 1, DAT_DTO_ERR_FLUSHED);
	expect_work(near.requests, 3, DAT_DTO_ERR_FLUSHED);
	await_peer(SIGKILL);
	expect_no_files();
}

BARE_CASE(a_peer_killed_in_full_flow_leaves_all_work_accounted_for)
{
	enum { COUNT = 400 };

	for (int round = 0; round < 6; round++) {
		uint32_t size = round % 2 ? 512 * KIB : 1000;
		bool flushing = false;

		start_peer(accept_and_idle);
		connect_to_peer();
		for (int i = 0; i < COUNT; i++)
			(i % 2 ? post_write : post_read)(i % 2 * MIB, size, i);
		for (int i = 0; i < COUNT; i++) {
			if (i == 3 * round)
				kill(peer, SIGKILL);
			DAT_DTO_COMPLETION_EVENT_DATA work =
				next_event(near.requests).event_data.dto_completion_event_data;

			flushing |= work.status != DAT_DTO_SUCCESS;
			assert_int_equal(work.user_cookie.as_64, i);
			assert_int_equal(work.status,
					 flushing ? DAT_DTO_ERR_FLUSHED : DAT_DTO_SUCCESS);
		}
		expect_end(&near, DAT_CONNECTION_EVENT_BROKEN);
		await_peer(SIGKILL);
		side_close(&near);
		expect_no_files();
	}
}

static void die_when_asked(void)
{
	next_request(&far);
	raise(SIGKILL);
}

BARE_CASE(a_peer_killed_before_it_answers_refuses)
{
	start_peer(die_when_asked);
	dial(near.ep, far.qualifier);
	expect_end(&near, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	await_peer(SIGKILL);
	expect_no_files();
}

/* The request that it gets only tells it where to call back. */
static void call_back(void)
{
	DAT_CR_PARAM request;

	OK(dat_cr_query(next_request(&far), DAT_CR_FIELD_ALL, &request));
	memcpy(&near.qualifier, request.private_data, sizeof near.qualifier);
	dial(far.ep, near.qualifier);
	pause();
}

BARE_CASE(a_peer_killed_while_it_asks_cannot_be_accepted)
{
	for (int early = 0; early < 2; early++) {
		start_peer(call_back);
		DAT_EP_HANDLE herald = new_ep(&near);

		modify_ep(herald, DAT_EP_FIELD_CONNECT_EVD_HANDLE,
			  (DAT_EP_PARAM){ .connect_evd_handle =
						  new_evd(&near, 8, DAT_EVD_CONNECTION_FLAG) });
		OK(dat_ep_connect(herald, LOOPBACK, far.qualifier, PATIENCE, 8, &near.qualifier, 0,
				  0));
		DAT_CR_HANDLE request = next_request(&near);

		if (early)
			side_freeze(&near); /* so that the accept comes before the news */
		kill(peer, SIGKILL);
		await_peer(SIGKILL);
		if (!early)
			expect_no_files();
		OK(dat_cr_accept(request, near.ep, 0, NULL));
		expect_end(&near, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
		side_close(&near);
		expect_no_files();
	}
}

/* A message that is delivered must be the one that was sent. */
static void stop_and_receive(void)
{
	accept_one();
	post_receive(&far, 0, 8, 0);
	expect_work(far.receives, 0, DAT_DTO_SUCCESS);
	side_freeze(&far);
	post_receive(&far, 0, MIB, 1);
	raise(SIGSTOP);
	side_thaw(&far);
	if (!next_event(far.receives).event_data.dto_completion_event_data.status)
		assert_true(holds(far.memory.bytes, MIB, 1));
	expect_end(&far, DAT_CONNECTION_EVENT_BROKEN);
}

BARE_CASE(a_stopped_peer_never_sees_memory_that_was_taken_back)
{
	start_peer(stop_and_receive);
	connect_to_peer();
	post_send(&near, 0, 8, 0);
	await_peer(W_STOPCODE(SIGSTOP));
	fill(near.memory.bytes, MIB, 1);
	post_send(&near, 0, MIB, 1);
	OK(dat_lmr_free(near.memory.lmr));
	fill(near.memory.bytes, MIB, 2);
	/* If the kernel's buffers took all of the message, the connection is still whole. */
	OK(dat_ep_set_watermark(near.ep, DAT_WATERMARK_INFINITE, 0));
	OK(dat_ep_post_recv(near.ep, 0, NULL, COOKIE(0), 0));
	kill(peer, SIGCONT);
	await_peer(0);
}

static int crowd(void)
{
	return getenv("WEFT_CONNECTIONS") ? atoi(getenv("WEFT_CONNECTIONS")) : 1000;
}

static void echo_on_each(void)
{
	for (int i = 0; i < crowd(); i++) {
		far.ep = new_ep(&far);
		post_receive(&far, 8 * i, 8, i);
		OK(dat_cr_accept(next_request(&far), far.ep, 0, NULL));
	}
	for (int i = 0; i < crowd(); i++)
		expect_event(far.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (int i = 0; i < crowd(); i++) {
		DAT_DTO_COMPLETION_EVENT_DATA work =
			next_event(far.receives).event_data.dto_completion_event_data;

		far.ep = work.ep_handle;
		post_send(&far, 8 * work.user_cookie.as_64, 8, 0);
	}
	for (int i = 0; i < crowd(); i++)
		expect_event(far.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

/* In kibibytes. */
static long shared_memory_in_use(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	long size = -1;

	while (size < 0 && fgets(line, sizeof line, status))
		if (!strncmp(line, "RssShmem:", strlen("RssShmem:")))
			size = strtol(line + strlen("RssShmem:"), NULL, 10);
	fclose(status);
	return size;
}

BARE_CASE(a_crowd_of_connections_works_at_once)
{
	static DAT_EP_HANDLE eps[QUEUE_LENGTH];

	assert_in_range(crowd(), 1, QUEUE_LENGTH);
	start_peer(echo_on_each);
	for (int i = 0; i < crowd(); i++)
		dial(eps[i] = new_ep(&near), far.qualifier);
	for (int i = 0; i < crowd(); i++)
		expect_event(near.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	assert_in_range(shared_memory_in_use(), 0, 512 * crowd());
	for (int i = 0; i < crowd(); i++) {
		near.ep = eps[i];
		fill(near.memory.bytes + 8 * i, 8, i);
		post_receive(&near, MIB + 8 * i, 8, i);
		post_send(&near, 8 * i, 8, i);
	}
	for (int i = 0; i < crowd(); i++) {
		DAT_DTO_COMPLETION_EVENT_DATA work =
			next_event(near.receives).event_data.dto_completion_event_data;
		uint64_t number = work.user_cookie.as_64;

		assert_ptr_equal(work.ep_handle, eps[number]);
		assert_true(!work.status && holds(near.memory.bytes + MIB + 8 * number, 8, number));
	}
	side_close(&near);
	await_peer(0);
	expect_no_files();
}
