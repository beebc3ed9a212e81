/*
 * Replies to a manager that brings a fabric up, repairs it and reads its counters, or that stands
 * by. The input is a list of lies, each told in some of the replies of one attribute.
 */
#include "fuzz.h"
#include "site.h"
#include "wire/smp.h"

enum { MOST_LIES = 32, ATTRIBUTES = 256 };
enum manner { SET_DATA, ADD_DATA, FILL_DATA, SET_DEEP, SET_HEADER, CUT_SHORT, LOSE, MANNERS };
enum victim { MANAGER, COUNTERS_READER, STANDBY };

struct lie {
	uint8_t attribute;
	uint8_t first, count; /* of that attribute's replies; count 0 means all the rest */
	uint8_t manner, offset, value;
};

static struct liar {
	enum victim victim;
	const struct lie *lies;
	size_t count;
	unsigned heard[ATTRIBUTES];
	void (*receive)(void *context, const struct mad_packet *packet);
} liar;

static void tell(const struct lie *lie, uint8_t *mad, struct mad_packet *packet)
{
	size_t start =
		mad_class_is_sm(wire_get(mad, MAD_CLASS)) ? smp_data_offset(mad) : MAD_HEADER_SIZE;

	switch (lie->manner % MANNERS) {
	case SET_DATA:
		mad[start + lie->offset] = lie->value;
		break;
	case ADD_DATA:
		mad[start + lie->offset] += lie->value;
		break;
	case FILL_DATA:
		memset(mad + start + lie->offset, lie->value, 8);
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
	unsigned nth = liar.heard[attribute]++;

	memcpy(mad, packet.data, packet.length);
	for (const struct lie *lie = liar.lies; lie < liar.lies + liar.count; lie++)
		if (lie->attribute == attribute && nth >= lie->first &&
		    (!lie->count || nth < lie->first + lie->count))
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
	station_start(&standby, NULL);
	lie_to(&standby);
	site_run(site, 12 * SECONDS);
	rig_fault(site->rig, "unplug leaf000:1");
	site_run(site, 50 * SECONDS);
	station_clear(&standby);
}

static void run(const struct target *target, const uint8_t *data, size_t size)
{
	struct site site = site_new(target->dialect);

	liar = (struct liar){ *(const enum victim *)target->detail, (const struct lie *)data,
			      MIN(size / sizeof(struct lie), MOST_LIES) };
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

/* A few lies for each attribute that an honest run asks for. */
static void sow(const struct target *target)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	run(target, (const uint8_t *)"", 0);
	for (unsigned attribute = 0; attribute < ATTRIBUTES; attribute++) {
		struct lie lies[MANNERS];

		if (!liar.heard[attribute])
			continue;
		for (unsigned manner = 0; manner < MANNERS; manner++)
			lies[manner] = (struct lie){ attribute,
						     g_rand_int(random) %
							     MIN(liar.heard[attribute], UINT8_MAX),
						     2,
						     manner,
						     g_rand_int(random) % 64,
						     g_rand_int(random) };
		fuzz_seed(lies, sizeof lies);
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
