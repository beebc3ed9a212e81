/*
 * ibnetdiscover's records, and the shorter ones that people write for ibsim:
 *
 *	switchguid=0x2c90200000010(2c90200000010)
 *	Switch 36 "S-0002c90200000010"	# "leaf" enhanced port 0 lid 4 lmc 0
 *	[1] "H-0002c90300000020"[1](2c90300000021)	# "host" lid 7 4xEDR
 *
 * A terminal may have dropped every tab, so blanks are never needed.
 */
#include "fabric/offline.h"
#include "files/topology_outline.h"

enum setting { VENDOR, DEVICE, SYSTEM_GUID, NODE_GUID, WIDTHS, SPEEDS, FAST_SPEEDS, SETTINGS };

struct reader {
	struct outline *outline;
	node_id node; /* whose port lines follow */
	uint64_t settings[SETTINGS], port0_guid;
	uint64_t next_guid[2]; /* for nodes that have none: by whether it is a switch */
};

static const struct {
	const char *word;
	enum setting setting;
} assignments[] = {
	{ "vendid", VENDOR },	     { "devid", DEVICE },     { "sysimgguid", SYSTEM_GUID },
	{ "switchguid", NODE_GUID }, { "caguid", NODE_GUID }, { "hcaguids", NODE_GUID },
	{ "rtguid", NODE_GUID },     { "width", WIDTHS },     { "speed", SPEEDS },
	{ "extspeed", FAST_SPEEDS },
};

static const struct {
	const char *word;
	enum node_type type;
} headers[] = { { "Switch", NODE_SWITCH },
		{ "Ca", NODE_ADAPTER },
		{ "Hca", NODE_ADAPTER },
		{ "Rt", NODE_ROUTER } };

/* What grouping prints between records, and the warnings that get mixed in from standard error. */
static const char *const asides[] = { "Chassis ", "Non-Chassis", "Hostname:",
				      "ibwarn:",  "DR path",	 "src/" };

static char *take_quoted(char **at)
{
	char *end = text_take(at, "\"") ? strchr(*at, '"') : NULL, *start = *at;

	if (!end)
		return NULL;
	*end = 0;
	*at = end + 1;
	return start;
}

/* "[3]", then perhaps "[ext 12]", then perhaps "(guid)". */
static bool take_port(char **at, uint64_t *number, uint64_t *guid)
{
	uint64_t outer;

	if (!text_take(at, "[") || !text_take_decimal(at, number) || !text_take(at, "]"))
		return false;
	if (text_take(at, "[ext") && !(text_take_decimal(at, &outer) && text_take(at, "]")))
		return false;
	return !text_take(at, "(") || (text_take_hex(at, guid) && text_take(at, ")"));
}

/* A LID that is there must be a number. */
static bool take_lid(struct reader *reader, char **at, port_id port)
{
	uint64_t lid = 0, lmc = 0;

	if (text_take(at, "lid") && !text_take_decimal(at, &lid))
		return false;
	if (text_take(at, "lmc") && (!text_take_decimal(at, &lmc) || lmc > 7))
		return false;
	outline_set_lid(reader->outline, port, lid, lmc);
	return true;
}

static bool lid_fail(const struct reader *reader, const char *at, GError **error)
{
	return text_fail(reader->outline->text, error,
			 "damaged address before \"%s\"; the form is lid NUMBER lmc 0 to 7",
			 text_shown(at).text);
}

/* ibsim's way to give a rate: PortInfo's masks of what is enabled. */
static struct link_mode mode_of_masks(const uint64_t *settings)
{
	static const uint8_t widths[] = { 1, 4, 8, 12, 2 };
	struct link_mode mode = { SPEED_UNKNOWN, settings[WIDTHS] & 31 ? 0 : 4 };

	for (unsigned bit = 0; bit < G_N_ELEMENTS(widths); bit++)
		if (settings[WIDTHS] >> bit & 1)
			mode.width = MAX(mode.width, widths[bit]);
	if (settings[FAST_SPEEDS] & 15)
		mode.speed = SPEED_FDR + g_bit_nth_msf(settings[FAST_SPEEDS] & 15, -1);
	else if (settings[SPEEDS] & 7)
		mode.speed = SPEED_SDR + g_bit_nth_msf(settings[SPEEDS] & 7, -1);
	else if (settings[WIDTHS])
		mode.speed = SPEED_EDR;
	return mode;
}

