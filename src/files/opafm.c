/*
 * opafm.xml. Where membership is defined, whatever is not understood is an error, since a misspelt
 * <Security> would otherwise widen access. Among the manager's settings it is named and ignored.
 */
#include "files/opafm.h"

enum setting_form { PLAIN, SECRET, TIME, SECONDS, ATTEMPTS, NEGATED, IF_ANY };

#define AT(field) offsetof(struct policy, field), sizeof(((struct policy *)0)->field)
#define ADAPTIVE(name, field, most)                                            \
	{                                                                      \
		"AdaptiveRouting/" name, AT(omni_path.adaptive.field), 0, most \
	}
#define CONGESTION(name, field, most)                                              \
	{                                                                          \
		"CongestionControl/" name, AT(omni_path.congestion.field), 0, most \
	}
#define THRESHOLD(name, place) \
	"Pm/Thresholds/" name, AT(omni_path.scoring.thresholds[place]), 0, UINT32_MAX
#define INTEGRITY_WEIGHT(name, place) \
	"Pm/IntegrityWeights/" name, AT(omni_path.scoring.integrity_weights[place]), 0, UINT8_MAX
#define CONGESTION_WEIGHT(name, place) \
	"Pm/CongestionWeights/" name, AT(omni_path.scoring.congestion_weights[place]), 0, UINT8_MAX

#define LIFE_AT_HOPS(n)                                                                     \
	{                                                                                   \
		"DynamicPacketLifetime/Hops0" #n, AT(omni_path.packet_life_by_hops[(n)-1]), \
			.form = TIME                                                        \
	}

static const struct setting {
	const char *path;
	size_t offset, size;
	uint64_t least, most;
	enum setting_form form;
} settings[] = {
	{ "SubnetPrefix", AT(options.subnet_prefix), 1, UINT64_MAX },
	{ "MKey", AT(options.m_key), 0, UINT64_MAX, SECRET },
	{ "SmKey", AT(options.sm_key), 0, UINT64_MAX, SECRET },
	{ "Priority", AT(options.sm_priority), 0, 15 },
	{ "Lmc", AT(options.lmc), 0, 7 },
	{ "LmcE0", AT(options.lmc_esp0), 0, 7, IF_ANY },
	{ "SweepInterval", AT(options.sweep_interval), 0, UINT32_MAX },
	{ "IgnoreTraps", AT(options.sweep_on_trap), 0, 1, NEGATED },
	{ "MaxAttempts", AT(options.transaction_retries), 1, UINT32_MAX, ATTEMPTS },
	{ "RespTimeout", AT(options.transaction_timeout), 1, UINT32_MAX },
	{ "MasterPingInterval", AT(options.sminfo_polling_timeout), 1, UINT32_MAX / 1000, SECONDS },
	{ "MasterPingMaxFail", AT(options.polling_retry_number), 0, UINT32_MAX },
	{ "SwitchLifetime", AT(options.packet_life_time), .form = TIME },
	{ "PacketLifetime", AT(options.subnet_timeout), .form = TIME },
	{ "DynamicPacketLifetime/Enable", AT(omni_path.dynamic_packet_life), 0, 1 },
	LIFE_AT_HOPS(1),
	LIFE_AT_HOPS(2),
	LIFE_AT_HOPS(3),
	LIFE_AT_HOPS(4),
	LIFE_AT_HOPS(5),
	LIFE_AT_HOPS(6),
	LIFE_AT_HOPS(7),
	LIFE_AT_HOPS(8),
	LIFE_AT_HOPS(9),
	{ "HoqLife", AT(options.head_of_queue_lifetime), .form = TIME },
	{ "HoqLife", AT(options.leaf_head_of_queue_lifetime), .form = TIME },
	{ "VLStallCount", AT(options.vl_stall_count), 0, 7 },
	{ "VLStallCount", AT(options.leaf_vl_stall_count), 0, 7 },
	{ "SmaSpoofingCheck", AT(omni_path.spoofing_check), 0, 1 },
	ADAPTIVE("Enable", enabled, 1),
	ADAPTIVE("LostRouteOnly", lost_routes_only, 1),
	ADAPTIVE("Algorithm", algorithm, 2),
	ADAPTIVE("ARFrequency", frequency, 7),
	ADAPTIVE("Threshold", threshold, 7),
	{ "CongestionControl/Enable", AT(options.congestion_control), 0, 1 },
	CONGESTION("Switch/VictimMarkingEnable", mark_victims, 1),
	CONGESTION("Switch/Threshold", switch_threshold, 15),
	CONGESTION("Switch/PacketSize", packet_size, UINT8_MAX),
	CONGESTION("Switch/MarkingRate", marking_rate, UINT16_MAX),
	CONGESTION("Fi/Increase", increase, UINT8_MAX),
	CONGESTION("Fi/Timer", timer, UINT16_MAX),
	CONGESTION("Fi/Threshold", threshold, UINT8_MAX),
	CONGESTION("Fi/Min", minimum, UINT8_MAX),
	CONGESTION("Fi/Limit", limit, UINT16_MAX),
	CONGESTION("Fi/DesiredMaxDelay", max_delay_ns, UINT32_MAX),
	{ "Pm/Start", AT(options.perfmgr), 0, 1 },
	{ "Pm/SweepInterval", AT(options.perfmgr_sweep_time_s), 0, UINT16_MAX },
	{ THRESHOLD("Integrity", 0) },
	{ THRESHOLD("Congestion", 1) },
	{ THRESHOLD("SmaCongestion", 2) },
	{ THRESHOLD("Bubble", 3) },
	{ THRESHOLD("Security", 4) },
	{ THRESHOLD("Routing", 5) },
	{ INTEGRITY_WEIGHT("LocalLinkIntegrityErrors", 0) },
	{ INTEGRITY_WEIGHT("RcvErrors", 1) },
	{ INTEGRITY_WEIGHT("ExcessiveBufferOverruns", 2) },
	{ INTEGRITY_WEIGHT("LinkErrorRecovery", 3) },
	{ INTEGRITY_WEIGHT("LinkDowned", 4) },
	{ INTEGRITY_WEIGHT("UncorrectableErrors", 5) },
	{ INTEGRITY_WEIGHT("FMConfigErrors", 6) },
	{ INTEGRITY_WEIGHT("LinkQualityIndicator", 7) },
	{ INTEGRITY_WEIGHT("LinkWidthDowngrade", 8) },
	{ CONGESTION_WEIGHT("XmitWaitPct", 0) },
	{ CONGESTION_WEIGHT("CongDiscards", 1) },
	{ CONGESTION_WEIGHT("RcvFECNPct", 2) },
	{ CONGESTION_WEIGHT("RcvBECNPct", 3) },
	{ CONGESTION_WEIGHT("XmitTimeCongPct", 4) },
	{ CONGESTION_WEIGHT("MarkFECNPct", 5) },
	{ "Pm/ProcessHFICounters", AT(options.perfmgr_ignore_cas), 0, 1, NEGATED },
};

