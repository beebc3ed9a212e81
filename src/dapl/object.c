/* The pools of objects, the checking of handles, and the calls that take any handle. */
#include "dapl/object.h"

/* The registry exports this, but does not declare it. It converts in either direction. */
DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *converted);

enum { QUARANTINE = 1024, LOWEST_POINTER = 1 << 16 };

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	struct objects objects;
	size_t count;
} pools[KINDS];

static struct object *take(DAT_HANDLE_TYPE kind, size_t size)
{
	struct object *object = NULL;

	pthread_mutex_lock(&pools_lock);
	if (pools[kind].count > QUARANTINE) {
		object = TAILQ_FIRST(&pools[kind].objects);
		TAILQ_REMOVE(&pools[kind].objects, object, place);
		pools[kind].count--;
	}
	pthread_mutex_unlock(&pools_lock);
	if (object)
		memset(object + 1, 0, size - sizeof *object);
	else if ((object = calloc(1, size)))
		pthread_cond_init(&object->changed, NULL);
	return object;
}

void *object_new(struct adapter *adapter, DAT_HANDLE_TYPE kind, size_t size)
{
	struct object *object =
		adapter && adapter->counts[kind] == MAX_OBJECTS ? NULL : take(kind, size);

	if (!object)
		return NULL;
	object->self = object;
	object->adapter = adapter ?: (struct adapter *)object;
	object->context.as_64 = 0;
	object->users = object->waiters = 0;
	if (adapter) {
		object->table = adapter->base.table;
		TAILQ_INSERT_TAIL(&adapter->objects[kind], object, place);
		adapter->counts[kind]++;
	}
	object->kind = kind;
	return object;
}

void object_free(struct object *object)
{
	int kind = object->kind;

	if (kind != DAT_HANDLE_TYPE_IA) {
		TAILQ_REMOVE(&object->adapter->objects[kind], object, place);
		object->adapter->counts[kind]--;
	}
	object->kind = KIND_FREE;
	object->generation++;
	pthread_cond_broadcast(&object->changed);
	pthread_mutex_lock(&pools_lock);
	if (!pools[kind].count++)
		TAILQ_INIT(&pools[kind].objects);
	TAILQ_INSERT_TAIL(&pools[kind].objects, object, place);
	pthread_mutex_unlock(&pools_lock);
}

bool object_is(const struct object *object, int kind)
{
	return (uintptr_t)object >= LOWEST_POINTER && object->self == object &&
	       (object->kind == kind || (kind == KIND_ANY && object->kind != KIND_FREE));
}

void *object_find(const struct adapter *adapter, DAT_HANDLE handle, int kind)
{
	struct object *object = handle;

	return object_is(object, kind) && object->adapter == adapter ? object : NULL;
}

void adapter_lock(struct adapter *adapter)
{
	if (!pthread_mutex_trylock(&adapter->lock))
		return;
	adapter->contenders++;
	pthread_mutex_lock(&adapter->lock);
	adapter->contenders--;
}

void *object_enter(DAT_HANDLE handle, int kind, struct adapter **held)
{
	/* Calls that do not pass through the registry bring the program's form of the handle. */
	if (kind == DAT_HANDLE_TYPE_IA && (uintptr_t)handle < LOWEST_POINTER &&
	    dats_get_ia_handle(handle, &handle) != DAT_SUCCESS)
		return NULL;
	if (!object_is(handle, kind))
		return NULL;
	struct adapter *adapter = ((struct object *)handle)->adapter;

	adapter_lock(adapter);
	if (!object_find(adapter, handle, kind)) {
		pthread_mutex_unlock(&adapter->lock);
		return NULL;
	}
	*held = adapter;
	return handle;
}

DAT_RETURN object_invalid(int kind)
{
	static const DAT_RETURN_SUBTYPE subtypes[] = {
		[DAT_HANDLE_TYPE_CR] = DAT_INVALID_HANDLE_CR,
		[DAT_HANDLE_TYPE_EP] = DAT_INVALID_HANDLE_EP,
		[DAT_HANDLE_TYPE_EVD] = DAT_INVALID_HANDLE1,
		[DAT_HANDLE_TYPE_IA] = DAT_INVALID_HANDLE_IA,
		[DAT_HANDLE_TYPE_LMR] = DAT_INVALID_HANDLE_LMR,
		[DAT_HANDLE_TYPE_PSP] = DAT_INVALID_HANDLE_PSP,
		[DAT_HANDLE_TYPE_PZ] = DAT_INVALID_HANDLE_PZ,
		[DAT_HANDLE_TYPE_RMR] = DAT_INVALID_HANDLE_RMR,
		[DAT_HANDLE_TYPE_RSP] = DAT_INVALID_HANDLE_RSP,
		[DAT_HANDLE_TYPE_CNO] = DAT_INVALID_HANDLE_CNO,
		[DAT_HANDLE_TYPE_SRQ] = DAT_INVALID_HANDLE_SRQ,
		[DAT_HANDLE_TYPE_CSP] = DAT_INVALID_HANDLE_CSP,
		[KIND_ANY] = DAT_INVALID_HANDLE1,
	};

	return BAD_HANDLE(subtypes[kind]);
}

void object_use(void *object, int change)
{
	if (object)
		((struct object *)object)->users += change;
}

DAT_IA_HANDLE adapter_handle(struct adapter *adapter)
{
	DAT_IA_HANDLE handle;

	return dats_get_ia_handle(adapter, &handle) == DAT_SUCCESS ? handle : adapter;
}

DAT_RETURN dapl_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context)
{
	ENTER(object, object, handle, KIND_ANY);
	object->context = context;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT *context)
{
	ENTER(object, object, handle, KIND_ANY);
	if (!context)
		return BAD_ARGUMENT(2);
	*context = object->context;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	ENTER(object, object, handle, KIND_ANY);
	if (!type)
		return BAD_ARGUMENT(2);
	*type = object->kind;
	return DAT_SUCCESS;
}
