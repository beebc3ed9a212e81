/* Subscriptions and the notices that they bring, whose fields the two dialects place differently.
 */
#pragma once

#include "wire/opa_notice.h"
#include "wire/sa_records.h"

/* InformInfo, and the InformInfoRecord that wraps it. */
struct inform_layout {
	size_t size;
	uint32_t any_lid;
	wire_field gid, lid_begin, lid_end, is_generic, subscribe, type, trap, qp, response_time,
		producer;
	wire_field record_gid, record_lid, record_number,
		record_info; /* a GID or a LID, not both */
};

/* Where a Notice is the same in both dialects, IB_NOTICE_* name the fields. */
struct notice_layout {
	size_t size;
	wire_field issuer_lid, issuer_gid;
	wire_field subject_gid; /* of traps 64 to 67 */
	wire_field offered_key; /* of trap 256 */
};

enum { OPA_INFORM_SIZE = 40 };

/* By enum dialect. */
extern const struct inform_layout inform_layouts[2];
extern const struct notice_layout notice_layouts[2];

extern const struct sa_layout opa_inform_layout, opa_inform_record_layout;
