/* Addresses and agents in libibumad's terms. */
#pragma once

#include <infiniband/umad.h>

#include "mad/port.h"

struct mad_address umad_io_address(struct ib_user_mad *umad);

/* With `wide_lids`, a LID beyond InfiniBand's unicast range travels in a GID. */
void umad_io_set_address(struct ib_user_mad *umad, const struct mad_address *to, bool wide_lids);

/* Returns 0 or a positive errno. */
int umad_io_register(int fd, const struct mad_service *service, int *id);
