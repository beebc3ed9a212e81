#include "mad/pacer.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "mad/memory.h"

enum { REPLIES_TO_WIDEN_TOTAL = 16, REPLIES_TO_WIDEN_TARGET = 256 };

struct flight {
	TAILQ_ENTRY(flight) link;
	struct mad_pacer *pacer;
	struct mad_target *target;
	struct mad_request request;
	uint64_t sent_at;
	unsigned tries_left;
	bool overdue;
	struct mad_draft draft;
};

TAILQ_HEAD(flights, flight);

struct mad_pacer {
	struct mad_hub *hub;
	struct loop *loop;
	struct mad_pacer_limits limits;
	loop_fn *quiet;
	void *context;

	struct mad_target *first, *last; /* that may have something to send */
	struct flights timely, overdue, spare;
	unsigned timely_count, in_flight;
	unsigned first_tries; /* in flight, and not yet known to be lost */

	unsigned window, clean;
	uint64_t narrowed_at; /* losses from before then have been answered already */
	uint64_t round_trip;  /* smoothed */
	bool pumping;
	struct loop_timer pump_timer, overdue_timer;
	struct mad_pacer_counts counts;
};

static void pump(void *context);

struct mad_pacer *mad_pacer_new(struct mad_hub *hub, struct mad_pacer_limits limits, loop_fn *quiet,
				void *context)
{
	struct mad_pacer *pacer = must_have(malloc(sizeof *pacer));

	*pacer = (struct mad_pacer){ .hub = hub,
				     .loop = mad_hub_port(hub)->loop,
				     .limits = limits,
				     .quiet = quiet,
				     .context = context,
				     .window = limits.first_total };
	TAILQ_INIT(&pacer->timely);
	TAILQ_INIT(&pacer->overdue);
	TAILQ_INIT(&pacer->spare);
	return pacer;
}

void mad_pacer_free(struct mad_pacer *pacer)
{
	if (!pacer)
		return;
	TAILQ_CONCAT(&pacer->spare, &pacer->timely, link);
	TAILQ_CONCAT(&pacer->spare, &pacer->overdue, link);
	for (struct flight *flight = TAILQ_FIRST(&pacer->spare), *next; flight; flight = next) {
		next = TAILQ_NEXT(flight, link);
		mad_request_cancel(&flight->request);
		free(flight);
	}
	loop_timer_stop(pacer->loop, &pacer->pump_timer);
	loop_timer_stop(pacer->loop, &pacer->overdue_timer);
	free(pacer);
}

void mad_pacer_set_limits(struct mad_pacer *pacer, struct mad_pacer_limits limits)
{
	pacer->limits = limits;
	pacer->window = MIN(pacer->window, limits.most_total);
}

static void pump_soon(struct mad_pacer *pacer)
{
	if (!pacer->pumping && !loop_timer_running(&pacer->pump_timer))
		loop_timer_start(pacer->loop, &pacer->pump_timer, 0, pump, pacer);
}

static void enqueue(struct mad_pacer *pacer, struct mad_target *target, bool in_front)
{
	if (target->queued)
		return;
	target->queued = true;
	target->previous = in_front ? NULL : pacer->last;
	target->next = in_front ? pacer->first : NULL;
	*(target->previous ? &target->previous->next : &pacer->first) = target;
	*(target->next ? &target->next->previous : &pacer->last) = target;
}

static void dequeue(struct mad_pacer *pacer, struct mad_target *target)
{
	if (!target->queued)
		return;
	target->queued = false;
	*(target->previous ? &target->previous->next : &pacer->first) = target->next;
	*(target->next ? &target->next->previous : &pacer->last) = target->previous;
}

void mad_pacer_wake(struct mad_pacer *pacer, struct mad_target *target)
{
	enqueue(pacer, target, false);
	pump_soon(pacer);
}

static void take_off_list(struct mad_pacer *pacer, struct flight *flight)
{
	TAILQ_REMOVE(flight->overdue ? &pacer->overdue : &pacer->timely, flight, link);
	pacer->timely_count -= !flight->overdue;
	pacer->first_tries -= flight->draft.tries == 1;
}

static void land(struct mad_pacer *pacer, struct flight *flight)
{
	take_off_list(pacer, flight);
	pacer->in_flight--;
	flight->target->in_flight--;
}

static void cancel_among(struct mad_pacer *pacer, struct flights *list, struct mad_target *target)
{
	for (struct flight *flight = TAILQ_FIRST(list), *next; flight && target->in_flight;
	     flight = next) {
		next = TAILQ_NEXT(flight, link);
		if (flight->target == target) {
			mad_request_cancel(&flight->request);
			land(pacer, flight);
			TAILQ_INSERT_HEAD(&pacer->spare, flight, link);
			pump_soon(pacer);
		}
	}
}

void mad_pacer_cancel(struct mad_pacer *pacer, struct mad_target *target)
{
	dequeue(pacer, target);
	cancel_among(pacer, &pacer->timely, target);
	cancel_among(pacer, &pacer->overdue, target);
}

static uint64_t overdue_after(const struct mad_pacer *pacer)
{
	return 4 * pacer->round_trip + 2 * MILLISECONDS;
}

static void mark_overdue(void *context)
{
	struct mad_pacer *pacer = context;
	uint64_t now = loop_now(pacer->loop);
	struct flight *flight;

	while ((flight = TAILQ_FIRST(&pacer->timely)) &&
	       flight->sent_at + overdue_after(pacer) <= now) {
		TAILQ_REMOVE(&pacer->timely, flight, link);
		TAILQ_INSERT_TAIL(&pacer->overdue, flight, link);
		flight->overdue = true;
		pacer->timely_count--;
	}
	pump(pacer);
}

