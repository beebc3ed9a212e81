#include "weftd/daemon.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "admin/replica.h"
#include "api/api.h"
#include "api/overlay.h"
#include "counters/pa.h"
#include "fabric/error.h"
#include "mad/umad_port.h"
#include "weftd/keeper.h"
#include "weftd/log.h"
#include "weftd/sa_dump.h"
#include "weftd/service.h"

void daemon_log_notes(struct daemon *daemon, GPtrArray *notes)
{
	for (unsigned i = 0; i < notes->len; i++)
		journal_write(daemon->journal, JOURNAL_WARNING, "configuration", "%s",
			      (const char *)notes->pdata[i]);
	g_ptr_array_set_size(notes, 0);
}

static struct policy *load(struct daemon *daemon, enum dialect dialect, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = config_load(daemon->line, dialect, notes, error);

	daemon_log_notes(daemon, notes);
	return policy;
}

static void put_in_force(struct daemon *daemon, struct policy *policy)
{
	journal_set_level(daemon->journal, log_outlet(daemon->log, &policy->options).level);
	struct policy *whole = overlay_rebase(daemon->overlay, policy);

	manager_set_policy(daemon->manager, whole);
	policy_unref(whole);
	policy_unref(policy);
}

void daemon_reload(struct daemon *daemon)
{
	g_autoptr(GError) error = NULL;

	loop_enter(daemon->loop);
	enum dialect dialect = daemon->dialect;

	loop_leave(daemon->loop);
	struct policy *policy = load(daemon, dialect, &error);

	loop_enter(daemon->loop);
	if (policy && !keeper_admit_policy(daemon->keeper, policy, &error))
		policy_unref(g_steal_pointer(&policy));
	loop_leave(daemon->loop);
	if (!policy) {
		journal_write(daemon->journal, JOURNAL_ERROR, "configuration",
			      "%s. Nothing was reloaded: the last good policy stays",
			      error->message);
		return;
	}
	journal_write(daemon->journal, JOURNAL_INFO, "configuration", "reloaded the configuration");
	loop_enter(daemon->loop);
	if (dialect == daemon->dialect)
		put_in_force(daemon, policy_ref(policy));
	manager_sweep(daemon->manager);
	loop_leave(daemon->loop);
	policy_unref(policy);
}

/* At once: the manager must not get a turn under a policy that is not the site's. */
void daemon_refuse(struct daemon *daemon, const GError *error)
{
	journal_write(daemon->journal, JOURNAL_ERROR, "configuration", "%s", error->message);
	fprintf(stderr, "weftd: %s\n", error->message);
	_exit(EXIT_BAD_INPUT);
}

static void identified(void *context, enum dialect dialect)
{
	struct daemon *daemon = context;
	g_autoptr(GError) error = NULL;

	daemon->dialect = dialect;
	journal_write(daemon->journal, JOURNAL_INFO, "start",
		      "%s port %u (0x%016" PRIx64 ") is on an %s fabric", daemon->port->device,
		      daemon->port->number, daemon->port->guid,
		      dialect == DIALECT_OPA ? "Omni-Path" : "InfiniBand");
	if (dialect == DIALECT_IB)
		return;
	struct policy *policy = load(daemon, dialect, &error);

	if (policy) {
		put_in_force(daemon, policy);
		return;
	}
	daemon_refuse(daemon, error);
}

static void state_changed(void *context, enum sm_state state)
{
	struct daemon *daemon = context;
	g_autoptr(GError) error = NULL;

	if (state == SM_DISCOVERING)
		return;
	struct policy *configured = overlay_configured(daemon->overlay);

	if (!keeper_admit_policy(daemon->keeper, configured, &error))
		daemon_refuse(daemon, error);
	policy_unref(configured);
	if (daemon->api)
		api_set_standby(daemon->api, state != SM_MASTER);
}

static void settled(void *context, const struct manager_report *report)
{
	struct daemon *daemon = context;
	bool master = manager_state(daemon->manager) == SM_MASTER;

	sd_notifyf(0, "STATUS=%s", report->up ? "Subnet up" : master ? "Master" : "Not master");
	if (!daemon->line->once)
		return;
	daemon->exit_code = report->up || manager_state(daemon->manager) == SM_STANDBY
				    ? EXIT_SUCCESS
				    : EXIT_FAILURE;
	kill(getpid(), SIGTERM);
}

