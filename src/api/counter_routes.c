#include "api/counter_routes.h"

#include "api/private.h"
#include "api/vitals.h"
#include "counters/counters.h"
#include "fabric/error.h"
#include "fabric/policy.h"

enum { USUAL_TOP = 10, MOST_TOP = 1000, USUAL_POINTS = 120, MOST_POINTS = 2048 };
enum { USUAL_SECONDS = 3600 };

/* NULL before the first sweep. Whoever asks for figures is watching, and so gets fresh ones soon.
 */
static struct counter_image *watch(const struct api_call *call)
{
	if (!call->parts->counters)
		return NULL;
	loop_enter(call->parts->port->loop);
	counters_refresh(call->parts->counters);
	loop_leave(call->parts->port->loop);
	return counters_image(call->parts->counters);
}

/* JSON's integers are signed. */
static json_t *count_of(uint64_t count)
{
	return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *unix_seconds(int64_t unix_us)
{
	return json_integer(unix_us / G_USEC_PER_SEC);
}

static json_t *begin_report(struct api_call *call, const struct counter_image *image)
{
	int64_t now = loop_unix_us(call->parts->port->loop);

	call->json = json_pack("{sb}", "collecting",
			       call->parts->counters && call->snapshot->policy->options.perfmgr &&
				       vitals_read(call->api->vitals).state == SM_MASTER);
	report_add(call->json, "sweep",
		   !image ? json_null()
			  : json_pack("{sI so so sf sf sI si si}", "serial",
				      (json_int_t)image->serial, "time",
				      unix_seconds(image->unix_us), "age_s",
				      json_real((double)(now - image->unix_us) / G_USEC_PER_SEC),
				      "interval_s", image->seconds, "duration_s",
				      (double)image->duration / SECONDS, "packets",
				      (json_int_t)image->packets, "ports_read", image->ports_read,
				      "ports_silent", image->ports_silent));
	return call->json;
}

static json_t *report_findings(const struct counter_image *image, port_id only, unsigned most)
{
	json_t *list = json_array();

	for (unsigned i = 0; image && i < image->findings->len && json_array_size(list) < most;
	     i++) {
		const struct finding *finding = &g_array_index(image->findings, struct finding, i);

		if (only == NO_PORT || only == finding->port || only == finding->peer)
			json_array_append_new(
				list,
				json_pack("{ss ss so sf so so}", "kind",
					  finding_kind_name(finding->kind), "text", finding->text,
					  "since", unix_seconds(finding->since_unix_us), "figure",
					  finding->figure, "a",
					  report_port(image->snapshot, finding->port), "b",
					  report_port(image->snapshot, finding->peer)));
	}
	return list;
}

static json_t *report_figures(const struct counter_image *image, port_id port)
{
	const struct snapshot *snapshot = image->snapshot;

	return json_pack("{so so so sf sf sf sf sf}", "a", report_port(snapshot, port), "b",
			 report_port(snapshot, snapshot->fabric->ports[port].peer), "link",
			 report_link(snapshot->fabric->ports[port].link), "load",
			 counter_load(image, port), "waiting", counter_waiting(image, port),
			 "bytes_per_s", counter_rate(image, port, COUNTER_TRANSMIT_BYTES),
			 "packets_per_s", counter_rate(image, port, COUNTER_TRANSMIT_PACKETS),
			 "errors_per_s", counter_error_rate(image, port));
}

struct scored {
	port_id port;
	double score;
};

static int highest_first(const void *a, const void *b)
{
	const struct scored *x = a, *y = b;

	return (x->score < y->score) - (x->score > y->score);
}

static json_t *report_highest(const struct counter_image *image,
			      double (*score)(const struct counter_image *, port_id), unsigned most)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct scored));
	json_t *list = json_array();

	for (port_id port = 0; image && port < image->snapshot->fabric->port_count; port++) {
		struct scored each = { port, score(image, port) };

		if (each.score > 0)
			g_array_append_val(all, each);
	}
	g_array_sort(all, highest_first);
	for (unsigned i = 0; i < MIN(most, all->len); i++)
		json_array_append_new(
			list, report_figures(image, g_array_index(all, struct scored, i).port));
	return list;
}

