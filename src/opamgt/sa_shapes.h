/* The shape of each of the SA's records. */
#pragma once

#include "opamgt/shape.h"

extern const struct shape class_info_shape, notice_shape, node_shape, port_shape, switch_shape,
	sm_shape, link_shape, path_shape, service_shape, member_shape, inform_shape, trace_shape,
	map_shape, lft_shape, mft_shape, arbitration_shape, pkey_shape, virtual_fabric_shape,
	fabric_info_shape, quarantined_shape, congestion_info_shape, switch_congestion_shape,
	port_congestion_shape, hfi_congestion_shape, congestion_table_shape, buffer_shape,
	cable_shape, port_groups_shape, group_forwarding_shape, group_name_shape,
	group_member_shape, device_tree_shape, switch_cost_shape;

/* Of the parts of a node's record that have calls of their own. */
extern const struct shape guid_shape, lid_shape, description_shape;
