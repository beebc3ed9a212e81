/* InfiniBand's PortInfo: see struct manager_dialect. */
#pragma once

#include "manager/core.h"

uint32_t ib_port_modifier(const struct manager *manager, port_id port);
void ib_decode_port(struct manager *manager, port_id port, const uint8_t *info);
/* The data lanes that a port has, or will have once it is armed. */
unsigned ib_lanes_wanted(const struct manager *manager, port_id port);

bool ib_want_link(struct manager *manager, port_id port, uint8_t *info);
void ib_prepare_set(uint8_t *info);
