/*
 * ask_everything sa|pa|inform|move|notice [HOST TCP_PORT [TLS_FOLDER]]
 *
 * Makes every call with every selector, and prints a line for each: the call, the selector, the
 * status, the MAD status, and each record in hexadecimal. PA_IMAGE names an image other than the
 * latest.
 */
#include <opamgt_pa.h>
#include <opamgt_sa_notice.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static struct omgt_port *port;
static uint64_t frozen; /* the number of our image, which differs from run to run */

static void show(const char *call, const char *selector, OMGT_STATUS_T status, unsigned mad_status,
		 void *records, size_t count, size_t size)
{
	printf("%s %s %u %x", call, selector, status, mad_status);
	for (void *at; frozen && count && !status &&
		       (at = memmem(records, count * size, &frozen, sizeof frozen));)
		memset(at, 0, sizeof frozen);
	for (size_t i = 0; !status && i < count * size; i++)
		printf("%s%02x", i % size ? "" : " ", ((const uint8_t *)records)[i]);
	putchar('\n');
}

#define ASK(call, type, name, selector)                                                      \
	do {                                                                                 \
		__typeof__(type) *records = NULL;                                            \
		int32_t count = 0;                                                           \
		OMGT_STATUS_T status =                                                       \
			omgt_sa_get_##call##_records(port, selector, &count, &records);      \
                                                                                             \
		show(#call, name, status,                                                    \
		     status > OMGT_STATUS_ERROR ? 0 : omgt_get_sa_mad_status(port), records, \
		     count, sizeof(type));                                                   \
		omgt_sa_free_records(records);                                               \
	} while (0)

#define BY(input, ...) (&(omgt_sa_selector_t){ InputType##input, { __VA_ARGS__ } })
#define ASK_BY(call, type, input, ...) ASK(call, type, #input, BY(input, __VA_ARGS__))

static void ask_nodes(const char *name, omgt_sa_selector_t *by)
{
	ASK(node, STL_NODE_RECORD, name, by);
	ASK(sysimageguid, uint64_t, name, by);
	ASK(nodeguid, uint64_t, name, by);
	ASK(portguid, uint64_t, name, by);
	ASK(lid, uint32, name, by);
	ASK(nodedesc, STL_NODE_DESCRIPTION, name, by);
}

static void ask_by_lid(const char *name, omgt_sa_selector_t *by)
{
	ask_nodes(name, by);
	ASK(classportinfo, STL_CLASS_PORT_INFO, name, by);
	ASK(sminfo, STL_SMINFO_RECORD, name, by);
	ASK(fabric_info, STL_FABRICINFO_RECORD, name, by);
	ASK(quarantinenode, STL_QUARANTINED_NODE_RECORD, name, by);
	ASK(devicegroupname, STL_DEVICE_GROUP_NAME_RECORD, name, by);
	ASK(devicegroupmember, STL_DEVICE_GROUP_MEMBER_RECORD, name, by);
	ASK(devicetreemember, STL_DEVICE_TREE_MEMBER_RECORD, name, by);
	ASK(portinfo, STL_PORTINFO_RECORD, name, by);
	ASK(link, STL_LINK_RECORD, name, by);
	ASK(service, IB_SERVICE_RECORD, name, by);
	ASK(informinfo, STL_INFORM_INFO_RECORD, name, by);
	ASK(scsc_table, STL_SC_MAPPING_TABLE_RECORD, name, by);
	ASK(slsc_table, STL_SL2SC_MAPPING_TABLE_RECORD, name, by);
	ASK(scsl_table, STL_SC2SL_MAPPING_TABLE_RECORD, name, by);
	ASK(scvlt_table, STL_SC2PVL_T_MAPPING_TABLE_RECORD, name, by);
	ASK(scvlr_table, STL_SC2PVL_R_MAPPING_TABLE_RECORD, name, by);
	ASK(scvlnt_table, STL_SC2PVL_NT_MAPPING_TABLE_RECORD, name, by);
	ASK(switchinfo, STL_SWITCHINFO_RECORD, name, by);
	ASK(lfdb, STL_LINEAR_FORWARDING_TABLE_RECORD, name, by);
	ASK(mcfdb, STL_MULTICAST_FORWARDING_TABLE_RECORD, name, by);
	ASK(vlarb, STL_VLARBTABLE_RECORD, name, by);
	ASK(pkey_table, STL_P_KEY_TABLE_RECORD, name, by);
	ASK(vfinfo, STL_VFINFO_RECORD, name, by);
	ASK(conginfo, STL_CONGESTION_INFO_RECORD, name, by);
	ASK(swcong, STL_SWITCH_CONGESTION_SETTING_RECORD, name, by);
	ASK(swportcong, STL_SWITCH_PORT_CONGESTION_SETTING_RECORD, name, by);
	ASK(hficong, STL_HFI_CONGESTION_SETTING_RECORD, name, by);
	ASK(hficongctrl, STL_HFI_CONGESTION_CONTROL_TABLE_RECORD, name, by);
	ASK(buffctrl, STL_BUFFER_CONTROL_TABLE_RECORD, name, by);
	ASK(cableinfo, STL_CABLE_INFO_RECORD, name, by);
	ASK(portgroup, STL_PORT_GROUP_TABLE_RECORD, name, by);
	ASK(portgroupfwd, STL_PORT_GROUP_FORWARDING_TABLE_RECORD, name, by);
	ASK(switchcost, STL_SWITCH_COST_RECORD, name, by);
}

