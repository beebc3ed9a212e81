/* The SA's 42 queries: a row each. */
#include "opamgt/infiniband.h"
#include "opamgt/sa_shapes.h"
#include "opamgt/selectors.h"
#include "wire/opa_sa.h"

struct query {
	unsigned attribute;
	const struct shape *shape;
	const struct choices *choices;
	enum mad_method method;	   /* GetTable unless given */
	bool shared;		   /* both fabrics use InfiniBand's format */
	const struct shape *asked; /* the record that is sent, if it is of another kind */
	const struct shape *part;  /* to be handed back instead of the whole record */
	size_t part_offset;
	void (*finish)(void *record);
};

static void reveal_trace(void *record)
{
	STL_TRACE_RECORD *trace = record;

	trace->Reserved = trace->Reserved2 = 0;
	trace->NodeID ^= OPA_TRACE_DISGUISE;
	trace->ChassisID ^= OPA_TRACE_DISGUISE;
	trace->EntryPortID ^= OPA_TRACE_DISGUISE;
	trace->ExitPortID ^= OPA_TRACE_DISGUISE;
}

static void flip_matrix(void *record)
{
	if (((STL_VLARBTABLE_RECORD *)record)->RID.BlockNum == STL_VLARB_PREEMPT_MATRIX)
		shape_flip_part(
			(struct shape_part)NUMBERS(STL_VLARBTABLE_RECORD, VLArbTable.Matrix),
			record);
}

/* As the stock library has it, a trace to a LID starts here, whatever source the selector names. */
static void trace_from_here(struct omgt_port *port, IB_PATH_RECORD *path, uint64_t *mask)
{
	uint32_t lid = port_facts(port, FACTS_RECENT_MS).lid;

	if (lid <= IB_UNICAST_LID_MAX) {
		memset(&path->SGID, 0, sizeof path->SGID);
		path->SLID = lid;
		*mask ^= PATH_BY_SGID | PATH_BY_SLID;
	}
}

static OMGT_STATUS_T ask_fabric(struct omgt_port *port, const struct question *question,
				const char *call, struct rows *rows)
{
	if (question->format == DIALECT_IB)
		return sa_ask(port, question, rows);
	if (port->dialect == DIALECT_OPA) {
		OMGT_STATUS_T status = sa_ask(port, question, rows);

		/* Out of band there is no adapter to ask which fabric this is. */
		if (port->in_band || port_mad_status(port, SERVICE_SA) != STATUS_BAD_VERSION)
			return status;
		port->dialect = DIALECT_IB;
	}
	if (!infiniband_has(question->attribute))
		return port_unsupported(port, SERVICE_SA, call);
	return infiniband_ask(port, question, rows);
}

static OMGT_STATUS_T run(struct omgt_port *port, const struct query *query, const char *call,
			 const omgt_sa_selector_t *selector, int32_t *count, void **records)
{
	_Alignas(uint64_t) uint8_t wanted[sizeof(STL_SWITCH_COST_RECORD)] = { 0 };
	const struct shape *asked = query->asked ?: query->shape;
	struct question question = { query->shared ? DIALECT_IB : DIALECT_OPA,
				     query->method ?: METHOD_GET_TABLE,
				     query->attribute,
				     .record = wanted,
				     asked->size,
				     query->shape->size };
	struct rows rows;

	assert(asked->size <= sizeof wanted);
	if (!port || !selector || !count)
		return OMGT_STATUS_INVALID_PARAMETER;
	*count = 0;
	if (!choices_apply(query->choices, selector, wanted, &question.mask)) {
		port_error(port, "%s cannot be selected by input type %d", call,
			   (int)selector->InputType);
		return OMGT_STATUS_INVALID_PARAMETER;
	}
	if (query->attribute == SA_TRACE && selector->InputType == InputTypeLid && port->in_band)
		trace_from_here(port, (IB_PATH_RECORD *)wanted, &question.mask);
	shape_flip(asked, wanted);
	OMGT_STATUS_T status = ask_fabric(port, &question, call, &rows);

	if (status)
		return status;
	*count = (int32_t)rows.count;
	*records = rows_to_host(rows, query->part_offset, query->part ?: query->shape);
	for (size_t i = 0; query->finish && i < rows.count; i++)
		query->finish((uint8_t *)*records + i * query->shape->size);
	return OMGT_STATUS_SUCCESS;
}

