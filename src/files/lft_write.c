#include <inttypes.h>

#include "files/lanes.h"
#include "files/lft.h"
#include "files/output.h"
#include "files/topology.h"

/* Every switch's table is the same text but for three digits a line, so the text is made once. */
struct page {
	GString *text;
	size_t *starts;	    /* by LID, and one more */
	unsigned digits_at; /* from the end of the LID */
};

static void add_line(GString *text, const struct fabric *fabric, uint32_t lid, enum lft_form form)
{
	static const char *const types[] = { [NODE_ADAPTER] = "Channel Adapter",
					     [NODE_SWITCH] = "Switch",
					     [NODE_ROUTER] = "Router" };
	port_id owner = fabric_port_at(fabric, lid);

	if (owner == NO_PORT)
		return;
	if (form == LFT_FORM_FDBS)
		g_string_append_printf(text, "0x%04X : 000  : HOPS UNKNOWN\n", lid);
	else
		g_string_append_printf(text, "0x%04x 000 # %s portguid 0x%016" PRIx64 ": '%s'\n",
				       lid, types[port_node(fabric, owner)->type],
				       fabric->ports[owner].guid,
				       topology_description(port_node(fabric, owner)).text);
}

static void print_entries(const struct page *page, const struct tables *tables, uint32_t row,
			  FILE *stream)
{
	size_t printed = 0;

	for (uint32_t lid = 1; lid <= tables->top_lid; lid++) {
		unsigned port = tables_port(tables, row, lid);
		char *line = page->text->str + page->starts[lid];

		if (page->starts[lid] == page->starts[lid + 1])
			continue;
		if (port == LFT_DISCARD) {
			fwrite(page->text->str + printed, 1, page->starts[lid] - printed, stream);
			printed = page->starts[lid + 1];
			continue;
		}
		char *digits = (lid <= 0xffff ? line + strlen("0x0000") : strchr(line, ' ')) +
			       page->digits_at;

		digits[0] = (char)('0' + port / 100);
		digits[1] = (char)('0' + port / 10 % 10);
		digits[2] = (char)('0' + port % 10);
	}
	fwrite(page->text->str + printed, 1, page->text->len - printed, stream);
}

void lft_print(const struct fabric *fabric, const struct tables *tables, enum lft_form form,
	       FILE *stream)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree size_t *starts = g_new0(size_t, tables->top_lid + 2);
	struct page page = { text, starts, form == LFT_FORM_FDBS ? 3 : 1 };

	for (uint32_t lid = 1; lid <= tables->top_lid; lid++) {
		add_line(text, fabric, lid, form);
		starts[lid + 1] = text->len;
	}
	fabric_each_node(id, fabric) {
		const struct node *node = &fabric->nodes[id];

		if (node->type != NODE_SWITCH)
			continue;
		if (form == LFT_FORM_FDBS)
			fprintf(stream,
				"dump_ucast_routes: Switch 0x%016" PRIx64
				"\nLID    : Port : Hops : Optimal\n",
				node->guid);
		else
			fprintf(stream,
				"Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64
				" ('%s'):\n",
				tables->top_lid, fabric->ports[node->port0].lid, node->guid,
				topology_description(node).text);
		print_entries(&page, tables, node->switch_index, stream);
		if (form == LFT_FORM_LFTS)
			fprintf(stream, "%u lids dumped\n", tables->top_lid);
	}
}

bool lft_write(const char *path, const struct fabric *fabric, const struct tables *tables,
	       GError **error)
{
	struct output output;

	if (!output_open(&output, path, error))
		return false;
	bool is_file = output.temporary;

	lft_print(fabric, tables, LFT_FORM_LFTS, output.stream);
	return output_close(&output, error) &&
	       (!is_file || lanes_write(path, fabric, tables, error));
}
