/*
 * Sends Reports and repeats them until they are answered.
 *
 * Linux lets an agent have 16 SA requests unanswered and holds back the rest, so 16 dead
 * subscribers could keep everyone waiting. Those that failed to answer therefore share a few of the
 * places. And whoever has to wait behind the dead is sent its Reports at once, as packets that
 * await no answer and take no place. Its turn still comes, so it may hear a notice twice, as after
 * any retry.
 */
#include "admin/reports.h"

enum { PLACES = 16, PLACES_FOR_SILENT = 4, UNASKED_AT_ONCE = 1024 };
enum { LISTENER_PENDING_MAX = 1 << 16, PENDING_MAX = 1 << 21 };

#define STALL (20 * MILLISECONDS)

struct reports {
	struct admin *admin;
	GQueue ready, silent; /* listeners that wait for a place */
	unsigned in_flight, silent_in_flight, pending;
	bool answered; /* since `watch` last fired */
	uint32_t tid;  /* of the packets that await no answer */
	struct loop_timer start, watch;
};

struct reports *reports_new(struct admin *admin)
{
	struct reports *reports = g_new0(struct reports, 1);

	reports->admin = admin;
	return reports;
}

void reports_free(struct reports *reports)
{
	loop_timer_stop(reports->admin->loop, &reports->start);
	loop_timer_stop(reports->admin->loop, &reports->watch);
	g_free(reports);
}

static size_t build(const struct listener *listener, GBytes *notice, uint8_t *mad,
		    struct mad_address *to)
{
	const struct view *view = &listener->admin->view;
	size_t size;
	const void *data = g_bytes_get_data(notice, &size);

	*to = listener->address;
	if (fabric_port_at(view->fabric, to->lid) != listener->client->port)
		to->lid = view->fabric->ports[listener->client->port].lid;
	to->pkey_index = home_pkey_index(view, listener->pkey, to->pkey_index);
	to->qkey = GSI_QKEY;
	memset(mad, 0, IB_MAD_SIZE);
	sa_begin(mad, listener->format, METHOD_REPORT, ATTR_NOTICE, 0);
	wire_set(mad, SA_RECORD_WORDS, size / 8);
	memcpy(mad + SA_HEADER_SIZE, data, size);
	listener->admin->counts.reports++;
	return listener->format == DIALECT_IB ? IB_MAD_SIZE : SA_HEADER_SIZE + size;
}

static void drop_first(struct listener *listener, unsigned count)
{
	listener->admin->reports->pending -= count;
	listener->told -= MIN(count, listener->told);
	listener->tries = 0;
	while (count--)
		g_bytes_unref(g_queue_pop_head(&listener->pending));
}

static void fill_places(void *context);

static void line_up(struct listener *listener)
{
	struct reports *reports = listener->admin->reports;

	if (!listener->pending.length || listener->line || listener->request.hub)
		return;
	listener->line = listener->silent ? &reports->silent : &reports->ready;
	g_queue_push_tail_link(listener->line, &listener->in_line);
}

static void leave_line(struct listener *listener)
{
	if (listener->line)
		g_queue_unlink(listener->line, &listener->in_line);
	listener->line = NULL;
}

static void give_up_place(const struct listener *listener)
{
	listener->admin->reports->in_flight--;
	listener->admin->reports->silent_in_flight -= listener->silent;
}

static void heard(void *context, const struct mad_packet *reply)
{
	struct listener *listener = context;
	struct admin *admin = listener->admin;

	give_up_place(listener);
	listener->silent = !reply;
	admin->reports->answered |= !!reply;
	if (reply) {
		drop_first(listener, 1);
	} else if (listener->tries++ < admin->view.options->transaction_retries) {
		listener->told = listener->tries > 1 ? listener->told : 0;
	} else {
		admin->counts.reports_unanswered += MAX(listener->told, 1);
		drop_first(listener, MAX(listener->told, 1));
	}
	line_up(listener);
	fill_places(admin->reports);
}

