#include "api/answers.h"
#include "fabric/error.h"
#include "route/weak_points.h"

/* A change of keys may touch every port; the counts are whole, the lists are not. */
enum { MOST_LISTED = 1000 };

static void append_id(GArray **ids, uint32_t id)
{
	if (!*ids)
		*ids = g_array_new(false, false, sizeof id);
	g_array_append_val(*ids, id);
}

bool change_pull(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error)
{
	const struct fabric *fabric = snapshot->fabric;
	struct place place;

	if (!resolve_place(snapshot->policy, fabric, text, &place, error))
		return false;
	port_id port = place.port == NO_PORT ? place_end_port(fabric, place) : place.port;

	if (!fabric->ports[port].number)
		return error_fail(error, "%s is a switch; name the cable as NODE:PORT",
				  node_label(snapshot->policy, fabric, place.node));
	if (fabric->ports[port].peer == NO_PORT)
		return error_fail(error, "%s has no cable",
				  port_label(snapshot->policy, fabric, port));
	append_id(&change->pulled, port);
	return true;
}

bool change_lose(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error)
{
	struct place place;

	if (!resolve_place(snapshot->policy, snapshot->fabric, text, &place, error))
		return false;
	if (place.numbered)
		return error_fail(error, "\"%s\" is a port; name the node alone, or pull the cable",
				  harmless(text, strlen(text)));
	append_id(&change->lost, place.node);
	return true;
}

static json_t *list_ports(const struct snapshot *snapshot, const GArray *ports)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < MIN(ports->len, MOST_LISTED); i++)
		json_array_append_new(list,
				      report_port(snapshot, g_array_index(ports, port_id, i)));
	return list;
}

static json_t *describe_keys(const struct snapshot *snapshot, const struct impact *impact)
{
	json_t *keys = json_object(), *list = report_add(keys, "changes", json_array());

	for (unsigned i = 0; i < MIN(impact->keys->len, MOST_LISTED); i++) {
		const struct key_change *key = &g_array_index(impact->keys, struct key_change, i);

		json_array_append_new(list, json_pack("{so so sb}", "port",
						      report_port(snapshot, key->port), "pkey",
						      json_sprintf("0x%04x", key->pkey), "gained",
						      key->gained));
	}
	report_count(keys, "changed", impact->keys->len);
	report_count(keys, "ports", impact->ports_rekeyed);
	report_count(keys, "pairs_denied", impact->pairs_denied);
	report_count(keys, "pairs_admitted", impact->pairs_admitted);
	return keys;
}

static json_t *describe_tables(const struct impact *impact)
{
	static const char *const methods[] = {
		[UPDATE_KEPT] = "kept", [UPDATE_REPAIRED] = "repaired", [UPDATE_ROUTED] = "routed"
	};
	const struct update *update = impact->update;
	json_t *tables = json_pack(
		"{ss ss? sb}", "method", update->tables ? methods[update->method] : "refused",
		"engine", update->method == UPDATE_ROUTED ? engine_name(update->engine) : NULL,
		"disruptive", update->disruptive);

	report_count(tables, "entries", impact->entries_changed);
	report_count(tables, "blocks", impact->blocks_changed);
	report_count(tables, "switches", impact->switches_changed);
	report_count(tables, "ports_renumbered", impact->ports_renumbered);
	return tables;
}

static json_t *describe_quality(const struct quality *quality)
{
	return json_pack("{sf sf}", "ebb", quality->ebb, "shift", quality->shift);
}

json_t *report_plan(const struct snapshot *snapshot, const struct change *change, GError **error)
{
	struct impact *impact = impact_of(snapshot, change, error);

	if (!impact)
		return NULL;
	json_t *report = json_pack(
		"{sb so so so so so so}", "fault",
		impact->pairs_lost || impact->pairs_denied || !impact->update->tables, "cut_off",
		list_ports(snapshot, impact->cut_off), "tables", describe_tables(impact), "before",
		describe_quality(&impact->before), "after", describe_quality(&impact->after),
		"keys", change->policy ? describe_keys(snapshot, impact) : json_null(), "notes",
		report_sentences(impact->update->notes));

	report_count(report, "hosts_cut_off", impact->cut_off->len);
	report_count(report, "pairs", impact->pairs);
	report_count(report, "pairs_lost", impact->pairs_lost);
	report_count(report, "pairs_interrupted", impact->pairs_interrupted);
	impact_free(impact);
	return report;
}

static json_t *list_points(const struct snapshot *snapshot, const GArray *points, unsigned most)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < MIN(points->len, most); i++) {
		const struct weak_point *point = &g_array_index(points, struct weak_point, i);
		port_id peer = snapshot->fabric->ports[point->port].peer;
		json_t *row = json_pack("{so}", "port", report_port(snapshot, point->port));

		if (peer != NO_PORT) {
			report_add(row, "other", report_port(snapshot, peer));
			report_add(row, "share", json_real(point->share));
		}
		report_count(row, "pairs_lost", point->pairs_lost);
		report_count(row, "routes", point->routes);
		json_array_append_new(list, row);
	}
	return list;
}

json_t *report_weak_points(const struct snapshot *snapshot, unsigned most)
{
	struct weak_points points = weak_points_find(snapshot->fabric, snapshot->tables);
	json_t *report = json_pack("{sb so so}", "fault", false, "cables",
				   list_points(snapshot, points.cables, most), "switches",
				   list_points(snapshot, points.switches, most));

	weak_points_clear(&points);
	return report;
}

json_t *report_change(const struct snapshot *snapshot, const char *const *pulled,
		      const char *const *lost, const struct policy *policy, GError **error)
{
	struct change change = { .policy = policy };
	bool found = true;

	for (; found && pulled && *pulled; pulled++)
		found = change_pull(&change, snapshot, *pulled, error);
	for (; found && lost && *lost; lost++)
		found = change_lose(&change, snapshot, *lost, error);
	json_t *report = found ? report_plan(snapshot, &change, error) : NULL;

	g_clear_pointer(&change.pulled, g_array_unref);
	g_clear_pointer(&change.lost, g_array_unref);
	return report;
}
