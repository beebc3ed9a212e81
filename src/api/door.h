/* The TCP listener, and who may do what through it. */
#pragma once

#include <event2/http.h>
#include <glib.h>
#include <stdbool.h>

struct api_door;

/* As the options http_listen and so on. All but `listen` may be NULL. */
struct api_door_setup {
	const char *listen, *hosts;
	const char *token_file, *read_token_file;
	const char *certificate_file, *key_file;
	const char *token; /* in place of the contents of `token_file` */
};

/* Starts to listen, or refuses what would be unsafe. */
struct api_door *api_door_open(const struct api_door_setup *setup, GError **error);
void api_door_free(struct api_door *door);

/* Such as "http://127.0.0.1:9315", with the port that was given out if 0 was asked for. */
const char *api_door_url(const struct api_door *door);

int api_door_take_socket(struct api_door *door);

/* For a new connection. A NULL door is the control socket. */
struct bufferevent *api_door_stream(const struct api_door *door, struct event_base *base);

enum api_right { API_MAY_KNOCK, API_MAY_READ, API_MAY_CHANGE };

bool api_door_admits(const struct api_door *door, struct evhttp_request *request,
		     enum api_right needed, GError **error);

/* The one line of a file that others cannot read. */
char *api_read_token(const char *path, GError **error);
