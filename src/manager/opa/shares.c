/* How the lanes of a cable share its time, and the buffer at its far end. */
#include "manager/opa/lanes.h"

enum { WEIGHT_BYTES = 64, HEADER_BYTES = 128, MANAGEMENT_PACKETS = 2 };

/* What is sent while a credit returns: beside the data with the short CRC, else in a packet. */
enum { SIDEBAND_RETURN_BYTES = 2304, PACKET_RETURN_BYTES = 4224 };

static unsigned divide_up(unsigned value, unsigned by)
{
	return (value + by - 1) / by;
}

static void put_entry(uint8_t *out, unsigned index, unsigned lane, unsigned weight)
{
	wire_set(out, wire_item(OPA_ARBITRATION_ENTRY, index), lane << 8 | weight);
}

static void fill_high(const struct opa_cable *cable, unsigned capacity, uint8_t *out)
{
	unsigned count = 0;

	for (unsigned lane = 0; lane < cable->lane_count && count < capacity; lane++)
		if (cable->lanes[lane].mtu && cable->lanes[lane].high_priority)
			put_entry(out, count++, lane, mtu_bytes(cable->mtu) / WEIGHT_BYTES);
}

/*
 * An entry lets at least one whole packet pass, so a larger share takes more entries rather than
 * more weight. Each entry goes to the lane that is furthest behind, which also spreads them out.
 */
static void fill_low(const struct opa_cable *cable, unsigned capacity, uint8_t *out)
{
	unsigned share[OPA_DATA_LANES] = { 0 }, entries[OPA_DATA_LANES] = { 0 }, sharing = 0;

	for (unsigned lane = 0; lane < cable->lane_count; lane++) {
		if (cable->lanes[lane].mtu && !cable->lanes[lane].high_priority) {
			share[lane] = MAX(cable->lanes[lane].bandwidth, 1);
			sharing++;
		}
	}
	for (unsigned i = 0; i < (sharing > 1 ? capacity : MIN(sharing, capacity)); i++) {
		unsigned next = OPA_DATA_LANES;

		for (unsigned lane = 0; lane < cable->lane_count; lane++) {
			if (!share[lane] || (i < sharing && entries[lane]))
				continue;
			if (next == OPA_DATA_LANES || (2 * entries[lane] + 1) * share[next] <
							      (2 * entries[next] + 1) * share[lane])
				next = lane;
		}
		entries[next]++;
		put_entry(out, i, next, mtu_bytes(cable->mtu) / WEIGHT_BYTES);
	}
}

static void fill_matrix(const struct opa_cable *cable, uint8_t *out)
{
	for (unsigned lane = 0; lane < cable->lane_count; lane++) {
		uint32_t victims = 0;

		for (unsigned other = 0; other < cable->lane_count; other++)
			if (cable->lanes[other].mtu &&
			    cable->lanes[other].preempt_rank < cable->lanes[lane].preempt_rank)
				victims |= 1U << other;
		wire_set(out, wire_item(OPA_ARBITRATION_MATRIX_ENTRY, lane), victims);
	}
}

void opa_arbitration(const struct opa_cable *cable, const uint8_t *info,
		     enum opa_arbitration_section section,
		     uint8_t out[OPA_ARBITRATION_SECTION_SIZE])
{
	memset(out, 0, OPA_ARBITRATION_SECTION_SIZE);
	if (section == OPA_ARBITRATION_LOW)
		fill_low(cable,
			 MIN(wire_get(info, OPA_PORT_ARBITRATION_LOW_CAP), OPA_ARBITRATION_ENTRIES),
			 out);
	else if (section == OPA_ARBITRATION_HIGH)
		fill_high(cable, wire_get(info, OPA_PORT_ARBITRATION_HIGH_CAP), out);
	else if (section == OPA_ARBITRATION_MATRIX)
		fill_matrix(cable, out);
}

static unsigned wire_depth(const uint8_t *info)
{
	return wire_get(info, OPA_PORT_REPLAY_WIRE_HIGH) << 8 |
	       wire_get(info, OPA_PORT_REPLAY_WIRE);
}

/* What a sender at full rate has on its way before the first credit is back. */
static unsigned round_trip_bytes(const uint8_t *info, const uint8_t *neighbor_info)
{
	unsigned replay = wire_get(info, OPA_PORT_REPLAY_BUFFER_HIGH) << 8 |
			  wire_get(info, OPA_PORT_REPLAY_BUFFER);
	unsigned wire = MAX(wire_depth(info), wire_depth(neighbor_info));

	return MIN(wire, replay) * OPA_TRANSFER_PACKET_SIZE +
	       (wire_get(info, OPA_PORT_CRC_ACTIVE) == OPA_CRC_14 ? SIDEBAND_RETURN_BYTES
								  : PACKET_RETURN_BYTES);
}

/* The last resort: management keeps its own room, and the data lanes have the rest among them. */
static void share_all(const unsigned *packet, unsigned space, bool shares, unsigned used,
		      uint8_t *out)
{
	unsigned own = MIN(packet[OPA_MANAGEMENT_LANE], space / 2), rest = space - own;

	wire_set(out, opa_buffer_dedicated(OPA_MANAGEMENT_LANE), own);
	wire_set(out, OPA_BUFFER_SHARED_TOTAL, shares ? rest : 0);
	for (unsigned lane = 0; lane < OPA_DATA_LANES; lane++)
		if (packet[lane])
			wire_set(out, shares ? opa_buffer_shared(lane) : opa_buffer_dedicated(lane),
				 shares ? rest : rest / (used - 1));
}

/*
 * Each lane in use has room for a packet of its own, and then for a round trip, as far as the
 * buffer goes. The rest is shared, or handed out evenly where the neighbour cannot share.
 */
bool opa_buffers(const struct opa_cable *cable, const uint8_t *info, const uint8_t *neighbor_info,
		 bool neighbor_shares, uint8_t out[OPA_BUFFER_CONTROL_SIZE])
{
	unsigned unit = 8U << wire_get(neighbor_info, OPA_PORT_ALLOCATION_UNIT);
	unsigned space = wire_get(neighbor_info, OPA_PORT_BUFFER_SPACE);
	unsigned packet[OPA_MANAGEMENT_LANE + 1] = { 0 }, needed, used = 1, extra;

	packet[OPA_MANAGEMENT_LANE] =
		divide_up(MANAGEMENT_PACKETS * (OPA_MAD_SIZE + HEADER_BYTES), unit);
	needed = packet[OPA_MANAGEMENT_LANE];
	for (unsigned lane = 0; lane < cable->lane_count; lane++) {
		if (cable->lanes[lane].mtu) {
			packet[lane] =
				divide_up(mtu_bytes(cable->lanes[lane].mtu) + HEADER_BYTES, unit);
			needed += packet[lane];
			used++;
		}
	}
	memset(out, 0, OPA_BUFFER_CONTROL_SIZE);
	if (needed > space) {
		share_all(packet, space, neighbor_shares, used, out);
		return false;
	}
	extra = (space - needed) / used;
	if (neighbor_shares)
		extra = MIN(extra, divide_up(round_trip_bytes(info, neighbor_info), unit));
	space = neighbor_shares ? space - needed - used * extra : 0;
	wire_set(out, OPA_BUFFER_SHARED_TOTAL, space);
	for (unsigned lane = 0; lane <= OPA_MANAGEMENT_LANE; lane++) {
		if (packet[lane]) {
			wire_set(out, opa_buffer_dedicated(lane), packet[lane] + extra);
			wire_set(out, opa_buffer_shared(lane), space);
		}
	}
	return true;
}
