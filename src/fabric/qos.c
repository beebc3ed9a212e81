#include "fabric/qos.h"

static struct qos_level unlimited(const char *name, struct origin origin)
{
	struct qos_level level = { .sl = QOS_UNSET,
				   .mtu_limit = QOS_UNSET,
				   .rate_limit = QOS_UNSET,
				   .packet_life = QOS_UNSET,
				   .origin = origin };

	g_strlcpy(level.name, name, sizeof(level.name));
	return level;
}

struct qos_level *qos_level_new(const char *name, struct origin origin)
{
	struct qos_level level = unlimited(name, origin);

	return g_memdup2(&level, sizeof(level));
}

void qos_level_free(void *level)
{
	ranges_free(((struct qos_level *)level)->pkeys);
	g_free(level);
}

void qos_rule_free(void *data)
{
	struct qos_rule *rule = data;

	g_clear_pointer(&rule->sources, g_array_unref);
	g_clear_pointer(&rule->destinations, g_array_unref);
	ranges_free(rule->service_ids);
	ranges_free(rule->classes);
	ranges_free(rule->pkeys);
	g_free(rule);
}

struct virtual_fabric *virtual_fabric_new(const char *name, struct origin origin)
{
	struct virtual_fabric *fabric = g_new0(struct virtual_fabric, 1);

	fabric->level = unlimited(name, origin);
	fabric->hoq_life = QOS_UNSET;
	fabric->masked_ids = g_array_new(false, false, sizeof(struct masked_id));
	fabric->mgids = g_array_new(false, false, sizeof(struct mgid_range));
	return fabric;
}

void virtual_fabric_free(void *virtual_fabric)
{
	struct virtual_fabric *fabric = virtual_fabric;

	ranges_free(fabric->level.pkeys);
	ranges_free(fabric->service_ids);
	g_array_unref(fabric->masked_ids);
	g_array_unref(fabric->mgids);
	g_free(fabric);
}

static bool names_service(const struct virtual_fabric *fabric, const void *wanted)
{
	uint64_t service_id = *(const uint64_t *)wanted;

	for (unsigned i = 0; i < fabric->masked_ids->len; i++) {
		const struct masked_id *id =
			&g_array_index(fabric->masked_ids, struct masked_id, i);

		if (!((service_id ^ id->value) & id->mask))
			return true;
	}
	return ranges_contain(fabric->service_ids, service_id);
}

static bool names_mgid(const struct virtual_fabric *fabric, const void *wanted)
{
	const uint8_t *mgid = wanted;

	for (unsigned i = 0; i < fabric->mgids->len; i++) {
		const struct mgid_range *range =
			&g_array_index(fabric->mgids, struct mgid_range, i);
		uint8_t masked[16];

		for (size_t byte = 0; byte < sizeof(masked); byte++)
			masked[byte] = mgid[byte] & range->mask[byte];
		if (memcmp(masked, range->first, sizeof(masked)) >= 0 &&
		    memcmp(masked, range->last, sizeof(masked)) <= 0)
			return true;
	}
	return false;
}

static bool carries(const GPtrArray *all, const struct virtual_fabric *fabric,
		    bool (*names)(const struct virtual_fabric *, const void *), const void *wanted,
		    enum application_select unmatched)
{
	if (names(fabric, wanted))
		return true;
	if (!(fabric->selects & unmatched))
		return false;
	for (unsigned i = 0; i < all->len; i++)
		if (names(all->pdata[i], wanted))
			return false;
	return true;
}

bool virtual_fabric_has_service(const GPtrArray *all, const struct virtual_fabric *fabric,
				uint64_t service_id)
{
	return carries(all, fabric, names_service, &service_id, SELECT_UNMATCHED_SERVICES);
}

bool virtual_fabric_has_mgid(const GPtrArray *all, const struct virtual_fabric *fabric,
			     const uint8_t mgid[16])
{
	return carries(all, fabric, names_mgid, mgid, SELECT_UNMATCHED_MGIDS);
}
