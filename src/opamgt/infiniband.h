/* Omni-Path's questions, put to an InfiniBand administrator, and its answers in Omni-Path's terms.
 */
#pragma once

#include "opamgt/sa.h"

bool infiniband_has(unsigned attribute);

/* As sa_ask(), for an attribute that InfiniBand has. */
OMGT_STATUS_T infiniband_ask(struct omgt_port *port, const struct question *question,
			     struct rows *rows);
