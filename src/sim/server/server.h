/*
 * Serves a simulator to other processes, on a socket that the preload and `weft sim` connect to.
 *
 * It has one thread and never waits for a client. The simulator's loop is a virtual one that the
 * server keeps in step with the clock, so a packet that takes no time costs no system call.
 */
#pragma once

#include "sim/sim.h"

struct sim_server;

struct sim_server_options {
	const char *folder;	 /* private and empty: the socket and each node's sysfs go here */
	const char *device_name; /* NULL for the dialect's usual one */
	bool split_devices;	 /* subnet management has a device of its own */
	bool virtual_function;	 /* no device has it */
	bool ethernet;		 /* the ports say that this is their link layer */
	/* Answers the words of a `weft sim` command with text, which the server frees. */
	char *(*command)(void *context, char **words, GError **error);
	void *context;
};

struct sim_server *sim_server_new(struct sim *sim, const struct sim_server_options *options,
				  GError **error);
void sim_server_free(struct sim_server *server);

const char *sim_server_socket(const struct sim_server *server);

/* Makes sim_server_serve() return whenever this descriptor is readable. */
void sim_server_watch(struct sim_server *server, int fd);

/* Serves for so many nanoseconds at most. */
void sim_server_serve(struct sim_server *server, uint64_t duration);

/* NODE as commands take it; an empty text means the first host. */
bool sim_find_node(const struct sim *sim, const char *text, node_id *node, GError **error);
