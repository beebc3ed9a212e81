#include "files/dumps.h"

#include <inttypes.h>

#include "files/lft.h"
#include "files/output.h"
#include "files/topology.h"
#include "files/topology_outline.h"

static void print_end(const struct fabric *fabric, port_id id, FILE *stream)
{
	static const char *const types[] = {
		[NODE_ADAPTER] = "CA", [NODE_SWITCH] = "SW", [NODE_ROUTER] = "Rt"
	};
	const struct node *node = port_node(fabric, id);
	const struct port *end = &fabric->ports[port_end(fabric, id)];
	struct topology_description description = topology_description(node);

	fprintf(stream,
		"{ %s%s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64 " VenID:%06X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ",
		types[node->type], port_end(fabric, id) == fabric->home ? "-SM" : "",
		node->port_count, node->system_guid, node->guid, end->guid, node->vendor_id,
		node->device_id, node->revision, g_strdelimit(description.text, "{}", '_'),
		end->lid, fabric->ports[id].number);
}

static void print_subnet(const struct snapshot *snapshot, FILE *stream)
{
	static const char *const states[] = { "DWN", "DWN", "INI", "ARM", "ACT" };
	const struct fabric *fabric = snapshot->fabric;

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->peer == NO_PORT)
			continue;
		print_end(fabric, id, stream);
		print_end(fabric, port->peer, stream);
		fprintf(stream, "PHY=%ux LOG=%s SPD=%s\n", port->link.width,
			states[MIN(port->state, PORT_ACTIVE)], subnet_list_speed(port->link.speed));
	}
}

static void print_unicast(const struct snapshot *snapshot, FILE *stream)
{
	lft_print(snapshot->fabric, snapshot->tables, LFT_FORM_FDBS, stream);
}

static void print_groups(const struct snapshot *snapshot, const struct node *node, FILE *stream)
{
	bool titled = false;

	for (unsigned group = 0; group < snapshot->trees->len; group++) {
		struct port_mask mask = multicast_tree_mask(snapshot->trees->pdata[group], node);

		if (!(mask.words[0] | mask.words[1] | mask.words[2] | mask.words[3]))
			continue;
		if (!titled)
			fprintf(stream, "\nSwitch 0x%016" PRIx64 "\nLID    : Out Port(s)\n",
				node->guid);
		titled = true;
		fprintf(stream, "0x%04X :", multicast_lid(snapshot->fabric->dialect, group));
		for (unsigned number = 0; number <= node->port_count; number++)
			if (mask.words[number / 64] >> number % 64 & 1)
				fprintf(stream, " 0x%03X ", number);
		fputs("\n", stream);
	}
}

static void print_multicast(const struct snapshot *snapshot, FILE *stream)
{
	fabric_each_node(id, snapshot->fabric)
		if (snapshot->fabric->nodes[id].type == NODE_SWITCH)
			print_groups(snapshot, &snapshot->fabric->nodes[id], stream);
}

bool dumps_write(const struct snapshot *snapshot, const char *folder, enum dump_files which,
		 GError **error)
{
	static const struct {
		enum dump_files kind;
		const char *name;
		void (*print)(const struct snapshot *snapshot, FILE *stream);
	} files[] = {
		{ DUMP_SUBNET, "opensm-subnet.lst", print_subnet },
		{ DUMP_UNICAST, "opensm.fdbs", print_unicast },
		{ DUMP_MULTICAST, "opensm.mcfdbs", print_multicast },
	};
	unsigned wanted = snapshot->tables ? which : which & ~DUMP_UNICAST;
	g_autofree char *lfts = g_build_filename(folder, "opensm-lfts.dump", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_build_filename(folder, files[i].name, NULL);
		struct output output;

		if (!(wanted & files[i].kind))
			continue;
		if (!output_open(&output, path, error))
			return false;
		files[i].print(snapshot, output.stream);
		if (!output_close(&output, error))
			return false;
	}
	return !(wanted & DUMP_UNICAST) ||
	       lft_write(lfts, snapshot->fabric, snapshot->tables, error);
}
