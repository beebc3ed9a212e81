/* What a fabric that was read or generated, not discovered, is assumed to be like. */
#pragma once

#include "fabric/fabric.h"

/* "4xEDR" and the like, in any case. */
bool offline_parse_link(const char *word, struct link_mode *mode);

/*
 * Makes cabled ports Active, gives whatever is still zero (rates, MTUs, lanes, capacities) the
 * value that current hardware has, picks `home` if there is none, and indexes the LIDs.
 */
void offline_complete(struct fabric *fabric);
