/*
 * A row for each port and sweep would be 70,000 rows a sweep on a large fabric. Instead a sweep's
 * nodes are dealt by GUID into parts of some 256 ports, and a part is one row.
 */
#include "counters/history.h"

#include <glib/gstdio.h>
#include <sqlite3.h>

#include "counters/sample.h"
#include "fabric/error.h"

#define FORMAT_VERSION 1
enum { PORTS_A_PART = 256, PART_BITS = 16, LOCK_WAIT_MS = 2000 };

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS sweeps(id INTEGER PRIMARY KEY, unix_us INTEGER NOT NULL,"
	" dialect INTEGER NOT NULL, parts INTEGER NOT NULL, bytes INTEGER NOT NULL);"
	"CREATE TABLE IF NOT EXISTS parts(id INTEGER PRIMARY KEY, data BLOB NOT NULL);"
	"PRAGMA user_version = " G_STRINGIFY(FORMAT_VERSION);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* After the first failure every step does nothing. */
struct store {
	const char *path;
	sqlite3 *db;
	int64_t version; /* 0 while the file is empty */
	int failure;
};

struct stored_sweep {
	int64_t id, unix_us, dialect, parts, bytes;
};

static bool note(struct store *store, int result)
{
	if (!store->failure && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
		store->failure = result;
	return !store->failure;
}

static void run(struct store *store, const char *sql)
{
	if (!store->failure)
		note(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (!store->failure)
		note(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL));
	return statement;
}

static bool next_row(struct store *store, sqlite3_stmt *statement)
{
	int result = store->failure ? SQLITE_DONE : sqlite3_step(statement);

	return note(store, result) && result == SQLITE_ROW;
}

static bool first_row(struct store *store, sqlite3_stmt *statement, const int64_t *values,
		      int count)
{
	if (store->failure)
		return false;
	sqlite3_reset(statement);
	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(statement, i + 1, values[i]);
	return next_row(store, statement);
}

#define execute(store, statement, ...)                          \
	first_row(store, statement, (int64_t[]){ __VA_ARGS__ }, \
		  (int)G_N_ELEMENTS(((int64_t[]){ __VA_ARGS__ })))

/* Everything up to store_close() is one transaction. */
static struct store store_open(const char *path, bool writing)
{
	struct store store = { path };

	if (!writing && !g_file_test(path, G_FILE_TEST_EXISTS))
		return store;
	note(&store,
	     sqlite3_open_v2(path, &store.db,
			     SQLITE_OPEN_READWRITE | (writing ? SQLITE_OPEN_CREATE : 0), NULL));
	sqlite3_busy_timeout(store.db, LOCK_WAIT_MS);
	run(&store, writing ? "BEGIN IMMEDIATE" : "BEGIN");

	g_autoptr(sqlite3_stmt) version = prepare(&store, "PRAGMA user_version");

	if (next_row(&store, version))
		store.version = sqlite3_column_int64(version, 0);
	if (store.version && store.version != FORMAT_VERSION)
		store.failure = SQLITE_FORMAT;
	return store;
}

static bool store_close(struct store *store, GError **error)
{
	if (store->db)
		run(store, "COMMIT");
	sqlite3_close(store->db);
	if (store->failure == SQLITE_FORMAT)
		return error_fail(
			error,
			"%s has format %" G_GINT64_FORMAT
			", and this version of Weft knows only format %d. Move it away to start a new history",
			store->path, store->version, FORMAT_VERSION);
	return !store->failure ||
	       error_fail(error, "%s: %s", store->path, sqlite3_errstr(store->failure));
}

/* Oldest first. */
static GArray *list_sweeps(struct store *store, int64_t from, int64_t to)
{
	GArray *sweeps = g_array_new(false, false, sizeof(struct stored_sweep));

	if (!store->version)
		return sweeps;

	g_autoptr(sqlite3_stmt) rows =
		prepare(store, "SELECT id, unix_us, dialect, parts, bytes FROM sweeps"
			       " WHERE unix_us BETWEEN ? AND ? AND parts > 0 ORDER BY id");

	for (bool more = execute(store, rows, from, to); more; more = next_row(store, rows)) {
		struct stored_sweep sweep = { sqlite3_column_int64(rows, 0),
					      sqlite3_column_int64(rows, 1),
					      sqlite3_column_int64(rows, 2),
					      sqlite3_column_int64(rows, 3),
					      sqlite3_column_int64(rows, 4) };

		g_array_append_val(sweeps, sweep);
	}
	return sweeps;
}

static int64_t part_of(uint64_t guid, int64_t parts)
{
	return (int64_t)(guid * 0x9e3779b97f4a7c15 >> 33) % parts;
}

static int64_t part_id(int64_t sweep, int64_t part)
{
	return (int64_t)((uint64_t)sweep << PART_BITS) | part;
}

/* The one whose loss leaves the smallest gap for its age, so that gaps grow with age. */
static unsigned least_missed(const GArray *all, int64_t now, int64_t age_us)
{
	const struct stored_sweep *sweeps = (const void *)all->data;
	unsigned chosen = 0;
	double least = G_MAXDOUBLE;

	for (unsigned i = 1; i + 1 < all->len && sweeps[0].unix_us >= now - age_us; i++) {
		double gap = (double)sweeps[i + 1].unix_us - (double)sweeps[i - 1].unix_us;
		double loss = gap / MAX(1, (double)now - (double)sweeps[i].unix_us);

		if (loss < least) {
			least = loss;
			chosen = i;
		}
	}
	return chosen;
}

/* Before the new sweep goes in, so that it takes the pages that this frees. */
static void make_room(struct store *store, const struct history_bounds *bounds, int64_t now,
		      uint64_t bytes)
{
	g_autoptr(GArray) all = list_sweeps(store, INT64_MIN, INT64_MAX);
	g_autoptr(sqlite3_stmt) drop_sweep = prepare(store, "DELETE FROM sweeps WHERE id = ?");
	g_autoptr(sqlite3_stmt) drop_parts =
		prepare(store, "DELETE FROM parts WHERE id >= ? AND id < ?");
	const struct stored_sweep *sweeps = (const void *)all->data;

	for (unsigned i = 0; i < all->len; i++)
		bytes += sweeps[i].bytes;
	while (all->len && (all->len >= bounds->sweeps || bytes > bounds->bytes ||
			    sweeps[0].unix_us < now - bounds->age_us)) {
		unsigned i = least_missed(all, now, bounds->age_us);

		execute(store, drop_sweep, sweeps[i].id);
		execute(store, drop_parts, part_id(sweeps[i].id, 0), part_id(sweeps[i].id + 1, 0));
		bytes -= sweeps[i].bytes;
		g_array_remove_index(all, i);
	}
}

static void insert(struct store *store, const struct counter_image *image, GPtrArray *parts,
		   int64_t bytes)
{
	g_autoptr(sqlite3_stmt) add_sweep =
		prepare(store, "INSERT INTO sweeps VALUES(NULL, ?, ?, ?, ?)");
	g_autoptr(sqlite3_stmt) add_part = prepare(store, "INSERT INTO parts VALUES(?, ?)");

	execute(store, add_sweep, image->unix_us, image->snapshot->fabric->dialect, parts->len,
		bytes);

	int64_t id = store->failure ? 0 : sqlite3_last_insert_rowid(store->db);

	for (unsigned i = 0; i < parts->len && !store->failure; i++) {
		const GByteArray *part = parts->pdata[i];

		if (!part->len)
			continue;
		sqlite3_reset(add_part);
		sqlite3_bind_blob(add_part, 2, part->data, (int)part->len, SQLITE_STATIC);
		execute(store, add_part, part_id(id, i));
	}
}

bool history_append(const char *path, const struct counter_image *image,
		    const struct history_bounds *bounds, GError **error)
{
	const struct fabric *fabric = image->snapshot->fabric;
	g_autoptr(GPtrArray) parts =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	g_autofree char *folder = g_path_get_dirname(path);
	int64_t bytes = 0;

	while (parts->len <= fabric->port_count / PORTS_A_PART)
		g_ptr_array_add(parts, g_byte_array_new());
	for (node_id node = 0; node < fabric->node_count; node++)
		sample_put_node(parts->pdata[part_of(fabric->nodes[node].guid, parts->len)], image,
				node);
	for (unsigned i = 0; i < parts->len; i++)
		bytes += ((GByteArray *)parts->pdata[i])->len;
	g_mkdir_with_parents(folder, 0755);

	struct store store = store_open(path, true);

	if (!store.version)
		run(&store, schema);
	make_room(&store, bounds, image->unix_us, bytes);
	insert(&store, image, parts, bytes);
	if (store_close(&store, error))
		return true;
	if (store.failure == SQLITE_CORRUPT || store.failure == SQLITE_NOTADB) {
		g_autofree char *aside = g_strconcat(path, ".damaged", NULL);

		if (g_rename(path, aside) == 0)
			g_prefix_error(error, "moved a damaged file to %s. ", aside);
	}
	return false;
}

static struct sample_cursor cursor_at(sqlite3_stmt *row)
{
	const uint8_t *data = sqlite3_column_blob(row, 0);

	return (struct sample_cursor){ data, data ? data + sqlite3_column_bytes(row, 0) : NULL };
}

/* With a `read_at`, the ports that the sweep read count as read at that time. */
static void restore_port(struct counter_image *image, const struct stored_port *stored,
			 uint64_t read_at)
{
	const struct fabric *fabric = image->snapshot->fabric;
	node_id node = fabric_find_node(fabric, stored->node_guid);

	if (node == NO_NODE || stored->number > fabric->nodes[node].port_count)
		return;

	port_id port = fabric->nodes[node].port0 + stored->number;

	if (read_at && stored->was_read)
		image_mark_read(image, port, read_at);
	image->private->notes[port].flags |= PORT_KNOWN;
	image->private->notes[port].source = stored->source;
	for (enum counter counter = 0; counter < COUNTERS; counter++) {
		sheet_set(&image->private->totals, port, PLANE_PORT, counter,
			  stored->totals[counter]);
		sheet_set(&image->private->offsets, port, PLANE_PORT, counter,
			  stored->offsets[counter]);
	}
}

static void restore_sweep(struct store *store, struct counter_image *image, int64_t id,
			  uint64_t read_at)
{
	g_autoptr(sqlite3_stmt) rows =
		prepare(store, "SELECT data FROM parts WHERE id >= ? AND id < ?");
	struct stored_port port;

	for (bool more = execute(store, rows, part_id(id, 0), part_id(id + 1, 0)); more;
	     more = next_row(store, rows))
		for (struct sample_cursor cursor = cursor_at(rows);
		     sample_next_port(&cursor, &port);)
			restore_port(image, &port, read_at);
}

bool history_restore(const char *path, struct counter_image *image, GError **error)
{
	struct store store = store_open(path, false);
	g_autoptr(GArray) sweeps = list_sweeps(&store, INT64_MIN, INT64_MAX);

	if (sweeps->len)
		restore_sweep(&store, image,
			      g_array_index(sweeps, struct stored_sweep, sweeps->len - 1).id, 0);
	return store_close(&store, error);
}

static struct counter_image *recall(struct store *store, const struct snapshot *snapshot,
				    const struct stored_sweep *sweep,
				    const struct counter_image *previous)
{
	struct counter_image *image = image_new(previous, snapshot);

	image->unix_us = sweep->unix_us;
	image->private->lanes = 0;
	if (previous)
		image->seconds = (double)(sweep->unix_us - previous->unix_us) / G_USEC_PER_SEC;
	restore_sweep(store, image, sweep->id, sweep->unix_us * MICROSECONDS);
	return image;
}

struct counter_image *history_recall(const char *path, const struct snapshot *snapshot,
				     int64_t unix_us, bool exact, int32_t offset)
{
	struct store store = store_open(path, false);
	g_autoptr(GArray) all = list_sweeps(&store, INT64_MIN, INT64_MAX);
	const struct stored_sweep *sweeps = (const void *)all->data;
	struct counter_image *previous = NULL, *image = NULL;
	int64_t base = (int64_t)all->len - 1;

	while (base >= 0 && sweeps[base].unix_us > unix_us)
		base--;

	int64_t place = base + offset;

	if (base >= 0 && (!exact || sweeps[base].unix_us == unix_us) && place >= 0 &&
	    place < all->len) {
		if (place > 0 && sweeps[place - 1].unix_us < sweeps[place].unix_us)
			previous = recall(&store, snapshot, &sweeps[place - 1], NULL);
		image = recall(&store, snapshot, &sweeps[place], previous);
	}
	counter_image_unref(previous);
	if (!store_close(&store, NULL))
		g_clear_pointer(&image, counter_image_unref);
	return image;
}

static void add_sample(GArray *samples, const struct stored_sweep *sweep,
		       struct sample_cursor cursor, uint64_t node_guid, unsigned number)
{
	struct counter_sample sample = { sweep->unix_us };
	struct stored_port port;

	while (sample_next_port(&cursor, &port)) {
		if (port.node_guid != node_guid || port.number != number || !port.was_read)
			continue;
		for (enum counter counter = 0; counter < COUNTERS; counter++)
			sample.totals[counter] =
				port.totals[counter] * counter_unit(sweep->dialect, counter);
		g_array_append_val(samples, sample);
		return;
	}
}

GArray *history_of_port(const char *path, uint64_t node_guid, unsigned port_number,
			int64_t from_unix_us, int64_t to_unix_us, unsigned most, GError **error)
{
	struct store store = store_open(path, false);
	g_autoptr(GArray) sweeps = list_sweeps(&store, from_unix_us, to_unix_us);
	g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct counter_sample));
	unsigned count = MIN(most, sweeps->len);
	sqlite3_stmt *part = count ? prepare(&store, "SELECT data FROM parts WHERE id = ?") : NULL;

	for (uint64_t left = count; left--;) {
		const struct stored_sweep *sweep = &g_array_index(
			sweeps, struct stored_sweep,
			sweeps->len - 1 - left * (sweeps->len - 1) / MAX(count - 1, 1));

		if (execute(&store, part, part_id(sweep->id, part_of(node_guid, sweep->parts))))
			add_sample(samples, sweep, cursor_at(part), node_guid, port_number);
	}
	sqlite3_finalize(part);
	return store_close(&store, error) ? g_steal_pointer(&samples) : NULL;
}
