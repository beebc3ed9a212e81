#include "manager/shun.h"

#include "files/saved_state.h"

/* So many strikes, each within the window of the last, damp a cable; twice as long each time. */
enum { STRIKES_TO_DAMP = 3, MOST_DOUBLINGS = 6 };
#define STRIKE_WINDOW (60 * SECONDS)
#define FIRST_DAMPING (60 * SECONDS)
#define FORGIVEN_AFTER (3600 * SECONDS)

/* Kept under the lower port_id of the cable. */
struct record {
	uint64_t struck_at, damped_until;
	unsigned strikes, dampings;
};

static struct record *record_of(const struct manager *manager, port_id port)
{
	return g_hash_table_lookup(manager->strikes,
				   GUINT_TO_POINTER(MIN(port, manager->fabric->ports[port].peer)));
}

static bool joins_switches(const struct fabric *fabric, port_id port)
{
	port_id peer = fabric->ports[port].peer;

	return peer != NO_PORT && port_is_on_switch(fabric, port) &&
	       port_is_on_switch(fabric, peer);
}

void shun_strike(struct manager *manager, port_id port, const char *what)
{
	const struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;
	uint64_t now = loop_now(manager->loop);

	if (!joins_switches(fabric, port))
		return;
	struct record *record = record_of(manager, port);

	if (!record)
		g_hash_table_insert(manager->strikes, GUINT_TO_POINTER(MIN(port, peer)),
				    record = g_new0(struct record, 1));
	record->strikes = now - record->struck_at < STRIKE_WINDOW ? record->strikes + 1 : 1;
	record->struck_at = now;
	if (!record->damped_until && record->strikes < STRIKES_TO_DAMP)
		return;
	if (!record->damped_until) {
		record->dampings = MIN(record->dampings + 1, MOST_DOUBLINGS + 1);
		journal_write(
			manager->journal, JOURNAL_WARNING, "damped",
			"the link from %s to %s keeps %s, so routes avoid it until it has been quiet for %llu s",
			say_port(manager, port), say_port(manager, peer), what,
			(FIRST_DAMPING << (record->dampings - 1)) / SECONDS);
		round_request(manager, REASON_CHANGE);
	}
	record->damped_until = now + (FIRST_DAMPING << (record->dampings - 1));
}

static gboolean expire(void *key, void *value, void *context)
{
	struct manager *manager = context;
	struct record *record = value;
	uint64_t now = loop_now(manager->loop);

	if (record->damped_until && record->damped_until <= now) {
		record->damped_until = 0;
		journal_write(manager->journal, JOURNAL_INFO, "undamped",
			      "the link at %s has been quiet, and may carry routes again",
			      say_port(manager, GPOINTER_TO_UINT(key)));
		round_request(manager, REASON_CHANGE);
	}
	return now - record->struck_at > FORGIVEN_AFTER + (FIRST_DAMPING << MOST_DOUBLINGS);
}

void shun_expire(struct manager *manager)
{
	g_hash_table_foreach_remove(manager->strikes, expire, manager);
}

static bool is_drained(const struct manager *manager, port_id port)
{
	uint64_t guid = port_node(manager->fabric, port)->guid;

	return saved_state_fact(manager->saved, SAVED_DRAIN, guid,
				manager->fabric->ports[port].number) ||
	       saved_state_fact(manager->saved, SAVED_DRAIN, guid, 0);
}

static unsigned reasons_to_shun(const struct manager *manager, port_id port)
{
	if (!joins_switches(manager->fabric, port))
		return 0;
	const struct record *record = record_of(manager, port);
	bool drained =
		is_drained(manager, port) || is_drained(manager, manager->fabric->ports[port].peer);

	return (drained ? SHUN_DRAINED : 0) | (record && record->damped_until ? SHUN_DAMPED : 0);
}

enum stage_result shun_apply(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;
	bool any = g_hash_table_size(manager->strikes) ||
		   saved_state_fact_count(manager->saved, SAVED_DRAIN);

	fabric_each_port(id, fabric) {
		struct port *port = &fabric->ports[id];

		bool was_shunned = port->shunned;

		port->shunned = any ? reasons_to_shun(manager, id) : 0;
		if (was_shunned && !port->shunned)
			round_request(manager, REASON_REBALANCE);
	}
	return STAGE_NEXT;
}

void manager_drain(struct manager *manager, port_id port, bool drained)
{
	const struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;

	saved_state_put_fact(manager->saved, SAVED_DRAIN, port_node(fabric, port)->guid,
			     fabric->ports[port].number, drained);
	/* A cable may be undrained by either end. */
	if (!drained && peer != NO_PORT)
		saved_state_put_fact(manager->saved, SAVED_DRAIN, port_node(fabric, peer)->guid,
				     fabric->ports[peer].number, false);
	journal_write(manager->journal, JOURNAL_INFO, "drain", "%s is %s", say_port(manager, port),
		      drained ? "being drained" : "no longer drained");
	round_request(manager, REASON_CHANGE);
}
