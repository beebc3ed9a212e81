/*
 * Prints ports as they come and go: COUNT of them, or for ever.
 *
 *     cc watch_ports.c $(pkg-config --cflags --libs weft-opamgt) -o watch_ports
 *     ./watch_ports [COUNT]
 */
#include <arpa/inet.h>
#include <opamgt_sa_notice.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct omgt_params params = { .error_file = stderr };
	long count = argc > 1 ? atol(argv[1]) : -1;
	struct omgt_port *port;

	if (omgt_open_port_by_num(&port, 0, 0, &params) != OMGT_STATUS_SUCCESS)
		return 1;

	/* The last argument comes back with each notice of that trap. */
	OMGT_STATUS_T status = omgt_sa_register_trap(port, STL_TRAP_GID_NOW_IN_SERVICE, "up");

	if (status == OMGT_STATUS_SUCCESS)
		status = omgt_sa_register_trap(port, STL_TRAP_GID_OUT_OF_SERVICE, "down");
	setlinebuf(stdout);
	if (status == OMGT_STATUS_SUCCESS)
		puts("watching");
	for (long seen = 0; seen != count && status == OMGT_STATUS_SUCCESS; seen++) {
		char gid[INET6_ADDRSTRLEN];
		STL_NOTICE *notice;
		size_t length;
		void *word;

		status = omgt_sa_get_notice_report(port, &notice, &length, &word, -1);
		if (status == OMGT_STATUS_SUCCESS) {
			/* A trap's details are in network byte order. */
			inet_ntop(AF_INET6, notice->Data, gid, sizeof gid);
			printf("%s %s\n", (char *)word, gid);
			free(notice);
		}
	}
	if (status != OMGT_STATUS_SUCCESS)
		fprintf(stderr, "%s\n", omgt_status_totext(status));
	omgt_close_port(port); /* which also unsubscribes */
	return status != OMGT_STATUS_SUCCESS;
}
