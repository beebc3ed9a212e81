/* torus-2QoS.conf: the shape, and the seeds that fix its axes and datelines. */
#include "files/config_files.h"

enum { MAX_RADIX = 4096 };

static bool read_shape(struct route_policy *routing, const struct text *text, char *line, bool mesh,
		       GError **error)
{
	for (unsigned axis = 0; axis < TORUS_DIMENSIONS; axis++) {
		char *word = text_word(&line), *suffix = word ? strpbrk(word, "mMtT") : NULL;
		uint64_t radix;

		routing->dimension_open[axis] = suffix ? g_ascii_tolower(*suffix) == 'm' : mesh;
		if (suffix && !suffix[1])
			*suffix = '\0';
		if (!config_number(text, word, "a radix", 1, MAX_RADIX, &radix, error))
			return false;
		routing->dimension_size[axis] = radix;
	}
	return true;
}

static bool read_link(struct torus_seed *seed, uint64_t *neighbour, const struct text *text,
		      char *line, GError **error)
{
	uint64_t origin;

	if (!config_number(text, text_word(&line), "a GUID", 1, UINT64_MAX, &origin, error) ||
	    !config_number(text, text_word(&line), "a GUID", 1, UINT64_MAX, neighbour, error))
		return false;
	if (seed->origin && seed->origin != origin)
		return text_fail(
			text, error,
			"all links of a seed must start at one switch; is next_seed missing?");
	seed->origin = origin;
	return true;
}

static bool read_dateline(int *dateline, const struct text *text, char *line, GError **error)
{
	bool negative = text_take(&line, "-");
	uint64_t distance;

	if (!config_number(text, text_word(&line), "a dateline", 0, MAX_RADIX, &distance, error))
		return false;
	*dateline = negative ? -(int)distance : (int)distance;
	return true;
}

static void finish_seed(struct route_policy *routing, struct torus_seed *seed)
{
	if (seed->origin)
		g_array_append_vals(routing->torus_seeds, seed, 1);
	*seed = (struct torus_seed){ 0 };
}

bool torus_config_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	struct route_policy *routing = policy->routing;
	struct torus_seed seed = { 0 };
	bool good = true;

	routing->torus_seeds = g_array_new(false, false, sizeof(seed));
	for (char *line; good && (line = text_next_statement(text));) {
		const char *word = text_word(&line);
		unsigned axis = g_ascii_tolower(*word) - 'x';
		const char *rest = axis < TORUS_DIMENSIONS ? word + 1 : "";

		if (config_is(word, "torus") || config_is(word, "mesh"))
			good = read_shape(routing, text, line, config_is(word, "mesh"), error);
		else if (config_is(rest, "p_link"))
			good = read_link(&seed, &seed.plus[axis], text, line, error);
		else if (config_is(rest, "m_link"))
			good = read_link(&seed, &seed.minus[axis], text, line, error);
		else if (config_is(rest, "_dateline"))
			good = read_dateline(&seed.dateline[axis], text, line, error);
		else if (config_is(word, "next_seed"))
			finish_seed(routing, &seed);
		else if (config_is(word, "port_order"))
			config_note(notes, text,
				    "port_order has no effect; see guid_routing_order_file");
		else if (!config_is(word, "portgroup_max_ports") && !config_is(word, "max_changes"))
			good = text_fail(
				text, error,
				"\"%s\" is not torus, mesh, next_seed, a link such as xp_link "
				"or a dateline such as x_dateline",
				text_shown(word).text);
	}
	finish_seed(routing, &seed);
	return good && (routing->dimension_size[0] ||
			text_fail_at(text, 0, error, "it needs a line such as \"torus 4 4 4\""));
}
