/*
 * Congestion control. Its packets are LID-routed data, so they come last. Many devices lack the
 * class, and refuse it or stay silent: that is logged once for each port and fails nothing.
 */
#include "manager/ib/settings.h"
#include "wire/ib_congestion.h"

enum { TABLE_BLOCKS = CONGESTION_TABLE_ENTRIES / CONGESTION_TABLE_BLOCK_ENTRIES };

struct part {
	enum held_kind kind;
	unsigned attribute;
	size_t block_size;
	size_t (*fill)(const struct options *options, uint8_t *data);
	const struct part *next;
};

static size_t fill_switch(const struct options *options, uint8_t *data)
{
	wire_set(data, SWITCH_CONGESTION_CONTROL_MAP, options->cc_sw_cong_setting_control_map);
	wire_set_bytes(data, SWITCH_CONGESTION_VICTIM_MASK,
		       options->cc_sw_cong_setting_victim_mask);
	wire_set_bytes(data, SWITCH_CONGESTION_CREDIT_MASK,
		       options->cc_sw_cong_setting_credit_mask);
	wire_set(data, SWITCH_CONGESTION_THRESHOLD, options->cc_sw_cong_setting_threshold);
	wire_set(data, SWITCH_CONGESTION_PACKET_SIZE, options->cc_sw_cong_setting_packet_size);
	wire_set(data, SWITCH_CONGESTION_STARVATION_THRESHOLD,
		 options->cc_sw_cong_setting_credit_starvation_threshold);
	wire_set(data, SWITCH_CONGESTION_STARVATION_DELAY,
		 options->cc_sw_cong_setting_credit_starvation_return_delay);
	wire_set(data, SWITCH_CONGESTION_MARKING_RATE, options->cc_sw_cong_setting_marking_rate);
	return SWITCH_CONGESTION_SIZE;
}

static size_t fill_adapter(const struct options *options, uint8_t *data)
{
	wire_set(data, ADAPTER_CONGESTION_PORT_CONTROL, options->cc_ca_cong_setting_port_control);
	wire_set(data, ADAPTER_CONGESTION_CONTROL_MAP, options->cc_ca_cong_setting_control_map);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		uint8_t *entry = data + wire_offset(wire_item(ADAPTER_CONGESTION_ENTRY, sl));

		wire_set(entry, ADAPTER_CONGESTION_TIMER,
			 options->cc_ca_cong_setting_ccti_timer[sl]);
		wire_set(entry, ADAPTER_CONGESTION_INCREASE,
			 options->cc_ca_cong_setting_ccti_increase[sl]);
		wire_set(entry, ADAPTER_CONGESTION_TRIGGER,
			 options->cc_ca_cong_setting_trigger_threshold[sl]);
		wire_set(entry, ADAPTER_CONGESTION_MINIMUM,
			 options->cc_ca_cong_setting_ccti_min[sl]);
	}
	return ADAPTER_CONGESTION_SIZE;
}

/* An empty table is one block with a limit of 0. */
static size_t fill_table(const struct options *options, uint8_t *data)
{
	const struct congestion_table *table = &options->cc_cct;
	unsigned limit = MAX(table->count, 1) - 1;

	for (unsigned i = 0; i <= limit; i++) {
		uint8_t *block = data + (size_t)(i / CONGESTION_TABLE_BLOCK_ENTRIES) *
						CONGESTION_TABLE_BLOCK_SIZE;

		wire_set(block, CONGESTION_TABLE_LIMIT, limit);
		wire_set(block,
			 wire_item(CONGESTION_TABLE_ENTRY, i % CONGESTION_TABLE_BLOCK_ENTRIES),
			 table->delays[i]);
	}
	return (size_t)(limit / CONGESTION_TABLE_BLOCK_ENTRIES + 1) * CONGESTION_TABLE_BLOCK_SIZE;
}

