/* Holds the layouts to the structures in libopamgt's headers. */
#define IB_STACK_OPENIB
#include "support/unit.h"

#include "wire/opa_notice.h"
#include "wire/opa_pma.h"
#include "wire/opa_port.h"

#define MAD_STATUS THEIR_MAD_STATUS /* the one name that both sides use */
#include <iba/stl_mad_types.h>
#include <iba/stl_sm_types.h>

#define WHOLE(member, field)                                                                     \
	assert_int_equal(WIRE_BYTES(offsetof(__typeof__(theirs), member), sizeof theirs.member), \
			 field)

/* Their bit-fields are in host order within the word that holds them. */
#define PART(word, member, field)                                                           \
	do {                                                                                \
		memset(&theirs, 0, sizeof theirs);                                          \
		theirs.word.member--;                                                       \
		check_part(&theirs, offsetof(__typeof__(theirs), word), sizeof theirs.word, \
			   field);                                                          \
	} while (0)

#define DETAIL(type, member, field)                                                      \
	assert_int_equal(WIRE_BYTES(offsetof(STL_NOTICE, Data) + offsetof(type, member), \
				    sizeof((type *)0)->member),                          \
			 field)

static void check_part(const void *theirs, size_t offset, size_t size, wire_field field)
{
	const uint8_t *word = (const uint8_t *)theirs + offset;
	uint8_t ours[256] = { 0 };

	wire_set(ours, field, UINT64_MAX);
	for (size_t i = 0; i < size; i++)
		assert_int_equal(ours[offset + i],
				 word[BYTE_ORDER == LITTLE_ENDIAN ? size - 1 - i : i]);
}

TEST(node_info)
{
	STL_NODE_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_NODE_INFO_SIZE);
	WHOLE(BaseVersion, OPA_NODE_BASE_VERSION);
	WHOLE(ClassVersion, OPA_NODE_CLASS_VERSION);
	WHOLE(NodeType, OPA_NODE_TYPE);
	WHOLE(NumPorts, OPA_NODE_PORT_COUNT);
	WHOLE(SystemImageGUID, OPA_NODE_SYSTEM_GUID);
	WHOLE(NodeGUID, OPA_NODE_GUID);
	WHOLE(PortGUID, OPA_NODE_PORT_GUID);
	WHOLE(PartitionCap, OPA_NODE_PARTITION_CAP);
	WHOLE(DeviceID, OPA_NODE_DEVICE_ID);
	WHOLE(Revision, OPA_NODE_REVISION);
	PART(u1.s, LocalPortNum, OPA_NODE_LOCAL_PORT);
	PART(u1.s, VendorID, OPA_NODE_VENDOR_ID);
}

TEST(switch_info)
{
	STL_SWITCH_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_SWITCH_INFO_SIZE);
	WHOLE(LinearFDBCap, OPA_SWITCH_LINEAR_CAP);
	WHOLE(PortGroupFDBCap, OPA_SWITCH_GROUP_FORWARDING_CAP);
	WHOLE(MulticastFDBCap, OPA_SWITCH_MULTICAST_CAP);
	WHOLE(LinearFDBTop, OPA_SWITCH_LINEAR_TOP);
	WHOLE(MulticastFDBTop, OPA_SWITCH_MULTICAST_TOP);
	WHOLE(CollectiveCap, OPA_SWITCH_COLLECTIVE_CAP);
	WHOLE(CollectiveTop, OPA_SWITCH_COLLECTIVE_TOP);
	WHOLE(IPAddrIPV6, OPA_SWITCH_IPV6);
	WHOLE(IPAddrIPV4, OPA_SWITCH_IPV4);
	PART(u1.s, LifeTimeValue, OPA_SWITCH_LIFE_TIME);
	PART(u1.s, PortStateChange, OPA_SWITCH_PORT_STATE_CHANGE);
	WHOLE(PartitionEnforcementCap, OPA_SWITCH_ENFORCEMENT_CAP);
	WHOLE(PortGroupCap, OPA_SWITCH_GROUP_CAP);
	WHOLE(PortGroupTop, OPA_SWITCH_GROUP_TOP);
	WHOLE(RoutingMode.Supported, OPA_SWITCH_ROUTING_SUPPORTED);
	WHOLE(RoutingMode.Enabled, OPA_SWITCH_ROUTING_ENABLED);
	PART(u2.s, EnhancedPort0, OPA_SWITCH_ENHANCED_PORT0);
	PART(MultiCollectMask, CollectiveMask, OPA_SWITCH_COLLECTIVE_MASK);
	PART(MultiCollectMask, MulticastMask, OPA_SWITCH_MULTICAST_MASK);
	WHOLE(AdaptiveRouting, OPA_SWITCH_ADAPTIVE);
	PART(AdaptiveRouting.s, Enable, OPA_SWITCH_ADAPTIVE_ENABLE);
	PART(AdaptiveRouting.s, Pause, OPA_SWITCH_ADAPTIVE_PAUSE);
	PART(AdaptiveRouting.s, Algorithm, OPA_SWITCH_ADAPTIVE_ALGORITHM);
	PART(AdaptiveRouting.s, Frequency, OPA_SWITCH_ADAPTIVE_FREQUENCY);
	PART(AdaptiveRouting.s, LostRoutesOnly, OPA_SWITCH_ADAPTIVE_LOST_ONLY);
	PART(AdaptiveRouting.s, Threshold, OPA_SWITCH_ADAPTIVE_THRESHOLD);
	WHOLE(CapabilityMask, OPA_SWITCH_CAPABILITIES);
}

