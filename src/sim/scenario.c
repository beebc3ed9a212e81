/* Scenario files: a time and a fault on each line. */
#include "files/text.h"
#include "sim/order.h"

enum { MOST_STEPS = 20000 };

struct step {
	uint64_t time;
	struct order order;
};

/* `step` holds the step before, which a time that begins with + counts from. */
static bool read_step(const struct sim *sim, const char *line, struct step *step, GError **error)
{
	g_auto(GStrv) words = NULL;
	uint64_t time;

	if (!g_shell_parse_argv(line, NULL, &words, NULL))
		return error_fail(error, "a quote is not closed");
	bool is_relative = words[0][0] == '+';

	if (!order_read_duration(words[0] + is_relative, &time, error))
		return false;
	if (!is_relative && time < step->time)
		return error_fail(error,
				  "%s is earlier than the line before: put the lines in order, or "
				  "write +%s to count from that line",
				  words[0], words[0]);
	if (!words[1])
		return error_fail(error,
				  "a fault must follow the time, as in \"5s unplug leaf1:7\"");
	if (!g_uint64_checked_add(&step->time, is_relative ? step->time : 0, time) ||
	    step->time > INT64_MAX)
		return error_fail(error, "the times add up to more than the clock can hold");
	return order_read(sim, words + 1, &step->order, error);
}

static bool read_steps(const struct sim *sim, struct text *text, GArray *steps, GError **error)
{
	struct step step = { 0 };
	g_autoptr(GError) cause = NULL;

	for (const char *line; (line = text_next_line(text));) {
		if (!*line || *line == '#')
			continue;
		if (steps->len == MOST_STEPS)
			return text_fail(text, error, "a scenario may have at most %d steps",
					 MOST_STEPS);
		if (!read_step(sim, line, &step, &cause))
			return text_fail(text, error, "%s", cause->message);
		g_array_append_val(steps, step);
	}
	return steps->len ||
	       text_fail_at(text, 0, error,
			    "there are no steps: write such as \"5s unplug leaf1:7\"");
}

bool sim_play_scenario(struct sim *sim, const char *path, GError **error)
{
	struct text *text = text_open(path, TEXT_CONFIG_BYTES, error);
	g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));

	fabric_index_lids(sim->fabric);
	bool is_good = text && read_steps(sim, text, steps, error);

	text_free(text);
	for (unsigned index = 0; is_good && index < steps->len; index++) {
		const struct step *step = &g_array_index(steps, struct step, index);

		sim_after(sim, step->time, order_carry_out, &step->order, sizeof step->order);
	}
	return is_good;
}
