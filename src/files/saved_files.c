/* The saved state to and from text. OpenSM ends each record with a blank line. */
#include <inttypes.h>

#include "fabric/lid_space.h"
#include "files/config_files.h"
#include "files/saved_private.h"
#include "wire/smp.h"

#define GUID "0x%016" PRIx64
#define OWN_HEADER "weft-state 1"

static void write_lids(const struct saved_state *state, GString *out)
{
	tree_each(node, state->lids) {
		const struct lid_entry *entry = g_tree_node_value(node);

		g_string_append_printf(out, GUID " 0x%04x 0x%04x\n\n", entry->guid, entry->lid,
				       entry->lid + (1U << entry->lmc) - 1);
	}
}

static bool read_lids(struct saved_state *state, const struct text *text, char *line,
		      GError **error)
{
	uint64_t guid, first, last, most = lid_ceiling(DIALECT_OPA);

	if (!text_guid(text, text_word(&line), &guid, error) ||
	    !text_number(text, text_word(&line), "the first LID", 1, most, &first, error) ||
	    !text_number(text, text_word(&line), "the last LID", first, MIN(first + 127, most),
			 &last, error))
		return false;
	saved_state_put_lid(state, guid, first, g_bit_storage(last - first + 1) - 1);
	return true;
}

static void write_key_lines(const GTree *keys, const char *prefix, GString *out)
{
	tree_each(node, (GTree *)keys) {
		const struct fact_entry *entry = g_tree_node_value(node);

		g_string_append_printf(out, "%s" GUID " " GUID "\n\n", prefix, entry->guid,
				       entry->value);
	}
}

/* The message goes to the log, so it shows no part of the line. */
static bool read_key_line(struct saved_state *state, enum saved_fact fact, const struct text *text,
			  char *line, GError **error)
{
	uint64_t guid, key;

	if (!text_take_hex(&line, &guid) || !text_take_hex(&line, &key) || *text_skip_blanks(line))
		return text_fail(text, error,
				 "this is not a port GUID and a key, both in hexadecimal");
	saved_state_put_fact(state, fact, guid, 0, key);
	return true;
}

static void write_keys(const struct saved_state *state, GString *out)
{
	write_key_lines(state->facts[SAVED_KEY], "", out);
}

static bool read_keys(struct saved_state *state, const struct text *text, char *line,
		      GError **error)
{
	return read_key_line(state, SAVED_KEY, text, line, error);
}

static bool take_port(char **cursor, uint64_t *guid, uint64_t *number)
{
	return text_take_hex(cursor, guid) && text_take(cursor, ":") &&
	       text_take_decimal(cursor, number) && *number <= NODE_MAX_PORTS;
}

static void write_neighbors(const struct saved_state *state, GString *out)
{
	tree_each(node, state->facts[SAVED_NEIGHBOR]) {
		const struct fact_entry *entry = g_tree_node_value(node);

		g_string_append_printf(
			out, GUID ":%u " GUID ":%" PRIu64 "\n\n", entry->guid, entry->number,
			entry->value,
			saved_state_fact(state, SAVED_FAR_NUMBER, entry->guid, entry->number));
	}
}

static bool read_neighbors(struct saved_state *state, const struct text *text, char *line,
			   GError **error)
{
	uint64_t guid, number, far_guid, far_number;

	if (!take_port(&line, &guid, &number) || !take_port(&line, &far_guid, &far_number))
		return text_fail(text, error, "this is not GUID:PORT GUID:PORT");
	saved_state_put_fact(state, SAVED_NEIGHBOR, guid, number, far_guid);
	saved_state_put_fact(state, SAVED_FAR_NUMBER, guid, number, far_number);
	return true;
}

static void write_shared(const struct saved_state *state, GString *out)
{
	g_string_append(out, OWN_HEADER "\n");
	if (saved_state_fact_count(state, SAVED_PARTITIONED))
		g_string_append(out, "partitioned\n");
	tree_each(node, state->facts[SAVED_DRAIN]) {
		const struct fact_entry *entry = g_tree_node_value(node);

		g_string_append_printf(out, "drain " GUID ":%u\n", entry->guid, entry->number);
	}
}

static void write_own(const struct saved_state *state, GString *out)
{
	write_shared(state, out);
	write_key_lines(state->facts[SAVED_OLD_KEY], "old-key ", out);
}

static bool read_own(struct saved_state *state, const struct text *text, char *line, GError **error)
{
	uint64_t guid, number;

	if (text_take(&line, "old-key"))
		return read_key_line(state, SAVED_OLD_KEY, text, line, error);
	if (g_str_equal(line, "partitioned")) {
		saved_state_put_fact(state, SAVED_PARTITIONED, 0, 0, true);
		return true;
	}
	if (!text_take(&line, "drain") || !take_port(&line, &guid, &number))
		return text_fail(
			text, error,
			"this is not `drain GUID:PORT`, `old-key GUID KEY` or `partitioned`");
	saved_state_put_fact(state, SAVED_DRAIN, guid, number, true);
	return true;
}

