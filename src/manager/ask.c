#include "manager/ask.h"

#include "manager/keys.h"
#include "manager/paths.h"

/* A device that says Busy, or one on a fabric that loses packets, is asked this many more times. */
enum { SECOND_CHANCES = 3 };

struct queued {
	GList link;
	struct ask ask;
	unsigned chances_used;
	uint64_t silent_keys[3]; /* that have drawn no answer */
	unsigned keys_tried;
	uint8_t data[];
};

static struct mad_pacer *pacer_for(const struct manager *manager, const struct ask *ask)
{
	return ask->background ? manager->background : manager->pacer;
}

static void retire(struct manager *manager, struct queued *queued)
{
	if (!queued->ask.background)
		round_progress(manager);
	g_free(queued);
}

/* False if every key that the port might have has been tried. */
static bool untried_key(const struct manager *manager, const struct queued *queued, uint64_t *key)
{
	struct key_choices choices = keys_to_try(manager, queued->ask.port, queued->ask.beyond);

	for (unsigned i = 0; i < choices.count; i++) {
		unsigned tried = 0;

		*key = choices.keys[i];
		while (tried < queued->keys_tried && queued->silent_keys[tried] != *key)
			tried++;
		if (tried == queued->keys_tried)
			return true;
	}
	return false;
}

static bool try_another_key(const struct manager *manager, struct queued *queued,
			    const uint8_t *smp)
{
	uint64_t key;

	if (queued->ask.general || queued->keys_tried == G_N_ELEMENTS(queued->silent_keys))
		return false;
	queued->silent_keys[queued->keys_tried++] = wire_get(smp, SMP_M_KEY);
	if (untried_key(manager, queued, &key))
		return true;
	queued->keys_tried--;
	return false;
}

static bool compose(const struct manager *manager, const struct queued *queued,
		    struct mad_draft *draft)
{
	const struct ask *ask = &queued->ask;
	uint64_t key;
	const struct manager_dialect *dialect = manager->dialect;
	port_id end = port_end(manager->fabric, ask->port);
	struct directed_path path;

	draft->timeout_ms = ask->timeout_ms;
	if (!(ask->beyond ? paths_out_of(manager, ask->port, &path)
			  : paths_to(manager, end, &path)))
		return false;
	draft->to.pkey_index = path.hops ? dialect->pkey_index : dialect->local_pkey_index;
	if (ask->general) {
		/* `indx0` can give index 0 to a partition that the target is not in. */
		int index = held_pkey_index(manager->fabric, manager->fabric->home,
					    PKEY_DEFAULT | PKEY_FULL_MEMBER);

		draft->to.pkey_index = index < 0 ? dialect->pkey_index : index;
		draft->to.lid = manager->fabric->ports[end].lid;
		draft->to.qp = 1;
		draft->to.qkey = GSI_QKEY;
		draft->to.sl = manager->options->sm_sl;
		draft->length = ask->size;
		memcpy(draft->data, ask->data, ask->size);
		return true;
	}
	smp_begin(draft->data, dialect->id, &path, ask->method, ask->attribute, ask->modifier);
	untried_key(manager, queued, &key);
	wire_set(draft->data, SMP_M_KEY, key);
	if (ask->size)
		memcpy(draft->data + smp_data_offset(draft->data), ask->data, ask->size);
	draft->to.lid = smp_layouts[dialect->id].permissive_lid;
	draft->length = smp_length(draft->data, ask->size);
	return true;
}

static void end_errand(struct channel *channel, const struct ask *ask)
{
	mad_pacer_cancel(pacer_for(channel->manager, ask), &channel->target);
	g_queue_unlink(&channel->manager->errands, &channel->link);
	g_free(channel);
}

static void deliver(struct manager *manager, const struct ask *ask, const struct mad_packet *reply)
{
	uint8_t data[OPA_MAD_SIZE] = { 0 };
	struct answer answer = { ask };

	if (reply) {
		size_t offset = ask->general ? 0 : smp_data_offset(reply->data);
		size_t length = MIN(reply->length, OPA_MAD_SIZE);

		answer.status = mad_status(reply->data);
		answer.data = data;
		answer.size = length > offset ? length - offset : 0;
		if (manager->dialect->id == DIALECT_IB && !ask->general)
			answer.size = MIN(answer.size, smp_layouts[DIALECT_IB].max_directed_data);
		memcpy(data, reply->data + MIN(offset, length), answer.size);
	}
	if (ask->done)
		ask->done(manager, &answer);
}

