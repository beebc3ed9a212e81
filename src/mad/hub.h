/*
 * Shares one port among the manager, the administrator and the rest: hands each request to the
 * server of its class, and each reply to whoever asked. Everything here happens on the loop.
 */
#pragma once

#include "mad/port.h"

struct mad_hub;

typedef void mad_serve_fn(void *context, const struct mad_packet *request);

/* `reply` is NULL if none came. */
typedef void mad_reply_fn(void *context, const struct mad_packet *reply);

/* A request in flight. The caller owns the memory, which must last until `done` or a cancel. */
struct mad_request {
	struct mad_hub *hub; /* NULL unless in flight */
	mad_reply_fn *done;
	void *context;
	uint32_t tid;
	uint8_t mad_class;
	struct loop_timer deadline;
	struct mad_request *next;
};

struct mad_hub *mad_hub_new(struct mad_port *port);
void mad_hub_free(struct mad_hub *hub);
struct mad_port *mad_hub_port(const struct mad_hub *hub);

/* Joins a class; `serve` gets its requests and may be NULL. Returns 0 or a positive errno. */
int mad_hub_join(struct mad_hub *hub, const struct mad_service *service, mad_serve_fn *serve,
		 void *context);

/* Stops serving every class that was joined with this context. */
void mad_hub_leave(struct mad_hub *hub, void *context);

/* Sends a reply, or anything else that awaits none. Returns 0 or a positive errno. */
int mad_hub_tell(struct mad_hub *hub, const struct mad_address *to, const uint8_t *data,
		 size_t length);

struct mad_patience {
	unsigned timeout_ms; /* for each try */
	unsigned retries;
};

/* Gives `data` a TID and sends it. `done` is called exactly once, and never from within this. */
void mad_hub_ask(struct mad_hub *hub, struct mad_request *request, const struct mad_address *to,
		 uint8_t *data, size_t length, struct mad_patience patience, mad_reply_fn *done,
		 void *context);

/* Harmless if the request is not in flight. */
void mad_request_cancel(struct mad_request *request);
