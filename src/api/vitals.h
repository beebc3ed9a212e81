/* What the API must ask the loop for or work out at length, kept so that clients cannot repeat it.
 */
#pragma once

#include "api/api.h"
#include "api/report.h"

struct vitals {
	enum sm_state state;
	struct manager_report report;
	struct admin_counts admin;
	uint32_t master_lid; /* of another that rules, or 0 */
	int64_t started_us;  /* as the calendar counts */
};

struct tally {
	uint32_t switches, adapters, hosts, routers;
	uint32_t links, inactive, degraded, drained, damped;
};

struct vitals_cache *vitals_cache_new(const struct api_parts *parts);
void vitals_cache_free(struct vitals_cache *cache);

/* At most a few milliseconds old. */
struct vitals vitals_read(struct vitals_cache *cache);

/* As api_set_standby() left it. It never waits for the loop. */
bool vitals_standby(const struct vitals_cache *cache);

/*
 * report_check() of this snapshot, made in the background. If that takes longer than `patience_us`,
 * the last one made, or NULL; `current` says which. Do not change it.
 */
json_t *vitals_check(struct vitals_cache *cache, const struct snapshot *snapshot,
		     int64_t patience_us, bool *current);

struct tally tally_fabric(const struct fabric *fabric);

/* Of the cable at this port. */
bool link_is_degraded(const struct fabric *fabric, port_id port);
bool link_is_active(const struct fabric *fabric, port_id port);

const char *role_name(enum sm_state state);
