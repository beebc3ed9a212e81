/* From the words of a fault to an order that cannot fail. */
#include <math.h>

#include "files/text.h"
#include "sim/order.h"

enum { LARGEST_COUNT = 1000000, LONGEST_DAYS = 365 };

static bool has_cable(const struct sim *sim, struct place place)
{
	node_each_port(port, &sim->fabric->nodes[place.node])
		if ((place.port == NO_PORT || port == place.port) &&
		    sim->ports[port].cable != NO_PORT)
			return true;
	return false;
}

static bool read_place(const struct sim *sim, const struct parameter *parameter, const char *word,
		       union argument *argument, GError **error)
{
	struct place *place = &argument->place;

	if (!resolve_place(NULL, sim->fabric, word, place, error))
		return false;
	const struct node *node = &sim->fabric->nodes[place->node];

	if (place->port == node->port0 && !place->numbered)
		place->port = NO_PORT;
	if (parameter->kind == ARGUMENT_SWITCH && node->type != NODE_SWITCH)
		return error_fail(error, "\"%s\" is not a switch", text_shown(word).text);
	if (parameter->kind == ARGUMENT_PORTS && !has_cable(sim, *place))
		return error_fail(error, "\"%s\" has no cable in the topology",
				  text_shown(word).text);
	return true;
}

/* A plain decimal number, not negative; returns what follows it, or NULL. */
static const char *read_decimal(const char *word, double *value)
{
	g_autofree char *digits = g_strndup(word, strspn(word, "0123456789."));
	char *end;

	*value = g_ascii_strtod(digits, &end);
	return end == digits || *end ? NULL : word + strlen(digits);
}

bool order_read_duration(const char *word, uint64_t *nanoseconds, GError **error)
{
	static const struct {
		const char *name;
		uint64_t length;
	} units[] = { { "us", MICROSECONDS },
		      { "ms", MILLISECONDS },
		      { "s", SECONDS },
		      { "m", 60 * SECONDS },
		      { "h", 3600 * SECONDS } };
	double value;
	const char *unit = read_decimal(word, &value);

	for (size_t index = 0; unit && index < G_N_ELEMENTS(units); index++) {
		if (g_ascii_strcasecmp(unit, units[index].name) != 0 && (*unit || value != 0))
			continue;
		value *= (double)units[index].length;
		if (value > LONGEST_DAYS * 86400.0 * SECONDS)
			return error_fail(error, "\"%s\" is longer than the limit of %d days",
					  text_shown(word).text, LONGEST_DAYS);
		*nanoseconds = llround(value);
		return true;
	}
	return error_fail(error, "\"%s\" is not a time: write a number and us, ms, s, m or h",
			  text_shown(word).text);
}

static bool read_share(const char *word, double *share, GError **error)
{
	const char *rest = read_decimal(word, share);

	if (rest && strcmp(rest, "%") == 0) {
		*share /= 100;
		rest++;
	}
	return (rest && !*rest && *share <= 1) ||
	       error_fail(error, "\"%s\" is not a share: write 0%% to 100%%, or 0 to 1",
			  text_shown(word).text);
}

static bool read_amount(const char *word, union argument *argument, GError **error)
{
	g_autofree char *number = g_ascii_strdown(word + (*word == '='), -1);

	argument->amount.kind = *word == '=' ? AMOUNT_SET : AMOUNT_ADD;
	if (*word != '=' && g_str_has_suffix(number, "/s")) {
		argument->amount.kind = AMOUNT_RATE;
		*strrchr(number, '/') = '\0';
	}
	return text_parse_number(number, UINT64_MAX, &argument->amount.value) ||
	       error_fail(error,
			  "\"%s\" is not an amount: write 10 to add, =10 to set or 10/s for a rate",
			  text_shown(word).text);
}

static bool read_mode(const struct sim *sim, const char *word, struct link_mode *mode,
		      GError **error)
{
	static const uint8_t widths[] = { 1, 2, 3, 4, 8, 12 };
	bool is_opa = sim->options.dialect == DIALECT_OPA;
	const char *speed = word;

	for (size_t index = 0; index < sizeof widths; index++) {
		g_autofree char *prefix = g_strdup_printf("%ux", widths[index]);

		if (g_ascii_strncasecmp(word, prefix, strlen(prefix)) == 0 &&
		    (is_opa || widths[index] != 3)) {
			mode->width = widths[index];
			speed += strlen(prefix);
		}
	}
	for (int each = SPEED_SDR; each < SPEED_COUNT; each++)
		if (g_ascii_strcasecmp(speed, link_speed_name(each)) == 0 &&
		    is_opa == (each >= SPEED_OPA_12G))
			mode->speed = each;
	return mode->speed || (mode->width && !*speed) ||
	       error_fail(error, "\"%s\" is not a width or speed: write such as 1x, %s or 2x%s",
			  text_shown(word).text, is_opa ? "12.5Gb" : "QDR",
			  is_opa ? "25Gb" : "EDR");
}

