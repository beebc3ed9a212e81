/*
 * When to sweep, and the way of an image: made from the last one off the loop, filled on the loop,
 * judged off it, published on it, and stored off it while the next may already be under way.
 */
#include "counters/findings.h"
#include "counters/history.h"
#include "counters/sweep.h"
#include "fabric/policy.h"

/* A fabric that has just come up is busy with its hosts' questions. */
#define FIRST_QUIET (60 * SECONDS)

/* However closely someone watches, sweeps take no more than a tenth of the time. */
enum { REST_FACTOR = 10 };

static const struct history_bounds history_bounds = { 256 << 20, 2048, 90 * G_TIME_SPAN_DAY };

struct observer {
	counters_observer_fn *call;
	void *context;
};

/* Work off the loop holds a reference, and touches only the members that its stage owns. */
struct counters {
	struct counters_setup setup;
	struct loop *loop;
	bool closed, joined;
	GArray *observers;
	struct loop_timer timer;
	uint64_t up_at, began_at; /* when the subnet first settled, and the last sweep began */
	bool watched;		  /* counters_refresh() awaits a sweep */

	GMutex lock; /* for writing `latest`, and for reading it off the loop */
	struct counter_image *latest;

	/* The sweep under way, if `snapshot` is not NULL. */
	struct snapshot *snapshot;
	struct counter_image *image;
	struct sweep *sweep;
	struct findings *findings;
	GArray *remarks;
	GError *restore_error;

	struct counter_image *storing;
	GError *store_error;
	bool store_failed;
};

static void counters_clear(void *data)
{
	struct counters *counters = data;

	counter_image_unref(counters->latest);
	counter_image_unref(counters->image);
	counter_image_unref(counters->storing);
	snapshot_unref(counters->snapshot);
	findings_free(counters->findings);
	g_clear_pointer(&counters->remarks, g_array_unref);
	g_clear_error(&counters->restore_error);
	g_clear_error(&counters->store_error);
	g_array_unref(counters->observers);
	g_mutex_clear(&counters->lock);
	g_free((char *)counters->setup.history_path);
}

static void offload(struct counters *counters, loop_fn *work, loop_fn *done)
{
	loop_offload(counters->loop, work, done, g_rc_box_acquire(counters));
}

/* Each `done` begins with this, and goes no further if it says false. */
static bool come_back(struct counters *counters)
{
	bool open = !counters->closed;

	g_rc_box_release_full(counters, counters_clear);
	return open;
}

static void begin(void *context);

static uint64_t next_due(const struct counters *counters, const struct options *options)
{
	uint64_t interval = options->perfmgr_sweep_time_s * SECONDS;
	uint64_t now = loop_now(counters->loop);

	if (!counters->latest)
		return counters->watched ? now : MIN(now + FIRST_QUIET, counters->up_at + interval);
	/* There are no rates until the second sweep. */
	if (counters->watched && counters->latest->serial == 1)
		interval = SECONDS;
	else if (counters->watched)
		interval = CLAMP(REST_FACTOR * counters->latest->duration, SECONDS, interval);
	return counters->began_at + interval;
}

static void schedule(struct counters *counters)
{
	const struct snapshot *snapshot = manager_current(counters->setup.manager);
	uint64_t now = loop_now(counters->loop);

	loop_timer_stop(counters->loop, &counters->timer);
	if (counters->snapshot || !counters->up_at || !counters->joined || !snapshot ||
	    !snapshot->policy->options.perfmgr ||
	    manager_state(counters->setup.manager) != SM_MASTER)
		return;
	loop_timer_start(counters->loop, &counters->timer,
			 MAX(now, next_due(counters, &snapshot->policy->options)) - now, begin,
			 counters);
}

static void store(void *context)
{
	struct counters *counters = context;

	history_append(counters->setup.history_path, counters->storing, &history_bounds,
		       &counters->store_error);
}

static void stored(void *context)
{
	struct counters *counters = context;

	if (!come_back(counters))
		return;
	if (counters->store_error && !counters->store_failed)
		journal_write(counters->setup.journal, JOURNAL_ERROR, "history",
			      "cannot add to the counters' history: %s. Counting goes on",
			      counters->store_error->message);
	if (!counters->store_error && counters->store_failed)
		journal_write(counters->setup.journal, JOURNAL_INFO, "history",
			      "the counters' history is being kept again");
	counters->store_failed = counters->store_error != NULL;
	g_clear_error(&counters->store_error);
	g_clear_pointer(&counters->storing, counter_image_unref);
}

static void judge(void *context)
{
	struct counters *counters = context;

	counters->remarks = findings_draw(counters->findings, counters->image);
}

static void end_sweep(struct counters *counters)
{
	g_clear_pointer(&counters->sweep, sweep_free);
	g_clear_pointer(&counters->image, counter_image_unref);
	g_clear_pointer(&counters->snapshot, snapshot_unref);
	schedule(counters);
}