static void ask_route(const char *name, omgt_sa_selector_t *by)
{
	ASK(ib_path, IB_PATH_RECORD, name, by);
	ASK(trace, STL_TRACE_RECORD, name, by);
}

static IB_GID gid_of(const STL_NODE_RECORD *node)
{
	IB_GID gid;

	gid.Type.Global.SubnetPrefix = 0xfe80000000000000;
	gid.Type.Global.InterfaceID = node->NodeInfo.PortGUID;
	return gid;
}

static void ask_paths(const STL_NODE_RECORD *near, const STL_NODE_RECORD *far)
{
	IB_GID from = gid_of(near), to = gid_of(far);
	IB_PATH_RECORD path = { .SLID = near->RID.LID, .DLID = far->RID.LID, .NumbPath = 1 };
	uint64_t mask =
		IB_PATH_RECORD_COMP_SLID | IB_PATH_RECORD_COMP_DLID | IB_PATH_RECORD_COMP_NUMBPATH;
	omgt_sa_selector_t guids = { InputTypePortGuid };

	guids.InputValue.IbPathRecord.PortGuid.SharedSubnetPrefix = from.Type.Global.SubnetPrefix;
	guids.InputValue.IbPathRecord.PortGuid.SourcePortGuid = near->NodeInfo.PortGUID;
	guids.InputValue.IbPathRecord.PortGuid.DestPortGuid = far->NodeInfo.PortGUID;
	ask_route("PortGuid", &guids);
	guids.InputType = InputTypePortGuidPair;
	ask_route("PortGuidPair", &guids);
	ask_route("NoInput", BY(NoInput, .IbPathRecord.SourceGid = from));
	ask_route("PortGid", BY(PortGid, .IbPathRecord.PortGid = { from, to }));
	ask_route("GidPair", BY(GidPair, .IbPathRecord.GidPair = { from, to }));
	ask_route("Lid", BY(Lid, .IbPathRecord.Lid = { from, far->RID.LID }));
	ask_route("PKey", BY(PKey, .IbPathRecord.PKey = { from, 0xffff }));
	ask_route("SL", BY(SL, .IbPathRecord.SL = { from, 0 }));
	ask_route("OtherSL", BY(SL, .IbPathRecord.SL = { from, 3 }));
	ask_route("ServiceId",
		  BY(ServiceId, .IbPathRecord.ServiceId = { from, STL_PM_SERVICE_ID }));
	ask_route("PathRecord", BY(PathRecord, .IbPathRecord.PathRecord = { mask, path }));
	path.SLID = hton16(path.SLID);
	path.DLID = hton16(path.DLID);
	ask_route("NetworkOrder",
		  BY(PathRecordNetworkOrder, .IbPathRecord.PathRecord = { mask, path }));
}

