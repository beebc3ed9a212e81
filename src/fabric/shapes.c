/* A shape lists its cables between named boxes; the boxes get their ports and GUIDs afterwards. */
#include "fabric/shapes.h"

#include "fabric/error.h"
#include "fabric/offline.h"

enum { MAX_SIZES = 4, MAX_SIZE = 65535, MAX_BOXES = 500000, MAX_CABLES = 2000000 };

struct box {
	char name[NODE_DESCRIPTION_SIZE];
	bool is_switch, has_hosts;
	unsigned ports, used;
	node_id node;
};

struct cable {
	unsigned ends[2];
};

struct plan {
	GArray *boxes;
	GArray *drops, *trunks; /* cables from adapters, and between switches */
	GRand *random;
	unsigned hosts;
};

static struct box *box_at(const struct plan *plan, unsigned index)
{
	return &g_array_index(plan->boxes, struct box, index);
}

/* Every loop of a shape stops here, so that absurd sizes are refused quickly. */
static bool has_room(const struct plan *plan)
{
	return plan->boxes->len < MAX_BOXES && plan->trunks->len < MAX_CABLES;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here. */
#define each(i, count) for (unsigned i = 0; (i) < (count) && has_room(plan); (i)++)

G_GNUC_PRINTF(3, 4)
static unsigned add_box(struct plan *plan, bool is_switch, const char *format, ...)
{
	struct box box = { .is_switch = is_switch, .node = NO_NODE };
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(box.name, sizeof box.name, format, arguments);
	va_end(arguments);
	g_array_append_val(plan->boxes, box);
	return plan->boxes->len - 1;
}

/* Returns the first; the rest follow it. */
static unsigned add_switches(struct plan *plan, const char *prefix, unsigned count)
{
	unsigned first = plan->boxes->len;

	each(i, count)
		add_box(plan, true, "%s%03u", prefix, i);
	return first;
}

static unsigned add_groups(struct plan *plan, const char *prefix, unsigned groups, unsigned size)
{
	unsigned first = plan->boxes->len;

	each(group, groups)
		each(i, size)
			add_box(plan, true, "%s%02u-%03u", prefix, group, i);
	return first;
}

static void join(struct plan *plan, unsigned a, unsigned b, unsigned count)
{
	each(i, count)
		g_array_append_val(box_at(plan, a)->is_switch ? plan->trunks : plan->drops,
				   ((struct cable){ { a, b } }));
}

static void join_all(struct plan *plan, unsigned low, unsigned lows, unsigned top, unsigned tops,
		     unsigned count)
{
	each(i, lows)
		each(j, tops)
			join(plan, low + i, top + j, count);
}

static void add_hosts(struct plan *plan, unsigned first, unsigned switches, unsigned count)
{
	each(i, switches)
		each(j, count) {
			box_at(plan, first + i)->has_hosts = true;
			join(plan, add_box(plan, false, "node%05u mlx5_0", plan->hosts++),
			     first + i, 1);
		}
}

static void two_levels(struct plan *plan, const unsigned *size)
{
	unsigned low = add_switches(plan, "leaf", size[0]);
	unsigned top = add_switches(plan, "spine", size[1]);

	add_hosts(plan, low, size[0], size[2]);
	join_all(plan, low, size[0], top, size[1], MAX(size[3], 1));
}

/* Pods of `half` leaves; spine n of every pod leads to plane n of the cores. */
static void three_levels_of(struct plan *plan, unsigned radix, unsigned pods, unsigned spines,
			    unsigned hosts)
{
	unsigned half = radix / 2, share = MAX(radix / pods, 1);
	unsigned links = half % share ? 1 : share, cores = half / links;
	unsigned core = add_groups(plan, "core", spines, cores);
	unsigned low = add_groups(plan, "leaf", pods, half);
	unsigned middle = add_groups(plan, "spine", pods, spines);

	add_hosts(plan, low, pods * half, hosts);
	each(pod, pods) {
		join_all(plan, low + pod * half, half, middle + pod * spines, spines, 1);
		each(i, spines)
			join_all(plan, middle + pod * spines + i, 1, core + i * cores, cores,
				 links);
	}
}

static void three_levels(struct plan *plan, const unsigned *size)
{
	if (size[0])
		three_levels_of(plan, size[0], size[1] ? size[1] : size[0], size[0] / 2,
				size[0] / 2);
}

static void tapered(struct plan *plan, const unsigned *size)
{
	unsigned uplinks = size[0] / (size[2] + 1);

	if (size[1])
		three_levels_of(plan, size[0], size[1], uplinks, size[0] - uplinks);
}

/* Adapter n of every server in a unit goes to that unit's leaf n. */
static void rails(struct plan *plan, const unsigned *size)
{
	unsigned low = add_groups(plan, "leaf", size[0], size[1]);
	unsigned top = add_switches(plan, "spine", size[3]);

	each(server, size[0] * size[2])
		each(rail, size[1]) {
			unsigned leaf = low + server / size[2] * size[1] + rail;

			box_at(plan, leaf)->has_hosts = true;
			join(plan, add_box(plan, false, "node%05u mlx5_%u", server, rail), leaf, 1);
		}
	join_all(plan, low, size[0] * size[1], top, size[3], 1);
}

static void dragonfly_plus(struct plan *plan, const unsigned *size)
{
	unsigned groups = size[0], width = size[1];
	unsigned low = add_groups(plan, "leaf", groups, width);
	unsigned top = add_groups(plan, "spine", groups, width);

	add_hosts(plan, low, groups * width, size[2]);
	each(group, groups)
		join_all(plan, low + group * width, width, top + group * width, width, 1);
	each(a, width ? groups : 0)
		each(b, groups - a - 1)
			each(i, width)
				join(plan, top + a * width + i, top + (a + b + 1) * width + i, 1);
}

static void grid(struct plan *plan, const unsigned *size, bool wraps)
{
	if (!size[1] || !size[2])
		return;
	unsigned steps[] = { size[1] * size[2], size[2], 1 };
	unsigned count = MIN((uint64_t)size[0] * steps[0], MAX_BOXES);

	each(i, count)
		add_box(plan, true, "sw-%u-%u-%u", i / steps[0], i / steps[1] % size[1],
			i % size[2]);
	add_hosts(plan, 0, count, size[3]);
	each(axis, 3)
		each(i, count) {
			unsigned at = i / steps[axis] % size[axis];

			if (at + 1 < size[axis])
				join(plan, i, i + steps[axis], 1);
			else if (wraps && size[axis] > 2)
				join(plan, i, i - at * steps[axis], 1);
		}
}

static void torus(struct plan *plan, const unsigned *size)
{
	grid(plan, size, true);
}

static void mesh(struct plan *plan, const unsigned *size)
{
	grid(plan, size, false);
}

static void hypercube(struct plan *plan, const unsigned *size)
{
	unsigned count = 1U << MIN(size[0], 30);

	add_hosts(plan, add_switches(plan, "sw", count), count, size[1]);
	each(axis, size[0])
		each(i, count)
			if (!(i >> axis & 1))
				join(plan, i, i | 1U << axis, 1);
}

/* Whole rings, so that the graph is regular and connected. */
static void random_rings(struct plan *plan, const unsigned *size)
{
	g_autofree unsigned *ring = g_new0(unsigned, size[0] + 1);

	add_hosts(plan, add_switches(plan, "sw", size[0]), size[0], size[2]);
	each(round, size[1] / 2) {
		each(i, size[0]) {
			unsigned j = g_rand_int_range(plan->random, 0, (int)i + 1);

			ring[i] = ring[j];
			ring[j] = i;
		}
		each(i, size[0])
			join(plan, ring[i], ring[(i + 1) % size[0]], 1);
	}
}

static void star(struct plan *plan, const unsigned *size)
{
	add_hosts(plan, add_switches(plan, "sw", 1), 1, size[0]);
}

static void back_to_back(struct plan *plan, const unsigned *size G_GNUC_UNUSED)
{
	unsigned first = add_box(plan, false, "node00000 mlx5_0");

	join(plan, first, add_box(plan, false, "node00001 mlx5_0"), 1);
}

static const struct shape {
	const char *name, *sizes, *summary;
	unsigned least, most;
	void (*lay)(struct plan *plan, const unsigned *size);
} shapes[] = {
	{ "ft2", "LEAVES SPINES HOSTS [LINKS]", "two-level fat tree", 3, 4, two_levels },
	{ "ft3", "RADIX [PODS]", "three-level fat tree", 1, 2, three_levels },
	{ "tapered", "RADIX PODS RATIO", "three levels, RATIO hosts to an uplink", 3, 3, tapered },
	{ "rail", "UNITS RAILS SERVERS SPINES", "rail-optimised tree", 4, 4, rails },
	{ "dfp", "GROUPS LEAVES HOSTS", "dragonfly+", 3, 3, dragonfly_plus },
	{ "torus", "X Y Z HOSTS", "torus", 4, 4, torus },
	{ "mesh", "X Y Z HOSTS", "mesh", 4, 4, mesh },
	{ "hypercube", "DIMENSIONS HOSTS", "hypercube", 2, 2, hypercube },
	{ "random", "SWITCHES DEGREE HOSTS", "random regular graph", 3, 3, random_rings },
	{ "star", "HOSTS", "one switch", 1, 1, star },
	{ "pair", "", "two hosts, back to back", 0, 0, back_to_back },
};

char *shape_list(void)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		g_string_append_printf(list, "  %-10s%-29s%s\n", shapes[i].name, shapes[i].sizes,
				       shapes[i].summary);
	return g_string_free(list, false);
}

