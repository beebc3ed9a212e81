/* The manager against Omni-Path agents that are less obliging than the simulator's own. */
#include "rig.h"

#include "sim/opa/opa.h"

static struct sim_attribute attributes[64];
static struct sim_agent agent;
static const struct sim_agent *agents[] = { &agent, &sim_opa_probe_agent, NULL };
static struct sim_dialect dialect;
static unsigned refusals, garble_in;

static const struct sim_attribute *true_attribute(const struct sim_request *request)
{
	const struct sim_attribute *attribute = sim_opa_subnet_agent.attributes;

	while (attribute->id != request->attribute)
		attribute++;
	return attribute;
}

/* Its devices know no Aggregate, so every attribute passes through these two. */
static struct rig *rig_with(sim_handler_fn *get, sim_handler_fn *set, uint64_t seed)
{
	struct rig *rig = rig_of_shape(
		"ft2 3 2 2", &(struct sim_options){ .dialect = DIALECT_OPA, .seed = seed });
	size_t count = 0;

	for (const struct sim_attribute *each = sim_opa_subnet_agent.attributes; each->name;
	     each++) {
		if (each->id == ATTR_OPA_AGGREGATE)
			continue;
		attributes[count] = *each;
		attributes[count].get = get;
		attributes[count++].set = each->set ? set : NULL;
	}
	agent = sim_opa_subnet_agent;
	agent.attributes = attributes;
	dialect = sim_opa_dialect;
	dialect.agents = agents;
	rig->sim->dialect = &dialect;
	return rig;
}

static struct policy *everything_on(void)
{
	struct policy *policy = policy_new_omni_path();

	policy->omni_path.adaptive.enabled = policy->options.congestion_control = true;
	return policy;
}

static unsigned get_no_extras(struct sim_request *request)
{
	if (request->attribute >= ATTR_OPA_CONGESTION_INFO ||
	    request->attribute == ATTR_OPA_CABLE_INFO)
		return STATUS_BAD_ATTRIBUTE;
	return true_attribute(request)->get(request);
}

static unsigned set_one_port(struct sim_request *request)
{
	bool for_ports = request->attribute == ATTR_VL_ARBITRATION ||
			 request->attribute == ATTR_OPA_BUFFER_CONTROL ||
			 request->attribute == ATTR_OPA_SC_TO_VL_NEIGHBOR;

	if (!for_ports || !opa_mod_get(request->modifier, OPA_MOD_ALL_PORTS))
		return true_attribute(request)->set(request);
	refusals++;
	return STATUS_BAD_VALUE;
}

TEST(the_plainest_agent_is_enough)
{
	struct policy *policy = everything_on();
	struct rig *rig = rig_with(get_no_extras, set_one_port, 0);

	rig_bring_up(rig, policy);
	assert_true(refusals);
	station_settle(&rig->first);
	assert_int_equal(manager_report(rig->first.manager).ups, 1);
	rig_free(rig);
	policy_unref(policy);
}

static unsigned get_garbled(struct sim_request *request)
{
	unsigned status = true_attribute(request)->get(request);
	GRand *random = request->sim->random;

	if (garble_in && !--garble_in) {
		garble_in = g_rand_int_range(random, 1, 60);
		for (size_t i = 0; i < request->data_size; i++)
			if (!g_rand_int_range(random, 0, 4))
				request->data[i] = g_rand_boolean(random) ? g_rand_int(random) : 0;
		if (!g_rand_int_range(random, 0, 8))
			request->data_size /= 2;
	}
	return status;
}

static unsigned set_truly(struct sim_request *request)
{
	return true_attribute(request)->set(request);
}

/* What it writes after such answers may be wrong too, so breaches are not held against it. */
TEST(garbled_answers_are_survived)
{
	struct policy *policy = everything_on();

	for (unsigned seed = 1; seed <= 150; seed++) {
		struct rig *rig = rig_with(get_garbled, set_truly, seed);

		garble_in = 3 * seed;
		station_start(&rig->first, policy);
		loop_run_for(rig->loop, 2 * SECONDS);
		station_stop(&rig->first);
		garble_in = 0;
		fabric_each_node(node, sim_fabric(rig->sim))
			sim_reboot(rig->sim, node, 0);
		rig->sim->breach_count = 0;
		rig_bring_up(rig, policy);
		rig_free(rig);
	}
	policy_unref(policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_plainest_agent_is_enough),
		cmocka_unit_test(garbled_answers_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
