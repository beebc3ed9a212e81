/* Shared by the files of the server. */
#pragma once

#include "sim/kernel/kernel.h"
#include "sim/server/channel.h"
#include "sim/server/protocol.h"
#include "sim/server/server.h"

struct sim_server {
	struct sim *sim;
	struct loop *loop;
	struct sim_server_options options;
	char *socket_path;
	int listener, events, spare;
	uint64_t epoch; /* the clock, less the loop's time */
	GQueue clients;
	GPtrArray *closed; /* clients to free once nothing in progress can refer to them */
	GPtrArray *awake;  /* umad clients whose rings are being watched */
	GHashTable *trees; /* each node's sysfs */
	struct spinner spinner;
	uint32_t last_qp;
};

struct client;

struct client_ops {
	void (*readable)(struct client *client); /* NULL if it has nothing more to say */
	void (*close)(struct client *client);
};

struct client {
	struct sim_server *server;
	int fd; /* -1 once closed */
	GList link;
	const struct client_ops *ops; /* NULL until its request has come */
	node_id node;
	port_id port;
	void *state; /* freed with it */
};

/* Each returns 0 once it has seen to the reply, or the errno to refuse with. */
typedef int request_fn(struct client *client, const struct sim_request_message *request);

/* requests.c */

void client_read_request(struct client *client);

/* `attached` is a descriptor to pass, or -1. */
void client_reply(struct client *client, const struct sim_reply *reply, int attached);

/* server.c */

void client_close(struct client *client);

/* Closes the other clients of this one's port whose programs have let go, but were not yet seen to.
 */
void client_reap_neighbours(struct client *client);

/* Fires the timers that are due already, without reading the clock. */
void server_settle(struct sim_server *server);

/* node.c: the devices that a node's programs see. */

unsigned node_device_count(const struct sim_server *server);
unsigned node_end_port_count(const struct sim_server *server, node_id node);
port_id node_end_port(const struct sim_server *server, node_id node, unsigned index);
void node_view(const struct sim_server *server, port_id id, unsigned device, struct sim_view *view);

/* Sets the client's port to that of umad`number`, and returns its interfaces, or 0. */
enum sim_interfaces node_choose_port(struct client *client, unsigned number);

request_fn node_serve_view, sysfs_serve, umad_serve, verbs_serve_events, verbs_serve_queue_pair;

/* sysfs.c */

void sysfs_tree_free(void *pointer);

/* umad.c */

bool umad_has_work(const struct client *client);

/* Takes what the client has written; false if there was nothing. */
bool umad_work(struct client *client);

/* Moves waiting messages on, and wakes the client if it must know. */
void umad_flush(struct client *client);

/* Stops watching its rings; false if work came meanwhile. */
bool umad_doze(struct client *client);
