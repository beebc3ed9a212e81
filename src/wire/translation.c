#include "wire/translation.h"

#include "wire/ib_notice.h"
#include "wire/opa_sa.h"
#include "wire/sa_notice.h"

#define PAIRS_AT(ib_offset, opa_offset, ...)                                                      \
	{                                                                                         \
		(const struct field_pair[]){ __VA_ARGS__ },                                       \
			sizeof((struct field_pair[]){ __VA_ARGS__ }) / sizeof(struct field_pair), \
			ib_offset, opa_offset                                                     \
	}
#define PAIRS(...) PAIRS_AT(0, 0, __VA_ARGS__)
#define WRAPPED(...) PAIRS_AT(4, 8, __VA_ARGS__)
#define BOTH(name)                    \
	{                             \
		IB_##name, OPA_##name \
	}

static void copy_field(const uint8_t *from, wire_field source, uint8_t *to, wire_field target)
{
	if (wire_bit_count(source) > 64)
		wire_get_bytes(from, source, to + wire_offset(target));
	else
		wire_set(to, target, wire_get(from, source));
}

static void copy_pairs(const struct field_pairs *pairs, const uint8_t *ib, uint8_t *opa)
{
	for (size_t i = 0; i < pairs->count; i++)
		copy_field(ib + pairs->ib_offset, pairs->each[i].ib, opa + pairs->opa_offset,
			   pairs->each[i].opa);
}

static uint32_t widen_lid(uint32_t lid)
{
	return lid == IB_PERMISSIVE_LID	      ? OPA_PERMISSIVE_LID
	       : lid >= IB_MULTICAST_LID_BASE ? lid - IB_MULTICAST_LID_BASE + OPA_MULTICAST_LID_BASE
					      : lid;
}

static void adjust_switch(const uint8_t *ib, unsigned piece, uint8_t *opa)
{
	uint32_t top = wire_get(ib + wire_offset(IB_SWITCH_RECORD_INFO), IB_SWITCH_MULTICAST_TOP);

	(void)piece;
	wire_set(opa, IN_OPA_RECORD(OPA_SWITCH_MULTICAST_TOP),
		 top >= IB_MULTICAST_LID_BASE ? widen_lid(top) : 0);
	wire_set(opa, IN_OPA_RECORD(OPA_SWITCH_ROUTING_SUPPORTED), OPA_ROUTING_LINEAR);
	wire_set(opa, IN_OPA_RECORD(OPA_SWITCH_ROUTING_ENABLED), OPA_ROUTING_LINEAR);
}

/* Omni-Path has no 8x or 12x. */
static unsigned widths_of(unsigned ib)
{
	return (ib & 1 ? opa_width_bit(1) : 0) | (ib & 16 ? opa_width_bit(2) : 0) |
	       (ib & 2 ? opa_width_bit(4) : 0);
}

/* Only EDR, HDR and NDR have lanes as fast as some Omni-Path's. */
static unsigned speeds_of(unsigned extended)
{
	return (extended & 2 ? opa_speed_bit(SPEED_OPA_25G) : 0) |
	       (extended & 4 ? opa_speed_bit(SPEED_OPA_50G) : 0) |
	       (extended & 8 ? opa_speed_bit(SPEED_OPA_100G) : 0);
}

