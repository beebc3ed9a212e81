#include "counters/findings.h"

#include <inttypes.h>
#include <math.h>

#include "fabric/names.h"
#include "fabric/policy.h"

enum { KEPT_OF_A_KIND = 1000, LOGGED_OF_A_KIND = 20 };

/* Errors and falls are summed with these memories, in seconds. */
#define ERROR_MEMORY 600.0
#define FALL_MEMORY 3600.0

/* Congestion comes and goes with the jobs, so the log hears of a port's trouble only this often. */
#define NEWS_AGAIN G_TIME_SPAN_HOUR

struct watch {
	uint64_t node_guid;
	int64_t since[FINDINGS]; /* 0 while it does not hold */
	int64_t told[FINDINGS];
	double errors, falls;
	double calm_seconds, errors_a_minute; /* since errors last rose, and how fast they did */
	enum counter commonest;
};

struct findings {
	GHashTable *watches; /* by port */
};

struct drawing {
	struct findings *findings;
	struct counter_image *image;
	const struct fabric *fabric;
	const struct policy *policy;
	GArray *remarks;
	unsigned errors_logged, waits_logged;
};

/* Those that a bad cable or transceiver causes. Discards and the like come with any repair. */
static const enum counter physical[] = {
	COUNTER_SYMBOL_ERRORS,	       COUNTER_RECEIVE_ERRORS,	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_INTEGRITY_ERRORS, COUNTER_BUFFER_OVERRUNS, COUNTER_UNCORRECTABLE_ERRORS,
	COUNTER_CONFIGURATION_ERRORS,
};

/* A finding begins at one figure and ends below a lower one, so that it does not come and go. */
static const struct {
	const char *name, *journal_kind;
	enum journal_level level;
	double begins, ends;
} kinds[FINDINGS] = {
	[FINDING_ERRORS] = { "errors", "link-errors", JOURNAL_WARNING, 10, 3 },
	[FINDING_FLAPPING] = { "flapping", "link-flapping", JOURNAL_WARNING, 2.5, 1.5 },
	[FINDING_SLOW] = { "slow", "link-slow", JOURNAL_WARNING, 0.001, 0.001 },
	[FINDING_CONGESTION] = { "congestion", "congestion", JOURNAL_INFO, 0.1, 0.05 },
};

const char *finding_kind_name(enum finding_kind kind)
{
	return kinds[kind].name;
}

struct findings *findings_new(void)
{
	struct findings *findings = g_new(struct findings, 1);

	findings->watches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return findings;
}

void findings_free(struct findings *findings)
{
	if (!findings)
		return;
	g_hash_table_unref(findings->watches);
	g_free(findings);
}

static void add_remark(struct drawing *drawing, enum journal_level level, const char *kind,
		       char *text)
{
	g_array_append_vals(drawing->remarks, &(struct remark){ level, kind, text }, 1);
}

static struct link_mode best_of_cable(const struct fabric *fabric, port_id port)
{
	struct link_mode a = fabric->ports[port].best,
			 b = fabric->ports[fabric->ports[port].peer].best;
	struct link_mode best = { MIN(a.speed, b.speed), MIN(a.width, b.width) };

	/* A faster port need not have FDR10, which is one vendor's. */
	if (best.speed == SPEED_FDR10 && a.speed != b.speed)
		best.speed = SPEED_QDR;
	return best;
}

static double rate_lost(const struct fabric *fabric, port_id port)
{
	if (fabric->ports[port].peer == NO_PORT || fabric->ports[port].peer < port)
		return 0;

	double now = link_data_mbps(fabric->ports[port].link);
	double best = link_data_mbps(best_of_cable(fabric, port));

	return now > 0 && now < best ? 1 - now / best : 0;
}

/* Both ends count a fall, unless one has lost power. The first of them speaks for the cable. */
static uint64_t falls_of(const struct counter_image *image, port_id port)
{
	port_id peer = image->private->notes[port].peer;

	return peer < port ? 0
			   : MAX(counter_rise(image, port, COUNTER_LINK_DOWNED),
				 counter_rise(image, peer, COUNTER_LINK_DOWNED));
}

static uint64_t errors_of(const struct counter_image *image, port_id port, enum counter *commonest)
{
	uint64_t sum = 0, most = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(physical); i++) {
		uint64_t rise = image_rise(image, port, PLANE_PORT, physical[i]);

		sum += rise;
		if (rise > most) {
			most = rise;
			*commonest = physical[i];
		}
	}
	return sum;
}

