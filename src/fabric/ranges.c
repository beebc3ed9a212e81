#include "fabric/ranges.h"

void ranges_add(GArray **ranges, uint64_t first, uint64_t last)
{
	struct range range = { first, last };

	if (!*ranges)
		*ranges = g_array_new(false, false, sizeof(range));
	g_array_append_val(*ranges, range);
}

void ranges_add_all(GArray **ranges, const GArray *more)
{
	for (unsigned i = 0; more && i < more->len; i++) {
		struct range range = g_array_index(more, struct range, i);

		ranges_add(ranges, range.first, range.last);
	}
}

static int by_first(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return (left->first > right->first) - (left->first < right->first);
}

void ranges_seal(GArray *ranges)
{
	if (!ranges)
		return;
	g_array_sort(ranges, by_first);

	struct range *all = &g_array_index(ranges, struct range, 0), *kept = all;

	for (unsigned i = 1; i < ranges->len; i++) {
		if (all[i].first <= kept->last)
			kept->last = MAX(kept->last, all[i].last);
		else
			*++kept = all[i];
	}
	g_array_set_size(ranges, kept - all + 1);
}

bool ranges_contain(const GArray *ranges, uint64_t value)
{
	for (unsigned low = 0, high = ranges ? ranges->len : 0; low < high;) {
		unsigned middle = (low + high) / 2;
		const struct range *range = &g_array_index(ranges, struct range, middle);

		if (value < range->first)
			high = middle;
		else if (value > range->last)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

void ranges_free(GArray *ranges)
{
	if (ranges)
		g_array_unref(ranges);
}
