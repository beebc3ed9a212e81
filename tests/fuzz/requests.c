/*
 * What hosts, switches and other managers send of their own accord. One site takes many inputs in
 * turn, so that they meet what earlier ones have registered.
 */
#include "fuzz.h"
#include "site.h"
#include "wire/ib_smp.h"
#include "wire/opa_notice.h"
#include "wire/replica.h"
#include "wire/smp.h"

enum { INPUTS_PER_SITE = 400, SEED_RECORD_BYTES = 400 };

/* An input is this, and then the packet. */
struct envelope {
	uint8_t lid, pkey_index, has_grh, fault;
};

static struct site site;

static struct station *running(enum dialect dialect)
{
	static unsigned inputs;

	if (inputs++ % INPUTS_PER_SITE == 0) {
		site_free(&site);
		site = site_new(dialect);
		site_run(&site, 12 * SECONDS);
	}
	return &site.rig->first;
}

static void run_request(const struct target *target, const uint8_t *data, size_t size)
{
	const struct envelope *envelope = (const struct envelope *)data;

	if (size < sizeof *envelope + MAD_HEADER_SIZE)
		return;
	struct mad_port *port = running(target->dialect)->port;
	struct mad_packet packet = {
		{ envelope->lid, !mad_class_is_sm(wire_get(data + sizeof *envelope, MAD_CLASS)),
		  GSI_QKEY, .pkey_index = envelope->pkey_index, .has_grh = envelope->has_grh & 1 },
		data + sizeof *envelope,
		size - sizeof *envelope
	};

	port->receive(port->context, &packet);
	site_disturb(&site, envelope->fault);
	site_run(&site, 20 * MILLISECONDS);
}

static void seed(const struct target *target, unsigned lid, const uint8_t *mad, size_t length)
{
	struct envelope envelope = { lid, target->dialect == DIALECT_OPA ? 2 : 0 };
	g_autoptr(GByteArray) input = g_byte_array_new();

	g_byte_array_append(input, (const uint8_t *)&envelope, sizeof envelope);
	g_byte_array_append(input, mad, length);
	fuzz_seed(input->data, input->len);
}

static void keep_reply(void *kept, const struct mad_address *to G_GNUC_UNUSED, const uint8_t *reply,
		       size_t length)
{
	memcpy(kept, reply, MIN(length, SA_HEADER_SIZE + SEED_RECORD_BYTES));
}

/* Each attribute that is served, with each method, and its first record as the template. */
static void sow_queries(const struct target *target, unsigned mad_class, enum dialect format)
{
	static const uint8_t methods[] = { METHOD_GET, METHOD_SET, METHOD_GET_TABLE,
					   METHOD_DELETE };
	struct station *station = running(target->dialect);

	for (unsigned attribute = 1; attribute <= UINT8_MAX; attribute++) {
		uint8_t mad[SA_HEADER_SIZE + SEED_RECORD_BYTES] = { 0 }, reply[sizeof mad] = { 0 };
		struct mad_packet packet = { { ADMIN_OWN_LID }, mad, sizeof mad };
		bool served = attribute == SA_MULTIPATH || attribute == SA_TRACE;

		for (size_t i = 0; i < 3; i++) {
			sa_begin(mad, format, methods[i], attribute, 0);
			wire_set(mad, MAD_CLASS, mad_class);
			if (mad_class == CLASS_SA)
				admin_answer(station->admin, &packet, keep_reply, reply);
			else
				pa_answer(site.pa, &packet, keep_reply, reply);
			site_run(&site, MILLISECONDS);
			served |= !(mad_status(reply) & STATUS_BAD_VALUE);
		}
		for (size_t i = 0; served && i < sizeof methods; i++) {
			sa_begin(reply, format,
				 i			     ? methods[i]
				 : attribute == SA_MULTIPATH ? METHOD_GET_MULTI
				 : attribute == SA_TRACE     ? METHOD_GET_TRACE_TABLE
							     : METHOD_GET,
				 attribute, methods[i] == METHOD_GET_TABLE ? 1 : 0x1b30cf);
			wire_set(reply, MAD_CLASS, mad_class);
			seed(target, 1, reply, format == DIALECT_IB ? IB_MAD_SIZE : sizeof reply);
		}
	}
}