static bool answer_top(struct api_call *call, GError **error)
{
	uint64_t count = USUAL_TOP;

	if (!api_number(call, "count", MOST_TOP, &count, error))
		return false;

	struct counter_image *image = watch(call);
	json_t *report = begin_report(call, image);

	report_add(report, "busiest", report_highest(image, counter_load, count));
	report_add(report, "sickest", report_highest(image, counter_error_rate, count));
	report_add(report, "findings", report_findings(image, NO_PORT, count));
	report_count(report, "finding_count", image ? image->findings->len : 0);
	counter_image_unref(image);
	return true;
}

static bool answer_findings(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct counter_image *image =
		call->parts->counters ? counters_image(call->parts->counters) : NULL;

	report_add(begin_report(call, image), "findings",
		   report_findings(image, NO_PORT, UINT_MAX));
	counter_image_unref(image);
	return true;
}

/* As text, since a tree of values for 300,000 ports would take seconds. */
static bool answer_load(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct counter_image *image = watch(call);
	const char *comma = "";

	g_string_append_printf(call->text, "{\"serial\":%" G_GUINT64_FORMAT ",\"ports\":[",
			       image ? image->serial : 0);
	for (port_id port = 0; image && port < image->snapshot->fabric->port_count; port++) {
		const struct fabric *fabric = image->snapshot->fabric;
		unsigned load = (unsigned)(1000 * counter_load(image, port) + 0.5);
		unsigned waiting = (unsigned)(1000 * counter_waiting(image, port) + 0.5);
		double errors = counter_error_rate(image, port);
		char row[128], number[G_ASCII_DTOSTR_BUF_SIZE] = "0";

		if (!load && !waiting && errors == 0)
			continue;
		if (errors > 0)
			g_ascii_formatd(number, sizeof number, "%.4g", errors);
		snprintf(row, sizeof row,
			 "%s[\"0x%016" G_GINT64_MODIFIER "x\",%u,%u.%03u,%u.%03u,%s]", comma,
			 port_node(fabric, port)->guid, fabric->ports[port].number, load / 1000,
			 load % 1000, waiting / 1000, waiting % 1000, number);
		g_string_append(call->text, row);
		comma = ",";
	}
	g_string_append(call->text, "]}\n");
	counter_image_unref(image);
	return true;
}

static bool read_port(const struct api_call *call, port_id *port, GError **error)
{
	struct place place;

	if (!api_place(call, "port", &place, error))
		return false;
	*port = place.numbered ? place.port : place_end_port(call->snapshot->fabric, place);
	return *port != NO_PORT || error_fail(error, "that node has no port up; give NODE:PORT");
}

/* The image may be of an earlier snapshot than the call. */
static port_id same_port(const struct fabric *fabric, port_id port,
			 const struct counter_image *image)
{
	const struct fabric *then = image->snapshot->fabric;
	node_id node = fabric_find_node(then, port_node(fabric, port)->guid);

	if (node == NO_NODE || fabric->ports[port].number > then->nodes[node].port_count)
		return NO_PORT;
	return then->nodes[node].port0 + fabric->ports[port].number;
}

static void add_counters(json_t *report, const struct counter_image *image, port_id port)
{
	json_t *totals = json_object_get(report, "totals"),
	       *rates = json_object_get(report, "rates");

	json_object_update_new(report, report_figures(image, port));
	report_add(report, "findings", report_findings(image, port, UINT_MAX));
	for (enum counter counter = 0; counter < COUNTERS; counter++) {
		if (!counter_kinds[counter].in[image->snapshot->fabric->dialect])
			continue;
		report_add(totals, counter_kinds[counter].name,
			   count_of(counter_total(image, port, counter)));
		report_add(rates, counter_kinds[counter].name,
			   json_real(counter_rate(image, port, counter)));
	}
}

