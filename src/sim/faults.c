/* What each fault does, and the table of them. */
#include "fabric/error.h"
#include "sim/order.h"

/* Symbol errors from this many at once, or each second, trip a switch's integrity threshold. */
enum { INTEGRITY_THRESHOLD = 1000 };

enum lie_choice { LIE_NONE, LIE_PORT_COUNT, LIE_CHANGING_GUID, LIE_ENDLESS, LIE_TOP };
enum pattern { PATTERN_OFF, PATTERN_RANDOM, PATTERN_SHIFT };

static void unplug(struct sim *sim, union argument *arguments)
{
	sim_unplug(sim, arguments[0].place.port);
}

static void plug(struct sim *sim, union argument *arguments)
{
	sim_plug(sim, arguments[0].place.port);
}

static void reboot(struct sim *sim, union argument *arguments)
{
	sim_reboot(sim, arguments[0].place.node, arguments[1].number);
}

struct flapping {
	port_id port;
	uint64_t changes_left, half_period;
};

static void flap_once(struct sim *sim, void *data)
{
	struct flapping *flapping = data;

	(flapping->changes_left % 2 ? sim_plug : sim_unplug)(sim, flapping->port);
	if (--flapping->changes_left)
		sim_after(sim, flapping->half_period, flap_once, flapping, sizeof *flapping);
}

static void flap(struct sim *sim, union argument *arguments)
{
	if (arguments[1].number)
		flap_once(sim, &(struct flapping){ arguments[0].place.port, 2 * arguments[1].number,
						   arguments[2].number / 2 });
}

static void mute(struct sim *sim, union argument *arguments)
{
	sim_mute(sim, arguments[0].place.node, true);
}

static void unmute(struct sim *sim, union argument *arguments)
{
	sim_mute(sim, arguments[0].place.node, false);
}

static void retrain(struct sim *sim, port_id port)
{
	sim_link_drop(sim, port, NO_PORT);
	sim_link_train(sim, port, NO_PORT);
}

static void limit_cable(struct sim *sim, port_id port, struct link_mode limit)
{
	sim->ports[port].cable_limit = sim->ports[sim->ports[port].cable].cable_limit = limit;
	retrain(sim, port);
}

static void degrade(struct sim *sim, union argument *arguments)
{
	struct link_mode old = sim->ports[arguments[0].place.port].cable_limit;

	limit_cable(sim, arguments[0].place.port,
		    (struct link_mode){ arguments[1].mode.speed ?: old.speed,
					arguments[1].mode.width ?: old.width });
}

static void mend(struct sim *sim, union argument *arguments)
{
	port_id port = arguments[0].place.port;

	sim_counter_drift(sim, port, SIM_SYMBOL_ERRORS, 0);
	sim_counter_drift(sim, sim->ports[port].cable, SIM_SYMBOL_ERRORS, 0);
	limit_cable(sim, port, sim->fabric->ports[port].best);
}

static void raise_at(struct sim *sim, port_id port, enum trap_number number, uint16_t changes)
{
	sim_raise_trap(sim, port_end(sim->fabric, port),
		       &(struct sim_notice){ number, port, changes });
}

static void move_counter(struct sim *sim, port_id port, enum sim_counter counter,
			 const union argument *argument)
{
	if (argument->amount.kind == AMOUNT_RATE)
		sim_counter_drift(sim, port, counter, (double)argument->amount.value);
	else if (argument->amount.kind == AMOUNT_SET)
		sim_counter_preset(sim, port, counter, argument->amount.value);
	else
		sim_counter_add(sim, port, counter, argument->amount.value);
}

static void symbol_errors(struct sim *sim, union argument *arguments)
{
	port_id port = arguments[0].place.port;

	move_counter(sim, port, SIM_SYMBOL_ERRORS, &arguments[1]);
	if (arguments[1].amount.kind != AMOUNT_SET &&
	    arguments[1].amount.value >= INTEGRITY_THRESHOLD) {
		sim_counter_add(sim, port, SIM_LINK_INTEGRITY_ERRORS, 1);
		raise_at(sim, port, TRAP_LINK_INTEGRITY, 0);
	}
}

