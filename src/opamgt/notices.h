/*
 * A port's subscriptions. From the first one on, a thread acknowledges Reports and keeps the SA
 * aware of each subscription: it asks again whenever the port hears of a new manager, and now and
 * then in case the port has heard nothing.
 */
#pragma once

struct notices;

/* Ends the subscriptions, waiting a little for the SA to agree. */
void notices_free(struct notices *notices);