static bool answer_port(struct api_call *call, GError **error)
{
	port_id port;

	if (!read_port(call, &port, error))
		return false;

	struct counter_image *image = watch(call);
	json_t *report = begin_report(call, image);

	report_add(report, "a", report_port(call->snapshot, port));
	report_add(report, "totals", json_object());
	report_add(report, "rates", json_object());
	if (image)
		port = same_port(call->snapshot->fabric, port, image);
	if (image && counter_image_has(image, port))
		add_counters(report, image, port);
	counter_image_unref(image);
	return true;
}

/* Each point is the mean over the time that ends there. */
static json_t *report_history(const GArray *all, enum dialect dialect)
{
	const struct counter_sample *samples = (const void *)all->data;
	json_t *report = json_object(), *times = report_add(report, "times", json_array());
	json_t *rates = report_add(report, "rates", json_object());

	for (unsigned i = 1; i < all->len; i++)
		json_array_append_new(times, unix_seconds(samples[i].unix_us));
	for (enum counter counter = 0; counter < COUNTERS; counter++) {
		if (!counter_kinds[counter].in[dialect])
			continue;

		json_t *series = report_add(rates, counter_kinds[counter].name, json_array());

		for (unsigned i = 1; i < all->len; i++) {
			uint64_t from = samples[i - 1].totals[counter],
				 to = samples[i].totals[counter];
			double us = (double)samples[i].unix_us - (double)samples[i - 1].unix_us;

			json_array_append_new(series,
					      json_real(to > from && us > 0
								? (double)(to - from) * 1e6 / us
								: 0));
		}
	}
	return report;
}

static bool answer_history(struct api_call *call, GError **error)
{
	const struct fabric *fabric = call->snapshot->fabric;
	uint64_t seconds = USUAL_SECONDS, points = USUAL_POINTS;
	g_autoptr(GError) failure = NULL;
	port_id port;

	if (!read_port(call, &port, error) ||
	    !api_number(call, "seconds", UINT32_MAX, &seconds, error) ||
	    !api_number(call, "points", MOST_POINTS, &points, error))
		return false;
	if (!call->parts->counters)
		return api_fail(error, API_UNAVAILABLE, "this manager keeps no counters");

	int64_t now = loop_unix_us(call->parts->port->loop);
	g_autoptr(GArray) samples = counters_history(
		call->parts->counters, port_node(fabric, port)->guid, fabric->ports[port].number,
		now - (int64_t)seconds * G_USEC_PER_SEC, now, points + 1, &failure);

	if (!samples)
		return api_fail(error, API_FAILED, "%s", failure->message);
	call->json = report_history(samples, fabric->dialect);
	return true;
}

#define PORT_PARAMETER                                       \
	{                                                    \
		"port", "string", "NODE:PORT, or an adapter" \
	}

/* clang-format off */
const struct api_route counter_routes[] = {
	{ "GET", "/api/v1/counters/top", "The busiest and the sickest ports, and the worst findings", answer_top, 0,
	  (const struct api_parameter[]){ { "count", "integer", "How many of each" }, { 0 } } },
	{ "GET", "/api/v1/counters/load",
	  "[node GUID, port, load, share of time waiting, errors a second] for each port that is not idle", answer_load },
	{ "GET", "/api/v1/counters/port", "One port's totals and rates", answer_port, 0,
	  (const struct api_parameter[]){ PORT_PARAMETER, { 0 } } },
	{ "GET", "/api/v1/counters/history", "One port's rates over time", answer_history, API_SLOW,
	  (const struct api_parameter[]){ PORT_PARAMETER, { "seconds", "integer", "How far back; an hour unless given" },
					  { "points", "integer", "At most this many; 120 unless given" }, { 0 } } },
	{ "GET", "/api/v1/findings", "What the counters say is wrong, in words", answer_findings },
	{ 0 },
};
/* clang-format on */
