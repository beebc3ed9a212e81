/*
 * Requests and notices through a Fabric Executive, on one TCP connection each. A connection that
 * fails is made again when it is next needed. Threads take turns, since servers answer in order.
 */
#pragma once

#include <sys/socket.h>

#include "opamgt/exchange.h"

struct out_of_band;

/* NULL if it cannot connect, with the reason in the port's log. */
struct out_of_band *out_of_band_open(struct omgt_port *port, const struct omgt_oob_input *input);
void out_of_band_close(struct out_of_band *link);

const struct sockaddr *out_of_band_peer(const struct out_of_band *link);

/* `reply` is set only on success. */
OMGT_STATUS_T out_of_band_ask(struct out_of_band *link, const struct mad_packet *request,
			      struct mad_patience patience, struct reply *reply);

/* The next Report. */
OMGT_STATUS_T out_of_band_listen(struct out_of_band *link, int64_t deadline, struct reply *report);
