/* Omni-Path's records that do more than report what a port holds. */
#pragma once

#include "admin/port_records.h"
#include "admin/records.h"
#include "wire/opa_sa.h"

extern const struct record_type opa_class_info, opa_ib_format_class_info, opa_trace_record,
	opa_fabric_info_record, opa_quarantined_record, opa_switch_cost_record,
	opa_virtual_fabric_record, opa_group_name_record, opa_group_member_record,
	opa_device_tree_record;

/* As much of a name as fits, with room for its NUL. */
static inline void opa_put_name(uint8_t *record, wire_field field, const char *name)
{
	memcpy(record + wire_offset(field), name, strnlen(name, wire_size(field) - 1));
}
