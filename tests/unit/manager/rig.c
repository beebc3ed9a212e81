#include "rig.h"

#include <stdio.h>

#include "admin/replica.h"
#include "fabric/resolve.h"
#include "files/saved_state.h"
#include "files/topology.h"
#include "route/verify.h"
#include "sim/kernel/local.h"

#define PATIENCE (120 * SECONDS)

enum { LOG_BYTES = 1 << 20 };

static void write_log(void *context, const struct journal_entry *entry)
{
	struct station *station = context;

	if (station->log->len > LOG_BYTES)
		g_string_erase(station->log, 0, LOG_BYTES / 2);
	g_string_append_printf(station->log, "%.6f %s\n",
			       (double)loop_now(station->rig->loop) / SECONDS, entry->text);
	if (g_getenv("WEFT_TEST_LOG"))
		printf("%.6f [%u] %s\n", (double)loop_now(station->rig->loop) / SECONDS,
		       station->at, entry->text);
}

static int64_t read_clock(void *context)
{
	return loop_unix_us(((struct station *)context)->rig->loop);
}

void station_init(struct station *station, struct rig *rig, port_id at)
{
	*station =
		(struct station){ rig, at, .saved = saved_state_new(), .log = g_string_new(NULL) };
	station->journal = journal_new(
		(struct journal_outlet){ write_log, read_clock, station, JOURNAL_INFO });
}

void station_clear(struct station *station)
{
	station_stop(station);
	journal_free(station->journal);
	saved_state_free(station->saved);
	g_string_free(station->log, true);
}

void station_start(struct station *station, const struct policy *policy)
{
	bool omni_path = sim_fabric(station->rig->sim)->dialect == DIALECT_OPA;
	struct policy *own = policy	 ? policy_ref(policy)
			     : omni_path ? policy_new_omni_path()
					 : policy_new();

	station->port = sim_open_port(station->rig->sim, station->at);
	station->hub = mad_hub_new(station->port);
	struct manager_setup setup = { station->hub,	      own,
				       station->journal,      station->saved,
				       .save = station->save, .save_context = station };

	station->manager = manager_new(&setup, NULL);
	assert_non_null(station->manager);
	station->admin = admin_new(station->hub, station->manager, station->journal, NULL);
	assert_non_null(station->admin);
	station->replica = replica_new(&setup, station->manager, station->admin);
	policy_unref(own);
}

void station_stop(struct station *station)
{
	if (!station->hub)
		return;
	manager_free(g_steal_pointer(&station->manager));
	admin_free(station->admin);
	replica_free(station->replica);
	mad_hub_free(g_steal_pointer(&station->hub));
	station->port->ops->close(station->port);
}

void station_await_up(struct station *station)
{
	uint64_t ups = manager_report(station->manager).ups,
		 limit = loop_now(station->rig->loop) + PATIENCE;

	while (manager_report(station->manager).ups == ups)
		if (!loop_step(station->rig->loop, limit))
			fail_msg("the subnet did not come up:\n%s", station->log->str);
}

void station_settle(struct station *station)
{
	uint64_t limit = loop_now(station->rig->loop) + PATIENCE;

	loop_run_for(station->rig->loop, 13 * SECONDS);
	while (manager_report(station->manager).busy)
		if (!loop_step(station->rig->loop, limit))
			fail_msg("the manager did not come to rest:\n%s", station->log->str);
}

struct rig *rig_new(struct fabric *topology, const struct sim_options *options)
{
	struct rig *rig = g_new0(struct rig, 1);
	struct sim_options defaults = { .dialect = topology->dialect };

	rig->loop = loop_new_virtual(options ? options->seed : 0);
	rig->sim = sim_new(rig->loop, topology, options ? options : &defaults);
	station_init(&rig->first, rig, topology->home);
	fabric_unref(topology);
	return rig;
}

static struct rig *rig_or_failure(struct fabric *topology, const struct sim_options *options,
				  GError **error)
{
	if (!topology)
		fail_msg("%s", (*error)->message);
	return rig_new(topology, options);
}

