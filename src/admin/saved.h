/* For building what admin_import() takes. */
#pragma once

#include <glib.h>

#include "wire/sa_saved.h"

GByteArray *saved_begin(void);

/* Zeroed but for its kind and port. It moves with the next entry. */
uint8_t *saved_begin_entry(GByteArray *out, enum saved_kind kind, uint64_t port_guid);

GBytes *saved_finish(GByteArray *out);
