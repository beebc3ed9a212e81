/* The PA's calls. Each fills a request, and a list that it is given must be NULL. */
#include "opamgt/pa.h"
#include "opamgt/pa_shapes.h"
#include "opamgt/sa_shapes.h"
#include "wire/opa_pa.h"

typedef STL_PA_IMAGE_ID_DATA image_id;

#define GET(...) ((struct pa_question){ METHOD_GET, __VA_ARGS__ })
#define SET(...) ((struct pa_question){ METHOD_SET, __VA_ARGS__ })
#define TABLE(...) ((struct pa_question){ METHOD_GET_TABLE, __VA_ARGS__ })

static bool put_name(char *field, const char *name)
{
	if (name)
		memcpy(field, name, strnlen(name, PA_NAME_SIZE - 1));
	return name;
}

/* `list` is the address of a pointer of any type. With `image`, the records begin with theirs. */
static OMGT_STATUS_T get_list(struct omgt_port *port, struct pa_question question,
			      const void *request, image_id *image, uint32_t *count, void *list)
{
	void *records;

	if (!list || !count)
		return OMGT_STATUS_ERROR;
	memcpy(&records, list, sizeof records);
	if (records)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status = pa_ask_all(port, question, request, count, &records);

	memcpy(list, &records, sizeof records);
	if (image && records)
		*image = *(image_id *)records;
	return status;
}

/* Programs print these as strings. */
static OMGT_STATUS_T get_names(struct omgt_port *port, struct pa_question question,
			       const image_id *image, uint32_t *count, void *list)
{
	OMGT_STATUS_T status = get_list(port, question, image, NULL, count, list);
	char *names;

	for (size_t i = 0; !status && i < *count; i++) {
		memcpy(&names, list, sizeof names);
		names[i * question.answer->size + PA_NAME_SIZE - 1] = '\0';
	}
	return status;
}

#define RELEASE(name, type, list)                              \
	void omgt_pa_release_##name(__typeof__(type) **(list)) \
	{                                                      \
		if (list) {                                    \
			free(*(list));                         \
			*(list) = NULL;                        \
		}                                              \
	}

RELEASE(group_list, STL_PA_GROUP_LIST, pm_group_list)
RELEASE(group_list2, STL_PA_GROUP_LIST2, pm_group_list)
RELEASE(vf_list, STL_PA_VF_LIST, pm_vf_list)
RELEASE(vf_list2, STL_PA_VF_LIST2, pm_vf_list)
RELEASE(group_config, STL_PA_PM_GROUP_CFG_RSP, pm_group_config)
RELEASE(vf_config, STL_PA_VF_CFG_RSP, pm_vf_config)
RELEASE(group_nodeinfo, STL_PA_GROUP_NODEINFO_RSP, pm_group_nodeinfo)
RELEASE(group_linkinfo, STL_PA_GROUP_LINKINFO_RSP, pm_group_linkinfo)
RELEASE(group_focus, STL_FOCUS_PORTS_RSP, pm_group_focus)
RELEASE(vf_focus, STL_PA_VF_FOCUS_PORTS_RSP, pm_group_focus)

OMGT_STATUS_T omgt_pa_get_classportinfo(struct omgt_port *port, STL_CLASS_PORT_INFO **cpi)
{
	uint32_t count;

	if (!cpi)
		return OMGT_STATUS_ERROR;
	*cpi = NULL;
	OMGT_STATUS_T status = get_list(port, GET(ATTR_CLASS_PORT_INFO, NULL, &class_info_shape),
					NULL, NULL, &count, cpi);

	if (status == STATUS_UNSUPPORTED || *cpi)
		return status;
	return port && port->states[SERVICE_PA] == OMGT_SERVICE_STATE_UNAVAILABLE
		       ? OMGT_STATUS_UNAVAILABLE
		       : OMGT_STATUS_ERROR;
}

OMGT_STATUS_T omgt_pa_get_pm_config(struct omgt_port *port, STL_PA_PM_CFG_DATA *pm_config)
{
	if (!pm_config)
		return OMGT_STATUS_ERROR;
	return pa_ask_one(port, GET(PA_PM_CONFIG, &pm_config_shape, &pm_config_shape),
			  &(STL_PA_PM_CFG_DATA){ 0 }, pm_config);
}