TEST(port_info)
{
	STL_PORT_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_PORT_INFO_SIZE);
	WHOLE(LID, OPA_PORT_LID);
	WHOLE(FlowControlMask, OPA_PORT_NO_FLOW_CONTROL);
	WHOLE(VL.PreemptCap, OPA_PORT_PREEMPT_CAP);
	PART(VL.s2, Cap, OPA_PORT_VL_CAP);
	WHOLE(VL.HighLimit, OPA_PORT_VL_HIGH_LIMIT);
	WHOLE(VL.PreemptingLimit, OPA_PORT_VL_PREEMPTING_LIMIT);
	WHOLE(VL.ArbitrationHighCap, OPA_PORT_ARBITRATION_HIGH_CAP);
	WHOLE(VL.ArbitrationLowCap, OPA_PORT_ARBITRATION_LOW_CAP);
	WHOLE(PortStates, OPA_PORT_STATES);
	PART(PortStates.s, LEDEnabled, OPA_PORT_LED);
	PART(PortStates.s, IsSMConfigurationStarted, OPA_PORT_CONFIGURATION_STARTED);
	PART(PortStates.s, NeighborNormal, OPA_PORT_NEIGHBOR_NORMAL);
	PART(PortStates.s, OfflineDisabledReason, OPA_PORT_OFFLINE_REASON);
	PART(PortStates.s, PortPhysicalState, OPA_PORT_PHYSICAL_STATE);
	PART(PortStates.s, PortState, OPA_PORT_STATE);
	PART(PortPhysConfig.s, PortType, OPA_PORT_TYPE);
	PART(MultiCollectMask, CollectiveMask, OPA_PORT_COLLECTIVE_MASK);
	PART(MultiCollectMask, MulticastMask, OPA_PORT_MULTICAST_MASK);
	PART(s1, M_KeyProtectBits, OPA_PORT_M_KEY_PROTECTION);
	PART(s1, LMC, OPA_PORT_LMC);
	PART(s2, MasterSMSL, OPA_PORT_SM_SL);
	PART(s3, LinkInitReason, OPA_PORT_INIT_REASON);
	PART(s3, PartitionEnforcementInbound, OPA_PORT_ENFORCE_INBOUND);
	PART(s3, PartitionEnforcementOutbound, OPA_PORT_ENFORCE_OUTBOUND);
	PART(s4, OperationalVL, OPA_PORT_OPERATIONAL_VLS);
	WHOLE(P_Keys.P_Key_8B, OPA_PORT_PKEY_8B);
	WHOLE(P_Keys.P_Key_10B, OPA_PORT_PKEY_10B);
	WHOLE(Violations.M_Key, OPA_PORT_M_KEY_VIOLATIONS);
	WHOLE(Violations.P_Key, OPA_PORT_P_KEY_VIOLATIONS);
	WHOLE(Violations.Q_Key, OPA_PORT_Q_KEY_VIOLATIONS);
	PART(SM_TrapQP.s, QueuePair, OPA_PORT_TRAP_QP);
	PART(SA_QP.s, QueuePair, OPA_PORT_SA_QP);
	PART(Subnet, ClientReregister, OPA_PORT_CLIENT_REREGISTER);
	PART(Subnet, MulticastPKeyTrapSuppressionEnabled, OPA_PORT_SUPPRESS_MULTICAST_PKEY_TRAP);
	PART(Subnet, Timeout, OPA_PORT_SUBNET_TIMEOUT);
	WHOLE(M_KeyLeasePeriod, OPA_PORT_M_KEY_LEASE);
	WHOLE(MasterSMLID, OPA_PORT_SM_LID);
	WHOLE(M_Key, OPA_PORT_M_KEY);
	WHOLE(SubnetPrefix, OPA_PORT_GID_PREFIX);
	PART(NeighborMTU[0].s, VL0_to_MTU, OPA_PORT_NEIGHBOR_MTU);
	WHOLE(XmitQ[0], OPA_PORT_QUEUE);
	WHOLE(IPAddrIPV6, OPA_PORT_IPV6);
	WHOLE(IPAddrIPV4, OPA_PORT_IPV4);
	WHOLE(CapabilityMask, OPA_PORT_CAPABILITIES);
	WHOLE(CapabilityMask3, OPA_PORT_CAPABILITIES3);
	WHOLE(MaxLID, OPA_PORT_MAX_LID);
	WHOLE(DiagCode, OPA_PORT_DIAG_CODE);
	PART(MTU, Cap, OPA_PORT_MTU_CAP);
	PART(Resp, TimeValue, OPA_PORT_RESPONSE_TIME);
	WHOLE(LocalPortNum, OPA_PORT_LOCAL_PORT);
}

