/*
 * Cables that routes should keep off: drained for maintenance, or damped for misbehaving. Such a
 * cable stays Active and still carries what has no other way, so nobody is ever cut off by this.
 */
#pragma once

#include "manager/core.h"

/* One strike against a cable between switches. `what` completes "the link ... keeps". */
void shun_strike(struct manager *manager, port_id port, const char *what);

/* Lifts the dampings that have run out. */
void shun_expire(struct manager *manager);

/* The stage that sets each port's `shunned`. */
enum stage_result shun_apply(struct manager *manager);