/* What follows the last quote: "lid 7 4xEDR", and options such as "w=2" or "v=4". */
static bool read_rate(struct reader *reader, char *at, struct port *port, GError **error)
{
	uint64_t settings[SETTINGS], number;

	memcpy(settings, reader->settings, sizeof settings);
	for (char *word; (word = text_word(&at));) {
		const char *rest = word + strspn(word, "0123456789");

		if (rest != word && g_ascii_tolower(*rest) == 'x' && rest[1] != '?' &&
		    !offline_parse_link(word, &port->link))
			return text_fail(reader->outline->text, error,
					 "\"%s\" is not a link rate; give one such as 4xEDR",
					 text_shown(word).text);
		if (!word[0] || word[1] != '=' || !text_parse_number(word + 2, 255, &number))
			continue;
		if (*word == 'v')
			port->lane_cap = ib_lane_count(number);
		else if (strchr("wse", *word))
			settings[*word == 'w'	? WIDTHS
				 : *word == 's' ? SPEEDS
						: FAST_SPEEDS] = number;
	}
	if (!port->link.speed)
		port->link = mode_of_masks(settings);
	if (port->link.speed >= SPEED_OPA_12G)
		reader->outline->fabric->dialect = DIALECT_OPA;
	return true;
}

static bool read_cable(struct reader *reader, char *line, GError **error)
{
	struct outline *outline = reader->outline;
	struct cable_claim claim = { .far_number = 1 };
	uint64_t number = 0, guid = 0;
	char *at = line;

	if (reader->node == NO_NODE)
		return text_fail(
			outline->text, error,
			"a port with no Switch or Ca line above it; the start of the record is missing");
	if (!take_port(&at, &number, &guid) || !(claim.far_label = take_quoted(&at)) ||
	    (at[strspn(at, " \t")] == '[' &&
	     !take_port(&at, &claim.far_number, &claim.far_port_guid)))
		return text_fail(outline->text, error,
				 "damaged port line at \"%s\"%s; the form is [PORT] \"NODE\"[PORT]",
				 text_shown(at).text,
				 outline->text->unterminated ? " (the file ends here)" : "");
	claim.near = outline_port(outline, reader->node, number, error);
	if (claim.near == NO_PORT)
		return false;
	outline_claim(outline, claim);
	const struct node *node = &outline->fabric->nodes[reader->node];

	if (node->type != NODE_SWITCH) {
		if (!outline_set_guid(outline, claim.near, guid ? guid : node->guid + number,
				      error))
			return false;
		if (text_take(&at, "#") && !take_lid(reader, &at, claim.near))
			return lid_fail(reader, at, error);
	}
	char *quote = strrchr(at, '"');

	return read_rate(reader, quote ? quote + 1 : at, &outline->fabric->ports[claim.near],
			 error);
}

/* From the line before, else from a label such as "S-0002c90200000010", else as ibsim counts. */
static uint64_t choose_guid(struct reader *reader, const char *label, bool is_switch,
			    uint64_t ports)
{
	uint64_t guid = reader->settings[NODE_GUID];

	if (!guid && !(strlen(label) == 18 && label[1] == '-' && text_parse_guid(label + 2, &guid)))
		guid = reader->next_guid[is_switch];
	reader->next_guid[is_switch] = guid + (is_switch ? 1 : ports + 1);
	return guid;
}

/* A description may hold quotes of its own, and in old files has none around it. */
static char *take_description(char **at)
{
	if (!text_take(at, "#"))
		return NULL;
	char *start = *at + strspn(*at, " \t"), *end = strrchr(start, '"');

	if (*start == '"' && end != start) {
		start++;
	} else {
		end = start + strlen(start);
		for (const char *const *mark =
			     (const char *const[]){ " enhanced port", " base port", " lid ", NULL };
		     *mark; mark++)
			if (strstr(start, *mark))
				end = MIN(end, strstr(start, *mark));
	}
	*at = *end ? end + 1 : end;
	*end = 0;
	return start;
}

