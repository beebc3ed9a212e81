/* Asking the running manager, through its control socket or the address in WEFT_URL. */
#pragma once

#include "weft/command.h"

/* A path, to which arguments are added with their escapes. A NULL value adds nothing. */
GString *client_address(const char *path, const char *last_segment);
void client_add(GString *address, const char *name, const char *value);
void client_add_all(GString *address, const char *name, char *const *values);

/* NULL unless the status is 200; the error is then the manager's own sentence. */
GString *client_ask(const char *method, const char *address, GError **error);
json_t *client_json(const char *method, const char *address, GError **error);

static inline json_t *client_get(const char *address, GError **error)
{
	return client_json("GET", address, error);
}

/* Gives `take` each event of a stream, until it returns false. A stream that ends is an error. */
bool client_follow(const char *address, bool (*take)(const json_t *event), GError **error);
