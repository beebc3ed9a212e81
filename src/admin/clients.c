#include <arpa/inet.h>

#include "admin/private.h"
#include "fabric/names.h"

enum { REFUSALS_KEPT = 4 };

static void client_free(void *key)
{
	struct client *client = key;

	if (client->refusals)
		g_array_unref(client->refusals);
	g_free(client);
}

GHashTable *clients_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, client_free, NULL);
}

struct client_walk clients_walk(const struct admin *admin)
{
	struct client_walk walk = { 0 };

	g_hash_table_iter_init(&walk.iterator, admin->clients);
	return walk;
}

struct client *client_by_guid(struct admin *admin, uint64_t guid)
{
	struct client *client = g_hash_table_lookup(admin->clients, &guid);

	if (!client) {
		client = g_new(struct client, 1);
		*client = (struct client){ guid, NO_PORT };
		g_hash_table_add(admin->clients, client);
	}
	return client;
}

struct client *client_at(struct admin *admin, port_id port)
{
	struct client *client = client_by_guid(admin, admin->view.fabric->ports[port].guid);

	client->port = port;
	return client;
}

bool client_is_idle(const struct client *client)
{
	return !client->memberships.length && !client->listeners.length && !client->services &&
	       !client->founded && !client->sponsored;
}

/* Hosts ask again and again, so a group has one entry however often it was refused. */
static void keep_refusal(struct client *client, const struct admin_refusal *refusal)
{
	if (!client->refusals)
		client->refusals = g_array_new(false, false, sizeof *refusal);
	for (unsigned i = 0; i < client->refusals->len; i++)
		if (memcmp(g_array_index(client->refusals, struct admin_refusal, i).mgid,
			   refusal->mgid, GID_SIZE) == 0)
			g_array_remove_index(client->refusals, i);
	if (client->refusals->len == REFUSALS_KEPT)
		g_array_remove_index(client->refusals, 0);
	g_array_append_vals(client->refusals, refusal, 1);
}

void client_note_refusal(const struct query *query, enum journal_level level, const char *why)
{
	struct admin *admin = query->admin;
	struct client *client = client_at(admin, query->requester);
	struct admin_refusal refusal = { loop_unix_us(admin->loop), client->guid };
	char mgid[INET6_ADDRSTRLEN];

	wire_get_bytes(query->wanted, MEMBER_MGID, refusal.mgid);
	g_snprintf(refusal.text, sizeof refusal.text, "%s may not join %s: %s",
		   port_label(admin->view.policy, admin->view.fabric, query->requester),
		   inet_ntop(AF_INET6, refusal.mgid, mgid, sizeof mgid), why);
	journal_write(admin->journal, level, level == JOURNAL_DETAIL ? "no-group" : "join-refused",
		      "%s", refusal.text);
	/* What is routine must not push out what someone will come looking for. */
	if (level != JOURNAL_DETAIL)
		keep_refusal(client, &refusal);
}

static int by_time(const void *a, const void *b)
{
	const struct admin_refusal *x = a, *y = b;

	return (x->unix_us > y->unix_us) - (x->unix_us < y->unix_us);
}

GArray *admin_refusals(const struct admin *admin, uint64_t port_guid)
{
	GArray *all = g_array_new(false, false, sizeof(struct admin_refusal));

	each_client(client, admin)
		if (client->refusals && (!port_guid || client->guid == port_guid))
			g_array_append_vals(all, client->refusals->data, client->refusals->len);
	g_array_sort(all, by_time);
	return all;
}
