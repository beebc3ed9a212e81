/* The manager's life: joining the port, learning its dialect, changes of policy, and the end. */
#include "files/saved_state.h"
#include "manager/discovery.h"
#include "manager/election.h"
#include "manager/keys.h"
#include "manager/peers.h"
#include "manager/trees.h"
#include "manager/unicast.h"
#include "wire/ib_smp.h"

enum { MOST_IN_FLIGHT = 128, PER_DEVICE = 2, IN_BACKGROUND = 4, USUAL_WINDOW = 4 };

static const struct manager_dialect *const dialects[] = {
	[DIALECT_IB] = &ib_dialect, [DIALECT_OPA] = &opa_dialect
};

static void serve(void *context, const struct mad_packet *packet)
{
	struct manager *manager = context;
	unsigned method = wire_get(packet->data, MAD_METHOD);

	if (!manager->fabric || mad_dialect(packet->data) != manager->dialect->id)
		return;
	if (method == METHOD_TRAP)
		traps_receive(manager, packet);
	else if (method == METHOD_GET || method == METHOD_SET)
		peers_receive(manager, packet);
}

static bool join_classes(struct manager *manager, enum dialect dialect, GError **error)
{
	static const uint8_t classes[] = { CLASS_SM_DIRECTED, CLASS_SM_LID_ROUTED };
	const struct mad_port *port = mad_hub_port(manager->hub);
	uint64_t methods = MAD_METHOD_BIT(METHOD_GET) | MAD_METHOD_BIT(METHOD_SET) |
			   MAD_METHOD_BIT(METHOD_TRAP);

	for (size_t i = 0; i < sizeof classes; i++) {
		struct mad_service service = { classes[i], smp_layouts[dialect].class_version,
					       .methods = manager->read_only ? 0 : methods };
		int failure = mad_hub_join(manager->hub, &service,
					   manager->read_only ? NULL : serve, manager);

		if (failure)
			return error_fail(
				error,
				"cannot manage %s port %u: %s. If another subnet manager uses that port, stop it first",
				port->device, port->number, g_strerror(failure));
	}
	return true;
}

/*
 * OpenSM's window is fixed at max_wire_smps, whose default is in every site's file. Here that is
 * where it starts; it is a limit only if the site has lowered it, or has given max_wire_smps2.
 */
static struct mad_pacer_limits limits_for(const struct options *options, bool background)
{
	unsigned first = options->max_wire_smps ? MIN(options->max_wire_smps, MOST_IN_FLIGHT)
						: MOST_IN_FLIGHT;
	unsigned most = options->max_wire_smps2 > first
				? MIN(options->max_wire_smps2, MOST_IN_FLIGHT)
			: first < USUAL_WINDOW ? first
					       : MOST_IN_FLIGHT;

	if (background)
		first = most = MIN(first, IN_BACKGROUND);
	return (struct mad_pacer_limits){ first,
					  most,
					  PER_DEVICE,
					  { MAX(options->transaction_timeout, 1),
					    options->transaction_retries } };
}

static void identify(void *context);

static void identify_again(struct manager *manager, const char *why)
{
	const struct mad_port *port = mad_hub_port(manager->hub);

	journal_write(manager->journal, JOURNAL_ERROR, "local-port", "%s port %u: %s; trying again",
		      port->device, port->number, why);
	manager->dialect = NULL;
	manager->identify_tries++;
	loop_timer_start(manager->loop, &manager->poll_timer, SECONDS, identify, manager);
}

static void ask_local_port(struct manager *manager, enum dialect dialect, mad_reply_fn *done)
{
	struct mad_address to = { smp_layouts[dialect].permissive_lid };
	struct key_choices choices = keys_of_guid(manager, mad_hub_port(manager->hub)->guid, 0);
	uint8_t smp[IB_MAD_SIZE];

	smp_begin(smp, dialect, &(struct directed_path){ 0 }, METHOD_GET, ATTR_NODE_INFO, 0);
	wire_set(smp, SMP_M_KEY, choices.keys[manager->identify_tries % choices.count]);
	to.pkey_index = dialects[dialect]->local_pkey_index;
	mad_hub_ask(manager->hub, &manager->identify, &to, smp, smp_length(smp, 0),
		    limits_for(manager->options, false).patience, done, manager);
}

/* Registering comes first, so that nobody finds IsSM set and no manager behind it. */
static bool take_office(struct manager *manager, enum dialect dialect, const uint8_t *node_info,
			GError **error)
{
	struct mad_port *port = mad_hub_port(manager->hub);
	int failure = manager->read_only ? 0 : port->ops->advertise_manager(port, true);

	if (failure)
		return error_fail(error,
				  "cannot claim IsSM (%s): another subnet manager may hold it",
				  g_strerror(failure));
	manager->dialect = dialects[dialect];
	manager->fabric = fabric_new(dialect);
	if (!discovery_begin(manager, node_info)) {
		fabric_unref(g_steal_pointer(&manager->fabric));
		return error_fail(error, "its NodeInfo makes no sense");
	}
	manager_notify(manager, identified, dialect);
	round_request(manager, REASON_CHANGE);
	manager->polled_at = loop_now(manager->loop);
	if (!manager->read_only)
		poll_start(manager);
	return true;
}

static void identified(void *context, const struct mad_packet *reply)
{
	struct manager *manager = context;
	g_autoptr(GError) error = NULL;
	uint8_t smp[OPA_MAD_SIZE] = { 0 };

	if (!reply || mad_status(reply->data)) {
		identify_again(manager,
			       "it does not answer; if it has an M_Key, give that as m_key");
		return;
	}
	memcpy(smp, reply->data, MIN(reply->length, sizeof smp));
	const uint8_t *info = smp + smp_data_offset(smp);
	enum dialect dialect =
		wire_get(info, IB_NODE_BASE_VERSION) == OPA_BASE_VERSION ? DIALECT_OPA : DIALECT_IB;

	if (dialect == mad_dialect(smp))
		take_office(manager, dialect, info, &error);
	else if (join_classes(manager, dialect, &error))
		ask_local_port(manager, dialect, identified);
	if (error)
		identify_again(manager, error->message);
}

