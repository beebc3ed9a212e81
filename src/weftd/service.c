#include "weftd/service.h"

#include "api/api.h"
#include "api/door.h"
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

void service_start(struct daemon *daemon)
{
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
	api_start(daemon->api);
}
