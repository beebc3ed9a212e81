/*
 * A queue pair of this program's own, to and from the SA. Through umad only one program on a port
 * could hear Reports. One thread at a time may use it.
 */
#pragma once

#include "opamgt/devices.h"

struct datagrams;

/* NULL, with errno set, if the device will not give one. */
struct datagrams *datagrams_open(const struct port_facts *facts);
void datagrams_close(struct datagrams *pair);

uint32_t datagrams_number(const struct datagrams *pair);

/* Sends to the manager that `facts` names, with its best P_Key, from now on. */
void datagrams_aim(struct datagrams *pair, const struct port_facts *facts);

/* At most IB_MAD_SIZE bytes. Like any datagram, it may be lost. */
void datagrams_send(struct datagrams *pair, const uint8_t *mad, size_t length);

/* When either of these two is readable, there may be something to take. */
int datagrams_arrival_fd(const struct datagrams *pair);
int datagrams_event_fd(const struct datagrams *pair);

/* Hands over all that has come. */
void datagrams_take(struct datagrams *pair,
		    void (*arrived)(void *context, uint32_t lid, const uint8_t *mad, size_t length),
		    void *context);

/* Whether the port has been told of something after which a manager may have forgotten it. */
bool datagrams_take_events(struct datagrams *pair);
