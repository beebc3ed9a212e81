#include "api/report.h"

#include <inttypes.h>

#include "fabric/names.h"

json_t *report_text(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *bytes = g_strdup_vprintf(format, arguments);
	g_autofree char *text = g_utf8_make_valid(bytes, -1);

	va_end(arguments);
	return json_string(text);
}

json_t *report_sentences(const GPtrArray *sentences)
{
	json_t *list = json_array();

	for (unsigned i = 0; sentences && i < sentences->len; i++)
		json_array_append_new(list, report_text("%s", (const char *)sentences->pdata[i]));
	return list;
}

json_t *report_guid(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

json_t *report_port(const struct snapshot *snapshot, port_id port)
{
	const struct fabric *fabric = snapshot->fabric;

	if (port == NO_PORT)
		return json_null();
	const struct port *end = &fabric->ports[port_end(fabric, port)];

	return json_pack("{ss ss so si sI}", "name", port_name(snapshot->policy, fabric, port),
			 "node", node_name(snapshot->policy, fabric, end->node), "guid",
			 report_guid(end->guid), "port", fabric->ports[port].number, "lid",
			 (json_int_t)end->lid);
}

json_t *report_link(struct link_mode link)
{
	return link.speed ? json_sprintf("%ux%s", link.width, link_speed_name(link.speed))
			  : json_null();
}

json_t *report_add(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
	return value;
}

void report_count(json_t *object, const char *key, uint64_t count)
{
	report_add(object, key, json_integer((json_int_t)count));
}

json_t *report_annotate(json_t *report, const GPtrArray *notes)
{
	if (!report)
		return NULL;
	json_t *all = report_sentences(notes);

	json_array_extend(all, json_object_get(report, "notes"));
	report_add(report, "notes", all);
	return report;
}
