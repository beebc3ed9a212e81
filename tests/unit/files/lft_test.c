#include "files/lft.h"

#include <glib/gstdio.h>

#include "fabric/policy.h"
#include "fabric/shapes.h"
#include "files/dumps.h"
#include "files/lanes.h"
#include "files/topology.h"
#include "support/unit.h"

enum { LMC = 1 };

struct world {
	char *folder;
	struct fabric *fabric;
	struct tables *tables;
};

struct path {
	char text[256];
};

static struct path within(const struct world *world, const char *name)
{
	struct path path;

	g_snprintf(path.text, sizeof path.text, "%s/%s", world->folder, name);
	return path;
}

/* The entries need not be routes: files hold anyone's. */
static int make_world(void **state)
{
	struct world *world = *state = g_new(struct world, 1);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	world->folder = g_dir_make_tmp("weft-lft-XXXXXX", NULL);
	world->fabric = shape_build("ft2 3 2 2", NULL, NULL);
	g_strlcpy(world->fabric->nodes[0].description, "a}\n0x0002 001", NODE_DESCRIPTION_SIZE);
	fabric_fill_lids(world->fabric, LMC);
	world->tables = tables_new(world->fabric->switch_count, fabric_top_lid(world->fabric));
	for (uint32_t row = 0; row < world->tables->switch_count; row++)
		for (uint32_t lid = 1; lid <= world->tables->top_lid; lid++)
			if (fabric_port_at(world->fabric, lid) != NO_PORT && (lid + row) % 7)
				tables_row(world->tables, row)[lid] =
					g_rand_int_range(random, 0, 255);
	return 0;
}

static int free_world(void **state)
{
	g_autofree struct world *world = *state;
	g_autoptr(GDir) folder = g_dir_open(world->folder, 0, NULL);

	for (const char *name; (name = g_dir_read_name(folder));)
		g_unlink(within(world, name).text);
	g_rmdir(world->folder);
	g_free(world->folder);
	fabric_unref(world->fabric);
	tables_unref(world->tables);
	return 0;
}

static void assert_same_and_free(struct tables *read, const struct tables *tables)
{
	assert_non_null(read);
	assert_int_equal(read->top_lid, tables->top_lid);
	assert_memory_equal(read->ports, tables->ports, tables->switch_count * tables->stride);
	tables_unref(read);
}

static void the_dumps_read_back(void **state)
{
	struct world *world = *state;
	struct policy *policy = policy_new();
	struct snapshot *snapshot = snapshot_new(world->fabric, world->tables, policy);
	struct fabric *unnumbered = shape_build("ft2 3 2 2", NULL, NULL);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	assert_true(dumps_write(snapshot, world->folder, DUMP_ALL, NULL));
	assert_same_and_free(lft_read(within(world, "opensm.fdbs").text, world->fabric, NULL),
			     world->tables);
	assert_null(lft_read_with_lids(within(world, "opensm.fdbs").text, unnumbered, notes, NULL));
	assert_same_and_free(lft_read_with_lids(world->folder, unnumbered, notes, NULL),
			     world->tables);
	assert_int_equal(notes->len, 0);
	struct fabric *listed = topology_read(within(world, "opensm-subnet.lst").text, NULL);

	assert_int_equal(listed->home, world->fabric->home);
	fabric_each_port(id, world->fabric) {
		const struct port *port = &world->fabric->ports[id];

		assert_true(unnumbered->ports[id].lid == port->lid &&
			    unnumbered->ports[id].lmc == port->lmc);
		assert_true(listed->ports[id].lid == port->lid &&
			    listed->ports[id].peer == port->peer &&
			    listed->ports[id].link.speed == port->link.speed);
	}
	fabric_unref(listed);
	fabric_unref(unnumbered);
	snapshot_unref(snapshot);
	policy_unref(policy);
}