static void ask(struct listener *listener)
{
	struct admin *admin = listener->admin;
	uint8_t mad[IB_MAD_SIZE];
	struct mad_address to;

	leave_line(listener);
	if (listener->client->port == NO_PORT) {
		drop_first(listener, listener->pending.length);
		return;
	}

	size_t length = build(listener, listener->pending.head->data, mad, &to);

	admin->reports->in_flight++;
	admin->reports->silent_in_flight += listener->silent;
	listener->told = MAX(listener->told, 1);
	mad_hub_ask(admin->hub, &listener->request, &to, mad, length,
		    (struct mad_patience){ admin->view.options->transaction_timeout, 0 }, heard,
		    listener);
}

/* Returns how much of the allowance is left. */
static unsigned tell_unasked(struct reports *reports, const GQueue *line, unsigned allowance)
{
	for (GList *each = line->head; each && allowance; each = each->next) {
		struct listener *listener = each->data;
		GList *next = listener->client->port == NO_PORT
				      ? NULL
				      : g_queue_peek_nth_link(&listener->pending, listener->told);

		for (; next && allowance; next = next->next, listener->told++, allowance--) {
			uint8_t mad[IB_MAD_SIZE];
			struct mad_address to;
			size_t length = build(listener, next->data, mad, &to);

			wire_set(mad, MAD_TID_OWN, --reports->tid);
			mad_hub_tell(reports->admin->hub, &to, mad, length);
		}
	}
	return allowance;
}

static void watch(void *context)
{
	struct reports *reports = context;
	unsigned allowance = UNASKED_AT_ONCE;

	if (!reports->answered)
		allowance = tell_unasked(reports, &reports->ready, allowance);
	allowance = tell_unasked(reports, &reports->silent, allowance);
	reports->answered = false;
	if (reports->ready.length || reports->silent.length)
		loop_timer_start(reports->admin->loop, &reports->watch,
				 allowance ? STALL : 2 * MILLISECONDS, watch, reports);
}

static void fill_places(void *context)
{
	struct reports *reports = context;

	while (reports->in_flight < PLACES && reports->ready.head)
		ask(reports->ready.head->data);
	while (reports->in_flight < PLACES && reports->silent_in_flight < PLACES_FOR_SILENT &&
	       reports->silent.head)
		ask(reports->silent.head->data);
	if ((reports->ready.length || reports->silent.length) &&
	    !loop_timer_running(&reports->watch)) {
		reports->answered = false;
		loop_timer_start(reports->admin->loop, &reports->watch, STALL, watch, reports);
	}
}

/* Nothing is sent from here: the reply that caused the notice goes first. */
static void want_start(struct reports *reports)
{
	if (!loop_timer_running(&reports->start))
		loop_timer_start(reports->admin->loop, &reports->start, 0, fill_places, reports);
}

void reports_add(struct listener *listener, GBytes *notice)
{
	struct admin *admin = listener->admin;

	/* The dead are the first to go without. */
	if (listener->pending.length >= LISTENER_PENDING_MAX ||
	    admin->reports->pending >= (listener->silent ? PENDING_MAX / 2 : PENDING_MAX)) {
		admin->counts.reports_unanswered++;
		journal_write(admin->journal, JOURNAL_WARNING, "report-dropped",
			      "a notice for 0x%016" G_GINT64_MODIFIER
			      "x is dropped, behind %u that it has not answered",
			      listener->client->guid, listener->pending.length);
		return;
	}
	g_queue_push_tail(&listener->pending, g_bytes_ref(notice));
	admin->reports->pending++;
	line_up(listener);
	want_start(admin->reports);
}

void reports_forget(struct listener *listener)
{
	if (listener->request.hub) {
		mad_request_cancel(&listener->request);
		give_up_place(listener);
		want_start(listener->admin->reports);
	}
	leave_line(listener);
	drop_first(listener, listener->pending.length);
}
