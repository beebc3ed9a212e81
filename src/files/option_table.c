/* To add an option: a field in fabric/options.h, its default in fabric/options.c, and a row here.
 */
#include "files/option_table.h"

#define AT(field) offsetof(struct options, field), sizeof(((struct options *)0)->field)
#define ROW(type, field, least, most, ...)                        \
	{                                                         \
#field, type, AT(field), least, most, __VA_ARGS__ \
	}

#define HEADING(title)          \
	{                       \
		.help = (title) \
	}
#define SWITCH(field, ...) ROW(OPTION_SWITCH, field, 0, 0, __VA_ARGS__)
#define NUMBER(field, least, most, ...) ROW(OPTION_NUMBER, field, least, most, __VA_ARGS__)
#define HEX(field, most, ...) ROW(OPTION_HEX, field, 0, most, __VA_ARGS__)
#define KEY(field, ...) ROW(OPTION_KEY, field, 0, 0, __VA_ARGS__)
#define TEXT(field, ...) ROW(OPTION_TEXT, field, 0, 0, __VA_ARGS__)
#define UNNEEDED(name, ...)                                     \
	{                                                       \
#name, OPTION_UNNEEDED, 0, 0, 0, 0, __VA_ARGS__ \
	}
#define REFUSED(name, most_off, what)                          \
	{                                                      \
#name, OPTION_REFUSED, 0, 0, 0, most_off, what \
	}

/* clang-format off */
#define QOS(prefix, kind, ports) \
	{ prefix "max_vls", OPTION_NUMBER, AT(qos_ports[kind].max_vls), 0, 15, \
	  "The most data lanes that the SL map of " ports " uses; 0 if not given." }, \
	{ prefix "high_limit", OPTION_LIMIT, AT(qos_ports[kind].high_limit), 0, 0, \
	  "VLHighLimit of " ports "; -1 if not given." }, \
	{ prefix "vlarb_high", OPTION_ARBITRATION, AT(qos_ports[kind].vlarb_high), 0, 0, \
	  "The high-priority arbitration table of " ports "." }, \
	{ prefix "vlarb_low", OPTION_ARBITRATION, AT(qos_ports[kind].vlarb_low), 0, 0, \
	  "The low-priority arbitration table of " ports "." }, \
	{ prefix "sl2vl", OPTION_LANE_MAP, AT(qos_ports[kind].sl2vl), 0, 0, \
	  "The lane of each SL on " ports "; lane 15 drops." }