static void adjust_port(const uint8_t *ib, unsigned piece, uint8_t *opa)
{
	static const struct {
		struct field_pair fields;
		unsigned (*convert)(unsigned code);
	} coded[] = {
		{ BOTH(PORT_WIDTH_SUPPORTED), widths_of },
		{ BOTH(PORT_WIDTH_ENABLED), widths_of },
		{ BOTH(PORT_WIDTH_ACTIVE), widths_of },
		{ { IB_PORT_WIDTH_ACTIVE, OPA_PORT_TRANSMIT_WIDTH }, widths_of },
		{ { IB_PORT_WIDTH_ACTIVE, OPA_PORT_RECEIVE_WIDTH }, widths_of },
		{ { IB_PORT_SPEED_EXT_SUPPORTED, OPA_PORT_SPEED_SUPPORTED }, speeds_of },
		{ { IB_PORT_SPEED_EXT_ENABLED, OPA_PORT_SPEED_ENABLED }, speeds_of },
		{ { IB_PORT_SPEED_EXT_ACTIVE, OPA_PORT_SPEED_ACTIVE }, speeds_of },
		{ BOTH(PORT_VL_CAP), ib_lane_count },
		{ BOTH(PORT_OPERATIONAL_VLS), ib_lane_count },
	};
	const uint8_t *from = ib + wire_offset(IB_PORT_RECORD_INFO);
	uint8_t *to = opa + wire_offset(OPA_RECORD_DATA(OPA_PORT_INFO_SIZE));

	(void)piece;
	for (size_t i = 0; i < sizeof coded / sizeof *coded; i++)
		wire_set(to, coded[i].fields.opa,
			 coded[i].convert(wire_get(from, coded[i].fields.ib)));
	for (unsigned lane = 0; lane < wire_get(to, OPA_PORT_OPERATIONAL_VLS); lane++) {
		wire_set(to, wire_item(OPA_PORT_NEIGHBOR_MTU, lane),
			 wire_get(from, IB_PORT_NEIGHBOR_MTU));
		wire_set(to, wire_item(OPA_PORT_QUEUE, lane),
			 wire_get(from, IB_PORT_VL_STALL_COUNT) << 5 |
				 wire_get(from, IB_PORT_HOQ_LIFE));
	}
	wire_set(to, wire_item(OPA_PORT_NEIGHBOR_MTU, OPA_MANAGEMENT_LANE), MTU_256);
}

/* 32 groups of 16 ports become parts of four blocks of 8 groups of 64 ports. */
enum { MFT_PIECES = IB_MFT_BLOCK_MLIDS / OPA_BLOCK_MASKS };

static void adjust_multicast(const uint8_t *ib, unsigned piece, uint8_t *opa)
{
	unsigned first_port = wire_get(ib, IB_MFT_RECORD_POSITION) * IB_MFT_POSITION_PORTS;
	const uint8_t *masks = ib + wire_offset(IB_RECORD_BLOCK_DATA);

	wire_set(opa, OPA_MFT_RECORD_POSITION, first_port / OPA_POSITION_PORTS);
	wire_set(opa, OPA_MFT_RECORD_BLOCK, wire_get(ib, IB_MFT_RECORD_BLOCK) * MFT_PIECES + piece);
	for (unsigned i = 0; i < OPA_BLOCK_MASKS; i++)
		wire_set(opa, IN_OPA_RECORD(wire_item(OPA_MASK_ENTRY, i)),
			 wire_get(masks, wire_item(IB_MFT_ENTRY, piece * OPA_BLOCK_MASKS + i))
				 << first_port % OPA_POSITION_PORTS);
}

/* Blocks 1 and 2 are the halves of the low section, and 3 and 4 those of the high. */
static void adjust_arbitration(const uint8_t *ib, unsigned piece, uint8_t *opa)
{
	unsigned block = (wire_get(ib, IB_ARBITRATION_RECORD_BLOCK) - 1) % 4;

	(void)piece;
	wire_set(opa, OPA_ARBITRATION_RECORD_SECTION, block / 2);
	copy_field(ib, IB_RECORD_BLOCK_DATA, opa,
		   wire_item(OPA_RECORD_DATA(OPA_BLOCK_SIZE), block % 2));
}

static void adjust_subscription(const uint8_t *ib, unsigned piece, uint8_t *opa)
{
	const struct inform_layout *a = &inform_layouts[DIALECT_IB],
				   *b = &inform_layouts[DIALECT_OPA];
	const struct field_pairs fields =
		PAIRS_AT(wire_offset(a->record_info), wire_offset(b->record_info),
			 { a->gid, b->gid }, { a->lid_end, b->lid_end },
			 { a->is_generic, b->is_generic }, { a->subscribe, b->subscribe },
			 { a->type, b->type }, { a->trap, b->trap }, { a->qp, b->qp },
			 { a->response_time, b->response_time }, { a->producer, b->producer });

	(void)piece;
	copy_field(ib, a->record_number, opa, b->record_number);
	copy_pairs(&fields, ib, opa);
	wire_set(opa + fields.opa_offset, b->lid_begin,
		 widen_lid(wire_get(ib + fields.ib_offset, a->lid_begin)));
}

