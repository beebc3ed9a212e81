#include "weft/sim/attach.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "fabric/error.h"
#include "sim/server/protocol.h"

#define PRELOAD_NAME "libweft-sim.so"

char *attach_find_preload(GError **error)
{
	static const char *const places[] = { "../lib/" PRELOAD_NAME,
					      WEFT_PRELOAD_FOLDER "/" PRELOAD_NAME };
	g_autofree char *program = g_file_read_link("/proc/self/exe", error);

	if (!program)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(program);

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_canonicalize_filename(places[i], folder);

		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
			continue;
		/* The loader would skip it with a warning, and the program would find real devices.
		 */
		if (!strpbrk(path, " :"))
			return g_steal_pointer(&path);
		error_fail(error,
			   "LD_PRELOAD cannot name %s; move Weft to a path with no space or colon",
			   path);
		return NULL;
	}
	error_fail(error, "cannot find %s/%s; build or install it", folder, places[1]);
	return NULL;
}

/* A manager on a simulated node must not write over the state of this machine's own. */
static char **with_own_state(char **environment, const struct attachment *attachment,
			     const char *node)
{
	static const char *const variables[] = { "OSM_CACHE_DIR", "OSM_TMP_DIR" };
	g_autofree char *top = g_path_get_dirname(attachment->socket);
	g_autofree char *folder = g_build_filename(top, node, NULL);

	mkdir(folder, 0700);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		const char *chosen = g_getenv(variables[i]);

		if (attachment->is_manager || !chosen || g_str_has_prefix(chosen, top))
			environment = g_environ_setenv(environment, variables[i], folder, TRUE);
	}
	return environment;
}

char **attach_environment(const struct attachment *attachment, GError **error)
{
	g_autofree char *preload = attach_find_preload(error);
	const char *others = g_getenv("LD_PRELOAD");

	if (!preload)
		return NULL;
	g_autofree char *node = g_strdup_printf("0x%016" PRIx64, attachment->node_guid);
	g_autofree char *all = others && *others ? g_strjoin(":", others, preload, NULL) : NULL;
	char **environment = with_own_state(g_get_environ(), attachment, node);

	if (!others || !strstr(others, preload))
		environment =
			g_environ_setenv(environment, "LD_PRELOAD", all ? all : preload, TRUE);
	environment = g_environ_setenv(environment, SIM_SOCKET_VARIABLE, attachment->socket, TRUE);
	environment = g_environ_setenv(environment, SIM_NODE_VARIABLE, node, TRUE);
	return g_environ_setenv(environment, "WEFT_SOCKET", attachment->manager_socket, TRUE);
}
