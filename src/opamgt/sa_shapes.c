#include "opamgt/sa_shapes.h"

typedef struct STL_BUFFER_CONTROL_TABLE_VL_s lane_credits;

const struct shape guid_shape = SHAPE(uint64_t, { 0, sizeof(uint64_t), 1 });
const struct shape lid_shape = SHAPE(STL_LID, { 0, sizeof(STL_LID), 1 });

const struct shape description_shape = { sizeof(STL_NODE_DESCRIPTION) };

const struct shape class_info_shape = SHAPE(
	STL_CLASS_PORT_INFO, NUMBER(STL_CLASS_PORT_INFO, CapMask), NUMBER(STL_CLASS_PORT_INFO, u1),
	NUMBER(STL_CLASS_PORT_INFO, RedirectGID),
	NUMBERS_FROM(STL_CLASS_PORT_INFO, u2, Redirect_Q_Key), NUMBER(STL_CLASS_PORT_INFO, TrapGID),
	NUMBERS_FROM(STL_CLASS_PORT_INFO, u4, Trap_Q_Key),
	NUMBERS_FROM(STL_CLASS_PORT_INFO, Trap_P_Key, Redirect_P_Key));

/* The details of the trap stay in the wire's order, as programs expect. */
const struct shape notice_shape =
	SHAPE(STL_NOTICE, NUMBER(STL_NOTICE, Attributes.Generic.u),
	      NUMBER(STL_NOTICE, Attributes.Generic.TrapNumber), NUMBER(STL_NOTICE, Stats),
	      NUMBER(STL_NOTICE, IssuerLID), NUMBER(STL_NOTICE, IssuerGID));

static const struct shape node_info_shape =
	SHAPE(STL_NODE_INFO, NUMBERS_FROM(STL_NODE_INFO, SystemImageGUID, PortGUID),
	      NUMBERS_FROM(STL_NODE_INFO, PartitionCap, DeviceID),
	      NUMBERS_FROM(STL_NODE_INFO, Revision, u1));

const struct shape node_shape = SHAPE(STL_NODE_RECORD, NUMBER(STL_NODE_RECORD, RID.LID),
				      INNER(STL_NODE_RECORD, NodeInfo, &node_info_shape));

static const struct shape port_info_shape =
	SHAPE(STL_PORT_INFO, NUMBERS_FROM(STL_PORT_INFO, LID, FlowControlMask),
	      NUMBERS_FROM(STL_PORT_INFO, VL.HighLimit, VL.PreemptingLimit),
	      NUMBER(STL_PORT_INFO, PortStates),
	      NUMBERS_FROM(STL_PORT_INFO, P_Keys.P_Key_8B, Violations.Q_Key),
	      NUMBERS_FROM(STL_PORT_INFO, SM_TrapQP, SA_QP),
	      NUMBERS_FROM(STL_PORT_INFO, LinkSpeed.Supported, FlitControl.Preemption.MinTail),
	      NUMBERS_FROM(STL_PORT_INFO, MaxLID, PortErrorAction),
	      NUMBER(STL_PORT_INFO, M_KeyLeasePeriod), NUMBER(STL_PORT_INFO, BufferUnits),
	      NUMBER(STL_PORT_INFO, MasterSMLID), NUMBERS_FROM(STL_PORT_INFO, M_Key, SubnetPrefix),
	      NUMBER(STL_PORT_INFO, NeighborNodeGUID), NUMBER(STL_PORT_INFO, CapabilityMask),
	      NUMBER(STL_PORT_INFO, CapabilityMask3), NUMBER(STL_PORT_INFO, OverallBufferSpace),
	      NUMBER(STL_PORT_INFO, DiagCode));

static const struct shape down_reason_shape =
	SHAPE(STL_LINKDOWN_REASON, NUMBER(STL_LINKDOWN_REASON, Timestamp));

const struct shape port_shape =
	SHAPE(STL_PORTINFO_RECORD, NUMBER(STL_PORTINFO_RECORD, RID.EndPortLID),
	      INNER(STL_PORTINFO_RECORD, PortInfo, &port_info_shape),
	      INNERS(STL_PORTINFO_RECORD, LinkDownReasons, &down_reason_shape));