#define SAME(field)          \
	{                    \
		field, field \
	}
#define BLOCK_DATA                                                    \
	{                                                             \
		IB_RECORD_BLOCK_DATA, OPA_RECORD_DATA(OPA_BLOCK_SIZE) \
	}

static const struct translation translations[] = {
	{ ATTR_CLASS_PORT_INFO, &ib_class_info_layout, &opa_class_info_layout,
	  PAIRS(SAME(IB_CLASS_INFO_BASE_VERSION), SAME(IB_CLASS_INFO_CLASS_VERSION),
		SAME(IB_CLASS_INFO_CAPABILITIES), SAME(IB_CLASS_INFO_CAPABILITIES2),
		SAME(IB_CLASS_INFO_RESPONSE_TIME), SAME(IB_CLASS_INFO_REDIRECT_GID),
		BOTH(CLASS_INFO_REDIRECT_QP), SAME(IB_CLASS_INFO_REDIRECT_QKEY),
		SAME(IB_CLASS_INFO_TRAP_GID), BOTH(CLASS_INFO_TRAP_QP),
		SAME(IB_CLASS_INFO_TRAP_QKEY)) },
	{ SA_NODE, &ib_node_layout, &opa_node_layout,
	  PAIRS(BOTH(RECORD_LID), BOTH(NODE_RECORD_DESCRIPTION)),
	  WRAPPED(BOTH(NODE_BASE_VERSION), BOTH(NODE_CLASS_VERSION), BOTH(NODE_TYPE),
		  BOTH(NODE_PORT_COUNT), BOTH(NODE_SYSTEM_GUID), BOTH(NODE_GUID),
		  BOTH(NODE_PORT_GUID), BOTH(NODE_PARTITION_CAP), BOTH(NODE_DEVICE_ID),
		  BOTH(NODE_REVISION), BOTH(NODE_LOCAL_PORT), BOTH(NODE_VENDOR_ID)) },
	{ SA_PORT_INFO, &ib_port_layout, &opa_port_layout,
	  PAIRS(BOTH(RECORD_LID), { IB_PORT_RECORD_PORT, OPA_RECORD_PORT }),
	  WRAPPED(BOTH(PORT_M_KEY), BOTH(PORT_GID_PREFIX), BOTH(PORT_LID), BOTH(PORT_SM_LID),
		  BOTH(PORT_CAPABILITIES), BOTH(PORT_DIAG_CODE), BOTH(PORT_M_KEY_LEASE),
		  BOTH(PORT_LOCAL_PORT), BOTH(PORT_STATE), BOTH(PORT_PHYSICAL_STATE),
		  BOTH(PORT_M_KEY_PROTECTION), BOTH(PORT_LMC), BOTH(PORT_SM_SL),
		  BOTH(PORT_VL_HIGH_LIMIT), BOTH(PORT_ARBITRATION_HIGH_CAP),
		  BOTH(PORT_ARBITRATION_LOW_CAP), BOTH(PORT_MTU_CAP), BOTH(PORT_ENFORCE_INBOUND),
		  BOTH(PORT_ENFORCE_OUTBOUND), BOTH(PORT_M_KEY_VIOLATIONS),
		  BOTH(PORT_P_KEY_VIOLATIONS), BOTH(PORT_Q_KEY_VIOLATIONS),
		  BOTH(PORT_CLIENT_REREGISTER), BOTH(PORT_SUPPRESS_MULTICAST_PKEY_TRAP),
		  BOTH(PORT_SUBNET_TIMEOUT), BOTH(PORT_RESPONSE_TIME)),
	  adjust_port },
	{ SA_SWITCH_INFO, &ib_switch_layout, &opa_switch_layout, PAIRS(BOTH(RECORD_LID)),
	  WRAPPED(BOTH(SWITCH_LINEAR_CAP), BOTH(SWITCH_MULTICAST_CAP), BOTH(SWITCH_LINEAR_TOP),
		  BOTH(SWITCH_LIFE_TIME), BOTH(SWITCH_PORT_STATE_CHANGE),
		  BOTH(SWITCH_ENFORCEMENT_CAP), BOTH(SWITCH_ENHANCED_PORT0)),
	  adjust_switch },
	{ SA_SM_INFO, &ib_sm_layout, &opa_sm_layout, PAIRS(BOTH(RECORD_LID)),
	  WRAPPED(BOTH(SM_GUID), BOTH(SM_KEY), BOTH(SM_ACTIVITY), BOTH(SM_PRIORITY),
		  { IB_SM_PRIORITY, OPA_SM_INITIAL_PRIORITY }, BOTH(SM_STATE)) },
	{ SA_LINK, &ib_link_layout, &opa_link_layout,
	  PAIRS(BOTH(RECORD_LID), { IB_LINK_FROM_PORT, OPA_RECORD_PORT }, BOTH(LINK_TO_PORT),
		BOTH(LINK_TO_LID)) },
	{ SA_LINEAR_FORWARDING, &ib_lft_layout, &opa_lft_layout,
	  PAIRS(BOTH(RECORD_LID), BOTH(LFT_RECORD_BLOCK), BLOCK_DATA) },
	{ SA_PKEY_TABLE, &ib_pkey_layout, &opa_pkey_layout,
	  PAIRS(BOTH(RECORD_LID), BOTH(PKEY_RECORD_BLOCK), BOTH(PKEY_RECORD_PORT), BLOCK_DATA) },
	{ SA_MULTICAST_FORWARDING, &ib_mft_layout, &opa_mft_layout, PAIRS(BOTH(RECORD_LID)),
	  .adjust = adjust_multicast, MFT_PIECES },
	{ SA_VL_ARBITRATION, &ib_arbitration_layout, &opa_arbitration_layout,
	  PAIRS(BOTH(RECORD_LID), { IB_ARBITRATION_RECORD_PORT, OPA_RECORD_PORT }),
	  .adjust = adjust_arbitration, 1 },
	{ SA_INFORM_RECORD, &ib_inform_record_layout, &opa_inform_record_layout,
	  .adjust = adjust_subscription },
};

