#include "manager/pkeys.h"
#include "site.h"

enum { ROOM = 2 * 2 * PKEY_BLOCK_KEYS };

static unsigned left_out;

/* What `port` should hold under `partitions`, given what it holds: both as "ffff 0 8001". */
static const char *arranged(port_id port, unsigned capacity, const char *partitions,
			    const char *held)
{
	static char text[512];
	uint8_t before[ROOM] = { 0 }, after[ROOM];
	unsigned count = 0;
	size_t length = 0;

	for (char *at = (char *)held; *at;)
		wire_set(before, wire_item(PKEY_ENTRY, count++), g_ascii_strtoull(at, &at, 16));
	port_node(site.fabric, port)->pkey_capacity = capacity;
	port_node(site.fabric, port)->enforcement_capacity = capacity;
	if (partitions) {
		g_ptr_array_set_size(site.policy->partitions, 0);
		site_read(partitions_read, partitions);
	}
	left_out = pkeys_arrange(site.policy, site.view, site.fabric, port, before, sizeof(before),
				 after);
	for (count = capacity; count && !wire_get(after, wire_item(PKEY_ENTRY, count - 1));)
		count--;
	for (unsigned i = 0; i < count; i++)
		length += g_snprintf(text + length, sizeof(text) - length, "%s%x", i ? " " : "",
				     (unsigned)wire_get(after, wire_item(PKEY_ENTRY, i)));
	return text;
}

TEST(keys_that_stay_keep_their_places)
{
	static const struct {
		unsigned capacity;
		const char *partitions, *held, *wanted;
		unsigned left_out;
	} cases[] = {
		{ 8, "1:ALL=full; 2:ALL;", "ffff", "7fff 8001 2" },
		{ 8, "1:ALL=full; 2:ALL;", "ffff 0 8002 1", "7fff 0 2 8001" },
		{ 8, "2:ALL; 3:ALL;", "7fff 1 2", "7fff 0 2 3" },
		{ 4, "3:ALL; 4:ALL;", "7fff 1 0 3", "7fff 0 4 3" },
		{ 3, "2:ALL; 3:ALL;", "7fff 1 2", "7fff 3 2" },
		{ 8, "1:ALL; 2,indx0:ALL;", "7fff 1 2", "2 1 0 7fff" },
		{ 8, "1:ALL; 2:ALL;", "2 1 0 7fff", "7fff 1 0 0 2" },
		{ 3, "1:ALL; 2:ALL; 3:ALL; 4:ALL;", "7fff 4 3", "7fff 4 3", 2 },
		{ 3, "1,indx0:ALL; 3:ALL; 4:ALL;", "7fff 4 3", "1 4 7fff", 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_string_equal(
			arranged(host(2), cases[i].capacity, cases[i].partitions, cases[i].held),
			cases[i].wanted);
		assert_int_equal(left_out, cases[i].left_out);
		assert_string_equal(arranged(host(2), cases[i].capacity, NULL, cases[i].wanted),
				    cases[i].wanted);
	}
}

TEST(a_switch_port_needs_only_the_full_one_of_both_keys)
{
	site.policy->options.allow_both_pkeys = true;
	assert_string_equal(arranged(host(2), 8, "1:ALL=both;", "ffff 1"), "7fff 1 8001");
	assert_string_equal(arranged(host(0) + 2, 8, NULL, ""), "7fff 8001");
}

TEST(omni_path_has_fixed_places_and_guards_the_full_management_key)
{
	site.fabric->dialect = DIALECT_OPA;
	assert_string_equal(
		arranged(host(1), 16, "0x7fff:ALL=full; 5:ALL; 6:ALL;", "8001 7fff ffff"),
		"5 7fff ffff 6");
	assert_string_equal(arranged(host(2), 16, NULL, "8001 7fff ffff"), "5 7fff 0 6");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(keys_that_stay_keep_their_places),
		SITE_TEST(a_switch_port_needs_only_the_full_one_of_both_keys),
		SITE_TEST(omni_path_has_fixed_places_and_guards_the_full_management_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
