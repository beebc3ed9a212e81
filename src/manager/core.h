/*
 * The manager's state, for the files of this folder. It works in rounds (round.c): read what may
 * have changed, decide what is wanted, and write the difference, stage by stage. Traps, polls,
 * joins and reloads only mark what to look at and ask for a round.
 */
#pragma once

#include "fabric/held.h"
#include "fabric/names.h"
#include "fabric/policy_view.h"
#include "manager/dialect.h"
#include "manager/manager.h"

/* What the next observation reads of a node. */
enum look { LOOK_END = 1, LOOK_PORTS = 2, LOOK_ALL = 3 };

/* Why a round is wanted. */
enum reason {
	REASON_LOOK = 1,      /* some node has `look` set */
	REASON_CHANGE = 2,    /* the model or the policy has changed */
	REASON_REROUTE = 4,   /* so has the routing policy */
	REASON_REBALANCE = 8, /* repairs have left the routes uneven */
	REASON_MEMBERS = 16,  /* the members of groups have changed */
	REASON_ALIASES = 32,
};

/* The manager's dealings with one node. */
struct agent {
	struct channel channel;
	port_id via;	      /* the neighbour's port that leads here from home: see paths.h */
	uint8_t look;	      /* enum look */
	uint8_t failures;     /* rounds in a row */
	bool failed;	      /* in this round */
	bool slow;	      /* it was left behind once, so wait for it */
	bool dirty;	      /* it may not hold what is wanted */
	bool table_known;     /* its unicast table is that of manager->in_force */
	bool table_blank;     /* in this round: it carries no traffic, and gets a whole table */
	bool table_overhangs; /* its last block was found with entries above the top */
	bool unconfirmed;   /* it was set up with no link above Init, where a reboot leaves no trace
			     */
	uint64_t absent_at; /* 0 while present */
	uint32_t known_group_blocks; /* of its multicast table, from the first on */
	GArray *stale_group_blocks;  /* see trees.c; may be NULL */
};

/* What a probe found beyond a port, and what else the model does not keep. */
struct port_notes {
	uint64_t far_guid; /* 0 if nothing has answered */
	uint8_t far_number;
	uint8_t doubts;	  /* times that the far end has disagreed */
	uint8_t refusals; /* of a state, since the link came up */
	uint8_t silences; /* likewise */
	bool probing;
	bool silent;	 /* a link is up, but nothing answers beyond it */
	bool slow;	 /* something did in the end, so wait for it */
	bool kept_out;	 /* what is beyond is in manager->quarantined */
	bool reregister; /* an end port whose host must be told to */
};

struct observer {
	const struct manager_observer *calls;
	void *context;
};

struct manager {
	struct loop *loop;
	struct mad_hub *hub;
	struct journal *journal;
	struct saved_state *saved;
	bool owns_saved;
	void (*save)(void *context);
	void *save_context;
	unsigned saves_under_way;
	bool awaiting_save, keys_unsaved;
	const struct policy *next_policy; /* for the next round, or NULL */
	const struct policy *policy;
	const struct options *options;	       /* the policy's */
	const struct manager_dialect *dialect; /* NULL until the local port has answered */
	bool read_only;
	GArray *observers;

	/* The model. A port's `lid` is the one wanted; its held PortInfo has the one found. */
	struct fabric *fabric;
	GPtrArray *agents;	  /* by node_id */
	GArray *notes;		  /* struct port_notes by port_id */
	GArray *quarantined;	  /* struct quarantined */
	struct policy_view *view; /* of the model, from the end of observation on */

	struct mad_pacer *pacer, *background;
	GQueue errands;	      /* channels of single requests */
	unsigned outstanding; /* requests and plans that the stage waits for */

	struct round *round;
	struct election *election;
	GArray *peers; /* struct peer */
	uint32_t activity;
	GHashTable *strikes; /* see shun.c */
	struct unicast *unicast;
	struct foresight *foresight;
	struct opa_state *opa; /* NULL until that dialect needs it */
	struct trees *trees;
	GHashTable *trap_rates; /* see traps.c */
	GHashTable *aliases;	/* by port_id */
	struct mad_request identify;
	unsigned identify_tries;
	struct loop_timer poll_timer;
	uint64_t polled_at;
	bool home_bounced; /* since the last observation */
	bool sweep_wanted; /* at the next poll */

	struct manager_report report;
	GMutex snapshot_lock;
	struct snapshot *snapshot;
};

static inline struct agent *agent_of(const struct manager *manager, node_id node)
{
	return manager->agents->pdata[node];
}

static inline struct agent *agent_at(const struct manager *manager, port_id port)
{
	return agent_of(manager, manager->fabric->ports[port].node);
}

static inline struct port_notes *notes_of(const struct manager *manager, port_id port)
{
	return &g_array_index(manager->notes, struct port_notes, port);
}

/* For the arguments of journal_write(). */
#define say_node(manager, node) node_label((manager)->policy, (manager)->fabric, node)
#define say_port(manager, port) port_label((manager)->policy, (manager)->fabric, port)

#define manager_notify(manager, call, ...)                                            \
	for (unsigned each_ = 0; each_ < (manager)->observers->len; each_++) {        \
		struct observer *to_ =                                                \
			&g_array_index((manager)->observers, struct observer, each_); \
		if (to_->calls->call)                                                 \
			to_->calls->call(to_->context, __VA_ARGS__);                  \
	}

/* round.c */
struct round *round_new(void);
void round_free(struct manager *manager);
void round_request(struct manager *manager, enum reason reason);
void round_look(struct manager *manager, node_id node, enum look look);
/* Ends the round under way without finishing it, and forgets why another was wanted. */
void round_abandon(struct manager *manager);
bool round_is_running(const struct manager *manager);
bool round_is_observing(const struct manager *manager);
/* Why the round under way began, and why the next is wanted: enum reason. */
unsigned round_reasons(const struct manager *manager);
unsigned round_next_reasons(const struct manager *manager);
/* The round must go on to write, because this node is not as it was. */
void round_touch(struct manager *manager, node_id node);
/* Passes the node over for the rest of the round, and arranges another. */
void round_fail(struct manager *manager, node_id node);
/* For stages: plans each present node that has not failed, or only those that are dirty. */
void round_plan(struct manager *manager, plan_fn *plan, bool only_dirty);
/* For a stage that goes round: how often it has run in this round before. */
unsigned round_repeats(const struct manager *manager);
/* One less thing is outstanding. */
void round_progress(struct manager *manager);
/* Only resends are in flight. */
void round_on_quiet(void *context);

/* publish.c: the last snapshot's fabric serves again unless it has changed. */
void manager_publish(struct manager *manager, bool fabric_changed);

/* stages.c */
enum phase {
	PHASE_DISCOVER,
	PHASE_ADDRESS,
	PHASE_ROUTE,
	PHASE_TABLES,
	PHASE_MULTICAST,
	PHASE_ACTIVATE
};

struct stage {
	enum stage_result (*run)(struct manager *manager);
	enum phase phase;
	unsigned reasons; /* it is passed over in a round that has none of these */
};

/* Ends with a NULL `run`. */
extern const struct stage managing_stages[], reading_stages[];

/* manager.c */
void manager_adopt_policy(struct manager *manager);

/* traps.c */
void traps_receive(struct manager *manager, const struct mad_packet *packet);

/* poll.c: catches what traps do not tell. */
void poll_start(struct manager *manager);
void poll_soon(struct manager *manager);

/* lids.c */
enum stage_result lids_assign(struct manager *manager);

/* aliases.c */
enum stage_result aliases_write(struct manager *manager);
