#include "route/engine/job.h"

#include "route/parallel.h"

/* A host, with what decides its turn. */
struct place {
	uint32_t listed; /* its place in the routing order */
	uint32_t kind;	 /* compute nodes, then others, then I/O nodes */
	const char *name;
	uint32_t target;
};

void job_note(const struct job *job, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(job->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void job_report(const struct job *job, const char *stage, uint32_t done, uint32_t total)
{
	if (job->progress)
		job->progress->report(job->progress->context, stage, done, total);
}

unsigned job_lanes(const struct job *job, unsigned most)
{
	const struct graph *graph = job->graph;

	if (job->policy->most_lanes)
		most = MIN(most, job->policy->most_lanes);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct port *port = &graph->fabric->ports[graph_channel_port(graph, id)];

		most = MIN(most, port->lanes ? port->lanes : port->lane_cap);
	}
	return MAX(most, 1);
}

/* The ports that a GUID names: one by its own GUID, else all of a node's. */
static bool find_ports(const struct fabric *fabric, uint64_t guid, port_id *first, port_id *last)
{
	node_id node;

	*first = *last = fabric_find_port(fabric, guid);
	if (*first != NO_PORT)
		return true;
	node = fabric_find_node(fabric, guid);
	if (node == NO_NODE)
		return false;
	*first = fabric->nodes[node].port0;
	*last = *first + fabric->nodes[node].port_count;
	return true;
}

uint32_t job_find_vertex(const struct job *job, uint64_t guid)
{
	const struct fabric *fabric = job->graph->fabric;
	port_id first, last;

	if (!find_ports(fabric, guid, &first, &last))
		return NO_VERTEX;
	for (port_id port = first; port <= last; port++) {
		port_id hop = port_last_hop(fabric, port);

		if (hop != NO_PORT)
			return job->graph->vertex_of[port_node(fabric, hop)->switch_index];
	}
	return NO_VERTEX;
}

uint32_t job_find_switch(const struct job *job, uint64_t guid)
{
	const struct fabric *fabric = job->graph->fabric;
	port_id first, last;

	return guid && find_ports(fabric, guid, &first, &last) && port_is_on_switch(fabric, first)
		       ? job->graph->vertex_of[port_node(fabric, first)->switch_index]
		       : NO_VERTEX;
}

uint32_t *job_places_in(const struct job *job, const GArray *guids)
{
	const struct fabric *fabric = job->graph->fabric;
	uint32_t *places = g_new0(uint32_t, fabric->port_count + 1);
	port_id first, last;

	for (uint32_t place = guids ? guids->len : 0; place > 0; place--)
		if (find_ports(fabric, g_array_index(guids, uint64_t, place - 1), &first, &last))
			for (port_id port = first; port <= last; port++)
				places[port] = place;
	return places;
}

static int by_place(const void *a, const void *b)
{
	const struct place *x = a, *y = b;
	int names;

	if (x->listed != y->listed)
		return x->listed < y->listed ? -1 : 1;
	if (x->kind != y->kind)
		return x->kind < y->kind ? -1 : 1;
	names = strcmp(x->name, y->name);
	return names ? names : (x->target > y->target) - (x->target < y->target);
}

/* Unless told otherwise, hosts go by name, because that is how schedulers number ranks. */
static struct place *sort_hosts(struct job *job)
{
	const struct graph *graph = job->graph;
	g_autofree uint32_t *listed = job_places_in(job, job->policy->order);
	g_autofree uint32_t *compute = job_places_in(job, job->policy->compute_nodes);
	g_autofree uint32_t *io = job_places_in(job, job->policy->io_nodes);
	struct place *hosts = g_new(struct place, graph->target_count + 1);

	for (uint32_t id = 0; id < graph->target_count; id++) {
		port_id end = graph->targets[id].end;

		if (graph->targets[id].host)
			hosts[job->host_count++] = (struct place){
				.listed = listed[end] - 1, /* last if it is not listed */
				.kind = io[end] ? 2 : !compute[end],
				.name = port_node(graph->fabric, end)->description,
				.target = id,
			};
	}
	qsort(hosts, job->host_count, sizeof *hosts, by_place);
	return hosts;
}

/*
 * A host's further LIDs borrow the columns of the hosts that follow it on its switch, which were
 * chosen to differ from its own. Where there are too few, spare columns make up the number.
 */
static void lend_columns(struct job *job, uint32_t vertex, uint32_t *columns, uint32_t count)
{
	const struct graph *graph = job->graph;
	const struct vertex *it = &graph->vertices[vertex];
	uint32_t wanted = 0;

	graph_each_target(id, graph, vertex)
		wanted = MAX(wanted, graph->targets[id].lid_count);
	wanted = MIN(wanted, MAX(it->channels_end - it->channels, 1));
	for (; count < wanted; count++) {
		job->column_vertex[job->column_count] = vertex;
		job->sequence[job->column_count] = job->column_count;
		columns[count] = job->column_count++;
	}
	job->last_column[vertex] = count ? columns[count - 1] : NO_COLUMN;
	for (uint32_t i = 0; i < count; i++)
		job->sibling[columns[(i + 1) % count]] = columns[i];
	graph_each_target(id, graph, vertex) {
		const struct target *target = &graph->targets[id];
		uint32_t own = 0;

		while (target->host && columns[own] != job->lid_column[target->lid])
			own++;
		for (uint32_t offset = 0; offset < target->lid_count; offset++)
			job->lid_column[target->lid + offset] = columns[(own + offset) % count];
	}
}

/* Lines the hosts up switch by switch, and deals them round the batches like cards. */
static void number_hosts(struct job *job, const struct place *hosts)
{
	const struct graph *graph = job->graph;
	uint32_t batches = (job->host_count + BATCH - 1) / BATCH, taken = 0;
	g_autofree uint32_t *last = g_new0(uint32_t, graph->vertex_count + 1); /* from 1 */
	g_autofree uint32_t *line = g_new0(uint32_t, job->host_count + 2);

	for (uint32_t turn = 0; turn < job->host_count; turn++) {
		uint32_t vertex = graph->targets[hosts[turn].target].vertex;

		if (!last[vertex]) {
			last[vertex] = taken + 1;
			taken += graph->vertices[vertex].hosts;
		} else {
			last[vertex]++;
		}
		line[last[vertex]] = turn;
	}
	for (uint32_t batch = 0; batch < batches; batch++)
		for (uint32_t i = batch; i < job->host_count; i += batches)
			job->sequence[line[i + 1]] = job->column_count++;
}

static void list_columns(struct job *job)
{
	enum { MOST_PORTS = 256 };
	const struct graph *graph = job->graph;
	uint32_t lids = fabric_top_lid(graph->fabric) + 1;
	g_autofree struct place *hosts = sort_hosts(job);
	g_autofree uint32_t *by_vertex = g_new(uint32_t, graph->target_count + 1);
	g_autofree uint32_t *filled = g_new0(uint32_t, graph->vertex_count + 1);

	job->column_vertex = g_new(uint32_t, lids);
	job->sequence = g_new(uint32_t, lids);
	job->sibling = g_new(uint32_t, lids);
	job->last_column = g_new(uint32_t, graph->vertex_count + 1);
	job->lid_column = g_new(uint32_t, lids);
	memset(job->lid_column, 0xff, lids * sizeof(uint32_t));
	number_hosts(job, hosts);
	for (uint32_t turn = 0; turn < job->host_count; turn++) {
		const struct target *host = &graph->targets[hosts[turn].target];
		uint32_t column = job->sequence[turn];

		job->column_vertex[column] = host->vertex;
		job->lid_column[host->lid] = column;
		by_vertex[graph->vertices[host->vertex].targets + filled[host->vertex]++] = column;
	}
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t columns[MOST_PORTS];

		memcpy(columns, &by_vertex[graph->vertices[vertex].targets],
		       filled[vertex] * sizeof *columns);
		lend_columns(job, vertex, columns, filled[vertex]);
	}
	for (uint32_t lid = 0; lid < lids; lid++)
		job->lid_column[lid] = MIN(job->lid_column[lid], job->column_count);
}

static float *compare_speeds(const struct graph *graph)
{
	float *slowness = g_new0(float, graph->channel_count + BATCH);
	uint32_t fastest = 0;

	for (uint32_t id = 0; id < graph->channel_count; id++)
		fastest = MAX(fastest, graph->channels[id].mbps);
	for (uint32_t id = 0; id < graph->channel_count; id++)
		slowness[id] = (float)fastest / graph->channels[id].mbps;
	return slowness;
}

void job_init(struct job *job, const struct fabric *fabric, const struct route_policy *policy,
	      const struct route_progress *progress, GPtrArray *notes)
{
	*job = (struct job){
		.graph = graph_new(fabric),
		.policy = policy,
		.progress = progress,
		.notes = notes,
		.threads = parallel_threads(policy->threads),
	};
	graph_drop_shunned(job->graph);
	job->slowness = compare_speeds(job->graph);
	list_columns(job);
}

void job_clear(struct job *job)
{
	graph_free(job->graph);
	g_free(job->column_vertex);
	g_free(job->slowness);
	g_free(job->sequence);
	g_free(job->sibling);
	g_free(job->last_column);
	g_free(job->lid_column);
}
