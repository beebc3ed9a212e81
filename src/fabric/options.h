/*
 * Every option that has an effect, named as in opensm.conf. A plain value: strings are interned,
 * and NULL where none is given. files/option_table.c has each one's range and meaning.
 */
#pragma once

#include "fabric/tables.h"

enum { ARBITRATION_ENTRIES = 64, CONGESTION_TABLE_ENTRIES = 128 };

enum enforcement { ENFORCE_OFF, ENFORCE_INBOUND, ENFORCE_OUTBOUND, ENFORCE_BOTH };

/* The infix of qos_ca_sl2vl and its kin. QOS_ANY has none, and stands in for what the others omit.
 */
enum qos_port {
	QOS_ANY,
	QOS_ADAPTER,
	QOS_SWITCH_PORT0,
	QOS_SWITCH_EXTERNAL,
	QOS_ROUTER,
	QOS_PORTS
};

struct arbitration {
	uint8_t count;
	struct {
		uint8_t lane, weight;
	} entries[ARBITRATION_ENTRIES];
};

struct lane_map {
	uint8_t count;
	uint8_t lanes[SERVICE_LEVELS];
};

/* Not given: a max_vls or a count of 0, a high_limit of -1. */
struct qos_options {
	uint8_t max_vls;
	int32_t high_limit;
	struct arbitration vlarb_high, vlarb_low;
	struct lane_map sl2vl;
};

/* Delays are as packets carry them: the shift in the top two bits, the multiplier below. */
struct congestion_table {
	uint16_t count;
	uint16_t delays[CONGESTION_TABLE_ENTRIES];
};

struct guid_list {
	uint8_t count;
	uint64_t guids[32];
};

struct options {
	/* The port, and the keys. Keys must never be printed. */
	uint64_t guid, subnet_prefix;
	uint64_t m_key, sm_key, sa_key;
	uint16_t m_key_lease_period;
	uint8_t m_key_protection_level;
	bool m_key_lookup, m_key_per_port;
	struct guid_list allowed_sm_guids;

	/* Ports and switches */
	uint8_t lmc, sm_sl, max_op_vls, subnet_timeout, packet_life_time;
	uint8_t vl_stall_count, leaf_vl_stall_count;
	uint8_t head_of_queue_lifetime, leaf_head_of_queue_lifetime;
	uint8_t local_phy_errors_threshold, overrun_errors_threshold;
	uint8_t force_link_speed, force_link_speed_ext, force_link_width, fdr10;
	bool lmc_esp0, use_mfttop, no_clients_rereg;

	/* Sweeps and packets. Times are in milliseconds, but sweep_interval is in seconds. */
	uint32_t sweep_interval, max_wire_smps, max_wire_smps2;
	uint32_t transaction_timeout, transaction_retries, long_transaction_timeout;
	uint32_t max_msg_fifo_timeout;
	bool reassign_lids, honor_guid2lid_file, force_heavy_sweep, sweep_on_trap;
	bool babbling_port_policy;

	/* Election */
	uint8_t sm_priority;
	uint32_t sminfo_polling_timeout, polling_retry_number;
	bool ignore_other_sm, sm_inactive;

	/* Routing: these are what policy->routing was made from. */
	const char *routing_engine, *lfts_file, *root_guid_file, *cn_guid_file, *io_guid_file;
	const char *guid_routing_order_file, *hop_weights_file, *port_search_ordering_file;
	const char *torus_config;
	uint8_t nue_max_num_vls;
	bool single_thread;

	/* Partitions */
	const char *partition_config_file;
	uint8_t part_enforce; /* enum enforcement; off under no_partition_enforcement */
	bool no_partition_enforcement, allow_both_pkeys;

	/* The administrator */
	const char *prefix_routes_file, *sa_db_file;
	uint8_t sm_assigned_guid, max_rate_enum;
	bool disable_multicast, consolidate_ipv6_snm_req, drop_event_subscriptions, sa_db_dump;
	bool ipoib_mcgroup_creation_validation, mcgroup_join_validation;
	bool use_original_extended_sa_rates_only, enable_quirks;

	/* QoS: see options_qos() */
	const char *qos_policy_file;
	struct qos_options qos_ports[QOS_PORTS];
	bool qos, use_optimized_slvl, suppress_sl2vl_mad_status_errors;

	/* Congestion control. Masks have the most significant byte first; arrays are by SL. */
	bool congestion_control;
	uint64_t cc_key;
	uint32_t cc_sw_cong_setting_control_map;
	uint8_t cc_sw_cong_setting_victim_mask[32], cc_sw_cong_setting_credit_mask[32];
	uint8_t cc_sw_cong_setting_threshold, cc_sw_cong_setting_packet_size;
	uint8_t cc_sw_cong_setting_credit_starvation_threshold;
	uint16_t cc_sw_cong_setting_credit_starvation_return_delay;
	uint16_t cc_sw_cong_setting_marking_rate;
	uint16_t cc_ca_cong_setting_port_control, cc_ca_cong_setting_control_map;
	uint16_t cc_ca_cong_setting_ccti_timer[SERVICE_LEVELS];
	uint16_t cc_ca_cong_setting_ccti_increase[SERVICE_LEVELS];
	uint16_t cc_ca_cong_setting_trigger_threshold[SERVICE_LEVELS];
	uint16_t cc_ca_cong_setting_ccti_min[SERVICE_LEVELS];
	struct congestion_table cc_cct;

	/* The performance manager */
	bool perfmgr, perfmgr_ignore_cas, perfmgr_rm_nodes, perfmgr_log_errors;
	bool perfmgr_xmit_wait_log;
	uint16_t perfmgr_sweep_time_s;
	uint32_t perfmgr_max_outstanding_queries, perfmgr_xmit_wait_threshold;

	/* The process and its log. log_max_size is in megabytes. */
	const char *log_file, *log_prefix, *dump_files_dir, *node_name_map_name;
	uint32_t log_max_size;
	uint8_t log_flags;
	bool accum_log_file, daemon;

	/* Weft's own */
	const char *opafm_file;
	const char *http_listen, *http_hosts, *http_token_file, *http_read_token_file;
	const char *http_certificate_file, *http_key_file;
	const char *oob_listen, *oob_certificate_file, *oob_key_file, *oob_authority_file;
	const char *oob_revocation_file;
	uint8_t oob_chain_depth;
	bool oob_any_user;
};

extern const struct options default_options;

/* What a kind of port gets: its own settings, else those of QOS_ANY, else the standard ones. */
struct qos_options options_qos(const struct options *options, enum qos_port kind);