static bool lay_shape(struct plan *plan, const char *words, GError **error)
{
	g_auto(GStrv) word = g_regex_split_simple("\\s+", words, 0, 0);
	const struct shape *shape = NULL;
	unsigned size[MAX_SIZES] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		if (!g_strcmp0(word[0], shapes[i].name))
			shape = &shapes[i];
	if (!shape) {
		g_autofree char *list = g_strchomp(shape_list());

		return error_fail(error, "give one of these shapes%s%s:\n%s",
				  *words ? ", not " : "", words, list);
	}
	unsigned count = g_strv_length(word) - 1;

	if (count < shape->least || count > shape->most)
		return error_fail(error, "\"%s\": the form is %s %s", words, shape->name,
				  shape->sizes);
	for (unsigned i = 0; i < count; i++) {
		guint64 value;

		if (!g_ascii_string_to_unsigned(word[i + 1], 10, 0, MAX_SIZE, &value, NULL))
			return error_fail(error, "\"%s\" is not a size from 0 to %d", word[i + 1],
					  MAX_SIZE);
		size[i] = value;
	}
	shape->lay(plan, size);
	return true;
}

static void add_extras(struct plan *plan, const struct shape_options *options)
{
	unsigned count = plan->boxes->len;

	each(i, count)
		if (box_at(plan, i)->is_switch && !box_at(plan, i)->has_hosts)
			add_hosts(plan, i, 1, options->upper_hosts);
	/* With the trunks, to get the last port as in real switches, and never be absent. */
	each(i, options->aggregation ? count : 0)
		if (box_at(plan, i)->is_switch) {
			struct cable cable = { { add_box(plan, false,
							 "Mellanox Technologies Aggregation Node"),
						 i } };

			g_array_append_val(plan->trunks, cable);
		}
}