static void conclude(struct channel *channel, struct queued *queued, const struct mad_packet *reply)
{
	struct manager *manager = channel->manager;
	const struct ask *ask = &queued->ask;

	if (channel->node == NO_NODE)
		end_errand(channel, ask);
	if (reply || ask->optional) {
		deliver(manager, ask, reply);
	} else {
		journal_write(manager->journal, JOURNAL_WARNING, "no-answer",
			      "%s does not answer (attribute 0x%x)", say_port(manager, ask->port),
			      ask->attribute);
		round_fail(manager, manager->fabric->ports[ask->port].node);
	}
	retire(manager, queued);
}

static bool next(struct mad_target *target, struct mad_draft *draft)
{
	struct channel *channel = (struct channel *)target;
	plan_fn *plan = channel->plan;
	GList *link;

	if (plan) {
		channel->plan = NULL;
		plan(channel->manager, channel->node);
		round_progress(channel->manager);
	}
	while ((link = g_queue_pop_head_link(&channel->waiting))) {
		struct queued *queued = link->data;

		if (compose(channel->manager, queued, draft)) {
			g_queue_push_tail_link(&channel->flying, link);
			draft->tag = (uintptr_t)queued;
			return true;
		}
		/* Its port has left the fabric since. */
		if (channel->node == NO_NODE) {
			conclude(channel, queued, NULL);
			return false;
		}
		retire(channel->manager, queued);
	}
	return false;
}

static void answered(struct mad_target *target, const struct mad_draft *draft,
		     const struct mad_packet *reply)
{
	struct channel *channel = (struct channel *)target;
	struct queued *queued = (struct queued *)(uintptr_t)draft->tag;

	g_queue_unlink(&channel->flying, &queued->link);
	if (draft->tries > 1 && queued->ask.method == METHOD_SET && !queued->ask.general &&
	    (queued->ask.attribute == ATTR_LINEAR_FORWARDING ||
	     queued->ask.attribute == ATTR_MULTICAST_FORWARDING ||
	     queued->ask.attribute == ATTR_SWITCH_INFO))
		channel->table_resent_at = loop_now(channel->manager->loop);
	if (reply &&
	    (wire_get(reply->data, MAD_ATTRIBUTE) != wire_get(draft->data, MAD_ATTRIBUTE) ||
	     mad_dialect(reply->data) != mad_dialect(draft->data)))
		reply = NULL;
	bool again = reply ? mad_status(reply->data) & STATUS_BUSY
			   : mad_pacer_counts(channel->manager->pacer).recovered &&
				     !queued->chances_used;

	if ((!reply && try_another_key(channel->manager, queued, draft->data)) ||
	    (again && queued->chances_used++ < SECOND_CHANCES))
		g_queue_push_head_link(&channel->waiting, &queued->link);
	else
		conclude(channel, queued, reply);
}

void channel_init(struct channel *channel, struct manager *manager, node_id node)
{
	static const struct mad_target_ops ops = { next, answered };

	*channel = (struct channel){ .target.ops = &ops, .manager = manager, .node = node };
}

void channel_plan(struct channel *channel, plan_fn *plan)
{
	channel->manager->outstanding += !channel->plan;
	channel->plan = plan;
	mad_pacer_wake(channel->manager->pacer, &channel->target);
}

bool channel_is_busy(const struct channel *channel)
{
	return channel->plan || channel->waiting.length || channel->flying.length;
}

static void recall(struct channel *channel, struct mad_pacer *pacer)
{
	GList *link;

	mad_pacer_cancel(pacer, &channel->target);
	while ((link = g_queue_pop_tail_link(&channel->flying)))
		g_queue_push_head_link(&channel->waiting, link);
}

void channel_resend(struct channel *channel)
{
	struct mad_pacer *pacer =
		pacer_for(channel->manager, &((struct queued *)channel->flying.head->data)->ask);

	recall(channel, pacer);
	mad_pacer_wake(pacer, &channel->target);
}

void channel_drop(struct channel *channel)
{
	GList *link;

	recall(channel, channel->manager->pacer);
	while ((link = g_queue_pop_head_link(&channel->waiting)))
		retire(channel->manager, link->data);
	if (channel->plan)
		round_progress(channel->manager);
	channel->plan = NULL;
}

