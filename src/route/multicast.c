#include "route/forest.h"

/* What a group has at and below a switch. */
struct load {
	uint32_t members;
	uint32_t in_all; /* the members at and below its root */
	bool seen;
};

struct gathering {
	const struct forest *forest;
	struct load *loads; /* by switch_index */
	uint32_t *visited;  /* switch_index, each after its parent */
	uint32_t count;
};

/* Marks the way to the root, as far as it is not marked yet. */
static void climb(struct gathering *gathering, uint32_t row)
{
	uint32_t first = gathering->count;

	gathering->loads[row].members++;
	for (; row != NO_NODE && !gathering->loads[row].seen;
	     row = gathering->forest->branches[row].parent) {
		gathering->loads[row].seen = true;
		gathering->visited[gathering->count++] = row;
	}
	for (uint32_t low = first, high = gathering->count; low + 1 < high; low++) {
		uint32_t kept = gathering->visited[low];

		gathering->visited[low] = gathering->visited[--high];
		gathering->visited[high] = kept;
	}
}

/* A cable is needed if there are members on both sides of it. Returns how many ports it lists. */
static uint32_t list_cables(const struct gathering *gathering, port_id *ports)
{
	const struct branch *branches = gathering->forest->branches;
	struct load *loads = gathering->loads;
	uint32_t count = 0;

	for (uint32_t i = gathering->count; i-- > 0;) {
		uint32_t row = gathering->visited[i];

		if (branches[row].parent != NO_NODE)
			loads[branches[row].parent].members += loads[row].members;
	}
	for (uint32_t i = 0; i < gathering->count; i++) {
		uint32_t row = gathering->visited[i], parent = branches[row].parent;

		loads[row].in_all = parent == NO_NODE ? loads[row].members : loads[parent].in_all;
		if (loads[row].members < loads[row].in_all) {
			ports[count++] = branches[row].up;
			ports[count++] = branches[row].down;
		}
	}
	return count;
}

struct multicast_tree *multicast_route(const struct forest *forest, const struct fabric *fabric,
				       const struct multicast_member *members, uint32_t count)
{
	g_autofree struct load *loads = g_new0(struct load, forest->switch_count + 1);
	g_autofree uint32_t *visited = g_new(uint32_t, forest->switch_count + 1);
	g_autofree port_id *ports = g_new(port_id, count + 2 * forest->switch_count + 1);
	struct gathering gathering = { forest, loads, visited };
	uint32_t port_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		port_id last = port_is_live_end(fabric, members[i].end)
				       ? port_last_hop(fabric, members[i].end)
				       : NO_PORT;

		if (last == NO_PORT ||
		    port_node(fabric, last)->switch_index >= forest->switch_count)
			continue;
		climb(&gathering, port_node(fabric, last)->switch_index);
		if (members[i].receives)
			ports[port_count++] = last;
	}
	if (!port_count)
		return NULL;
	port_count += list_cables(&gathering, ports + port_count);
	return multicast_tree_new(ports, port_count);
}

/* The ports of `a` that are in `b`, or those that are not. */
static struct multicast_tree *sift(const struct multicast_tree *a, const struct multicast_tree *b,
				   bool in_b)
{
	if (!a)
		return NULL;
	uint32_t b_count = b ? b->port_count : 0;
	g_autofree port_id *ports = g_new(port_id, a->port_count + 1);
	uint32_t count = 0;

	for (uint32_t i = 0, k = 0; i < a->port_count; i++) {
		while (k < b_count && b->ports[k] < a->ports[i])
			k++;
		if (in_b == (k < b_count && b->ports[k] == a->ports[i]))
			ports[count++] = a->ports[i];
	}
	return count ? multicast_tree_new(ports, count) : NULL;
}

struct multicast_tree *multicast_common(const struct multicast_tree *a,
					const struct multicast_tree *b)
{
	return sift(a, b, true);
}

struct multicast_tree *multicast_without(const struct multicast_tree *a,
					 const struct multicast_tree *b)
{
	return sift(a, b, false);
}