static bool read_choice(const char *choices, const char *word, uint64_t *chosen, GError **error)
{
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);

	for (*chosen = 0; names[*chosen]; ++*chosen)
		if (g_ascii_strcasecmp(word, names[*chosen]) == 0)
			return true;
	g_autofree char *list = g_strjoinv(", ", names);

	return error_fail(error, "\"%s\" is not one of: %s", text_shown(word).text, list);
}

static bool read_counter(const char *word, uint64_t *counter, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (int each = 0; each < SIM_COUNTERS; each++)
		g_string_append_printf(names, "|%s", sim_counter_name(each));
	return read_choice(names->str + 1, word, counter, error);
}

static bool read_argument(const struct sim *sim, const struct parameter *parameter,
			  const char *word, union argument *argument, GError **error)
{
	switch (parameter->kind) {
	case ARGUMENT_COUNT:
		return text_parse_number(word, LARGEST_COUNT, &argument->number) ||
		       error_fail(error, "\"%s\" is not a number from 0 to %d",
				  text_shown(word).text, LARGEST_COUNT);
	case ARGUMENT_DURATION:
		return order_read_duration(word, &argument->number, error);
	case ARGUMENT_SHARE:
		return read_share(word, &argument->share, error);
	case ARGUMENT_AMOUNT:
		return read_amount(word, argument, error);
	case ARGUMENT_COUNTER:
		return read_counter(word, &argument->number, error);
	case ARGUMENT_MODE:
		return read_mode(sim, word, &argument->mode, error);
	case ARGUMENT_GUID:
		return text_parse_guid(word, &argument->number) ||
		       error_fail(error, "\"%s\" is not a GUID", text_shown(word).text);
	case ARGUMENT_TEXT:
		return g_strlcpy(argument->text, word, sizeof argument->text) <
			       sizeof argument->text ||
		       error_fail(error, "a description has at most %d bytes, and this one has %zu",
				  NODE_DESCRIPTION_SIZE, strlen(word));
	case ARGUMENT_CHOICE:
		return read_choice(parameter->choices, word, &argument->number, error);
	default:
		return read_place(sim, parameter, word, argument, error);
	}
}

static const struct order_verb *find_verb(const char *word, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	uint64_t index;

	for (index = 0; order_verb_at(index); index++)
		g_string_append_printf(names, "|%s", order_verb_at(index)->usage.name);
	return read_choice(names->str + 1, word ?: "", &index, error) ? order_verb_at(index) : NULL;
}

bool order_read(const struct sim *sim, char *const *words, struct order *order, GError **error)
{
	const struct order_verb *verb = find_verb(*words, error);

	if (!verb)
		return false;
	memset(order, 0, sizeof *order);
	order->verb = verb;
	words++;
	for (unsigned index = 0; index < ORDER_ARGUMENTS && verb->parameters[index].kind; index++) {
		const struct parameter *parameter = &verb->parameters[index];
		const char *word = *words ? *words++ : parameter->fallback;

		if (!word)
			return error_fail(error, "an argument is missing: write %s %s",
					  verb->usage.name, verb->usage.arguments);
		if (!read_argument(sim, parameter, word, &order->arguments[index], error))
			return false;
	}
	if (*words)
		return error_fail(error,
				  "\"%s\" is one argument too many: write %s %s, and quote a name "
				  "that has blanks",
				  text_shown(*words).text, verb->usage.name, verb->usage.arguments);
	return !verb->check || verb->check(sim, order->arguments, error);
}

void order_carry_out(struct sim *sim, void *order)
{
	const struct order_verb *verb = ((struct order *)order)->verb;
	union argument *arguments = ((struct order *)order)->arguments;

	if (verb->parameters[0].kind != ARGUMENT_PORTS || arguments[0].place.port != NO_PORT) {
		/* An earlier step of a scenario may have taken the cable away. */
		if (verb->parameters[0].kind != ARGUMENT_PORTS ||
		    sim->ports[arguments[0].place.port].cable != NO_PORT)
			verb->apply(sim, arguments);
		return;
	}
	node_each_port(port, &sim->fabric->nodes[arguments[0].place.node]) {
		arguments[0].place.port = port;
		if (sim->ports[port].cable != NO_PORT)
			verb->apply(sim, arguments);
	}
}

const struct sim_verb *sim_verb_at(unsigned index)
{
	return order_verb_at(index) ? &order_verb_at(index)->usage : NULL;
}

bool sim_fault(struct sim *sim, char *const *words, GError **error)
{
	struct order order;

	fabric_index_lids(sim->fabric);
	if (!order_read(sim, words, &order, error))
		return false;
	order_carry_out(sim, &order);
	return true;
}

bool sim_fault_line(struct sim *sim, const char *line, GError **error)
{
	g_auto(GStrv) words = NULL;

	return g_shell_parse_argv(line, NULL, &words, error) && sim_fault(sim, words, error);
}
