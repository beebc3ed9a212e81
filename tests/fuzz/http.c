/* The API's handlers, through the control socket. An input is "METHOD TARGET", a newline and a
 * body. */
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "api/overlay.h"
#include "api/private.h"
#include "fuzz.h"
#include "site.h"

static struct site site;

static struct api *serving(enum dialect dialect)
{
	static struct api *api;

	if (api)
		return api;
	site = site_new(dialect);
	site_run(&site, 12 * SECONDS);
	struct station *station = &site.rig->first;
	struct overlay *overlay = overlay_open(NULL, NULL);

	policy_unref(overlay_rebase(overlay, manager_policy(station->manager)));
	api = api_new(&(struct api_parts){ station->port, station->manager, station->admin,
					   station->journal, overlay, site.counters });
	g_assert(api_listen_locally(api, fuzz_path("socket"), NULL));
	api_start(api);
	return api;
}

static void run(const struct target *target, const uint8_t *data, size_t size)
{
	g_autofree char *input = g_strndup((const char *)data, size);
	struct sockaddr_un address = { AF_UNIX };
	char first;

	/* That route opens whichever files the request names. */
	if (!size || strstr(input, "reload"))
		return;
	char *body = strchrnul(input, '\n');

	serving(target->dialect);
	if (*body)
		*body++ = '\0';
	g_autofree char *request = g_strdup_printf("%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
						   input, strlen(body), body);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	g_strlcpy(address.sun_path, fuzz_path("socket"), sizeof address.sun_path);
	g_assert(!connect(fd, &address, sizeof address));
	/* The answer has been made by the time that it begins. */
	if (send(fd, request, strlen(request), MSG_NOSIGNAL) > 0)
		recv(fd, &first, 1, 0);
	close(fd);
	loop_enter(site.rig->loop);
	site_run(&site, 100 * MILLISECONDS);
	loop_leave(site.rig->loop);
}

/* Each route with no argument, and with each of them set to each kind of value. */
static void sow_route(const struct api_route *route)
{
	static const char *const values[] = { "1", "leaf000:3", "node00003", "csv" };
	static const char body[] =
		"{\"pkey\":\"0x21\",\"guids\":[\"0002c90300000031\"],\"membership\":\"full\"}";
	g_autoptr(GString) path = g_string_new(route->path);

	g_string_replace(path, "{target}", "leaf000:3", 1);
	g_string_replace(path, "{pkey}", "0x21", 1);
	g_string_replace(path, "{format}", "slurm", 1);
	g_autofree char *plain =
		g_strdup_printf("%s %s\n%s", route->method, path->str, route->body ? body : "");

	fuzz_seed(plain, strlen(plain));
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		g_autoptr(GString) line = g_string_new(NULL);
		g_autoptr(GString) members = g_string_new(NULL);

		g_string_printf(line, "%s %s?", route->method, path->str);
		for (const struct api_parameter *each = route->parameters; each && each->name;
		     each++)
			g_string_append_printf(line, "%s=%s&", each->name, values[i]);
		if (route->list)
			g_string_append_printf(line, "%s=%s&format=csv&limit=3",
					       route->list->columns[i].name, values[i]);
		for (const struct api_parameter *each = route->body; each && each->name; each++)
			g_string_append_printf(members,
					       g_str_equal(each->type, "array") ? ",\"%s\":[\"%s\"]"
					       : g_str_equal(each->type, "boolean")
						       ? ",\"%s\":true"
						       : ",\"%s\":\"%s\"",
					       each->name, values[i]);
		g_string_append_printf(line, "\n{%s}", members->str + !!members->len);
		fuzz_seed(line->str, line->len);
	}
}

static void sow(const struct target *target)
{
	const GArray *routes = serving(target->dialect)->routes;

	for (unsigned i = 0; i < routes->len; i++)
		sow_route(g_array_index(routes, struct served_route, i).route);
}

const struct target http_targets[] = { { "http", run, sow }, { 0 } };
