#include "wire/opa_port.h"

enum { SPEEDS = SPEED_OPA_100G - SPEED_OPA_12G + 1, WIDTHS = 4 };

/* Counts from 1; 0 if none of the lowest `bits` is set. */
static unsigned highest(unsigned mask, unsigned bits)
{
	mask &= (1U << bits) - 1;
	return mask ? 32 - __builtin_clz(mask) : 0;
}

struct link_mode opa_link_mode(unsigned speeds, unsigned widths)
{
	unsigned speed = highest(speeds, SPEEDS);

	return (struct link_mode){ speed ? SPEED_OPA_12G + speed - 1 : SPEED_UNKNOWN,
				   highest(widths, WIDTHS) };
}

unsigned opa_speed_bit(enum link_speed speed)
{
	return speed >= SPEED_OPA_12G ? 1U << (speed - SPEED_OPA_12G) : 0;
}

unsigned opa_width_bit(unsigned width)
{
	return width >= 1 && width <= WIDTHS ? 1U << (width - 1) : 0;
}

struct link_mode opa_link_active(const uint8_t *port_info)
{
	static const wire_field downgraded[] = { OPA_PORT_TRANSMIT_WIDTH, OPA_PORT_RECEIVE_WIDTH };
	unsigned width = wire_get(port_info, OPA_PORT_WIDTH_ACTIVE);

	for (size_t i = 0; i < 2; i++) {
		unsigned now = wire_get(port_info, downgraded[i]);

		if (now && now < width)
			width = now;
	}
	return opa_link_mode(wire_get(port_info, OPA_PORT_SPEED_ACTIVE), width);
}

struct link_mode opa_link_supported(const uint8_t *port_info)
{
	return opa_link_mode(wire_get(port_info, OPA_PORT_SPEED_SUPPORTED),
			     wire_get(port_info, OPA_PORT_WIDTH_SUPPORTED));
}
