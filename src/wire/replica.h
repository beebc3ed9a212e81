/* How a Weft standby copies its master's state: Gets of a vendor class, a piece at a time. It
 * offers what the master lacks in Sets. */
#pragma once

#include "wire/mad.h"

enum { CLASS_REPLICA = 0x4f, REPLICA_CLASS_VERSION = 1 };
enum { ATTR_REPLICA_IMAGE = 0x10, ATTR_REPLICA_OFFER = 0x11 };
enum { OPENIB_OUI = 0x001405 };

/* The modifier is the offset of the piece. */
enum {
	REPLICA_OUI = WIRE_BYTES(37, 3),
	REPLICA_SM_KEY = WIRE_BYTES(40, 8),
	REPLICA_SERIAL = WIRE_BYTES(48, 8), /* of the image or the offer; never 0 */
	REPLICA_SIZE = WIRE_BYTES(56, 4),
	/* The sizes of the image's first two parts; the manager's follows. */
	REPLICA_ADMIN_SIZE = WIRE_BYTES(60, 4),
	REPLICA_CARGO_SIZE = WIRE_BYTES(64, 4),
	REPLICA_PIECE = WIRE_BYTES(68, 188),
};
