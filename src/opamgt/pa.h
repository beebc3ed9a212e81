/* Questions to the performance administrator. */
#pragma once

#include "opamgt/port.h"
#include "opamgt/shape.h"

/* Finds the PA by its service record, and sets the port's state for it. */
bool pa_locate(struct omgt_port *port);

struct pa_question {
	enum mad_method method;
	unsigned attribute;
	const struct shape *asked; /* NULL if nothing is sent */
	const struct shape *answer;
};

/* `request` and the results are in host order. Free `*records`. */
OMGT_STATUS_T pa_ask_all(struct omgt_port *port, struct pa_question question, const void *request,
			 uint32_t *count, void **records);

/* `record` may be `request`, or NULL. */
OMGT_STATUS_T pa_ask_one(struct omgt_port *port, struct pa_question question, const void *request,
			 void *record);
