#include "mad/umad_choice.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "mad/memory.h"
#include "wire/ib_smp.h"

struct candidate {
	struct umad_endpoint at;
	uint64_t guid;
	bool ethernet, has_smi;
	int rank; /* Active, then cabled, then the rest */
};

void port_refusal_add(struct port_refusal *refusal, const char *format, ...)
{
	size_t used = strlen(refusal->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(refusal->text + used, sizeof refusal->text - used, format, arguments);
	va_end(arguments);
}

static struct candidate describe(const umad_port_t *port)
{
	struct candidate candidate = {
		.at.number = port->portnum,
		.guid = be64toh(port->port_guid),
		.ethernet = strcmp(port->link_layer, "Ethernet") == 0,
		.has_smi = !(be32toh(port->capmask) & CAP_SM_DISABLED),
		.rank = (port->state == PORT_ACTIVE) + (port->phys_state == PHYS_LINK_UP),
	};

	memcpy(candidate.at.device, port->ca_name, sizeof candidate.at.device - 1);
	return candidate;
}

/* umad_get_cas_names() stops at 32, which a host with virtual functions exceeds. */
static unsigned list_ports(struct candidate **found)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	unsigned count = 0;

	if (devices)
		umad_sort_ca_device_list(&devices, 0);
	for (const struct umad_device_node *each = devices; each; each = each->next) {
		umad_ca_t device;

		if (umad_get_ca(each->ca_name, &device) < 0)
			continue;
		*found = must_have(realloc(*found, (count + UMAD_CA_MAX_PORTS) * sizeof **found));
		for (int number = 0; number < UMAD_CA_MAX_PORTS; number++)
			if (device.ports[number])
				(*found)[count++] = describe(device.ports[number]);
		umad_release_ca(&device);
	}
	umad_free_ca_device_list(devices);
	return count;
}

/* The devices of a split port share its GUID. Returns the port itself if there is no other half. */
static const struct candidate *half(const struct candidate *port, bool smi,
				    const struct candidate *all, unsigned count)
{
	for (unsigned i = 0; i < count && port->has_smi != smi; i++)
		if (all[i].guid == port->guid && all[i].has_smi == smi && !all[i].ethernet)
			return &all[i];
	return port;
}

static const char *objection(const struct candidate *port, struct port_choice choice,
			     const struct candidate *all, unsigned count)
{
	if (port->ethernet)
		return "is an Ethernet port; if it should be InfiniBand, change its link type "
		       "(mlxconfig set LINK_TYPE_P1=IB) and reboot";
	if ((choice.guid && choice.guid != port->guid) ||
	    (choice.device && strcmp(choice.device, port->at.device) != 0) ||
	    (choice.number && (int)choice.number != port->at.number))
		return "is not the port that was asked for; name this one, or none";
	if (!half(port, true, all, count)->has_smi)
		return "may not send subnet management packets; use a physical function, or add "
		       "its SMI device (rdma dev add smi0 type SMI parent DEVICE)";
	return NULL;
}

bool umad_choose(struct port_choice choice, struct umad_chosen *chosen,
		 struct port_refusal *refusal)
{
	struct candidate *all = NULL;
	const struct candidate *best = NULL;
	unsigned count = umad_init() < 0 ? 0 : list_ports(&all);

	port_refusal_add(refusal, "found no InfiniBand or Omni-Path port to use");
	if (choice.guid)
		port_refusal_add(refusal, " with GUID 0x%016" PRIx64, choice.guid);
	if (!count)
		port_refusal_add(refusal, ": the kernel shows no RDMA device. Load the adapter's "
					  "driver and ib_umad, or try `weft sim run`");
	for (unsigned i = 0; i < count; i++) {
		const char *why = objection(&all[i], choice, all, count);

		if (why)
			port_refusal_add(refusal, "\n  %s port %d (0x%016" PRIx64 ") %s",
					 all[i].at.device, all[i].at.number, all[i].guid, why);
		else if (!best || all[i].rank > best->rank)
			best = &all[i];
	}
	bool found = best;

	if (found) {
		*chosen = (struct umad_chosen){ half(best, true, all, count)->at,
						half(best, false, all, count)->at, best->guid };
		refusal->text[0] = '\0';
	}
	free(all);
	return found;
}