struct rig *rig_of_shape(const char *shape, const struct sim_options *options)
{
	struct shape_options how = { .seed = options ? options->seed : 0,
				     .dialect = options ? options->dialect : DIALECT_IB };
	GError *error = NULL;

	return rig_or_failure(shape_build(shape, &how, &error), options, &error);
}

struct rig *rig_of_text(const char *topology, const struct sim_options *options)
{
	GError *error = NULL;

	return rig_or_failure(topology_from_string(topology, &error), options, &error);
}

void rig_free(struct rig *rig)
{
	for (uint64_t i = 0; i < sim_breach_count(rig->sim); i++)
		if (!rig->unseen_bounces ||
		    !strstr(sim_breach(rig->sim, i)->text, "other end of the link is not Armed"))
			fail_msg("%s\n%s", sim_breach(rig->sim, i)->text, rig->first.log->str);
	station_clear(&rig->first);
	sim_free(rig->sim);
	loop_free(rig->loop);
	g_free(rig);
}

void rig_bring_up(struct rig *rig, const struct policy *policy)
{
	station_start(&rig->first, policy);
	station_await_up(&rig->first);
	rig_assert_sound(rig);
}

static void assert_verified(struct rig *rig, const struct fabric *fabric, bool ignore_dead_ends)
{
	struct tables *tables = sim_read_tables(rig->sim);
	g_autoptr(GPtrArray) trees =
		g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);

	for (uint32_t group = 0; group < 8; group++)
		g_ptr_array_add(trees, sim_read_tree(rig->sim, group));
	struct verdict *verdict =
		verify_tables(fabric, tables,
			      &(struct verify_options){ trees, .ignore_dead_ends = ignore_dead_ends,
							.threads = 1 });

	if (!verdict->safe || (!ignore_dead_ends && verdict->dead + verdict->dead_sw))
		fail_msg("%s (first dead route: LID %u at %s, which %s)\n%s",
			 verdict_summary(verdict), verdict->examples[0].lid,
			 fabric->nodes[verdict->examples[0].at].description,
			 dead_reason_text(verdict->examples[0].reason), rig->first.log->str);
	verdict_free(verdict);
	tables_unref(tables);
}

void rig_assert_sound(struct rig *rig)
{
	struct fabric *fabric = sim_read_fabric(rig->sim);

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if ((port->peer != NO_PORT && port->state != PORT_ACTIVE) ||
		    (port_is_live_end(fabric, id) && fabric_port_at(fabric, port->lid) != id))
			fail_msg("%s port %u has state %u and LID %u:\n%s",
				 port_node(fabric, id)->description, port->number, port->state,
				 port->lid, rig->first.log->str);
	}
	assert_verified(rig, fabric, false);
	fabric_unref(fabric);
}

static void check_write(void *context, node_id node G_GNUC_UNUSED, unsigned attribute,
			uint32_t modifier G_GNUC_UNUSED)
{
	struct rig *rig = context;

	if (attribute != ATTR_LINEAR_FORWARDING && attribute != ATTR_MULTICAST_FORWARDING &&
	    attribute != ATTR_SWITCH_INFO)
		return;
	struct fabric *fabric = fabric_copy(sim_fabric(rig->sim));

	for (port_id port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].state != PORT_ACTIVE)
			fabric_disconnect(fabric, port);
	assert_verified(rig, fabric, true);
	fabric_unref(fabric);
	rig->checked_writes++;
}

void rig_check_each_write(struct rig *rig)
{
	sim_on_write(rig->sim, check_write, rig);
}

void rig_fault(struct rig *rig, const char *line)
{
	GError *error = NULL;

	if (!sim_fault_line(rig->sim, line, &error))
		fail_msg("%s", error->message);
}

port_id rig_port(const struct rig *rig, const char *name)
{
	GError *error = NULL;
	struct place place;

	if (!resolve_place(NULL, sim_fabric(rig->sim), name, &place, &error))
		fail_msg("%s", error->message);
	return place.numbered ? place.port : place_end_port(sim_fabric(rig->sim), place);
}