static bool read_header(struct reader *reader, enum node_type type, uint64_t ports, char *at,
			GError **error)
{
	struct outline *outline = reader->outline;
	const char *label = take_quoted(&at);

	if (!label)
		return text_fail(outline->text, error,
				 "damaged node line at \"%s\"; the form is Switch PORTS \"NAME\"",
				 text_shown(at).text);
	uint64_t guid = choose_guid(reader, label, type == NODE_SWITCH, ports);

	reader->node = outline_add_node(outline, label, type, guid, ports, error);
	if (reader->node == NO_NODE)
		return false;
	struct node *node = &outline->fabric->nodes[reader->node];
	const char *description = take_description(&at);
	uint64_t port0_guid = reader->port0_guid ? reader->port0_guid : guid;

	outline_describe(outline, reader->node, description ? description : label);
	node->vendor_id = reader->settings[VENDOR] & 0xffffff;
	node->device_id = reader->settings[DEVICE];
	if (reader->settings[SYSTEM_GUID])
		node->system_guid = reader->settings[SYSTEM_GUID];
	reader->settings[NODE_GUID] = reader->settings[SYSTEM_GUID] = reader->port0_guid = 0;
	if (type != NODE_SWITCH)
		return true;
	node->enhanced_port0 = text_take(&at, "enhanced port 0");
	text_take(&at, "base port 0");
	return (take_lid(reader, &at, node->port0) || lid_fail(reader, at, error)) &&
	       outline_set_guid(outline, node->port0, port0_guid, error);
}

static bool read_assignment(struct reader *reader, enum setting setting, char *at, GError **error)
{
	size_t length = strcspn(at += strspn(at, " \t"), " \t(#");
	char word[32] = "";

	g_strlcpy(word, at, MIN(length + 1, sizeof word));
	at += length;
	if (!text_parse_number(word, UINT64_MAX, &reader->settings[setting]))
		return text_fail(reader->outline->text, error,
				 "\"%s\" is not a number; give one such as 0x2c9",
				 text_shown(word).text);
	if (setting == NODE_GUID && text_take(&at, "("))
		text_take_hex(&at, &reader->port0_guid);
	reader->node = NO_NODE;
	return true;
}

enum outcome { LINE_BAD, LINE_READ, LINE_STRAY };

static enum outcome read_line(struct reader *reader, char *line, GError **error)
{
	uint64_t ports;
	char *at;

	if (line[0] == '[' && g_ascii_isdigit(line[1]))
		return read_cable(reader, line, error);
	for (size_t i = 0; at = line, i < G_N_ELEMENTS(assignments); i++)
		if (text_take(&at, assignments[i].word) && text_take(&at, "="))
			return read_assignment(reader, assignments[i].setting, at, error);
	for (size_t i = 0; at = line, i < G_N_ELEMENTS(headers); i++)
		if (text_take(&at, headers[i].word) && text_take_decimal(&at, &ports))
			return read_header(reader, headers[i].type, ports, at, error);
	at = line;
	if (text_take(&at, "include ") || text_take(&at, "do ") || text_take(&at, "module") ||
	    text_take(&at, "@["))
		return text_fail(
			reader->outline->text, error,
			"\"%s\" is for ibsim alone; run ibnetdiscover under ibsim and give its output",
			text_shown(line).text);
	return LINE_STRAY;
}

static bool is_aside(struct reader *reader, char *line)
{
	uint64_t node;

	if (text_take(&line, "#")) {
		if (text_take(&line, "Initiated from node") && text_take_hex(&line, &node) &&
		    text_take(&line, "port"))
			text_take_hex(&line, &reader->outline->home_guid);
		return true;
	}
	for (size_t i = 0; *line != '[' && i < G_N_ELEMENTS(asides); i++)
		if (text_take(&line, asides[i]))
			return true;
	return !*line;
}

/* Banners and prompts may stand before and after the records, but not among them. */
bool topology_read_records(struct outline *outline, GError **error)
{
	struct reader reader = { outline, NO_NODE, .next_guid = { 0x100000, 0x200000 } };
	const char *stray = NULL;
	unsigned stray_line = 0;

	for (char *line; (line = text_next_line(outline->text));) {
		if (is_aside(&reader, line))
			continue;
		g_autoptr(GError) failure = NULL;
		enum outcome outcome = read_line(&reader, line, &failure);

		if (outcome != LINE_STRAY && stray)
			return text_fail_at(
				outline->text, stray_line, error,
				"\"%s\" is no part of a topology; repair or remove this line",
				text_shown(stray).text);
		if (outcome == LINE_BAD) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
		if (outcome == LINE_STRAY && !stray && outline->fabric->node_count) {
			stray = line;
			stray_line = outline->text->line;
		}
	}
	return true;
}
