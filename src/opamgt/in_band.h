/*
 * Requests through a umad device, from any number of threads at once.
 *
 * There is no receiving thread to start, stop or hand packets over from. One of the callers that
 * are waiting reads the descriptor for all, and wakes another to take over when its own reply is
 * in.
 */
#pragma once

#include "opamgt/devices.h"
#include "opamgt/exchange.h"

struct in_band;

/* NULL, with errno set, if the device will not open. */
struct in_band *in_band_open(const struct port_facts *facts);
void in_band_close(struct in_band *link);

/* Asks the adapter itself. One that does not say is InfiniBand, such as a virtual function. */
enum dialect in_band_probe(struct in_band *link, const struct port_facts *facts);

/* Gives `request`, of at most OPA_MAD_SIZE bytes, a TID. `reply` is set only on success. */
OMGT_STATUS_T in_band_ask(struct in_band *link, const struct mad_packet *request,
			  struct mad_patience patience, struct reply *reply);
