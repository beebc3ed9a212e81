#include "fabric/multicast.h"

#include <stdlib.h>

static int by_number(const void *a, const void *b)
{
	return (*(const port_id *)a > *(const port_id *)b) -
	       (*(const port_id *)a < *(const port_id *)b);
}

struct multicast_tree *multicast_tree_new(const port_id *ports, uint32_t port_count)
{
	struct multicast_tree *tree =
		g_atomic_rc_box_alloc(sizeof *tree + port_count * sizeof *ports);

	tree->port_count = port_count;
	for (uint32_t i = 0; i < port_count; i++)
		tree->ports[i] = ports[i];
	qsort(tree->ports, port_count, sizeof *ports, by_number);
	return tree;
}

struct multicast_tree *multicast_tree_ref(const struct multicast_tree *tree)
{
	return tree ? g_atomic_rc_box_acquire((struct multicast_tree *)tree) : NULL;
}

void multicast_tree_unref(const struct multicast_tree *tree)
{
	if (tree)
		g_atomic_rc_box_release((struct multicast_tree *)tree);
}

struct port_mask multicast_tree_mask(const struct multicast_tree *tree, const struct node *node)
{
	struct port_mask mask = { 0 };
	uint32_t low = 0, count = tree ? tree->port_count : 0;

	for (uint32_t high = count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (tree->ports[middle] < node->port0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && tree->ports[low] <= node->port0 + node->port_count; low++) {
		unsigned number = tree->ports[low] - node->port0;

		mask.words[number / 64] |= 1ULL << number % 64;
	}
	return mask;
}
