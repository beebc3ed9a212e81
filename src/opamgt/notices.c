#include "opamgt/port.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "opamgt/datagrams.h"
#include "opamgt/inbox.h"
#include "opamgt/notices.h"
#include "opamgt/out_of_band.h"
#include "wire/sa_notice.h"

enum { RETRY_MS = 1000, RENEW_MS = 60000, JOIN_TRIES = 15, LEAVE_TRIES = 2 };
enum { RESPONSE_TIME_CODE = 19 }; /* about two seconds */

struct subscription {
	uint16_t trap;
	void *context;
	bool leaving;
	bool known;	  /* the SA has agreed to it at some time */
	unsigned refusal; /* the status of the last answer */
	unsigned tries;	  /* since the last answer */
	uint32_t tid;
	int64_t due;
	LIST_ENTRY(subscription) others;
};

struct notices {
	struct omgt_port *port;
	struct inbox *inbox;
	pthread_mutex_t lock; /* over all that follows */
	pthread_cond_t changed;
	LIST_HEAD(, subscription) subscriptions;
	struct datagrams *pair; /* NULL until the thread runs */
	struct port_facts aimed;
	pthread_t thread;
	int bell;
	bool stopping;
	uint32_t last_tid;
};

static struct subscription *find(const struct notices *notices, unsigned trap)
{
	struct subscription *each;

	LIST_FOREACH(each, &notices->subscriptions, others)
	if (each->trap == trap)
		break;
	return each;
}

static void forget(struct notices *notices, struct subscription *subscription)
{
	LIST_REMOVE(subscription, others);
	free(subscription);
	pthread_cond_broadcast(&notices->changed);
}

static void aim(struct notices *notices, int age_limit_ms)
{
	struct port_facts facts = port_facts(notices->port, age_limit_ms), *old = &notices->aimed;

	if (facts.sm_lid != old->sm_lid || facts.sm_sl != old->sm_sl || facts.lid != old->lid ||
	    facts_best_key(&facts) != facts_best_key(old))
		datagrams_aim(notices->pair, &facts);
	*old = facts;
}

static void send_wish(struct notices *notices, struct subscription *subscription)
{
	const struct inform_layout *layout = &inform_layouts[notices->port->dialect];
	uint8_t mad[IB_MAD_SIZE] = { 0 }, *info = mad + SA_HEADER_SIZE;

	sa_begin(mad, notices->port->dialect, METHOD_SET, ATTR_INFORM_INFO, 0);
	wire_set(mad, MAD_TID_AGENT, datagrams_number(notices->pair));
	wire_set(mad, MAD_TID_OWN, subscription->tid = ++notices->last_tid);
	wire_set(info, layout->lid_begin, layout->any_lid);
	wire_set(info, layout->is_generic, true);
	wire_set(info, layout->subscribe, !subscription->leaving);
	wire_set(info, layout->type, INFORM_ANY);
	wire_set(info, layout->trap, subscription->trap);
	wire_set(info, layout->qp, subscription->leaving ? datagrams_number(notices->pair) : 0);
	wire_set(info, layout->response_time, RESPONSE_TIME_CODE);
	wire_set(info, layout->producer, INFORM_ANY_PRODUCER);
	datagrams_send(notices->pair, mad, sizeof mad);
}

/* A subscription that has worked is kept through any silence, since a manager will be back. */
static int64_t send_due_wishes(struct notices *notices)
{
	int64_t now = clock_ms(), next = NO_DEADLINE;

	for (struct subscription *each = LIST_FIRST(&notices->subscriptions), *after; each;
	     each = after) {
		after = LIST_NEXT(each, others);
		if (each->due <= now && each->leaving && each->tries == LEAVE_TRIES) {
			forget(notices, each);
			continue;
		}
		if (each->due <= now) {
			if (!each->known && each->tries == JOIN_TRIES) {
				port_error(notices->port, "the SA has not taken trap %u",
					   each->trap);
				inbox_put(notices->inbox,
					  (struct letter){ OMGT_STATUS_DISCONNECT });
			}
			aim(notices, RETRY_MS / 2);
			send_wish(notices, each);
			each
				->due = now +
					(++each->tries > JOIN_TRIES ? 5 * RETRY_MS : RETRY_MS);
		}
		next = MIN(next, each->due);
	}
	return next;
}

static void take_answer(struct notices *notices, const uint8_t *mad)
{
	struct subscription *each;

	LIST_FOREACH(each, &notices->subscriptions, others)
	if (each->tries && each->tid == wire_get(mad, MAD_TID_OWN))
		break;
	if (!each || mad_status(mad) & STATUS_BUSY)
		return;
	each
		->refusal = mad_status(mad);
	if (each->leaving) {
		forget(notices, each);
	} else if (!each->refusal) {
		each
			->known = true;
		each
			->tries = 0;
		each
			->due = clock_ms() + RENEW_MS;
	}
	pthread_cond_broadcast(&notices->changed);
}