const struct option_row option_rows[] = {
HEADING("The port and the keys"),
HEX(guid, 0, "The GUID of the port to manage from; 0 for the first one that is up.",
    'g', "guid", .flag_in_hex = true),
HEX(subnet_prefix, 0, "The upper half of every GID.", 0, "subnet_prefix", .flag_in_hex = true),
KEY(m_key, "The key that ports demand of management packets; 0 for none."),
NUMBER(m_key_lease_period, 0, 0, "Seconds until a port that met a wrong M_Key drops its protection; 0 for never."),
NUMBER(m_key_protection_level, 0, 3, "For a Get with a wrong M_Key: 0 answers, 1 hides the key, 2 and 3 stay silent.",
       .protects = true),
SWITCH(m_key_lookup, "Try the M_Keys that were saved for each port as well as `m_key`."),
SWITCH(m_key_per_port, "Give each port an M_Key of its own, derived from `m_key`.", .protects = true),
ROW(OPTION_GUIDS, allowed_sm_guids, 0, 0, "The ports whose managers have a say in the election; any if none is given.",
    .protects = true),
KEY(sm_key, "The key by which managers know each other.", 'k', "smkey", .flag_in_hex = true),
KEY(sa_key, "The key that makes a query to the administrator a trusted one."),

HEADING("Ports and switches"),
NUMBER(lmc, 0, 7, "Each adapter port gets 2 to this power LIDs.", 'l', "lmc"),
SWITCH(lmc_esp0, "Give enhanced switch ports 0 the same LMC."),
NUMBER(sm_sl, 0, 15, "The SL by which ports reach the manager.", 0, "sm_sl"),
NUMBER(max_op_vls, 1, 15, "The most data lanes on a link, as a code: 1 is one, 2 two, 3 four, 4 eight, 5 fifteen."),
NUMBER(subnet_timeout, 0, 31, "The subnet's longest delay: 4.096 microseconds times 2 to this power."),
HEX(packet_life_time, 31, "How long a packet may stay in a switch, in the same unit; from 0x14, without end."),
HEX(vl_stall_count, 7, "Drops in a row that stall a lane between switches."),
HEX(leaf_vl_stall_count, 7, "The same on switch ports that face adapters."),
HEX(head_of_queue_lifetime, 31, "How long a packet may wait at the head of a queue between switches."),
HEX(leaf_head_of_queue_lifetime, 31, "The same on switch ports that face adapters."),
HEX(local_phy_errors_threshold, 15, "Physical errors that raise trap 129."),
HEX(overrun_errors_threshold, 15, "Buffer overruns that raise trap 130."),
NUMBER(force_link_speed, 0, 15, "LinkSpeedEnabled of switch ports: 0 leaves it, 15 is all that are supported."),
NUMBER(force_link_speed_ext, 0, 31, "LinkSpeedExtEnabled: 0 leaves it, 30 is none, 31 all that are supported."),
NUMBER(force_link_width, 0, 0, "LinkWidthEnabled: 0 leaves it, 255 is all that are supported."),
NUMBER(fdr10, 0, 0, "Mellanox's FDR10: 0 ignores it, 1 enables it, 2 disables it; more only reads it."),
SWITCH(use_mfttop, "Set MulticastFDBTop on switches that have it."),
SWITCH(no_clients_rereg, "Never tell hosts to register again."),

HEADING("Sweeps and packets"),
NUMBER(sweep_interval, 0, 0, "Seconds between polls for changes; 0 for none.", 's', "sweep"),
SWITCH(sweep_on_trap, "Act on a trap at once."),
SWITCH(force_heavy_sweep, "Read the whole fabric at every poll."),
SWITCH(reassign_lids, "Give out all LIDs afresh at start, which disturbs running jobs.",
       'r', "reassign_lids", "TRUE"),
SWITCH(honor_guid2lid_file, "On taking over, prefer the saved LIDs to those on the ports.",
       'x', "honor_guid2lid", "TRUE"),
NUMBER(max_wire_smps, 0, 0, "Management packets in flight at first; 0 for 128. The window grows while nothing is lost, unless this is below 4.", 'n', "maxsmps"),
NUMBER(max_wire_smps2, 0, 0, "If above `max_wire_smps`, the most that the window grows to."),
NUMBER(transaction_timeout, 1, 0, "Milliseconds to wait for an answer.", 't', "timeout"),
NUMBER(transaction_retries, 0, 0, "How often to send a packet again.", 0, "retries"),
NUMBER(long_transaction_timeout, 1, 0, "Milliseconds to wait for a Set that covers all ports of a switch."),
SWITCH(babbling_port_policy, "Disable a switch port that has sent 250 error traps in a row, even if that cuts a host off."),
UNNEEDED(exit_on_fatal, "a node with a duplicate GUID is isolated, and the manager carries on",
	 'y', "stay_on_fatal", "FALSE"),
UNNEEDED(max_smps_timeout, "the window follows the losses that it sees, not a timer"),

HEADING("Several managers"),
NUMBER(sm_priority, 0, 15, "The highest priority becomes master.", 'p', "priority"),
SWITCH(ignore_other_sm, "Become master whatever other managers there are."),
SWITCH(sm_inactive, "Start in the state NotActive.", 'I', "inactive", "TRUE"),
NUMBER(sminfo_polling_timeout, 1, 0, "Milliseconds between a standby's polls of the master."),
NUMBER(polling_retry_number, 0, 0, "Unanswered polls before a standby takes over."),
UNNEEDED(fsync_high_avail_files, "saved state is always on disk before it is relied on"),

HEADING("Routing"),
TEXT(routing_engine, "Engines to try in order, with commas; `no_fallback` forbids going on to `auto`.",
     'R', "routing_engine"),
TEXT(root_guid_file, "The root switches of `updn` and `ftree`, one GUID a line.", 'a', "root_guid_file"),
TEXT(cn_guid_file, "The compute nodes' ports, one GUID a line.", 'u', "cn_guid_file"),
TEXT(io_guid_file, "The I/O nodes' ports, one GUID a line.", 'G', "io_guid_file"),
TEXT(guid_routing_order_file, "Ports to route first, one GUID a line.", 'X', "guid_routing_order_file"),
TEXT(hop_weights_file, "Lines of a switch's GUID, a port and its weight.", 'w', "hop_weights_file"),
TEXT(port_search_ordering_file, "Lines of a switch's GUID and its ports in the order of dimensions.",
     'O', "port_search_ordering_file"),
{ "dimn_ports_file", OPTION_TEXT, AT(port_search_ordering_file), 0, 0,
  "The older name of `port_search_ordering_file`.", 0, "dimn_ports_file", .alias = true },
TEXT(lfts_file, "The tables that the engine `file` installs.", 'U', "lfts_file"),
TEXT(torus_config, "The shape and seeds for `torus-2QoS`.", 0, "torus_config"),
NUMBER(nue_max_num_vls, 0, 15, "The most lanes that `nue` uses; 0 for all that every cable has.",
       0, "nue_max_num_vls"),
SWITCH(single_thread, "Route on one thread."),
UNNEEDED(connect_roots, "every pair of ports gets a route, switches included", 'z', "connect_roots", "TRUE"),
UNNEEDED(avoid_throttled_links, "a slow cable always gets fewer routes, and `weft drain` empties one"),
UNNEEDED(use_ucast_cache, "routes that still work are always kept", 'A', "ucast_cache", "TRUE"),
UNNEEDED(lid_matrix_dump_file, "hop counts come from the fabric itself", 'M', "lid_matrix_file"),
UNNEEDED(ids_guid_file, "`updn` orders the switches of a rank itself", 'm', "ids_guid_file"),
UNNEEDED(port_prof_ignore_file, "balancing has no port counters to exempt from; use `hop_weights_file` or `weft drain`",
	 'i', "ignore_guids"),
UNNEEDED(port_profile_switch_nodes, "routes to switches never disturb the balance of routes to hosts"),
UNNEEDED(port_shifting, "the engines balance whole routes, not each switch alone", 0, "port-shifting", "TRUE"),
UNNEEDED(scatter_ports, "the engines balance whole routes, and the same fabric gets the same tables",
	 0, "scatter-ports"),
UNNEEDED(guid_routing_order_no_scatter, "nothing is scattered", 0, "guid_routing_order_no_scatter", "TRUE"),
UNNEEDED(max_reverse_hops, "I/O nodes on any tier get routes that are free of credit loops",
	 'H', "max_reverse_hops"),
UNNEEDED(quasi_ftree_indexing, "`ftree` takes irregular trees as they are"),
UNNEEDED(do_mesh_analysis, "`lash` needs no description of a mesh", 0, "do_mesh_analysis", "TRUE"),
UNNEEDED(lash_start_vl, "`lash` starts at lane 0, which every port has", 0, "lash_start_vl"),
UNNEEDED(nue_include_switches, "routes to switches are always free of credit loops too"),

HEADING("Partitions"),
TEXT(partition_config_file, "The partitions.", 'P', "Pconfig", .protects = true),
ROW(OPTION_ENFORCEMENT, part_enforce, 0, 0, "In which directions switch ports that face hosts check P_Keys.",
    'Z', "part_enforce", .protects = true),
SWITCH(no_partition_enforcement, "The same as `part_enforce off`.", 'N', "no_part_enforce", "TRUE"),
SWITCH(allow_both_pkeys, "Let a port hold a partition's full and limited key at once.",
       'W', "allow_both_pkeys", "TRUE"),
UNNEEDED(keep_pkey_indexes, "a key that stays always keeps its index"),

HEADING("The administrator"),
NUMBER(max_msg_fifo_timeout, 0, 0, "Milliseconds after which a waiting query is dropped; 0 for never."),
TEXT(prefix_routes_file, "Lines of another subnet's prefix and its router's GUID; `*` is any.",
     0, "prefix_routes_file"),
HEX(sm_assigned_guid, 0, "A byte that goes into the alias GUIDs that the manager makes up."),
NUMBER(max_rate_enum, 2, 63, "The code of the highest rate that records report."),
SWITCH(use_original_extended_sa_rates_only, "Report no rate that came with 2x links and HDR."),
SWITCH(enable_quirks, "Limit paths of Mellanox's Tavor adapters to an MTU of 1024."),
SWITCH(disable_multicast, "Serve no multicast."),
SWITCH(consolidate_ipv6_snm_req, "Let a partition's IPv6 solicited-node groups share one MLID.",
       0, "consolidate_ipv6_snm_req", "TRUE"),
SWITCH(ipoib_mcgroup_creation_validation, "Hold new IPoIB groups to their broadcast group's settings."),
SWITCH(mcgroup_join_validation, "Refuse a join that states other settings than the group has."),
SWITCH(drop_event_subscriptions, "Drop the subscriptions of a port that leaves."),
TEXT(sa_db_file, "Groups, services and subscriptions to start with.", 'S', "sadb_file"),
SWITCH(sa_db_dump, "Keep groups, services and subscriptions in a file."),

HEADING("Quality of service"),
SWITCH(qos, "Program SL maps and arbitration, and apply the QoS policy to paths.", 'Q', "qos", "TRUE"),
TEXT(qos_policy_file, "The QoS policy.", 'Y', "qos_policy_file"),
SWITCH(use_optimized_slvl, "Write all SL maps of a switch with one packet, where it can take that."),
SWITCH(suppress_sl2vl_mad_status_errors, "Do not log a refused SL map."),
QOS("qos_", QOS_ANY, "any port"),
QOS("qos_ca_", QOS_ADAPTER, "adapters"),
QOS("qos_sw0_", QOS_SWITCH_PORT0, "switch ports 0"),
QOS("qos_swe_", QOS_SWITCH_EXTERNAL, "external switch ports"),
QOS("qos_rtr_", QOS_ROUTER, "routers"),

HEADING("Congestion control"),
SWITCH(congestion_control, "Program congestion control.", 0, "congestion_control", "TRUE"),
KEY(cc_key, "The key that congestion control packets carry.", 0, "cc_key"),
UNNEEDED(cc_max_outstanding_mads, "these packets share the window of the manager's others"),
HEX(cc_sw_cong_setting_control_map, 0,
    "Which switch settings apply: bit 0 victim mask, 1 credit mask, 2 threshold and size, 3 credit starvation, 4 marking rate."),
ROW(OPTION_PORT_MASK, cc_sw_cong_setting_victim_mask, 0, 0, "The ports that mark packets even as victims."),
ROW(OPTION_PORT_MASK, cc_sw_cong_setting_credit_mask, 0, 0, "The ports that apply credit starvation."),
HEX(cc_sw_cong_setting_threshold, 15, "How early a switch marks: 0 never, 15 soonest."),
NUMBER(cc_sw_cong_setting_packet_size, 0, 0, "The smallest packet to mark, in credits."),
HEX(cc_sw_cong_setting_credit_starvation_threshold, 15, "How early credit starvation begins."),
ROW(OPTION_DELAY, cc_sw_cong_setting_credit_starvation_return_delay, 0, 0, "How long credits are held back."),
NUMBER(cc_sw_cong_setting_marking_rate, 0, 0, "Packets left unmarked between marks."),
HEX(cc_ca_cong_setting_port_control, 0, "0 throttles each queue pair, 1 each SL."),
HEX(cc_ca_cong_setting_control_map, 0, "The SLs to which the adapter settings apply."),
ROW(OPTION_BY_SL, cc_ca_cong_setting_ccti_timer, 0, 0xffff, "How often the index falls, in units of 1.024 microseconds."),
ROW(OPTION_BY_SL, cc_ca_cong_setting_ccti_increase, 0, 255, "How far a notification raises the index."),
ROW(OPTION_BY_SL, cc_ca_cong_setting_trigger_threshold, 0, 255, "The index at which an event is logged."),
ROW(OPTION_BY_SL, cc_ca_cong_setting_ccti_min, 0, 255, "The lowest index."),
ROW(OPTION_DELAYS, cc_cct, 0, 0, "The delay between packets at each index."),

HEADING("Counters"),
SWITCH(perfmgr, "Collect port counters.", 0, "perfmgr", "TRUE"),
NUMBER(perfmgr_sweep_time_s, 1, 0, "Seconds between collections.", 0, "perfmgr_sweep_time_s"),
NUMBER(perfmgr_max_outstanding_queries, 1, 0, "Counter queries in flight."),
SWITCH(perfmgr_ignore_cas, "Collect from switches only."),
SWITCH(perfmgr_rm_nodes, "Forget the counters of nodes that leave."),
SWITCH(perfmgr_log_errors, "Log error counters that rise."),
SWITCH(perfmgr_xmit_wait_log, "Log PortXmitWait when it rises by more than the threshold."),
NUMBER(perfmgr_xmit_wait_threshold, 0, 0, "That threshold."),
UNNEEDED(perfmgr_redir, "redirection is always followed"),
UNNEEDED(perfmgr_query_cpi, "each port is asked once which counters it has"),
UNNEEDED(event_db_dump_file, "`weft export` writes the counters"),
UNNEEDED(event_plugin_name, "plugins link OpenSM's internals; the API gives the same events and counters"),
UNNEEDED(event_plugin_options, "no plugin is loaded"),

HEADING("The process and its log"),
SWITCH(daemon, "Run in the background.", 'B', "daemon", "TRUE"),
TEXT(log_file, "The log, or `stdout`.", 'f', "log_file"),
HEX(log_flags, 0, "What to log: 0x01 errors, 0x02 events, 0x04 detail; 0x40 dumps the tables.", 'D', "D"),
NUMBER(log_max_size, 0, 0, "Megabytes at which the log starts again; 0 for no limit.", 'L', "log_limit"),
SWITCH(accum_log_file, "Add to the log that is there.", 'e', "erase_log_file", "FALSE"),
TEXT(log_prefix, "Text that starts each message.", 0, "log_prefix"),
TEXT(dump_files_dir, "Where dump files go. `OSM_TMP_DIR` sets the default.", 0, "dump_files_dir"),
TEXT(node_name_map_name, "Names for nodes, as infiniband-diags reads them.", 0, "node-name-map"),
UNNEEDED(force_log_flush, "every line is flushed"),
UNNEEDED(per_module_logging_file, "it names OpenSM's source files; `weft events` filters by kind"),
UNNEEDED(console, "`weft` does the console's work, through the control socket", 'q', "console"),
UNNEEDED(console_port, "there is no console", 'C', "console-port"),

HEADING("NVIDIA's protections"),
REFUSED(sa_enhanced_trust_model, 0, "NVIDIA's list of queries that need trust"),
REFUSED(sa_rate_threshold, 0, "a fixed limit on each client's queries a second"),
REFUSED(service_name2key_map_file, 0, "keys for service names"),
REFUSED(cc_key_enable, 1, "a congestion control key for each port"),
REFUSED(vs_key_enable, 1, "keys for the vendor class"),
REFUSED(n2n_key_enable, 1, "keys for packets between switches"),
REFUSED(tenants_policy_enabled, 0, "routing that keeps tenants apart"),
REFUSED(topo_config_enabled, 0, "admitting only the cables in a plan"),
REFUSED(router_policy_enabled, 0, "limits on paths between subnets"),
REFUSED(held_back_sw_file, 0, "keeping listed switches out of the subnet"),
REFUSED(hm_ports_health_policy_file, 0, "keeping listed ports out of the subnet"),

HEADING("Weft's own"),
TEXT(opafm_file, "Omni-Path's configuration. The default is read only on an Omni-Path port.",
     0, "opafm", .protects = true),

HEADING("The API over TCP (read at start only)"),
TEXT(http_listen, "Serve the API and the page on this loopback PORT, or on ADDRESS:PORT.", 0, "http"),
TEXT(http_token_file, "Holds the token that allows changes; without it TCP allows none.", .protects = true),
TEXT(http_read_token_file, "Holds a token that allows only reading; loopback then needs a token too.",
     .protects = true),
TEXT(http_certificate_file, "The certificate and its chain, in PEM form; it turns TLS on.", .protects = true),
TEXT(http_key_file, "The certificate's key, if it is not in the same file."),
TEXT(http_hosts, "Names, with commas, that clients may use beyond those in the certificate."),

HEADING("Omni-Path's out-of-band port (read at start only)"),
TEXT(oob_listen, "Serve the SA and the PA on this loopback PORT, or on ADDRESS:PORT. Tools expect 3245.", 0, "oob"),
TEXT(oob_certificate_file, "The certificate and its chain, in PEM form; it turns TLS on.", .protects = true),
TEXT(oob_key_file, "The certificate's key, if it is not in the same file."),
TEXT(oob_authority_file, "The authorities whose client certificates are admitted.", .protects = true),
TEXT(oob_revocation_file, "Those authorities' revocation lists.", .protects = true),
NUMBER(oob_chain_depth, 0, UINT8_MAX, "How many certificates may stand between a client's and its authority's."),
SWITCH(oob_any_user, "Without TLS, admit every user of this machine, not only root and the one that weftd runs as."),
};
/* clang-format on */

const size_t option_row_count = G_N_ELEMENTS(option_rows);
