/* What saved_state.c keeps, for saved_files.c to read and write. */
#pragma once

#include "files/saved_state.h"

/* In the order of writing: an old key must be safe before the new one replaces it. */
enum state_file { FILE_OWN, FILE_NEIGHBORS, FILE_KEYS, FILE_LIDS, STATE_FILES };

struct lid_entry {
	uint64_t guid;
	uint32_t lid;
	unsigned lmc;
};

struct fact_entry {
	uint64_t guid, value;
	unsigned number;
};

struct saved_state {
	GHashTable *lids_by_guid;
	GTree *lids;		   /* owns the entries, by LID */
	GTree *facts[SAVED_FACTS]; /* each entry is its own key */
	bool changed[STATE_FILES];
};

#define tree_each(node, tree) \
	for (GTreeNode * (node) = g_tree_node_first(tree); node; (node) = g_tree_node_next(node))