static const struct {
	const char *name;
	int mode;
	void (*write)(const struct saved_state *state, GString *out);
	bool (*read)(struct saved_state *state, const struct text *text, char *line,
		     GError **error);
} files[STATE_FILES] = {
	[FILE_OWN] = { "weft-state", 0600, write_own, read_own },
	[FILE_NEIGHBORS] = { "neighbors", 0644, write_neighbors, read_neighbors },
	[FILE_KEYS] = { "guid2mkey", 0600, write_keys, read_keys },
	[FILE_LIDS] = { "guid2lid", 0644, write_lids, read_lids },
};

static void clear_file(void *file)
{
	g_bytes_unref(((struct saved_file *)file)->text);
}

GArray *saved_state_take_files(struct saved_state *state)
{
	GArray *taken = g_array_new(false, false, sizeof(struct saved_file));

	g_array_set_clear_func(taken, clear_file);
	for (int file = 0; file < STATE_FILES; file++) {
		if (!state->changed[file])
			continue;
		GString *text = g_string_new(NULL);

		files[file].write(state, text);
		g_array_append_val(taken, ((struct saved_file){ files[file].name, files[file].mode,
								g_string_free_to_bytes(text) }));
		state->changed[file] = false;
	}
	return taken;
}

void saved_state_files_lost(struct saved_state *state)
{
	bool keys = saved_state_fact_count(state, SAVED_KEY) ||
		    saved_state_fact_count(state, SAVED_OLD_KEY);

	state->changed[FILE_OWN] = state->changed[FILE_LIDS] = true;
	state->changed[FILE_KEYS] |= keys;
	state->changed[FILE_NEIGHBORS] |= keys;
}

static bool read_text(struct saved_state *state, enum state_file file, struct text *text,
		      GPtrArray *notes, GError **error)
{
	char *line = text_next_statement(text);

	/* Going on would replace the file, and lose what a later version keeps there. */
	if (file == FILE_OWN && line && !g_str_equal(line, OWN_HEADER))
		return text_fail(
			text, error,
			"this does not begin with `" OWN_HEADER
			"`. If a later Weft wrote it, run that one; otherwise move the file away");
	if (file == FILE_OWN && line)
		line = text_next_statement(text);
	for (; line; line = text_next_statement(text)) {
		g_autoptr(GError) failure = NULL;

		if (files[file].read(state, text, line, &failure))
			continue;
		if (!text_pass_over(text, error))
			return false;
		if (notes)
			config_note(notes, NULL, "%s; the line is ignored", failure->message);
	}
	return true;
}

bool saved_state_load(struct saved_state *state, const char *folder, GPtrArray *notes,
		      GError **error)
{
	for (int file = 0; file < STATE_FILES; file++) {
		g_autofree char *path = g_build_filename(folder, files[file].name, NULL);
		GError *failure = NULL;
		struct text *text = text_open(path, TEXT_CONFIG_BYTES, &failure);

		if (text)
			read_text(state, file, text, notes, &failure);
		else if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
			g_clear_error(&failure);
		text_free(text);
		if (failure) {
			g_propagate_error(error, failure);
			return false;
		}
	}
	memset(state->changed, 0, sizeof state->changed);
	return true;
}

/* Two texts, each ended by a NUL. */
GBytes *saved_state_export(const struct saved_state *state)
{
	GString *out = g_string_new(NULL);

	write_shared(state, out);
	g_string_append_c(out, '\0');
	write_neighbors(state, out);
	g_string_append_c(out, '\0');
	return g_string_free_to_bytes(out);
}

bool saved_state_import(struct saved_state *state, GBytes *bytes)
{
	size_t size;
	const char *drains = g_bytes_get_data(bytes, &size);

	if (!size || drains[size - 1] || strlen(drains) + 1 == size ||
	    !g_str_has_prefix(drains, OWN_HEADER "\n"))
		return false;
	struct text *own = text_from_string("drains", drains);
	struct text *neighbors = text_from_string("neighbors", drains + strlen(drains) + 1);

	state->changed[FILE_OWN] |= saved_state_fact_count(state, SAVED_DRAIN) > 0;
	g_tree_remove_all(state->facts[SAVED_DRAIN]);
	saved_state_put_fact(state, SAVED_PARTITIONED, 0, 0, false);
	read_text(state, FILE_OWN, own, NULL, NULL);
	read_text(state, FILE_NEIGHBORS, neighbors, NULL, NULL);
	text_free(own);
	text_free(neighbors);
	return true;
}
