/* What the files of the server share. */
#pragma once

#include <event2/http.h>

#include "api/route.h"

enum api_queue { QUEUE_QUICK, QUEUE_SLOW, QUEUE_CHANGES, API_QUEUES };

struct served_route {
	const struct api_route *route;
	void *context;
	char **segments;
};

struct metrics_source {
	api_metrics_fn *write;
	void *context;
};

struct api {
	struct api_parts parts;
	GArray *routes;	 /* struct served_route */
	GArray *metrics; /* struct metrics_source */
	struct vitals_cache *vitals;
	GThreadPool *queues[API_QUEUES];
	GAsyncQueue *finished; /* struct job */
	struct event *collect;
	struct executive *executive; /* NULL unless there is an out-of-band port */

	/* These belong to the I/O thread. */
	GThread *thread;
	struct event_base *base;
	GPtrArray *entrances; /* struct entrance */
	GHashTable *cache;    /* address to struct cached */
	uint64_t cache_serial;
	size_t cache_bytes;
};

/* One listening socket. */
struct entrance {
	struct api *api;
	struct api_door *door; /* NULL for the control socket */
	char *path;	       /* of the control socket */
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *adopt;
	struct bufferevent *newcomer;
	GHashTable *clients; /* evhttp_connection to struct client */
};

struct client {
	struct entrance *entrance;
	struct evhttp_connection *connection;
	struct event *deadline, *tick;
	int64_t idle_since;		/* 0 while it is being answered */
	struct evhttp_request *request; /* until the answer has been handed over */
	struct job *job;
};

struct job {
	struct api_call call;
	const struct api_route *route;
	char *address;
	GBytes *body;
	struct client *client; /* only the I/O thread may look */
	int abandoned;	       /* atomic: nobody waits for the answer */
};

/* clients.c */
struct entrance *entrance_new(struct api *api, int fd, struct api_door *door);
void entrance_free(void *context);
struct client *client_of(const struct entrance *entrance, struct evhttp_request *request);
void client_answer(struct client *client, int status, const char *type, GBytes *body);
void client_stream(struct client *client);

/* calls.c */
void call_receive(struct evhttp_request *request, void *entrance);
void call_work(void *data, void *context);
void call_collect(evutil_socket_t fd, short what, void *api);
void call_forget_answer(void *cached);

/* Makes the answer, or the next part of a stream, in `text`. */
void job_run(struct job *job);
void job_free(struct job *job);

/* For the calling thread, and those that it starts. */
void api_lower_priority(void);

extern const struct api_route status_routes[], list_routes[], event_routes[], question_routes[],
	drain_routes[], export_routes[], metrics_routes[], partition_routes[], openapi_routes[];
