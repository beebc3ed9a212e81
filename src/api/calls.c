/* From a request to its route, through a queue, and back with the answer. */
#include <event2/buffer.h>
#include <event2/event.h>

#include "api/door.h"
#include "api/private.h"
#include "api/vitals.h"
#include "files/text.h"

enum { MOST_WAITING = 256, CACHE_ENTRIES = 64, CACHE_BYTES = 64 << 20 };

struct cached {
	const char *type;
	GBytes *body;
};

static const char *method_of(const struct evhttp_request *request)
{
	switch (evhttp_request_get_command(request)) {
	case EVHTTP_REQ_POST:
		return "POST";
	case EVHTTP_REQ_PUT:
		return "PUT";
	case EVHTTP_REQ_DELETE:
		return "DELETE";
	default:
		return "GET";
	}
}

static bool is_change(const struct api_route *route)
{
	return !g_str_equal(route->method, "GET");
}

static bool path_fits(char *const *pattern, char *const *segments)
{
	for (; *pattern && *segments; pattern++, segments++)
		if (**pattern == '{' ? !**segments : !g_str_equal(*pattern, *segments))
			return false;
	return !*pattern && !*segments;
}

static bool find_route(struct job *job, const char *method, const char *path, GError **error)
{
	const GArray *routes = job->call.api->routes;
	size_t length = strlen(path);
	g_autofree char *bare = g_strndup(path, length - (length > 1 && path[length - 1] == '/'));
	g_auto(GStrv) segments = g_strsplit(bare, "/", -1);
	const char *other = NULL;

	for (unsigned i = 0; i < routes->len; i++) {
		const struct served_route *served = &g_array_index(routes, struct served_route, i);

		if (!path_fits(served->segments, segments))
			continue;
		other = served->route->method;
		if (!g_str_equal(other, method))
			continue;
		job->route = served->route;
		job->call.context = served->context;
		for (char **pattern = served->segments; *pattern; pattern++)
			if (**pattern == '{') {
				g_autofree char *name =
					g_strndup(*pattern + 1, strlen(*pattern) - 2);
				g_autofree char *value = evhttp_uridecode(
					segments[pattern - served->segments], false, NULL);

				evhttp_remove_header(&job->call.arguments, name);
				evhttp_add_header(&job->call.arguments, name, value);
			}
		return true;
	}
	if (other)
		api_fail(error, API_WRONG_METHOD, "this address takes %s, not %s", other, method);
	else
		api_fail(error, API_NOT_FOUND,
			 "nothing is at %s; /api/v1/openapi.json lists what there is",
			 text_shown(path).text);
	return false;
}

static bool is_among(const struct api_parameter *parameters, const char *name)
{
	for (; parameters && parameters->name; parameters++)
		if (g_str_equal(parameters->name, name))
			return true;
	return false;
}

static bool refuse_name(const char *name, const struct api_parameter *parameters,
			const struct table_shape *list, GError **error)
{
	g_autoptr(GString) known = g_string_new(list ? " format limit match" : "");

	for (; parameters && parameters->name; parameters++)
		g_string_append_printf(known, " %s", parameters->name);
	for (unsigned i = 0; list && list->columns[i].name; i++)
		g_string_append_printf(known, " %s", list->columns[i].name);
	return error_fail(error, "\"%s\" means nothing here; there is%s%s", text_shown(name).text,
			  known->len ? ":" : " nothing to give", known->str);
}

static bool take_arguments(struct job *job, GError **error)
{
	const struct api_route *route = job->route;
	struct api_call *call = &job->call;

	if (route->list)
		call->table = table_new(route->list,
					route->traits & API_STREAM ? TABLE_EVENTS : TABLE_JSON);
	for (const struct evkeyval *each = call->arguments.tqh_first; each;
	     each = each->next.tqe_next) {
		if (is_among(route->parameters, each->key))
			continue;
		if (!route->list || !table_has_option(route->list, each->key))
			return refuse_name(each->key, route->parameters, route->list, error);
		if (!table_option(call->table, each->key, each->value, error))
			return false;
	}
	return true;
}

static bool take_body(struct job *job, GError **error)
{
	size_t size;
	const char *text = g_bytes_get_data(job->body, &size), *name;
	json_error_t failure = { 0 };
	json_t *member;

	job->call.body =
		size ? json_loadb(text, size, JSON_REJECT_DUPLICATES, &failure) : json_object();
	if (!json_is_object(job->call.body))
		return error_fail(error, "the body must be a JSON object%s%s",
				  *failure.text ? ": " : "", text_shown(failure.text).text);
	json_object_foreach(job->call.body, name, member)
		if (!is_among(job->route->body, name))
			return refuse_name(name, job->route->body, NULL, error);
	return true;
}

static int append_json(const char *text, size_t size, void *out)
{
	g_string_append_len(out, text, (ssize_t)size);
	return 0;
}

static void render(struct api_call *call, const GError *error)
{
	if (error) {
		call->status = error->domain == API_ERROR ? error->code : API_BAD_REQUEST;
		json_decref(call->json);
		call->json = json_pack("{so}", "error", report_text("%s", error->message));
		g_string_truncate(call->text, 0);
	}
	if (call->json) {
		json_dump_callback(call->json, append_json, call->text,
				   JSON_COMPACT | JSON_REAL_PRECISION(15));
		g_string_append_c(call->text, '\n');
		call->type = "application/json";
	} else if (call->table) {
		call->type = table_take(call->table, call->text);
	}
}

void job_run(struct job *job)
{
	g_autoptr(GError) error = NULL;

	if (!job->body || take_body(job, &error))
		job->route->answer(&job->call, &error);
	render(&job->call, error);
}