const struct translation *translation_for(unsigned attribute)
{
	for (size_t i = 0; i < sizeof translations / sizeof *translations; i++)
		if (translations[i].attribute == attribute)
			return &translations[i];
	return NULL;
}

void translation_to_opa(const struct translation *translation, const uint8_t *ib, unsigned piece,
			uint8_t *opa)
{
	copy_pairs(&translation->own, ib, opa);
	copy_pairs(&translation->wrapped, ib, opa);
	if (translation->adjust)
		translation->adjust(ib, piece, opa);
}

/* 0 if there is none. */
static wire_field counterpart(const struct field_pairs *pairs, wire_field opa)
{
	for (size_t i = 0; i < pairs->count; i++)
		if (WIRE_AT(pairs->opa_offset, pairs->each[i].opa) == opa)
			return WIRE_AT(pairs->ib_offset, pairs->each[i].ib);
	return 0;
}

bool translation_to_ib(const struct translation *translation, const uint8_t *opa, uint64_t opa_mask,
		       uint8_t *ib, uint64_t *ib_mask)
{
	*ib_mask = 0;
	for (unsigned bit = 0; bit < translation->opa->component_count; bit++) {
		if (!(opa_mask & SA_COMPONENT(bit)))
			continue;
		wire_field from = translation->opa->components[bit];
		wire_field to = counterpart(&translation->own, from)
					?: counterpart(&translation->wrapped, from);

		if (!to || (wire_bit_count(to) < 64 && wire_get(opa, from) > wire_mask(to)))
			return false;
		copy_field(opa, from, ib, to);
		for (unsigned other = 0; other < translation->ib->component_count; other++)
			if (translation->ib->components[other] == to)
				*ib_mask |= SA_COMPONENT(other);
	}
	return true;
}

/* The flags that mean the same in both dialects, of a field of 16. */
#define HIGH_BITS(field, bits) ((field)-16 + (bits))
#define LOW_BITS(field, bits) (HIGH_BITS(field, bits) + WIRE_BITS(16 - (bits), 0))

