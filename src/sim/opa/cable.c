/* CableInfo: every cable is the same passive copper QSFP28, with a serial number of its own. */
#include <stdio.h>

#include "sim/opa/opa.h"

enum { QSFP28 = 0x11, NO_CONNECTOR = 0x23, PASSIVE_COPPER = 0xa, METRES = 2 };
enum { RATE_ELSEWHERE = 0xff, RATE_25G = 103, CERTIFIED = 0xab, CERTIFIED_4X25G = 2 };

static void put_text(uint8_t *page, wire_field field, const char *text)
{
	memset(page + wire_offset(field), ' ', wire_size(field));
	memcpy(page + wire_offset(field), text, strnlen(text, wire_size(field)));
}

static void put_checksum(uint8_t *page, size_t first, wire_field checksum)
{
	unsigned sum = 0;

	for (size_t i = first; i < wire_offset(checksum); i++)
		sum += page[i];
	wire_set(page, checksum, sum);
}

static void put_identity(uint8_t *page, uint32_t serial)
{
	char number[16];

	snprintf(number, sizeof number, "SIM%08u", serial);
	wire_set(page, OPA_CABLE_IDENTIFIER, QSFP28);
	wire_set(page, OPA_CABLE_CONNECTOR, NO_CONNECTOR);
	wire_set(page, OPA_CABLE_RATE_LOW, RATE_ELSEWHERE);
	wire_set(page, OPA_CABLE_RATE_HIGH, RATE_25G);
	wire_set(page, OPA_CABLE_METRES, METRES);
	wire_set(page, OPA_CABLE_TECHNOLOGY, PASSIVE_COPPER);
	wire_set(page, OPA_CABLE_CERTIFIED, CERTIFIED);
	wire_set(page, OPA_CABLE_CERTIFIED_RATE, CERTIFIED_4X25G);
	put_text(page, OPA_CABLE_VENDOR, "Weft");
	put_text(page, OPA_CABLE_PART, "SIMULATED-2M");
	put_text(page, OPA_CABLE_REVISION, "01");
	put_text(page, OPA_CABLE_SERIAL, number);
	put_text(page, OPA_CABLE_DATE, "200101");
	put_checksum(page, 0, OPA_CABLE_BASE_CHECKSUM);
	put_checksum(page, wire_offset(OPA_CABLE_BASE_CHECKSUM) + 1, OPA_CABLE_EXTENDED_CHECKSUM);
}

/* Stock tools ask every port, so one without a cable is no breach. */
unsigned sim_opa_get_cable(struct sim_request *request)
{
	bool is_switch = sim_request_node(request)->type == NODE_SWITCH;
	port_id port = sim_request_port(
		request, is_switch ? opa_mod_get(request->modifier, OPA_MOD_PORT) : 0);
	size_t address = opa_mod_get(request->modifier, OPA_MOD_CABLE_ADDRESS);
	size_t size = opa_mod_get(request->modifier, OPA_MOD_CABLE_LAST) + 1;
	size_t offset = address % OPA_CABLE_PAGE_SIZE;
	uint8_t page[OPA_CABLE_PAGE_SIZE] = { 0 };
	const struct sim_port *state;

	if (port == NO_PORT || offset + size > OPA_CABLE_PAGE_SIZE)
		return sim_refuse(request, request->end,
				  "the modifier %#x names no port, or crosses a page",
				  request->modifier);
	if (sim_opa_answer_size(request, size) || sim_opa_is_port0(request->sim, port))
		return STATUS_BAD_VALUE;
	state = &request->sim->ports[port];
	if (state->cable == NO_PORT || state->unplugged)
		return STATUS_BAD_ATTRIBUTE;
	if (address < OPA_CABLE_IDENTITY_PAGE)
		wire_set(page, OPA_CABLE_IDENTIFIER, QSFP28);
	else if (address - offset == OPA_CABLE_IDENTITY_PAGE)
		put_identity(page, MIN(port, state->cable));
	memcpy(request->data, page + offset, size);
	return 0;
}
