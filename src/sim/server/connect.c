/* The client's side of a request. The preload is built from this file too, so it has no GLib. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sim/server/protocol.h"

static bool receive_reply(int connection, struct sim_reply *reply, int *attached)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov = &(struct iovec){ reply, sizeof *reply },
				  .msg_iovlen = 1,
				  .msg_control = attached ? control : NULL,
				  .msg_controllen = attached ? sizeof control : 0 };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));

	if (size != sizeof *reply) {
		errno = size < 0 ? errno : ECONNRESET;
		return false;
	}
	if (attached && CMSG_FIRSTHDR(&message))
		memcpy(attached, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *attached);
	errno = reply->error;
	return !reply->error;
}

int sim_connect(const char *path, struct sim_request_message *request, struct sim_reply *reply,
		int *attached)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	reply->text[0] = '\0';
	if (attached)
		*attached = -1;
	if (!path || !*path || strlen(path) >= sizeof address.sun_path) {
		errno = ENOENT;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));
	request->version = SIM_PROTOCOL_VERSION;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (connection < 0)
		return -1;
	if (!TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) &&
	    TEMP_FAILURE_RETRY(send(connection, request, sizeof *request, MSG_NOSIGNAL)) > 0 &&
	    receive_reply(connection, reply, attached))
		return connection;
	int cause = errno;

	close(connection);
	errno = cause;
	return -1;
}
