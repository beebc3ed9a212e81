#include "manager/unicast.h"

#include "fabric/lid_space.h"
#include "manager/foresight.h"
#include "manager/observe.h"
#include "manager/trees.h"
#include "route/blind.h"
#include "route/multicast.h"
#include "route/update.h"

/* A wave goes out in slices, which bounds the queues and lets a repair cut a rebalance short. */
enum { SLICE_WRITES = 4096 };

struct routing_job {
	struct manager *manager; /* NULL once nobody waits for it */
	const struct policy *policy;
	struct update_request request;
	struct update *update;
};

struct unicast {
	struct tables *in_force;  /* what the switches with `table_known` hold */
	struct tables *installed; /* the same, unless an update was cut short or tables were read */
	struct forest *forest;
	bool foreign; /* some of in_force was read from the switches */
	bool reroute; /* the routing policy has changed since the last complete update */
	struct routing_job *job;
	struct update *update;
	uint32_t wave, next_write; /* the first that has not been sent */
	bool prepared;
};

struct unicast *unicast_new(void)
{
	return g_new0(struct unicast, 1);
}

void unicast_free(struct manager *manager)
{
	unicast_abandon(manager);
	tables_unref(manager->unicast->in_force);
	tables_unref(manager->unicast->installed);
	forest_unref(manager->unicast->forest);
	g_free(manager->unicast);
}

const struct tables *unicast_installed(const struct manager *manager)
{
	return manager->read_only ? manager->unicast->in_force : manager->unicast->installed;
}

const struct forest *unicast_forest(const struct manager *manager)
{
	return manager->unicast->forest;
}

const struct update *unicast_update(const struct manager *manager)
{
	return manager->unicast->update;
}

const struct tables *unicast_wanted(const struct manager *manager)
{
	const struct unicast *unicast = manager->unicast;

	return unicast->update ? unicast->update->tables : unicast->installed;
}

static void replace(struct tables **slot, struct tables *tables)
{
	tables_unref(*slot);
	*slot = tables;
}

/* Some switches report a top beyond every unicast LID when they mean none. */
static uint32_t top_of(const struct manager *manager, node_id node)
{
	const struct node *found = &manager->fabric->nodes[node];
	uint32_t top = held_field(manager, found->port0, HELD_SWITCH_INFO,
				  manager->dialect->switch_info.linear_top);

	return top < found->unicast_capacity && top <= lid_ceiling(manager->dialect->id) ? top : 0;
}

/* Asks for, or with a row writes, the blocks from `first` up to that of `top`. */
static void transfer(struct manager *manager, node_id node, uint32_t first, uint32_t top,
		     const uint8_t *row, answer_fn *done)
{
	const struct manager_dialect *dialect = manager->dialect;
	uint32_t end = top / LFT_BLOCK_LIDS + 1;

	for (uint32_t block = first, count; block < end; block += count) {
		count = MIN(dialect->lft_run, end - block);
		ask_send(manager,
			 &(struct ask){ manager->fabric->nodes[node].port0,
					row ? METHOD_SET : METHOD_GET, ATTR_LINEAR_FORWARDING,
					dialect->lft_modifier(block, count),
					row ? row + block * LFT_BLOCK_LIDS : NULL,
					row ? count * LFT_BLOCK_LIDS : 0, done, block });
	}
}

static void blocks_read(struct manager *manager, const struct answer *answer)
{
	node_id node = manager->fabric->ports[answer->ask->port].node;
	uint8_t *row =
		tables_row(manager->unicast->in_force, manager->fabric->nodes[node].switch_index);
	uint32_t first = answer->ask->tag * LFT_BLOCK_LIDS, top = top_of(manager, node);
	uint32_t count = MIN(manager->dialect->lft_run * LFT_BLOCK_LIDS, top + 1 - first);

	if (!answer_accepted(manager, answer, "give its forwarding table"))
		return;
	memcpy(row + first, answer->data, count);
	for (uint32_t i = count; i % LFT_BLOCK_LIDS; i++)
		agent_of(manager, node)->table_overhangs |= answer->data[i] != LFT_DISCARD;
}