static const struct shape switch_info_shape =
	SHAPE(STL_SWITCH_INFO, NUMBERS_FROM(STL_SWITCH_INFO, LinearFDBCap, CollectiveTop),
	      NUMBER(STL_SWITCH_INFO, PartitionEnforcementCap),
	      NUMBERS_FROM(STL_SWITCH_INFO, AdaptiveRouting, CapabilityMaskCollectives));

const struct shape switch_shape =
	SHAPE(STL_SWITCHINFO_RECORD, NUMBER(STL_SWITCHINFO_RECORD, RID.LID),
	      INNER(STL_SWITCHINFO_RECORD, SwitchInfoData, &switch_info_shape));

const struct shape sm_shape =
	SHAPE(STL_SMINFO_RECORD, NUMBER(STL_SMINFO_RECORD, RID.LID),
	      NUMBERS_FROM(STL_SMINFO_RECORD, SMInfo.PortGUID, SMInfo.SM_Key),
	      NUMBERS_FROM(STL_SMINFO_RECORD, SMInfo.ActCount, SMInfo.ElapsedTime),
	      NUMBER(STL_SMINFO_RECORD, SMInfo.u));

const struct shape link_shape = SHAPE(STL_LINK_RECORD, NUMBER(STL_LINK_RECORD, RID.FromLID),
				      NUMBER(STL_LINK_RECORD, ToLID));

const struct shape path_shape =
	SHAPE(IB_PATH_RECORD, NUMBER(IB_PATH_RECORD, ServiceID),
	      NUMBERS_FROM(IB_PATH_RECORD, DGID, SGID), NUMBERS_FROM(IB_PATH_RECORD, DLID, SLID),
	      NUMBER(IB_PATH_RECORD, u1), NUMBERS_FROM(IB_PATH_RECORD, P_Key, u2));

const struct shape service_shape =
	SHAPE(IB_SERVICE_RECORD, NUMBER(IB_SERVICE_RECORD, RID.ServiceID),
	      NUMBER(IB_SERVICE_RECORD, RID.ServiceGID),
	      NUMBER(IB_SERVICE_RECORD, RID.ServiceP_Key), NUMBER(IB_SERVICE_RECORD, ServiceLease),
	      NUMBER(IB_SERVICE_RECORD, ServiceKey), NUMBERS(IB_SERVICE_RECORD, ServiceData16),
	      NUMBERS(IB_SERVICE_RECORD, ServiceData32), NUMBERS(IB_SERVICE_RECORD, ServiceData64));

const struct shape member_shape =
	SHAPE(IB_MCMEMBER_RECORD, NUMBERS_FROM(IB_MCMEMBER_RECORD, RID.MGID, RID.PortGID),
	      NUMBER(IB_MCMEMBER_RECORD, Q_Key), NUMBER(IB_MCMEMBER_RECORD, MLID),
	      NUMBER(IB_MCMEMBER_RECORD, P_Key), NUMBER(IB_MCMEMBER_RECORD, u1));

static const struct shape inform_info_shape =
	SHAPE(STL_INFORM_INFO, NUMBER(STL_INFORM_INFO, GID),
	      NUMBERS_FROM(STL_INFORM_INFO, LIDRangeBegin, LIDRangeEnd),
	      NUMBER(STL_INFORM_INFO, Type), NUMBER(STL_INFORM_INFO, u.Generic.TrapNumber),
	      NUMBERS_FROM(STL_INFORM_INFO, u.Generic.u1, u.Generic.u2));

const struct shape inform_shape =
	SHAPE(STL_INFORM_INFO_RECORD, NUMBER(STL_INFORM_INFO_RECORD, RID.SubscriberLID),
	      NUMBER(STL_INFORM_INFO_RECORD, RID.Enum),
	      INNER(STL_INFORM_INFO_RECORD, InformInfoData, &inform_info_shape));

/* Managers send NodeID in their own byte order. */
const struct shape trace_shape = SHAPE(STL_TRACE_RECORD, NUMBER(STL_TRACE_RECORD, IDGeneration),
				       NUMBERS_FROM(STL_TRACE_RECORD, ChassisID, ExitPortID));

