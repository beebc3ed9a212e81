#include "route/impact.h"

#include "fabric/error.h"
#include "fabric/policy_view.h"
#include "route/graph.h"
#include "route/parallel.h"
#include "route/verify.h"
#include "route/weak_points.h"

/* Fewer than the published figures use: an answer is awaited, and both sides get the same ones. */
enum { PATTERNS = 16 };

static void pull(struct fabric *fabric, port_id port)
{
	port_id peer = fabric->ports[port].peer;

	if (peer == NO_PORT)
		return;
	fabric->ports[port].state = fabric->ports[peer].state = PORT_DOWN;
	fabric_disconnect(fabric, port);
}

static struct fabric *changed_fabric(const struct fabric *now, const struct change *change)
{
	struct fabric *fabric = fabric_copy(now);

	for (unsigned i = 0; change->pulled && i < change->pulled->len; i++)
		pull(fabric, g_array_index(change->pulled, port_id, i));
	for (unsigned i = 0; change->lost && i < change->lost->len; i++) {
		struct node *node = &fabric->nodes[g_array_index(change->lost, node_id, i)];

		node_each_port(id, node)
			pull(fabric, id);
		node->present = false;
	}
	fabric_index_lids(fabric);
	return fabric;
}

/* Returns the pairs that cables join, and marks the hosts of the largest part. */
static uint64_t count_pairs(const struct fabric *fabric, bool *in_largest)
{
	struct graph *graph = graph_new(fabric);
	g_autofree uint64_t *hosts = g_new0(uint64_t, graph->part_count + 1);
	uint64_t pairs = 0;
	uint32_t largest = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		hosts[graph->vertices[vertex].part] += graph->vertices[vertex].hosts;
	for (uint32_t part = 0; part < graph->part_count; part++) {
		pairs += ordered_pairs(hosts[part]);
		largest = hosts[part] > hosts[largest] ? part : largest;
	}
	for (uint32_t i = 0; i < graph->target_count; i++)
		in_largest[graph->targets[i].end] =
			graph->targets[i].host &&
			graph->vertices[graph->targets[i].vertex].part == largest;
	graph_free(graph);
	fabric_each_port(id, fabric) /* hosts that are cabled back to back */
		if (!port_is_on_switch(fabric, id) && fabric->ports[id].peer != NO_PORT &&
		    port_last_hop(fabric, id) == NO_PORT) {
			in_largest[id] = true;
			pairs++;
		}
	return pairs;
}

static void weigh_cabling(struct impact *impact, const struct snapshot *now,
			  const struct fabric *then)
{
	g_autofree bool *was_in = g_new0(bool, then->port_count + 1);
	g_autofree bool *stays_in = g_new0(bool, then->port_count + 1);
	struct verdict *meanwhile = verify_tables(then, now->tables, NULL);

	impact->pairs = count_pairs(now->fabric, was_in);
	impact->pairs_lost = impact->pairs - count_pairs(then, stays_in);
	for (port_id port = 0; port < then->port_count; port++)
		if (was_in[port] && !stays_in[port])
			g_array_append_val(impact->cut_off, port);
	impact->pairs_interrupted = meanwhile->dead;
	verdict_free(meanwhile);
}

/* What the repair mends was only interrupted; what stays dead is among the pairs lost. */
static void weigh_tables(struct impact *impact, const struct tables *old, const struct fabric *then)
{
	const struct tables *new = impact->update->tables;

	impact->pairs_interrupted -= MIN(impact->pairs_interrupted, impact->update->verdict->dead);
	for (uint32_t row = 0; row < new->switch_count; row++) {
		uint32_t blocks = 0;

		for (uint32_t first = 0;
		     first <= new->top_lid && then->nodes[then->switches[row]].present;
		     first += LFT_BLOCK_LIDS) {
			uint64_t entries = impact->entries_changed;

			if (row < old->switch_count && first <= old->top_lid &&
			    !memcmp(tables_row(old, row) + first, tables_row(new, row) + first,
				    LFT_BLOCK_LIDS))
				continue;
			for (uint32_t lid = first; lid < first + LFT_BLOCK_LIDS; lid++)
				impact->entries_changed +=
					tables_port(old, row, lid) != tables_port(new, row, lid);
			blocks += entries != impact->entries_changed;
		}
		impact->blocks_changed += blocks;
		impact->switches_changed += blocks > 0;
	}
}

static void list_keys(struct impact *impact, port_id port, const struct pkey_set *has,
		      const struct pkey_set *lacks, bool gained)
{
	for (uint32_t i = 0; i < has->count; i++) {
		uint32_t at = 0;

		while (at < lacks->count && lacks->keys[at] != has->keys[i])
			at++;
		if (at == lacks->count)
			g_array_append_val(impact->keys,
					   ((struct key_change){ port, has->keys[i], gained }));
	}
}

/* Hosts that have the same keys as each other, both before and after. */
struct cohort {
	const struct pkey_set *old, *new;
	port_id example;
	uint64_t count;
};