static void read_table(struct manager *manager, node_id node)
{
	const struct tables *in_force = manager->unicast->in_force;

	memset(tables_row(in_force, manager->fabric->nodes[node].switch_index), LFT_DISCARD,
	       in_force->stride);
	agent_of(manager, node)->table_known = true;
	transfer(manager, node, 0, top_of(manager, node), NULL, blocks_read);
}

enum stage_result unicast_read(struct manager *manager)
{
	struct unicast *unicast = manager->unicast;
	const struct fabric *fabric = manager->fabric;
	uint32_t top = unicast->in_force ? unicast->in_force->top_lid : 0;
	bool any_read = false, any_kept = false;

	fabric_each_node(node, fabric) {
		struct agent *agent = agent_of(manager, node);

		if (fabric->nodes[node].type != NODE_SWITCH)
			continue;
		agent->table_blank = !agent->table_known && !manager->read_only &&
				     !observe_is_live(manager, node);
		any_kept |= !agent->table_blank;
		if (agent->table_known || agent->table_blank || agent->failed)
			continue;
		any_read = true;
		top = MAX(top, top_of(manager, node));
		channel_plan(&agent->channel, read_table);
	}
	if (any_read)
		replace(&unicast->in_force,
			unicast->in_force
				? tables_resized(unicast->in_force, fabric->switch_count, top)
				: tables_new(fabric->switch_count, top));
	else if (!any_kept)
		replace(&unicast->in_force, NULL);
	unicast->foreign |= any_read;
	return STAGE_NEXT;
}

static void compute(void *context)
{
	struct routing_job *job = context;

	job->update = update_routes(&job->request);
}

static void report(struct manager *manager, const struct update *update)
{
	for (unsigned i = 0; update->notes && i < update->notes->len; i++)
		journal_write(manager->journal,
			      update->fell_back || !update->tables ? JOURNAL_ERROR : JOURNAL_INFO,
			      "routing", "%s", (const char *)update->notes->pdata[i]);
	if (!update->tables) {
		journal_write(
			manager->journal, JOURNAL_ERROR, "routing",
			"no engine gave safe routes and no_fallback is set: the tables in force stay");
	} else if (update->method == UPDATE_ROUTED) {
		manager->report.engine = engine_name(update->engine);
		manager->report.route_s = update->route_s;
		manager->report.verify_s = update->verify_s;
		journal_write(manager->journal, JOURNAL_INFO, "routed",
			      "routed with %s in %.4f s, verified in %.4f s",
			      manager->report.engine, update->route_s, update->verify_s);
	} else if (update->write_count) {
		journal_write(
			manager->journal, JOURNAL_INFO, "repaired",
			"repaired routes in %.4f s, verified in %.4f s: %u table blocks to write",
			update->route_s + update->plan_s, update->verify_s, update->write_count);
	}
}

static void computed(void *context)
{
	struct routing_job *job = context;
	struct manager *manager = job->manager;

	if (manager) {
		report(manager, job->update);
		manager->unicast->job = NULL;
		manager->unicast->update = job->update;
		round_progress(manager);
	} else {
		update_free(job->update);
	}
	fabric_unref(job->request.fabric);
	tables_unref(job->request.in_force);
	forest_unref(job->request.forest);
	multicast_tree_unref(job->request.found);
	multicast_tree_unref(job->request.blind);
	g_ptr_array_unref((GPtrArray *)job->request.trees);
	policy_unref(job->policy);
	g_free(job);
}

/* Safety is a property of all the tables together, so one that is not known stops everything. */
static bool lost_a_table(const struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;

	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		const struct agent *agent = agent_of(manager, fabric->switches[i]);

		if (fabric->nodes[fabric->switches[i]].present && !agent->table_known &&
		    !agent->table_blank)
			return true;
	}
	return false;
}

static enum update_goal goal_of(const struct manager *manager)
{
	if (manager->unicast->reroute)
		return UPDATE_REROUTE;
	if (manager->unicast->foreign)
		return UPDATE_ADOPT;
	return round_reasons(manager) == REASON_REBALANCE ? UPDATE_REBALANCE : UPDATE_REPAIR;
}

enum stage_result unicast_route(struct manager *manager)
{
	struct unicast *unicast = manager->unicast;