TEST(port_info_link)
{
	STL_PORT_INFO theirs;

	WHOLE(NeighborPortNum, OPA_PORT_NEIGHBOR_PORT);
	WHOLE(LinkDownReason, OPA_PORT_DOWN_REASON);
	WHOLE(NeighborLinkDownReason, OPA_PORT_NEIGHBOR_DOWN_REASON);
	WHOLE(LinkSpeed.Supported, OPA_PORT_SPEED_SUPPORTED);
	WHOLE(LinkSpeed.Enabled, OPA_PORT_SPEED_ENABLED);
	WHOLE(LinkSpeed.Active, OPA_PORT_SPEED_ACTIVE);
	WHOLE(LinkWidth.Supported, OPA_PORT_WIDTH_SUPPORTED);
	WHOLE(LinkWidth.Enabled, OPA_PORT_WIDTH_ENABLED);
	WHOLE(LinkWidth.Active, OPA_PORT_WIDTH_ACTIVE);
	WHOLE(LinkWidthDowngrade.Supported, OPA_PORT_DOWNGRADE_SUPPORTED);
	WHOLE(LinkWidthDowngrade.Enabled, OPA_PORT_DOWNGRADE_ENABLED);
	WHOLE(LinkWidthDowngrade.TxActive, OPA_PORT_TRANSMIT_WIDTH);
	WHOLE(LinkWidthDowngrade.RxActive, OPA_PORT_RECEIVE_WIDTH);
	PART(PortLinkMode.s, Supported, OPA_PORT_LINK_MODE_SUPPORTED);
	PART(PortLinkMode.s, Enabled, OPA_PORT_LINK_MODE_ENABLED);
	PART(PortLinkMode.s, Active, OPA_PORT_LINK_MODE_ACTIVE);
	PART(PortLTPCRCMode.s, Supported, OPA_PORT_CRC_SUPPORTED);
	PART(PortLTPCRCMode.s, Enabled, OPA_PORT_CRC_ENABLED);
	PART(PortLTPCRCMode.s, Active, OPA_PORT_CRC_ACTIVE);
	PART(PortMode.s, IsActiveOptimizeEnabled, OPA_PORT_ACTIVE_OPTIMIZE);
	PART(PortMode.s, IsPassThroughEnabled, OPA_PORT_PASS_THROUGH);
	PART(PortMode.s, IsVLMarkerEnabled, OPA_PORT_VL_MARKER);
	PART(PortMode.s, Is16BTrapQueryEnabled, OPA_PORT_16B_TRAPS);
	WHOLE(PortPacketFormats.Supported, OPA_PORT_FORMATS_SUPPORTED);
	WHOLE(PortPacketFormats.Enabled, OPA_PORT_FORMATS_ENABLED);
	PART(FlitControl.Interleave.s, DistanceSupported, OPA_PORT_DISTANCE_SUPPORTED);
	PART(FlitControl.Interleave.s, DistanceEnabled, OPA_PORT_DISTANCE_ENABLED);
	PART(FlitControl.Interleave.s, MaxNestLevelTxEnabled, OPA_PORT_NESTING_ENABLED);
	PART(FlitControl.Interleave.s, MaxNestLevelRxSupported, OPA_PORT_NESTING_SUPPORTED);
	WHOLE(FlitControl.Preemption.MinInitial, OPA_PORT_PREEMPT_MIN_INITIAL);
	WHOLE(FlitControl.Preemption.MinTail, OPA_PORT_PREEMPT_MIN_TAIL);
	WHOLE(FlitControl.Preemption.LargePktLimit, OPA_PORT_PREEMPT_LARGE_PACKET);
	WHOLE(FlitControl.Preemption.SmallPktLimit, OPA_PORT_PREEMPT_SMALL_PACKET);
	WHOLE(FlitControl.Preemption.MaxSmallPktLimit, OPA_PORT_PREEMPT_SMALL_PACKET_CAP);
	WHOLE(FlitControl.Preemption.PreemptionLimit, OPA_PORT_PREEMPT_LIMIT);
	WHOLE(PortErrorAction, OPA_PORT_ERROR_ACTION);
	WHOLE(PassThroughControl.EgressPort, OPA_PORT_PASS_THROUGH_EGRESS);
	PART(BufferUnits.s, VL15Init, OPA_PORT_VL15_INITIAL_CREDITS);
	PART(BufferUnits.s, VL15CreditRate, OPA_PORT_VL15_CREDIT_RATE);
	PART(BufferUnits.s, CreditAck, OPA_PORT_CREDIT_ACK_UNIT);
	PART(BufferUnits.s, BufferAlloc, OPA_PORT_ALLOCATION_UNIT);
	WHOLE(NeighborNodeGUID, OPA_PORT_NEIGHBOR_GUID);
	WHOLE(OverallBufferSpace, OPA_PORT_BUFFER_SPACE);
	WHOLE(ReplayDepthH.BufferDepthH, OPA_PORT_REPLAY_BUFFER_HIGH);
	WHOLE(ReplayDepthH.WireDepthH, OPA_PORT_REPLAY_WIRE_HIGH);
	WHOLE(ReplayDepth.BufferDepth, OPA_PORT_REPLAY_BUFFER);
	WHOLE(ReplayDepth.WireDepth, OPA_PORT_REPLAY_WIRE);
	PART(PortNeighborMode, MgmtAllowed, OPA_PORT_MANAGEMENT_ALLOWED);
	PART(PortNeighborMode, NeighborFWAuthenBypass, OPA_PORT_NEIGHBOR_UNAUTHENTICATED);
	PART(PortNeighborMode, NeighborNodeType, OPA_PORT_NEIGHBOR_TYPE);
}

