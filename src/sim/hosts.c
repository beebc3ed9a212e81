/*
 * Hosts that treat the administrator as Linux's IPoIB does. When its port becomes Active, or is
 * told to register again, a host fetches ClassPortInfo, joins its groups one after another and asks
 * for a path. It resends with the same TID, takes any status as failure, and then backs off.
 */
#include "sim/core.h"
#include "wire/sa_records.h"

enum step { CLASS_INFO, BROADCAST, ALL_HOSTS, ALL_NODES, SOLICITED, PATH, DONE };

/* The kernel divides each timeout among this many tries. */
enum { TRIES = 10, LONGEST_BACKOFF_S = 16, LINK_LOCAL_SCOPE = 2, START_SPREAD_US = 1000 };

static const struct {
	unsigned timeout_ms;
	uint16_t signature;
	uint64_t group;
} steps[DONE] = {
	[CLASS_INFO] = { 2000 },
	[BROADCAST] = { 3000, MGID_IPV4, 0xffffffff },
	[ALL_HOSTS] = { 3000, MGID_IPV4, 1 },
	[ALL_NODES] = { 3000, MGID_IPV6, 1 },
	[SOLICITED] = { 3000, MGID_IPV6, 0x1ff000000 },
	[PATH] = { 1000 },
};

/* What the other joins copy from the broadcast group. */
static const wire_field inherited[] = { MEMBER_QKEY,	      MEMBER_SL,	MEMBER_FLOW_LABEL,
					MEMBER_TRAFFIC_CLASS, MEMBER_HOP_LIMIT, MEMBER_MTU,
					MEMBER_RATE };

struct sim_host {
	struct sim *sim;
	port_id port, peer, administrator;
	enum step step;
	unsigned tries, backoff_s;
	uint32_t tid; /* 0 unless a request is out */
	uint16_t pkey;
	uint8_t broadcast[MEMBER_RECORD_SIZE];
	struct loop_timer timer;
};

struct sim_hosts {
	GPtrArray *all;
	struct sim_host_counts counts;
};

static void write_gid(const struct sim *sim, port_id port, uint8_t *record, wire_field field)
{
	wire_set(record, GID_PREFIX(field), sim_end_view(sim, port)->gid_prefix);
	wire_set(record, GID_GUID(field), sim_guid_at(sim, port, 0));
}

static void write_join(const struct sim_host *host, uint8_t *mad)
{
	uint8_t *record = mad + SA_HEADER_SIZE;
	uint64_t mask = MEMBER_BY_MGID | MEMBER_BY_PORT_GID | MEMBER_BY_PKEY | MEMBER_BY_JOIN_STATE;
	uint64_t group = steps[host->step].group;

	if (host->step == SOLICITED)
		group |= sim_guid_at(host->sim, host->port, 0) & 0xffffff;
	if (host->step != BROADCAST) {
		mask |= MEMBER_BY_QKEY | MEMBER_BY_SL | MEMBER_BY_FLOW_LABEL |
			MEMBER_BY_TRAFFIC_CLASS | MEMBER_BY_HOP_LIMIT | MEMBER_BY_MTU_SELECTOR |
			MEMBER_BY_MTU | MEMBER_BY_RATE_SELECTOR | MEMBER_BY_RATE;
		for (size_t index = 0; index < G_N_ELEMENTS(inherited); index++)
			wire_set(record, inherited[index],
				 wire_get(host->broadcast, inherited[index]));
		wire_set(record, MEMBER_MTU_SELECTOR, SELECT_EXACTLY);
		wire_set(record, MEMBER_RATE_SELECTOR, SELECT_EXACTLY);
	}
	sa_begin(mad, DIALECT_IB, METHOD_SET, SA_MEMBER, mask);
	wire_set(record, MGID_MARK, 0xff);
	wire_set(record, MGID_FLAGS, 1);
	wire_set(record, MGID_SCOPE, LINK_LOCAL_SCOPE);
	wire_set(record, MGID_SIGNATURE, steps[host->step].signature);
	wire_set(record, MGID_PKEY, host->pkey);
	wire_set(record, GID_GUID(MEMBER_MGID), group);
	write_gid(host->sim, host->port, record, MEMBER_PORT_GID);
	wire_set(record, MEMBER_PKEY, host->pkey);
	wire_set(record, MEMBER_JOIN_STATE, JOIN_FULL);
}

