/*
 * dat_pingpong server|client NAME QUALIFIER BYTES ROUNDS CONNECTIONS
 *
 * fi_pingpong's loop in DAT's calls. All but one of the connections stay idle. The client prints
 * the seconds that connecting took, and the seconds that one message takes one way.
 */
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include <dat2/udat.h>

#define MUST(call) must(call, #call)

enum { PATIENCE = 60 * 1000 * 1000, RECEIVES = 2 };

static DAT_IA_HANDLE ia;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE transfers, connections, requests;
static DAT_LMR_TRIPLET outgoing, incoming;

static void must(DAT_RETURN result, const char *what)
{
	if (result == DAT_SUCCESS)
		return;
	fprintf(stderr, "%s: %#x\n", what, result);
	exit(1);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static DAT_EVENT await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER wanted)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(evd, PATIENCE, 1, &event, &more));
	MUST(event.event_number != wanted);
	return event;
}

static DAT_LMR_TRIPLET buffer(size_t size)
{
	void *bytes = NULL;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;

	MUST(posix_memalign(&bytes, 4096, size));
	memset(bytes, 1, size);
	MUST(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ bytes }, size, pz,
			    DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &key, NULL, NULL, NULL));
	return (DAT_LMR_TRIPLET){ (uintptr_t)bytes, size, key };
}

static void open_adapter(char *name, size_t size, int count)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	MUST(dat_ia_open(name, 8, &async, &ia));
	MUST(dat_pz_create(ia, &pz));
	MUST(dat_evd_create(ia, 16, NULL, DAT_EVD_DTO_FLAG, &transfers));
	MUST(dat_evd_create(ia, 2 * count, NULL, DAT_EVD_CONNECTION_FLAG, &connections));
	MUST(dat_evd_create(ia, count, NULL, DAT_EVD_CR_FLAG, &requests));
	outgoing = buffer(size);
	incoming = buffer(size);
}

/* Makes the first connection, whose endpoint it gives, and then the others all at once. */
static DAT_EP_HANDLE join(bool client, DAT_CONN_QUAL qualifier, int count)
{
	struct sockaddr_in server = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	DAT_EP_HANDLE ep, first = NULL;
	DAT_PSP_HANDLE psp;

	if (!client)
		MUST(dat_psp_create(ia, qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	for (int i = 0; i < count; i++) {
		MUST(dat_ep_create(ia, pz, transfers, transfers, connections, NULL, &ep));
		if (client)
			MUST(dat_ep_connect(ep, (DAT_IA_ADDRESS_PTR)&server, qualifier, PATIENCE, 0,
					    NULL, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
		else
			MUST(dat_cr_accept(await(requests, DAT_CONNECTION_REQUEST_EVENT)
						   .event_data.cr_arrival_event_data.cr_handle,
					   ep, 0, NULL));
		if (!first)
			await(connections, DAT_CONNECTION_EVENT_ESTABLISHED);
		first = first ?: ep;
	}
	for (int i = 1; i < count; i++)
		await(connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	return first;
}

static void post_receive(DAT_EP_HANDLE ep)
{
	MUST(dat_ep_post_recv(ep, 1, &incoming, (DAT_DTO_COOKIE){ 0 }, 0));
}

static void await_message(void)
{
	DAT_DTO_COMPLETION_EVENT_DATA done =
		await(transfers, DAT_DTO_COMPLETION_EVENT).event_data.dto_completion_event_data;

	MUST(done.status != DAT_DTO_SUCCESS || done.transfered_length != incoming.segment_length);
}

/* The answer shows that a send is complete, so it needs no event. */
static void play(DAT_EP_HANDLE ep, bool client, int rounds)
{
	for (int i = 0; i < rounds; i++) {
		if (!client)
			await_message();
		MUST(dat_ep_post_send(ep, 1, &outgoing, (DAT_DTO_COOKIE){ 0 },
				      DAT_COMPLETION_SUPPRESS_FLAG));
		post_receive(ep);
		if (client)
			await_message();
	}
}

int main(int count, char **words)
{
	if (count != 7) {
		fprintf(stderr, "usage: %s server|client NAME QUALIFIER BYTES ROUNDS CONNECTIONS\n",
			*words);
		return 2;
	}
	bool client = !strcmp(words[1], "client");
	int rounds = atoi(words[5]), endpoints = atoi(words[6]);

	open_adapter(words[2], atoi(words[4]), endpoints);
	double began = now();
	DAT_EP_HANDLE ep = join(client, atoi(words[3]), endpoints);
	double connected = now();

	for (int i = 0; i < RECEIVES; i++)
		post_receive(ep);
	play(ep, client, rounds);
	if (client)
		printf("%g %g\n", connected - began, (now() - connected) / (2 * rounds));
	else
		await(connections, DAT_CONNECTION_EVENT_DISCONNECTED);
	MUST(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	return 0;
}
