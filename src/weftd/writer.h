/* A thread for disk writes, so that no disk holds up the loop. Chores are done in order. */
#pragma once

#include "fabric/journal.h"
#include "mad/loop.h"

struct chore {
	/* Off the loop. An error is logged. */
	bool (*work)(void *context, void *data, GError **error);
	void (*done)(void *context, bool succeeded); /* optional, on the loop */
	void *context, *data;
	GDestroyNotify free_data; /* optional */
};

struct writer *writer_new(struct loop *loop, struct journal *journal);

/* Waits for what is being written. Call it off the loop. */
void writer_free(struct writer *writer);

void writer_add(struct writer *writer, struct chore chore);
bool writer_is_behind(struct writer *writer);