static const struct part parts[] = {
	{ HELD_CONGESTION_SETTING, ATTR_SWITCH_CONGESTION, SWITCH_CONGESTION_SIZE, fill_switch },
	{ HELD_CONGESTION_SETTING, ATTR_ADAPTER_CONGESTION, ADAPTER_CONGESTION_SIZE, fill_adapter,
	  &parts[2] },
	{ HELD_CONGESTION_TABLE, ATTR_CONGESTION_TABLE, CONGESTION_TABLE_BLOCK_SIZE, fill_table },
};

static answer_fn on_written;

/* One packet at a time, so that a port that lacks the class costs only one. */
static void write_from(struct manager *manager, port_id port, const struct part *part,
		       unsigned block)
{
	for (; part; part = part->next, block = 0) {
		uint8_t wanted[TABLE_BLOCKS * CONGESTION_TABLE_BLOCK_SIZE] = { 0 },
					      packet[IB_MAD_SIZE] = { 0 };
		size_t size = part->fill(manager->options, wanted), held_size;
		const uint8_t *held = held_get(manager->fabric, port, part->kind, &held_size);

		if (held && held_size == size && !memcmp(held, wanted, size))
			continue;
		if (block * part->block_size >= size) {
			held_set(manager->fabric, port, part->kind, wanted, size);
			continue;
		}
		held_set(manager->fabric, port, part->kind, NULL, 0);
		wire_set(packet, MAD_BASE_VERSION, IB_BASE_VERSION);
		wire_set(packet, MAD_CLASS, CLASS_CONGESTION);
		wire_set(packet, MAD_CLASS_VERSION, CONGESTION_CLASS_VERSION);
		wire_set(packet, MAD_METHOD, METHOD_SET);
		wire_set(packet, MAD_ATTRIBUTE, part->attribute);
		wire_set(packet, MAD_MODIFIER, block);
		wire_set(packet, CONGESTION_KEY, manager->options->cc_key);
		memcpy(packet + CONGESTION_DATA, wanted + block * part->block_size,
		       part->block_size);
		ask_send(manager, &(struct ask){ port, METHOD_SET, part->attribute, block, packet,
						 sizeof(packet), on_written, part - parts,
						 .general = true, .optional = true });
		return;
	}
}

static void on_written(struct manager *manager, const struct answer *answer)
{
	const struct ask *ask = answer->ask;
	static const uint8_t no_congestion_control[CONGESTION_INFO_SIZE];

	if (answer->data && !answer->status) {
		write_from(manager, ask->port, &parts[ask->tag], ask->modifier + 1);
		return;
	}
	held_set(manager->fabric, ask->port, HELD_CONGESTION_INFO, no_congestion_control,
		 sizeof(no_congestion_control));
	journal_write(
		manager->journal, JOURNAL_WARNING, "no-congestion-control",
		"%s %s its congestion settings: it may lack congestion control, or have another cc_key",
		say_port(manager, ask->port), answer->data ? "refused" : "did not answer to");
}

void ib_write_extras(struct manager *manager, node_id node)
{
	static const struct mad_service service = { CLASS_CONGESTION, CONGESTION_CLASS_VERSION };
	const struct fabric *fabric = manager->fabric;
	enum node_type type = fabric->nodes[node].type;
	bool wanted = manager->options->congestion_control && type != NODE_ROUTER;
	int failure = wanted ? mad_hub_join(manager->hub, &service, NULL, manager) : 0;

	if (failure)
		journal_write(manager->journal, JOURNAL_ERROR, "no-congestion-control",
			      "cannot send congestion control packets: %s", g_strerror(failure));
	ib_each_live_port(port, fabric, node) {
		ib_write_fdr10(manager, port);
		if (wanted && !failure && port_is_live_end(fabric, port) &&
		    fabric->ports[port].lid && !held_get(fabric, port, HELD_CONGESTION_INFO, NULL))
			write_from(manager, port, &parts[type == NODE_ADAPTER], 0);
	}
}
