/* A port of a simulated node for code in the same process, as tests on virtual time need. */
#pragma once

#include "mad/port.h"
#include "sim/sim.h"

/*
 * `port` is an end port. Several may be open on one, and they share its kernel as processes do.
 * Close it with its `close` operation, before the simulator is freed.
 */
struct mad_port *sim_open_port(struct sim *sim, port_id port);
