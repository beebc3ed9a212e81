#include "site.h"

struct site site;

int site_open(G_GNUC_UNUSED void **state)
{
	struct fabric *fabric = fabric_new(DIALECT_IB);
	node_id hub = fabric_add_node(fabric, NODE_SWITCH, SWITCH_GUID, HOSTS);

	fabric_set_port_guid(fabric, fabric->nodes[hub].port0, SWITCH_GUID);
	for (uint64_t number = 1; number <= HOSTS; number++) {
		node_id id = fabric_add_node(fabric, NODE_ADAPTER, number << 4, 1);
		struct node *node = &fabric->nodes[id];

		g_snprintf(node->description, sizeof(node->description), "node%u HCA-1",
			   (unsigned)number);
		fabric_set_port_guid(fabric, node->port0 + 1, number << 4 | 1);
		fabric_connect(fabric, node->port0 + 1, fabric->nodes[hub].port0 + number);
	}
	site = (struct site){ fabric, .notes = g_ptr_array_new_with_free_func(g_free) };
	fabric->home = host(1);
	site_reset();
	return 0;
}

int site_close(G_GNUC_UNUSED void **state)
{
	policy_view_free(site.view);
	policy_unref(site.policy);
	fabric_unref(site.fabric);
	g_ptr_array_unref(site.notes);
	g_clear_error(&site.error);
	return 0;
}

static void renew_view(void)
{
	policy_view_free(site.view);
	site.view = policy_view_new(site.policy, site.fabric);
}

void site_reset(void)
{
	policy_unref(site.policy);
	site.policy = policy_new();
	g_ptr_array_set_size(site.notes, 0);
	g_clear_error(&site.error);
	renew_view();
}

bool site_try(policy_reader *read, const char *content)
{
	struct text *text = text_from_string("f", content);
	bool good = read(site.policy, text, site.notes, &site.error);

	assert_true(good == !site.error);
	text_free(text);
	if (good)
		renew_view();
	return good;
}

void site_read(policy_reader *read, const char *content)
{
	if (!site_try(read, content))
		fail_msg("%s", site.error->message);
}

void site_refuses(policy_reader *read, const char *const cases[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		site_reset();
		if (site_try(read, cases[i][0]))
			fail_msg("accepted: %s", cases[i][0]);
		assert_has(site.error->message, cases[i][1]);
	}
}

port_id host(unsigned number)
{
	return fabric_find_port(site.fabric, number ? number << 4 | 1 : SWITCH_GUID);
}

const char *keys_of(unsigned number)
{
	static char text[1024];
	const struct pkey_set *set = policy_view_pkeys(site.view, host(number));
	size_t length = 0;

	text[0] = '\0';
	for (uint32_t i = 0; i < set->count; i++)
		length += g_snprintf(text + length, sizeof(text) - length, "%s0x%04x", i ? " " : "",
				     set->keys[i]);
	return text;
}

void assert_has(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("no \"%s\" in: %s", part, text ? text : "nothing");
}

void assert_noted(const char *part)
{
	for (unsigned i = 0; i < site.notes->len; i++)
		if (strstr(site.notes->pdata[i], part))
			return;
	fail_msg("no note has \"%s\"; the first is: %s", part,
		 site.notes->len ? (char *)site.notes->pdata[0] : "");
}
