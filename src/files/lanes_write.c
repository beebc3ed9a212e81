#include <inttypes.h>
#include <unistd.h>

#include "files/lanes.h"
#include "files/output.h"

/* The file has room for one SL for each node, so an adapter's first live port speaks for it. */
static void print_path_sls(const struct fabric *fabric, const struct tables *tables, FILE *stream)
{
	node_id last = NO_NODE;

	fabric_each_port(from, fabric) {
		if (!port_is_live_end(fabric, from) || fabric->ports[from].node == last)
			continue;
		last = fabric->ports[from].node;
		for (uint32_t lid = 1; lid <= fabric_top_lid(fabric); lid++) {
			port_id to = fabric_port_at(fabric, lid);

			if (to != NO_PORT)
				fprintf(stream, "0x%016" PRIx64 " %u %u\n",
					fabric->nodes[last].guid, lid,
					tables_path_sl(tables, fabric, from, to));
		}
	}
}

static void print_map(const struct fabric *fabric, const struct tables *tables, port_id in,
		      port_id out, FILE *stream)
{
	bool starts_here = !port_is_on_switch(fabric, out);

	fprintf(stream, "0x%016" PRIx64 " %u %u", port_node(fabric, out)->guid,
		starts_here ? 0 : fabric->ports[in].number, fabric->ports[out].number);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl += 2)
		fprintf(stream, " 0x%x%x", tables_lane(tables, in, out, sl),
			tables_lane(tables, in, out, sl + 1));
	fputs("\n", stream);
}

static void print_maps(const struct fabric *fabric, const struct tables *tables, FILE *stream)
{
	fabric_each_port(out, fabric) {
		const struct node *node = port_node(fabric, out);

		if (node->type == NODE_SWITCH)
			for (port_id in = node->port0; in <= node->port0 + node->port_count; in++)
				print_map(fabric, tables, in, out, stream);
		else if (fabric->ports[out].peer != NO_PORT)
			print_map(fabric, tables, out, out, stream);
	}
}

bool lanes_write(const char *base, const struct fabric *fabric, const struct tables *tables,
		 GError **error)
{
	static const struct {
		const char *suffix;
		void (*print)(const struct fabric *fabric, const struct tables *tables,
			      FILE *stream);
	} files[] = { { ".psl", print_path_sls }, { ".slvl", print_maps } };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_strconcat(base, files[i].suffix, NULL);
		struct output output;

		if (!tables->lanes) {
			unlink(path);
			continue;
		}
		if (!output_open(&output, path, error))
			return false;
		files[i].print(fabric, tables, output.stream);
		if (!output_close(&output, error))
			return false;
	}
	return true;
}
