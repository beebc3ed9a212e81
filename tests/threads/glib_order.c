/*
 * GLib's locks and counts use futexes and atomics that ThreadSanitizer cannot see. The linker sends
 * our calls through these, which tell it of the order that each call makes between threads.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	__real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_mutex_unlock(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end)
{
	__tsan_release(mutex);
	gboolean signalled = __real_g_cond_wait_until(condition, mutex, end);

	__tsan_acquire(mutex);
	return signalled;
}

WRAP(gboolean, g_once_init_enter, volatile void *place)
{
	gboolean first = (__real_g_once_init_enter)(place);

	__tsan_acquire((void *)place);
	return first;
}

WRAP(void, g_once_init_leave, volatile void *place, gsize value)
{
	__tsan_release((void *)place);
	(__real_g_once_init_leave)(place, value);
}

WRAP(gboolean, g_atomic_ref_count_dec, gatomicrefcount *count)
{
	__tsan_release(count);
	gboolean last = __real_g_atomic_ref_count_dec(count);

	if (last)
		__tsan_acquire(count);
	return last;
}

WRAP(gboolean, g_atomic_ref_count_compare, gatomicrefcount *count, gint value)
{
	gboolean equal = __real_g_atomic_ref_count_compare(count, value);

	__tsan_acquire(count);
	return equal;
}

static _Thread_local GDestroyNotify clearing;

static void clear_box(void *box)
{
	__tsan_acquire(box);
	if (clearing)
		clearing(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
	clearing = clear;
	__tsan_release(box);
	__real_g_atomic_rc_box_release_full(box, clear_box);
}

WRAP(void, g_atomic_rc_box_release, void *box)
{
	__wrap_g_atomic_rc_box_release_full(box, NULL);
}

/* These do not tell which call was the last, so each counts as if it were. */
#define WRAP_UNREF(name)                \
	WRAP(void, name, void *object)  \
	{                               \
		__tsan_release(object); \
		__tsan_acquire(object); \
		__real_##name(object);  \
	}

WRAP_UNREF(g_bytes_unref)
WRAP_UNREF(g_ptr_array_unref)

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
	__tsan_release(item);
	__real_g_async_queue_push(queue, item);
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
	void *item = __real_g_async_queue_try_pop(queue);

	__tsan_acquire(item);
	return item;
}

struct worker {
	GFunc work;
	void *context;
};

static void run_worker(void *item, void *context)
{
	struct worker *worker = context;

	__tsan_acquire(item);
	worker->work(item, worker->context);
	__tsan_release(worker);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc work, void *context, gint threads, gboolean exclusive,
     GError **error)
{
	struct worker *worker = g_memdup2(&(struct worker){ work, context }, sizeof *worker);

	return __real_g_thread_pool_new(run_worker, worker, threads, exclusive, error);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **error)
{
	__tsan_release(item);
	return __real_g_thread_pool_push(pool, item, error);
}

/* The pool's last thread frees it, in an order that only GLib knows. */
__attribute__((no_sanitize("thread"), noinline)) static struct worker *
worker_of(const GThreadPool *pool)
{
	return pool->user_data;
}

WRAP(void, g_thread_pool_free, GThreadPool *pool, gboolean at_once, gboolean wait)
{
	struct worker *worker = worker_of(pool);

	__real_g_thread_pool_free(pool, at_once, wait);
	__tsan_acquire(worker);
	if (wait)
		g_free(worker);
}

/* A pool frees the nodes of its queue under a lock of its own. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
	return "race:^g_queue_pop_tail$\n";
}
