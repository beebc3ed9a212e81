#include "wire/sa_notice.h"

enum {
	OPA_INFORM_GID = WIRE_BYTES(0, 16),
	OPA_INFORM_LID_BEGIN = WIRE_BYTES(16, 4),
	OPA_INFORM_LID_END = WIRE_BYTES(20, 4),
	OPA_INFORM_IS_GENERIC = WIRE_BYTES(24, 1),
	OPA_INFORM_SUBSCRIBE = WIRE_BYTES(25, 1),
	OPA_INFORM_TYPE = WIRE_BYTES(26, 2),
	OPA_INFORM_TRAP = WIRE_BYTES(30, 2),
	OPA_INFORM_QP = WIRE_BYTES(32, 3),
	OPA_INFORM_RESPONSE_TIME = WIRE_BITS(283, 5),
	OPA_INFORM_PRODUCER = WIRE_BYTES(37, 3),
	OPA_INFORM_RECORD_LID = WIRE_BYTES(0, 4),
	OPA_INFORM_RECORD_NUMBER = WIRE_BYTES(4, 2),
	OPA_INFORM_RECORD_INFO = WIRE_BYTES(8, OPA_INFORM_SIZE),
};

#define INFORM_FIELDS(dialect)                                                                  \
	.size = dialect##_INFORM_SIZE, .any_lid = dialect##_PERMISSIVE_LID,                     \
	.gid = dialect##_INFORM_GID, .lid_begin = dialect##_INFORM_LID_BEGIN,                   \
	.lid_end = dialect##_INFORM_LID_END, .is_generic = dialect##_INFORM_IS_GENERIC,         \
	.subscribe = dialect##_INFORM_SUBSCRIBE, .type = dialect##_INFORM_TYPE,                 \
	.trap = dialect##_INFORM_TRAP, .qp = dialect##_INFORM_QP,                               \
	.response_time = dialect##_INFORM_RESPONSE_TIME, .producer = dialect##_INFORM_PRODUCER, \
	.record_number = dialect##_INFORM_RECORD_NUMBER,                                        \
	.record_info = dialect##_INFORM_RECORD_INFO

const struct inform_layout inform_layouts[] = {
	[DIALECT_IB] = { INFORM_FIELDS(IB), .record_gid = IB_INFORM_RECORD_SUBSCRIBER },
	[DIALECT_OPA] = { INFORM_FIELDS(OPA), .record_lid = OPA_INFORM_RECORD_LID },
};

const struct notice_layout notice_layouts[] = {
	[DIALECT_IB] = { IB_SA_NOTICE_SIZE, IB_NOTICE_ISSUER_LID, IB_NOTICE_ISSUER_GID,
			 IB_TRAP_64_GID, WIRE_BYTES(24, 8) },
	[DIALECT_OPA] = { OPA_NOTICE_SIZE, OPA_NOTICE_ISSUER_LID, OPA_NOTICE_ISSUER_GID,
			  WIRE_BYTES(32, GID_SIZE), OPA_TRAP_256_M_KEY },
};

const struct sa_layout opa_inform_layout = SA_LAYOUT(OPA_INFORM_SIZE, 0);

const struct sa_layout opa_inform_record_layout =
	SA_LAYOUT(8 + OPA_INFORM_SIZE, OPA_INFORM_RECORD_LID, OPA_INFORM_RECORD_NUMBER, 0,
		  WIRE_AT(8, OPA_INFORM_GID), WIRE_AT(8, OPA_INFORM_LID_BEGIN),
		  WIRE_AT(8, OPA_INFORM_LID_END), WIRE_AT(8, OPA_INFORM_IS_GENERIC),
		  WIRE_AT(8, OPA_INFORM_SUBSCRIBE), WIRE_AT(8, OPA_INFORM_TYPE), 0,
		  WIRE_AT(8, OPA_INFORM_TRAP), WIRE_AT(8, OPA_INFORM_QP), 0,
		  WIRE_AT(8, OPA_INFORM_RESPONSE_TIME), 0, WIRE_AT(8, OPA_INFORM_PRODUCER));