static void counter(struct sim *sim, union argument *arguments)
{
	move_counter(sim, arguments[0].place.port, arguments[1].number, &arguments[2]);
}

static void trap(struct sim *sim, union argument *arguments)
{
	raise_at(sim, arguments[0].place.port, TRAP_LINK_STATE + arguments[1].number, 0);
}

/* A node that has become another is noticed when its links come up again. */
static void reappear(struct sim *sim, node_id node)
{
	node_each_port(port, &sim->fabric->nodes[node])
		retrain(sim, port);
}

static void duplicate_guid(struct sim *sim, union argument *arguments)
{
	node_id node = arguments[0].place.node;

	sim->nodes[node].guid_shift =
		sim->fabric->nodes[arguments[1].place.node].guid - sim->fabric->nodes[node].guid;
	reappear(sim, node);
}

static void announce(struct sim *sim, node_id id, enum trap_number number, uint16_t changes)
{
	const struct node *node = &sim->fabric->nodes[id];

	for (port_id port = node->port0; port <= node->port0 + node->port_count; port++) {
		if (!port_is_live_end(sim->fabric, port))
			continue;
		raise_at(sim, port, number, changes);
		sim_raise_event(sim, port, SIM_STATE_CHANGE);
	}
}

static void describe(struct sim *sim, union argument *arguments)
{
	struct node *node = &sim->fabric->nodes[arguments[0].place.node];

	memcpy(node->description, arguments[1].text, sizeof node->description);
	announce(sim, arguments[0].place.node, TRAP_LOCAL_CHANGE, TRAP_144_DESCRIPTION);
}

static void system_guid(struct sim *sim, union argument *arguments)
{
	sim->fabric->nodes[arguments[0].place.node].system_guid = arguments[1].number;
	announce(sim, arguments[0].place.node, TRAP_SYSTEM_GUID, 0);
}

static GArray *host_ports(const struct fabric *fabric)
{
	GArray *ports = g_array_new(false, false, sizeof(port_id));

	fabric_each_port(port, fabric)
		if (node_is_host(port_node(fabric, port)) && fabric->ports[port].peer != NO_PORT)
			g_array_append_val(ports, port);
	return ports;
}

/* Each host sends to one other and hears from one: the next in a shuffled ring, or its opposite. */
static void traffic(struct sim *sim, union argument *arguments)
{
	g_autoptr(GArray) hosts = host_ports(sim->fabric);
	port_id *ports = (port_id *)(void *)hosts->data;
	bool is_random = arguments[0].number == PATTERN_RANDOM;

	sim_traffic_stop(sim);
	if (arguments[0].number == PATTERN_OFF || hosts->len < 2)
		return;
	for (unsigned index = hosts->len - 1; is_random && index > 0; index--) {
		unsigned other = g_rand_int_range(sim->random, 0, index + 1);
		port_id moved = ports[other];

		ports[other] = ports[index];
		ports[index] = moved;
	}
	for (unsigned index = 0; index < hosts->len; index++)
		sim_traffic_add(sim, ports[index],
				ports[(index + (is_random ? 1 : hosts->len / 2)) % hosts->len],
				arguments[1].share);
}

static void flow(struct sim *sim, union argument *arguments)
{
	sim_traffic_add(sim, place_end_port(sim->fabric, arguments[0].place),
			place_end_port(sim->fabric, arguments[1].place), arguments[2].share);
}

static bool check_flow(const struct sim *sim G_GNUC_UNUSED, const union argument *arguments,
		       GError **error)
{
	return arguments[0].place.node != arguments[1].place.node ||
	       error_fail(error, "a flow needs two different nodes");
}

static void loss(struct sim *sim, union argument *arguments)
{
	sim->options.loss = arguments[0].share;
}

static void duplication(struct sim *sim, union argument *arguments)
{
	sim->options.duplication = arguments[0].share;
}

static void jitter(struct sim *sim, union argument *arguments)
{
	sim->options.jitter_ns = arguments[0].number;
}

static void directed_only(struct sim *sim, union argument *arguments)
{
	sim->directed_only = arguments[0].number;
}