static void write_path_query(const struct sim_host *host, uint8_t *mad)
{
	uint8_t *record = mad + SA_HEADER_SIZE;

	sa_begin(mad, DIALECT_IB, METHOD_GET, SA_PATH,
		 PATH_BY_DGID | PATH_BY_SGID | PATH_BY_PKEY | PATH_BY_COUNT |
			 PATH_BY_TRAFFIC_CLASS);
	write_gid(host->sim, host->peer, record, PATH_DGID);
	write_gid(host->sim, host->port, record, PATH_SGID);
	wire_set(record, PATH_PKEY, host->pkey);
	wire_set(record, PATH_COUNT, 1);
	wire_set(record, PATH_TRAFFIC_CLASS, wire_get(host->broadcast, MEMBER_TRAFFIC_CLASS));
}

/* Hosts reach the administrator through the default partition, and failing that by index 0. */
static uint16_t management_pkey(const struct sim *sim, port_id port)
{
	int index = sim_match_pkey(sim, port, PKEY_FULL_MEMBER | PKEY_DEFAULT);

	return sim_pkey_at(sim, port, MAX(index, 0));
}

static void fail(struct sim_host *host);

static void try_once(void *context)
{
	struct sim_host *host = context;
	struct sim *sim = host->sim;
	const struct sim_end *end = sim_end_view(sim, host->port);
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	if (host->tries++ == TRIES) {
		sim->hosts->counts.timeouts++;
		fail(host);
		return;
	}
	if (host->step == CLASS_INFO)
		sa_begin(mad, DIALECT_IB, METHOD_GET, ATTR_CLASS_PORT_INFO, 0);
	else if (host->step == PATH)
		write_path_query(host, mad);
	else
		write_join(host, mad);
	host->tid = host->tid ?: ++sim->next_tid;
	wire_set(mad, MAD_TID_AGENT, SIM_HOST_TID_AGENT);
	wire_set(mad, MAD_TID_OWN, host->tid);
	sim->hosts->counts.requests++;
	sim_send(sim, host->port,
		 &(struct sim_packet){ .dlid = end->sm_lid,
				       .source_qp = 1,
				       .qp = 1,
				       .pkey = management_pkey(sim, host->port),
				       .sl = end->sm_sl,
				       .data = mad,
				       .length = sizeof mad });
	loop_timer_start(sim->loop, &host->timer,
			 steps[host->step].timeout_ms * MILLISECONDS / TRIES, try_once, host);
}

/* Any host that is up and that this one may talk to, or else the administrator's port. */
static port_id choose_peer(const struct sim_host *host)
{
	const struct sim *sim = host->sim;
	const GPtrArray *all = sim->hosts->all;
	const struct sim_host *other = all->pdata[g_rand_int_range(sim->random, 0, all->len)];

	if (other->step >= PATH && sim->fabric->ports[other->port].state == PORT_ACTIVE &&
	    sim_match_pkey(sim, other->port, sim_pkey_at(sim, host->port, 0)) >= 0)
		return other->port;
	return host->administrator;
}

static void begin(struct sim_host *host, enum step step, uint64_t delay)
{
	host->step = step;
	host->tries = host->tid = 0;
	if (step == DONE)
		loop_timer_stop(host->sim->loop, &host->timer);
	else
		loop_timer_start(host->sim->loop, &host->timer, delay, try_once, host);
}

static void advance(struct sim_host *host)
{
	enum step next = host->step + 1;

	if (next == SOLICITED && !host->sim->options.solicited_groups)
		next++;
	if (next == PATH) {
		host->sim->hosts->counts.last_join_time = loop_now(host->sim->loop);
		host->peer = choose_peer(host);
	}
	host->backoff_s = 1;
	begin(host, next, 0);
}

