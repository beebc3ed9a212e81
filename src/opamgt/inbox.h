/* Notices that have come and have not been collected. Any thread may use it. */
#pragma once

#include "opamgt/exchange.h"

/* What one call of omgt_sa_get_notice_report() gives. */
struct letter {
	OMGT_STATUS_T status;
	STL_NOTICE *notice; /* in host order; only on success */
	size_t length;
	void *context;
};

/* A Report in either dialect as a letter. One that is malformed is an error. */
struct letter letter_of_report(const uint8_t *mad, size_t length);

struct inbox;

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);

/* Takes over the notice. When the inbox is full, one overrun stands for all that is lost. */
void inbox_put(struct inbox *inbox, struct letter letter);

/* A signal ends the wait with an error, so that a program can act on it. */
struct letter inbox_take(struct inbox *inbox, int64_t deadline);