static void ipoib(struct sim *sim, union argument *arguments)
{
	sim->options.hosts = true;
	sim->options.solicited_groups = arguments[0].number;
	sim_hosts_start(sim);
}

static unsigned find_free_ports(const struct sim *sim, node_id node, port_id free_ports[2])
{
	unsigned count = 0;

	node_each_port(port, &sim->fabric->nodes[node])
		if ((sim->ports[port].cable == NO_PORT || sim->ports[port].unplugged) && count < 2)
			free_ports[count++] = port;
	return count;
}

static bool check_lie(const struct sim *sim, const union argument *arguments, GError **error)
{
	node_id node = arguments[0].place.node;
	port_id free_ports[2];

	if (arguments[2].number > UINT8_MAX)
		return error_fail(error, "NodeInfo cannot claim more than %d ports", UINT8_MAX);
	return arguments[1].number != LIE_ENDLESS ||
	       (sim->fabric->nodes[node].type == NODE_SWITCH &&
		find_free_ports(sim, node, free_ports) == 2) ||
	       error_fail(error,
			  "an endless chain needs a switch with two free or unplugged ports");
}

/* An endless chain is a cable from a switch to itself, with a new GUID for each time round it. */
static void lie(struct sim *sim, union argument *arguments)
{
	static const uint8_t lies[] = { [LIE_PORT_COUNT] = SIM_LIE_PORT_COUNT,
					[LIE_CHANGING_GUID] = SIM_LIE_CHANGING_GUID,
					[LIE_ENDLESS] = SIM_LIE_ENDLESS,
					[LIE_TOP] = SIM_LIE_TOP };
	node_id node = arguments[0].place.node;
	port_id ports[2];

	sim->nodes[node].lies = lies[arguments[1].number];
	sim->nodes[node].claimed_ports = arguments[2].number;
	sim->nodes[node].guid_shift = 0;
	if (arguments[1].number == LIE_ENDLESS && find_free_ports(sim, node, ports) == 2) {
		for (int side = 0; side < 2; side++)
			if (sim->ports[ports[side]].cable != NO_PORT)
				sim->ports[sim->ports[ports[side]].cable].cable = NO_PORT;
		sim->ports[ports[0]].cable = ports[1];
		sim->ports[ports[1]].cable = ports[0];
		sim_plug(sim, ports[0]);
	}
	reappear(sim, node);
}

static void shrink(struct sim *sim, union argument *arguments)
{
	struct node *node = &sim->fabric->nodes[arguments[0].place.node];

	node->unicast_capacity = MIN(node->unicast_capacity, arguments[1].number);
	node->multicast_capacity = MIN(node->multicast_capacity, arguments[2].number);
	sim_reboot(sim, arguments[0].place.node, 0);
}

/* The two ends learn of it as the link trains. */
static void management(struct sim *sim, union argument *arguments)
{
	port_id port = arguments[0].place.port;

	sim->ports[port].unmanaging = sim->ports[sim->ports[port].cable].unmanaging =
		!arguments[1].number;
	sim_link_drop(sim, port, NO_PORT);
	sim_link_train(sim, port, NO_PORT);
}

