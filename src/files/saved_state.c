#include "files/saved_state.h"

#include <inttypes.h>

#include "fabric/lid_space.h"
#include "files/text.h"

struct lid_entry {
	uint64_t guid;
	uint32_t lid;
	unsigned lmc;
};

struct saved_state {
	GHashTable *by_guid;
	GTree *by_lid; /* owns the entries */
	bool lids_changed;
};

static int by_lid(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
	       (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

struct saved_state *saved_state_new(void)
{
	struct saved_state *state = g_new0(struct saved_state, 1);

	state->by_guid = g_hash_table_new(g_int64_hash, g_int64_equal);
	state->by_lid = g_tree_new_full(by_lid, NULL, NULL, g_free);
	return state;
}

void saved_state_free(struct saved_state *state)
{
	if (!state)
		return;
	g_hash_table_unref(state->by_guid);
	g_tree_unref(state->by_lid);
	g_free(state);
}

uint32_t saved_state_lid(const struct saved_state *state, uint64_t guid)
{
	const struct lid_entry *entry = g_hash_table_lookup(state->by_guid, &guid);

	return entry ? entry->lid : 0;
}

static void forget(struct saved_state *state, struct lid_entry *entry)
{
	if (!entry)
		return;
	g_hash_table_remove(state->by_guid, &entry->guid);
	g_tree_remove(state->by_lid, GUINT_TO_POINTER(entry->lid));
}

void saved_state_put_lid(struct saved_state *state, uint64_t guid, uint32_t lid, unsigned lmc)
{
	struct lid_entry *entry = g_hash_table_lookup(state->by_guid, &guid);

	if (entry && entry->lid == lid && entry->lmc == lmc)
		return;
	forget(state, entry);
	for (uint32_t each = lid; each < lid + (1U << lmc); each++)
		forget(state, g_tree_lookup(state->by_lid, GUINT_TO_POINTER(each)));
	entry = g_memdup2(&(struct lid_entry){ guid, lid, lmc }, sizeof *entry);
	g_hash_table_insert(state->by_guid, &entry->guid, entry);
	g_tree_insert(state->by_lid, GUINT_TO_POINTER(lid), entry);
	state->lids_changed = true;
}

#define each_entry(node, state)                                          \
	for (GTreeNode *node = g_tree_node_first((state)->by_lid); node; \
	     (node) = g_tree_node_next(node))

void saved_state_each_lid(const struct saved_state *state,
			  void (*visit)(void *context, uint32_t lid, unsigned lmc), void *context)
{
	each_entry(node, state)
	{
		const struct lid_entry *entry = g_tree_node_value(node);

		visit(context, entry->lid, entry->lmc);
	}
}

GBytes *saved_state_take_lids(struct saved_state *state)
{
	if (!state->lids_changed)
		return NULL;
	GString *text = g_string_new(NULL);

	each_entry(node, state)
	{
		const struct lid_entry *entry = g_tree_node_value(node);

		g_string_append_printf(text, "0x%016" PRIx64 " 0x%04x 0x%04x\n\n", entry->guid,
				       entry->lid, entry->lid + (1U << entry->lmc) - 1);
	}
	state->lids_changed = false;
	return g_string_free_to_bytes(text);
}

static bool read_lid_line(struct saved_state *state, const struct text *text, char *line,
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

bool saved_state_load(struct saved_state *state, const char *folder, GPtrArray *notes,
		      GError **error)
{
	g_autofree char *path = g_build_filename(folder, "guid2lid", NULL);
	GError *failure = NULL;
	struct text *text = text_open(path, TEXT_CONFIG_BYTES, &failure);

	if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
		g_error_free(failure);
		return true;
	}
	if (!text) {
		g_propagate_error(error, failure);
		return false;
	}
	for (char *line; (line = text_next_statement(text));)
		if (!read_lid_line(state, text, line, &failure)) {
			g_ptr_array_add(notes, g_strconcat(failure->message,
							   "; the line is ignored", NULL));
			g_clear_error(&failure);
		}
	text_free(text);
	state->lids_changed = false;
	return true;
}
