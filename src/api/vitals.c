#include "api/vitals.h"

#include "api/answers.h"
#include "api/private.h"

enum { FRESH_US = 2000, TRIAL_FLOWS = 1000000 };

struct vitals_cache {
	const struct api_parts *parts;
	int standby; /* atomic */
	GMutex vitals_lock;
	struct vitals vitals;
	int64_t read_at;

	GThreadPool *checker;
	GMutex check_lock;
	GCond checked;
	struct snapshot *wanted; /* the next to check */
	uint64_t asked_serial, checked_serial;
	json_t *check;

	/* The checker's own. Joins make new snapshots all day, and leave the quality as it is. */
	struct snapshot *measured;
	struct quality quality;
};

static void check_latest(void *signal G_GNUC_UNUSED, void *context)
{
	struct vitals_cache *cache = context;

	api_lower_priority();
	g_mutex_lock(&cache->check_lock);
	struct snapshot *snapshot = g_steal_pointer(&cache->wanted);

	g_mutex_unlock(&cache->check_lock);
	if (!cache->measured || cache->measured->fabric != snapshot->fabric ||
	    cache->measured->tables != snapshot->tables)
		cache->quality = report_quality(
			snapshot, quality_patterns(TRIAL_FLOWS, snapshot->fabric->node_count));
	json_t *check = report_check_measured(snapshot, cache->quality);

	g_mutex_lock(&cache->check_lock);
	json_decref(cache->check);
	cache->check = check;
	cache->checked_serial = snapshot->serial;
	g_cond_broadcast(&cache->checked);
	g_mutex_unlock(&cache->check_lock);
	snapshot_unref(cache->measured);
	cache->measured = snapshot;
}

struct vitals_cache *vitals_cache_new(const struct api_parts *parts)
{
	struct vitals_cache *cache = g_new0(struct vitals_cache, 1);

	cache->parts = parts;
	cache->vitals.started_us = g_get_real_time();
	g_mutex_init(&cache->vitals_lock);
	g_mutex_init(&cache->check_lock);
	g_cond_init(&cache->checked);
	cache->checker = g_thread_pool_new(check_latest, cache, 1, true, NULL);
	return cache;
}

void vitals_cache_free(struct vitals_cache *cache)
{
	if (!cache)
		return;
	g_thread_pool_free(cache->checker, true, true);
	snapshot_unref(cache->wanted);
	snapshot_unref(cache->measured);
	json_decref(cache->check);
	g_cond_clear(&cache->checked);
	g_mutex_clear(&cache->check_lock);
	g_mutex_clear(&cache->vitals_lock);
	g_free(cache);
}

struct vitals vitals_read(struct vitals_cache *cache)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->vitals_lock);
	const struct api_parts *parts = cache->parts;

	if (g_get_monotonic_time() - cache->read_at > FRESH_US) {
		loop_enter(parts->port->loop);
		cache->vitals.state = manager_state(parts->manager);
		cache->vitals.report = manager_report(parts->manager);
		cache->vitals.master_lid = manager_master_lid(parts->manager);
		cache->vitals.admin = admin_counts(parts->admin);
		cache->read_at = g_get_monotonic_time();
		loop_leave(parts->port->loop);
	}
	return cache->vitals;
}

void api_set_standby(struct api *api, bool standby)
{
	g_atomic_int_set(&api->vitals->standby, standby);
}

bool vitals_standby(const struct vitals_cache *cache)
{
	return g_atomic_int_get(&cache->standby);
}

json_t *vitals_check(struct vitals_cache *cache, const struct snapshot *snapshot,
		     int64_t patience_us, bool *current)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->check_lock);
	int64_t deadline = g_get_monotonic_time() + patience_us;

	if (snapshot->serial > cache->asked_serial) {
		if (!cache->wanted)
			g_thread_pool_push(cache->checker, cache, NULL);
		snapshot_unref(cache->wanted);
		cache->wanted = snapshot_ref(snapshot);
		cache->asked_serial = snapshot->serial;
	}
	while (cache->checked_serial < snapshot->serial &&
	       g_cond_wait_until(&cache->checked, &cache->check_lock, deadline))
		;
	*current = cache->checked_serial >= snapshot->serial;
	return json_incref(cache->check);
}

bool link_is_degraded(const struct fabric *fabric, port_id port)
{
	const struct port *near = &fabric->ports[port], *far = &fabric->ports[near->peer];

	return near->link.speed && (near->link.speed < MIN(near->best.speed, far->best.speed) ||
				    near->link.width < MIN(near->best.width, far->best.width));
}

bool link_is_active(const struct fabric *fabric, port_id port)
{
	return fabric->ports[port].state == PORT_ACTIVE &&
	       fabric->ports[fabric->ports[port].peer].state == PORT_ACTIVE;
}

struct tally tally_fabric(const struct fabric *fabric)
{
	struct tally tally = { 0 };

	fabric_each_node(id, fabric) {
		const struct node *node = &fabric->nodes[id];

		tally.switches += node->type == NODE_SWITCH;
		tally.routers += node->type == NODE_ROUTER;
		tally.adapters += node->type == NODE_ADAPTER;
		tally.hosts += node->type == NODE_ADAPTER && node_is_host(node);
		node_each_port(port, node) {
			if (fabric->ports[port].peer > port)
				continue;
			tally.links++;
			tally.inactive += !link_is_active(fabric, port);
			tally.degraded += link_is_degraded(fabric, port);
			tally.drained += !!(fabric->ports[port].shunned & SHUN_DRAINED);
			tally.damped += !!(fabric->ports[port].shunned & SHUN_DAMPED);
		}
	}
	return tally;
}

const char *role_name(enum sm_state state)
{
	static const char *const names[] = { "inactive", "discovering", "standby", "master" };

	return state < G_N_ELEMENTS(names) ? names[state] : "unknown";
}