static void sow_sa(const struct target *target)
{
	sow_queries(target, CLASS_SA, DIALECT_IB);
	if (target->dialect == DIALECT_OPA)
		sow_queries(target, CLASS_SA, DIALECT_OPA);
}

static void sow_pa(const struct target *target)
{
	sow_queries(target, CLASS_OPA_PA, DIALECT_OPA);
}

static void sow_smps(const struct target *target)
{
	static const uint16_t traps[] = { TRAP_LINK_STATE, TRAP_LINK_INTEGRITY, TRAP_LOCAL_CHANGE,
					  TRAP_BAD_M_KEY, TRAP_BAD_P_KEY_AT_SWITCH };
	bool omni_path = target->dialect == DIALECT_OPA;
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	for (unsigned i = 0; i < G_N_ELEMENTS(traps); i++) {
		smp_begin(mad, target->dialect, NULL, METHOD_TRAP, ATTR_NOTICE, 0);
		uint8_t *notice = mad + smp_data_offset(mad);

		wire_set(notice, omni_path ? OPA_NOTICE_IS_GENERIC : IB_NOTICE_IS_GENERIC, 1);
		wire_set(notice, omni_path ? OPA_NOTICE_TRAP : IB_NOTICE_TRAP, traps[i]);
		seed(target, i + 1, mad, sizeof mad);
	}
	for (unsigned control = 0; control <= SM_DISCOVER; control++) {
		smp_begin(mad, target->dialect, control % 2 ? NULL : &(struct directed_path){ 0 },
			  control ? METHOD_SET : METHOD_GET, ATTR_SM_INFO, control);
		seed(target, 2, mad, sizeof mad);
	}
	sa_begin(mad, DIALECT_IB, METHOD_GET, ATTR_REPLICA_IMAGE, 0);
	wire_set(mad, MAD_CLASS, CLASS_REPLICA);
	wire_set(mad, MAD_CLASS_VERSION, REPLICA_CLASS_VERSION);
	wire_set(mad, REPLICA_OUI, OPENIB_OUI);
	wire_set(mad, REPLICA_SM_KEY,
		 manager_policy(running(target->dialect)->manager)->options.sm_key);
	seed(target, 2, mad, sizeof mad);
	wire_set(mad, MAD_METHOD, METHOD_SET);
	wire_set(mad, MAD_ATTRIBUTE, ATTR_REPLICA_OFFER);
	wire_set(mad, REPLICA_SIZE, 200);
	seed(target, 2, mad, sizeof mad);
}

/* What a standby is sent, and what a restart finds on disk. */
static void run_import(const struct target *target, const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	struct station *station = running(target->dialect);

	if (!admin_import(station->admin, bytes, NULL))
		return;
	manager_sweep(station->manager);
	site_run(&site, SECONDS);
	g_bytes_unref(admin_export(station->admin));
}

static void sow_import(const struct target *target)
{
	g_autoptr(GBytes) bytes = admin_export(running(target->dialect)->admin);

	fuzz_seed(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

const struct target request_targets[] = {
	{ "ib-sa-requests", run_request, sow_sa, .dialect = DIALECT_IB },
	{ "opa-sa-requests", run_request, sow_sa, .dialect = DIALECT_OPA },
	{ "opa-pa-requests", run_request, sow_pa, .dialect = DIALECT_OPA },
	{ "ib-traps-and-peers", run_request, sow_smps, .dialect = DIALECT_IB },
	{ "opa-traps-and-peers", run_request, sow_smps, .dialect = DIALECT_OPA },
	{ "registrations", run_import, sow_import, .dialect = DIALECT_IB },
	{ 0 },
};
