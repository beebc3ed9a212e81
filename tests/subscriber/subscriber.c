/*
 * subscriber COUNT TRAP...: opens the port COUNT times and subscribes each to the traps. For each
 * trap in turn, every one then waits for a notice of it and prints the trap, the GUID that it is
 * about, and the monotonic time in seconds.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <opamgt.h>
#include <opamgt_sa_notice.h>

enum { MOST_PORTS = 256, PATIENCE_MS = 100000 };

static void must(OMGT_STATUS_T status, const char *what)
{
	if (status == OMGT_STATUS_SUCCESS)
		return;
	fprintf(stderr, "subscriber: cannot %s: %s\n", what, omgt_status_totext(status));
	exit(1);
}

/* A Report that was sent twice is passed over, as is any other. */
static void hear(struct omgt_port *port, unsigned trap)
{
	for (unsigned heard = 0; heard != trap;) {
		STL_NOTICE *notice;
		size_t length;
		void *context;
		struct timespec now;
		uint64_t guid;

		must(omgt_sa_get_notice_report(port, &notice, &length, &context, PATIENCE_MS),
		     "hear");
		clock_gettime(CLOCK_MONOTONIC, &now);
		if (length < sizeof *notice)
			must(OMGT_STATUS_ERROR, "read a short notice");
		heard = notice->Attributes.Generic.TrapNumber;
		memcpy(&guid, notice->Data + sizeof guid, sizeof guid);
		if (heard == trap)
			printf("%u 0x%016llx %lld.%09ld\n", trap, (unsigned long long)be64toh(guid),
			       (long long)now.tv_sec, now.tv_nsec);
		free(notice);
	}
}

static unsigned number(const char *word)
{
	return strtoul(word, NULL, 10);
}

int main(int argc, char **argv)
{
	struct omgt_port *ports[MOST_PORTS];
	unsigned count = argc > 2 ? number(argv[1]) : 0;

	if (!count || count > MOST_PORTS) {
		fputs("usage: subscriber COUNT TRAP...\n", stderr);
		return 2;
	}
	for (unsigned i = 0; i < count; i++) {
		must(omgt_open_port(&ports[i], "hfi1_0", 1, NULL), "open the port");
		for (int trap = 2; trap < argc; trap++)
			must(omgt_sa_register_trap(ports[i], number(argv[trap]), NULL),
			     "subscribe");
	}
	for (int trap = 2; trap < argc; trap++) {
		for (unsigned i = 0; i < count; i++)
			hear(ports[i], number(argv[trap]));
		fflush(stdout);
	}
	for (unsigned i = 0; i < count; i++)
		omgt_close_port(ports[i]);
	return 0;
}
