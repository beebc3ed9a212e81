/* The shape of each of the PA's requests and records. */
#pragma once

#include "opamgt/shape.h"

extern const struct shape image_shape, move_shape, pm_config_shape, image_info_shape, name_shape,
	name_and_image_shape, vf_and_image_shape, group_info_shape, vf_info_shape, config_shape,
	nodes_query_shape, nodes_shape, links_query_shape, links_shape, focus_query_shape,
	vf_focus_query_shape, focus_shape, counters_shape, vf_counters_shape;
