#include "fabric/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "fabric/policy.h"

static bool is_harmless(gunichar character)
{
	if (character < 0x80)
		return g_ascii_isprint(character);
	return g_unichar_validate(character) && g_unichar_isgraph(character);
}

/* As in infiniband-diags, what cannot be shown becomes a space. */
struct name name_of_bytes(const void *bytes, size_t size)
{
	const char *text = bytes, *end = text + strnlen(text, MIN(size, NAME_MAX_BYTES));
	struct name name;
	size_t length = 0;

	while (text < end) {
		gunichar character = g_utf8_get_char_validated(text, end - text);
		const char *next =
			g_unichar_validate(character) ? g_utf8_next_char(text) : text + 1;

		if (is_harmless(character)) {
			memcpy(name.text + length, text, next - text);
			length += next - text;
		} else {
			name.text[length++] = ' ';
		}
		text = next;
	}
	name.text[length] = '\0';
	g_strstrip(name.text);
	return name;
}

const char *names_find(const struct policy *policy, uint64_t guid)
{
	return policy ? g_hash_table_lookup(policy->node_names, &guid) : NULL;
}

void names_put(struct policy *policy, uint64_t guid, const char *name)
{
	g_hash_table_insert(policy->node_names, g_memdup2(&guid, sizeof(guid)),
			    g_strdup(harmless(name, SIZE_MAX)));
}

struct name name_of_guid(const struct policy *policy, uint64_t guid, const char *description)
{
	const char *mapped = names_find(policy, guid);
	struct name name =
		mapped ? name_of_bytes(mapped, SIZE_MAX)
		       : name_of_bytes(description ? description : "", NODE_DESCRIPTION_SIZE);

	if (!name.text[0])
		snprintf(name.text, sizeof(name.text), "0x%016" PRIx64, guid);
	return name;
}

struct name name_of_node(const struct policy *policy, const struct fabric *fabric, node_id node)
{
	return name_of_guid(policy, fabric->nodes[node].guid, fabric->nodes[node].description);
}

struct name name_of_port(const struct policy *policy, const struct fabric *fabric, port_id port)
{
	struct name name = name_of_node(policy, fabric, fabric->ports[port].node);
	size_t length = strlen(name.text);

	if (fabric->ports[port].number)
		snprintf(name.text + length, sizeof(name.text) - length, ":%u",
			 fabric->ports[port].number);
	return name;
}

static struct name label(struct name name, unsigned port_number, uint64_t guid)
{
	struct name result;
	char port[sizeof(" port 4294967295")] = "";

	if (port_number)
		snprintf(port, sizeof(port), " port %u", port_number);
	snprintf(result.text, sizeof(result.text), "\"%.*s\"%s (0x%016" PRIx64 ")", NAME_MAX_BYTES,
		 name.text, port, guid);
	return result;
}

struct name label_of_node(const struct policy *policy, const struct fabric *fabric, node_id node)
{
	return label(name_of_node(policy, fabric, node), 0, fabric->nodes[node].guid);
}

struct name label_of_port(const struct policy *policy, const struct fabric *fabric, port_id port)
{
	uint64_t guid = fabric->ports[port_end(fabric, port)].guid;

	return label(name_of_node(policy, fabric, fabric->ports[port].node),
		     fabric->ports[port].number, guid ? guid : port_node(fabric, port)->guid);
}
