#include "site.h"

#include "fabric/policy.h"

/* A hundred times what bringing the site up takes. */
enum { MOST_STEPS = 100000, MOST_PACKETS = 40000 };

struct site site_new(enum dialect dialect)
{
	struct rig *rig = rig_of_shape(SITE_SHAPE, &(struct sim_options){ .dialect = dialect });
	struct policy *policy = dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();
	struct station *station = &rig->first;
	struct site site = { rig };

	policy->options.qos = true;
	policy->routing->threads = 1;
	policy->options.perfmgr_sweep_time_s = 5;
	station_start(station, policy);
	policy_unref(policy);
	struct counters_setup setup = { station->hub, station->manager, station->journal };

	site.counters = counters_new(&setup);
	site.pa = pa_new(&setup, site.counters, station->admin);
	return site;
}

void site_free(struct site *site)
{
	if (!site->rig)
		return;
	struct station *station = &site->rig->first;

	manager_free(g_steal_pointer(&station->manager));
	pa_free(site->pa);
	counters_free(site->counters);
	station_clear(station);
	sim_free(site->rig->sim);
	loop_free(site->rig->loop);
	g_free(g_steal_pointer(&site->rig));
}

void site_run(const struct site *site, uint64_t duration)
{
	uint64_t limit = loop_now(site->rig->loop) + duration;
	uint64_t most_packets = sim_counts(site->rig->sim).packets + MOST_PACKETS;

	for (unsigned steps = 0; loop_step(site->rig->loop, limit); steps++)
		if (steps == MOST_STEPS || sim_counts(site->rig->sim).packets > most_packets)
			g_error("the manager never rests:\n%s", site->rig->first.log->str);
}

void site_disturb(const struct site *site, unsigned number)
{
	static const char *const faults[] = {
		"unplug leaf000:3", "plug leaf000:3", "unplug leaf001:1",
		"plug leaf001:1",   "reboot leaf001", "reboot node00001",
	};

	if (number && number <= G_N_ELEMENTS(faults))
		sim_fault_line(site->rig->sim, faults[number - 1], NULL);
}
