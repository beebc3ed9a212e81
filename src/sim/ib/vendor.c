/* The vendor's agent, which only says what the device is. */
#include "sim/ib/ib.h"
#include "wire/ib_vendor.h"

static unsigned get_general_info(struct sim_request *request)
{
	static const char board[16] = "WEFT_SIMULATOR";
	const struct node *node = sim_request_node(request);

	wire_set(request->data, MELLANOX_GENERAL_REVISION, node->revision);
	wire_set(request->data, MELLANOX_GENERAL_DEVICE_ID, node->device_id);
	wire_set_bytes(request->data, MELLANOX_GENERAL_BOARD_ID, board);
	return 0;
}

static const struct sim_attribute attributes[] = {
	{ ATTR_CLASS_PORT_INFO, "ClassPortInfo", sim_ib_get_class_info },
	{ ATTR_MELLANOX_GENERAL_INFO, "GeneralInfo", get_general_info },
	{ 0 },
};

const struct sim_agent sim_ib_vendor_agent = { CLASS_MELLANOX, IB_BASE_VERSION,
					       MELLANOX_CLASS_VERSION, MAD_HEADER_SIZE,
					       attributes };
