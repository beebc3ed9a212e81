#include "counters/sweep.h"

#include "fabric/held.h"
#include "fabric/policy.h"
#include "wire/ib_pma.h"
#include "wire/ib_smp.h"
#include "wire/sa.h"

/* More in flight gains nothing, and their replies would stand between a trap and the manager. */
enum { FIRST_WINDOW = 8, MOST_WINDOW = 32 };
enum { MOST_REDIRECTIONS = 2, THOROUGH_EVERY = 16 };

/* How long a sweep keeps still after it has met a round. One repair often brings another. */
#define PAUSE (500 * MILLISECONDS)

struct reader {
	struct mad_target target;
	struct sweep *sweep;
	struct visit visit;
	bool visiting, finished;
	unsigned redirections; /* of the request in hand */
	struct mad_address redirected;
};

struct sweep {
	struct loop *loop;
	struct manager *manager;
	struct mad_pacer *pacer;
	struct counter_image *image;
	const struct pma_dialect *dialect;
	loop_fn *done;
	void *context;
	port_id next_port;
	int pkey_index;
	unsigned reader_count, finished;
	struct loop_timer pause, end;
	struct reader readers[SWEEP_READERS];
};

bool visit_find_port(struct visit *visit)
{
	while (visit->port <= visit->last && !(visit_note(visit, visit->port)->flags & PORT_WANTED))
		visit->port++;
	return visit->port <= visit->last;
}

bool visit_fold(struct visit *visit, port_id port, unsigned plane, enum counter counter,
		uint64_t shown, wire_field field)
{
	uint64_t most = wire_mask(field);

	if (image_fold(visit->image, port, plane, counter, shown) && !visit->has_cleared)
		visit_note(visit, port)->flags |= PORT_CLEARED;
	return !visit->has_cleared && shown >= (most == UINT64_MAX ? most : most - most / 4);
}

bool visit_is_thorough(const struct visit *visit)
{
	return (visit->image->serial + visit->end) % THOROUGH_EVERY == 0;
}

/* Of the manager's own port; -1 if it lacks the key. */
static int pkey_index(const struct fabric *fabric, uint16_t pkey)
{
	return held_pkey_index(fabric, fabric->home, pkey | PKEY_FULL_MEMBER);
}

static bool begin_visit(struct sweep *sweep, struct reader *reader)
{
	const struct fabric *fabric = sweep->image->snapshot->fabric;

	while (sweep->next_port < fabric->port_count) {
		port_id end = sweep->next_port;
		const struct node *node = port_node(fabric, end);
		port_id last = node->type == NODE_SWITCH ? node->port0 + node->port_count : end;

		sweep->next_port = last + 1;
		reader->visit = (struct visit){ sweep->image, end, end, last };
		reader->redirected.lid = reader->redirections = 0;
		if (visit_find_port(&reader->visit))
			return true;
	}
	return false;
}

/* By the latest snapshot, since a repair may have come between: the LID could be another's now. */
static bool address(const struct reader *reader, struct mad_address *to)
{
	const struct sweep *sweep = reader->sweep;
	const struct snapshot *now = manager_current(sweep->manager);
	const struct fabric *then = sweep->image->snapshot->fabric;
	port_id end = reader->visit.end;

	if (now->fabric != then)
		end = fabric_find_port(now->fabric, then->ports[end].guid);
	if (end == NO_PORT || !port_is_live_end(now->fabric, end) || !now->fabric->ports[end].lid)
		return false;
	*to = (struct mad_address){ .lid = now->fabric->ports[end].lid,
				    .qp = 1,
				    .qkey = GSI_QKEY,
				    .pkey_index = MAX(sweep->pkey_index, 0),
				    .sl = now->policy->options.sm_sl };
	if (now->tables && now->tables->lanes)
		to->sl = tables_path_sl(now->tables, now->fabric, now->fabric->home, end);
	if (reader->redirected.lid)
		*to = reader->redirected;
	return true;
}

static void wake_readers(void *context)
{
	struct sweep *sweep = context;

	for (unsigned i = 0; i < sweep->reader_count; i++)
		mad_pacer_wake(sweep->pacer, &sweep->readers[i].target);
}

static bool must_yield(struct sweep *sweep)
{
	if (!loop_timer_running(&sweep->pause) && manager_report(sweep->manager).busy)
		loop_timer_start(sweep->loop, &sweep->pause, PAUSE, wake_readers, sweep);
	return loop_timer_running(&sweep->pause);
}

