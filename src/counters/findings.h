/* What the counters mean, in words. It remembers the few ports that have had trouble lately. */
#pragma once

#include "counters/image.h"

struct findings;

/* A line for the journal, which is written on the loop. */
struct remark {
	enum journal_level level;
	const char *kind;
	char *text;
};

struct findings *findings_new(void);
void findings_free(struct findings *findings);

/* Off the loop. Gives the image its findings, and returns what is news as an array of remarks. */
GArray *findings_draw(struct findings *findings, struct counter_image *image);
