#include "fabric/private.h"

/* Immutable but for its counts, and shared by the manager's fabric and its copies. */
struct value {
	gatomicrefcount stores;
	uint32_t hash, size;
	uint8_t data[];
};

struct held_store {
	struct {
		struct value **values; /* by port */
		uint32_t room;
	} kinds[HELD_KINDS];
	/* Value to its number of uses here. A copy builds this only if it is written to. */
	GHashTable *uses;
	GPtrArray *borrowed; /* a copy's references to its values until then */
};

static guint value_hash(const void *key)
{
	return ((const struct value *)key)->hash;
}

static gboolean value_equal(const void *a, const void *b)
{
	const struct value *x = a, *y = b;

	return x->size == y->size && memcmp(x->data, y->data, x->size) == 0;
}

static void value_unref(void *key)
{
	if (g_atomic_ref_count_dec(&((struct value *)key)->stores))
		g_free(key);
}

static struct value *value_new(const void *data, size_t size)
{
	struct value *value = g_malloc(sizeof *value + size);
	GBytes *bytes = g_bytes_new_static(data, size);

	g_atomic_ref_count_init(&value->stores);
	value->hash = g_bytes_hash(bytes);
	value->size = size;
	memcpy(value->data, data, size);
	g_bytes_unref(bytes);
	return value;
}

struct held_store *held_store_new(void)
{
	struct held_store *store = g_new0(struct held_store, 1);

	store->borrowed = g_ptr_array_new_with_free_func(value_unref);
	return store;
}

static void borrow(void *value, void *store)
{
	g_atomic_ref_count_inc(&((struct value *)value)->stores);
	g_ptr_array_add(((struct held_store *)store)->borrowed, value);
}

static void borrow_used(void *value, void *uses G_GNUC_UNUSED, void *store)
{
	borrow(value, store);
}

struct held_store *held_store_copy(const struct held_store *store)
{
	struct held_store *copy = held_store_new();

	for (int kind = 0; kind < HELD_KINDS; kind++) {
		copy->kinds[kind].room = store->kinds[kind].room;
		copy->kinds[kind].values = g_memdup2(store->kinds[kind].values,
						     store->kinds[kind].room * sizeof(void *));
	}
	if (store->uses)
		g_hash_table_foreach(store->uses, borrow_used, copy);
	else
		g_ptr_array_foreach(store->borrowed, borrow, copy);
	return copy;
}

void held_store_free(struct held_store *store)
{
	for (int kind = 0; kind < HELD_KINDS; kind++)
		g_free(store->kinds[kind].values);
	if (store->uses) {
		GHashTableIter each;
		void *value;

		g_hash_table_iter_init(&each, store->uses);
		while (g_hash_table_iter_next(&each, &value, NULL))
			value_unref(value);
		g_hash_table_unref(store->uses);
	}
	g_ptr_array_unref(store->borrowed);
	g_free(store);
}

/* Returns the stored value that equals this one. */
static struct value *use(struct held_store *store, struct value *value)
{
	void *stored, *uses;

	if (!g_hash_table_lookup_extended(store->uses, value, &stored, &uses)) {
		g_atomic_ref_count_inc(&value->stores);
		stored = value;
		uses = NULL;
	}
	g_hash_table_insert(store->uses, stored, GUINT_TO_POINTER(GPOINTER_TO_UINT(uses) + 1));
	return stored;
}

static void stop_using(struct held_store *store, struct value *value)
{
	unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(store->uses, value)) - 1;

	if (uses) {
		g_hash_table_insert(store->uses, value, GUINT_TO_POINTER(uses));
	} else {
		g_hash_table_remove(store->uses, value);
		value_unref(value);
	}
}

static void count_uses(struct held_store *store)
{
	store->uses = g_hash_table_new(value_hash, value_equal);
	for (int kind = 0; kind < HELD_KINDS; kind++)
		for (uint32_t port = 0; port < store->kinds[kind].room; port++)
			if (store->kinds[kind].values[port])
				use(store, store->kinds[kind].values[port]);
	g_ptr_array_set_size(store->borrowed, 0);
}

const uint8_t *held_get(const struct fabric *fabric, port_id port, enum held_kind kind,
			size_t *size)
{
	const struct held_store *store = fabric->private->held;
	const struct value *value =
		port < store->kinds[kind].room ? store->kinds[kind].values[port] : NULL;

	if (size)
		*size = value ? value->size : 0;
	return value ? value->data : NULL;
}

static struct value **slot_of(struct fabric *fabric, port_id port, enum held_kind kind)
{
	struct held_store *store = fabric->private->held;
	uint32_t room = store->kinds[kind].room;

	if (port >= room) {
		uint32_t wanted = fabric->port_count + fabric->port_count / 8;

		store->kinds[kind].values =
			g_renew(struct value *, store->kinds[kind].values, wanted);
		memset(store->kinds[kind].values + room, 0, (wanted - room) * sizeof(void *));
		store->kinds[kind].room = wanted;
	}
	return &store->kinds[kind].values[port];
}

void held_set(struct fabric *fabric, port_id port, enum held_kind kind, const void *data,
	      size_t size)
{
	struct held_store *store = fabric->private->held;

	if (!data && !held_get(fabric, port, kind, NULL))
		return;
	if (!store->uses)
		count_uses(store);
	struct value **slot = slot_of(fabric, port, kind), *old = *slot;

	*slot = NULL;
	if (data) {
		struct value *fresh = value_new(data, size);

		*slot = use(store, fresh);
		value_unref(fresh);
	}
	if (old)
		stop_using(store, old);
}

void held_forget_port(struct fabric *fabric, port_id port)
{
	for (int kind = 0; kind < HELD_KINDS; kind++)
		held_set(fabric, port, kind, NULL, 0);
}

int held_pkey_index(const struct fabric *fabric, port_id port, uint16_t pkey)
{
	size_t size = 0;
	const uint8_t *keys = held_get(fabric, port, HELD_PKEYS, &size);

	for (size_t index = 0; pkey && keys && index < size / sizeof pkey; index++)
		if (wire_get(keys + index * sizeof pkey, PKEY_ENTRY) == pkey)
			return (int)index;
	return -1;
}