static int compare_cohorts(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct cohort, example));
}

static void weigh_access(struct impact *impact, GArray *hosts, const struct policy_view *old,
			 const struct policy_view *new)
{
	g_array_sort(hosts, compare_cohorts);
	struct cohort *cohorts = (struct cohort *)(void *)hosts->data;
	unsigned count = 0;

	for (unsigned i = 0; i < hosts->len; i++)
		if (count && !compare_cohorts(&cohorts[count - 1], &cohorts[i]))
			cohorts[count - 1].count++;
		else
			cohorts[count++] = cohorts[i];
	for (const struct cohort *a = cohorts; a < cohorts + count; a++)
		for (const struct cohort *b = a; b < cohorts + count; b++) {
			bool could = policy_view_shared_pkey(old, a->example, b->example, NULL);
			bool can = policy_view_shared_pkey(new, a->example, b->example, NULL);
			uint64_t pairs = a == b ? ordered_pairs(a->count) : 2 * a->count * b->count;

			impact->pairs_denied += could && !can ? pairs : 0;
			impact->pairs_admitted += can && !could ? pairs : 0;
		}
}

static void weigh_keys(struct impact *impact, const struct snapshot *now, const struct fabric *then,
		       const struct policy *policy)
{
	const struct policy_view *old = snapshot_view(now);
	struct policy_view *new = policy_view_new(policy, now->fabric);
	g_autoptr(GArray) hosts = g_array_new(false, false, sizeof(struct cohort));

	fabric_each_port(id, then) {
		if (!port_is_live_end(then, id))
			continue;
		struct cohort port = { policy_view_pkeys(old, id), policy_view_pkeys(new, id), id,
				       1 };
		unsigned listed = impact->keys->len;

		list_keys(impact, id, port.old, port.new, false);
		list_keys(impact, id, port.new, port.old, true);
		impact->ports_rekeyed += impact->keys->len > listed;
		impact->ports_renumbered += then->ports[id].lid != now->fabric->ports[id].lid;
		g_array_append_vals(hosts, &port, node_is_host(port_node(then, id)));
	}
	if (impact->ports_rekeyed)
		weigh_access(impact, hosts, old, new);
	policy_view_free(new);
}

struct study {
	struct impact *impact;
	const struct snapshot *now;
	const struct fabric *cut, *then; /* with the LIDs as they are, and as they will be */
	const struct policy *policy;
};

static void reroute(const struct study *study)
{
	const struct snapshot *now = study->now;
	bool same_routing = route_policy_equal(study->policy->routing, now->policy->routing);
	struct update *update = update_routes(&(struct update_request){
		.fabric = study->then,
		.policy = study->policy->routing,
		.in_force = now->tables,
		.goal = same_routing && study->then == study->cut ? UPDATE_REPAIR
								  : UPDATE_REROUTE });

	study->impact->update = update;
	study->impact->after = quality_bandwidth(
		study->then, update->tables ? update->tables : now->tables, PATTERNS, 0);
}

/* Each half has stretches on one thread, which the other fills. */
static void study_half(void *context, uint32_t half, unsigned thread G_GNUC_UNUSED)
{
	const struct study *study = context;

	if (!half) {
		reroute(study);
		return;
	}
	weigh_cabling(study->impact, study->now, study->cut);
	study->impact->before =
		quality_bandwidth(study->now->fabric, study->now->tables, PATTERNS, 0);
}

static struct fabric *renumbered(const struct fabric *fabric, unsigned lmc, GError **error)
{
	struct fabric *copy = fabric_copy(fabric);

	if (fabric_fill_lids(copy, lmc))
		return copy;
	error_fail(error,
		   "with lmc %u there are not enough LIDs for this fabric; choose a lower one",
		   lmc);
	fabric_unref(copy);
	return NULL;
}

struct impact *impact_of(const struct snapshot *now, const struct change *change, GError **error)
{
	const struct policy *policy = change->policy ? change->policy : now->policy;
	struct fabric *cut = changed_fabric(now->fabric, change);
	struct fabric *then = policy->options.lmc == now->policy->options.lmc
				      ? fabric_ref(cut)
				      : renumbered(cut, policy->options.lmc, error);
	struct impact *impact = then ? g_new0(struct impact, 1) : NULL;

	if (impact) {
		impact->cut_off = g_array_new(false, false, sizeof(port_id));
		impact->keys = g_array_new(false, false, sizeof(struct key_change));
		parallel_each(parallel_threads(0), 2, study_half,
			      &(struct study){ impact, now, cut, then, policy });
		if (impact->update->tables)
			weigh_tables(impact, now->tables, then);
		if (change->policy)
			weigh_keys(impact, now, then, policy);
	}
	fabric_unref(then);
	fabric_unref(cut);
	return impact;
}

void impact_free(struct impact *impact)
{
	if (!impact)
		return;
	g_array_unref(impact->cut_off);
	g_array_unref(impact->keys);
	update_free(impact->update);
	g_free(impact);
}
