/* An open port, in band or out of band. Any thread may use it until it is closed. */
#pragma once

#include "opamgt/abi.h"

#include <stdatomic.h>
#include <syslog.h>

#include "opamgt/devices.h"
#include "opamgt/exchange.h"

enum service { SERVICE_SA, SERVICE_PA, SERVICE_COUNT };

/* What a call gives for something that the port's fabric does not have. */
enum { STATUS_UNSUPPORTED = OMGT_STATUS_INVALID_OPERATION };

struct omgt_port {
	uint64_t serial;
	struct in_band *in_band; /* one of these two */
	struct out_of_band *out_of_band;
	_Atomic(enum dialect) dialect; /* out of band, Omni-Path until the server says otherwise */
	_Atomic(FILE *) errors, trace;
	atomic_int timeout_ms, retries;
	atomic_int states[SERVICE_COUNT];
	atomic_uint mad_statuses[SERVICE_COUNT];
	pthread_mutex_t lock; /* over all that follows */
	struct port_facts facts;
	int64_t facts_read;
	uint32_t pa_lid;
	uint8_t pa_sl;
	struct notices *notices; /* made when first needed */
};

/* Queries trust what was read this lately, unless they fail. */
enum { FACTS_FRESH = 0, FACTS_RECENT_MS = 1000 };

struct port_facts port_facts(struct omgt_port *port, int age_limit_ms);

struct mad_patience port_patience(struct omgt_port *port);

/*
 * Sends an SA or PA request. A reply is given only if it has a whole header, is of the kind that
 * was asked for and has the status 0; any other is an error.
 */
OMGT_STATUS_T port_ask(struct omgt_port *port, enum service service,
		       const struct mad_packet *request, struct mad_patience patience,
		       struct reply *reply);

/* A thread is told the status of its own last request, whatever other threads have done since. */
void port_set_mad_status(struct omgt_port *port, enum service service, unsigned status);
unsigned port_mad_status(struct omgt_port *port, enum service service);

/* Records and logs that the fabric lacks `what`, and returns STATUS_UNSUPPORTED. */
OMGT_STATUS_T port_unsupported(struct omgt_port *port, enum service service, const char *what);

void port_log(FILE *file, int priority, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define port_error(port, ...) port_log((port)->errors, LOG_ERR, __VA_ARGS__)
#define port_trace(port, ...) port_log((port)->trace, LOG_INFO, __VA_ARGS__)