static bool count_ports(struct plan *plan, const GArray *cables, GError **error)
{
	if (!has_room(plan))
		return error_fail(error, "that shape is past the limit of %d nodes and %d cables",
				  MAX_BOXES, MAX_CABLES);
	if (!plan->drops->len)
		return error_fail(error, "that shape has no host; give larger sizes");
	for (unsigned i = 0; i < 2 * cables->len; i++) {
		struct box *box =
			box_at(plan, g_array_index(cables, struct cable, i / 2).ends[i % 2]);

		if (++box->ports > NODE_MAX_PORTS)
			return error_fail(error,
					  "%s would need more than %d ports; give smaller sizes",
					  box->name, NODE_MAX_PORTS);
	}
	return true;
}

static port_id plug(struct fabric *fabric, struct box *box, unsigned number)
{
	if (box->node == NO_NODE) {
		uint64_t guid = (box->is_switch ? 0x0002c90200000000 : 0x0002c90300000000) +
				16 * (fabric->node_count + 1ULL);

		box->node = fabric_add_node(fabric, box->is_switch ? NODE_SWITCH : NODE_ADAPTER,
					    guid, box->ports);
		struct node *node = &fabric->nodes[box->node];

		g_strlcpy(node->description, box->name, sizeof node->description);
		node->vendor_id = fabric->dialect == DIALECT_OPA ? 0x1175 : 0x2c9;
		node->enhanced_port0 = box->is_switch;
		fabric_set_port_guid(fabric, node->port0 + !box->is_switch, guid + !box->is_switch);
	}
	return fabric->nodes[box->node].port0 + number;
}

