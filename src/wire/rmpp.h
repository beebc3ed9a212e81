/* The classes whose messages may span packets, and where their data starts. */
#pragma once

#include "wire/sa.h"

enum {
	CLASS_DEVICE_MANAGEMENT = 0x06,
	CLASS_DEVICE_ADMINISTRATION = 0x10,
	CLASS_BOOT_INFORMATION = 0x12,
	CLASS_FIRST_WITH_OUI = 0x30,
	CLASS_LAST_WITH_OUI = 0x4f,
};

enum { VENDOR_OUI = WIRE_BYTES(37, 3), VENDOR_HEADER_SIZE = 40, DEVICE_HEADER_SIZE = 64 };

enum rmpp_status {
	RMPP_NO_RESOURCES = 1,
	RMPP_TOOK_TOO_LONG = 118,
	RMPP_BAD_SEGMENT = 120,
	RMPP_BAD_TYPE = 121,
	RMPP_WINDOW_TOO_SMALL = 122,
	RMPP_SEGMENT_TOO_BIG = 123,
	RMPP_BAD_STATUS = 124,
	RMPP_BAD_VERSION = 125,
	RMPP_LAST_STATUS = 127,
};

static inline bool mad_class_has_oui(unsigned mad_class)
{
	return mad_class >= CLASS_FIRST_WITH_OUI && mad_class <= CLASS_LAST_WITH_OUI;
}

/*
 * The bytes that every segment repeats, as Linux counts them; 0 if the class has no RMPP. It takes
 * Omni-Path's performance administrator for a plain vendor class, though its header is the SA's.
 */
static inline size_t rmpp_header_size(unsigned mad_class)
{
	switch (mad_class) {
	case CLASS_SA:
		return SA_HEADER_SIZE;
	case CLASS_DEVICE_MANAGEMENT:
	case CLASS_DEVICE_ADMINISTRATION:
	case CLASS_BOOT_INFORMATION:
		return DEVICE_HEADER_SIZE;
	default:
		return mad_class_has_oui(mad_class) ? VENDOR_HEADER_SIZE : 0;
	}
}

static inline bool rmpp_is_active(const uint8_t *mad)
{
	return rmpp_header_size(wire_get(mad, MAD_CLASS)) &&
	       wire_get(mad, RMPP_FLAGS) & RMPP_ACTIVE;
}
