/* cut_cables FILE COUNT: puts COUNT cables through faults, and prints a line of JSON each update.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "files/topology.h"
#include "route/groundwork.h"
#include "route/multicast.h"
#include "route/quality.h"
#include "route/update.h"
#include "route/verify.h"

struct run {
	struct fabric *fabric;
	struct update *update;
	struct groundwork *groundwork;
	GPtrArray *trees; /* one group, of every adapter */
};

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void join_everyone(struct run *run)
{
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct multicast_member));

	fabric_each_port(port, run->fabric) {
		struct multicast_member member = { port, true };

		if (!port_is_on_switch(run->fabric, port))
			g_array_append_val(members, member);
	}
	g_ptr_array_set_size(run->trees, 0);
	g_ptr_array_add(run->trees, multicast_route(run->update->forest, run->fabric,
						    (void *)members->data, members->len));
}

static double ebb(const struct run *run, const struct tables *tables)
{
	return quality_measure(run->fabric, tables, QUALITY_PATTERNS / 5, 0).ebb;
}

static void step(struct run *run, const char *event, enum update_goal goal)
{
	struct update *last = run->update;
	struct update_request request = { run->fabric,
					  NULL,
					  last ? last->tables : NULL,
					  run->trees,
					  last ? last->forest : NULL,
					  goal,
					  .groundwork = run->groundwork };

	fabric_index_lids(run->fabric);
	double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
	struct update *update = run->update = update_routes(&request);

	printf("{\"event\": \"%s\", \"s\": %.4f, \"cpu_s\": %.4f, ", event,
	       seconds(CLOCK_MONOTONIC) - wall, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
	printf("\"verify_s\": %.4f, \"writes\": %u, \"waves\": %u, \"afresh\": %d, \"disruptive\": %d, "
	       "\"stranded\": %d, \"owed\": %d",
	       update->verify_s, update->write_count, update->wave_count,
	       update->method == UPDATE_ROUTED, update->disruptive, update->stranded > 0,
	       update->balance_owed);
	if (strcmp(event, "cut") == 0) {
		struct routing *fresh = route_fabric(run->fabric, NULL, NULL);

		printf(", \"ebb_share\": %.4f", ebb(run, update->tables) / ebb(run, fresh->tables));
		routing_free(fresh);
	}
	puts("}");
	update_free(last);
	join_everyone(run);
	struct fabric *now = fabric_copy(run->fabric);

	run->groundwork = groundwork_new(now, update->tables, NULL);
	fabric_unref(now);
}

static port_id pick_cable(const struct fabric *fabric, GRand *random)
{
	for (;;) {
		port_id port = g_rand_int_range(random, 0, fabric->port_count);
		port_id peer = fabric->ports[port].peer;

		if (peer != NO_PORT && port_is_on_switch(fabric, port) &&
		    port_is_on_switch(fabric, peer))
			return port;
	}
}

static void try_cable(struct run *run, port_id port)
{
	struct port *ports = run->fabric->ports;
	port_id peer = ports[port].peer;

	fabric_disconnect(run->fabric, port);
	step(run, "cut", UPDATE_REPAIR);
	step(run, "rebalance", UPDATE_REBALANCE);
	fabric_connect(run->fabric, port, peer);
	step(run, "back", UPDATE_REBALANCE);
	ports[port].shunned = ports[peer].shunned = SHUN_DRAINED;
	step(run, "drain", UPDATE_REPAIR);
	ports[port].shunned = ports[peer].shunned = 0;
	step(run, "undrain", UPDATE_REBALANCE);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct run run = { argc == 3 ? topology_read(argv[1], &error) : NULL };

	if (!run.fabric) {
		fprintf(stderr, "%s\n", error ? error->message : "usage: cut_cables FILE COUNT");
		return 2;
	}
	fabric_fill_lids(run.fabric, 0);
	run.trees = g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);
	step(&run, "cold", UPDATE_REPAIR);
	step(&run, "restart", UPDATE_ADOPT);
	for (long count = strtol(argv[2], NULL, 10); count > 0; count--)
		try_cable(&run, pick_cable(run.fabric, random));
	groundwork_free(run.groundwork);
	update_free(run.update);
	g_ptr_array_unref(run.trees);
	fabric_unref(run.fabric);
	return 0;
}
