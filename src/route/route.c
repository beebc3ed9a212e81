#include "route/route.h"

#include <inttypes.h>

#include "route/engine/engines.h"
#include "route/engine/fill.h"
#include "route/repair.h"
#include "route/verify.h"

static double seconds_since(gint64 start)
{
	return (g_get_monotonic_time() - start) / (double)G_USEC_PER_SEC;
}

static struct verdict *judge(struct routing *routing, const struct job *job,
			     const struct tables *tables)
{
	struct verify_options options = { .threads = job->threads };
	gint64 start = g_get_monotonic_time();
	struct verdict *verdict;

	job_report(job, "verifying", 0, 0);
	verdict = verify_tables(job->graph->fabric, tables, &options);
	routing->verify_s += seconds_since(start);
	return verdict;
}

/* The ways to complete an engine's tables, those that keep most of them first. */
static const struct completion {
	bool prune;  /* keep only the routes between hosts */
	bool search; /* for turns that fit, which is slower than up/down but needs no tree */
} completions[] = { { false, false }, { false, true }, { true, false }, { true, true } };

/* Only a success replaces the tables and the verdict, so a refusal gives the engine's own fault. */
static void complete(struct routing *routing, const struct job *job, struct tables **tables,
		     struct completion how)
{
	struct tables *copy = tables_resized(*tables, (*tables)->switch_count, (*tables)->top_lid);
	struct verdict *verdict = NULL;
	uint64_t filled = 0;

	job_report(job, "filling in", 0, 0);
	if (how.prune)
		fill_prune(job, copy);
	if (!how.search)
		filled = fill_up_and_down(job, copy);
	if (!how.search || repair_fill(job->graph, copy, job->threads, &filled))
		verdict = judge(routing, job, copy);
	if (!verdict || !verdict->safe) {
		verdict_free(verdict);
		tables_unref(copy);
		return;
	}
	job_note(job, "%s: %" PRIu64 " entries %s were filled in safely",
		 engine_name(routing->engine), filled,
		 how.prune ? "outside its routes between hosts" : "that it left out");
	verdict_free(routing->verdict);
	routing->verdict = verdict;
	tables_unref(*tables);
	*tables = copy;
}

static bool try_engine(struct routing *routing, const struct job *job, enum engine engine)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *summary = NULL;
	struct tables *tables = engine_run(engine, job, &error);

	routing->engine = engine;
	g_clear_pointer(&routing->verdict, verdict_free);
	if (!tables) {
		job_note(job, "%s cannot route this fabric: %s", engine_name(engine),
			 error->message);
		return false;
	}
	routing->verdict = judge(routing, job, tables);
	for (size_t i = 0; i < G_N_ELEMENTS(completions) && !routing->verdict->safe; i++)
		if (!tables->lanes && (completions[i].prune || !routing->verdict->cyclic))
			complete(routing, job, &tables, completions[i]);
	if (routing->verdict->safe) {
		routing->tables = tables;
		return true;
	}
	summary = verdict_summary(routing->verdict);
	job_note(job, "the routes of %s are refused: %s", engine_name(engine), summary);
	tables_unref(tables);
	return false;
}

static void try_engines(struct routing *routing, const struct job *job)
{
	const struct route_policy *policy = job->policy;

	for (unsigned i = 0; i < policy->engine_count; i++)
		if (try_engine(routing, job, policy->engines[i]))
			return;
	if (policy->engine_count && policy->no_fallback) {
		job_note(job, "no engine is left to try, because of no_fallback");
		return;
	}
	routing->fell_back = policy->engine_count;
	if (routing->fell_back)
		job_note(job,
			 "auto takes over, because every engine that was asked for has failed");
	try_engine(routing, job, ENGINE_AUTO);
}

struct routing *route_fabric(const struct fabric *fabric, const struct route_policy *policy,
			     const struct route_progress *progress)
{
	static const struct route_policy defaults;
	struct routing *routing = g_new0(struct routing, 1);
	gint64 start = g_get_monotonic_time();
	struct route_policy resolved = route_policy_for(policy ? policy : &defaults, fabric);
	struct job job;

	routing->notes = g_ptr_array_new_with_free_func(g_free);
	job_init(&job, fabric, &resolved, progress, routing->notes);
	try_engines(routing, &job);
	job_clear(&job);
	route_policy_clear(&resolved);
	routing->route_s = seconds_since(start) - routing->verify_s;
	return routing;
}

void routing_free(struct routing *routing)
{
	if (!routing)
		return;
	tables_unref(routing->tables);
	verdict_free(routing->verdict);
	g_ptr_array_unref(routing->notes);
	g_free(routing);
}
