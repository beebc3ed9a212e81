#include "opamgt/selectors.h"

#include "opamgt/sa_shapes.h"
#include "wire/sa_records.h"

enum { PATHS_WANTED = 32 };

#define COPY(value, type, member)                                                \
	{                                                                        \
		offsetof(OMGT_QUERY_INPUT_VALUE, value), offsetof(type, member), \
			SIZE_IN(type, member)                                    \
	}

#define CHOICES(...)                                                 \
	{                                                            \
		(const struct choice[]){ __VA_ARGS__ },              \
			COUNT_OF(((struct choice[]){ __VA_ARGS__ })) \
	}

#define EVERYTHING               \
	{                        \
		InputTypeNoInput \
	}

/* Every selector's LID, and every record's, comes first. */
#define FIRST_LID                                              \
	{                                                      \
		COPY(NodeRecord.Lid, STL_NODE_RECORD, RID.LID) \
	}

const struct choices whole_table = CHOICES(EVERYTHING);
const struct choices by_lid = CHOICES(EVERYTHING, { InputTypeLid, RECORD_BY_LID, FIRST_LID });

#define NODE(input, component, value, member)                           \
	{                                                               \
		input, STL_NODE_RECORD_COMP_##component,                \
		{                                                       \
			COPY(NodeRecord.value, STL_NODE_RECORD, member) \
		}                                                       \
	}

static void take_node_type(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	((STL_NODE_RECORD *)record)->NodeInfo.NodeType = selector->InputValue.NodeRecord.NodeType;
	*mask = STL_NODE_RECORD_COMP_NODETYPE;
}

const struct choices node_choices = CHOICES(
	EVERYTHING, NODE(InputTypeLid, LID, Lid, RID.LID),
	NODE(InputTypePortGuid, PORTGUID, PortGUID, NodeInfo.PortGUID),
	NODE(InputTypeNodeGuid, NODEGUID, NodeGUID, NodeInfo.NodeGUID),
	NODE(InputTypeSystemImageGuid, SYSIMAGEGUID, SystemImageGUID, NodeInfo.SystemImageGUID),
	NODE(InputTypeNodeDesc, NODEDESC, NodeDesc, NodeDesc),
	{ InputTypeNodeType, .finish = take_node_type });

static void want_reversible(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	IB_PATH_RECORD *path = record;

	if (selector->InputType == InputTypeSL)
		path->u2.s.SL = selector->InputValue.IbPathRecord.SL.SL;
	path->Reversible = 1;
	path->NumbPath = PATHS_WANTED;
	*mask |= PATH_BY_SGID | PATH_BY_REVERSIBLE | PATH_BY_COUNT;
}

static void take_whole_path(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	IB_PATH_RECORD *path = record;

	*path = selector->InputValue.IbPathRecord.PathRecord.PathRecord;
	*mask = selector->InputValue.IbPathRecord.PathRecord.ComponentMask;
	if (selector->InputType == InputTypePathRecordNetworkOrder)
		shape_flip(&path_shape, path);
	path->u2.s.Reserved2 = 0;
	memset(path->Reserved2, 0, sizeof path->Reserved2);
}

#define TO_PATH(value, member) COPY(IbPathRecord.value, IB_PATH_RECORD, member)
#define PATH(input, mask, ...)                                \
	{                                                     \
		input, mask, { __VA_ARGS__ }, want_reversible \
	}
#define SOURCE TO_PATH(SourceGid, SGID)
#define PATH_TO_GID(input) PATH(input, PATH_BY_DGID, SOURCE, TO_PATH(GidPair.DestGid, DGID))
#define PATH_TO_GUID(input)                                                       \
	PATH(input, PATH_BY_DGID,                                                 \
	     TO_PATH(PortGuid.SharedSubnetPrefix, SGID.Type.Global.SubnetPrefix), \
	     TO_PATH(PortGuid.SourcePortGuid, SGID.Type.Global.InterfaceID),      \
	     TO_PATH(PortGuid.SharedSubnetPrefix, DGID.Type.Global.SubnetPrefix), \
	     TO_PATH(PortGuid.DestPortGuid, DGID.Type.Global.InterfaceID))
#define ONE_PATH                                                                      \
	PATH_TO_GID(InputTypePortGid), PATH_TO_GID(InputTypeGidPair),                 \
		PATH_TO_GUID(InputTypePortGuid), PATH_TO_GUID(InputTypePortGuidPair), \
		PATH(InputTypeLid, PATH_BY_DLID, SOURCE, TO_PATH(Lid.DLid, DLID)),    \
	{                                                                             \
		InputTypePathRecord, .finish = take_whole_path                        \
	}

const struct choices trace_choices = CHOICES(ONE_PATH);

const struct choices path_choices =
	CHOICES(ONE_PATH, PATH(InputTypeNoInput, 0, SOURCE), PATH(InputTypeSL, PATH_BY_SL, SOURCE),
		PATH(InputTypePKey, PATH_BY_PKEY, SOURCE, TO_PATH(PKey.PKey, P_Key)),
		PATH(InputTypeServiceId, PATH_BY_SERVICE_ID, SOURCE,
		     TO_PATH(ServiceId.ServiceId, ServiceID)),
		{ InputTypePathRecordNetworkOrder, .finish = take_whole_path });

