#pragma once

#include "dapl/object.h"

/* The provider that the registry last loaded under a name, or NULL. */
struct provider *provider_find(const char *name);