static void take_report(struct notices *notices, const uint8_t *mad, size_t length)
{
	struct letter letter = letter_of_report(mad, length);
	uint8_t response[IB_MAD_SIZE] = { 0 };

	if (letter.status)
		return;
	memcpy(response, mad, MIN(length, sizeof response));
	wire_set(response, MAD_METHOD, METHOD_REPORT | METHOD_RESPONSE);
	datagrams_send(notices->pair, response, sizeof response);
	const struct subscription *wanted =
		find(notices, letter.notice->Attributes.Generic.TrapNumber)
			?: find(notices, INFORM_ANY);

	if (wanted && !wanted->leaving) {
		letter.context = wanted->context;
		inbox_put(notices->inbox, letter);
	} else {
		free(letter.notice);
	}
}

/* Any host may send to a queue pair. A completion cannot show a LID of more than 16 bits. */
static bool is_manager(const struct notices *notices, uint32_t lid)
{
	return lid == notices->aimed.sm_lid || notices->aimed.sm_lid > IB_UNICAST_LID_MAX;
}

static void arrived(void *context, uint32_t lid, const uint8_t *mad, size_t length)
{
	struct notices *notices = context;

	if (length < SA_HEADER_SIZE || wire_get(mad, MAD_CLASS) != CLASS_SA ||
	    !is_manager(notices, lid))
		return;
	if (wire_get(mad, MAD_METHOD) == METHOD_REPORT)
		take_report(notices, mad, length);
	else if (mad_is_response(mad))
		take_answer(notices, mad);
}

static void renew_all(struct notices *notices)
{
	struct subscription *each;

	aim(notices, FACTS_FRESH);
	LIST_FOREACH(each, &notices->subscriptions, others)
	each
		->due = each->tries = 0;
}

static void *attend(void *context)
{
	struct notices *notices = context;
	struct pollfd watched[] = { { notices->bell, POLLIN, 0 },
				    { datagrams_arrival_fd(notices->pair), POLLIN, 0 },
				    { datagrams_event_fd(notices->pair), POLLIN, 0 } };

	pthread_mutex_lock(&notices->lock);
	while (!notices->stopping) {
		int64_t next = send_due_wishes(notices);

		pthread_mutex_unlock(&notices->lock);
		poll(watched, COUNT_OF(watched), deadline_left(next));
		eventfd_read(notices->bell, &(eventfd_t){ 0 });
		pthread_mutex_lock(&notices->lock);
		if (datagrams_take_events(notices->pair))
			renew_all(notices);
		datagrams_take(notices->pair, arrived, notices);
		for (size_t i = 1; i < COUNT_OF(watched); i++)
			if (watched[i].revents & (POLLERR | POLLHUP)) { /* the device has gone */
				watched[i].fd = -1;
				inbox_put(notices->inbox,
					  (struct letter){ OMGT_STATUS_DISCONNECT });
			}
	}
	pthread_mutex_unlock(&notices->lock);
	return NULL;
}

static bool start(struct notices *notices)
{
	struct port_facts facts = port_facts(notices->port, FACTS_RECENT_MS);
	sigset_t all, before;

	notices->pair = datagrams_open(&facts);
	if (!notices->pair) {
		port_error(
			notices->port,
			"cannot make a queue pair on %s: %s. Notices need /dev/infiniband/uverbs*, "
			"and the right to use the management Q_Key (CAP_NET_RAW)",
			facts.device, strerror(errno));
		return false;
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&notices->thread, NULL, attend, notices)) {
		datagrams_close(notices->pair);
		notices->pair = NULL;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return notices->pair;
}

static struct notices *notices_new(struct omgt_port *port)
{
	struct notices *notices = calloc(1, sizeof *notices);

	if (!notices)
		return NULL;
	notices->port = port;
	notices->inbox = inbox_new();
	notices->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	pthread_mutex_init(&notices->lock, NULL);
	pthread_cond_init(&notices->changed, NULL);
	if (notices->inbox && notices->bell >= 0)
		return notices;
	notices_free(notices);
	return NULL;
}

static struct notices *notices_of(struct omgt_port *port)
{
	pthread_mutex_lock(&port->lock);
	struct notices *notices = port->notices = port->notices ?: notices_new(port);

	pthread_mutex_unlock(&port->lock);
	return notices;
}

static void change_wish(struct notices *notices, struct subscription *subscription, bool leaving)
{
	subscription->leaving = leaving;
	subscription->known = false;
	subscription->due = subscription->tries = subscription->refusal = 0;
	eventfd_write(notices->bell, 1);
}