#define SERVICE(input, mask, value, member)                                        \
	{                                                                          \
		input, mask,                                                       \
		{                                                                  \
			COPY(IbServiceRecord.value, IB_SERVICE_RECORD, RID.member) \
		}                                                                  \
	}

const struct choices service_choices =
	CHOICES(EVERYTHING, SERVICE(InputTypePortGid, SERVICE_BY_GID, ServiceGid, ServiceGID),
		SERVICE(InputTypeServiceId, SERVICE_BY_ID, ServiceId, ServiceID));

static void take_mlid(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	((IB_MCMEMBER_RECORD *)record)->MLID =
		(uint16_t)selector->InputValue.IbMcMemberRecord.Lid | IB_MULTICAST_LID_BASE;
	*mask = MEMBER_BY_MLID;
}

static void take_member_sl(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	((IB_MCMEMBER_RECORD *)record)->u1.s.SL = selector->InputValue.IbMcMemberRecord.SL;
	*mask = MEMBER_BY_SL;
}

#define MEMBER(input, mask, value, member)                                       \
	{                                                                        \
		input, mask,                                                     \
		{                                                                \
			COPY(IbMcMemberRecord.value, IB_MCMEMBER_RECORD, member) \
		}                                                                \
	}

const struct choices member_choices =
	CHOICES(EVERYTHING, MEMBER(InputTypePortGid, MEMBER_BY_PORT_GID, PortGid, RID.PortGID),
		MEMBER(InputTypeMcGid, MEMBER_BY_MGID, McGid, RID.MGID),
		MEMBER(InputTypePKey, MEMBER_BY_PKEY, PKey, P_Key),
		{ InputTypeLid, .finish = take_mlid }, { InputTypeSL, .finish = take_member_sl });

static void take_fabric_sl(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	((STL_VFINFO_RECORD *)record)->s1.slBase = selector->InputValue.VfInfoRecord.SL;
	*mask = STL_VFINFO_REC_COMP_SL;
}

#define FABRIC(input, component, value, member)                             \
	{                                                                   \
		input, STL_VFINFO_REC_COMP_##component,                     \
		{                                                           \
			COPY(VfInfoRecord.value, STL_VFINFO_RECORD, member) \
		}                                                           \
	}

const struct choices virtual_fabric_choices = CHOICES(
	EVERYTHING, FABRIC(InputTypePKey, PKEY, PKey, pKey),
	FABRIC(InputTypeServiceId, SERVICEID, ServiceId, ServiceID),
	FABRIC(InputTypeMcGid, MGID, McGid, MGID), FABRIC(InputTypeIndex, INDEX, vfIndex, vfIndex),
	FABRIC(InputTypeNodeDesc, NAME, vfName, vfName), { InputTypeSL, .finish = take_fabric_sl });

static void want_identity_page(const omgt_sa_selector_t *selector, void *record, uint64_t *mask)
{
	STL_CABLE_INFO_RECORD *cable = record;

	(void)selector;
	cable->Length = STL_CABLE_INFO_PAGESZ - 1;
	cable->u1.s.Address = STL_CIB_STD_HIGH_PAGE_ADDR;
	*mask |= STL_CIR_COMP_LEN | STL_CIR_COMP_ADDR;
}

const struct choices cable_choices =
	CHOICES({ InputTypeNoInput, .finish = want_identity_page },
		{ InputTypeLid, RECORD_BY_LID, FIRST_LID, want_identity_page });

#define GROUP(input, component, value, member)                                                \
	{                                                                                     \
		input, STL_DEVICE_GROUP_COMPONENTMASK_##component,                            \
		{                                                                             \
			COPY(DgGrpMemberRecord.value, STL_DEVICE_GROUP_MEMBER_RECORD, member) \
		}                                                                             \
	}

const struct choices group_member_choices = CHOICES(
	EVERYTHING, GROUP(InputTypeLid, LID, Lid, LID), GROUP(InputTypePortGuid, GUID, Guid, GUID),
	GROUP(InputTypeNodeDesc, NODEDESC, NodeDesc, NodeDescription),
	GROUP(InputTypeDeviceGroup, DGNAME, DeviceGroup, DeviceGroupName));

/* A name ends at its terminator, whatever the caller left after it. */
static void copy_value(uint8_t *to, const uint8_t *from, size_t size)
{
	memcpy(to, from,
	       size == STL_NODE_DESCRIPTION_ARRAY_SIZE ? strnlen((const char *)from, size) : size);
}

bool choices_apply(const struct choices *choices, const omgt_sa_selector_t *selector, void *record,
		   uint64_t *mask)
{
	for (const struct choice *choice = choices->each; choice < choices->each + choices->count;
	     choice++) {
		if (choice->input != selector->InputType)
			continue;
		for (size_t i = 0; i < COUNT_OF(choice->copies); i++)
			copy_value((uint8_t *)record + choice->copies[i].to,
				   (const uint8_t *)&selector->InputValue + choice->copies[i].from,
				   choice->copies[i].size);
		*mask = choice->mask;
		if (choice->finish)
			choice->finish(selector, record, mask);
		return true;
	}
	return false;
}
