/*
 * A node's sysfs, as real files, so that shells can enter and list it. It is made when a program
 * first looks, and brought up to date each time one looks again.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <rdma/ib_user_mad.h>
#include <unistd.h>

#include "sim/ib/ib.h"
#include "sim/server/private.h"

struct tree {
	char *root;
	GHashTable *written; /* each file's text, by its path */
	int error;
	struct sim_view views[]; /* as last written, by umad number */
};

void sysfs_tree_free(void *pointer)
{
	struct tree *tree = pointer;

	g_hash_table_unref(tree->written);
	g_free(tree->root);
	g_free(tree);
}

/* In place and never empty, since a program may be reading it. */
static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 && errno == ENOENT) {
		g_autofree char *folder = g_path_get_dirname(path);

		g_mkdir_with_parents(folder, 0700);
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	}
	if (fd < 0)
		return errno;
	int error = write(fd, text, strlen(text)) < 0 || ftruncate(fd, strlen(text)) ? errno : 0;

	close(fd);
	return error;
}

G_GNUC_PRINTF(4, 5)
static void put(struct tree *tree, const char *folder, const char *name, const char *format, ...)
{
	g_autofree char *path = g_strconcat(tree->root, folder, "/", name, NULL);
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);

	va_end(values);
	if (tree->error || !g_strcmp0(g_hash_table_lookup(tree->written, path), text))
		return;
	tree->error = write_file(path, text);
	if (!tree->error)
		g_hash_table_replace(tree->written, g_steal_pointer(&path), g_steal_pointer(&text));
}

#define GUID_FORMAT "%04x:%04x:%04x:%04x"
#define GUID_PARTS(guid)                                                              \
	(uint16_t)((guid) >> 48), (uint16_t)((guid) >> 32), (uint16_t)((guid) >> 16), \
		(uint16_t)(guid)

static void put_device(struct tree *tree, const struct sim_view *view)
{
	static const char *const types[] = {
		[NODE_ADAPTER] = "CA", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};
	g_autofree char *folder = g_strconcat("/sys/class/infiniband/", view->device, NULL);

	put(tree, folder, "node_type", "%u: %s\n", view->node_type, types[view->node_type]);
	put(tree, folder, "node_guid", GUID_FORMAT "\n", GUID_PARTS(view->node_guid));
	put(tree, folder, "sys_image_guid", GUID_FORMAT "\n", GUID_PARTS(view->system_guid));
	put(tree, folder, "node_desc", "%s\n", view->description);
	put(tree, folder, "fw_ver", WEFT_VERSION "\n");
	put(tree, folder, "hw_rev", "%x\n", view->revision);
	if (view->vendor_id == MELLANOX_VENDOR)
		put(tree, folder, "hca_type", "MT%u\n", view->device_id);
	put(tree, folder, "board_id", "WEFT_SIMULATOR\n");
}

static void put_tables(struct tree *tree, const char *folder, const struct sim_view *view)
{
	char name[32];

	for (unsigned i = 0; i < view->pkey_count; i++) {
		g_snprintf(name, sizeof name, "pkeys/%u", i);
		put(tree, folder, name, "0x%04x\n", view->pkeys[i]);
	}
	for (unsigned i = 0; i < view->gid_count; i++) {
		g_snprintf(name, sizeof name, "gids/%u", i);
		put(tree, folder, name, GUID_FORMAT ":" GUID_FORMAT "\n", GUID_PARTS(view->prefix),
		    GUID_PARTS(view->guids[i]));
	}
}

static void put_port(struct tree *tree, const struct sim_view *view)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	static const char *const physical[] = {
		"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp"
	};
	g_autofree char *folder = g_strdup_printf("/sys/class/infiniband/%s/ports/%u", view->device,
						  view->port_number);
	uint32_t mbps = link_mbps(view->link);

	put(tree, folder, "state", "%u: %s\n", view->state, states[view->state]);
	put(tree, folder, "phys_state", "%u: %s\n", view->physical_state,
	    physical[view->physical_state < G_N_ELEMENTS(physical) ? view->physical_state : 0]);
	put(tree, folder, "lid", "0x%x\n", view->lid);
	put(tree, folder, "lid_mask_count", "%u\n", view->lmc);
	put(tree, folder, "sm_lid", "0x%x\n", view->sm_lid);
	put(tree, folder, "sm_sl", "%u\n", view->sm_sl);
	put(tree, folder, "cap_mask", "0x%08x\n", view->capabilities);
	put(tree, folder, "rate", "%u%s Gb/sec (%uX %s)\n", mbps / 1000, mbps % 1000 ? ".5" : "",
	    view->link.width, link_speed_name(view->link.speed));
	put(tree, folder, "link_layer", view->ethernet ? "Ethernet\n" : "InfiniBand\n");
	put_tables(tree, folder, view);
}

static void put_character_devices(struct tree *tree, unsigned number, const struct sim_view *view)
{
	static const char *const kinds[] = { "umad", "issm" };

	put(tree, "/sys/class/infiniband_mad", "abi_version", "%d\n", IB_USER_MAD_ABI_VERSION);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autofree char *name = g_strdup_printf("%s%u", kinds[i], number);
		g_autofree char *folder = g_strconcat("/sys/class/infiniband_mad/", name, NULL);

		put(tree, folder, "ibdev", "%s\n", view->device);
		put(tree, folder, "port", "%u\n", view->port_number);
		put(tree, "/dev/infiniband", name, "\n");
	}
}

int sysfs_serve(struct client *client, const struct sim_request_message *request G_GNUC_UNUSED)
{
	struct sim_server *server = client->server;
	unsigned ports = node_end_port_count(server, client->node);
	unsigned count = ports * node_device_count(server);
	struct tree *tree = g_hash_table_lookup(server->trees, GUINT_TO_POINTER(client->node));
	struct sim_reply reply = { 0 };
	struct sim_view view;

	if (!tree) {
		tree = g_malloc0(sizeof *tree + count * sizeof *tree->views);
		tree->root = g_strdup_printf("%s/nodes/%u", server->options.folder, client->node);
		tree->written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_hash_table_insert(server->trees, GUINT_TO_POINTER(client->node), tree);
	}
	tree->error = 0;
	for (unsigned i = 0; i < count; i++) {
		node_view(server, node_end_port(server, client->node, i % ports), i / ports, &view);
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is zeroed */
		if (!memcmp(&view, &tree->views[i], sizeof view))
			continue;
		put_device(tree, &view);
		put_port(tree, &view);
		put_character_devices(tree, i, &view);
		if (tree->error)
			return tree->error;
		memcpy(&tree->views[i], &view, sizeof view);
	}
	g_strlcpy(reply.text, tree->root, sizeof reply.text);
	client_reply(client, &reply, -1);
	return 0;
}
