#include "weft/survey.h"

#include "fabric/error.h"
#include "manager/manager.h"

/* A manager tries for ever, but here someone is waiting. */
enum { MOST_ROUNDS = 2 };

struct survey {
	struct loop *loop;
	struct manager *manager;
	struct snapshot *snapshot;
	GPtrArray *notes;
	unsigned rounds;
	bool identified;
};

static void note(void *context, const struct journal_entry *entry)
{
	struct survey *survey = context;

	if (!g_ptr_array_find_with_equal_func(survey->notes, entry->text, g_str_equal, NULL))
		g_ptr_array_add(survey->notes, g_strdup(entry->text));
	if (!survey->identified)
		loop_stop(survey->loop);
}

static int64_t unix_us(void *context)
{
	return loop_unix_us(((struct survey *)context)->loop);
}

static void identified(void *context, enum dialect dialect G_GNUC_UNUSED)
{
	((struct survey *)context)->identified = true;
}

static void published(void *context, const struct snapshot *before G_GNUC_UNUSED,
		      const struct snapshot *now)
{
	struct survey *survey = context;

	snapshot_unref(survey->snapshot);
	survey->snapshot = snapshot_ref(now);
	if (++survey->rounds >= MOST_ROUNDS)
		loop_stop(survey->loop);
}

static void settled(void *context, const struct manager_report *report G_GNUC_UNUSED)
{
	loop_stop(((struct survey *)context)->loop);
}

static void read_through(struct survey *survey, struct mad_port *port, const struct policy *policy,
			 GError **error)
{
	static const struct manager_observer observer = { .identified = identified,
							  .published = published,
							  .settled = settled };
	struct journal *journal =
		journal_new((struct journal_outlet){ note, unix_us, survey, JOURNAL_WARNING });

	loop_enter(survey->loop);
	struct manager_setup setup = { mad_hub_new(port), policy, journal, .read_only = true };

	survey->manager = manager_new(&setup, error);
	if (survey->manager) {
		manager_observe(survey->manager, &observer, survey);
		loop_leave(survey->loop);
		loop_run(survey->loop);
		loop_enter(survey->loop);
		if (!survey->snapshot)
			error_fail(error, "cannot read the fabric through %s port %u: %s",
				   port->device, port->number,
				   survey->notes->len
					   ? (char *)survey->notes->pdata[survey->notes->len - 1]
					   : "it stopped answering");
	}
	manager_free(survey->manager);
	mad_hub_free(setup.hub);
	loop_leave(survey->loop);
	port->ops->close(port);
	journal_free(journal);
}

struct snapshot *survey_fabric(struct port_choice choice, const struct policy *policy,
			       GPtrArray *notes, GError **error)
{
	struct survey survey = { loop_new_real(), .notes = notes };
	struct port_refusal refusal = { "" };
	struct mad_port *port = umad_port_open(survey.loop, choice, &refusal);

	if (port)
		read_through(&survey, port, policy, error);
	else
		error_fail(error, "%s\nTo check saved files instead, give FILE and --tables PATH.",
			   refusal.text);
	loop_free(survey.loop);
	return survey.snapshot;
}
