/* What weftd serves on sockets: the API's handlers, and the out-of-band port. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "api/executive.h"
#include "api/overlay.h"
#include "api/private.h"
#include "fuzz.h"
#include "site.h"
#include "wire/executive.h"
#include "wire/opa_pa.h"

static struct site site;
static struct sockaddr_in out_of_band = { AF_INET };

static void open_out_of_band(struct api *api)
{
	static const char announcement[] = "serving out of band at 127.0.0.1:";

	g_assert(executive_open(api, site.pa, &(struct options){ .oob_listen = "0" }, NULL));
	const char *port = strstr(site.rig->first.log->str, announcement) + strlen(announcement);

	out_of_band.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	out_of_band.sin_port = htons(strtol(port, NULL, 10));
}

static void pass_time(uint64_t duration)
{
	loop_enter(site.rig->loop);
	site_run(&site, duration);
	loop_leave(site.rig->loop);
}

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
	overlay_attach(overlay, station->port->loop, station->manager, station->journal);
	api = api_new(&(struct api_parts){ station->port, station->manager, station->admin,
					   station->journal, overlay, site.counters });
	g_assert(api_listen_locally(api, fuzz_path("socket"), NULL));
	open_out_of_band(api);
	api_start(api);
	return api;
}

/* An input is "METHOD TARGET", a newline and a body. */
static void run_http(const struct target *target, const uint8_t *data, size_t size)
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
	pass_time(100 * MILLISECONDS);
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

static void sow_http(const struct target *target)
{
	const GArray *routes = serving(target->dialect)->routes;

	for (unsigned i = 0; i < routes->len; i++)
		sow_route(g_array_index(routes, struct served_route, i).route);
}

/* False if the server hangs up instead. Its answer may need the loop, which only we turn. */
static bool await_reply(int fd)
{
	static uint8_t rest[1 << 20];
	uint8_t header[EXECUTIVE_HEADER_SIZE];

	for (int wait_ms = 0; !poll(&(struct pollfd){ fd, POLLIN }, 1, wait_ms); wait_ms = 1)
		pass_time(MILLISECONDS);
	if (recv(fd, header, sizeof header, MSG_WAITALL) != sizeof header)
		return false;
	ssize_t length = (ssize_t)(executive_frame_length(header, sizeof rest) - sizeof header);

	g_assert(length > 0 && recv(fd, rest, length, MSG_WAITALL) == length);
	return true;
}

/* An input is all that a client sends. Each whole frame must draw a reply or a hang-up. */
static void run_frames(const struct target *target, const uint8_t *data, size_t size)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	serving(target->dialect);
	/* Closed connections would otherwise use up the ports. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ true }, sizeof(struct linger));
	g_assert(!connect(fd, &out_of_band, sizeof out_of_band));
	send(fd, data, size, MSG_NOSIGNAL);
	for (size_t whole; size >= EXECUTIVE_HEADER_SIZE &&
			   (whole = executive_frame_length(data, size)) && await_reply(fd);
	     size -= whole)
		data += whole;
	close(fd);
}

/* Pairs of frames, since a request that waits behind another takes its own path. */
static void sow_frames(const struct target *target)
{
	static const struct {
		uint8_t mad_class, method, attribute;
	} requests[] = {
		{ CLASS_SA, METHOD_GET, ATTR_CLASS_PORT_INFO },
		{ CLASS_SA, METHOD_GET_TABLE, SA_NODE },
		{ CLASS_SA, METHOD_GET_TABLE, SA_PATH },
		{ CLASS_SA, METHOD_SET, SA_SERVICE },
		{ CLASS_OPA_PA, METHOD_GET, ATTR_CLASS_PORT_INFO },
		{ CLASS_OPA_PA, METHOD_GET_TABLE, PA_GROUP_LIST },
	};
	uint8_t frames[2][EXECUTIVE_HEADER_SIZE + IB_MAD_SIZE] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		uint8_t *frame = frames[i % 2], *mad = frame + EXECUTIVE_HEADER_SIZE;

		executive_begin(frame, IB_MAD_SIZE, 0);
		sa_begin(mad, requests[i].attribute == SA_PATH ? DIALECT_IB : target->dialect,
			 requests[i].method, requests[i].attribute, 0);
		wire_set(mad, MAD_CLASS, requests[i].mad_class);
		fuzz_seed(frames, sizeof frames);
	}
}

const struct target service_targets[] = {
	{ "http", run_http, sow_http },
	{ "out-of-band", run_frames, sow_frames, .dialect = DIALECT_OPA },
	{ 0 },
};
