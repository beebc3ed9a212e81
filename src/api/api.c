/* The server's life, and its control socket. */
#include <errno.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "api/counter_routes.h"
#include "api/door.h"
#include "api/executive.h"
#include "api/page.h"
#include "api/private.h"
#include "api/vitals.h"
#include "fabric/error.h"

enum { LOW_PRIORITY = 10 };

static const struct api_route *const built_in[] = {
	status_routes,	 list_routes,	 event_routes,	metrics_routes,
	question_routes, drain_routes,	 export_routes, partition_routes,
	openapi_routes,	 counter_routes, page_routes,	map_routes,
};

void api_lower_priority(void)
{
	static _Thread_local bool lowered;

	/* On Linux, a priority belongs to a thread. */
	if (!lowered)
		setpriority(PRIO_PROCESS, gettid(),
			    getpriority(PRIO_PROCESS, gettid()) + LOW_PRIORITY);
	lowered = true;
}

static void clear_route(void *served)
{
	g_strfreev(((struct served_route *)served)->segments);
}

void api_add_routes(struct api *api, const struct api_route *routes, void *context)
{
	for (const struct api_route *route = routes; route->path; route++) {
		struct served_route served = { route, context, g_strsplit(route->path, "/", -1) };

		g_array_append_val(api->routes, served);
	}
}

void api_add_metrics(struct api *api, api_metrics_fn *write, void *context)
{
	g_array_append_val(api->metrics, ((struct metrics_source){ write, context }));
}

struct api *api_new(const struct api_parts *parts)
{
	struct api *api = g_new0(struct api, 1);

	evthread_use_pthreads();
	api->parts = *parts;
	api->routes = g_array_new(false, false, sizeof(struct served_route));
	g_array_set_clear_func(api->routes, clear_route);
	api->metrics = g_array_new(false, false, sizeof(struct metrics_source));
	api->vitals = vitals_cache_new(&api->parts);
	for (unsigned i = 0; i < API_QUEUES; i++)
		api->queues[i] = g_thread_pool_new(call_work, api, 1, true, NULL);
	api->finished = g_async_queue_new();
	api->base = event_base_new();
	api->collect = event_new(api->base, -1, 0, call_collect, api);
	api->entrances = g_ptr_array_new_with_free_func(entrance_free);
	api->cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, call_forget_answer);
	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		api_add_routes(api, built_in[i], NULL);
	api_add_metrics(api, counter_metrics, parts->counters);
	return api;
}

static void *serve(void *context)
{
	const struct api *api = context;

	api_lower_priority();
	event_base_loop(api->base, EVLOOP_NO_EXIT_ON_EMPTY);
	return NULL;
}

void api_start(struct api *api)
{
	api->thread = g_thread_new("api", serve, api);
}

void api_free(struct api *api)
{
	if (!api)
		return;
	if (api->thread) {
		event_base_loopexit(api->base, NULL);
		g_thread_join(api->thread);
	}
	executive_free(api->executive);
	g_ptr_array_unref(api->entrances);
	for (unsigned i = 0; i < API_QUEUES; i++)
		g_thread_pool_free(api->queues[i], false, true);
	call_collect(-1, 0, api);
	g_async_queue_unref(api->finished);
	vitals_cache_free(api->vitals);
	event_free(api->collect);
	event_base_free(api->base);
	g_hash_table_unref(api->cache);
	g_array_unref(api->metrics);
	g_array_unref(api->routes);
	g_free(api);
}

void api_listen(struct api *api, struct api_door *door)
{
	g_ptr_array_add(api->entrances, entrance_new(api, api_door_take_socket(door), door));
}

char *api_socket_path(uint64_t port_guid)
{
	const char *given = g_getenv(API_SOCKET_VARIABLE);

	return given && *given
		       ? g_strdup(given)
		       : g_strdup_printf(API_SOCKET_FOLDER "/0x%016" PRIx64 ".sock", port_guid);
}

static int local_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool clear_place(const struct sockaddr_un *address, GError **error)
{
	struct stat file;

	if (lstat(address->sun_path, &file))
		return true;
	if (!S_ISSOCK(file.st_mode))
		return error_fail(error, "%s is there already, and is not a socket",
				  address->sun_path);
	int probe = local_socket();
	bool stale = connect(probe, address, sizeof *address) && errno == ECONNREFUSED;

	close(probe);
	if (!stale)
		return error_fail(error, "another program is listening on %s", address->sun_path);
	unlink(address->sun_path);
	return true;
}

bool api_listen_locally(struct api *api, const char *path, GError **error)
{
	struct sockaddr_un address = { AF_UNIX };
	g_autofree char *folder = g_path_get_dirname(path);

	if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
		return error_fail(error, "%s is too long for a socket, which may have %zu bytes",
				  path, sizeof address.sun_path - 1);
	if (g_mkdir_with_parents(folder, 0755))
		return error_fail(error, "cannot make %s: %s", folder, g_strerror(errno));
	if (!clear_place(&address, error))
		return false;
	int fd = local_socket();

	/* Nobody can connect before listen(), and by then only the owner may. */
	if (fd < 0 || bind(fd, &address, sizeof address) || chmod(path, 0600) ||
	    listen(fd, SOMAXCONN)) {
		error_fail(error, "cannot listen on %s: %s", path, g_strerror(errno));
		close(fd);
		return false;
	}
	struct entrance *entrance = entrance_new(api, fd, NULL);

	entrance->path = g_strdup(path);
	g_ptr_array_add(api->entrances, entrance);
	return true;
}
