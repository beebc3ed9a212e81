#include "wire/link.h"

#include "wire/ib_smp.h"

static const struct {
	const char *name;
	uint32_t mbps, data_mbps; /* of one physical lane */
} speeds[SPEED_COUNT] = {
	[SPEED_UNKNOWN] = { "unknown", 0, 0 },
	[SPEED_SDR] = { "SDR", 2500, 2000 },
	[SPEED_DDR] = { "DDR", 5000, 4000 },
	[SPEED_QDR] = { "QDR", 10000, 8000 },
	[SPEED_FDR10] = { "FDR10", 10000, 10000 },
	[SPEED_FDR] = { "FDR", 14000, 13636 },
	[SPEED_EDR] = { "EDR", 25000, 25000 },
	[SPEED_HDR] = { "HDR", 50000, 50000 },
	[SPEED_NDR] = { "NDR", 100000, 100000 },
	[SPEED_XDR] = { "XDR", 200000, 200000 },
	[SPEED_OPA_12G] = { "12.5Gb", 12500, 12500 },
	[SPEED_OPA_25G] = { "25Gb", 25000, 25000 },
	[SPEED_OPA_50G] = { "50Gb", 50000, 50000 },
	[SPEED_OPA_100G] = { "100Gb", 100000, 100000 },
};

static const uint32_t rates[] = { 0,	  0,	  2500,	  10000,  30000,  5000,	 20000,
				  40000,  60000,  80000,  120000, 14000,  56000, 112000,
				  168000, 25000,  100000, 200000, 300000, 28000, 50000,
				  400000, 600000, 800000, 1200000 };

enum { RATE_CODES = sizeof rates / sizeof *rates, SLOWEST_RATE = 2 };

const char *link_speed_name(enum link_speed speed)
{
	return speeds[speed].name;
}

uint32_t link_mbps(struct link_mode mode)
{
	return speeds[mode.speed].mbps * mode.width;
}

uint32_t link_data_mbps(struct link_mode mode)
{
	return speeds[mode.speed].data_mbps * mode.width;
}

uint32_t rate_code_mbps(unsigned code)
{
	return code < RATE_CODES ? rates[code] : 0;
}

unsigned rate_code(uint32_t mbps)
{
	unsigned best = SLOWEST_RATE;

	for (unsigned code = SLOWEST_RATE; code < RATE_CODES; code++)
		if (rates[code] <= mbps && rates[code] > rates[best])
			best = code;
	return best;
}

unsigned mtu_bytes(enum mtu_code code)
{
	return code == MTU_10240 ? 10240 : 128U << code;
}

unsigned ib_lane_count(unsigned code)
{
	if (code <= 1)
		return 1;
	return code >= 5 ? 15 : 1U << (code - 1);
}

unsigned ib_lane_code(unsigned count)
{
	unsigned code = 5;

	while (code > 1 && ib_lane_count(code) > count)
		code--;
	return code;
}

static uint8_t widest(unsigned mask)
{
	static const uint8_t bits[] = { 8, 4, 2, 16, 1 }, widths[] = { 12, 8, 4, 2, 1 };

	for (size_t i = 0; i < sizeof bits; i++)
		if (mask & bits[i])
			return widths[i];
	return 0;
}

static int top_bit(unsigned mask)
{
	return 31 - __builtin_clz(mask);
}

/* Each generation of speeds has a field of its own, which counts only behind a capability bit. */
static uint8_t fastest(const uint8_t *end_port_info, unsigned base, unsigned ext, unsigned ext2)
{
	uint32_t capabilities = wire_get(end_port_info, IB_PORT_CAPABILITIES);
	unsigned more =
		capabilities & CAP_MASK2 ? wire_get(end_port_info, IB_PORT_CAPABILITIES2) : 0;

	if (more & CAP2_EXTENDED_SPEEDS2 && ext2 & 1)
		return SPEED_XDR;
	if (capabilities & CAP_EXTENDED_SPEEDS && ext)
		return SPEED_FDR + top_bit(ext);
	return base & 7 ? SPEED_SDR + top_bit(base & 7) : SPEED_UNKNOWN;
}

struct link_mode ib_link_active(const uint8_t *port_info, const uint8_t *end_port_info)
{
	return (struct link_mode){ fastest(end_port_info, wire_get(port_info, IB_PORT_SPEED_ACTIVE),
					   wire_get(port_info, IB_PORT_SPEED_EXT_ACTIVE),
					   wire_get(port_info, IB_PORT_SPEED_EXT2_ACTIVE)),
				   widest(wire_get(port_info, IB_PORT_WIDTH_ACTIVE)) };
}

struct link_mode ib_link_supported(const uint8_t *port_info, const uint8_t *end_port_info)
{
	return (struct link_mode){ fastest(end_port_info,
					   wire_get(port_info, IB_PORT_SPEED_SUPPORTED),
					   wire_get(port_info, IB_PORT_SPEED_EXT_SUPPORTED),
					   wire_get(port_info, IB_PORT_SPEED_EXT2_SUPPORTED)),
				   widest(wire_get(port_info, IB_PORT_WIDTH_SUPPORTED)) };
}