void omgt_sa_free_records(void *record)
{
	free(record);
}

#define QUERY_INTO(result, name, type, ...)                                                 \
	OMGT_STATUS_T omgt_sa_get_##name##_records(                                         \
		struct omgt_port *port, omgt_sa_selector_t *selector, int32_t *num_records, \
		__typeof__(type) **(result))                                                \
	{                                                                                   \
		static const struct query query = { __VA_ARGS__ };                          \
		void *found = NULL;                                                         \
                                                                                            \
		assert((query.part ?: query.shape)->size == sizeof(type));                  \
		if (!(result))                                                              \
			return OMGT_STATUS_INVALID_PARAMETER;                               \
		OMGT_STATUS_T status =                                                      \
			run(port, &query, #name " records", selector, num_records, &found); \
                                                                                            \
		*(result) = found;                                                          \
		return status;                                                              \
	}

#define QUERY(...) QUERY_INTO(records, __VA_ARGS__)
#define BY_LID(name, type, attribute, shape) QUERY(name, type, attribute, &(shape), &by_lid)
#define WHOLE(name, type, attribute, shape, method) \
	QUERY(name, type, attribute, &(shape), &whole_table, method)
#define OF_NODES(result, name, type, member, shape)                                           \
	QUERY_INTO(result, name, type, SA_NODE, &node_shape, &node_choices, .part = &(shape), \
		   .part_offset = offsetof(STL_NODE_RECORD, member))

/* clang-format off */
QUERY(node, STL_NODE_RECORD, SA_NODE, &node_shape, &node_choices)
OF_NODES(guids, sysimageguid, uint64_t, NodeInfo.SystemImageGUID, guid_shape)
OF_NODES(guids, nodeguid, uint64_t, NodeInfo.NodeGUID, guid_shape)
OF_NODES(guids, portguid, uint64_t, NodeInfo.PortGUID, guid_shape)
OF_NODES(lids, lid, uint32, RID.LID, lid_shape)
OF_NODES(records, nodedesc, STL_NODE_DESCRIPTION, NodeDesc, description_shape)

QUERY(ib_path, IB_PATH_RECORD, SA_PATH, &path_shape, &path_choices, .shared = true)
QUERY(service, IB_SERVICE_RECORD, SA_SERVICE, &service_shape, &service_choices, .shared = true)
QUERY(ib_mcmember, IB_MCMEMBER_RECORD, SA_MEMBER, &member_shape, &member_choices, .shared = true)
QUERY(trace, STL_TRACE_RECORD, SA_TRACE, &trace_shape, &trace_choices, METHOD_GET_TRACE_TABLE,
      .asked = &path_shape, .finish = reveal_trace)
QUERY(vlarb, STL_VLARBTABLE_RECORD, SA_VL_ARBITRATION, &arbitration_shape, &by_lid,
      .finish = flip_matrix)
QUERY(vfinfo, STL_VFINFO_RECORD, SA_OPA_VIRTUAL_FABRIC, &virtual_fabric_shape,
      &virtual_fabric_choices)
QUERY(cableinfo, STL_CABLE_INFO_RECORD, SA_OPA_CABLE_INFO, &cable_shape, &cable_choices)
QUERY(devicegroupmember, STL_DEVICE_GROUP_MEMBER_RECORD, SA_OPA_GROUP_MEMBER, &group_member_shape,
      &group_member_choices)

WHOLE(classportinfo, STL_CLASS_PORT_INFO, ATTR_CLASS_PORT_INFO, class_info_shape, METHOD_GET)
WHOLE(fabric_info, STL_FABRICINFO_RECORD, SA_OPA_FABRIC_INFO, fabric_info_shape, METHOD_GET)
WHOLE(sminfo, STL_SMINFO_RECORD, SA_SM_INFO, sm_shape, METHOD_GET_TABLE)
WHOLE(quarantinenode, STL_QUARANTINED_NODE_RECORD, SA_OPA_QUARANTINED, quarantined_shape,
      METHOD_GET_TABLE)
WHOLE(devicegroupname, STL_DEVICE_GROUP_NAME_RECORD, SA_OPA_GROUP_NAME, group_name_shape,
      METHOD_GET_TABLE)

BY_LID(portinfo, STL_PORTINFO_RECORD, SA_PORT_INFO, port_shape)
BY_LID(link, STL_LINK_RECORD, SA_LINK, link_shape)
BY_LID(switchinfo, STL_SWITCHINFO_RECORD, SA_SWITCH_INFO, switch_shape)
BY_LID(informinfo, STL_INFORM_INFO_RECORD, SA_INFORM_RECORD, inform_shape)
BY_LID(lfdb, STL_LINEAR_FORWARDING_TABLE_RECORD, SA_LINEAR_FORWARDING, lft_shape)
BY_LID(mcfdb, STL_MULTICAST_FORWARDING_TABLE_RECORD, SA_MULTICAST_FORWARDING, mft_shape)
BY_LID(pkey_table, STL_P_KEY_TABLE_RECORD, SA_PKEY_TABLE, pkey_shape)
BY_LID(scsc_table, STL_SC_MAPPING_TABLE_RECORD, SA_OPA_SC_TO_SC, map_shape)
BY_LID(slsc_table, STL_SL2SC_MAPPING_TABLE_RECORD, SA_OPA_SL_TO_SC, map_shape)
BY_LID(scsl_table, STL_SC2SL_MAPPING_TABLE_RECORD, SA_OPA_SC_TO_SL, map_shape)
BY_LID(scvlt_table, STL_SC2PVL_T_MAPPING_TABLE_RECORD, SA_OPA_SC_TO_VL_TRANSMIT, map_shape)
BY_LID(scvlr_table, STL_SC2PVL_R_MAPPING_TABLE_RECORD, SA_OPA_SC_TO_VL_RECEIVE, map_shape)
BY_LID(scvlnt_table, STL_SC2PVL_NT_MAPPING_TABLE_RECORD, SA_OPA_SC_TO_VL_NEIGHBOR, map_shape)
BY_LID(conginfo, STL_CONGESTION_INFO_RECORD, SA_OPA_CONGESTION_INFO, congestion_info_shape)
BY_LID(swcong, STL_SWITCH_CONGESTION_SETTING_RECORD, SA_OPA_SWITCH_CONGESTION,
       switch_congestion_shape)
BY_LID(swportcong, STL_SWITCH_PORT_CONGESTION_SETTING_RECORD, SA_OPA_SWITCH_PORT_CONGESTION,
       port_congestion_shape)
BY_LID(hficong, STL_HFI_CONGESTION_SETTING_RECORD, SA_OPA_HFI_CONGESTION, hfi_congestion_shape)
BY_LID(hficongctrl, STL_HFI_CONGESTION_CONTROL_TABLE_RECORD, SA_OPA_CONGESTION_TABLE,
       congestion_table_shape)
BY_LID(buffctrl, STL_BUFFER_CONTROL_TABLE_RECORD, SA_OPA_BUFFER_CONTROL, buffer_shape)
BY_LID(portgroup, STL_PORT_GROUP_TABLE_RECORD, SA_OPA_PORT_GROUPS, port_groups_shape)
BY_LID(portgroupfwd, STL_PORT_GROUP_FORWARDING_TABLE_RECORD, SA_OPA_PORT_GROUP_FORWARDING,
       group_forwarding_shape)
BY_LID(devicetreemember, STL_DEVICE_TREE_MEMBER_RECORD, SA_OPA_DEVICE_TREE, device_tree_shape)
BY_LID(switchcost, STL_SWITCH_COST_RECORD, SA_OPA_SWITCH_COST, switch_cost_shape)
