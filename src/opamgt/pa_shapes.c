#include "opamgt/pa_shapes.h"

const struct shape image_shape =
	SHAPE(STL_PA_IMAGE_ID_DATA, NUMBER(STL_PA_IMAGE_ID_DATA, imageNumber),
	      NUMBERS_FROM(STL_PA_IMAGE_ID_DATA, imageOffset, imageTime));

const struct shape move_shape =
	SHAPE(STL_MOVE_FREEZE_DATA, INNER(STL_MOVE_FREEZE_DATA, oldFreezeImage, &image_shape),
	      INNER(STL_MOVE_FREEZE_DATA, newFreezeImage, &image_shape));

const struct shape pm_config_shape =
	SHAPE(STL_PA_PM_CFG_DATA, NUMBERS_FROM(STL_PA_PM_CFG_DATA, sweepInterval, pmFlags),
	      NUMBERS_FROM(STL_PA_PM_CFG_DATA, categoryThresholds.integrityErrors,
			   categoryThresholds.routingErrors),
	      NUMBER(STL_PA_PM_CFG_DATA, memoryFootprint),
	      NUMBERS_FROM(STL_PA_PM_CFG_DATA, maxAttempts, pmaBatchSize));

static const struct shape manager_shape =
	SHAPE(STL_SMINFO_DATA, NUMBER(STL_SMINFO_DATA, lid), NUMBER(STL_SMINFO_DATA, smPortGuid));

const struct shape image_info_shape = SHAPE(
	STL_PA_IMAGE_INFO_DATA, INNER(STL_PA_IMAGE_INFO_DATA, imageId, &image_shape),
	NUMBER(STL_PA_IMAGE_INFO_DATA, sweepStart), NUMBER(STL_PA_IMAGE_INFO_DATA, sweepDuration),
	NUMBER(STL_PA_IMAGE_INFO_DATA, numHFIPorts), NUMBER(STL_PA_IMAGE_INFO_DATA, numSwitchNodes),
	NUMBERS_FROM(STL_PA_IMAGE_INFO_DATA, numSwitchPorts, imageInterval),
	INNERS(STL_PA_IMAGE_INFO_DATA, SMInfo, &manager_shape));

/* A virtual fabric's records are a group's, wherever both go by the same shape. */
const struct shape name_shape = { sizeof(STL_PA_GROUP_LIST) };

const struct shape name_and_image_shape =
	SHAPE(STL_PA_GROUP_LIST2, INNER(STL_PA_GROUP_LIST2, imageId, &image_shape));

const struct shape vf_and_image_shape =
	SHAPE(STL_PA_VF_CFG_REQ, INNER(STL_PA_VF_CFG_REQ, imageId, &image_shape));

static const struct shape use_shape =
	SHAPE(STL_PA_PM_UTIL_STATS, NUMBERS_FROM(STL_PA_PM_UTIL_STATS, totalMBps, totalKPps),
	      NUMBERS_FROM(STL_PA_PM_UTIL_STATS, avgMBps, maxKPps),
	      NUMBERS_FROM(STL_PA_PM_UTIL_STATS, pmaNoRespPorts, topoIncompPorts));

static const struct shape bucket_shape =
	SHAPE(STL_PM_CATEGORY_BUCKET,
	      NUMBERS_FROM(STL_PM_CATEGORY_BUCKET, integrityErrors, routingErrors));

static const struct shape worst_shape =
	SHAPE(STL_PA_PM_CATEGORY_SUMMARY,
	      NUMBERS_FROM(STL_PA_PM_CATEGORY_SUMMARY, integrityErrors, routingErrors),
	      NUMBERS_FROM(STL_PA_PM_CATEGORY_SUMMARY, utilizationPct10, discardsPct10));

static const struct shape categories_shape =
	SHAPE(STL_PM_CATEGORY_STATS, INNER(STL_PM_CATEGORY_STATS, categoryMaximums, &worst_shape),
	      INNERS(STL_PM_CATEGORY_STATS, ports, &bucket_shape));

const struct shape group_info_shape =
	SHAPE(STL_PA_PM_GROUP_INFO_DATA, INNER(STL_PA_PM_GROUP_INFO_DATA, imageId, &image_shape),
	      NUMBERS_FROM(STL_PA_PM_GROUP_INFO_DATA, numInternalPorts, numExternalPorts),
	      INNER(STL_PA_PM_GROUP_INFO_DATA, internalUtilStats, &use_shape),
	      INNER(STL_PA_PM_GROUP_INFO_DATA, sendUtilStats, &use_shape),
	      INNER(STL_PA_PM_GROUP_INFO_DATA, recvUtilStats, &use_shape),
	      INNER(STL_PA_PM_GROUP_INFO_DATA, internalCategoryStats, &categories_shape),
	      INNER(STL_PA_PM_GROUP_INFO_DATA, externalCategoryStats, &categories_shape),
	      NUMBERS_FROM(STL_PA_PM_GROUP_INFO_DATA, maxInternalMBps, maxExternalMBps));