static const char *const protecting[] = { "MKey", "SmKey", "PreDefinedTopology",
					  "NeighborFWAuthenEnable" };

static bool read_setting(struct opafm *file, const struct setting *setting)
{
	const struct element *element = opafm_setting(file, setting->path);
	void *field = (char *)file->policy + setting->offset;
	uint64_t value;

	if (!element || setting->form == TIME)
		return opafm_time(file, element, field);
	if (setting->form == SECRET && !config_parse_number(element->text, setting->most, &value))
		return opafm_fail(file, element, "<%s> needs a 64-bit number", element->name);
	if (!opafm_number(file, element, setting->least, setting->most, &value))
		return false;
	if (setting->form == SECONDS)
		value *= 1000;
	else if (setting->form == ATTEMPTS)
		value--;
	else if (setting->form == NEGATED || setting->form == IF_ANY)
		value = !value == (setting->form == NEGATED);
	config_store(field, setting->size, value);
	return true;
}

static bool read_settings(struct opafm *file)
{
	struct options *options = &file->policy->options;

	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		if (!read_setting(file, &settings[i]))
			return false;
	if (!options->perfmgr_sweep_time_s) {
		options->perfmgr = false;
		options->perfmgr_sweep_time_s = default_options.perfmgr_sweep_time_s;
	}
	return true;
}

static bool is_on(const struct element *element)
{
	uint64_t zero;

	return element && !config_parse_number(element->text, 0, &zero);
}

static bool check_protections(struct opafm *file)
{
	static const char *const fields[] = { "NodeDesc", "NodeGUID", "PortGUID", "UndefinedLink" };
	const struct element *asked = opafm_setting(file, "NeighborFWAuthenEnable");
	const struct element *plan = opafm_setting(file, "PreDefinedTopology/Enable");

	if (!is_on(plan))
		plan = opafm_setting(file, "PreDefinedTopology/Enabled");
	for (size_t i = 0; i < G_N_ELEMENTS(fields) && !is_on(asked) && is_on(plan); i++) {
		g_autofree char *path =
			g_strconcat("PreDefinedTopology/FieldEnforcement/", fields[i], NULL);
		const struct element *level = opafm_setting(file, path);

		if (level && !config_is(level->text, "Warn") && !config_is(level->text, "Disabled"))
			asked = plan;
	}
	return !is_on(asked) ||
	       opafm_fail(
		       file, asked,
		       "<%s> asks for protection that Weft does not give; turn it off if the fabric "
		       "may run without",
		       asked == plan ? "PreDefinedTopology" : asked->name);
}