static struct queued *errand_request(const struct channel *channel)
{
	return (channel->flying.head ? channel->flying.head : channel->waiting.head)->data;
}

void errands_give_up(struct manager *manager, bool (*give_up)(struct manager *, port_id))
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (GList *link = manager->errands.head; link; link = link->next) {
		const struct ask *ask = &errand_request(link->data)->ask;

		/* Giving up on a known cable would cut it, over what may be one lost packet. */
		if (!ask->background && manager->fabric->ports[ask->port].peer == NO_PORT &&
		    give_up(manager, ask->port))
			g_ptr_array_add(chosen, link->data);
	}
	for (unsigned i = 0; i < chosen->len; i++)
		conclude(chosen->pdata[i], errand_request(chosen->pdata[i]), NULL);
}

void errands_resend(struct manager *manager)
{
	for (GList *link = manager->errands.head; link; link = link->next) {
		struct channel *channel = link->data;

		if (channel->flying.length &&
		    paths_broken(manager, errand_request(channel)->ask.port))
			channel_resend(channel);
	}
}

void errands_drop(struct manager *manager)
{
	while (manager->errands.head) {
		struct channel *channel = manager->errands.head->data;
		struct queued *queued = errand_request(channel);

		if (queued->ask.beyond)
			notes_of(manager, queued->ask.port)->probing = false;
		end_errand(channel, &queued->ask);
		retire(manager, queued);
	}
}

/* Adds a request to the last that waits, if the dialect can send the two as one. */
static bool extend_last(struct channel *channel, const struct ask *ask)
{
	const struct manager_dialect *dialect = channel->manager->dialect;
	struct queued *last = g_queue_peek_tail(&channel->waiting);
	uint32_t modifier;

	if (!dialect->join || !last || last->ask.done != ask->done ||
	    !dialect->join(&last->ask, ask, &modifier))
		return false;
	g_queue_unlink(&channel->waiting, &last->link);
	last = g_realloc(last, sizeof *last + last->ask.size + ask->size);
	memcpy(last->data + last->ask.size, ask->data, ask->size);
	last->link.data = last;
	last->ask.data = last->data;
	last->ask.size += ask->size;
	last->ask.modifier = modifier;
	g_queue_push_tail_link(&channel->waiting, &last->link);
	return true;
}

void ask_send(struct manager *manager, const struct ask *ask)
{
	struct agent *agent = agent_at(manager, ask->port);
	struct channel *channel = &agent->channel;

	g_assert(!manager->read_only || ask->method != METHOD_SET);
	if (ask->beyond || ask->background) {
		channel = g_new(struct channel, 1);
		channel_init(channel, manager, NO_NODE);
		channel->link.data = channel;
		g_queue_push_tail_link(&manager->errands, &channel->link);
	} else if (agent->failed || extend_last(channel, ask)) {
		return;
	}
	struct queued *queued = g_malloc(sizeof *queued + ask->size);

	*queued = (struct queued){ .link.data = queued, .ask = *ask };
	queued->ask.optional |= channel->node == NO_NODE;
	queued->ask.data = ask->size ? memcpy(queued->data, ask->data, ask->size) : NULL;
	g_queue_push_tail_link(&channel->waiting, &queued->link);
	manager->outstanding += !ask->background;
	mad_pacer_wake(pacer_for(manager, ask), &channel->target);
}

void ask_get(struct manager *manager, port_id port, unsigned attribute, uint32_t modifier,
	     answer_fn *done, uint64_t tag)
{
	ask_send(manager,
		 &(struct ask){ port, METHOD_GET, attribute, modifier, NULL, 0, done, tag });
}

void ask_set(struct manager *manager, port_id port, unsigned attribute, uint32_t modifier,
	     const void *data, size_t size, answer_fn *done, uint64_t tag)
{
	ask_send(manager,
		 &(struct ask){ port, METHOD_SET, attribute, modifier, data, size, done, tag });
}

bool answer_accepted(struct manager *manager, const struct answer *answer, const char *what)
{
	if (!answer->status)
		return true;
	journal_write(manager->journal, JOURNAL_WARNING, "refused",
		      "%s refused to %s (modifier 0x%x, status 0x%x)",
		      say_port(manager, answer->ask->port), what, answer->ask->modifier,
		      answer->status);
	round_fail(manager, manager->fabric->ports[answer->ask->port].node);
	return false;
}
