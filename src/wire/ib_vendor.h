/* Mellanox's vendor class, as far as vendstat shows it. */
#pragma once

#include "wire/mad.h"

enum { CLASS_MELLANOX = 0x0a, MELLANOX_CLASS_VERSION = 1, ATTR_MELLANOX_GENERAL_INFO = 0x17 };

/* Of the data that follows the common header; its first eight bytes are a key. */
enum {
	MELLANOX_GENERAL_REVISION = WIRE_BYTES(8, 2),
	MELLANOX_GENERAL_DEVICE_ID = WIRE_BYTES(10, 2),
	MELLANOX_GENERAL_BOARD_ID = WIRE_BYTES(56, 16),
};
