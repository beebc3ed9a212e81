/*
 * Replies to a manager that brings a fabric up, repairs it and reads its counters, or that stands
 * by. The input is a list of lies, each told in some of the replies of one attribute.
 */
#include "fuzz.h"
#include "site.h"
#include "wire/smp.h"

enum { MOST_LIES = 32, ATTRIBUTES = 256, SEEDS = 12 };
enum manner {
	SET_DATA,
	ADD_DATA,
	FILL_DATA,
	BORROW,
	SET_DEEP,
	SET_HEADER,
	CUT_SHORT,
	LOSE,
	MANNERS
};
enum victim { MANAGER, COUNTERS_READER, STANDBY };

/* Each field is taken modulo what there is, so that nearly any bytes make a lie that gets told. */
struct lie {
	uint8_t reply;	/* of an honest run: its attribute, and its place among those */
	uint8_t repeat; /* mostly none; or the next few of that attribute, or all the rest */
	uint8_t manner, offset, value;
};

struct turn {
	unsigned attribute, nth;
	uint8_t mad[2 * IB_MAD_SIZE];
};

static GArray *honest_turns;

static struct liar {
	enum victim victim;
	const struct lie *lies;
	size_t count;
	bool is_honest;
	unsigned heard[ATTRIBUTES];
	void (*receive)(void *context, const struct mad_packet *packet);
} liar;

/* Another device's GUID, LID or whole answer is a likelier lie than chance would make. */
static void borrow(const struct lie *lie, uint8_t *mad, size_t offset)
{
	for (unsigned i = 0; i < honest_turns->len; i++) {
		const struct turn *other = &g_array_index(honest_turns, struct turn,
							  (i + lie->value) % honest_turns->len);

		if (other->attribute == wire_get(mad, MAD_ATTRIBUTE) % ATTRIBUTES) {
			memcpy(mad + offset, other->mad + offset, 8 + lie->manner / MANNERS);
			return;
		}
	}
}

static void tell(const struct lie *lie, uint8_t *mad, struct mad_packet *packet)
{
	size_t start =
		mad_class_is_sm(wire_get(mad, MAD_CLASS)) ? smp_data_offset(mad) : MAD_HEADER_SIZE;
	uint8_t *at = mad + start +
		      lie->offset % (wire_get(mad, MAD_CLASS) == CLASS_SM_DIRECTED &&
						     mad_dialect(mad) == DIALECT_IB
					     ? 64
					     : 256);

	switch (lie->manner % MANNERS) {
	case SET_DATA:
		*at = lie->value;
		break;
	case ADD_DATA:
		*at += lie->value;
		break;
	case FILL_DATA:
		memset(at, lie->value, 8);
		break;
	case BORROW:
		borrow(lie, mad, at - mad);
		break;
	case SET_DEEP:
		mad[(lie->manner / MANNERS * 256 + lie->offset) % OPA_MAD_SIZE] = lie->value;
		break;
	case SET_HEADER:
		mad[lie->offset % start] = lie->value;
		break;
	case CUT_SHORT:
		packet->length = MIN(packet->length, (size_t)MAD_HEADER_SIZE + lie->offset);
		break;
	default:
		packet->timed_out = true;
	}
}

static bool is_due(const struct lie *lie, const struct turn *now)
{
	static const unsigned spans[] = { 1, 1, 1, 1, 2, 4, 16, UINT16_MAX };
	unsigned reply = lie->repeat / G_N_ELEMENTS(spans) << 8 | lie->reply;
	const struct turn *first =
		&g_array_index(honest_turns, struct turn, reply % honest_turns->len);

	return now->attribute == first->attribute &&
	       now->nth - first->nth < spans[lie->repeat % G_N_ELEMENTS(spans)];
}

static void receive(void *context, const struct mad_packet *honest)
{
	unsigned attribute = wire_get(honest->data, MAD_ATTRIBUTE) % ATTRIBUTES;
	bool counts = wire_get(honest->data, MAD_CLASS) == CLASS_PERFORMANCE;
	struct mad_packet packet = *honest;
	uint8_t mad[OPA_MAD_SIZE] = { 0 };

	if (counts != (liar.victim == COUNTERS_READER) || packet.length > sizeof mad) {
		liar.receive(context, honest);
		return;
	}
	struct turn turn = { attribute, liar.heard[attribute]++ };

	memcpy(turn.mad, packet.data, MIN(packet.length, sizeof turn.mad));
	if (liar.is_honest)
		g_array_append_val(honest_turns, turn);
	memcpy(mad, packet.data, packet.length);
	for (const struct lie *lie = liar.lies; lie < liar.lies + liar.count; lie++)
		if (is_due(lie, &turn))
			tell(lie, mad, &packet);
	g_autofree uint8_t *exact = g_memdup2(mad, packet.length);

	packet.data = exact;
	liar.receive(context, &packet);
}

static void lie_to(struct station *station)
{
	liar.receive = station->port->receive;
	station->port->receive = receive;
}

/* The standby copies the master's state, and takes over with it when the master falls silent. */
static void run_standby(const struct site *site)
{
	struct station standby;

	site_run(site, SECONDS);
	station_init(&standby, site->rig, rig_port(site->rig, "node00003"));
	station_start(&standby, manager_policy(site->rig->first.manager));
	lie_to(&standby);
	site_run(site, 12 * SECONDS);
	rig_fault(site->rig, "unplug leaf000:1");
	site_run(site, 50 * SECONDS);
	station_clear(&standby);
}

static void play(const struct target *target, const uint8_t *data, size_t size, bool is_honest)
{
	struct site site = site_new(target->dialect);

	liar = (struct liar){ *(const enum victim *)target->detail, (const struct lie *)data,
			      MIN(size / sizeof(struct lie), MOST_LIES), is_honest };
	if (liar.victim == STANDBY) {
		run_standby(&site);
	} else {
		lie_to(&site.rig->first);
		for (unsigned fault = 1; fault <= 5; fault += 2) {
			site_run(&site, 3 * SECONDS);
			site_disturb(&site, fault);
		}
		site_run(&site, 9 * SECONDS);
	}
	site_free(&site);
}

static void run(const struct target *target, const uint8_t *data, size_t size)
{
	if (!honest_turns) {
		honest_turns = g_array_new(false, false, sizeof(struct turn));
		play(target, data, 0, true);
	}
	play(target, data, size, false);
}

static void sow(const struct target *target G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint8_t lies[SEEDS * sizeof(struct lie)];

	for (size_t count = 1; count <= SEEDS; count++) {
		for (size_t i = 0; i < sizeof lies; i++)
			lies[i] = g_rand_int(random);
		fuzz_seed(lies, count * sizeof(struct lie));
	}
}

static const enum victim manager = MANAGER, reader = COUNTERS_READER, standby = STANDBY;

const struct target reply_targets[] = {
	{ "ib-smp-replies", run, sow, &manager, DIALECT_IB },
	{ "opa-smp-replies", run, sow, &manager, DIALECT_OPA },
	{ "ib-pma-replies", run, sow, &reader, DIALECT_IB },
	{ "opa-pma-replies", run, sow, &reader, DIALECT_OPA },
	{ "ib-standby-replies", run, sow, &standby, DIALECT_IB },
	{ "opa-standby-replies", run, sow, &standby, DIALECT_OPA },
	{ 0 },
};