const struct shape vf_info_shape =
	SHAPE(STL_PA_VF_INFO_DATA, INNER(STL_PA_VF_INFO_DATA, imageId, &image_shape),
	      NUMBER(STL_PA_VF_INFO_DATA, numPorts),
	      INNER(STL_PA_VF_INFO_DATA, internalUtilStats, &use_shape),
	      INNER(STL_PA_VF_INFO_DATA, internalCategoryStats, &categories_shape),
	      NUMBER(STL_PA_VF_INFO_DATA, maxInternalMBps));

const struct shape config_shape =
	SHAPE(STL_PA_PM_GROUP_CFG_RSP, INNER(STL_PA_PM_GROUP_CFG_RSP, imageId, &image_shape),
	      NUMBER(STL_PA_PM_GROUP_CFG_RSP, nodeGUID), NUMBER(STL_PA_PM_GROUP_CFG_RSP, nodeLid));

const struct shape nodes_query_shape = SHAPE(
	STL_PA_GROUP_NODEINFO_REQ, INNER(STL_PA_GROUP_NODEINFO_REQ, imageId, &image_shape),
	NUMBER(STL_PA_GROUP_NODEINFO_REQ, nodeGUID), NUMBER(STL_PA_GROUP_NODEINFO_REQ, nodeLID));

const struct shape nodes_shape = SHAPE(
	STL_PA_GROUP_NODEINFO_RSP, INNER(STL_PA_GROUP_NODEINFO_RSP, imageId, &image_shape),
	NUMBER(STL_PA_GROUP_NODEINFO_RSP, nodeGUID), NUMBER(STL_PA_GROUP_NODEINFO_RSP, nodeLID),
	NUMBERS(STL_PA_GROUP_NODEINFO_RSP, portSelectMask));

const struct shape links_query_shape =
	SHAPE(STL_PA_GROUP_LINKINFO_REQ, INNER(STL_PA_GROUP_LINKINFO_REQ, imageId, &image_shape),
	      NUMBER(STL_PA_GROUP_LINKINFO_REQ, lid));

const struct shape links_shape =
	SHAPE(STL_PA_GROUP_LINKINFO_RSP, INNER(STL_PA_GROUP_LINKINFO_RSP, imageId, &image_shape),
	      NUMBERS_FROM(STL_PA_GROUP_LINKINFO_RSP, fromLID, toLID));

const struct shape focus_query_shape =
	SHAPE(STL_FOCUS_PORTS_REQ, INNER(STL_FOCUS_PORTS_REQ, imageId, &image_shape),
	      NUMBERS_FROM(STL_FOCUS_PORTS_REQ, select, range));

const struct shape vf_focus_query_shape =
	SHAPE(STL_PA_VF_FOCUS_PORTS_REQ, INNER(STL_PA_VF_FOCUS_PORTS_REQ, imageId, &image_shape),
	      NUMBERS_FROM(STL_PA_VF_FOCUS_PORTS_REQ, select, range));

const struct shape focus_shape = SHAPE(
	STL_FOCUS_PORTS_RSP, INNER(STL_FOCUS_PORTS_RSP, imageId, &image_shape),
	NUMBER(STL_FOCUS_PORTS_RSP, nodeLid), NUMBERS_FROM(STL_FOCUS_PORTS_RSP, value, nodeGUID),
	NUMBER(STL_FOCUS_PORTS_RSP, neighborLid),
	NUMBERS_FROM(STL_FOCUS_PORTS_RSP, neighborValue, neighborGuid));

const struct shape counters_shape = SHAPE(
	STL_PORT_COUNTERS_DATA, NUMBER(STL_PORT_COUNTERS_DATA, nodeLid),
	NUMBER(STL_PORT_COUNTERS_DATA, flags), INNER(STL_PORT_COUNTERS_DATA, imageId, &image_shape),
	NUMBERS_FROM(STL_PORT_COUNTERS_DATA, portXmitData, portMarkFECN),
	NUMBERS_FROM(STL_PORT_COUNTERS_DATA, linkErrorRecovery, linkDowned));

/* Managers put the discards in the first two bytes of their eight. */
const struct shape vf_counters_shape =
	SHAPE(STL_PA_VF_PORT_COUNTERS_DATA, NUMBER(STL_PA_VF_PORT_COUNTERS_DATA, nodeLid),
	      NUMBER(STL_PA_VF_PORT_COUNTERS_DATA, flags),
	      INNER(STL_PA_VF_PORT_COUNTERS_DATA, imageId, &image_shape),
	      NUMBERS_FROM(STL_PA_VF_PORT_COUNTERS_DATA, portVFXmitData, portVFRcvPkts),
	      { offsetof(STL_PA_VF_PORT_COUNTERS_DATA, portVFXmitDiscards), sizeof(uint16_t), 1 },
	      NUMBERS_FROM(STL_PA_VF_PORT_COUNTERS_DATA, swPortVFCongestion, portVFMarkFECN));
