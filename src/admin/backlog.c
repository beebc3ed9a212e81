/*
 * Queries too large to answer at once wait here. Those on the snapshot then run off the loop, and
 * those on the registry run on it, one in each turn. A port has one query running at most, and the
 * ports that have asked least go first, so a noisy one delays only itself. What does not fit is
 * dropped: hosts ask again after silence, but take Busy for a failure.
 */
#include "admin/private.h"

enum { WAITING_MAX = 4096, WAITING_FOR_PORT_MAX = 16, RUNNING_MAX = 2 };

struct job {
	struct backlog *backlog; /* NULL once the administrator has gone */
	struct mad_packet request;
	port_id requester;
	unsigned earlier; /* jobs that its port had when it came */
	uint64_t arrived;
	bool on_loop;
	admin_reply_fn *reply; /* NULL once nobody wants it */
	void *context;
	struct view view;
	struct query query;
	struct reply answer;
	uint8_t data[];
};

struct backlog {
	struct admin *admin;
	GQueue waiting, running;
	struct loop_timer turn;
};

struct backlog *backlog_new(struct admin *admin)
{
	struct backlog *backlog = g_new0(struct backlog, 1);

	backlog->admin = admin;
	return backlog;
}

static void job_free(struct job *job)
{
	view_clear(&job->view);
	g_free(job->answer.data);
	g_free(job);
}

static void cancel(struct backlog *backlog, bool all, void *context)
{
	GQueue *queues[] = { &backlog->waiting, &backlog->running };

	for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
		for (GList *each = queues[i]->head; each; each = each->next) {
			struct job *job = each->data;

			if (all || job->context == context)
				job->reply = NULL;
		}
}

void backlog_cancel_all(struct backlog *backlog)
{
	cancel(backlog, true, NULL);
}

void admin_cancel(struct admin *admin, void *context)
{
	cancel(admin->backlog, false, context);
}

void backlog_free(struct backlog *backlog)
{
	loop_timer_stop(backlog->admin->loop, &backlog->turn);
	g_queue_clear_full(&backlog->waiting, (GDestroyNotify)job_free);
	for (struct job *job; (job = g_queue_pop_head(&backlog->running));)
		job->backlog = NULL;
	g_free(backlog);
}

static void take_turn(void *context);

static void want_turn(struct backlog *backlog)
{
	if (backlog->waiting.length && !loop_timer_running(&backlog->turn))
		loop_timer_start(backlog->admin->loop, &backlog->turn, 0, take_turn, backlog);
}

static void work(void *context)
{
	struct job *job = context;

	if (query_run(&job->query, SIZE_MAX, &job->answer))
		return;
	query_refuse(&job->query, SA_NO_RESOURCES);
}

static void finish(void *context)
{
	struct job *job = context;
	struct backlog *backlog = job->backlog;

	if (backlog) {
		g_queue_remove(&backlog->running, job);
		if (job->reply)
			admin_send_reply(backlog->admin, &job->query, job->reply, job->context);
		want_turn(backlog);
	}
	job_free(job);
}

static void start(struct backlog *backlog, struct job *job)
{
	struct admin *admin = backlog->admin;

	job->view = view_copy(&admin->view);
	if (!job->reply || !query_begin(&job->query, &job->view, &job->request) ||
	    (job->view.options->max_msg_fifo_timeout &&
	     loop_now(admin->loop) - job->arrived >
		     job->view.options->max_msg_fifo_timeout * MILLISECONDS)) {
		admin->counts.dropped++;
		job_free(job);
		return;
	}
	g_queue_push_tail(&backlog->running, job);
	if (job->on_loop) {
		job->query.admin = admin;
		work(job);
		finish(job);
	} else {
		loop_offload(admin->loop, work, finish, job);
	}
}

static unsigned jobs_of(const GQueue *queue, port_id requester)
{
	unsigned count = 0;

	for (GList *each = queue->head; each; each = each->next)
		count += ((const struct job *)each->data)->requester == requester;
	return count;
}

static void take_turn(void *context)
{
	struct backlog *backlog = context;
	struct job *best = NULL;

	for (GList *each = backlog->waiting.head; each; each = each->next) {
		struct job *job = each->data;

		if ((job->on_loop || backlog->running.length < RUNNING_MAX) &&
		    (!best || job->earlier < best->earlier) &&
		    !jobs_of(&backlog->running, job->requester))
			best = job;
		if (best && !best->earlier)
			break;
	}
	if (!best)
		return;
	g_queue_remove(&backlog->waiting, best);
	start(backlog, best);
	want_turn(backlog);
}

/* Clients that tire of waiting send the same request again. */
static bool holds_request(const GQueue *queue, const struct query *query, const void *context)
{
	for (GList *each = queue->head; each; each = each->next) {
		const struct job *job = each->data;

		if (job->requester == query->requester && job->context == context && job->reply &&
		    wire_get(job->data, MAD_TID) == wire_get(query->request->data, MAD_TID))
			return true;
	}
	return false;
}

void backlog_add(struct backlog *backlog, const struct query *query, admin_reply_fn *reply,
		 void *context)
{
	const struct mad_packet *request = query->request;
	unsigned earlier = jobs_of(&backlog->waiting, query->requester) +
			   jobs_of(&backlog->running, query->requester);

	if (earlier >= WAITING_FOR_PORT_MAX || backlog->waiting.length >= WAITING_MAX ||
	    (earlier && (holds_request(&backlog->waiting, query, context) ||
			 holds_request(&backlog->running, query, context)))) {
		backlog->admin->counts.dropped++;
		return;
	}

	size_t length = MIN(request->length, QUERY_REQUEST_MAX);
	struct job *job = g_malloc(sizeof *job + length);

	*job = (struct job){
		.backlog = backlog,
		.request = { request->address, job->data, length },
		.requester = query->requester,
		.earlier = earlier,
		.arrived = loop_now(backlog->admin->loop),
		.on_loop = query->type->flags & RECORD_REGISTERED,
		.reply = reply,
		.context = context,
	};
	memcpy(job->data, request->data, length);
	g_queue_push_tail(&backlog->waiting, job);
	want_turn(backlog);
}