/* clang-format off */
static const struct order_verb verbs[] = {
	{ { "unplug", "NODE[:PORT]", "Pull a cable, or all of a node's" },
	  unplug, { { ARGUMENT_PORTS } } },
	{ { "plug", "NODE[:PORT]", "Put cables back" },
	  plug, { { ARGUMENT_PORTS } } },
	{ { "reboot", "NODE [TIME]", "Restart a node, which forgets its LIDs, keys and tables" },
	  reboot, { { ARGUMENT_NODE }, { ARGUMENT_DURATION, "1s" } } },
	{ { "flap", "NODE[:PORT] [COUNT [PERIOD]]", "Take a link down and up repeatedly" },
	  flap, { { ARGUMENT_PORTS }, { ARGUMENT_COUNT, "5" }, { ARGUMENT_DURATION, "1s" } } },
	{ { "mute", "NODE", "Make a node answer nothing while its links stay up" },
	  mute, { { ARGUMENT_NODE } } },
	{ { "unmute", "NODE", "Let a node answer again" },
	  unmute, { { ARGUMENT_NODE } } },
	{ { "degrade", "NODE[:PORT] [MODE]", "Retrain a link narrower or slower: 1x, QDR, 2xEDR" },
	  degrade, { { ARGUMENT_PORTS }, { ARGUMENT_MODE, "1x" } } },
	{ { "mend", "NODE[:PORT]", "Replace a cable with one of full speed and no errors" },
	  mend, { { ARGUMENT_PORTS } } },
	{ { "symbol-errors", "NODE[:PORT] [AMOUNT]", "Add symbol errors: 100 at once, or 100/s" },
	  symbol_errors, { { ARGUMENT_PORTS }, { ARGUMENT_AMOUNT, "100" } } },
	{ { "counter", "NODE[:PORT] NAME AMOUNT", "Move any port counter: 10, =10 or 10/s" },
	  counter, { { ARGUMENT_PORTS }, { ARGUMENT_COUNTER }, { ARGUMENT_AMOUNT } } },
	{ { "trap", "NODE[:PORT] 128|129|130|131", "Raise a trap about a port" },
	  trap, { { ARGUMENT_PORTS }, { ARGUMENT_CHOICE, .choices = "128|129|130|131" } } },
	{ { "duplicate-guid", "NODE OTHER", "Give NODE the GUID of OTHER; name it twice to undo" },
	  duplicate_guid, { { ARGUMENT_NODE }, { ARGUMENT_NODE } } },
	{ { "describe", "NODE TEXT", "Change a node's description" },
	  describe, { { ARGUMENT_NODE }, { ARGUMENT_TEXT } } },
	{ { "system-guid", "NODE GUID", "Change a node's system image GUID" },
	  system_guid, { { ARGUMENT_NODE }, { ARGUMENT_GUID } } },
	{ { "traffic", "[random|shift|off [LOAD]]", "Run data between all hosts, for the counters" },
	  traffic, { { ARGUMENT_CHOICE, "random", "off|random|shift" }, { ARGUMENT_SHARE, "50%" } } },
	{ { "flow", "NODE OTHER [LOAD]", "Add data from one node to another" },
	  flow, { { ARGUMENT_NODE }, { ARGUMENT_NODE }, { ARGUMENT_SHARE, "100%" } }, check_flow },
	{ { "ipoib", "[shared|solicited]", "Start IPoIB on every host at once" },
	  ipoib, { { ARGUMENT_CHOICE, "shared", "shared|solicited" } } },
	{ { "loss", "SHARE", "Lose this share of all packets, such as 5%" },
	  loss, { { ARGUMENT_SHARE } } },
	{ { "duplication", "SHARE", "Deliver this share of all packets twice" },
	  duplication, { { ARGUMENT_SHARE } } },
	{ { "jitter", "TIME", "Delay each packet by up to this long, such as 2ms" },
	  jitter, { { ARGUMENT_DURATION } } },
	{ { "directed-only", "[on|off]", "Drop LID-routed SMPs other than traps" },
	  directed_only, { { ARGUMENT_CHOICE, "on", "off|on" } } },
	{ { "lie", "NODE port-count|changing-guid|endless|top|none [PORTS]", "Make a node lie" },
	  lie, { { ARGUMENT_NODE },
		 { ARGUMENT_CHOICE, NULL, "none|port-count|changing-guid|endless|top" },
		 { ARGUMENT_COUNT, "255" } }, check_lie },
	{ { "management", "NODE[:PORT] on|off", "Set Omni-Path's MgmtAllowed, and bounce the link" },
	  management, { { ARGUMENT_PORTS }, { ARGUMENT_CHOICE, .choices = "off|on" } } },
	{ { "shrink", "SWITCH [LIDS [GROUPS]]", "Restart a switch with tiny tables" },
	  shrink, { { ARGUMENT_SWITCH }, { ARGUMENT_COUNT, "64" }, { ARGUMENT_COUNT, "32" } } },
};
/* clang-format on */

const struct order_verb *order_verb_at(unsigned index)
{
	return index < G_N_ELEMENTS(verbs) ? &verbs[index] : NULL;
}
