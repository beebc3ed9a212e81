/* Senders as libibumad names them. */
#include "support/unit.h"

#include <endian.h>

#include "mad/umad_io.h"
#include "wire/wide_lid.h"

static uint32_t sender(uint16_t header_lid, uint32_t lid_in_gid)
{
	struct ib_user_mad umad = { .addr = { .lid = htobe16(header_lid), .grh_present = true } };

	wire_set(umad.addr.gid, GID_OUI, OPA_LID_OUI);
	wire_set(umad.addr.gid, GID_LID, lid_in_gid);
	return umad_io_address(&umad).lid;
}

TEST(a_gid_widens_the_senders_lid_and_cannot_replace_it)
{
	assert_int_equal(sender(0x0005, 0x20005), 0x20005);
	assert_int_equal(sender(IB_PERMISSIVE_LID, OPA_PERMISSIVE_LID), OPA_PERMISSIVE_LID);
	assert_int_equal(sender(0x0005, 1), 0x0005);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gid_widens_the_senders_lid_and_cannot_replace_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