static bool is_started(struct opafm *file, struct element *instance)
{
	const struct element *whole, *manager;

	file->scopes[1] = instance;
	whole = element_find(instance, "Shared/Start");
	manager = element_find(instance, "Sm/Start");
	opafm_setting(file, "Start");
	return (!whole || is_on(whole)) && (!manager || is_on(manager));
}

/* One process manages one port: that of the first instance which is started, or the one -g names.
 */
static bool choose_instance(struct opafm *file, struct element *root)
{
	uint64_t *guid = &file->policy->options.guid, chosen_guid = 0, adapter = 1, port = 1;
	struct element *chosen = NULL;
	unsigned started = 0;

	element_each_child(instance, root) {
		uint64_t own = 0;

		if (!element_is(instance, "Fm") || !is_started(file, instance))
			continue;
		started++;
		if (!opafm_number(file, opafm_setting(file, "PortGUID"), 0, UINT64_MAX, &own))
			return false;
		if (*guid && own ? own == *guid : !chosen) {
			chosen = instance;
			chosen_guid = own;
		}
	}
	file->scopes[1] = chosen;
	if (!chosen && element_find(root, "Fm"))
		return text_fail_at(file->text, 0, file->error,
				    "no <Fm> for this port has <Start>1</Start>");
	if (started > 1 && *guid && !chosen_guid)
		return text_fail_at(
			file->text, 0, file->error,
			"several <Fm> are started; give each its <PortGUID>, so that -g can choose");
	if (started > 1 && !*guid)
		config_note(
			file->notes, NULL,
			"%s: only the first <Fm> is run; start another weftd with -g for each of the others",
			file->text->name);
	*guid = *guid ? *guid : chosen_guid;
	opafm_setting(file, "Name");
	return opafm_number(file, opafm_setting(file, "Hfi"), 0, UINT8_MAX, &adapter) &&
	       opafm_number(file, opafm_setting(file, "Port"), 0, UINT8_MAX, &port) &&
	       (*guid || (adapter <= 1 && port <= 1) ||
		text_fail_at(
			file->text, chosen ? chosen->line : 0, file->error,
			"Weft chooses its port by GUID, not by <Hfi> and <Port>; give <PortGUID> or -g"));
}

static bool list_unused(struct opafm *file, const struct element *parent, const char *path,
			GPtrArray *names)
{
	element_each_child(child, parent) {
		g_autofree char *name = g_strjoin("/", path, text_shown(child->name).text, NULL);

		for (size_t i = 0; !child->used && i < G_N_ELEMENTS(protecting); i++)
			if (config_resembles(child->name, protecting[i]))
				return opafm_fail(
					file, child,
					"<%s> has no place here; is it a misspelt or misplaced <%s>?",
					child->name, protecting[i]);
		if (child->used && !list_unused(file, child, name, names))
			return false;
		if (!child->used && (child->child || *child->text))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	return true;
}

static bool name_unsupported(struct opafm *file)
{
	static const char *const sections[] = { "Shared", "Sm", "Pm", "Fe", "PmPortGroups", NULL };
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++)
		element_each_child(section, file->scopes[scope])
			if (g_strv_contains(sections, section->name) &&
			    !list_unused(file, section, section->name, names))
				return false;
	config_note_unsupported(file->notes, file->text, names);
	return true;
}

static bool read_tree(struct opafm *file, struct element *root)
{
	if (!element_is(root, "Config"))
		return opafm_fail(file, root,
				  "this is not an opafm.xml, which begins with <Config>");
	file->scopes[0] = element_find(root, "Common");
	if (!opafm_check_children(file, root, "Common XmlDebug", "Fm") ||
	    !choose_instance(file, root))
		return false;
	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++)
		if (!opafm_check_children(
			    file, file->scopes[scope], "",
			    "Shared Sm Pm Fe Applications DeviceGroups VirtualFabrics "
			    "QOSGroups PmPortGroups"))
			return false;
	return check_protections(file) && read_settings(file) && opafm_read_definitions(file) &&
	       opafm_read_fabrics(file) && opafm_read_multicast(file) && opafm_read_routing(file) &&
	       opafm_read_executive(file) && name_unsupported(file);
}

bool opafm_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	g_autoptr(GHashTable) applications = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) device_groups = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) qos_groups = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) built = g_hash_table_new_full(NULL, NULL, NULL, port_group_unref);
	struct opafm file = { policy,	    text,	   notes,      error, { NULL },
			      applications, device_groups, qos_groups, built };
	struct element *root = xml_tree_read(text, error);
	bool good = root && read_tree(&file, root);

	xml_tree_free(root);
	return good;
}
