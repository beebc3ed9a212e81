#include "rig.h"

struct rig rig;

static port_id add(struct fabric *fabric, enum node_type type, const char *name)
{
	uint64_t guid = 0x1000 + 0x100 * fabric->node_count;
	node_id node = fabric_add_node(fabric, type, guid, type == NODE_SWITCH ? 6 : 1);
	port_id end = fabric->nodes[node].port0 + (type != NODE_SWITCH);

	g_strlcpy(fabric->nodes[node].description, name, NODE_DESCRIPTION_SIZE);
	fabric_set_port_guid(fabric, end, guid + (type != NODE_SWITCH));
	return end;
}

struct fabric *rig_topology(void)
{
	struct fabric *fabric = fabric_new(DIALECT_IB);

	fabric->home = rig.a = add(fabric, NODE_ADAPTER, "a");
	rig.left = add(fabric, NODE_SWITCH, "left");
	rig.right = add(fabric, NODE_SWITCH, "right");
	rig.b = add(fabric, NODE_ADAPTER, "b");
	rig.c = add(fabric, NODE_ADAPTER, "c");
	port_node(fabric, rig.right)->enhanced_port0 = true;
	fabric_connect(fabric, rig.a, rig.left + 1);
	fabric_connect(fabric, rig.c, rig.left + 2);
	fabric_connect(fabric, rig.b, rig.right + 1);
	fabric_connect(fabric, rig.left + 3, rig.right + 3);
	fabric_connect(fabric, rig.left + 4, rig.right + 4);
	return fabric;
}

static bool hear(void *context G_GNUC_UNUSED, port_id port, const struct sim_packet *packet)
{
	struct heard heard = { port, loop_now(rig.loop), *packet };

	memcpy(heard.mad, packet->data, MIN(packet->length, sizeof heard.mad));
	g_array_append_val(rig.heard, heard);
	return true;
}

static void count_event(void *context G_GNUC_UNUSED, port_id port G_GNUC_UNUSED,
			enum sim_event event)
{
	rig.events[event]++;
}

void rig_listen(port_id port)
{
	sim_attach(rig.sim, port,
		   &(struct sim_receiver){ hear, port == rig.a ? NULL : count_event });
}

void rig_start(struct fabric *topology, const struct sim_options *options)
{
	topology = topology ?: rig_topology();
	rig.loop = loop_new_virtual(1);
	rig.sim = sim_new(rig.loop, topology, options ?: &(struct sim_options){ 0 });
	rig.fabric = sim_fabric(rig.sim);
	rig.heard = g_array_new(false, false, sizeof(struct heard));
	rig.a = topology->home;
	rig_listen(rig.a);
	fabric_unref(topology);
}

int rig_stop(void **state G_GNUC_UNUSED)
{
	const struct sim_breach *breach = sim_breach(rig.sim, rig.breaches_seen);
	int failed = breach != NULL;

	if (breach)
		print_error("unexpected breach: %s\n", breach->text);
	sim_free(rig.sim);
	loop_free(rig.loop);
	g_array_unref(rig.heard);
	memset(&rig, 0, sizeof rig);
	return failed;
}

void rig_wait(uint64_t duration)
{
	loop_run_for(rig.loop, duration);
}

void rig_fault(const char *line)
{
	GError *error = NULL;

	if (!sim_fault_line(rig.sim, line, &error))
		fail_msg("%s", error->message);
	rig_wait(0);
}

void rig_expect_breach(const char *words)
{
	assert_int_equal(sim_breach_count(rig.sim), ++rig.breaches_seen);
	const char *text = sim_breach(rig.sim, rig.breaches_seen - 1)->text;

	if (!strstr(text, words))
		fail_msg("the breach is: %s", text);
}

unsigned rig_take(port_id port, unsigned method, struct heard *last)
{
	unsigned count = 0;

	for (unsigned index = rig.heard->len; index-- > 0;) {
		const struct heard *heard = &g_array_index(rig.heard, struct heard, index);

		if (heard->port != port || wire_get(heard->mad, MAD_METHOD) != method)
			continue;
		if (!count++ && last)
			*last = *heard;
		g_array_remove_index(rig.heard, index);
	}
	return count;
}

void rig_draft(const char *path, unsigned method, unsigned attribute, uint32_t modifier)
{
	struct directed_path route = { path ? strlen(path) : 0 };

	memcpy(route.ports, path ?: "", route.hops);
	smp_begin(rig.mad, DIALECT_IB, path ? &route : NULL, method, attribute, modifier);
	wire_set(rig.mad, MAD_TID, ++rig.tid);
	wire_set(rig.mad, SMP_M_KEY, rig.m_key);
	if (method == METHOD_SET)
		memcpy(rig.mad + smp_data_offset(rig.mad), rig.data, sizeof rig.data);
}

int rig_post(uint32_t lid)
{
	unsigned qp = !mad_class_is_sm(wire_get(rig.mad, MAD_CLASS));

	return sim_send(rig.sim, rig.a,
			&(struct sim_packet){ .dlid = lid,
					      .source_qp = qp,
					      .qp = qp,
					      .pkey = 0xffff,
					      .data = rig.mad,
					      .length = sizeof rig.mad });
}

int rig_ask(uint32_t lid)
{
	struct heard reply;

	assert_int_equal(rig_post(lid), 0);
	rig_wait(5 * MILLISECONDS);
	if (!rig_take(rig.a, METHOD_GET_RESPONSE, &reply))
		return NO_REPLY;
	assert_int_equal(wire_get(reply.mad, MAD_TID), wire_get(rig.mad, MAD_TID));
	memcpy(rig.mad, reply.mad, sizeof rig.mad);
	memcpy(rig.data, rig.mad + smp_data_offset(rig.mad), sizeof rig.data);
	return mad_status(rig.mad);
}