static void entries_follow_a_port_that_got_another_lid(void **state)
{
	struct world *world = *state;
	uint32_t old = world->fabric->ports[world->fabric->home].lid, new = 100;

	assert_true(lft_write(within(world, "lfts").text, world->fabric, world->tables, NULL));
	world->fabric->ports[world->fabric->home].lid = new;
	fabric_index_lids(world->fabric);
	struct tables *read = lft_read(within(world, "lfts").text, world->fabric, NULL);

	for (uint32_t row = 0; row < read->switch_count; row++) {
		assert_memory_equal(tables_row(read, row) + new,
				    tables_row(world->tables, row) + old, 1 << LMC);
		assert_int_equal(tables_port(read, row, old), LFT_DISCARD);
	}
	tables_unref(read);
}

static void a_replaced_adapter_keeps_its_lid(void **state)
{
	struct world *world = *state;
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	uint32_t lid = world->fabric->ports[world->fabric->home].lid;

	assert_true(lft_write(within(world, "lfts").text, world->fabric, world->tables, NULL));
	fabric_set_port_guid(world->fabric, world->fabric->home, 0x77);
	assert_same_and_free(lft_read_with_lids(world->folder, world->fabric, notes, NULL),
			     world->tables);
	assert_int_equal(fabric_port_at(world->fabric, lid), world->fabric->home);
	assert_int_equal(notes->len, 1);
}

static void lanes_read_back(void **state)
{
	struct world *world = *state;
	const struct fabric *fabric = world->fabric;
	struct tables *read =
		tables_resized(world->tables, fabric->switch_count, world->tables->top_lid);
	struct lanes *lanes = tables_add_lanes(world->tables, fabric, 3);

	for (uint32_t i = 0; i < fabric->switch_count * fabric->switch_count; i++)
		lanes->path_sl[i] = i % 4;
	fabric_each_port(id, fabric)
		lanes->port_kind[id] = fabric->ports[id].number > 2;
	lanes->map[0][1][3] = 2;
	assert_true(lft_write(within(world, "lfts").text, fabric, world->tables, NULL));
	assert_true(lanes_read(within(world, "lfts.psl").text, within(world, "lfts.slvl").text,
			       fabric, read, NULL));
	assert_int_equal(read->lanes->count, 3);
	fabric_each_port(a, fabric)
		fabric_each_port(b, fabric) {
			if (port_is_live_end(fabric, a) && port_is_live_end(fabric, b))
				assert_int_equal(tables_path_sl(read, fabric, a, b),
						 tables_path_sl(world->tables, fabric, a, b));
			if (fabric->ports[a].node == fabric->ports[b].node)
				assert_int_equal(tables_lane(read, a, b, 3),
						 tables_lane(world->tables, a, b, 3));
		}
	tables_unref(read);
}

#define HEADING \
	"Unicast lids [0x0-0x9] of switch DR path slid 0; dlid 0; 0,1 guid 0x0002c90200000020 (x):\n"

static void damage_is_reported(void **state)
{
	static const char *const cases[][2] = {
		{ HEADING "0x0002 256 : (x)\n", ":2: \"0x0002 256 : (x)\" is not a table entry" },
		{ HEADING "0xc000 001 : (x)\n", ":2:" },
		{ HEADING "0x0002 01", ":2:" },
		{ HEADING "0x0002 001\n" HEADING "0x0002 002\n",
		  ":4: LID 0x0002 leaves by port 2 here" },
		{ "Unicast lids [0x0-0x9] of switch\n", ":1: this table does not give" },
		{ "Unicast lids [0x0-0x9] of switch guid 0x5\n", "none of its 1 switches" },
		{ "Multicast mlids [0xc000-0xc3ff]\n0xc000 x\n", "holds no forwarding table" },
	};
	struct world *world = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_true(g_file_set_contents_full(within(world, "lfts").text, cases[i][0], -1,
						     G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
		assert_null(lft_read(world->folder, world->fabric, &error));
		assert_non_null(strstr(error->message, cases[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_dumps_read_back, make_world, free_world),
		cmocka_unit_test_setup_teardown(entries_follow_a_port_that_got_another_lid,
						make_world, free_world),
		cmocka_unit_test_setup_teardown(a_replaced_adapter_keeps_its_lid, make_world,
						free_world),
		cmocka_unit_test_setup_teardown(lanes_read_back, make_world, free_world),
		cmocka_unit_test_setup_teardown(damage_is_reported, make_world, free_world),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
