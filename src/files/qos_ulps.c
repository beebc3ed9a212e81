/* qos-ulps, the short form of the QoS policy: each line is a level and its rule. */
#include "files/qos_reader.h"

static const struct number_kind sdp_ports = { "a TCP port", 0xffff, 0x10000 };
static const struct number_kind rdma_ports = { "a TCP port", 0xffff, 0x1060000 };

enum { BY_SOURCE = 1, BY_TARGET = 2 };

/* `usual` is what the protocol matches when it stands alone. */
static const struct ulp {
	const char *protocol, *criterion;
	const struct number_kind *kind;
	const char *usual;
	unsigned ends;
} ulps[] = {
	{ "sdp", "port-num", &sdp_ports, "0-0xffff" },
	{ "rds", "port-num", &rdma_ports, "0x48ca" },
	{ "iser", "port-num", &rdma_ports, "0x0cbc" },
	{ "ipoib", "pkey", &qos_pkeys, "0x7fff" },
	{ "srp", "target-port-guid", &qos_guids, NULL, BY_TARGET },
	{ "any", "service-id", &qos_services },
	{ "any", "pkey", &qos_pkeys },
	{ "any", "target-port-guid", &qos_guids, NULL, BY_TARGET },
	{ "any", "source-port-guid", &qos_guids, NULL, BY_SOURCE },
	{ "any", "source-target-port-guid", &qos_guids, NULL, BY_SOURCE | BY_TARGET },
};

static bool add_ulp_rules(struct qos_reader *reader, const struct ulp *ulp, const char *values,
			  const struct qos_level *level)
{
	g_autofree char *list = g_strdup(values);

	if (!ulp->ends) {
		struct qos_rule *rule = qos_add_rule(reader, reader->ulp_rules, level);

		return qos_read_ranges(reader, list, ulp->kind,
				       ulp->kind == &qos_pkeys ? &rule->pkeys : &rule->service_ids);
	}

	struct port_group *group = port_group_new(ulp->criterion);
	unsigned index = reader->policy->groups->len;

	g_ptr_array_add(reader->policy->groups, group);
	if (ulp->ends & BY_SOURCE)
		qos_add_index(&qos_add_rule(reader, reader->ulp_rules, level)->sources, index);
	if (ulp->ends & BY_TARGET)
		qos_add_index(&qos_add_rule(reader, reader->ulp_rules, level)->destinations, index);
	return qos_read_ranges(reader, list, ulp->kind, &group->port_guids);
}

bool qos_read_ulp(struct qos_reader *reader, char *match, const char *sl)
{
	const char *protocol = config_item(&match, ",");
	const char *criterion = match ? text_word(&match) : NULL;
	struct qos_level *level = qos_level_new(protocol, config_origin(reader->text));

	g_ptr_array_add(reader->policy->qos_levels, level);
	if (!qos_read_code(reader, "the SL", sl, 0, SERVICE_LEVELS - 1, &level->sl))
		return false;
	if (!criterion && config_is(protocol, "default")) {
		reader->ulp_default = level;
		return true;
	}
	for (const struct ulp *ulp = ulps; ulp < ulps + G_N_ELEMENTS(ulps); ulp++)
		if (config_is(protocol, ulp->protocol) &&
		    (criterion ? config_is(criterion, ulp->criterion) : ulp->usual != NULL))
			return add_ulp_rules(reader, ulp, criterion ? match : ulp->usual, level);
	return qos_fail(
		reader,
		"qos-ulps cannot match \"%s\" in this way; it takes default; sdp, rds and iser "
		"[, port-num]; ipoib [, pkey]; srp, target-port-guid; and any, with service-id, "
		"pkey or [source-][target-]port-guid",
		text_shown(protocol).text);
}
