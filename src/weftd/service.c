#include "weftd/service.h"

#include "api/door.h"
#include "api/executive.h"
#include "api/overlay.h"
#include "weftd/keeper.h"

bool service_prepare(struct daemon *daemon, const struct options *options, GError **error)
{
	g_autofree char *path =
		g_build_filename(keeper_folder(daemon->keeper), "weft-partitions.json", NULL);
	struct api_door_setup setup = {
		options->http_listen,		options->http_hosts,
		options->http_token_file,	options->http_read_token_file,
		options->http_certificate_file, options->http_key_file
	};

	daemon->overlay = overlay_open(path, error);
	if (daemon->overlay && setup.listen)
		daemon->door = api_door_open(&setup, error);
	if (daemon->overlay && (daemon->door || !setup.listen))
		return true;
	daemon->exit_code = EXIT_BAD_INPUT;
	return false;
}

static void tell_out_of_band(void *context, const uint8_t *notice, size_t size)
{
	const struct daemon *daemon = context;

	if (daemon->executive)
		executive_tell(daemon->executive, daemon->dialect, notice, size);
}

/* Only now has opafm.xml been read. The manager has not yet written anything. */
static void open_out_of_band(void *context, enum dialect dialect G_GNUC_UNUSED)
{
	static const struct admin_observer observer = { .notice = tell_out_of_band };
	struct daemon *daemon = context;
	const struct options *options = &manager_policy(daemon->manager)->options;
	g_autoptr(GError) error = NULL;

	if (!options->oob_listen || !daemon->api || daemon->executive)
		return;
	daemon->executive = executive_open(daemon->api, daemon->pa, options, &error);
	if (!daemon->executive)
		daemon_refuse(daemon, error);
	admin_observe(daemon->admin, &observer, daemon);
}

void service_start(struct daemon *daemon)
{
	static const struct manager_observer observer = { .identified = open_out_of_band };
	g_autofree char *path = api_socket_path(daemon->port->guid);
	g_autoptr(GError) error = NULL;

	if (daemon->line->once)
		return;
	daemon->api = api_new(&(struct api_parts){ daemon->port, daemon->manager, daemon->admin,
						   daemon->journal, daemon->overlay,
						   daemon->counters, daemon->line });
	if (!api_listen_locally(daemon->api, path, &error))
		journal_write(daemon->journal, JOURNAL_WARNING, "api",
			      "there is no control socket: %s. WEFT_SOCKET names another place",
			      error->message);
	if (daemon->door) {
		journal_write(daemon->journal, JOURNAL_INFO, "api", "serving the API at %s",
			      api_door_url(daemon->door));
		api_listen(daemon->api, g_steal_pointer(&daemon->door));
	}
	loop_enter(daemon->loop);
	manager_observe(daemon->manager, &observer, daemon);
	loop_leave(daemon->loop);
	api_start(daemon->api);
}

void service_stop(struct daemon *daemon)
{
	loop_enter(daemon->loop);
	struct api *api = g_steal_pointer(&daemon->api);

	daemon->executive = NULL;
	loop_leave(daemon->loop);
	api_free(api);
	api_door_free(daemon->door);
}
