#include "route/draft.h"

struct draft *draft_new(struct dependencies *dependencies, unsigned threads)
{
	struct draft *draft = g_new(struct draft, 1);

	*draft = (struct draft){ dependencies, threads,
				 .goals = g_array_new(false, false, sizeof(struct block_goal)),
				 .blocks = g_byte_array_new() };
	if (dependencies->loads)
		draft->loads = g_memdup2(dependencies->loads, (dependencies->graph->channel_count +
							       1) * sizeof *draft->loads);
	return draft;
}

void draft_free(struct draft *draft)
{
	if (!draft)
		return;
	g_free(draft->touched);
	g_array_unref(draft->goals);
	g_byte_array_unref(draft->blocks);
	if (draft->ranks)
		g_array_unref(g_steal_pointer(&draft->dependencies->journal));
	g_free(draft->ranks);
	g_free(draft->loads);
	g_free(draft);
}

void draft_touch(struct draft *draft, uint32_t vertex, uint32_t lid)
{
	const struct dependencies *dependencies = draft->dependencies;
	size_t blocks = dependencies->tables->stride / LFT_BLOCK_LIDS;
	struct block_goal goal = { vertex, lid / LFT_BLOCK_LIDS };

	if (!draft->touched) {
		g_assert(!dependencies->held->len);
		dependencies_forgive(draft->dependencies);
		draft->touched = g_malloc0(dependencies->graph->vertex_count * blocks);
		draft->dependencies->journal = g_array_new(false, false, sizeof(uint32_t));
		draft->ranks = g_memdup2(dependencies->ranks, (dependencies->graph->channel_count +
							       1) * sizeof *draft->ranks);
	}
	if (draft->touched[vertex * blocks + goal.block])
		return;
	draft->touched[vertex * blocks + goal.block] = true;
	g_array_append_val(draft->goals, goal);
	g_byte_array_append(draft->blocks,
			    dependencies_row(dependencies, vertex) + goal.block * LFT_BLOCK_LIDS,
			    LFT_BLOCK_LIDS);
}

void draft_set(struct draft *draft, uint32_t vertex, uint32_t lid, unsigned port)
{
	if (dependencies_row(draft->dependencies, vertex)[lid] == port)
		return;
	draft_touch(draft, vertex, lid);
	dependencies_set(draft->dependencies, vertex, lid, port);
}

uint64_t *draft_loads(struct draft *draft)
{
	if (!draft->loads)
		draft->loads = dependencies_weigh(draft->dependencies, draft->threads);
	return draft->loads;
}

void draft_add_load(struct draft *draft, uint32_t vertex, uint32_t lid, int64_t routes)
{
	const struct dependencies *dependencies = draft->dependencies;

	for (uint32_t out;
	     routes && (out = dependencies_out(dependencies, vertex, lid)) != NO_CHANNEL;
	     vertex = dependencies->graph->channels[out].to)
		draft->loads[out] = MAX((int64_t)draft->loads[out] + routes, 0);
}

GArray *draft_take_back(struct draft *draft, GPtrArray *storage)
{
	struct dependencies *dependencies = draft->dependencies;
	uint8_t *wanted = g_malloc(draft->blocks->len + 1);
	unsigned count = 0;

	g_ptr_array_add(storage, wanted);
	dependencies_forgive(dependencies);
	for (size_t i = 0; i < draft->goals->len; i++) {
		struct block_goal goal = g_array_index(draft->goals, struct block_goal, i);
		uint8_t *now =
			dependencies_row(dependencies, goal.vertex) + goal.block * LFT_BLOCK_LIDS;
		const uint8_t *before = draft->blocks->data + i * LFT_BLOCK_LIDS;

		if (memcmp(now, before, LFT_BLOCK_LIDS) == 0)
			continue;
		goal.ports = memcpy(wanted + i * LFT_BLOCK_LIDS, now, LFT_BLOCK_LIDS);
		memcpy(now, before, LFT_BLOCK_LIDS);
		g_array_index(draft->goals, struct block_goal, count++) = goal;
	}
	if (draft->touched) {
		g_autoptr(GArray) journal = g_steal_pointer(&dependencies->journal);

		for (unsigned i = 0; i < journal->len; i++) {
			uint32_t note = g_array_index(journal, uint32_t, i);

			dependencies->uses[note / 2] += note % 2 ? +1 : -1;
		}
		g_free(dependencies->ranks);
		dependencies->ranks = g_steal_pointer(&draft->ranks);
	}
	return g_array_set_size(draft->goals, count);
}
