/*
 * Omni-Path's out-of-band port: the SA and the PA over TCP, in the Fabric Executive's frames. Its
 * clients ask as the manager's own port, but may register nothing. The I/O is on the API's thread.
 */
#pragma once

#include "api/api.h"
#include "fabric/options.h"

struct pa;
struct executive;

/* Listens as the oob_ options say, or refuses what would be unsafe. api_free() frees it. */
struct executive *executive_open(struct api *api, struct pa *pa, const struct options *options,
				 GError **error);

/* Off the loop, once the API's thread has stopped. */
void executive_free(struct executive *executive);

/* On the loop. It goes to the clients that have asked nothing, and so cannot take it for a reply.
 */
void executive_tell(struct executive *executive, enum dialect dialect, const uint8_t *notice,
		    size_t size);