static void ask_registered(const STL_NODE_RECORD *near)
{
	IB_MCMEMBER_RECORD *groups = NULL, group = { 0 };
	int32_t found = 0;

	if (!omgt_sa_get_ib_mcmember_records(port, BY(NoInput, { 0 }), &found, &groups) && found)
		group = groups[0];
	omgt_sa_free_records(groups);
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, NoInput, { 0 });
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, McGid, .IbMcMemberRecord.McGid = group.RID.MGID);
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, PortGid, .IbMcMemberRecord.PortGid = gid_of(near));
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, Lid, .IbMcMemberRecord.Lid = 0xf0000000);
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, PKey, .IbMcMemberRecord.PKey = group.P_Key);
	ASK_BY(ib_mcmember, IB_MCMEMBER_RECORD, SL, .IbMcMemberRecord.SL = 0);
	ASK_BY(service, IB_SERVICE_RECORD, PortGid, .IbServiceRecord.ServiceGid = gid_of(near));
	ASK_BY(service, IB_SERVICE_RECORD, ServiceId,
	       .IbServiceRecord.ServiceId = STL_PM_SERVICE_ID);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, PKey, .VfInfoRecord.PKey = 0x7fff);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, SL, .VfInfoRecord.SL = 0);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, ServiceId, .VfInfoRecord.ServiceId = STL_PM_SERVICE_ID);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, McGid, .VfInfoRecord.McGid = group.RID.MGID);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, Index, .VfInfoRecord.vfIndex = 1);
	ASK_BY(vfinfo, STL_VFINFO_RECORD, NodeDesc, .VfInfoRecord.vfName = "Default");
}

static void ask_sa(const STL_NODE_RECORD *near, const STL_NODE_RECORD *far, STL_LID switch_lid)
{
	omgt_sa_selector_t named = { InputTypeNodeDesc };

	memcpy(named.InputValue.NodeRecord.NodeDesc, &far->NodeDesc, sizeof far->NodeDesc);
	ask_by_lid("NoInput", BY(NoInput, { 0 }));
	ask_by_lid("HostLid", BY(Lid, .NodeRecord.Lid = near->RID.LID));
	ask_by_lid("SwitchLid", BY(Lid, .NodeRecord.Lid = switch_lid));
	ask_by_lid("NoSuchLid", BY(Lid, .NodeRecord.Lid = 0x10000 + switch_lid));
	ask_nodes("PortGuid", BY(PortGuid, .NodeRecord.PortGUID = far->NodeInfo.PortGUID));
	ask_nodes("NodeGuid", BY(NodeGuid, .NodeRecord.NodeGUID = far->NodeInfo.NodeGUID));
	ask_nodes("SystemImageGuid",
		  BY(SystemImageGuid, .NodeRecord.SystemImageGUID = far->NodeInfo.SystemImageGUID));
	ask_nodes("NodeType", BY(NodeType, .NodeRecord.NodeType = STL_NODE_SW));
	ask_nodes("NodeDesc", &named);
	ASK(devicegroupmember, STL_DEVICE_GROUP_MEMBER_RECORD, "NodeDesc", &named);
	ASK_BY(devicegroupmember, STL_DEVICE_GROUP_MEMBER_RECORD, PortGuid,
	       .DgGrpMemberRecord.Guid = far->NodeInfo.PortGUID);
	ASK_BY(devicegroupmember, STL_DEVICE_GROUP_MEMBER_RECORD, DeviceGroup,
	       .DgGrpMemberRecord.DeviceGroup = "All");
	ask_paths(near, far);
	ask_registered(near);
}

