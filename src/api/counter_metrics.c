/* A large fabric has half a million samples, so each port's labels are made once, and no printf. */
#include "api/counter_routes.h"
#include "api/metrics.h"
#include "counters/counters.h"

enum { VALUE_BYTES = 21 };

/* Only these have a sample for every port. The other counters get theirs once they are not 0. */
static bool is_dense(enum counter counter)
{
	return counter <= COUNTER_RECEIVE_PACKETS || counter == COUNTER_TRANSMIT_WAIT;
}

struct labels {
	GString *text;
	size_t *ends; /* port n's lie from ends[n] to ends[n + 1], and are empty if it has no totals
		       */
};

static struct labels label_ports(const struct counter_image *image)
{
	const struct fabric *fabric = image->snapshot->fabric;
	struct labels labels = { g_string_new(NULL), g_new0(size_t, fabric->port_count + 1) };
	g_autoptr(GString) of_node = g_string_new(NULL);
	node_id labelled = NO_NODE;

	for (port_id port = 0; port < fabric->port_count; port++) {
		char number[32];

		if (counter_image_has(image, port)) {
			if (labelled != fabric->ports[port].node) {
				labelled = fabric->ports[port].node;
				snprintf(number, sizeof number, "0x%016" G_GINT64_MODIFIER "x",
					 fabric->nodes[labelled].guid);
				metrics_label(g_string_truncate(of_node, 0), "guid", number);
				metrics_label(of_node, "node",
					      node_name(image->snapshot->policy, fabric, labelled));
			}
			snprintf(number, sizeof number, ",port=\"%u\"} ",
				 fabric->ports[port].number);
			g_string_append_len(labels.text, of_node->str, (gssize)of_node->len);
			g_string_append(labels.text, number);
		}
		labels.ends[port + 1] = labels.text->len;
	}
	return labels;
}

static char *put_bytes(char *at, const char *bytes, size_t size)
{
	return (char *)memcpy(at, bytes, size) + size;
}

static char *put_sample(char *at, const GString *start, const struct labels *labels, port_id port,
			uint64_t value)
{
	char digits[VALUE_BYTES], *first = digits + sizeof digits;

	*--first = '\n';
	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	at = put_bytes(at, start->str, start->len);
	at = put_bytes(at, labels->text->str + labels->ends[port],
		       labels->ends[port + 1] - labels->ends[port]);
	return put_bytes(at, first, digits + sizeof digits - first);
}

static void put_counter(GString *out, const struct counter_image *image,
			const struct labels *labels, enum counter counter)
{
	g_autoptr(GString) start = g_string_new(NULL);
	g_autofree char *help = g_strdup_printf("The port's %s.", counter_kinds[counter].words);
	size_t ports = image->snapshot->fabric->port_count;

	g_string_printf(start, "weft_port_%s_total", counter_kinds[counter].name);
	metrics_family(out, start->str, "counter", help);
	g_string_append_c(start, '{');

	size_t length = out->len;

	g_string_set_size(out, length + labels->text->len + ports * (start->len + VALUE_BYTES));

	char *at = out->str + length;

	for (port_id port = 0; port < ports; port++) {
		uint64_t total = counter_total(image, port, counter);

		if ((total || is_dense(counter)) && labels->ends[port + 1] > labels->ends[port])
			at = put_sample(at, start, labels, port, total);
	}
	g_string_truncate(out, at - out->str);
}

static void put_gauge(GString *out, const char *name, double value, const char *help)
{
	metrics_family(out, name, "gauge", help);
	metrics_sample(out, name, NULL, value);
}

static void put_findings(GString *out, const struct counter_image *image)
{
	unsigned counts[FINDINGS] = { 0 };

	for (unsigned i = 0; i < image->findings->len; i++)
		counts[g_array_index(image->findings, struct finding, i).kind]++;
	metrics_family(out, "weft_findings", "gauge", "Troubles that the counters show.");
	for (enum finding_kind kind = 0; kind < FINDINGS; kind++) {
		g_autoptr(GString) label = g_string_new(NULL);

		metrics_label(label, "kind", finding_kind_name(kind));
		metrics_sample(out, "weft_findings", label->str, counts[kind]);
	}
}

void counter_metrics(void *counters, const struct snapshot *snapshot G_GNUC_UNUSED, GString *out)
{
	struct counter_image *image = counters ? counters_image(counters) : NULL;

	if (!image)
		return;

	struct labels labels = label_ports(image);

	put_gauge(out, "weft_counters_sweep_time_seconds", (double)image->unix_us / G_USEC_PER_SEC,
		  "When the counters were last read.");
	put_gauge(out, "weft_counters_sweep_seconds", (double)image->duration / SECONDS,
		  "How long that took.");
	put_gauge(out, "weft_counters_silent_ports", image->ports_silent,
		  "Ports that did not answer then.");
	put_findings(out, image);
	for (enum counter counter = 0; counter < COUNTERS; counter++)
		if (counter_kinds[counter].in[image->snapshot->fabric->dialect])
			put_counter(out, image, &labels, counter);
	g_string_free(labels.text, true);
	g_free(labels.ends);
	counter_image_unref(image);
}
