/* A dump has a line for every switch and LID, gigabytes of them, so it is read in one pass. */
#include <inttypes.h>

#include "fabric/lid_space.h"
#include "files/lft.h"
#include "files/text.h"

enum section { OUTSIDE, TABLE, FOREIGN_TABLE };

struct dump {
	const struct fabric *fabric;
	struct tables *tables; /* by the dump's own LIDs */
	uint32_t top_lid, most_lid;
	uint64_t *owners; /* by LID: the port GUID, where the dump gives one */
	bool *seen;	  /* by switch_index */
	enum section section;
	uint32_t row;
	unsigned tables_read, strangers;
	uint64_t stranger; /* the first switch that the fabric lacks */
};

static void begin_table(struct dump *dump, uint64_t guid)
{
	const struct fabric *fabric = dump->fabric;
	node_id node = fabric_find_node(fabric, guid);

	dump->row = node == NO_NODE ? NO_NODE : fabric->nodes[node].switch_index;
	dump->section = dump->row == NO_NODE ? FOREIGN_TABLE : TABLE;
	if (dump->section == TABLE) {
		dump->seen[dump->row] = true;
		dump->tables_read++;
	} else if (!dump->strangers++) {
		dump->stranger = guid;
	}
}

static void make_room(struct dump *dump, uint32_t lid)
{
	struct tables *old = dump->tables;

	dump->top_lid = lid;
	if (lid <= old->top_lid)
		return;
	dump->tables = tables_resized(old, old->switch_count, MIN(2 * lid, dump->most_lid));
	tables_unref(old);
}

/* "0x0005 025 : (Switch portguid 0x...", "0x0005 025 # ..." or "0x0005 : 025 : 02 : yes". */
static bool read_entry(struct dump *dump, const struct text *text, char *line, GError **error)
{
	uint64_t lid = 0, port = LFT_DISCARD;
	char *at = line;

	text_take_hex(&at, &lid);
	at = text_skip_blanks(at);
	at += *at == ':';
	if (!(text_take_decimal(&at, &port) || text_take(&at, "UNREACHABLE")) ||
	    g_ascii_isalpha(*at) || port > LFT_DISCARD || lid > dump->most_lid ||
	    (text->unterminated && !*at && at - line < 10))
		return text_fail(
			text, error,
			"\"%s\" is not a table entry; the form is 0xLID PORT, with a unicast LID and a port up to 255",
			text_shown(line).text);
	if (dump->section == FOREIGN_TABLE || !lid || port == LFT_DISCARD)
		return true;
	if (lid > dump->top_lid)
		make_room(dump, lid);
	uint8_t *entry = &tables_row(dump->tables, dump->row)[lid];

	if (*entry != LFT_DISCARD && *entry != port)
		return text_fail(text, error,
				 "LID 0x%04" PRIx64 " leaves by port %" PRIu64
				 " here, but by port %u "
				 "in an earlier table of the same switch; give one dump only",
				 lid, port, *entry);
	*entry = port;
	if (!dump->owners[lid] && (at = strstr(at, "portguid")) && text_take(&at, "portguid"))
		text_take_hex(&at, &dump->owners[lid]);
	return true;
}