	unicast->reroute |= round_reasons(manager) & REASON_REROUTE;
	if (unicast->update)
		return unicast->update->tables ? STAGE_NEXT : STAGE_END_ROUND;
	if (lost_a_table(manager))
		return STAGE_END_ROUND;
	struct routing_job *job = unicast->job = g_new0(struct routing_job, 1);

	job->manager = manager;
	job->policy = policy_ref(manager->policy);
	job->request = (struct update_request){
		.fabric = fabric_copy(manager->fabric),
		.policy = manager->policy->routing,
		.in_force = unicast->in_force ? tables_ref(unicast->in_force) : NULL,
		.trees = trees_in_force(manager),
		.forest = unicast->forest ? forest_ref(unicast->forest) : NULL,
		.goal = goal_of(manager),
		.found = trees_found(manager),
		.blind = blind_ports(manager->fabric),
		.groundwork = foresight_take(manager),
	};
	manager->outstanding++;
	loop_offload(manager->loop, compute, computed, job);
	return STAGE_AGAIN;
}

static void blocks_written(struct manager *manager, const struct answer *answer)
{
	manager->report.latest.table_writes += answer->ask->size / LFT_BLOCK_LIDS;
	answer_accepted(manager, answer, "take its forwarding table");
}

/* Entries above the top are dead, and may be anything: raising it uncovers them. */
static void fill_table(struct manager *manager, node_id node, uint32_t old_top)
{
	const struct unicast *unicast = manager->unicast;
	const struct tables *wanted = unicast->update->tables;
	struct agent *agent = agent_of(manager, node);
	uint32_t row = manager->fabric->nodes[node].switch_index;

	if (agent->table_blank) {
		agent->unconfirmed = true;
		transfer(manager, node, 0, wanted->top_lid, tables_row(wanted, row),
			 blocks_written);
	} else if (old_top < wanted->top_lid) {
		g_autofree uint8_t *held = g_malloc(wanted->stride);

		memset(held, LFT_DISCARD, wanted->stride);
		memcpy(held, tables_row(unicast->in_force, row),
		       MIN(old_top, unicast->in_force->top_lid) + 1);
		transfer(manager, node, old_top / LFT_BLOCK_LIDS + !agent->table_overhangs,
			 wanted->top_lid, held, blocks_written);
	} else {
		return;
	}
	agent->table_known = true;
	agent->table_overhangs = false;
}

static void top_raised(struct manager *manager, const struct answer *answer)
{
	observe_switch_info(manager, answer);
	if (!answer->status)
		fill_table(manager, manager->fabric->ports[answer->ask->port].node,
			   answer->ask->tag);
}

bool unicast_write_switch_info(struct manager *manager, node_id node, answer_fn *done)
{
	const struct switch_fields *fields = &manager->dialect->switch_info;
	port_id port0 = manager->fabric->nodes[node].port0;
	const uint8_t *held = held_get(manager->fabric, port0, HELD_SWITCH_INFO, NULL);
	uint8_t info[OPA_MAD_SIZE];

	memcpy(info, held, fields->size);
	wire_set(info, fields->linear_top, unicast_wanted(manager)->top_lid);
	wire_set(info, fields->life_time, manager->options->packet_life_time);
	trees_want_top(manager, node, info);
	if (manager->dialect->want_switch)
		manager->dialect->want_switch(manager, node, info);
	if (memcmp(info, held, fields->size) == 0)
		return false;
	/* Writing 1 would clear it, and swallow an event. */
	wire_set(info, fields->state_change, 0);
	ask_set(manager, port0, ATTR_SWITCH_INFO, 0, info, fields->size, done,
		top_of(manager, node));
	return true;
}

static void prepare_switch(struct manager *manager, node_id node)
{
	if (!unicast_write_switch_info(manager, node, top_raised))
		fill_table(manager, node, top_of(manager, node));
}

enum stage_result unicast_prepare(struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;

	manager->unicast->prepared = true;
	fabric_each_node(node, fabric)
		if (fabric->nodes[node].type == NODE_SWITCH && !agent_of(manager, node)->failed)
			channel_plan(&agent_of(manager, node)->channel, prepare_switch);
	return STAGE_NEXT;
}

