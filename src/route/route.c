#include "route/route.h"

#include "route/engine/engines.h"
#include "route/verify.h"

static double seconds_since(gint64 start)
{
	return (g_get_monotonic_time() - start) / (double)G_USEC_PER_SEC;
}

static bool try_engine(struct routing *routing, const struct job *job, enum engine engine)
{
	struct verify_options options = { .threads = job->threads };
	g_autoptr(GError) error = NULL;
	g_autofree char *summary = NULL;
	gint64 start = g_get_monotonic_time();
	struct tables *tables = engine_run(engine, job, &error);

	routing->route_s += seconds_since(start);
	routing->engine = engine;
	g_clear_pointer(&routing->verdict, verdict_free);
	if (!tables) {
		job_note(job, "%s cannot route this fabric: %s", engine_name(engine),
			 error->message);
		return false;
	}
	job_report(job, "verifying", 0, 1);
	start = g_get_monotonic_time();
	routing->verdict = verify_tables(job->graph->fabric, tables, &options);
	routing->verify_s += seconds_since(start);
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
	struct job job;

	routing->notes = g_ptr_array_new_with_free_func(g_free);
	job_init(&job, fabric, policy ? policy : &defaults, progress, routing->notes);
	routing->route_s = seconds_since(start);
	try_engines(routing, &job);
	job_clear(&job);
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
