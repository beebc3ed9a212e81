#include "admin/replica.h"

#include "fabric/policy.h"
#include "files/saved_state.h"
#include "wire/replica.h"

#define PULL_INTERVAL (500 * MILLISECONDS)
/* A master that has never answered is most likely not Weft, and is asked less and less. */
#define LONGEST_INTERVAL (60 * SECONDS)
#define IMAGE_LIFE SECONDS
#define OFFER_PATIENCE (2 * SECONDS)

enum { MOST_PKEYS = 1024, MAX_IMAGE_BYTES = 256 << 20 };

struct replica {
	struct manager_setup setup;
	struct loop *loop;
	struct manager *manager;
	struct admin *admin;
	struct replica_cargo cargo;
	int pkey_index; /* of the default partition; -1 if it must be looked up */
	/* As master */
	GByteArray *image;
	GBytes *loaded; /* the cargo in it */
	uint32_t admin_size;
	uint64_t serial, made_at;
	bool stale;
	GByteArray *offered; /* by one standby at a time */
	uint64_t offered_serial, offered_at;
	/* As standby */
	GBytes *offer; /* cargo that the master lacks */
	uint64_t offer_serial;
	size_t offer_sent;
	GByteArray *copy;
	uint64_t copying, copied; /* serials */
	uint64_t interval;
	struct loop_timer timer;
	struct mad_request request;
};

