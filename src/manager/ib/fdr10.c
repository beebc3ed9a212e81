/*
 * Mellanox's FDR10, which PortInfo shows as QDR. Only links that read as QDR are asked about: one
 * that is faster has no use for it, and one that is slower cannot be running it.
 */
#include "manager/ib/settings.h"
#include "manager/settings.h"
#include "wire/ib_smp.h"

enum { FDR10_IGNORE, FDR10_ENABLE, FDR10_DISABLE };
enum { BULL = 0x119f };

/* Other devices may use the same attribute for something else. Vendor 0 is any. */
static const struct {
	uint32_t vendor;
	uint16_t first, last;
} devices[] = {
	{ 0, 0x1003, 0x101b },	  { 0, 0xa2d2, 0xa2d2 },    { 0, 0xc738, 0xc73b },
	{ 0, 0xc839, 0xc839 },	  { 0, 0xcb20, 0xcb20 },    { 0, 0xcf08, 0xcf09 },
	{ 0, 0xd2f0, 0xd2f0 },	  { BULL, 0x1b02, 0x1b02 }, { BULL, 0x1b33, 0x1b33 },
	{ BULL, 0x1b40, 0x1b41 }, { BULL, 0x1b50, 0x1b50 }, { BULL, 0x1b60, 0x1b61 },
	{ BULL, 0x1b73, 0x1b73 }, { BULL, 0x1b83, 0x1b83 }, { BULL, 0x1b93, 0x1b94 },
	{ BULL, 0x1ba0, 0x1ba0 }, { BULL, 0x1bb4, 0x1bb5 }, { BULL, 0x1bc4, 0x1bc6 },
	{ BULL, 0x1bd0, 0x1bd5 }, { BULL, 0x1bf0, 0x1bf0 },
};

static bool knows_fdr10(const struct node *node)
{
	for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
		if ((!devices[i].vendor || devices[i].vendor == node->vendor_id) &&
		    node->device_id >= devices[i].first && node->device_id <= devices[i].last)
			return true;
	return false;
}

static void correct_speeds(struct port *port, const uint8_t *info)
{
	if (port->link.speed == SPEED_QDR &&
	    wire_get(info, MELLANOX_PORT_SPEED_ACTIVE) & MELLANOX_FDR10)
		port->link.speed = SPEED_FDR10;
	if (port->best.speed == SPEED_QDR &&
	    wire_get(info, MELLANOX_PORT_SPEED_SUPPORTED) & MELLANOX_FDR10)
		port->best.speed = SPEED_FDR10;
}

/* A port that will not say has no FDR10. */
static void on_read(struct manager *manager, const struct answer *answer)
{
	static const uint8_t none[IB_SMP_DATA_SIZE];
	const uint8_t *info = answer->data && !answer->status ? answer->data : none;

	held_set(manager->fabric, answer->ask->port, HELD_MELLANOX_PORT_INFO, info, sizeof(none));
	correct_speeds(&manager->fabric->ports[answer->ask->port], info);
}

void ib_decode_fdr10(struct manager *manager, port_id id)
{
	struct port *port = &manager->fabric->ports[id];
	const uint8_t *info = held_get(manager->fabric, id, HELD_MELLANOX_PORT_INFO, NULL);

	if (manager->options->fdr10 == FDR10_IGNORE || !port->number || port->state < PORT_INIT ||
	    port->link.speed != SPEED_QDR || !knows_fdr10(port_node(manager->fabric, id)))
		return;
	if (info)
		correct_speeds(port, info);
	else
		ask_send(manager, &(struct ask){ id, METHOD_GET, ATTR_MELLANOX_PORT_INFO,
						 port->number, .done = on_read, .optional = true });
}

static uint32_t modifier(const struct manager *manager, port_id port, G_GNUC_UNUSED unsigned block)
{
	return manager->fabric->ports[port].number;
}

/* It takes effect when the link next trains. */
static size_t want(struct manager *manager, G_GNUC_UNUSED port_id port, const uint8_t *held,
		   G_GNUC_UNUSED size_t held_size, uint8_t *wanted)
{
	unsigned enabled = manager->options->fdr10 == FDR10_ENABLE ? MELLANOX_FDR10 : 0;

	if (!held || !(wire_get(held, MELLANOX_PORT_SPEED_SUPPORTED) & MELLANOX_FDR10) ||
	    (wire_get(held, MELLANOX_PORT_SPEED_ENABLED) & MELLANOX_FDR10) == enabled)
		return 0;
	memcpy(wanted, held, IB_SMP_DATA_SIZE);
	wire_set(wanted, MELLANOX_PORT_STATE_CHANGE_ENABLE, 1);
	wire_set(wanted, MELLANOX_PORT_SPEED_ENABLED, enabled);
	return IB_SMP_DATA_SIZE;
}

void ib_write_fdr10(struct manager *manager, port_id port)
{
	static const struct setting setting = {
		"FDR10 setting",
		HELD_MELLANOX_PORT_INFO,
		ATTR_MELLANOX_PORT_INFO,
		IB_SMP_DATA_SIZE,
		modifier,
		.want = want,
		.optional = true,
	};

	if ((manager->options->fdr10 == FDR10_ENABLE || manager->options->fdr10 == FDR10_DISABLE) &&
	    held_get(manager->fabric, port, HELD_MELLANOX_PORT_INFO, NULL))
		setting_apply(manager, port, &setting);
}
