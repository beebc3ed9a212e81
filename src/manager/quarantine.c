#include "manager/quarantine.h"

#include <inttypes.h>

#include "manager/paths.h"

void quarantine_release(struct manager *manager, port_id port)
{
	if (!notes_of(manager, port)->kept_out)
		return;
	notes_of(manager, port)->kept_out = false;
	round_touch(manager, manager->fabric->ports[port].node);
}

void quarantine_add(struct manager *manager, const struct quarantined *candidate)
{
	port_id port = candidate->beyond;
	unsigned at = 0;

	paths_cut(manager, port);
	while (at < manager->quarantined->len &&
	       g_array_index(manager->quarantined, struct quarantined, at).beyond != port)
		at++;
	g_array_set_size(manager->quarantined, MAX(at + 1, manager->quarantined->len));
	struct quarantined *entry = &g_array_index(manager->quarantined, struct quarantined, at);

	if (!notes_of(manager, port)->kept_out || strcmp(entry->why, candidate->why) != 0) {
		journal_write(manager->journal, JOURNAL_ERROR, "isolated",
			      "node 0x%016" PRIx64 " beyond %s is kept out of the subnet: %s",
			      candidate->guid, say_port(manager, port), candidate->why);
		round_touch(manager, manager->fabric->ports[port].node);
	}
	*entry = *candidate;
	notes_of(manager, port)->kept_out = true;
}

void quarantine_twin(struct manager *manager, struct quarantined candidate, port_id original)
{
	struct directed_path here = { 0 }, there = { 0 };

	paths_out_of(manager, candidate.beyond, &here);
	paths_to(manager, original, &there);
	g_snprintf(
		candidate.why, sizeof candidate.why,
		"duplicate GUID at directed route %s; %s has it at %s. Give one of them a new GUID",
		paths_text(&here).text,
		node_name(manager->policy, manager->fabric, manager->fabric->ports[original].node),
		paths_text(&there).text);
	quarantine_add(manager, &candidate);
}

void quarantine_convict(struct manager *manager, port_id port, uint64_t guid, const char *why)
{
	struct quarantined candidate = { port, guid };

	g_strlcpy(candidate.why, why, sizeof candidate.why);
	quarantine_add(manager, &candidate);
	notes_of(manager, port)->far_guid = 0;
}

void quarantine_prune(struct manager *manager)
{
	for (unsigned i = manager->quarantined->len; i-- > 0;) {
		port_id port = g_array_index(manager->quarantined, struct quarantined, i).beyond;

		if (!notes_of(manager, port)->kept_out ||
		    !port_node(manager->fabric, port)->present)
			g_array_remove_index(manager->quarantined, i);
	}
}