TEST(port_state_info)
{
	STL_PORT_STATE_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_PORT_STATE_INFO_SIZE);
	WHOLE(PortStates, OPA_STATES_WORD);
	WHOLE(LinkWidthDowngradeTxActive, OPA_STATES_TRANSMIT_WIDTH);
	WHOLE(LinkWidthDowngradeRxActive, OPA_STATES_RECEIVE_WIDTH);
}

TEST(sm_info)
{
	STL_SM_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_SM_INFO_SIZE);
	WHOLE(PortGUID, OPA_SM_GUID);
	WHOLE(SM_Key, OPA_SM_KEY);
	WHOLE(ActCount, OPA_SM_ACTIVITY);
	WHOLE(ElapsedTime, OPA_SM_ELAPSED);
	PART(u.s, Priority, OPA_SM_PRIORITY);
	PART(u.s, ElevatedPriority, OPA_SM_ELEVATED_PRIORITY);
	PART(u.s, InitialPriority, OPA_SM_INITIAL_PRIORITY);
	PART(u.s, SMStateCurrent, OPA_SM_STATE);
}

TEST(aggregate)
{
	STL_AGGREGATE theirs;

	assert_int_equal(sizeof theirs, OPA_SEGMENT_HEADER_SIZE);
	WHOLE(AttributeID, OPA_SEGMENT_ATTRIBUTE);
	PART(Result.s, Error, OPA_SEGMENT_ERROR);
	PART(Result.s, RequestLength, OPA_SEGMENT_WORDS);
	WHOLE(AttributeModifier, OPA_SEGMENT_MODIFIER);
}

