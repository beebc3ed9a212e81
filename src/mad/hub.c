#include "mad/hub.h"

#include <assert.h>
#include <errno.h>

#include "mad/memory.h"

enum { MAX_SERVICES = 32, BUCKETS = 1024 };

/* Of a message in segments, without progress. With none, one lost packet would end the transfer. */
enum { SEGMENT_RETRIES = 3 };

/* The kernel reports timeouts but no other failure, so our own deadline trails its by this. */
#define DEADLINE_SLACK (250 * MILLISECONDS)

struct server {
	uint8_t mad_class, class_version;
	mad_serve_fn *serve;
	void *context;
};

struct mad_hub {
	struct mad_port *port;
	struct server servers[MAX_SERVICES];
	unsigned server_count;
	uint32_t next_tid;
	struct mad_request *pending[BUCKETS]; /* by TID */
};

static struct mad_request **link_to(struct mad_hub *hub, uint32_t tid)
{
	struct mad_request **link = &hub->pending[tid % BUCKETS];

	while (*link && (*link)->tid != tid)
		link = &(*link)->next;
	return link;
}

void mad_request_cancel(struct mad_request *request)
{
	if (!request->hub)
		return;
	*link_to(request->hub, request->tid) = request->next;
	loop_timer_stop(request->hub->port->loop, &request->deadline);
	request->hub = NULL;
}

static void complete(struct mad_request *request, const struct mad_packet *reply)
{
	mad_request_cancel(request);
	request->done(request->context, reply);
}

static void expire(void *request)
{
	complete(request, NULL);
}

static struct server *server_for(struct mad_hub *hub, unsigned mad_class, unsigned class_version)
{
	for (unsigned i = 0; i < hub->server_count; i++)
		if (hub->servers[i].mad_class == mad_class &&
		    hub->servers[i].class_version == class_version)
			return &hub->servers[i];
	return NULL;
}

static void receive(void *context, const struct mad_packet *packet)
{
	struct mad_hub *hub = context;
	unsigned mad_class = wire_get(packet->data, MAD_CLASS);

	if (!mad_is_response(packet->data) && !packet->timed_out) {
		const struct server *server =
			server_for(hub, mad_class, wire_get(packet->data, MAD_CLASS_VERSION));

		if (server && server->serve)
			server->serve(server->context, packet);
		return;
	}
	/* A reply of ours that nobody acknowledged comes back too, under the other party's TID. */
	if (packet->timed_out && mad_is_response(packet->data))
		return;
	struct mad_request *request = *link_to(hub, wire_get(packet->data, MAD_TID_OWN));

	if (request && request->mad_class == mad_class)
		complete(request, packet->timed_out ? NULL : packet);
}

struct mad_hub *mad_hub_new(struct mad_port *port)
{
	struct mad_hub *hub = must_have(calloc(1, sizeof *hub));

	hub->port = port;
	hub->next_tid = loop_random(port->loop);
	port->receive = receive;
	port->context = hub;
	return hub;
}

void mad_hub_free(struct mad_hub *hub)
{
	if (!hub)
		return;
	for (size_t i = 0; i < BUCKETS; i++)
		while (hub->pending[i])
			mad_request_cancel(hub->pending[i]);
	hub->port->receive = NULL;
	free(hub);
}

struct mad_port *mad_hub_port(const struct mad_hub *hub)
{
	return hub->port;
}

int mad_hub_join(struct mad_hub *hub, const struct mad_service *service, mad_serve_fn *serve,
		 void *context)
{
	struct server *server = server_for(hub, service->mad_class, service->class_version);

	if (!server) {
		if (hub->server_count == MAX_SERVICES)
			return ENOMEM;
		int failure = hub->port->ops->join(hub->port, service);

		if (failure)
			return failure;
		server = &hub->servers[hub->server_count++];
	} else if (server->serve) {
		return serve ? EBUSY : 0;
	}
	*server = (struct server){ service->mad_class, service->class_version, serve, context };
	return 0;
}

void mad_hub_leave(struct mad_hub *hub, void *context)
{
	for (unsigned i = 0; i < hub->server_count; i++)
		if (hub->servers[i].context == context)
			hub->servers[i].serve = NULL;
}

int mad_hub_tell(struct mad_hub *hub, const struct mad_address *to, const uint8_t *data,
		 size_t length)
{
	struct mad_packet packet = { *to, data, length };

	return hub->port->ops->send(hub->port, &packet, 0, SEGMENT_RETRIES);
}

void mad_hub_ask(struct mad_hub *hub, struct mad_request *request, const struct mad_address *to,
		 uint8_t *data, size_t length, struct mad_patience patience, mad_reply_fn *done,
		 void *context)
{
	struct mad_packet packet = { *to, data, length };
	uint64_t wait = patience.timeout_ms * MILLISECONDS * (patience.retries + 1);

	assert(patience.timeout_ms);
	*request = (struct mad_request){ hub, done, context, hub->next_tid++,
					 wire_get(data, MAD_CLASS) };
	request->next = hub->pending[request->tid % BUCKETS];
	hub->pending[request->tid % BUCKETS] = request;
	wire_set(data, MAD_TID, request->tid);
	/* A refused send waits like a lost one, or a retrying caller would spin. */
	if (!hub->port->ops->send(hub->port, &packet, patience.timeout_ms, patience.retries))
		wait += DEADLINE_SLACK;
	loop_timer_start(hub->port->loop, &request->deadline, wait, expire, request);
}
