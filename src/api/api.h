/*
 * The one API, over the control socket and, if asked for, over TCP: see docs/api.md.
 *
 * One thread does all of its I/O, and three more make the answers from snapshots. All but the one
 * that makes changes run at a low priority, so no client takes time from a repair. These calls are
 * made off the loop. api/route.h says how to add to what is served.
 */
#pragma once

#include "admin/admin.h"

struct api;
struct command_line;
struct counters;
struct overlay;

/* All of these must outlive the API. */
struct api_parts {
	struct mad_port *port;
	struct manager *manager;
	struct admin *admin;
	struct journal *journal;
	struct overlay *overlay; /* the partitions that are made through the API */
	struct counters *counters;
	const struct command_line *line; /* what a reload would load; may be NULL */
};

struct api *api_new(const struct api_parts *parts);

/* Waits for the answers that are being made. */
void api_free(struct api *api);

/* A socket that nobody answers on is replaced; a live one, or any other file, is an error. */
bool api_listen_locally(struct api *api, const char *path, GError **error);

/* Takes over what api_door_open() made. */
struct api_door;
void api_listen(struct api *api, struct api_door *door);

/* After the routes have been added and the listeners made. */
void api_start(struct api *api);

/* From any thread. What a manager knew as master goes stale once it stands by, and is not served.
 */
void api_set_standby(struct api *api, bool standby);

#define API_SOCKET_VARIABLE "WEFT_SOCKET"
#define API_SOCKET_FOLDER "/run/weft"

/* The variable's value, else a name in the folder that is the port's own. */
char *api_socket_path(uint64_t port_guid);