/* An Omni-Path port answers this one question in InfiniBand's format too. */
static void identify(void *context)
{
	ask_local_port(context, DIALECT_IB, identified);
}

static void free_agent(void *element)
{
	struct agent *agent = element;

	g_clear_pointer(&agent->stale_group_blocks, g_array_unref);
	g_free(agent);
}

struct manager *manager_new(const struct manager_setup *setup, GError **error)
{
	struct manager *manager = g_new0(struct manager, 1);

	manager->hub = setup->hub;
	manager->loop = mad_hub_port(setup->hub)->loop;
	manager->journal = setup->journal;
	manager->owns_saved = !setup->saved;
	manager->saved = setup->saved ? setup->saved : saved_state_new();
	manager->read_only = setup->read_only;
	manager->policy = policy_ref(setup->policy);
	manager->options = &manager->policy->options;
	manager->observers = g_array_new(false, false, sizeof(struct observer));
	manager->agents = g_ptr_array_new_with_free_func(free_agent);
	manager->notes = g_array_new(false, true, sizeof(struct port_notes));
	manager->quarantined = g_array_new(false, true, sizeof(struct quarantined));
	manager->pacer = mad_pacer_new(setup->hub, limits_for(manager->options, false),
				       round_on_quiet, manager);
	manager->background =
		mad_pacer_new(setup->hub, limits_for(manager->options, true), NULL, NULL);
	manager->round = round_new();
	manager->election = election_new(manager->options);
	manager->peers = g_array_new(false, false, sizeof(struct peer));
	manager->strikes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	manager->save = setup->save;
	manager->save_context = setup->save_context;
	manager->unicast = unicast_new();
	manager->trees = trees_new();
	manager->trap_rates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	manager->aliases = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_mutex_init(&manager->snapshot_lock);
	if (!join_classes(manager, DIALECT_IB, error)) {
		manager_free(manager);
		return NULL;
	}
	loop_timer_start(manager->loop, &manager->poll_timer, 0, identify, manager);
	return manager;
}

void manager_free(struct manager *manager)
{
	if (!manager)
		return;
	struct mad_port *port = mad_hub_port(manager->hub);

	if (!manager->read_only)
		port->ops->advertise_manager(port, false);
	mad_hub_leave(manager->hub, manager);
	mad_request_cancel(&manager->identify);
	loop_timer_stop(manager->loop, &manager->poll_timer);
	round_free(manager);
	unicast_free(manager);
	election_free(manager);
	trees_free(manager->trees);
	mad_pacer_free(manager->pacer);
	mad_pacer_free(manager->background);
	g_hash_table_unref(manager->trap_rates);
	g_hash_table_unref(manager->aliases);
	g_hash_table_unref(manager->strikes);
	g_array_unref(manager->peers);
	g_array_unref(manager->observers);
	g_ptr_array_unref(manager->agents);
	g_array_unref(manager->notes);
	g_array_unref(manager->quarantined);
	policy_view_free(manager->view);
	policy_unref(manager->policy);
	fabric_unref(manager->fabric);
	snapshot_unref(manager->snapshot);
	if (manager->owns_saved)
		saved_state_free(manager->saved);
	g_mutex_clear(&manager->snapshot_lock);
	g_free(manager);
}

void manager_observe(struct manager *manager, const struct manager_observer *observer,
		     void *context)
{
	g_array_append_val(manager->observers, ((struct observer){ observer, context }));
}

struct manager_report manager_report(const struct manager *manager)
{
	struct manager_report report = manager->report;
	struct mad_pacer_counts rounds = mad_pacer_counts(manager->pacer);
	struct mad_pacer_counts background = mad_pacer_counts(manager->background);

	report.busy = !manager->fabric || round_is_running(manager) || round_next_reasons(manager);
	report.packets = rounds.sent + background.sent;
	report.resent = rounds.resent + background.resent;
	report.unanswered = rounds.unanswered + background.unanswered;
	return report;
}

/* Only between rounds, each of which works to one policy from start to end. */
void manager_adopt_policy(struct manager *manager)
{
	const struct policy *policy = g_steal_pointer(&manager->next_policy);

	if (!policy)
		return;
	if (unicast_installed(manager) &&
	    !route_policy_equal(policy->routing, manager->policy->routing))
		round_request(manager, REASON_REROUTE);
	policy_view_free(g_steal_pointer(&manager->view));
	policy_unref(manager->policy);
	manager->policy = policy;
	manager->options = &policy->options;
	mad_pacer_set_limits(manager->pacer, limits_for(manager->options, false));
	mad_pacer_set_limits(manager->background, limits_for(manager->options, true));
	for (node_id node = 0; node < manager->agents->len; node++)
		round_touch(manager, node);
	round_request(manager, REASON_CHANGE);
}

const struct policy *manager_policy(const struct manager *manager)
{
	return manager->next_policy ? manager->next_policy : manager->policy;
}

void manager_set_policy(struct manager *manager, const struct policy *policy)
{
	const struct policy *replaced = manager->next_policy;

	manager->next_policy = policy_ref(policy);
	policy_unref(replaced);
	if (!round_is_running(manager))
		manager_adopt_policy(manager);
}

void manager_sweep(struct manager *manager)
{
	if (!manager->fabric)
		return;
	discovery_restart(manager, false);
	round_request(manager, REASON_CHANGE);
}