static void append(GByteArray *array, GBytes *bytes)
{
	g_byte_array_append(array, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_bytes_unref(bytes);
}

static void refresh_image(struct replica *replica)
{
	uint64_t now = loop_now(replica->loop);
	g_autoptr(GBytes) cargo = replica->cargo.export(replica->cargo.context);

	if (replica->serial && cargo == replica->loaded &&
	    (!replica->stale || now - replica->made_at < IMAGE_LIFE))
		return;
	g_bytes_unref(replica->loaded);
	replica->loaded = g_bytes_ref(cargo);
	g_byte_array_set_size(replica->image, 0);
	append(replica->image, admin_export(replica->admin));
	replica->admin_size = replica->image->len;
	append(replica->image, g_bytes_ref(cargo));
	append(replica->image, saved_state_export(replica->setup.saved));
	replica->serial = loop_random(replica->loop) | 1;
	replica->made_at = now;
	replica->stale = false;
}

/* The image holds services' keys, so it goes only to a manager that has a say in the election. */
static bool is_fellow(const struct snapshot *snapshot, const struct mad_packet *request)
{
	port_id port = fabric_port_at(snapshot->fabric, request->address.lid);

	if (port == NO_PORT ||
	    wire_get(request->data, REPLICA_SM_KEY) != snapshot->policy->options.sm_key)
		return false;
	for (unsigned i = 1; i < snapshot->managers->len; i++)
		if (g_array_index(snapshot->managers, struct known_manager, i).guid ==
		    snapshot->fabric->ports[port].guid)
			return true;
	return false;
}

static void put_piece(uint8_t *mad, const uint8_t *whole, size_t size, size_t offset)
{
	wire_set(mad, REPLICA_SIZE, size);
	if (offset < size)
		memcpy(mad + wire_offset(REPLICA_PIECE), whole + offset,
		       MIN(wire_size(REPLICA_PIECE), size - offset));
}

static void add_piece(GByteArray *whole, const uint8_t *mad)
{
	g_byte_array_append(
		whole, mad + wire_offset(REPLICA_PIECE),
		MIN(wire_size(REPLICA_PIECE), wire_get(mad, REPLICA_SIZE) - whole->len));
}

static void give_image(struct replica *replica, uint32_t offset, uint8_t *reply)
{
	if (!offset)
		refresh_image(replica);
	wire_set(reply, REPLICA_SERIAL, replica->serial);
	wire_set(reply, REPLICA_ADMIN_SIZE, replica->admin_size);
	wire_set(reply, REPLICA_CARGO_SIZE, g_bytes_get_size(replica->loaded));
	put_piece(reply, replica->image->data, replica->image->len, offset);
}

static void import_offer(struct replica *replica)
{
	GByteArray *offered = replica->offered;
	g_autoptr(GBytes) cargo = g_bytes_new(offered->data, offered->len);
	g_autoptr(GError) error = NULL;

	g_byte_array_set_size(offered, 0);
	if (!replica->cargo.import(replica->cargo.context, cargo, &error))
		journal_write(replica->setup.journal, JOURNAL_ERROR, "replica",
			      "a standby has later changes, which cannot be taken: %s",
			      error->message);
}

/* False tells the standby to start again later. */
static bool take_offer(struct replica *replica, uint32_t offset, const uint8_t *request)
{
	GByteArray *offered = replica->offered;
	uint64_t serial = wire_get(request, REPLICA_SERIAL), size = wire_get(request, REPLICA_SIZE);
	uint64_t now = loop_now(replica->loop);

	if (!offered->len || now - replica->offered_at > OFFER_PATIENCE) {
		g_byte_array_set_size(offered, 0);
		replica->offered_serial = serial;
	}
	if (serial != replica->offered_serial || offset > offered->len || offset >= size ||
	    size > MAX_IMAGE_BYTES)
		return false;
	replica->offered_at = now;
	g_byte_array_set_size(offered, offset); /* a piece may come twice */
	add_piece(offered, request);
	if (offered->len == size)
		import_offer(replica);
	return true;
}

static void serve(void *context, const struct mad_packet *request)
{
	struct replica *replica = context;
	const struct snapshot *snapshot = manager_current(replica->manager);
	uint8_t reply[IB_MAD_SIZE] = { 0 };

	if (request->length < IB_MAD_SIZE || !snapshot ||
	    manager_state(replica->manager) != SM_MASTER || !is_fellow(snapshot, request))
		return;
	uint32_t offset = wire_get(request->data, MAD_MODIFIER);
	unsigned attribute = wire_get(request->data, MAD_ATTRIBUTE);

	memcpy(reply, request->data, wire_offset(REPLICA_SM_KEY));
	wire_set(reply, MAD_METHOD, METHOD_GET_RESPONSE);
	if (attribute == ATTR_REPLICA_IMAGE)
		give_image(replica, offset, reply);
	else if (attribute != ATTR_REPLICA_OFFER || !take_offer(replica, offset, request->data))
		wire_set(reply, MAD_STATUS, STATUS_BUSY);
	mad_hub_tell(replica->setup.hub, &request->address, reply, sizeof reply);
}

static void ask(void *context);

static void rest(struct replica *replica, uint64_t interval)
{
	g_byte_array_set_size(replica->copy, 0);
	replica->interval = MIN(interval, LONGEST_INTERVAL);
	loop_timer_start(replica->loop, &replica->timer, replica->interval, ask, replica);
}

static bool import_cargo(struct replica *replica, GBytes *masters, GError **error)
{
	if (!replica->cargo.import(replica->cargo.context, masters, error))
		return false;
	g_autoptr(GBytes) merged = replica->cargo.export(replica->cargo.context);

	if (g_bytes_get_size(merged) && !g_bytes_equal(merged, masters)) {
		replica->offer = g_steal_pointer(&merged);
		replica->offer_serial = loop_random(replica->loop) | 1;
		replica->offer_sent = 0;
	}
	return true;
}

static void take_in(struct replica *replica, size_t admin_size, size_t cargo_size)
{
	g_autoptr(GBytes) admin = g_bytes_new_static(replica->copy->data, admin_size);
	g_autoptr(GBytes) cargo = g_bytes_new(replica->copy->data + admin_size, cargo_size);
	g_autoptr(GBytes) saved = g_bytes_new_static(replica->copy->data + admin_size + cargo_size,
						     replica->copy->len - admin_size - cargo_size);
	g_autoptr(GError) error = NULL;

	replica->copied = replica->copying;
	if (import_cargo(replica, cargo, &error) && admin_import(replica->admin, admin, &error) &&
	    saved_state_import(replica->setup.saved, saved))
		manager_know_memberships(replica->manager, MEMBERSHIPS_OF_MASTER);
	else
		journal_write(
			replica->setup.journal, JOURNAL_WARNING, "replica",
			"the master's state cannot be copied, so after a takeover hosts must register again: %s",
			error ? error->message : "it is of another version");
}

static bool is_answer(struct replica *replica, const struct mad_packet *reply)
{
	return reply && reply->length >= IB_MAD_SIZE && !mad_status(reply->data) &&
	       manager_master_lid(replica->manager);
}

static void pushed(void *context, const struct mad_packet *reply)
{
	struct replica *replica = context;

	replica->offer_sent += wire_size(REPLICA_PIECE);
	if (is_answer(replica, reply) && replica->offer_sent < g_bytes_get_size(replica->offer)) {
		ask(replica);
		return;
	}
	/* Copying afresh leads to another offer. */
	if (!is_answer(replica, reply))
		replica->copied = 0;
	g_clear_pointer(&replica->offer, g_bytes_unref);
	rest(replica, PULL_INTERVAL);
}

static void pulled(void *context, const struct mad_packet *reply)
{
	struct replica *replica = context;
	GByteArray *copy = replica->copy;

	if (!is_answer(replica, reply)) {
		replica->pkey_index = -1;
		rest(replica,
		     replica->copied ? PULL_INTERVAL : replica->interval + replica->interval / 4);
		return;
	}
	uint64_t serial = wire_get(reply->data, REPLICA_SERIAL);
	uint64_t size = wire_get(reply->data, REPLICA_SIZE);
	uint64_t admin_size = wire_get(reply->data, REPLICA_ADMIN_SIZE);
	uint64_t cargo_size = wire_get(reply->data, REPLICA_CARGO_SIZE);

	if (!copy->len)
		replica->copying = serial;
	if (serial != replica->copied && serial == replica->copying && size <= MAX_IMAGE_BYTES &&
	    admin_size + cargo_size <= size && copy->len < size) {
		add_piece(copy, reply->data);
		if (copy->len < size) {
			ask(replica);
			return;
		}
		take_in(replica, admin_size, cargo_size);
	}
	rest(replica, PULL_INTERVAL);
}

/* The master chooses where the key goes, and a standby reads no tables of the fabric. */
static uint16_t default_pkey_index(struct replica *replica)
{
	struct mad_port *port = mad_hub_port(replica->setup.hub);
	uint16_t keys[MOST_PKEYS];
	size_t count = replica->pkey_index < 0 ? port->ops->read_pkeys(port, keys, MOST_PKEYS) : 0;

	for (size_t i = 0; i < count; i++)
		if (keys[i] == (PKEY_DEFAULT | PKEY_FULL_MEMBER) ||
		    (keys[i] == PKEY_DEFAULT && replica->pkey_index < 0))
			replica->pkey_index = (int)i;
	return MAX(replica->pkey_index, 0);
}

/* For the next piece of the image, or with that of an offer. */
static void ask(void *context)
{
	struct replica *replica = context;
	const struct options *options = &manager_policy(replica->manager)->options;
	struct mad_address to = { manager_master_lid(replica->manager), 1, GSI_QKEY,
				  .sl = options->sm_sl };
	uint8_t request[IB_MAD_SIZE] = { 0 };
	GBytes *offer = replica->offer;

	if (!to.lid) {
		rest(replica, PULL_INTERVAL);
		return;
	}
	to.pkey_index = default_pkey_index(replica);
	wire_set(request, MAD_BASE_VERSION, IB_BASE_VERSION);
	wire_set(request, MAD_CLASS, CLASS_REPLICA);
	wire_set(request, MAD_CLASS_VERSION, REPLICA_CLASS_VERSION);
	wire_set(request, MAD_METHOD, offer ? METHOD_SET : METHOD_GET);
	wire_set(request, MAD_ATTRIBUTE, offer ? ATTR_REPLICA_OFFER : ATTR_REPLICA_IMAGE);
	wire_set(request, MAD_MODIFIER, offer ? replica->offer_sent : replica->copy->len);
	wire_set(request, REPLICA_OUI, OPENIB_OUI);
	wire_set(request, REPLICA_SM_KEY, options->sm_key);
	if (offer) {
		wire_set(request, REPLICA_SERIAL, replica->offer_serial);
		put_piece(request, g_bytes_get_data(offer, NULL), g_bytes_get_size(offer),
			  replica->offer_sent);
	}
	mad_hub_ask(replica->setup.hub, &replica->request, &to, request, sizeof request,
		    (struct mad_patience){ MAX(options->transaction_timeout, 1),
					   options->transaction_retries },
		    offer ? pushed : pulled, replica);
}

static void state_changed(void *context, enum sm_state state G_GNUC_UNUSED)
{
	struct replica *replica = context;

	replica->copied = replica->serial = 0;
	replica->pkey_index = -1;
	mad_request_cancel(&replica->request);
	g_clear_pointer(&replica->offer, g_bytes_unref);
	rest(replica, PULL_INTERVAL);
}

static void changed(void *replica)
{
	((struct replica *)replica)->stale = true;
}

static void published(void *replica, const struct snapshot *before, const struct snapshot *now)
{
	if (!before || before->fabric != now->fabric)
		changed(replica);
}

static GBytes *export_nothing(void *replica)
{
	return g_bytes_ref(((struct replica *)replica)->loaded);
}

static bool import_nothing(void *replica G_GNUC_UNUSED, GBytes *bytes G_GNUC_UNUSED,
			   GError **error G_GNUC_UNUSED)
{
	return true;
}

void replica_carry(struct replica *replica, struct replica_cargo cargo)
{
	replica->cargo = cargo;
}

struct replica *replica_new(const struct manager_setup *setup, struct manager *manager,
			    struct admin *admin)
{
	static const struct mad_service service = { CLASS_REPLICA, REPLICA_CLASS_VERSION,
						    .oui = OPENIB_OUI,
						    .methods = MAD_METHOD_BIT(METHOD_GET) |
							       MAD_METHOD_BIT(METHOD_SET) };
	static const struct manager_observer of_manager = { .state_changed = state_changed,
							    .published = published };
	static const struct admin_observer of_admin = { .changed = changed };
	struct replica *replica = g_new(struct replica, 1);

	*replica = (struct replica){ *setup,
				     mad_hub_port(setup->hub)->loop,
				     manager,
				     admin,
				     { export_nothing, import_nothing, replica },
				     .image = g_byte_array_new(),
				     .loaded = g_bytes_new(NULL, 0),
				     .offered = g_byte_array_new(),
				     .copy = g_byte_array_new() };
	int failure = mad_hub_join(setup->hub, &service, serve, replica);

	if (failure) {
		journal_write(
			setup->journal, JOURNAL_INFO, "replica",
			"this port will not take vendor class 0x%x (%s), so no state is shared with other Weft managers",
			CLASS_REPLICA, g_strerror(failure));
		return replica;
	}
	manager_observe(manager, &of_manager, replica);
	admin_observe(admin, &of_admin, replica);
	rest(replica, PULL_INTERVAL);
	return replica;
}

void replica_free(struct replica *replica)
{
	if (!replica)
		return;
	mad_hub_leave(replica->setup.hub, replica);
	mad_request_cancel(&replica->request);
	loop_timer_stop(replica->loop, &replica->timer);
	g_byte_array_unref(replica->image);
	g_bytes_unref(replica->loaded);
	g_byte_array_unref(replica->offered);
	g_bytes_unref(replica->offer);
	g_byte_array_unref(replica->copy);
	g_free(replica);
}