void notices_free(struct notices *notices)
{
	struct subscription *each;

	if (!notices)
		return;
	pthread_mutex_lock(&notices->lock);
	LIST_FOREACH(each, &notices->subscriptions, others)
	if (!each->leaving)
		change_wish(notices, each, true);
	while (!LIST_EMPTY(&notices->subscriptions))
		pthread_cond_wait(&notices->changed, &notices->lock);
	notices->stopping = true;
	pthread_mutex_unlock(&notices->lock);
	if (notices->pair) {
		eventfd_write(notices->bell, 1);
		pthread_join(notices->thread, NULL);
	}
	datagrams_close(notices->pair);
	inbox_free(notices->inbox);
	if (notices->bell >= 0)
		close(notices->bell);
	pthread_cond_destroy(&notices->changed);
	pthread_mutex_destroy(&notices->lock);
	free(notices);
}

/* So that what the caller does next is reported. Silence is no failure: the thread goes on. */
static OMGT_STATUS_T await_answer(struct notices *notices, unsigned trap)
{
	int64_t deadline = deadline_after(notices->port->timeout_ms);
	struct subscription *subscription;

	while ((subscription = find(notices, trap)) && !subscription->known) {
		if (subscription->refusal) {
			port_set_mad_status(notices->port, SERVICE_SA, subscription->refusal);
			port_error(notices->port, "the SA refuses trap %u: %s", trap,
				   iba_sd_mad_status_msg(subscription->refusal));
			forget(notices, subscription);
			return OMGT_STATUS_REJECT;
		}
		if (!deadline_wait(&notices->changed, &notices->lock, deadline))
			break;
	}
	return OMGT_STATUS_SUCCESS;
}

static OMGT_STATUS_T subscribe(struct notices *notices, uint16_t trap, void *context)
{
	struct subscription *subscription = find(notices, trap);

	if (subscription && !subscription->leaving)
		return OMGT_STATUS_SUCCESS;
	if (!notices->pair && !start(notices))
		return OMGT_STATUS_ERROR;
	if (!subscription) {
		if (!(subscription = calloc(1, sizeof *subscription)))
			return OMGT_STATUS_INSUFFICIENT_MEMORY;
		LIST_INSERT_HEAD(&notices->subscriptions, subscription, others);
	}
	subscription->trap = trap;
	subscription->context = context;
	change_wish(notices, subscription, false);
	return await_answer(notices, trap);
}

static OMGT_STATUS_T unsubscribe(struct notices *notices, uint16_t trap)
{
	struct subscription *subscription = find(notices, trap);

	if (!subscription || subscription->leaving)
		return OMGT_STATUS_ERROR;
	change_wish(notices, subscription, true);
	return OMGT_STATUS_SUCCESS;
}

static OMGT_STATUS_T wish(struct omgt_port *port, uint16_t trap, bool wanted, void *context)
{
	if (!port || !port->in_band)
		return port ? OMGT_STATUS_INVALID_STATE : OMGT_STATUS_INVALID_PARAMETER;
	struct notices *notices = notices_of(port);

	if (!notices)
		return OMGT_STATUS_INSUFFICIENT_RESOURCES;
	pthread_mutex_lock(&notices->lock);
	OMGT_STATUS_T status =
		wanted ? subscribe(notices, trap, context) : unsubscribe(notices, trap);

	pthread_mutex_unlock(&notices->lock);
	return status;
}

OMGT_STATUS_T omgt_sa_register_trap(struct omgt_port *port, uint16_t trap_num, void *context)
{
	return wish(port, trap_num, true, context);
}

OMGT_STATUS_T omgt_sa_unregister_trap(struct omgt_port *port, uint16_t trap_num)
{
	return wish(port, trap_num, false, NULL);
}

static struct letter next_letter(struct omgt_port *port, int64_t deadline)
{
	struct reply report;

	if (port->in_band) {
		struct notices *notices = notices_of(port);

		return notices ? inbox_take(notices->inbox, deadline)
			       : (struct letter){ OMGT_STATUS_INSUFFICIENT_RESOURCES };
	}
	struct letter letter = { out_of_band_listen(port->out_of_band, deadline, &report) };

	if (!letter.status) {
		letter = letter_of_report(report.mad, report.length);
		free(report.memory);
	}
	return letter;
}

OMGT_STATUS_T omgt_sa_get_notice_report(struct omgt_port *port, STL_NOTICE **notice,
					size_t *notice_len, void **context, int poll_timeout_ms)
{
	if (!port || !notice || !notice_len)
		return OMGT_STATUS_INVALID_PARAMETER;
	struct letter letter = next_letter(port, deadline_after(poll_timeout_ms));

	*notice = letter.notice;
	*notice_len = letter.length;
	if (context)
		*context = letter.context;
	return letter.status;
}