TEST(cable)
{
	STL_CABLE_INFO_STD theirs;

	assert_int_equal(sizeof theirs, OPA_CABLE_PAGE_SIZE);
	WHOLE(ident, OPA_CABLE_IDENTIFIER);
	WHOLE(connector, OPA_CABLE_CONNECTOR);
	WHOLE(bit_rate_low, OPA_CABLE_RATE_LOW);
	WHOLE(len_om4, OPA_CABLE_METRES);
	PART(dev_tech.s, xmit_tech, OPA_CABLE_TECHNOLOGY);
	WHOLE(vendor_name, OPA_CABLE_VENDOR);
	WHOLE(vendor_oui, OPA_CABLE_VENDOR_OUI);
	WHOLE(vendor_pn, OPA_CABLE_PART);
	WHOLE(vendor_rev, OPA_CABLE_REVISION);
	WHOLE(cc_base, OPA_CABLE_BASE_CHECKSUM);
	WHOLE(vendor_sn, OPA_CABLE_SERIAL);
	WHOLE(date_code, OPA_CABLE_DATE);
	WHOLE(bit_rate_high, OPA_CABLE_RATE_HIGH);
	WHOLE(cc_ext, OPA_CABLE_EXTENDED_CHECKSUM);
	WHOLE(opa_cert_cable, OPA_CABLE_CERTIFIED);
	WHOLE(opa_cert_data_rate, OPA_CABLE_CERTIFIED_RATE);
}

TEST(switch_congestion)
{
	STL_SWITCH_CONGESTION_SETTING theirs;

	assert_int_equal(sizeof theirs, OPA_SWITCH_CONGESTION_SIZE);
	WHOLE(Control_Map, OPA_SWITCH_CONGESTION_CONTROL);
	WHOLE(Victim_Mask, OPA_SWITCH_CONGESTION_VICTIMS);
	WHOLE(Credit_Mask, OPA_SWITCH_CONGESTION_CREDIT_PORTS);
	WHOLE(Packet_Size, OPA_SWITCH_CONGESTION_PACKET_SIZE);
	WHOLE(CS_ReturnDelay, OPA_SWITCH_CONGESTION_RETURN_DELAY);
	WHOLE(Marking_Rate, OPA_SWITCH_CONGESTION_MARKING_RATE);
}

TEST(adapter_congestion)
{
	STL_HFI_CONGESTION_SETTING theirs;

	assert_int_equal(sizeof theirs, OPA_HFI_CONGESTION_SIZE);
	WHOLE(Control_Map, OPA_HFI_CONGESTION_LEVELS);
	WHOLE(Port_Control, OPA_HFI_CONGESTION_PORT_CONTROL);
	WHOLE(HFICongestionEntryList[0].CCTI_Increase, OPA_HFI_CONGESTION_INCREASE);
	WHOLE(HFICongestionEntryList[0].CCTI_Timer, OPA_HFI_CONGESTION_TIMER);
	WHOLE(HFICongestionEntryList[0].TriggerThreshold, OPA_HFI_CONGESTION_TRIGGER);
	WHOLE(HFICongestionEntryList[0].CCTI_Min, OPA_HFI_CONGESTION_MINIMUM);
}

TEST(notice)
{
	STL_NOTICE theirs;

	assert_int_equal(sizeof theirs, OPA_NOTICE_SIZE);
	PART(Attributes.Generic.u.s, IsGeneric, OPA_NOTICE_IS_GENERIC);
	PART(Attributes.Generic.u.s, Type, OPA_NOTICE_TYPE);
	PART(Attributes.Generic.u.s, ProducerType, OPA_NOTICE_PRODUCER);
	WHOLE(Attributes.Generic.TrapNumber, OPA_NOTICE_TRAP);
	PART(Stats.s, Toggle, OPA_NOTICE_TOGGLE);
	PART(Stats.s, Count, OPA_NOTICE_COUNT);
	WHOLE(IssuerLID, OPA_NOTICE_ISSUER_LID);
	WHOLE(IssuerGID, OPA_NOTICE_ISSUER_GID);
	WHOLE(Data, OPA_NOTICE_DETAILS);
}