static void remember(struct watch *watch, const struct counter_image *image, port_id port)
{
	double seconds = image->seconds;
	uint64_t errors = errors_of(image, port, &watch->commonest);

	watch->errors = watch->errors * exp(-seconds / ERROR_MEMORY) + (double)errors;
	watch->falls = watch->falls * exp(-seconds / FALL_MEMORY) + (double)falls_of(image, port);
	if (errors)
		watch->errors_a_minute =
			60.0 * (double)errors /
			MAX(image->private->notes[port].seconds, watch->calm_seconds + seconds);
	watch->calm_seconds = errors ? 0 : watch->calm_seconds + seconds;
	if (watch->calm_seconds > ERROR_MEMORY)
		watch->errors = 0;
}

/* Returns whether the port is still worth watching. */
static bool judge(struct drawing *drawing, struct watch *watch, port_id port)
{
	struct counter_image *image = drawing->image;
	const double measures[FINDINGS] = { watch->errors, watch->falls,
					    rate_lost(drawing->fabric, port),
					    counter_waiting(image, port) };
	bool holds = false;

	for (enum finding_kind kind = 0; kind < FINDINGS; kind++) {
		struct finding finding = { kind, port, image->private->notes[port].peer,
					   watch->since[kind] ? watch->since[kind] : image->unix_us,
					   kind == FINDING_ERRORS ? watch->errors_a_minute
								  : measures[kind] };
		bool found = measures[kind] >=
			     (watch->since[kind] ? kinds[kind].ends : kinds[kind].begins);

		watch->since[kind] = found ? finding.since_unix_us : 0;
		holds |= found || image->unix_us - watch->told[kind] < NEWS_AGAIN;
		if (found && port_node(drawing->fabric, port)->present)
			g_array_append_val(image->findings, finding);
	}
	return holds || watch->errors >= 0.1 || watch->falls >= 0.1;
}

static void examine(struct drawing *drawing, port_id port)
{
	const struct counter_image *image = drawing->image;
	GHashTable *watches = drawing->findings->watches;
	struct watch *watch = g_hash_table_lookup(watches, GUINT_TO_POINTER(port));
	uint64_t guid = port_node(drawing->fabric, port)->guid;
	enum counter commonest;

	if (!drawing->fabric->ports[port].number)
		return;
	if (!watch || watch->node_guid != guid) {
		if (!errors_of(image, port, &commonest) && !falls_of(image, port) &&
		    rate_lost(drawing->fabric, port) == 0 &&
		    counter_waiting(image, port) < kinds[FINDING_CONGESTION].begins)
			return;
		watch = g_memdup2(&(struct watch){ guid }, sizeof *watch);
		g_hash_table_insert(watches, GUINT_TO_POINTER(port), watch);
	}
	remember(watch, image, port);
	if (!judge(drawing, watch, port))
		g_hash_table_remove(watches, GUINT_TO_POINTER(port));
}

static struct name label(const struct drawing *drawing, port_id port)
{
	if (port >= drawing->fabric->port_count)
		return (struct name){ "an unknown port" };
	return label_of_port(drawing->policy, drawing->fabric, port);
}

static char *describe(const struct drawing *drawing, const struct finding *finding)
{
	const struct watch *watch =
		g_hash_table_lookup(drawing->findings->watches, GUINT_TO_POINTER(finding->port));
	struct name near = label(drawing, finding->port), far = label(drawing, finding->peer);
	struct link_mode link = drawing->fabric->ports[finding->port].link, best;

	switch (finding->kind) {
	case FINDING_ERRORS:
		return g_strdup_printf(
			"%s %s %.*f errors a minute, mostly %s, on the cable from %s. Reseat or replace the cable",
			near.text, watch->calm_seconds > 0 ? "lately counted" : "counts",
			finding->figure < 10, finding->figure,
			counter_kinds[watch->commonest].words, far.text);
	case FINDING_FLAPPING:
		return g_strdup_printf(
			"the link between %s and %s is flapping: it has gone down about %.0f times in the last hour",
			near.text, far.text, finding->figure);
	case FINDING_SLOW:
		best = best_of_cable(drawing->fabric, finding->port);
		return g_strdup_printf(
			"the link between %s and %s runs at %ux %s, though both ends can do %ux %s",
			near.text, far.text, link.width, link_speed_name(link.speed), best.width,
			link_speed_name(best.speed));
	default:
		return g_strdup_printf(
			"%s is congested: it waits %.0f%% of the time to send to %s, at %.0f%% load",
			near.text, 100 * finding->figure, far.text,
			100 * counter_load(drawing->image, finding->port));
	}
}

