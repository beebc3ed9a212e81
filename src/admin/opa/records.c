/* The records that an Omni-Path fabric serves, in its own format and in InfiniBand's. */
#include "admin/records.h"

const struct record_type *const opa_record_types[] = { &opa_inform, &opa_inform_record, NULL };

const struct record_type *const opa_ib_format_record_types[] = {
	&path_record, &member_record,	 &service_record,   &ib_node_record,
	&ib_inform,   &ib_inform_record, &multipath_record, NULL,
};
