/* pump WINDOW SECONDS: keeps so many NodeInfo queries to the next switch in flight; prints the
 * rate. */
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

enum { TIMEOUT_MS = 5000, NODE_TYPE_OFFSET = 2, SWITCH = 2 };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ask(int port, int agent, void *buffer, uint32_t tid)
{
	*(struct umad_smp *)umad_get_mad(buffer) =
		(struct umad_smp){ .base_version = UMAD_BASE_VERSION,
				   .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				   .class_version = 1,
				   .method = UMAD_METHOD_GET,
				   .hop_cnt = 1,
				   .tid = htobe64(tid),
				   .attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
				   .dr_slid = 0xffff,
				   .dr_dlid = 0xffff,
				   .initial_path = { 0, 1 } };
	umad_set_addr(buffer, 0xffff, 0, 0, 0);
	return umad_send(port, agent, buffer, sizeof(struct umad_smp), TIMEOUT_MS, 0);
}

static bool is_answered(int port, void *buffer)
{
	int length = sizeof(struct umad_smp);

	return umad_recv(port, buffer, &length, TIMEOUT_MS) >= 0 && !umad_status(buffer) &&
	       ((struct umad_smp *)umad_get_mad(buffer))->data[NODE_TYPE_OFFSET] == SWITCH;
}

int main(int argc, char **argv)
{
	int port = argc == 3 ? umad_open_port(NULL, 0) : -1;
	int agent = port < 0 ? -1 : umad_register(port, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);

	if (agent < 0)
		return fputs("usage: pump WINDOW SECONDS, under a simulator\n", stderr), 2;
	void *buffer = umad_alloc(1, umad_size() + sizeof(struct umad_smp));
	uint32_t window = atoi(argv[1]), sent = 0, answered = 0;
	double began = now(), end = began + atof(argv[2]);

	for (bool more = true; more || answered < sent; answered++) {
		while (more && sent - answered < window)
			if (ask(port, agent, buffer, ++sent))
				return perror("pump: send"), 1;
		if (!is_answered(port, buffer))
			return fputs("pump: no answer from a switch\n", stderr), 1;
		more = more && (answered % 64 || now() < end);
	}
	printf("%.0f\n", answered / (now() - began));
	umad_free(buffer);
	return umad_close_port(port);
}