static void narrow(struct mad_pacer *pacer, struct flight *flight)
{
	flight->target->narrowed = pacer->limits.per_target - 1;
	flight->target->clean = 0;
	if (flight->sent_at <= pacer->narrowed_at)
		return;
	pacer->narrowed_at = loop_now(pacer->loop);
	pacer->window = MAX(1, pacer->window * 3 / 4);
	pacer->clean = 0;
}

static void widen(struct mad_pacer *pacer, struct flight *flight)
{
	struct mad_target *target = flight->target;
	uint64_t round_trip = loop_now(pacer->loop) - flight->sent_at;

	pacer->round_trip = pacer->round_trip - pacer->round_trip / 8 + round_trip / 8;
	if (target->narrowed && ++target->clean % REPLIES_TO_WIDEN_TARGET == 0)
		target->narrowed--;
	if (pacer->window < pacer->limits.most_total &&
	    (!pacer->narrowed_at || ++pacer->clean % REPLIES_TO_WIDEN_TOTAL == 0))
		pacer->window++;
}

static void on_reply(void *context, const struct mad_packet *reply);

/*
 * We resend by ourselves, since the kernel would hide the loss. A Get can do no harm twice, so it
 * has one more try, a short one at the start; a Set is given its full time to take effect.
 */
static void launch(struct mad_pacer *pacer, struct flight *flight)
{
	struct mad_draft *draft = &flight->draft;
	unsigned timeout_ms =
		draft->timeout_ms ? draft->timeout_ms : pacer->limits.patience.timeout_ms;

	if (!draft->tries++ && wire_get(draft->data, MAD_METHOD) == METHOD_GET)
		timeout_ms =
			MIN(timeout_ms, 1 + timeout_ms / 8 + 8 * pacer->round_trip / MILLISECONDS);
	else
		flight->tries_left--;
	flight->sent_at = loop_now(pacer->loop);
	flight->overdue = draft->tries > 1;
	TAILQ_INSERT_TAIL(flight->overdue ? &pacer->overdue : &pacer->timely, flight, link);
	pacer->timely_count += !flight->overdue;
	pacer->first_tries += !flight->overdue;
	pacer->counts.sent++;
	pacer->counts.resent += flight->overdue;
	mad_hub_ask(pacer->hub, &flight->request, &draft->to, draft->data, draft->length,
		    (struct mad_patience){ timeout_ms, 0 }, on_reply, flight);
}

static void on_reply(void *context, const struct mad_packet *reply)
{
	struct flight *flight = context;
	struct mad_pacer *pacer = flight->pacer;
	struct mad_target *target = flight->target;

	if (reply)
		widen(pacer, flight);
	else if (flight->draft.tries == 1)
		narrow(pacer, flight);
	if (!reply && flight->tries_left) {
		take_off_list(pacer, flight);
		launch(pacer, flight);
	} else {
		pacer->counts.unanswered += !reply;
		pacer->counts.recovered += reply && flight->draft.tries > 1;
		land(pacer, flight);
		/* In front, so that few targets are under way at a time. */
		enqueue(pacer, target, true);
		pacer->pumping = true;
		target->ops->answered(target, &flight->draft, reply);
		TAILQ_INSERT_HEAD(&pacer->spare, flight, link);
	}
	pump(pacer);
}

/* False if the target has nothing to send now. */
static bool draw(struct mad_pacer *pacer, struct mad_target *target)
{
	if (target->in_flight && target->in_flight + target->narrowed >= pacer->limits.per_target)
		return false;
	struct flight *flight = TAILQ_FIRST(&pacer->spare);

	if (flight)
		TAILQ_REMOVE(&pacer->spare, flight, link);
	else
		flight = must_have(calloc(1, sizeof *flight));
	memset(&flight->draft, 0, offsetof(struct mad_draft, data));
	if (!target->ops->next(target, &flight->draft)) {
		TAILQ_INSERT_HEAD(&pacer->spare, flight, link);
		return false;
	}
	flight->pacer = pacer;
	flight->target = target;
	flight->tries_left = pacer->limits.patience.retries + 1;
	pacer->in_flight++;
	target->in_flight++;
	launch(pacer, flight);
	return true;
}

static void pump(void *context)
{
	struct mad_pacer *pacer = context;
	unsigned ceiling = MAX(2 * pacer->limits.most_total, 64);

	pacer->pumping = true;
	while (pacer->first && pacer->timely_count < pacer->window && pacer->in_flight < ceiling) {
		struct mad_target *target = pacer->first;

		/* Off the queue first, since a target with nothing to send may free itself. */
		dequeue(pacer, target);
		if (draw(pacer, target)) {
			dequeue(pacer, target);
			enqueue(pacer, target, true);
		}
	}
	pacer->pumping = false;
	if (pacer->first && pacer->timely_count && !loop_timer_running(&pacer->overdue_timer))
		loop_timer_start(pacer->loop, &pacer->overdue_timer, overdue_after(pacer),
				 mark_overdue, pacer);
	if (!pacer->first && !pacer->first_tries && pacer->quiet)
		pacer->quiet(pacer->context);
}

unsigned mad_pacer_in_flight(const struct mad_pacer *pacer)
{
	return pacer->in_flight;
}

struct mad_pacer_counts mad_pacer_counts(const struct mad_pacer *pacer)
{
	return pacer->counts;
}