/* Every map among SLs, SCs and VLs has this size, and no number but its LID. */
const struct shape map_shape =
	SHAPE(STL_SC_MAPPING_TABLE_RECORD, NUMBER(STL_SC_MAPPING_TABLE_RECORD, RID.LID));

const struct shape mft_shape =
	SHAPE(STL_MULTICAST_FORWARDING_TABLE_RECORD,
	      NUMBERS_FROM(STL_MULTICAST_FORWARDING_TABLE_RECORD, RID.LID, RID.u1),
	      NUMBERS(STL_MULTICAST_FORWARDING_TABLE_RECORD, MftTable.MftBlock));

/* The preemption matrix has numbers too, but the other sections do not. */
const struct shape arbitration_shape =
	SHAPE(STL_VLARBTABLE_RECORD, NUMBER(STL_VLARBTABLE_RECORD, RID.LID));

const struct shape pkey_shape =
	SHAPE(STL_P_KEY_TABLE_RECORD, NUMBER(STL_P_KEY_TABLE_RECORD, RID.LID),
	      NUMBER(STL_P_KEY_TABLE_RECORD, RID.Blocknum),
	      NUMBERS(STL_P_KEY_TABLE_RECORD, PKeyTblData.PartitionTableBlock));

const struct shape virtual_fabric_shape =
	SHAPE(STL_VFINFO_RECORD, NUMBERS_FROM(STL_VFINFO_RECORD, vfIndex, pKey),
	      NUMBER(STL_VFINFO_RECORD, ServiceID), NUMBER(STL_VFINFO_RECORD, MGID));

const struct shape fabric_info_shape =
	SHAPE(STL_FABRICINFO_RECORD, NUMBERS_FROM(STL_FABRICINFO_RECORD, NumHFIs, NumOmittedISLs));

const struct shape quarantined_shape =
	SHAPE(STL_QUARANTINED_NODE_RECORD, NUMBER(STL_QUARANTINED_NODE_RECORD, trustedLid),
	      NUMBERS_FROM(STL_QUARANTINED_NODE_RECORD, trustedNodeGUID, trustedNeighborNodeGUID),
	      INNER(STL_QUARANTINED_NODE_RECORD, NodeInfo, &node_info_shape),
	      NUMBER(STL_QUARANTINED_NODE_RECORD, quarantineReasons),
	      NUMBERS_FROM(STL_QUARANTINED_NODE_RECORD, expectedNodeInfo.nodeGUID,
			   expectedNodeInfo.portGUID));

const struct shape congestion_info_shape =
	SHAPE(STL_CONGESTION_INFO_RECORD, NUMBER(STL_CONGESTION_INFO_RECORD, LID),
	      NUMBER(STL_CONGESTION_INFO_RECORD, CongestionInfo.CongestionInfo));

static const struct shape switch_setting_shape =
	SHAPE(STL_SWITCH_CONGESTION_SETTING, NUMBER(STL_SWITCH_CONGESTION_SETTING, Control_Map),
	      NUMBERS_FROM(STL_SWITCH_CONGESTION_SETTING, CS_ReturnDelay, Marking_Rate));

const struct shape switch_congestion_shape = SHAPE(
	STL_SWITCH_CONGESTION_SETTING_RECORD, NUMBER(STL_SWITCH_CONGESTION_SETTING_RECORD, LID),
	INNER(STL_SWITCH_CONGESTION_SETTING_RECORD, SwitchCongestionSetting,
	      &switch_setting_shape));

const struct shape port_congestion_shape =
	SHAPE(STL_SWITCH_PORT_CONGESTION_SETTING_RECORD,
	      NUMBER(STL_SWITCH_PORT_CONGESTION_SETTING_RECORD, RID.LID),
	      NUMBER(STL_SWITCH_PORT_CONGESTION_SETTING_RECORD,
		     SwitchPortCongestionSetting.Elements[0].Marking_Rate));

static const struct shape level_setting_shape = SHAPE(
	STL_HFI_CONGESTION_SETTING_ENTRY, NUMBER(STL_HFI_CONGESTION_SETTING_ENTRY, CCTI_Timer));

static const struct shape hfi_setting_shape =
	SHAPE(STL_HFI_CONGESTION_SETTING, NUMBER(STL_HFI_CONGESTION_SETTING, Control_Map),
	      NUMBER(STL_HFI_CONGESTION_SETTING, Port_Control),
	      INNERS(STL_HFI_CONGESTION_SETTING, HFICongestionEntryList, &level_setting_shape));