static const struct field_pairs notice_header = PAIRS(
	BOTH(NOTICE_IS_GENERIC), BOTH(NOTICE_TYPE), BOTH(NOTICE_PRODUCER), BOTH(NOTICE_TRAP),
	BOTH(NOTICE_TOGGLE), BOTH(NOTICE_COUNT), BOTH(NOTICE_ISSUER_LID), BOTH(NOTICE_ISSUER_GID));

static const struct {
	unsigned first, last;
	struct field_pairs details;
} traps[] = {
	{ TRAP_PORT_APPEARED, TRAP_GROUP_DELETED, PAIRS(BOTH(TRAP_64_GID)) },
	{ TRAP_LINK_STATE, TRAP_LINK_STATE, PAIRS(BOTH(TRAP_128_LID)) },
	{ TRAP_LINK_INTEGRITY, TRAP_FLOW_CONTROL, PAIRS(BOTH(TRAP_129_LID), BOTH(TRAP_129_PORT)) },
	{ TRAP_LOCAL_CHANGE, TRAP_LOCAL_CHANGE,
	  PAIRS(BOTH(TRAP_144_LID), BOTH(TRAP_144_CAPABILITIES),
		{ LOW_BITS(IB_TRAP_144_CHANGES, 3), LOW_BITS(OPA_TRAP_144_CHANGES, 3) }) },
	{ TRAP_SYSTEM_GUID, TRAP_SYSTEM_GUID,
	  PAIRS(BOTH(TRAP_145_LID), BOTH(TRAP_145_SYSTEM_GUID)) },
	{ TRAP_BAD_M_KEY, TRAP_BAD_M_KEY,
	  PAIRS(BOTH(TRAP_256_LID), BOTH(TRAP_256_DIRECTED_SLID), BOTH(TRAP_256_METHOD),
		BOTH(TRAP_256_ATTRIBUTE), BOTH(TRAP_256_MODIFIER), BOTH(TRAP_256_M_KEY),
		BOTH(TRAP_256_DIRECTED), BOTH(TRAP_256_TRUNCATED),
		{ IB_TRAP_256_HOP_COUNT, OPA_TRAP_256_HOPS }, BOTH(TRAP_256_RETURN_PATH)) },
	{ TRAP_BAD_P_KEY, TRAP_BAD_Q_KEY,
	  PAIRS(BOTH(TRAP_257_SOURCE_LID), { IB_TRAP_257_DESTINATION_LID, OPA_TRAP_257_TARGET_LID },
		BOTH(TRAP_257_KEY), BOTH(TRAP_257_SL), BOTH(TRAP_257_SOURCE_QP),
		{ IB_TRAP_257_DESTINATION_QP, OPA_TRAP_257_TARGET_QP }, BOTH(TRAP_257_SOURCE_GID),
		{ IB_TRAP_257_DESTINATION_GID, OPA_TRAP_257_TARGET_GID }) },
	{ TRAP_BAD_P_KEY_AT_SWITCH, TRAP_BAD_P_KEY_AT_SWITCH,
	  PAIRS({ HIGH_BITS(IB_TRAP_259_VALID, 4), HIGH_BITS(OPA_TRAP_259_VALID, 4) },
		{ IB_TRAP_259_P_KEY, OPA_TRAP_259_KEY },
		{ IB_TRAP_257_SOURCE_LID, OPA_TRAP_259_SOURCE_LID },
		{ IB_TRAP_257_DESTINATION_LID, OPA_TRAP_259_TARGET_LID },
		{ IB_TRAP_257_SL, OPA_TRAP_259_SL }) },
};

void translation_of_notice(const uint8_t *ib, uint8_t *opa)
{
	unsigned trap = wire_get(ib, IB_NOTICE_IS_GENERIC) ? wire_get(ib, IB_NOTICE_TRAP) : 0;

	copy_pairs(&notice_header, ib, opa);
	for (size_t i = 0; i < sizeof traps / sizeof *traps; i++)
		if (trap >= traps[i].first && trap <= traps[i].last) {
			copy_pairs(&traps[i].details, ib, opa);
			return;
		}
	copy_field(ib, IB_NOTICE_DETAILS, opa, OPA_NOTICE_DETAILS);
}
