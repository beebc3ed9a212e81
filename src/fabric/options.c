#include "fabric/options.h"

#include "wire/mad.h"

#define NO_HIGH_LIMIT            \
	{                        \
		.high_limit = -1 \
	}

const struct options default_options = {
	.subnet_prefix = DEFAULT_SUBNET_PREFIX,
	.sm_key = 1,
	.sa_key = 1,
	.m_key_lookup = true,

	.max_op_vls = 5,
	.subnet_timeout = 18,
	.packet_life_time = 0x12,
	.vl_stall_count = 7,
	.leaf_vl_stall_count = 7,
	.head_of_queue_lifetime = 0x12,
	.leaf_head_of_queue_lifetime = 0x10,
	.local_phy_errors_threshold = 8,
	.overrun_errors_threshold = 8,
	.force_link_speed = 15,
	.force_link_speed_ext = 31,
	.force_link_width = 255,
	.fdr10 = 1,
	.use_mfttop = true,

	.sweep_interval = 10,
	.max_wire_smps = 4,
	.max_wire_smps2 = 4,
	.transaction_timeout = 200,
	.transaction_retries = 3,
	.long_transaction_timeout = 500,
	.max_msg_fifo_timeout = 10000,
	.sweep_on_trap = true,

	.sminfo_polling_timeout = 10000,
	.polling_retry_number = 4,

	.torus_config = "/etc/opensm/torus-2QoS.conf",
	.nue_max_num_vls = 1,

	.partition_config_file = "/etc/opensm/partitions.conf",
	.part_enforce = ENFORCE_BOTH,

	.prefix_routes_file = "/etc/opensm/prefix-routes.conf",
	.max_rate_enum = 63,
	.ipoib_mcgroup_creation_validation = true,
	.mcgroup_join_validation = true,

	.qos_policy_file = "/etc/opensm/qos-policy.conf",
	.use_optimized_slvl = true,
	.qos_ports = { NO_HIGH_LIMIT, NO_HIGH_LIMIT, NO_HIGH_LIMIT, NO_HIGH_LIMIT, NO_HIGH_LIMIT },

	.perfmgr = true,
	.perfmgr_rm_nodes = true,
	.perfmgr_log_errors = true,
	.perfmgr_sweep_time_s = 180,
	.perfmgr_max_outstanding_queries = 500,
	.perfmgr_xmit_wait_threshold = 0xffff,

	.log_file = "/var/log/opensm.log",
	.dump_files_dir = "/var/log/",
	.log_flags = 0x03,
	.accum_log_file = true,

	.opafm_file = "/etc/opa-fm/opafm.xml",
	.oob_chain_depth = 1,
};

/* Each SL has the lane of its own number. Lane 0 has high priority, and the rest share equally. */
static struct qos_options standard_qos(void)
{
	enum { DATA_LANES = 15, WEIGHT = 4 };
	struct qos_options qos = { .max_vls = DATA_LANES,
				   .vlarb_high.count = DATA_LANES,
				   .vlarb_low.count = DATA_LANES,
				   .sl2vl.count = SERVICE_LEVELS };

	for (unsigned lane = 0; lane < DATA_LANES; lane++) {
		qos.vlarb_high.entries[lane].lane = qos.vlarb_low.entries[lane].lane = lane;
		(lane ? &qos.vlarb_low : &qos.vlarb_high)->entries[lane].weight = WEIGHT;
		qos.sl2vl.lanes[lane] = lane;
	}
	qos.sl2vl.lanes[15] = 7;
	return qos;
}

static void lay_over(struct qos_options *qos, const struct qos_options *given)
{
	if (given->max_vls)
		qos->max_vls = given->max_vls;
	if (given->high_limit >= 0)
		qos->high_limit = given->high_limit;
	if (given->vlarb_high.count)
		qos->vlarb_high = given->vlarb_high;
	if (given->vlarb_low.count)
		qos->vlarb_low = given->vlarb_low;
	if (given->sl2vl.count)
		qos->sl2vl = given->sl2vl;
}

struct qos_options options_qos(const struct options *options, enum qos_port kind)
{
	struct qos_options qos = standard_qos();

	lay_over(&qos, &options->qos_ports[QOS_ANY]);
	lay_over(&qos, &options->qos_ports[kind]);
	return qos;
}
