/* Files that we write: after a crash each is the old one or the new one, never a part of either. */
#pragma once

#include <stdio.h>

#include "fabric/error.h"

/* Atomic, and on disk before it returns. `mode` is as for open(). */
bool output_save(const char *path, const void *data, size_t size, int mode, GError **error);

/*
 * The same for what is too large to build in memory: print to `stream`, then call output_close().
 * The path "-" is standard output; a device or a pipe is written in place.
 */
struct output {
	FILE *stream;
	char *path;
	char *temporary; /* NULL when writing in place */
};

bool output_open(struct output *output, const char *path, GError **error);
bool output_close(struct output *output, GError **error);
