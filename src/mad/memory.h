/* Allocation that cannot fail, without GLib, which this folder must not bring into libraries. */
#pragma once

#include <stdlib.h>

static inline void *must_have(void *memory)
{
	if (!memory)
		abort();
	return memory;
}