static void publish(void *context)
{
	struct counters *counters = context;

	if (!come_back(counters))
		return;

	struct counter_image *previous = counters->latest, *image = counters->image;

	for (unsigned i = 0; i < counters->remarks->len; i++) {
		const struct remark *remark = &g_array_index(counters->remarks, struct remark, i);

		journal_write(counters->setup.journal, remark->level, remark->kind, "%s",
			      remark->text);
	}
	g_clear_pointer(&counters->remarks, g_array_unref);
	journal_write(counters->setup.journal, previous ? JOURNAL_DETAIL : JOURNAL_INFO, "counters",
		      "read the counters of %u ports in %.3f s with %" G_GUINT64_FORMAT
		      " packets; %u did not answer",
		      image->ports_read, (double)image->duration / SECONDS, image->packets,
		      image->ports_silent);
	g_mutex_lock(&counters->lock);
	counters->latest = counter_image_ref(image);
	g_mutex_unlock(&counters->lock);
	counter_image_unref(previous);
	/* A slow disk leaves gaps in the history, and holds up nothing. */
	if (counters->setup.history_path && !counters->storing) {
		counters->storing = counter_image_ref(image);
		offload(counters, store, stored);
	}
	end_sweep(counters);
	for (unsigned i = 0; i < counters->observers->len; i++) {
		const struct observer *each =
			&g_array_index(counters->observers, struct observer, i);

		each
			->call(each->context, counters->latest);
	}
}

static void swept(void *context)
{
	struct counters *counters = context;

	g_clear_pointer(&counters->sweep, sweep_free);
	counters->image->duration = loop_now(counters->loop) - counters->began_at;
	offload(counters, judge, publish);
}

static void prepare(void *context)
{
	struct counters *counters = context;

	counters->image = image_new(counters->latest, counters->snapshot);
	if (!counters->latest && counters->setup.history_path)
		history_restore(counters->setup.history_path, counters->image,
				&counters->restore_error);
}

static void prepared(void *context)
{
	struct counters *counters = context;

	if (!come_back(counters))
		return;
	if (counters->restore_error)
		journal_write(counters->setup.journal, JOURNAL_WARNING, "history",
			      "totals start again from what the devices show: %s",
			      counters->restore_error->message);
	g_clear_error(&counters->restore_error);
	if (manager_state(counters->setup.manager) != SM_MASTER) {
		end_sweep(counters);
		return;
	}

	uint64_t now = loop_now(counters->loop);

	if (counters->latest)
		counters->image->seconds = (double)(now - counters->began_at) / SECONDS;
	counters->image->unix_us = loop_unix_us(counters->loop);
	counters->began_at = now;
	counters->sweep = sweep_new(counters->setup.hub, counters->setup.manager, counters->image,
				    swept, counters);
}

static void begin(void *context)
{
	struct counters *counters = context;

	if (manager_report(counters->setup.manager).busy) {
		loop_timer_start(counters->loop, &counters->timer, SECONDS / 10, begin, counters);
		return;
	}
	counters->watched = false;
	counters->snapshot = snapshot_ref(manager_current(counters->setup.manager));
	offload(counters, prepare, prepared);
}

static void identified(void *context, enum dialect dialect)
{
	struct counters *counters = context;
	const struct pma_dialect *pma = dialect == DIALECT_OPA ? &opa_pma_dialect : &ib_pma_dialect;
	int failure = mad_hub_join(counters->setup.hub,
				   &(struct mad_service){ CLASS_PERFORMANCE, pma->class_version },
				   NULL, NULL);

	counters->joined = !failure;
	if (failure)
		journal_write(counters->setup.journal, JOURNAL_ERROR, "counters",
			      "cannot send performance queries, so there will be no counters: %s",
			      g_strerror(failure));
}

static void state_changed(void *context, enum sm_state state)
{
	struct counters *counters = context;

	if (state == SM_MASTER)
		return;
	counters->up_at = 0;
	if (counters->sweep)
		end_sweep(counters);
	loop_timer_stop(counters->loop, &counters->timer);
}

static void settled(void *context, const struct manager_report *report G_GNUC_UNUSED)
{
	struct counters *counters = context;

	if (!counters->up_at && manager_state(counters->setup.manager) == SM_MASTER)
		counters->up_at = loop_now(counters->loop) + 1;
	schedule(counters);
}

struct counters *counters_new(const struct counters_setup *setup)
{
	static const struct manager_observer observer = { .identified = identified,
							  .state_changed = state_changed,
							  .settled = settled };
	struct counters *counters = g_rc_box_new0(struct counters);

	counters->setup = *setup;
	counters->setup.history_path = g_strdup(setup->history_path);
	counters->loop = mad_hub_port(setup->hub)->loop;
	counters->observers = g_array_new(false, false, sizeof(struct observer));
	counters->findings = findings_new();
	g_mutex_init(&counters->lock);
	manager_observe(setup->manager, &observer, counters);
	return counters;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	g_clear_pointer(&counters->sweep, sweep_free);
	loop_timer_stop(counters->loop, &counters->timer);
	counters->closed = true;
	g_rc_box_release_full(counters, counters_clear);
}

struct counter_image *counters_image(struct counters *counters)
{
	g_mutex_lock(&counters->lock);
	struct counter_image *image = counters->latest ? counter_image_ref(counters->latest) : NULL;

	g_mutex_unlock(&counters->lock);
	return image;
}

void counters_refresh(struct counters *counters)
{
	if (counters->watched || (counters->snapshot && !counters->latest))
		return;
	counters->watched = true;
	schedule(counters);
}

void counters_observe(struct counters *counters, counters_observer_fn *observer, void *context)
{
	g_array_append_vals(counters->observers, &(struct observer){ observer, context }, 1);
}

GArray *counters_history(struct counters *counters, uint64_t node_guid, unsigned port_number,
			 int64_t from_unix_us, int64_t to_unix_us, unsigned most, GError **error)
{
	if (!counters->setup.history_path)
		return g_array_new(false, false, sizeof(struct counter_sample));
	return history_of_port(counters->setup.history_path, node_guid, port_number, from_unix_us,
			       to_unix_us, most, error);
}