static bool read_line(void *context, struct text *text, char *line, GError **error)
{
	struct dump *dump = context;
	char *at = line;
	uint64_t guid;

	if (text->line == 1)
		dump->section = OUTSIDE;
	if (line[0] == '0' && g_ascii_tolower(line[1]) == 'x')
		return dump->section == OUTSIDE || read_entry(dump, text, line, error);
	if (text_take(&at, "Multicast mlids") || text_take(&at, "Switch")) {
		dump->section = OUTSIDE;
		return true;
	}
	const char *before_guid = text_take(&at, "Unicast lids")	   ? "guid"
				  : strcasestr(line, "dump_ucast_routes:") ? "Switch"
									   : NULL;

	if (!before_guid)
		return true;
	at = strcasestr(at, before_guid);
	if (!at || !text_take(&at, before_guid) || !text_take_hex(&at, &guid))
		return text_fail(text, error,
				 "this table does not give its switch's GUID; dump it again");
	begin_table(dump, guid);
	return true;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* OpenSM's dump folder holds much else; in any other, every file counts. */
static bool list_files(const char *path, GPtrArray *files, GError **error)
{
	static const char *const known[] = { "opensm-lfts.dump", "opensm.fdbs" };

	if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
		g_ptr_array_add(files, g_strdup(path));
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		g_autofree char *file = g_build_filename(path, known[i], NULL);

		if (g_file_test(file, G_FILE_TEST_EXISTS))
			return list_files(file, files, error);
	}
	g_autoptr(GDir) folder = g_dir_open(path, 0, error);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *file = g_build_filename(path, name, NULL);

		if (name[0] != '.' && g_file_test(file, G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(files, g_steal_pointer(&file));
	}
	g_ptr_array_sort(files, compare_paths);
	return folder;
}

static bool read_dump(struct dump *dump, const char *path, const struct fabric *fabric,
		      GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	uint32_t most_lid = MAX(lid_ceiling(DIALECT_IB), fabric_top_lid(fabric));

	*dump = (struct dump){ .fabric = fabric,
			       .tables = tables_new(fabric->switch_count, fabric_top_lid(fabric)),
			       .most_lid = most_lid,
			       .owners = g_new0(uint64_t, most_lid + 1),
			       .seen = g_new0(bool, fabric->switch_count + 1) };
	if (!list_files(path, files, error))
		return false;
	for (unsigned i = 0; i < files->len; i++)
		if (!text_each_line(files->pdata[i], read_line, dump, error))
			return false;
	if (dump->tables_read || !fabric->switch_count)
		return true;
	if (dump->strangers)
		return error_fail(error,
				  "%s: none of its %u switches, such as 0x%016" PRIx64
				  ", is in this fabric; are both from the same one?",
				  path, dump->strangers, dump->stranger);
	return error_fail(
		error,
		"%s: holds no forwarding table; give the output of ibroute or dump_fts, opensm-lfts.dump or opensm.fdbs",
		path);
}

static void dump_clear(struct dump *dump)
{
	tables_unref(dump->tables);
	g_free(dump->owners);
	g_free(dump->seen);
}

/* The LID that now stands for one of the dump's; 0 if none does. */
static uint32_t present_lid(const struct dump *dump, uint32_t lid)
{
	port_id id = fabric_find_port(dump->fabric, dump->owners[lid]);

	if (!dump->owners[lid])
		return lid;
	if (id == NO_PORT || !dump->fabric->ports[id].lid)
		return 0;
	return dump->fabric->ports[id].lid + (lid & ((1U << dump->fabric->ports[id].lmc) - 1));
}

struct tables *lft_read(const char *path, const struct fabric *fabric, GError **error)
{
	struct dump dump;
	struct tables *tables = NULL;

	if (read_dump(&dump, path, fabric, error)) {
		g_autofree uint32_t *moved = g_new0(uint32_t, dump.top_lid + 1);

		tables = tables_new(fabric->switch_count, fabric_top_lid(fabric));
		for (uint32_t lid = 1; lid <= dump.top_lid; lid++)
			moved[lid] = present_lid(&dump, lid);
		for (uint32_t row = 0; row < fabric->switch_count; row++)
			for (uint32_t lid = 1; lid <= dump.top_lid; lid++) {
				uint8_t port = tables_row(dump.tables, row)[lid];

				if (port != LFT_DISCARD && moved[lid] &&
				    moved[lid] <= tables->top_lid)
					tables_row(tables, row)[moved[lid]] = port;
			}
	}
	dump_clear(&dump);
	return tables;
}

/* A run of LIDs with one owner is that port's LMC. Returns how many ports had another LID. */
static unsigned adopt_lids(const struct dump *dump, struct fabric *fabric)
{
	unsigned changed = 0;

	fabric_each_port(id, fabric) {
		struct port *port = &fabric->ports[id];
		port_id owner = port->lid <= dump->top_lid
					? fabric_find_port(fabric, dump->owners[port->lid])
					: NO_PORT;

		/* An unknown GUID takes nothing: an adapter that was replaced may have kept its
		 * LID. */
		if (owner != NO_PORT && owner != id) {
			port->lid = 0;
			changed++;
		}
	}
	for (uint32_t lid = 1, run; lid <= dump->top_lid; lid += run) {
		port_id id = fabric_find_port(fabric, dump->owners[lid]);

		for (run = 1;
		     lid + run <= dump->top_lid && dump->owners[lid + run] == dump->owners[lid];)
			run++;
		if (id == NO_PORT)
			continue;
		struct port *port = &fabric->ports[id];
		unsigned lmc = MIN(g_bit_nth_msf(run, -1), MIN(__builtin_ctz(lid), 7));

		changed += port->lid && port->lid != lid;
		port->lmc = port->lid == lid ? MAX(port->lmc, lmc) : lmc;
		port->lid = lid;
	}
	fabric_index_lids(fabric);
	return changed;
}

static void note_mismatches(const struct dump *dump, unsigned renumbered, GPtrArray *notes)
{
	const struct fabric *fabric = dump->fabric;
	unsigned missing = 0, unknown = 0;
	uint64_t example = 0;

	for (uint32_t row = 0; row < fabric->switch_count; row++)
		if (!dump->seen[row] && !missing++)
			example = fabric->nodes[fabric->switches[row]].guid;
	for (uint32_t lid = 1; lid <= dump->top_lid; lid++)
		unknown +=
			dump->owners[lid] && fabric_find_port(fabric, dump->owners[lid]) == NO_PORT;
	if (missing)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"switches with no table in the dump: %u, such as 0x%016" PRIx64,
				missing, example));
	if (dump->strangers)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"tables of switches that the topology lacks: %u, such as 0x%016" PRIx64,
				dump->strangers, dump->stranger));
	if (unknown)
		g_ptr_array_add(notes,
				g_strdup_printf("routed LIDs of ports that the topology lacks: %u",
						unknown));
	if (renumbered)
		g_ptr_array_add(
			notes, g_strdup_printf(
				       "ports whose LID in the topology gave way to the dump's: %u",
				       renumbered));
}

struct tables *lft_read_with_lids(const char *path, struct fabric *fabric, GPtrArray *notes,
				  GError **error)
{
	struct dump dump;
	struct tables *tables = NULL;

	if (read_dump(&dump, path, fabric, error)) {
		note_mismatches(&dump, adopt_lids(&dump, fabric), notes);
		if (fabric_top_lid(fabric) || !fabric->switch_count)
			tables = tables_resized(dump.tables, fabric->switch_count,
						fabric_top_lid(fabric));
		else
			error_fail(
				error,
				"%s: neither it nor the topology says which port has which LID; save the topology while the fabric is up",
				path);
	}
	dump_clear(&dump);
	return tables;
}