OMGT_STATUS_T omgt_pa_get_image_info(struct omgt_port *port, image_id pm_image_id,
				     STL_PA_IMAGE_INFO_DATA *pm_image_info)
{
	if (!pm_image_info)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status =
		pa_ask_one(port, TABLE(PA_IMAGE_INFO, &image_info_shape, &image_info_shape),
			   &(STL_PA_IMAGE_INFO_DATA){ pm_image_id }, pm_image_info);

	for (size_t i = 0; !status && i < COUNT_OF(pm_image_info->SMInfo); i++)
		if (i >= pm_image_info->numSMs)
			pm_image_info->SMInfo[i] = (STL_SMINFO_DATA){ 0 };
	return status;
}

OMGT_STATUS_T omgt_pa_get_group_list(struct omgt_port *port, uint32_t *pNum_Groups,
				     STL_PA_GROUP_LIST **pm_group_list)
{
	return get_names(port, TABLE(PA_GROUP_LIST, NULL, &name_shape), NULL, pNum_Groups,
			 pm_group_list);
}

OMGT_STATUS_T omgt_pa_get_group_list2(struct omgt_port *port, image_id pm_image_id_query,
				      uint32_t *pNum_Groups, STL_PA_GROUP_LIST2 **pm_group_list)
{
	return get_names(port, TABLE(PA_GROUP_LIST2, &image_shape, &name_and_image_shape),
			 &pm_image_id_query, pNum_Groups, pm_group_list);
}

OMGT_STATUS_T omgt_pa_get_vf_list(struct omgt_port *port, uint32_t *pNum_VFs,
				  STL_PA_VF_LIST **pm_vf_list)
{
	return get_names(port, TABLE(PA_VF_LIST, NULL, &name_shape), NULL, pNum_VFs, pm_vf_list);
}

OMGT_STATUS_T omgt_pa_get_vf_list2(struct omgt_port *port, image_id pm_image_id_query,
				   uint32_t *pNum_VFs, STL_PA_VF_LIST2 **pm_vf_list)
{
	return get_names(port, TABLE(PA_VF_LIST2, &image_shape, &name_and_image_shape),
			 &pm_image_id_query, pNum_VFs, pm_vf_list);
}

OMGT_STATUS_T omgt_pa_get_group_info(struct omgt_port *port, image_id pm_image_id_query,
				     char *group_name, image_id *pm_image_id_resp,
				     STL_PA_PM_GROUP_INFO_DATA *pm_group_info)
{
	STL_PA_PM_GROUP_CFG_REQ request = { .imageId = pm_image_id_query };

	if (!put_name(request.groupName, group_name) || !pm_group_info)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status =
		pa_ask_one(port, TABLE(PA_GROUP_INFO, &name_and_image_shape, &group_info_shape),
			   &request, pm_group_info);

	if (!status && pm_image_id_resp)
		*pm_image_id_resp = pm_group_info->imageId;
	return status;
}

OMGT_STATUS_T omgt_pa_get_vf_info(struct omgt_port *port, image_id pm_image_id_query, char *vf_name,
				  image_id *pm_image_id_resp, STL_PA_VF_INFO_DATA *pm_vf_info)
{
	STL_PA_VF_CFG_REQ request = { .imageId = pm_image_id_query };

	if (!put_name(request.vfName, vf_name) || !pm_vf_info)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status = pa_ask_one(
		port, TABLE(PA_VF_INFO, &vf_and_image_shape, &vf_info_shape), &request, pm_vf_info);

	if (!status && pm_image_id_resp)
		*pm_image_id_resp = pm_vf_info->imageId;
	return status;
}

OMGT_STATUS_T omgt_pa_get_group_config(struct omgt_port *port, image_id pm_image_id_query,
				       char *group_name, image_id *pm_image_id_resp,
				       uint32_t *pNum_ports,
				       STL_PA_PM_GROUP_CFG_RSP **pm_group_config)
{
	STL_PA_PM_GROUP_CFG_REQ request = { .imageId = pm_image_id_query };

	if (!put_name(request.groupName, group_name))
		return OMGT_STATUS_ERROR;
	return get_list(port, TABLE(PA_GROUP_CONFIG, &name_and_image_shape, &config_shape),
			&request, pm_image_id_resp, pNum_ports, pm_group_config);
}