static void end_update(struct unicast *unicast)
{
	update_free(unicast->update);
	unicast->update = NULL;
	unicast->wave = unicast->next_write = 0;
	unicast->prepared = false;
}

static void finish(struct manager *manager)
{
	struct unicast *unicast = manager->unicast;
	const struct update *update = unicast->update;

	replace(&unicast->in_force, tables_ref(update->tables));
	replace(&unicast->installed, tables_ref(update->tables));
	trees_set_forest(manager, update->forest);
	forest_unref(unicast->forest);
	unicast->forest = forest_ref(update->forest);
	unicast->foreign = unicast->reroute = false;
	manager->report.stranded = update->stranded;
	manager->report.stranded_hosts = update->stranded_hosts;
	if (update->balance_owed)
		round_request(manager, REASON_REBALANCE);
	end_update(unicast);
}

/* False if the switch is beyond reach, so that the order of the writes cannot be kept. */
static bool send_write(struct manager *manager, const struct table_write *write)
{
	node_id node = manager->fabric->switches[write->switch_index];
	const struct agent *agent = agent_of(manager, node);

	if (agent->table_blank || !manager->fabric->nodes[node].present)
		return true;
	ask_set(manager, manager->fabric->nodes[node].port0, ATTR_LINEAR_FORWARDING,
		manager->dialect->lft_modifier(write->block, 1), write->ports, LFT_BLOCK_LIDS,
		blocks_written, 0);
	return !agent->failed;
}

enum stage_result unicast_write(struct manager *manager)
{
	struct unicast *unicast = manager->unicast;
	const struct update *update = unicast->update;

	if (lost_a_table(manager))
		return STAGE_END_ROUND;
	if (unicast->wave == update->wave_count) {
		finish(manager);
		return STAGE_NEXT;
	}
	if (round_reasons(manager) == REASON_REBALANCE &&
	    round_next_reasons(manager) & REASON_LOOK) {
		round_request(manager, REASON_REBALANCE);
		return STAGE_END_ROUND;
	}
	const struct wave *wave = &update->waves[unicast->wave];

	for (uint32_t end = MIN(wave->count, unicast->next_write + SLICE_WRITES);
	     unicast->next_write < end;) {
		const struct table_write *write = &wave->writes[unicast->next_write++];

		if (!send_write(manager, write))
			agent_of(manager, manager->fabric->switches[write->switch_index])
				->table_known = false;
	}
	if (unicast->next_write == wave->count) {
		unicast->wave++;
		unicast->next_write = 0;
	}
	return STAGE_AGAIN;
}

/* What the switches hold after the writes that have gone out. */
static struct tables *half_written(const struct manager *manager)
{
	const struct unicast *unicast = manager->unicast;
	const struct update *update = unicast->update;
	const struct tables *wanted = update->tables;
	struct tables *held = tables_resized(unicast->in_force ? unicast->in_force : wanted,
					     wanted->switch_count, wanted->top_lid);

	for (uint32_t w = 0; w <= unicast->wave && w < update->wave_count; w++)
		for (uint32_t i = 0;
		     i < (w < unicast->wave ? update->waves[w].count : unicast->next_write); i++) {
			const struct table_write *write = &update->waves[w].writes[i];

			memcpy(tables_row(held, write->switch_index) +
				       write->block * LFT_BLOCK_LIDS,
			       write->ports, LFT_BLOCK_LIDS);
		}
	for (uint32_t row = 0; row < wanted->switch_count; row++)
		if (agent_of(manager, manager->fabric->switches[row])->table_blank)
			memcpy(tables_row(held, row), tables_row(wanted, row), wanted->stride);
	return held;
}

void unicast_abandon(struct manager *manager)
{
	struct unicast *unicast = manager->unicast;

	if (unicast->job) {
		g_steal_pointer(&unicast->job)->manager = NULL;
		manager->outstanding--;
	}
	if (unicast->prepared)
		replace(&unicast->in_force, half_written(manager));
	if (unicast->update)
		end_update(unicast);
}

bool unicast_is_unfinished(const struct manager *manager)
{
	return manager->unicast->in_force != manager->unicast->installed;
}