static void fail(struct sim_host *host)
{
	if (host->step == CLASS_INFO) {
		advance(host);
		return;
	}
	if (host->step == PATH)
		host->peer = choose_peer(host);
	begin(host, host->step, host->backoff_s * SECONDS);
	host->backoff_s = MIN(2 * host->backoff_s, LONGEST_BACKOFF_S);
}

void sim_host_receive(const struct sim_flight *flight, port_id port)
{
	struct sim *sim = flight->sim;
	const struct sim_packet *packet = &flight->packet;
	struct sim_host *host = sim_end_view(sim, port)->host;

	if (!host || !host->tid || wire_get(packet->data, MAD_TID_OWN) != host->tid)
		return;
	if (mad_status(packet->data) || packet->length < SA_HEADER_SIZE + MEMBER_RECORD_SIZE) {
		sim->hosts->counts.refusals++;
		fail(host);
		return;
	}
	host->administrator = flight->sender;
	if (host->step == BROADCAST)
		memcpy(host->broadcast, packet->data + SA_HEADER_SIZE, sizeof host->broadcast);
	advance(host);
}

static struct sim_host *host_at(struct sim *sim, port_id port)
{
	struct sim_end *end = sim_end(sim, port);

	if (!sim->hosts) {
		sim->hosts = g_new0(struct sim_hosts, 1);
		sim->hosts->all = g_ptr_array_new_with_free_func(g_free);
	}
	if (!end->host) {
		end->host = g_new(struct sim_host, 1);
		*end->host = (struct sim_host){ sim, port };
		g_ptr_array_add(sim->hosts->all, end->host);
	}
	return end->host;
}

void sim_host_event(struct sim *sim, port_id port, enum sim_event event)
{
	const struct node *node = port_node(sim->fabric, port);

	if (node->type != NODE_ADAPTER || !node_is_host(node))
		return;
	struct sim_host *host = host_at(sim, port);
	uint16_t pkey = sim_pkey_at(sim, port, 0) | PKEY_FULL_MEMBER;

	/* The interface takes the partition at index 0, and cares for no other entry or GID. */
	if (event == SIM_STATE_CHANGE || event == SIM_GID_CHANGE ||
	    (event == SIM_PKEY_CHANGE && pkey == host->pkey))
		return;
	host->pkey = pkey;
	host->backoff_s = 1;
	begin(host, CLASS_INFO, g_rand_int_range(sim->random, 0, START_SPREAD_US) * MICROSECONDS);
	if (sim->fabric->ports[port].state != PORT_ACTIVE)
		loop_timer_stop(sim->loop, &host->timer);
}

void sim_hosts_start(struct sim *sim)
{
	uint64_t now = loop_now(sim->loop);

	fabric_each_port(port, sim->fabric)
		if (sim->fabric->ports[port].state == PORT_ACTIVE)
			sim_host_event(sim, port, SIM_PORT_ACTIVE);
	if (sim->hosts)
		sim->hosts->counts.start_time = now;
}

struct sim_host_counts sim_host_counts(const struct sim *sim)
{
	if (!sim->hosts)
		return (struct sim_host_counts){ 0 };
	struct sim_host_counts counts = sim->hosts->counts;

	for (unsigned index = 0; index < sim->hosts->all->len; index++) {
		const struct sim_host *host = sim->hosts->all->pdata[index];

		counts.active += sim->fabric->ports[host->port].state == PORT_ACTIVE;
		counts.joined += host->step >= PATH;
		counts.resolved += host->step == DONE;
	}
	return counts;
}

void sim_hosts_free(struct sim *sim)
{
	if (!sim->hosts)
		return;
	for (unsigned index = 0; index < sim->hosts->all->len; index++)
		loop_timer_stop(sim->loop,
				&((struct sim_host *)sim->hosts->all->pdata[index])->timer);
	g_ptr_array_unref(sim->hosts->all);
	g_clear_pointer(&sim->hosts, g_free);
}
