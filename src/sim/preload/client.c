/* Requests to the simulator that the environment names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/preload/preload.h"

int client_fail(int error)
{
	errno = error;
	return -1;
}

/* The program will only say that it found no device, so the cause is told here, once. */
static void complain(const char *path, const char *cause)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&told))
		dprintf(STDERR_FILENO,
			"weft: no simulated device at " SIM_SOCKET_VARIABLE "=%s: %s\n",
			path ? path : "", cause);
}

int client_ask(enum sim_request_kind kind, unsigned number, bool may_block, struct sim_reply *reply,
	       int *attached)
{
	struct sim_request_message request = { .kind = kind,
					       .number = number,
					       .may_block = may_block };
	const char *path = getenv(SIM_SOCKET_VARIABLE), *node = getenv(SIM_NODE_VARIABLE);

	snprintf(request.text, sizeof request.text, "%s", node ? node : "");
	reply->error = 0;
	int connection = sim_connect(path, &request, reply, attached), cause = errno;

	if (connection >= 0)
		return connection;
	if (!reply->error || reply->text[0])
		complain(path, reply->text[0] ? reply->text : strerror(cause));
	return client_fail(cause);
}

int client_view(unsigned port_number, struct sim_view *view)
{
	struct sim_reply reply;
	int connection = client_ask(SIM_ASK_VIEW, port_number, true, &reply, NULL);

	if (connection < 0)
		return errno;
	ssize_t size = TEMP_FAILURE_RETRY(recv(connection, view, sizeof *view, 0));

	close(connection);
	return size == sizeof *view ? 0 : EIO;
}

/* Otherwise a program built with AddressSanitizer refuses to start under any preload. */
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