static bool next(struct mad_target *target, struct mad_draft *draft)
{
	struct reader *reader = (struct reader *)target;
	struct sweep *sweep = reader->sweep;

	if (reader->finished || must_yield(sweep))
		return false;
	memset(draft->data, 0, IB_MAD_SIZE);
	wire_set(draft->data, MAD_BASE_VERSION, sweep->dialect->base_version);
	wire_set(draft->data, MAD_CLASS, CLASS_PERFORMANCE);
	wire_set(draft->data, MAD_CLASS_VERSION, sweep->dialect->class_version);
	while (reader->visiting || begin_visit(sweep, reader)) {
		reader->visiting =
			address(reader, &draft->to) && sweep->dialect->ask(&reader->visit, draft);
		if (reader->visiting)
			return true;
	}
	reader->finished = true;
	if (++sweep->finished == sweep->reader_count) {
		sweep->image->packets = mad_pacer_counts(sweep->pacer).sent;
		loop_timer_start(sweep->loop, &sweep->end, 0, sweep->done, sweep->context);
	}
	return false;
}

/* Only InfiniBand's agents redirect. The place is not kept for the next sweep, so is never stale.
 */
static bool follow(struct reader *reader, const struct mad_packet *reply)
{
	const struct fabric *fabric = reader->visit.image->snapshot->fabric;
	const uint8_t *info = reply->data + IB_PMA_DATA;

	if (fabric->dialect != DIALECT_IB || reply->length < IB_MAD_SIZE ||
	    ++reader->redirections > MOST_REDIRECTIONS)
		return false;

	uint32_t lid = wire_get(info, IB_CLASS_INFO_REDIRECT_LID);
	int index = pkey_index(fabric, wire_get(info, IB_CLASS_INFO_REDIRECT_PKEY));
	port_id port = lid ? fabric_port_at(fabric, lid)
			   : fabric_find_port(fabric,
					      wire_get(info, GID_GUID(IB_CLASS_INFO_REDIRECT_GID)));

	if (port == NO_PORT || index < 0 || !wire_get(info, IB_CLASS_INFO_REDIRECT_QP))
		return false;
	reader->redirected =
		(struct mad_address){ .lid = lid ? lid : fabric->ports[port].lid,
				      .qp = wire_get(info, IB_CLASS_INFO_REDIRECT_QP),
				      .qkey = wire_get(info, IB_CLASS_INFO_REDIRECT_QKEY),
				      .pkey_index = index,
				      .sl = wire_get(info, IB_PMA_REDIRECT_SL) };
	return true;
}

static void answered(struct mad_target *target, const struct mad_draft *draft,
		     const struct mad_packet *reply)
{
	struct reader *reader = (struct reader *)target;

	if (reply && mad_status(reply->data) & STATUS_REDIRECT) {
		reader->visiting = follow(reader, reply);
	} else if (reply &&
		   wire_get(reply->data, MAD_ATTRIBUTE) == wire_get(draft->data, MAD_ATTRIBUTE)) {
		reader->redirections = 0;
		reader->visit.now = loop_now(reader->sweep->loop);
		reader->sweep->dialect->take(&reader->visit, draft, reply);
	} else {
		reader->visiting = false;
	}
}

struct sweep *sweep_new(struct mad_hub *hub, struct manager *manager, struct counter_image *image,
			loop_fn *done, void *context)
{
	static const struct mad_target_ops ops = { next, answered };
	const struct options *options = &image->snapshot->policy->options;
	const struct fabric *fabric = image->snapshot->fabric;
	struct sweep *sweep = g_new(struct sweep, 1);
	struct mad_pacer_limits limits = { FIRST_WINDOW,
					   MOST_WINDOW,
					   1,
					   { options->transaction_timeout,
					     options->transaction_retries } };

	*sweep = (struct sweep){
		.loop = mad_hub_port(hub)->loop,
		.manager = manager,
		.pacer = mad_pacer_new(hub, limits, NULL, NULL),
		.image = image,
		.dialect = fabric->dialect == DIALECT_OPA ? &opa_pma_dialect : &ib_pma_dialect,
		.done = done,
		.context = context,
		.pkey_index = pkey_index(fabric, PKEY_DEFAULT),
		.reader_count = CLAMP(options->perfmgr_max_outstanding_queries, 1, SWEEP_READERS),
	};
	for (unsigned i = 0; i < sweep->reader_count; i++)
		sweep->readers[i] = (struct reader){ { &ops }, sweep };
	wake_readers(sweep);
	return sweep;
}

void sweep_free(struct sweep *sweep)
{
	if (!sweep)
		return;
	mad_pacer_free(sweep->pacer);
	loop_timer_stop(sweep->loop, &sweep->pause);
	loop_timer_stop(sweep->loop, &sweep->end);
	g_free(sweep);
}
