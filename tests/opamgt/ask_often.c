/*
 * ask_often reopen|share|turns THREADS COUNT
 *
 * Each thread asks for COUNT nodes by LID and checks that it gets the one it asked for: on a port
 * that it opens and closes each time, on one port for all, or on one port under a lock, as the
 * stock library needs. Prints the right answers and the seconds.
 */
#include <opamgt_sa.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS_MAX = 64 };

static struct omgt_port *shared;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static bool reopen, take_turns;
static long count;
static uint32 *lids;
static int32_t lid_count;
static atomic_long right, started;

static bool finds(struct omgt_port *port, STL_LID lid)
{
	omgt_sa_selector_t selector = { InputTypeLid, { .NodeRecord.Lid = lid } };
	STL_NODE_RECORD *nodes = NULL;
	int32_t found;
	bool good = !omgt_sa_get_node_records(port, &selector, &found, &nodes) && found == 1 &&
		    nodes->RID.LID == lid;

	omgt_sa_free_records(nodes);
	return good;
}

static void *work(void *unused)
{
	long first = started++;

	for (long i = first; i < first + count; i++) {
		struct omgt_port *port = shared;

		if (reopen && omgt_open_port_by_num(&port, 1, 1, NULL))
			break;
		if (take_turns)
			pthread_mutex_lock(&turn);
		right += finds(port, lids[i % lid_count]);
		if (take_turns)
			pthread_mutex_unlock(&turn);
		if (reopen)
			omgt_close_port(port);
	}
	return unused;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	omgt_sa_selector_t all = { InputTypeNoInput };
	int thread_count = argc == 4 ? atoi(argv[2]) : 0;
	pthread_t threads[THREADS_MAX];

	if (thread_count < 1 || thread_count > THREADS_MAX ||
	    omgt_open_port_by_num(&shared, 1, 1, NULL) ||
	    omgt_sa_get_lid_records(shared, &all, &lid_count, &lids) || !lid_count)
		return 2;
	reopen = strcmp(argv[1], "reopen") == 0;
	take_turns = strcmp(argv[1], "turns") == 0;
	count = atol(argv[3]);
	double began = now();

	for (int i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("%ld %f\n", (long)right, now() - began);
	omgt_sa_free_records(lids);
	omgt_close_port(shared);
	return right != thread_count * count;
}
