/* The text of `weft status`, which `weft demo` prints too. */
#pragma once

#include <jansson.h>

void status_print(const json_t *report);
