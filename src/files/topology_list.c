/*
 * OpenSM's opensm-subnet.lst and ibdiagnet's .lst, one line for each end of a cable:
 *
 *	{ CA Ports:01 SystemGUID:... NodeGUID:... PortGUID:... VenID:... DevID:... Rev:... {host}
 *	  LID:0007 PN:01 } { SW ... } PHY=4x LOG=ACT SPD=25
 */
#include "files/topology_outline.h"

enum value {
	PORTS,
	SYSTEM_GUID,
	NODE_GUID,
	PORT_GUID,
	VENDOR,
	DEVICE,
	REVISION,
	LID,
	NUMBER,
	VALUES
};

struct end {
	enum node_type type;
	bool is_manager;
	const char *description;
	uint64_t values[VALUES];
};

const char *subnet_list_speed(enum link_speed speed)
{
	static const char *const names[SPEED_COUNT] = { "??",	"2.5", "5",  "10",  "FDR10",
							"14",	"25",  "50", "100", "200",
							"12.5", "25",  "50", "100" };

	return names[speed];
}

static bool take_end(char **at, struct end *end)
{
	static const char *const labels[VALUES] = { "Ports:",	 "SystemGUID:", "NodeGUID:",
						    "PortGUID:", "VenID:",	"DevID:",
						    "Rev:",	 "LID:",	"PN:" };

	if (!text_take(at, "{"))
		return false;
	end->type = outline_take_type(at);
	end->is_manager = text_take(at, "-SM");
	for (unsigned i = 0; i < VALUES; i++) {
		if (i == LID) {
			char *close = text_take(at, "{") ? strstr(*at, "} LID:") : NULL;

			if (!close)
				return false;
			end->description = *at;
			*close = 0;
			*at = close + 1;
		}
		if (!text_take(at, labels[i]) || !text_take_hex(at, &end->values[i]))
			return false;
	}
	return end->type && text_take(at, "}");
}

static bool take_rate(char *at, struct link_mode *link)
{
	const char *speed = strstr(at, "SPD=");
	uint64_t width;

	if (!speed || !text_take(&at, "PHY="))
		return false;
	if (!text_take_decimal(&at, &width) || width > 12)
		return true;
	for (unsigned code = SPEED_SDR; code <= SPEED_XDR; code++)
		if (g_str_equal(speed + strlen("SPD="), subnet_list_speed(code)))
			*link = (struct link_mode){ code, width };
	return true;
}

static port_id add_end(struct outline *outline, const struct end *end, GError **error)
{
	struct fabric *fabric = outline->fabric;
	node_id id = fabric_find_node(fabric, end->values[NODE_GUID]);

	if (id == NO_NODE) {
		id = outline_add_node(outline, NULL, end->type, end->values[NODE_GUID],
				      end->values[PORTS], error);
		if (id == NO_NODE)
			return NO_PORT;
		outline_describe(outline, id, end->description);
		fabric->nodes[id].system_guid = end->values[SYSTEM_GUID];
		fabric->nodes[id].vendor_id = end->values[VENDOR] & 0xffffff;
		fabric->nodes[id].device_id = end->values[DEVICE];
		fabric->nodes[id].revision = end->values[REVISION];
	}
	port_id port = outline_port(outline, id, end->values[NUMBER], error);

	if (port == NO_PORT ||
	    !outline_set_guid(outline, port_end(fabric, port), end->values[PORT_GUID], error))
		return NO_PORT;
	outline_set_lid(outline, port_end(fabric, port), end->values[LID], 0);
	if (end->is_manager)
		outline->home_guid = end->values[PORT_GUID];
	return port;
}

bool topology_read_list(struct outline *outline, GError **error)
{
	for (char *line; (line = text_next_line(outline->text));) {
		struct end near, far;
		struct link_mode link = { 0 };

		if (*line != '{')
			continue;
		if (!take_end(&line, &near) || !take_end(&line, &far) || !take_rate(line, &link))
			return text_fail(outline->text, error,
					 "damaged line at \"%s\"; dump the subnet again",
					 text_shown(line).text);
		port_id port = add_end(outline, &near, error);

		if (port == NO_PORT)
			return false;
		outline->fabric->ports[port].link = link;
		outline_claim(outline, (struct cable_claim){ .near = port,
							     .far_guid = far.values[NODE_GUID],
							     .far_number = far.values[NUMBER] });
	}
	return true;
}