TEST(class_port_info)
{
	STL_CLASS_PORT_INFO theirs;

	assert_int_equal(sizeof theirs, OPA_CLASS_INFO_SIZE);
	WHOLE(BaseVersion, OPA_CLASS_INFO_BASE_VERSION);
	WHOLE(ClassVersion, OPA_CLASS_INFO_CLASS_VERSION);
	WHOLE(CapMask, OPA_CLASS_INFO_CAPABILITIES);
	PART(u1.s, CapMask2, OPA_CLASS_INFO_CAPABILITIES2);
	PART(u1.s, RespTimeValue, OPA_CLASS_INFO_RESPONSE_TIME);
}

TEST(trap_details)
{
	DETAIL(STL_TRAP_GID, Gid, OPA_TRAP_64_GID);
	DETAIL(STL_TRAP_PORT_CHANGE_STATE_DATA, Lid, OPA_TRAP_128_LID);
	DETAIL(STL_TRAP_LINK, Lid, OPA_TRAP_129_LID);
	DETAIL(STL_TRAP_LINK, Port, OPA_TRAP_129_PORT);
	DETAIL(STL_TRAP_CHANGE_CAPABILITY_DATA, Lid, OPA_TRAP_144_LID);
	DETAIL(STL_TRAP_CHANGE_CAPABILITY_DATA, CapabilityMask, OPA_TRAP_144_CAPABILITIES);
	DETAIL(STL_TRAP_CHANGE_CAPABILITY_DATA, CapabilityMask3, OPA_TRAP_144_CAPABILITIES3);
	DETAIL(STL_TRAP_CHANGE_CAPABILITY_DATA, u, OPA_TRAP_144_CHANGES);
	DETAIL(STL_TRAP_SYSGUID_CHANGE_DATA, SystemImageGuid, OPA_TRAP_145_SYSTEM_GUID);
	DETAIL(STL_TRAP_SYSGUID_CHANGE_DATA, Lid, OPA_TRAP_145_LID);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, Lid, OPA_TRAP_256_LID);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, DRSLid, OPA_TRAP_256_DIRECTED_SLID);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, Method, OPA_TRAP_256_METHOD);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, AttributeID, OPA_TRAP_256_ATTRIBUTE);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, AttributeModifier, OPA_TRAP_256_MODIFIER);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, MKey, OPA_TRAP_256_M_KEY);
	DETAIL(STL_TRAP_BAD_M_KEY_DATA, DRReturnPath, OPA_TRAP_256_RETURN_PATH);
	DETAIL(STL_TRAP_BAD_KEY_DATA, Lid1, OPA_TRAP_257_SOURCE_LID);
	DETAIL(STL_TRAP_BAD_KEY_DATA, Lid2, OPA_TRAP_257_TARGET_LID);
	DETAIL(STL_TRAP_BAD_KEY_DATA, Key, OPA_TRAP_257_KEY);
	DETAIL(STL_TRAP_BAD_KEY_DATA, Gid1, OPA_TRAP_257_SOURCE_GID);
	DETAIL(STL_TRAP_BAD_KEY_DATA, Gid2, OPA_TRAP_257_TARGET_GID);
	DETAIL(STL_TRAP_SWITCH_BAD_PKEY_DATA, u, OPA_TRAP_259_VALID);
	DETAIL(STL_TRAP_SWITCH_BAD_PKEY_DATA, PKey, OPA_TRAP_259_KEY);
	DETAIL(STL_TRAP_SWITCH_BAD_PKEY_DATA, Lid1, OPA_TRAP_259_SOURCE_LID);
	DETAIL(STL_TRAP_SWITCH_BAD_PKEY_DATA, Lid2, OPA_TRAP_259_TARGET_LID);
}

