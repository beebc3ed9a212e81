/* An Omni-Path LID too wide for the umad header travels in a GID, behind this OUI. */
#pragma once

#include "wire/field.h"

enum { OPA_LID_OUI = 0x00066a, GID_OUI = WIRE_BYTES(8, 3), GID_LID = WIRE_BYTES(12, 4) };