const struct shape hfi_congestion_shape =
	SHAPE(STL_HFI_CONGESTION_SETTING_RECORD, NUMBER(STL_HFI_CONGESTION_SETTING_RECORD, LID),
	      INNER(STL_HFI_CONGESTION_SETTING_RECORD, HFICongestionSetting, &hfi_setting_shape));

static const struct shape delays_shape = SHAPE(
	STL_HFI_CONGESTION_CONTROL_TABLE, NUMBER(STL_HFI_CONGESTION_CONTROL_TABLE, CCTI_Limit),
	NUMBERS(STL_HFI_CONGESTION_CONTROL_TABLE, CCT_Block_List[0].CCT_Entry_List));

const struct shape congestion_table_shape = SHAPE(
	STL_HFI_CONGESTION_CONTROL_TABLE_RECORD,
	NUMBER(STL_HFI_CONGESTION_CONTROL_TABLE_RECORD, RID.LID),
	NUMBER(STL_HFI_CONGESTION_CONTROL_TABLE_RECORD, RID.BlockNum),
	INNER(STL_HFI_CONGESTION_CONTROL_TABLE_RECORD, HFICongestionControlTable, &delays_shape));

static const struct shape credits_shape =
	SHAPE(lane_credits, NUMBERS_FROM(lane_credits, TxDedicatedLimit, TxSharedLimit));

const struct shape buffer_shape =
	SHAPE(STL_BUFFER_CONTROL_TABLE_RECORD, NUMBER(STL_BUFFER_CONTROL_TABLE_RECORD, RID.LID),
	      NUMBER(STL_BUFFER_CONTROL_TABLE_RECORD, BufferControlTable.TxOverallSharedLimit),
	      INNERS(STL_BUFFER_CONTROL_TABLE_RECORD, BufferControlTable.VL, &credits_shape));

const struct shape cable_shape = SHAPE(STL_CABLE_INFO_RECORD, NUMBER(STL_CABLE_INFO_RECORD, LID),
				       NUMBER(STL_CABLE_INFO_RECORD, u1));

/* Managers send the position and the block in their own byte order. */
const struct shape port_groups_shape =
	SHAPE(STL_PORT_GROUP_TABLE_RECORD, NUMBER(STL_PORT_GROUP_TABLE_RECORD, RID.LID),
	      NUMBERS(STL_PORT_GROUP_TABLE_RECORD, GroupBlock));

const struct shape group_forwarding_shape =
	SHAPE(STL_PORT_GROUP_FORWARDING_TABLE_RECORD,
	      NUMBERS_FROM(STL_PORT_GROUP_FORWARDING_TABLE_RECORD, RID.LID, RID.u1));

const struct shape group_name_shape = { sizeof(STL_DEVICE_GROUP_NAME_RECORD) };

const struct shape group_member_shape =
	SHAPE(STL_DEVICE_GROUP_MEMBER_RECORD, NUMBER(STL_DEVICE_GROUP_MEMBER_RECORD, LID),
	      NUMBER(STL_DEVICE_GROUP_MEMBER_RECORD, GUID));

const struct shape device_tree_shape =
	SHAPE(STL_DEVICE_TREE_MEMBER_RECORD, NUMBER(STL_DEVICE_TREE_MEMBER_RECORD, LID),
	      NUMBERS(STL_DEVICE_TREE_MEMBER_RECORD, portMaskAct),
	      NUMBERS(STL_DEVICE_TREE_MEMBER_RECORD, portMaskPortLinkMode),
	      NUMBERS_FROM(STL_DEVICE_TREE_MEMBER_RECORD, GUID, SystemImageGUID));

/* Managers send the costs in their own byte order. */
const struct shape switch_cost_shape =
	SHAPE(STL_SWITCH_COST_RECORD, NUMBER(STL_SWITCH_COST_RECORD, SLID));

/* The LID, and a word of bit-fields that has no name. */
const struct shape lft_shape =
	SHAPE(STL_LINEAR_FORWARDING_TABLE_RECORD, { 0, sizeof(uint32_t), 2 });