void job_free(struct job *job)
{
	struct api_call *call = &job->call;

	snapshot_unref(call->snapshot);
	evhttp_clear_headers(&call->arguments);
	json_decref(call->body);
	json_decref(call->json);
	table_free(call->table);
	if (call->text)
		g_string_free(call->text, true);
	g_bytes_unref(job->body);
	g_free(job->address);
	g_free(job);
}

/* A change holds the loop's lock, which a thread that is seldom run must not. */
void call_work(void *data, void *context)
{
	struct job *job = data;
	const struct api *api = context;

	if (!is_change(job->route))
		api_lower_priority();
	if (!g_atomic_int_get(&job->abandoned))
		job_run(job);
	g_async_queue_push(api->finished, job);
	event_active(api->collect, EV_TIMEOUT, 0);
}

void call_forget_answer(void *cached)
{
	g_bytes_unref(((struct cached *)cached)->body);
	g_free(cached);
}

static void remember(struct api *api, const struct job *job, GBytes *body)
{
	struct cached cached = { job->call.type, g_bytes_ref(body) };

	api->cache_bytes += g_bytes_get_size(body);
	if (api->cache_serial != job->call.snapshot->serial || api->cache_bytes > CACHE_BYTES ||
	    g_hash_table_size(api->cache) == CACHE_ENTRIES) {
		g_hash_table_remove_all(api->cache);
		api->cache_bytes = g_bytes_get_size(body);
	}
	api->cache_serial = job->call.snapshot->serial;
	g_hash_table_insert(api->cache, g_strdup(job->address), g_memdup2(&cached, sizeof cached));
}

static bool is_cacheable(const struct job *job)
{
	return job->call.status == API_OK && job->route->traits & API_CACHED && job->call.snapshot;
}

static void finish(struct job *job)
{
	g_autoptr(GBytes) body = g_string_free_to_bytes(g_steal_pointer(&job->call.text));

	if (job->client && is_cacheable(job))
		remember(job->call.api, job, body);
	if (job->client)
		client_answer(job->client, job->call.status, job->call.type, body);
	job_free(job);
}

void call_collect(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *api)
{
	for (struct job *job; (job = g_async_queue_try_pop(((struct api *)api)->finished));)
		finish(job);
}

static GThreadPool *queue_of(const struct job *job)
{
	return job->call.api->queues[is_change(job->route)	     ? QUEUE_CHANGES
				     : job->route->traits & API_SLOW ? QUEUE_SLOW
								     : QUEUE_QUICK];
}

/* A stream holds none, since it would keep an old one alive for days. */
static bool take_snapshot(struct job *job, GError **error)
{
	bool standby = vitals_standby(job->call.api->vitals);

	if (!standby && !(job->route->traits & API_STREAM))
		job->call.snapshot = manager_snapshot(job->call.parts->manager);
	return job->call.snapshot || job->route->traits & (API_EARLY | API_STREAM) ||
	       api_fail(error, API_UNAVAILABLE, "%s; `weft status` says more",
			standby ? "this manager is not the master, which alone knows the fabric"
				: "the manager has not read the fabric yet");
}

static bool prepare(struct job *job, struct evhttp_request *request, GError **error)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
	const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
	const struct api_door *door = job->client->entrance->door;

	if (evhttp_parse_query_str(query ? query : "", &job->call.arguments)) {
		error_fail(error, "the query must be NAME=VALUE pairs, joined by &");
		return false;
	}
	if (!find_route(job, method_of(request), path ? path : "", error))
		return false;
	enum api_right needed = is_change(job->route)		  ? API_MAY_CHANGE
				: job->route->traits & API_PUBLIC ? API_MAY_KNOCK
								  : API_MAY_READ;

	if (door && job->route->traits & API_LOCAL)
		return api_fail(error, API_FORBIDDEN, "this is served on the control socket only");
	if ((door && !api_door_admits(door, request, needed, error)) || !take_arguments(job, error))
		return false;
	if (is_change(job->route)) {
		struct evbuffer *input = evhttp_request_get_input_buffer(request);

		job->body = g_bytes_new(evbuffer_pullup(input, -1), evbuffer_get_length(input));
	}
	job->call.type = job->route->type ? job->route->type : "application/json";
	if (!take_snapshot(job, error))
		return false;
	return g_thread_pool_unprocessed(queue_of(job)) < MOST_WAITING ||
	       api_fail(error, API_UNAVAILABLE, "too many requests are waiting; try again later");
}

static void begin_stream(struct job *job, struct evhttp_request *request)
{
	const char *last =
		evhttp_find_header(evhttp_request_get_input_headers(request), "Last-Event-ID");

	if (last)
		text_parse_number(last, UINT64_MAX, &job->call.cursor);
	job_run(job);
	if (job->call.status == API_OK && evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		client_stream(job->client);
	else
		finish(job);
}

void call_receive(struct evhttp_request *request, void *entrance)
{
	struct api *api = ((struct entrance *)entrance)->api;
	struct job *job = g_new(struct job, 1);
	g_autoptr(GError) error = NULL;

	*job = (struct job){ { api, &api->parts, .text = g_string_new(NULL), .status = API_OK },
			     .address = g_strdup(evhttp_request_get_uri(request)),
			     .client = client_of(entrance, request) };
	job->client->job = job;
	if (!prepare(job, request, &error)) {
		render(&job->call, error);
		finish(job);
		return;
	}
	const struct cached *cached =
		is_cacheable(job) && api->cache_serial == job->call.snapshot->serial
			? g_hash_table_lookup(api->cache, job->address)
			: NULL;

	if (cached) {
		client_answer(job->client, API_OK, cached->type, cached->body);
		job_free(job);
	} else if (job->route->traits & API_STREAM) {
		begin_stream(job, request);
	} else {
		g_thread_pool_push(queue_of(job), job, NULL);
	}
}