int rig_get(const char *path, unsigned attribute, uint32_t modifier)
{
	rig_draft(path, METHOD_GET, attribute, modifier);
	return rig_ask(IB_PERMISSIVE_LID);
}

int rig_set(const char *path, unsigned attribute, uint32_t modifier)
{
	rig_draft(path, METHOD_SET, attribute, modifier);
	return rig_ask(IB_PERMISSIVE_LID);
}

int rig_ping(uint32_t lid)
{
	rig_draft(NULL, METHOD_GET, ATTR_NODE_INFO, 0);
	return rig_ask(lid);
}

void rig_edit_port(const char *path, unsigned number)
{
	assert_int_equal(rig_get(path, ATTR_PORT_INFO, number | IB_PORT_INFO_EXTENDED_SPEEDS), 0);
	wire_set(rig.data, IB_PORT_STATE, PORT_KEEP);
	wire_set(rig.data, IB_PORT_PHYSICAL_STATE, PHYS_KEEP);
}

int rig_patch_port(const char *path, unsigned number, wire_field field, uint64_t value)
{
	rig_edit_port(path, number);
	wire_set(rig.data, field, value);
	return rig_set(path, ATTR_PORT_INFO, number | IB_PORT_INFO_EXTENDED_SPEEDS);
}

int rig_set_pkeys(const char *path, unsigned number, uint16_t first, uint16_t second,
		  uint16_t third)
{
	memset(rig.data, 0, sizeof rig.data);
	wire_set(rig.data, wire_item(PKEY_ENTRY, 0), first);
	wire_set(rig.data, wire_item(PKEY_ENTRY, 1), second);
	wire_set(rig.data, wire_item(PKEY_ENTRY, 2), third);
	return rig_set(path, ATTR_PKEY_TABLE, number << 16);
}

static void route_switch(const char *path, const char *ports)
{
	assert_int_equal(rig_get(path, ATTR_SWITCH_INFO, 0), 0);
	wire_set(rig.data, IB_SWITCH_LINEAR_TOP, LID_C);
	assert_int_equal(rig_set(path, ATTR_SWITCH_INFO, 0), 0);
	memset(rig.data, LFT_DISCARD, sizeof rig.data);
	memcpy(rig.data + 1, ports, LID_C);
	assert_int_equal(rig_set(path, ATTR_LINEAR_FORWARDING, 0), 0);
	for (unsigned number = 1; number <= 4; number++) {
		rig_edit_port(path, number);
		wire_set(rig.data, IB_PORT_NEIGHBOR_MTU, MTU_4096);
		wire_set(rig.data, IB_PORT_OPERATIONAL_VLS, ib_lane_code(8));
		assert_int_equal(rig_set(path, ATTR_PORT_INFO, number), 0);
	}
}

void rig_route(void)
{
	static const char *const paths[] = { TO_A, TO_LEFT, TO_RIGHT, TO_B, TO_C };

	for (unsigned lid = LID_A; lid <= LID_C; lid++) {
		rig_edit_port(paths[lid - 1], 0);
		wire_set(rig.data, IB_PORT_LID, lid);
		wire_set(rig.data, IB_PORT_SM_LID, LID_A);
		wire_set(rig.data, IB_PORT_SUBNET_TIMEOUT, 18);
		assert_int_equal(rig_set(paths[lid - 1], ATTR_PORT_INFO, 0), 0);
	}
	route_switch(TO_LEFT, "\1\0\3\3\2");
	route_switch(TO_RIGHT, "\3\3\0\1\3");
}

static void raise_state(const char *path, unsigned number, unsigned state)
{
	assert_int_equal(rig_get(path, ATTR_PORT_INFO, number), 0);
	if (wire_get(rig.data, IB_PORT_STATE) < state)
		assert_int_equal(rig_patch_port(path, number, IB_PORT_STATE, state), 0);
}

void rig_activate(void)
{
	static const struct {
		const char *path;
		unsigned number;
	} ports[] = { { TO_A, 1 },     { TO_B, 1 },	{ TO_C, 1 },	{ TO_LEFT, 1 },
		      { TO_LEFT, 2 },  { TO_LEFT, 3 },	{ TO_LEFT, 4 }, { TO_RIGHT, 0 },
		      { TO_RIGHT, 1 }, { TO_RIGHT, 3 }, { TO_RIGHT, 4 } };

	for (unsigned state = PORT_ARMED; state <= PORT_ACTIVE; state++)
		for (size_t index = 0; index < G_N_ELEMENTS(ports); index++)
			raise_state(ports[index].path, ports[index].number, state);
	assert_int_equal(rig.fabric->ports[rig.b].state, PORT_ACTIVE);
}

void rig_up(const struct sim_options *options)
{
	rig_start(NULL, options);
	rig_route();
	rig_activate();
}

bool rig_reaches(port_id from, port_id to, uint16_t pkey, unsigned sl)
{
	static const uint8_t payload[IB_MAD_SIZE];

	rig_listen(to);
	sim_send(rig.sim, from,
		 &(struct sim_packet){ .dlid = rig.fabric->ports[to].lid,
				       .source_qp = 9,
				       .qp = 9,
				       .pkey = pkey,
				       .sl = sl,
				       .data = payload,
				       .length = sizeof payload });
	rig_wait(5 * MILLISECONDS);
	return rig_take(to, 0, NULL);
}