OMGT_STATUS_T omgt_pa_get_vf_config(struct omgt_port *port, image_id pm_image_id_query,
				    char *vf_name, image_id *pm_image_id_resp, uint32_t *pNum_ports,
				    STL_PA_VF_CFG_RSP **pm_vf_config)
{
	STL_PA_VF_CFG_REQ request = { .imageId = pm_image_id_query };

	if (!put_name(request.vfName, vf_name))
		return OMGT_STATUS_ERROR;
	return get_list(port, TABLE(PA_VF_CONFIG, &vf_and_image_shape, &config_shape), &request,
			pm_image_id_resp, pNum_ports, pm_vf_config);
}

OMGT_STATUS_T omgt_pa_get_group_nodeinfo(struct omgt_port *port, image_id pm_image_id_query,
					 char *group_name, STL_LID nodeLid, uint64 nodeGuid,
					 char *nodeDesc, image_id *pm_image_id_resp,
					 uint32 *pNum_nodes,
					 STL_PA_GROUP_NODEINFO_RSP **pm_group_nodeinfo)
{
	STL_PA_GROUP_NODEINFO_REQ request = { .imageId = pm_image_id_query,
					      .nodeGUID = nodeGuid,
					      .nodeLID = nodeLid };

	put_name(request.nodeDesc, nodeDesc);
	if (!put_name(request.groupName, group_name))
		return OMGT_STATUS_ERROR;
	return get_list(port, TABLE(PA_GROUP_NODES, &nodes_query_shape, &nodes_shape), &request,
			pm_image_id_resp, pNum_nodes, pm_group_nodeinfo);
}

OMGT_STATUS_T omgt_pa_get_group_linkinfo(struct omgt_port *port, image_id pm_image_id_query,
					 char *group_name, STL_LID inputLid, uint8 inputPort,
					 image_id *pm_image_id_resp, uint32 *pNum_links,
					 STL_PA_GROUP_LINKINFO_RSP **pm_group_linkinfo)
{
	STL_PA_GROUP_LINKINFO_REQ request = { pm_image_id_query, .lid = inputLid, inputPort };

	if (!put_name(request.groupName, group_name))
		return OMGT_STATUS_ERROR;
	return get_list(port, TABLE(PA_GROUP_LINKS, &links_query_shape, &links_shape), &request,
			pm_image_id_resp, pNum_links, pm_group_linkinfo);
}

/* A caller may have room for no more than it asked for. */
static OMGT_STATUS_T at_most(OMGT_STATUS_T status, uint32_t range, uint32_t *count)
{
	if (!status)
		*count = MIN(*count, range);
	return status;
}

OMGT_STATUS_T omgt_pa_get_group_focus(struct omgt_port *port, image_id pm_image_id_query,
				      char *group_name, uint32_t select, uint32_t start,
				      uint32_t range, image_id *pm_image_id_resp,
				      uint32_t *pNum_ports, STL_FOCUS_PORTS_RSP **pm_group_focus)
{
	STL_FOCUS_PORTS_REQ request = { .imageId = pm_image_id_query, select, start, range };

	if (!put_name(request.groupName, group_name))
		return OMGT_STATUS_ERROR;
	return at_most(get_list(port, TABLE(PA_FOCUS, &focus_query_shape, &focus_shape), &request,
				pm_image_id_resp, pNum_ports, pm_group_focus),
		       range, pNum_ports);
}

OMGT_STATUS_T omgt_pa_get_vf_focus(struct omgt_port *port, image_id pm_image_id_query,
				   char *vf_name, uint32_t select, uint32_t start, uint32_t range,
				   image_id *pm_image_id_resp, uint32_t *pNum_ports,
				   STL_PA_VF_FOCUS_PORTS_RSP **pm_vf_focus)
{
	STL_PA_VF_FOCUS_PORTS_REQ request = { .imageId = pm_image_id_query, select, start, range };

	if (!put_name(request.vfName, vf_name))
		return OMGT_STATUS_ERROR;
	return at_most(get_list(port, TABLE(PA_VF_FOCUS, &vf_focus_query_shape, &focus_shape),
				&request, pm_image_id_resp, pNum_ports, pm_vf_focus),
		       range, pNum_ports);
}

static uint32_t counter_flags(uint32_t delta, uint32_t user_counters)
{
	return (delta ? STL_PA_PC_FLAG_DELTA : 0) |
	       (user_counters ? STL_PA_PC_FLAG_USER_COUNTERS : 0);
}