/* Whoever restarts us will open the device anew. Until then a standby can rule. */
static void port_lost(void *context)
{
	struct daemon *daemon = context;

	journal_write(
		daemon->journal, JOURNAL_ERROR, "local-port",
		"%s port %u has gone: its driver was unloaded, or the adapter was reset or removed. Start weftd again when it is back",
		daemon->port->device, daemon->port->number);
	daemon->exit_code = EXIT_FAILURE;
	kill(getpid(), SIGTERM);
}

/* From the loop, so that it stops if the loop does. */
static void feed_watchdog(void *context)
{
	struct daemon *daemon = context;
	uint64_t us;

	if (sd_watchdog_enabled(0, &us) <= 0)
		return;
	sd_notify(0, "WATCHDOG=1");
	loop_timer_start(daemon->loop, &daemon->watchdog, us * MICROSECONDS / 3, feed_watchdog,
			 daemon);
}

static void *run_timers(void *loop)
{
	loop_run(loop);
	return NULL;
}

static void start_counters(struct daemon *daemon)
{
	g_autofree char *history = g_strdup_printf(
		"%s/counters-%016" PRIx64 ".db", keeper_folder(daemon->keeper), daemon->port->guid);
	struct counters_setup setup = { daemon->hub, daemon->manager, daemon->journal, history };

	daemon->counters = counters_new(&setup);
	daemon->pa = pa_new(&setup, daemon->counters, daemon->admin);
}

static bool start_parts(struct daemon *daemon, const struct policy *policy, GError **error)
{
	static const struct manager_observer observer = { .identified = identified,
							  .state_changed = state_changed,
							  .settled = settled };

	daemon->port->lost = port_lost;
	daemon->port->lost_context = daemon;
	daemon->hub = mad_hub_new(daemon->port);
	struct manager_setup setup = { daemon->hub, policy, daemon->journal };

	keeper_equip(daemon->keeper, &setup);
	daemon->manager = manager_new(&setup, error);
	if (!daemon->manager)
		return false;
	manager_observe(daemon->manager, &observer, daemon);

	daemon->admin = admin_new(daemon->hub, daemon->manager, daemon->journal, error);
	if (!daemon->admin)
		return false;
	keeper_follow(daemon->keeper, daemon->manager, daemon->admin);
	daemon->replica = replica_new(&setup, daemon->manager, daemon->admin);
	overlay_attach(daemon->overlay, daemon->loop, daemon->manager, daemon->journal);
	replica_carry(daemon->replica, overlay_as_cargo(daemon->overlay));
	start_counters(daemon);
	daemon->sa_dump =
		sa_dump_new(daemon->loop, daemon->admin, daemon->journal, &policy->options, error);
	feed_watchdog(daemon);
	return daemon->sa_dump;
}

bool daemon_start(struct daemon *daemon, const struct policy *policy, GError **error)
{
	struct port_refusal refusal;

	daemon->loop = loop_new_real();
	daemon->port = umad_port_open(
		daemon->loop, (struct port_choice){ .guid = policy->options.guid }, &refusal);
	if (!daemon->port)
		return error_fail(error, "%s", refusal.text);
	daemon->keeper = keeper_new(daemon->loop, daemon->journal, error);
	if (!daemon->keeper || !service_prepare(daemon, &policy->options, error))
		return false;
	struct policy *whole = overlay_rebase(daemon->overlay, policy);

	loop_enter(daemon->loop);
	bool started = start_parts(daemon, whole, error);

	loop_leave(daemon->loop);
	policy_unref(whole);
	if (started) {
		service_start(daemon);
		daemon->timers = g_thread_new("timers", run_timers, daemon->loop);
		sd_notify(0, "READY=1");
	}
	return started;
}

void daemon_stop(struct daemon *daemon)
{
	if (!daemon->loop)
		return;
	sd_notify(0, "STOPPING=1");
	service_stop(daemon);
	loop_enter(daemon->loop);
	loop_stop(daemon->loop);
	loop_timer_stop(daemon->loop, &daemon->watchdog);
	keeper_flush(daemon->keeper);
	manager_free(daemon->manager);
	sa_dump_free(daemon->sa_dump);
	pa_free(daemon->pa);
	counters_free(daemon->counters);
	admin_free(daemon->admin);
	replica_free(daemon->replica);
	mad_hub_free(daemon->hub);
	loop_leave(daemon->loop);
	if (daemon->timers)
		g_thread_join(daemon->timers);
	if (daemon->port)
		daemon->port->ops->close(daemon->port);
	keeper_free(daemon->keeper);
	loop_free(daemon->loop);
	overlay_free(daemon->overlay);
}
