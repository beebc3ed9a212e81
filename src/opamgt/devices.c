#include "opamgt/devices.h"

#include <endian.h>

#include "opamgt/in_band.h"
#include "wire/smp.h"

static int find_key(const umad_port_t *port, uint16_t key)
{
	for (unsigned i = 0; i < port->pkeys_size; i++)
		if (port->pkeys[i] == key)
			return (int)i;
	return NO_PKEY;
}

static struct port_facts describe(const umad_port_t *port)
{
	struct port_facts facts = {
		.number = port->portnum,
		.sm_sl = port->sm_sl,
		.state = port->state,
		.lid = port->base_lid,
		.sm_lid = port->sm_lid,
		.guid = be64toh(port->port_guid),
		.prefix = be64toh(port->gid_prefix),
		.full_key = find_key(port, PKEY_FULL_MEMBER | PKEY_DEFAULT),
		.limited_key = find_key(port, PKEY_DEFAULT),
	};

	memcpy(facts.device, port->ca_name, sizeof facts.device - 1);
	return facts;
}

static bool fits(const umad_port_t *port, struct port_wish wish)
{
	return port && strcmp(port->link_layer, "Ethernet") != 0 &&
	       (!wish.number || (int)wish.number == port->portnum) &&
	       (!wish.guid || wish.guid == be64toh(port->port_guid));
}

/* Replaces `best`, whose state is 0 at first, with a better port of this device. */
static void improve(const char *name, struct port_wish wish, struct port_facts *best)
{
	umad_ca_t device;

	if (strlen(name) >= UMAD_CA_NAME_LEN || umad_get_ca(name, &device) < 0)
		return;
	for (int number = 0; number < UMAD_CA_MAX_PORTS && best->state != PORT_ACTIVE; number++) {
		const umad_port_t *port = device.ports[number];

		if (fits(port, wish) && (!best->state || port->state == PORT_ACTIVE))
			*best = describe(port);
	}
	umad_release_ca(&device);
}

static unsigned list_unsorted(device_name *names)
{
	int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);

	return count > 0 ? count : 0;
}

static bool is_omni_path(const struct port_facts *facts)
{
	struct in_band *link = in_band_open(facts);
	bool found = link && in_band_probe(link, facts) == DIALECT_OPA;

	in_band_close(link);
	return found;
}

static unsigned sort_by_dialect(device_name *names, unsigned count)
{
	device_name others[UMAD_MAX_DEVICES];
	unsigned first = 0, last = 0;

	for (unsigned i = 0; i < count; i++) {
		struct port_facts facts = { 0 };

		improve(names[i], (struct port_wish){ 0 }, &facts);
		if (facts.state)
			memmove(count > 1 && is_omni_path(&facts) ? names[first++] : others[last++],
				names[i], sizeof *names);
	}
	memcpy(names + first, others, last * sizeof *names);
	return first + last;
}

unsigned devices_list(device_name *names)
{
	return sort_by_dialect(names, list_unsorted(names));
}

bool devices_find(struct port_wish wish, struct port_facts *facts)
{
	device_name names[UMAD_MAX_DEVICES];

	*facts = (struct port_facts){ 0 };
	if (wish.device) {
		improve(wish.device, wish, facts);
		return facts->state;
	}
	unsigned count = list_unsorted(names);

	if (count > 1 && !wish.guid)
		count = sort_by_dialect(names, count);
	for (unsigned i = 0; i < count && facts->state != PORT_ACTIVE; i++)
		if (!wish.device_number || wish.device_number == i + 1)
			improve(names[i], wish, facts);
	return facts->state;
}

void devices_refresh(struct port_facts *facts)
{
	umad_port_t port;

	if (umad_get_port(facts->device, facts->number, &port) < 0) {
		facts->state = PORT_DOWN;
		return;
	}
	*facts = describe(&port);
	umad_release_port(&port);
}

OMGT_STATUS_T omgt_get_hfi_names(char hfis[][UMAD_CA_NAME_LEN], int32_t max, int32_t *hfi_count)
{
	device_name names[UMAD_MAX_DEVICES];

	if (!hfis || max <= 0)
		return OMGT_STATUS_INVALID_PARAMETER;
	int32_t found = (int32_t)devices_list(names), count = MIN(found, max);

	memcpy(hfis, names, count * sizeof *names);
	if (hfi_count)
		*hfi_count = count;
	return count ? OMGT_STATUS_SUCCESS : OMGT_STATUS_NOT_FOUND;
}