TEST(tables)
{
	STL_BUFFER_CONTROL_TABLE theirs;

	WHOLE(TxOverallSharedLimit, OPA_BUFFER_SHARED_TOTAL);
	WHOLE(VL[15].TxDedicatedLimit, opa_buffer_dedicated(15));
	WHOLE(VL[31].TxSharedLimit, opa_buffer_shared(31));
	assert_int_equal(sizeof(STL_BUFFER_CONTROL_TABLE), OPA_BUFFER_CONTROL_SIZE);
	assert_int_equal(sizeof(STL_LED_INFO), OPA_LED_INFO_SIZE);
	assert_int_equal(sizeof(STL_SCVLMAP), OPA_MAP_SIZE);
	assert_int_equal(sizeof(STL_SCSC_MULTISET), OPA_SC_MULTI_SIZE);
	assert_int_equal(sizeof(STL_VLARB_TABLE), OPA_ARBITRATION_SECTION_SIZE);
	assert_int_equal(sizeof(STL_MULTICAST_FORWARDING_TABLE), OPA_BLOCK_SIZE);
	assert_int_equal(sizeof(STL_PORT_GROUP_TABLE), OPA_BLOCK_SIZE);
	assert_int_equal(sizeof(STL_CONGESTION_INFO), OPA_CONGESTION_INFO_SIZE);
	assert_int_equal(sizeof(STL_SWITCH_CONGESTION_LOG), OPA_SWITCH_CONGESTION_LOG_SIZE);
	assert_int_equal(sizeof(STL_HFI_CONGESTION_LOG), OPA_HFI_CONGESTION_LOG_SIZE);
	assert_int_equal(sizeof(STL_SWITCH_PORT_CONGESTION_SETTING),
			 OPA_SWITCH_PORT_CONGESTION_SIZE);
	assert_int_equal(sizeof(STL_HFI_CONGESTION_CONTROL_TABLE_BLOCK), OPA_CONGESTION_BLOCK_SIZE);
	assert_int_equal(STL_MAX_PAYLOAD_SMP_DR, OPA_DIRECTED_DATA_SIZE);
	assert_int_equal(STL_MAX_PAYLOAD_SMP_LR, OPA_LID_ROUTED_DATA_SIZE);
}

TEST(modifiers)
{
	assert_int_equal(opa_mod(OPA_MOD_START_CONFIGURATION, 1), STL_SM_CONF_START_ATTR_MOD);
	assert_int_equal(opa_mod(OPA_MOD_LFT_BLOCK, UINT32_MAX), MAX_LFT_BLOCK_NUM);
	assert_int_equal(opa_mod(OPA_MOD_MFT_BLOCK, UINT32_MAX), STL_MAX_MFT_BLOCK_NUM);
	assert_int_equal(opa_mod(OPA_MOD_PKEY_BLOCK, UINT32_MAX), MAX_PKEY_BLOCK_NUM);
	assert_int_equal(opa_mod(OPA_MOD_GROUP_BLOCK, UINT32_MAX), MAX_PGT_BLOCK_NUM);
	assert_int_equal(opa_mod_ports(3, 7), 0x07000003);
	assert_int_equal(opa_mod_get(128 << 19 | 63 << 13, OPA_MOD_CABLE_ADDRESS), 128);
	assert_int_equal(opa_mod_get(128 << 19 | 63 << 13, OPA_MOD_CABLE_LAST), 63);
}

TEST(a_downgraded_link_is_as_wide_as_its_narrower_direction)
{
	uint8_t info[OPA_PORT_INFO_SIZE] = { 0 };

	wire_set(info, OPA_PORT_SPEED_ACTIVE, STL_LINK_SPEED_25G);
	wire_set(info, OPA_PORT_WIDTH_ACTIVE, STL_LINK_WIDTH_4X);
	assert_int_equal(link_mbps(opa_link_active(info)), 100000);
	wire_set(info, OPA_PORT_TRANSMIT_WIDTH, STL_LINK_WIDTH_4X);
	wire_set(info, OPA_PORT_RECEIVE_WIDTH, STL_LINK_WIDTH_3X);
	assert_int_equal(link_mbps(opa_link_active(info)), 75000);
	assert_int_equal(opa_speed_bit(SPEED_OPA_12G), STL_LINK_SPEED_12_5G);
	assert_int_equal(opa_width_bit(2), STL_LINK_WIDTH_2X);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(node_info),
		cmocka_unit_test(switch_info),
		cmocka_unit_test(port_info),
		cmocka_unit_test(port_info_link),
		cmocka_unit_test(port_state_info),
		cmocka_unit_test(sm_info),
		cmocka_unit_test(aggregate),
		cmocka_unit_test(cable),
		cmocka_unit_test(switch_congestion),
		cmocka_unit_test(adapter_congestion),
		cmocka_unit_test(notice),
		cmocka_unit_test(class_port_info),
		cmocka_unit_test(trap_details),
		cmocka_unit_test(tables),
		cmocka_unit_test(modifiers),
		cmocka_unit_test(a_downgraded_link_is_as_wide_as_its_narrower_direction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
