/* Questions to the subnet administrator. */
#pragma once

#include "opamgt/port.h"
#include "opamgt/shape.h"

#include "wire/sa.h"

/* In the wire's byte order. */
struct question {
	enum dialect format;
	enum mad_method method;
	unsigned attribute;
	uint64_t mask;
	uint8_t *record;
	size_t size;	    /* of `record` */
	size_t answer_size; /* of each record that comes back */
};

/* On failure there are no rows. */
OMGT_STATUS_T sa_ask(struct omgt_port *port, const struct question *question, struct rows *rows);

/* Finds out quickly whether the SA is there, and sets the port's state for it. */
OMGT_STATUS_T sa_probe(struct omgt_port *port);