/* A cable that is left out still uses up its ports. The first, the manager's, is always there. */
static struct fabric *plug_all(struct plan *plan, GArray *cables,
			       const struct shape_options *options)
{
	struct fabric *fabric = fabric_new(options->dialect);
	struct cable *list = &g_array_index(cables, struct cable, 0);

	for (unsigned i = 0; i < cables->len; i++) {
		unsigned pick =
			options->shuffle && i
				? (unsigned)g_rand_int_range(plan->random, (int)i, (int)cables->len)
				: i;
		struct box *a = box_at(plan, list[pick].ends[0]),
			   *b = box_at(plan, list[pick].ends[1]);
		unsigned near = ++a->used, far = ++b->used;
		double missing = a->is_switch			     ? options->cut
				 : g_str_has_prefix(a->name, "node") ? options->absent
								     : 0;
		struct link_mode link = options->link;

		list[pick] = list[i];
		if (i && g_rand_double(plan->random) < missing)
			continue;
		if (!link.speed)
			link = (struct link_mode){ options->dialect == DIALECT_OPA ? SPEED_OPA_25G
										   : SPEED_EDR,
						   4 };
		if (a->is_switch && options->slow > 0 &&
		    g_rand_double(plan->random) < options->slow)
			link.width = link.width > 4 ? 4 : (link.width + 1) / 2;
		port_id from = plug(fabric, a, near), to = plug(fabric, b, far);

		fabric_connect(fabric, from, to);
		fabric->ports[from].link = fabric->ports[to].link = link;
	}
	offline_complete(fabric);
	return fabric;
}

struct fabric *shape_build(const char *shape, const struct shape_options *options, GError **error)
{
	static const struct shape_options plain = { .seed = 1 };

	options = options ? options : &plain;
	g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(struct box));
	g_autoptr(GArray) drops = g_array_new(false, false, sizeof(struct cable));
	g_autoptr(GArray) trunks = g_array_new(false, false, sizeof(struct cable));
	g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
	struct plan plan = { boxes, drops, trunks, random };

	if (!lay_shape(&plan, shape, error))
		return NULL;
	add_extras(&plan, options);
	g_autoptr(GArray) cables =
		g_array_append_vals(g_array_copy(drops), trunks->data, trunks->len);

	return count_ports(&plan, cables, error) ? plug_all(&plan, cables, options) : NULL;
}
