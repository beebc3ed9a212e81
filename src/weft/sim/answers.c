#include "weft/sim/answers.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "sim/faults.h"
#include "sim/inspect.h"
#include "sim/server/server.h"

json_t *answer_node(const struct sim *sim, node_id node)
{
	const struct fabric *fabric = sim_fabric(sim);

	return json_pack("{s:s, s:o}", "name", node_name(NULL, fabric, node), "guid",
			 json_sprintf("0x%016" PRIx64, fabric->nodes[node].guid));
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *port_states(const struct fabric *fabric)
{
	static const char *const names[] = { [PORT_DOWN] = "down",
					     [PORT_INIT] = "init",
					     [PORT_ARMED] = "armed",
					     [PORT_ACTIVE] = "active" };
	uint64_t counts[G_N_ELEMENTS(names)] = { 0 };
	json_t *states = json_object();

	fabric_each_port(port, fabric)
		if (fabric->ports[port].number)
			counts[fabric->ports[port].state]++;
	for (unsigned state = PORT_ACTIVE; state >= PORT_DOWN; state--)
		put_count(states, names[state], counts[state]);
	return states;
}

static json_t *packet_counts(const struct sim *sim)
{
	struct sim_counts counts = sim_counts(sim);
	json_t *packets = json_object();

	put_count(packets, "sent", counts.packets);
	put_count(packets, "gets", counts.gets);
	put_count(packets, "sets", counts.sets);
	put_count(packets, "traps", counts.traps);
	put_count(packets, "lost", counts.lost);
	put_count(packets, "overflowed", counts.overflowed);
	put_count(packets, "unroutable", counts.unroutable);
	return packets;
}

static json_t *host_counts(const struct sim *sim)
{
	struct sim_host_counts counts = sim_host_counts(sim);
	json_t *hosts = json_object();

	put_count(hosts, "active", counts.active);
	put_count(hosts, "joined", counts.joined);
	put_count(hosts, "resolved", counts.resolved);
	put_count(hosts, "requests", counts.requests);
	put_count(hosts, "timeouts", counts.timeouts);
	put_count(hosts, "refusals", counts.refusals);
	if (counts.start_time && counts.last_join_time >= counts.start_time) {
		uint64_t served = MAX(counts.last_join_time, sim_counts(sim).last_set_time);

		put_count(hosts, "joined_us",
			  (counts.last_join_time - counts.start_time) / MICROSECONDS);
		put_count(hosts, "served_us", (served - counts.start_time) / MICROSECONDS);
	}
	return hosts;
}

static json_t *status(const struct sim *sim)
{
	const struct fabric *fabric = sim_fabric(sim);
	json_t *report = json_object();

	put_count(report, "nodes", fabric->node_count);
	put_count(report, "switches", fabric->switch_count);
	json_object_set_new(report, "ports", port_states(fabric));
	json_object_set_new(report, "packets", packet_counts(sim));
	json_object_set_new(report, "hosts", host_counts(sim));
	put_count(report, "breaches", sim_breach_count(sim));
	return report;
}

static json_t *breaches(const struct sim *sim)
{
	const struct fabric *fabric = sim_fabric(sim);
	const struct sim_breach *breach;
	json_t *list = json_array();

	for (uint64_t i = 0; (breach = sim_breach(sim, i)); i++)
		json_array_append_new(
			list,
			json_pack("{s:s, s:o, s:s}", "port", port_name(NULL, fabric, breach->port),
				  "sender", answer_node(sim, fabric->ports[breach->sender].node),
				  "text", breach->text));
	return json_pack("{s:I, s:o}", "count", (json_int_t)sim_breach_count(sim), "breaches",
			 list);
}

static json_t *answer(const struct answerer *answerer, char **words, GError **error)
{
	node_id node;

	if (g_str_equal(words[0], "status"))
		return status(answerer->sim);
	if (g_str_equal(words[0], "breaches"))
		return breaches(answerer->sim);
	if (!g_str_equal(words[0], "locate") || !words[1])
		return sim_fault(answerer->sim, words, error) ? json_object() : NULL;
	if (!sim_find_node(answerer->sim, words[1], &node, error))
		return NULL;
	return json_pack("{s:o, s:s}", "node", answer_node(answerer->sim, node), "manager_socket",
			 answerer->manager_socket);
}

char *answer_command(void *answerer, char **words, GError **error)
{
	json_auto_t *report = answer(answerer, words, error);

	return report ? json_dumps(report, JSON_COMPACT) : NULL;
}