OMGT_STATUS_T omgt_pa_get_port_stats2(struct omgt_port *port, image_id pm_image_id_query,
				      STL_LID lid, uint8_t port_num, image_id *pm_image_id_resp,
				      STL_PORT_COUNTERS_DATA *port_counters, uint32_t *flags,
				      uint32_t delta, uint32_t user_cntrs)
{
	STL_PORT_COUNTERS_DATA request = { lid, port_num, .flags = counter_flags(delta, user_cntrs),
					   .imageId = pm_image_id_query };

	if (!port_counters)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status =
		pa_ask_one(port, GET(PA_PORT_COUNTERS, &counters_shape, &counters_shape), &request,
			   port_counters);

	if (!status && pm_image_id_resp)
		*pm_image_id_resp = port_counters->imageId;
	if (!status && flags)
		*flags = port_counters->flags;
	return status;
}

OMGT_STATUS_T omgt_pa_get_vf_port_stats2(struct omgt_port *port, image_id pm_image_id_query,
					 char *vf_name, STL_LID lid, uint8_t port_num,
					 image_id *pm_image_id_resp,
					 STL_PA_VF_PORT_COUNTERS_DATA *vf_port_counters,
					 uint32_t *flags, uint32_t delta, uint32_t user_cntrs)
{
	STL_PA_VF_PORT_COUNTERS_DATA request = { lid, port_num,
						 .flags = counter_flags(delta, user_cntrs),
						 .imageId = pm_image_id_query };

	if (!put_name(request.vfName, vf_name) || !vf_port_counters)
		return OMGT_STATUS_ERROR;
	OMGT_STATUS_T status =
		pa_ask_one(port, GET(PA_VF_PORT_COUNTERS, &vf_counters_shape, &vf_counters_shape),
			   &request, vf_port_counters);

	if (!status && pm_image_id_resp)
		*pm_image_id_resp = vf_port_counters->imageId;
	if (!status && flags)
		*flags = vf_port_counters->flags;
	return status;
}

OMGT_STATUS_T omgt_pa_get_port_stats(struct omgt_port *port, image_id pm_image_id_query,
				     uint16_t lid, uint8_t port_num, image_id *pm_image_id_resp,
				     STL_PORT_COUNTERS_DATA *port_counters, uint32_t *flags,
				     uint32_t delta, uint32_t user_cntrs)
{
	return omgt_pa_get_port_stats2(port, pm_image_id_query, lid, port_num, pm_image_id_resp,
				       port_counters, flags, delta, user_cntrs);
}

OMGT_STATUS_T omgt_pa_get_vf_port_stats(struct omgt_port *port, image_id pm_image_id_query,
					char *vf_name, uint16_t lid, uint8_t port_num,
					image_id *pm_image_id_resp,
					STL_PA_VF_PORT_COUNTERS_DATA *vf_port_counters,
					uint32_t *flags, uint32_t delta, uint32_t user_cntrs)
{
	return omgt_pa_get_vf_port_stats2(port, pm_image_id_query, vf_name, lid, port_num,
					  pm_image_id_resp, vf_port_counters, flags, delta,
					  user_cntrs);
}

OMGT_STATUS_T omgt_pa_freeze_image(struct omgt_port *port, image_id pm_image_id_query,
				   image_id *pm_image_id_resp)
{
	return pa_ask_one(port, SET(PA_FREEZE, &image_shape, &image_shape), &pm_image_id_query,
			  pm_image_id_resp);
}

OMGT_STATUS_T omgt_pa_release_image(struct omgt_port *port, image_id pm_image_id_query)
{
	return pa_ask_one(port, SET(PA_RELEASE, &image_shape, &image_shape), &pm_image_id_query,
			  NULL);
}

OMGT_STATUS_T omgt_pa_renew_image(struct omgt_port *port, image_id pm_image_id_query)
{
	return pa_ask_one(port, SET(PA_RENEW, &image_shape, &image_shape), &pm_image_id_query,
			  NULL);
}

OMGT_STATUS_T omgt_pa_move_image_freeze(struct omgt_port *port, image_id pm_image_id1,
					image_id *pm_image_Id2)
{
	if (!port || !pm_image_Id2)
		return OMGT_STATUS_ERROR;
	STL_MOVE_FREEZE_DATA move = { pm_image_id1, *pm_image_Id2 };
	OMGT_STATUS_T status =
		pa_ask_one(port, SET(PA_MOVE_FREEZE, &move_shape, &move_shape), &move, &move);

	*pm_image_Id2 = move.newFreezeImage;
	return status == OMGT_STATUS_ERROR ? OMGT_STATUS_UNAVAILABLE : status;
}
