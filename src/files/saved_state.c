#include "files/saved_private.h"

static int by_lid(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
	       (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static int by_port(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	const struct fact_entry *x = a, *y = b;

	return x->guid != y->guid ? (x->guid > y->guid) - (x->guid < y->guid)
				  : (int)(x->number - y->number);
}

struct saved_state *saved_state_new(void)
{
	struct saved_state *state = g_new0(struct saved_state, 1);

	state->lids_by_guid = g_hash_table_new(g_int64_hash, g_int64_equal);
	state->lids = g_tree_new_full(by_lid, NULL, NULL, g_free);
	for (int fact = 0; fact < SAVED_FACTS; fact++)
		state->facts[fact] = g_tree_new_full(by_port, NULL, NULL, g_free);
	return state;
}

void saved_state_free(struct saved_state *state)
{
	if (!state)
		return;
	g_hash_table_unref(state->lids_by_guid);
	g_tree_unref(state->lids);
	for (int fact = 0; fact < SAVED_FACTS; fact++)
		g_tree_unref(state->facts[fact]);
	g_free(state);
}

uint32_t saved_state_lid(const struct saved_state *state, uint64_t guid)
{
	const struct lid_entry *entry = g_hash_table_lookup(state->lids_by_guid, &guid);

	return entry ? entry->lid : 0;
}

static void forget(struct saved_state *state, struct lid_entry *entry)
{
	if (!entry)
		return;
	g_hash_table_remove(state->lids_by_guid, &entry->guid);
	g_tree_remove(state->lids, GUINT_TO_POINTER(entry->lid));
}

void saved_state_put_lid(struct saved_state *state, uint64_t guid, uint32_t lid, unsigned lmc)
{
	struct lid_entry *entry = g_hash_table_lookup(state->lids_by_guid, &guid);

	if (entry && entry->lid == lid && entry->lmc == lmc)
		return;
	forget(state, entry);
	for (uint32_t each = lid; each < lid + (1U << lmc); each++)
		forget(state, g_tree_lookup(state->lids, GUINT_TO_POINTER(each)));
	entry = g_memdup2(&(struct lid_entry){ guid, lid, lmc }, sizeof *entry);
	g_hash_table_insert(state->lids_by_guid, &entry->guid, entry);
	g_tree_insert(state->lids, GUINT_TO_POINTER(lid), entry);
	state->changed[FILE_LIDS] = true;
}

void saved_state_each_lid(const struct saved_state *state,
			  void (*visit)(void *context, uint32_t lid, unsigned lmc), void *context)
{
	tree_each(node, state->lids) {
		const struct lid_entry *entry = g_tree_node_value(node);

		visit(context, entry->lid, entry->lmc);
	}
}

uint64_t saved_state_fact(const struct saved_state *state, enum saved_fact fact, uint64_t guid,
			  unsigned number)
{
	const struct fact_entry *entry =
		g_tree_lookup(state->facts[fact], &(struct fact_entry){ guid, 0, number });

	return entry ? entry->value : 0;
}

void saved_state_put_fact(struct saved_state *state, enum saved_fact fact, uint64_t guid,
			  unsigned number, uint64_t value)
{
	static const enum state_file files[SAVED_FACTS] = {
		[SAVED_KEY] = FILE_KEYS,	   [SAVED_OLD_KEY] = FILE_OWN,
		[SAVED_NEIGHBOR] = FILE_NEIGHBORS, [SAVED_FAR_NUMBER] = FILE_NEIGHBORS,
		[SAVED_DRAIN] = FILE_OWN,	   [SAVED_PARTITIONED] = FILE_OWN
	};
	struct fact_entry entry = { guid, value, number };

	if (saved_state_fact(state, fact, guid, number) == value)
		return;
	state->changed[files[fact]] = true;
	g_tree_remove(state->facts[fact], &entry);
	if (value) {
		void *copy = g_memdup2(&entry, sizeof entry);

		g_tree_insert(state->facts[fact], copy, copy);
	}
}

unsigned saved_state_fact_count(const struct saved_state *state, enum saved_fact fact)
{
	return g_tree_nnodes(state->facts[fact]);
}

bool saved_state_keys_changed(const struct saved_state *state)
{
	return state->changed[FILE_KEYS] || state->changed[FILE_NEIGHBORS] ||
	       (state->changed[FILE_OWN] && saved_state_fact_count(state, SAVED_OLD_KEY));
}