#define PA_ONE(call, type, ...)                                                               \
	do {                                                                                  \
		type one = { 0 };                                                             \
		OMGT_STATUS_T status = omgt_pa_##call(port, __VA_ARGS__);                     \
                                                                                              \
		show(#call, name, status, omgt_get_pa_mad_status(port), &one, 1, sizeof one); \
	} while (0)

#define PA_LIST(call, type, ...)                                                       \
	do {                                                                           \
		__typeof__(type) *list = NULL;                                         \
		uint32_t count = 0;                                                    \
		OMGT_STATUS_T status = omgt_pa_get_##call(__VA_ARGS__, &count, &list); \
                                                                                       \
		show(#call, name, status, omgt_get_pa_mad_status(port), list, count,   \
		     sizeof *list);                                                    \
		omgt_pa_release_##call(&list);                                         \
	} while (0)

static void ask_group(STL_PA_IMAGE_ID_DATA image, char *name, STL_LID lid)
{
	PA_ONE(get_group_info, STL_PA_PM_GROUP_INFO_DATA, image, name, NULL, &one);
	PA_ONE(get_vf_info, STL_PA_VF_INFO_DATA, image, name, NULL, &one);
	PA_ONE(get_vf_port_stats2, STL_PA_VF_PORT_COUNTERS_DATA, image, name, lid, 1, NULL, &one,
	       NULL, 0, 0);
	PA_ONE(get_vf_port_stats, STL_PA_VF_PORT_COUNTERS_DATA, image, name, lid, 1, NULL, &one,
	       NULL, 1, 0);
	PA_LIST(group_config, STL_PA_PM_GROUP_CFG_RSP, port, image, name, NULL);
	PA_LIST(vf_config, STL_PA_VF_CFG_RSP, port, image, name, NULL);
	PA_LIST(group_nodeinfo, STL_PA_GROUP_NODEINFO_RSP, port, image, name, 0, 0, NULL, NULL);
	/* Asked for the links of a group that it lacks, opa-fm unlocks twice and later hangs. */
	if (strcmp(name, "All") == 0)
		PA_LIST(group_linkinfo, STL_PA_GROUP_LINKINFO_RSP, port, image, name, lid, 0xff,
			NULL);
	PA_LIST(group_focus, STL_FOCUS_PORTS_RSP, port, image, name, STL_PA_SELECT_UTIL_PKTS_HIGH,
		1, 20, NULL);
	PA_LIST(vf_focus, STL_PA_VF_FOCUS_PORTS_RSP, port, image, name, STL_PA_SELECT_UTIL_HIGH, 0,
		20, NULL);
}

static void ask_pa(STL_LID lid)
{
	STL_PA_IMAGE_ID_DATA image = { strtoull(getenv("PA_IMAGE") ?: "0", NULL, 0) };
	STL_CLASS_PORT_INFO *info = NULL;
	const char *name = "-";
	OMGT_STATUS_T result = omgt_pa_get_classportinfo(port, &info);

	show("pa_classportinfo", name, result, 0, info, 1, sizeof *info);
	free(info);
	show("freeze", name, omgt_pa_freeze_image(port, image, &image), 0, NULL, 0, 0);
	frozen = image.imageNumber;
	PA_ONE(get_pm_config, STL_PA_PM_CFG_DATA, &one);
	PA_ONE(get_image_info, STL_PA_IMAGE_INFO_DATA, image, &one);
	PA_ONE(get_port_stats2, STL_PORT_COUNTERS_DATA, image, lid, 1, NULL, &one, NULL, 0, 0);
	PA_ONE(get_port_stats, STL_PORT_COUNTERS_DATA, image, lid, 1, NULL, &one, NULL, 1, 0);
	PA_LIST(group_list, STL_PA_GROUP_LIST, port);
	PA_LIST(vf_list, STL_PA_VF_LIST, port);
	PA_LIST(group_list2, STL_PA_GROUP_LIST2, port, image);
	PA_LIST(vf_list2, STL_PA_VF_LIST2, port, image);
	ask_group(image, "All", lid);
	ask_group(image, "Admin", lid);
	ask_group(image, "Nothing", lid);
	show("renew", name, omgt_pa_renew_image(port, image), 0, NULL, 0, 0);
	show("release", name, omgt_pa_release_image(port, image), 0, NULL, 0, 0);
}

static int move_freeze(void)
{
	STL_PA_IMAGE_ID_DATA image = { 0 }, moved = { 0 };

	return omgt_pa_freeze_image(port, image, &image) ||
	       omgt_pa_move_image_freeze(port, image, &moved) || !moved.imageNumber ||
	       omgt_pa_release_image(port, moved);
}

static int list_subscriptions(void)
{
	ASK_BY(informinfo, STL_INFORM_INFO_RECORD, NoInput, { 0 });
	return 0;
}

static bool is_about_a_port(const STL_NOTICE *notice)
{
	return notice->Attributes.Generic.TrapNumber == STL_TRAP_GID_NOW_IN_SERVICE ||
	       notice->Attributes.Generic.TrapNumber == STL_TRAP_GID_OUT_OF_SERVICE;
}

/* Says "listening" once a first, short wait has made the connection that notices come by. */
static int await_notice(void)
{
	STL_NOTICE *notice = NULL;
	size_t length = 0;
	OMGT_STATUS_T status = omgt_sa_get_notice_report(port, &notice, &length, NULL, 100);

	puts("listening");
	fflush(stdout);
	while (status == OMGT_STATUS_TIMEOUT || (!status && !is_about_a_port(notice))) {
		free(notice);
		notice = NULL;
		status = omgt_sa_get_notice_report(port, &notice, &length, NULL, -1);
	}
	show("notice", "-", status, 0, notice, 1, sizeof *notice);
	free(notice);
	return status != OMGT_STATUS_SUCCESS;
}

static int by_lid(const void *a, const void *b)
{
	return (int)(((const STL_NODE_RECORD *)a)->RID.LID - ((const STL_NODE_RECORD *)b)->RID.LID);
}

static int ask(bool pa)
{
	STL_NODE_RECORD *nodes = NULL, *near = NULL, *far = NULL;
	STL_LID switch_lid = 0;
	int32_t count;

	if (omgt_sa_get_node_records(port, BY(NoInput, { 0 }), &count, &nodes) || !count)
		return 1;
	qsort(nodes, count, sizeof *nodes, by_lid);
	for (STL_NODE_RECORD *node = nodes; node < nodes + count; node++) {
		if (node->NodeInfo.NodeType == STL_NODE_SW)
			switch_lid = switch_lid ?: node->RID.LID;
		else
			far = node;
		near = near ?: far;
	}
	if (pa)
		ask_pa(switch_lid);
	else if (near)
		ask_sa(near, far, switch_lid);
	omgt_sa_free_records(nodes);
	return 0;
}

int main(int argc, char **argv)
{
	struct omgt_oob_input server = { .ssl_params = { argc > 4, "", "client.pem", "client.key",
							 "ca.pem", 1, "dh.pem", 0, "ca.pem" } };
	struct omgt_params params = { .error_file = stderr };

	if (argc > 3) {
		server.host = argv[2];
		server.port = atoi(argv[3]);
		snprintf(server.ssl_params.directory, OMGT_OOB_SSL_DIR_SIZE, "%s", argv[4] ?: "");
	}
	if (argc < 2 || (server.host ? omgt_oob_connect(&port, &server, &params)
				     : omgt_open_port_by_num(&port, 1, 1, &params)))
		return 2;
	omgt_set_timeout(port, 5000);
	int failed = strcmp(argv[1], "notice") == 0   ? await_notice()
		     : strcmp(argv[1], "inform") == 0 ? list_subscriptions()
		     : strcmp(argv[1], "move") == 0   ? move_freeze()
						      : ask(strcmp(argv[1], "pa") == 0);

	omgt_close_port(port);
	return failed;
}