static int worst_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	if (x->kind != y->kind)
		return (int)x->kind - (int)y->kind;
	return (x->figure < y->figure) - (x->figure > y->figure);
}

static void finding_clear(void *finding)
{
	g_free(((struct finding *)finding)->text);
}

static bool is_news(const struct drawing *drawing, const struct finding *finding)
{
	struct watch *watch =
		g_hash_table_lookup(drawing->findings->watches, GUINT_TO_POINTER(finding->port));
	int64_t now = drawing->image->unix_us;

	if (finding->since_unix_us != now || now - watch->told[finding->kind] < NEWS_AGAIN)
		return false;
	watch->told[finding->kind] = now;
	return true;
}

static void put_into_words(struct drawing *drawing)
{
	GArray *all = drawing->image->findings;
	unsigned kept = 0, count[FINDINGS] = { 0 }, news[FINDINGS] = { 0 };

	g_array_sort(all, worst_first);
	for (unsigned i = 0; i < all->len; i++) {
		struct finding finding = g_array_index(all, struct finding, i);
		enum finding_kind kind = finding.kind;
		bool tell = is_news(drawing, &finding) && news[kind]++ < LOGGED_OF_A_KIND;

		if (count[kind]++ >= KEPT_OF_A_KIND)
			continue;
		finding.text = describe(drawing, &finding);
		g_array_index(all, struct finding, kept++) = finding;
		if (tell)
			add_remark(drawing, kinds[kind].level, kinds[kind].journal_kind,
				   g_strdup(finding.text));
	}
	g_array_set_size(all, kept);
	g_array_set_clear_func(all, finding_clear);
	for (enum finding_kind kind = 0; kind < FINDINGS; kind++)
		if (news[kind] > LOGGED_OF_A_KIND)
			add_remark(
				drawing, kinds[kind].level, kinds[kind].journal_kind,
				g_strdup_printf("and more of the kind, %u in all: see `weft top`",
						count[kind]));
}

/* What OpenSM's perfmgr_log_errors and perfmgr_xmit_wait_log ask for. */
static void log_rises(struct drawing *drawing, port_id port)
{
	const struct options *options = &drawing->policy->options;
	uint64_t wait = counter_rise(drawing->image, port, COUNTER_TRANSMIT_WAIT);

	if (options->perfmgr_xmit_wait_log && wait > options->perfmgr_xmit_wait_threshold &&
	    drawing->waits_logged++ < LOGGED_OF_A_KIND)
		add_remark(drawing, JOURNAL_INFO, "counters",
			   g_strdup_printf("%s waited %" PRIu64 " more ticks to send",
					   label(drawing, port).text, wait));
	if (!options->perfmgr_log_errors || counter_error_rate(drawing->image, port) == 0 ||
	    drawing->errors_logged++ >= LOGGED_OF_A_KIND)
		return;

	GString *text = g_string_new(label(drawing, port).text);
	const char *joint = " has counted more errors:";

	for (enum counter counter = FIRST_ERROR_COUNTER; counter < COUNTERS; counter++) {
		uint64_t rise = counter_rise(drawing->image, port, counter);

		if (!rise)
			continue;
		g_string_append_printf(text, "%s %s +%" PRIu64, joint, counter_kinds[counter].name,
				       rise);
		joint = ",";
	}
	add_remark(drawing, JOURNAL_INFO, "counters", g_string_free(text, false));
}

static void remark_clear(void *remark)
{
	g_free(((struct remark *)remark)->text);
}

GArray *findings_draw(struct findings *findings, struct counter_image *image)
{
	struct drawing drawing = { findings, image, image->snapshot->fabric,
				   image->snapshot->policy,
				   g_array_new(false, false, sizeof(struct remark)) };

	g_array_set_clear_func(drawing.remarks, remark_clear);
	image->findings = g_array_new(false, false, sizeof(struct finding));
	for (port_id port = 0; port < drawing.fabric->port_count; port++) {
		image->ports_silent += (image->private->notes[port].flags &
					(PORT_WANTED | PORT_READ)) == PORT_WANTED;
		examine(&drawing, port);
		log_rises(&drawing, port);
	}
	if (drawing.errors_logged > LOGGED_OF_A_KIND)
		add_remark(
			&drawing, JOURNAL_INFO, "counters",
			g_strdup_printf("errors rose on %u ports in all", drawing.errors_logged));
	put_into_words(&drawing);
	return drawing.remarks;
}
