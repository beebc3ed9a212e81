/* The first message of a connection, and the two requests that need no file of their own. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/server/private.h"

void client_reply(struct client *client, const struct sim_reply *reply, int attached)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof attached)] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)reply, sizeof *reply },
				  .msg_iovlen = 1 };

	if (attached >= 0) {
		message.msg_control = control;
		message.msg_controllen = sizeof control;
		*CMSG_FIRSTHDR(&message) = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof attached),
							     .cmsg_level = SOL_SOCKET,
							     .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &attached, sizeof attached);
	}
	sendmsg(client->fd, &message, MSG_NOSIGNAL);
}

static void refuse(struct client *client, int code, const char *text)
{
	struct sim_reply reply = { .error = code };

	g_strlcpy(reply.text, text, sizeof reply.text);
	client_reply(client, &reply, -1);
}

static int serve_command(struct client *client, const struct sim_request_message *request)
{
	const struct sim_server_options *options = &client->server->options;
	const char *word = request->text, *end = word + sizeof request->text;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GError) error = NULL;

	for (unsigned i = 0; i < request->number && word < end; i++, word += strlen(word) + 1)
		g_strv_builder_add(builder, word);
	g_auto(GStrv) words = g_strv_builder_end(builder);

	if (!words[0])
		return EINVAL;
	g_autofree char *answer = options->command(options->context, words, &error);

	if (!answer) {
		refuse(client, EINVAL, error->message);
		return 0;
	}
	int file = memfd_create("answer", MFD_CLOEXEC);
	int code = pwrite(file, answer, strlen(answer), 0) < 0 ? errno : 0;

	if (!code)
		client_reply(client, &(struct sim_reply){ 0 }, file);
	close(file);
	return code;
}

/* A client of issm has a state only while it holds the device; until then it waits its turn. */
static void grant_issm(struct client *client)
{
	struct sim_kernel *kernel = sim_kernel_hold(client->server->sim, client->port);

	if (sim_kernel_claim_issm(kernel)) {
		client->state = kernel;
		client_reply(client, &(struct sim_reply){ 0 }, -1);
	} else {
		sim_kernel_release(kernel);
	}
}

static void close_issm(struct client *client)
{
	struct sim_kernel *kernel = g_steal_pointer(&client->state);

	if (!kernel)
		return;
	sim_kernel_yield_issm(kernel);
	sim_kernel_release(kernel);
	for (GList *link = client->server->clients.head; link; link = link->next) {
		struct client *other = link->data;

		if (other->ops == client->ops && other->port == client->port)
			grant_issm(other);
	}
}

static int serve_issm(struct client *client, const struct sim_request_message *request)
{
	static const struct client_ops ops = { .close = close_issm };

	if (!(node_choose_port(client, request->number) & SIM_SMI))
		return ENXIO;
	client_reap_neighbours(client);
	grant_issm(client);
	if (!client->state && !request->may_block)
		return EAGAIN;
	client->ops = &ops;
	return 0;
}

void client_read_request(struct client *client)
{
	static request_fn *const handlers[SIM_ASK_KINDS] = {
		[SIM_ASK_SYSFS] = sysfs_serve,
		[SIM_ASK_VIEW] = node_serve_view,
		[SIM_ASK_UMAD] = umad_serve,
		[SIM_ASK_ISSM] = serve_issm,
		[SIM_ASK_EVENTS] = verbs_serve_events,
		[SIM_ASK_QUEUE_PAIR] = verbs_serve_queue_pair,
		[SIM_ASK_COMMAND] = serve_command,
	};
	struct sim_request_message request;
	g_autoptr(GError) error = NULL;
	ssize_t size = recv(client->fd, &request, sizeof request, 0);
	int code;

	request.text[sizeof request.text - 1] = '\0';
	if (size != sizeof request || request.version != SIM_PROTOCOL_VERSION ||
	    request.kind >= SIM_ASK_KINDS)
		refuse(client, EPROTO, "the simulator belongs to another version of Weft");
	else if (request.kind != SIM_ASK_COMMAND &&
		 !sim_find_node(client->server->sim, request.text, &client->node, &error))
		refuse(client, ENODEV, error->message);
	else if ((code = handlers[request.kind](client, &request)))
		refuse(client, code, "");
	if (!client->ops)
		client_close(client);
}
