/*
 * P_Key tables, and enforcement on the switch ports that face hosts.
 *
 * A site with no partitions has nothing to enforce, and no stray key could let a port reach more
 * than it may. There an end port costs one packet, to see that it has the default key, and a switch
 * port none, unless an earlier manager left it enforcing.
 */
#include "manager/ib/settings.h"
#include "manager/pkeys.h"
#include "manager/settings.h"
#include "wire/ib_smp.h"

static bool has_no_partitions(const struct policy *policy)
{
	const struct partition *standard = policy->partitions->pdata[0];

	if (policy->partitions->len > 1 || standard->origin.file)
		return false;
	for (unsigned i = 0; i < standard->members->len; i++)
		if (g_array_index(standard->members, struct partition_member, i).membership !=
		    PARTITION_FULL)
			return false;
	return true;
}

static bool is_to_enforce(const struct manager *manager, port_id port)
{
	const uint8_t *info = held_get(manager->fabric, port, HELD_PORT_INFO, NULL);

	return manager->options->part_enforce != ENFORCE_OFF &&
	       (!has_no_partitions(manager->policy) || wire_get(info, IB_PORT_ENFORCE_INBOUND) ||
		wire_get(info, IB_PORT_ENFORCE_OUTBOUND));
}

static uint32_t modifier(const struct manager *manager, port_id port, unsigned block)
{
	return ib_table_port(manager->fabric, port) << 16 | block;
}

/* Nothing refers to a switch port's indexes, so until it carries traffic they need no reading. */
static size_t whole_size(const struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;

	return port_end(fabric, port) == port || fabric->ports[port].state == PORT_ACTIVE
		       ? pkeys_table_size(fabric, port)
		       : 0;
}

static const struct setting whole_table = {
	"P_Key table", HELD_PKEYS, ATTR_PKEY_TABLE, IB_SMP_DATA_SIZE,
	modifier,      whole_size, pkeys_want,
};

static void apply_whole(struct manager *manager, port_id port)
{
	size_t size;

	if (held_get(manager->fabric, port, HELD_PKEYS, &size) &&
	    size < pkeys_table_size(manager->fabric, port))
		held_set(manager->fabric, port, HELD_PKEYS, NULL, 0);
	setting_apply(manager, port, &whole_table);
}

static size_t first_size(const struct manager *manager, port_id port)
{
	return MIN(whole_size(manager, port), IB_SMP_DATA_SIZE);
}

/* Any key but the default shows that there were partitions once, and then all must be cleared. */
static size_t want_first(struct manager *manager, port_id port, const uint8_t *held,
			 size_t held_size, uint8_t *wanted)
{
	for (unsigned i = 0; held && i < held_size / 2; i++) {
		unsigned pkey = wire_get(held, wire_item(PKEY_ENTRY, i)) & ~PKEY_FULL_MEMBER;

		if (pkey && (i || pkey != PKEY_DEFAULT)) {
			apply_whole(manager, port);
			return 0;
		}
	}
	pkeys_want(manager, port, held, held_size, wanted);
	return IB_SMP_DATA_SIZE;
}

static const struct setting first_block = {
	"P_Key table", HELD_PKEYS, ATTR_PKEY_TABLE, IB_SMP_DATA_SIZE,
	modifier,      first_size, want_first,
};

void ib_write_keys(struct manager *manager, node_id node)
{
	const struct fabric *fabric = manager->fabric;

	if (fabric->nodes[node].type == NODE_SWITCH && !fabric->nodes[node].enforcement_capacity &&
	    manager->options->part_enforce != ENFORCE_OFF && !has_no_partitions(manager->policy))
		journal_write(
			manager->journal, JOURNAL_WARNING, "no-enforcement",
			"%s cannot check P_Keys, so only its hosts' own adapters keep them apart",
			say_node(manager, node));
	ib_each_live_port(port, fabric, node) {
		if (!pkeys_table_size(fabric, port) ||
		    (port_end(fabric, port) != port && !is_to_enforce(manager, port)))
			continue;
		if (has_no_partitions(manager->policy))
			setting_apply(manager, port, &first_block);
		else
			apply_whole(manager, port);
	}
}

void ib_want_enforcement(const struct manager *manager, port_id port, uint8_t *info)
{
	const struct fabric *fabric = manager->fabric;
	port_id end = port_end(fabric, port);

	if (end == port || !port_node(fabric, port)->enforcement_capacity)
		return;

	unsigned directions =
		is_to_enforce(manager, port)
			? pkeys_enforcement(manager, port, wire_get(info, IB_PORT_ENFORCE_INBOUND),
					    wire_get(info, IB_PORT_ENFORCE_OUTBOUND))
			: ENFORCE_OFF;

	wire_set(info, IB_PORT_ENFORCE_INBOUND, (directions & ENFORCE_INBOUND) != 0);
	wire_set(info, IB_PORT_ENFORCE_OUTBOUND, (directions & ENFORCE_OUTBOUND) != 0);
}
