#include "manager/opa/stage.h"

#include "manager/opa/opa.h"

static const struct opa_stage *stage_of(const struct opa_part *part)
{
	return (const struct opa_stage *)part->taker;
}

static const struct opa_table *table_of(const struct opa_part *part)
{
	const struct opa_table *table = stage_of(part)->tables;

	while (table->attribute != part->attribute)
		table++;
	return table;
}

/* An end port speaks for the ports from itself to this one. */
static port_id last_port(const struct manager *manager, port_id end)
{
	const struct node *node = port_node(manager->fabric, end);

	return node->type == NODE_SWITCH ? end + node->port_count : end;
}

static size_t part_size(const struct opa_table *table, size_t size)
{
	return table->sections ? OPA_ARBITRATION_SECTION_SIZE : size;
}

static unsigned sections_of(const struct manager *manager, const struct opa_table *table,
			    port_id port)
{
	return table->sections ? table->sections(manager, port) : 1;
}

static uint32_t modifier_of(const struct manager *manager, const struct opa_table *table,
			    port_id port, size_t size, unsigned section)
{
	unsigned count = table->block_size ? size / table->block_size : table->port != 0;
	uint32_t modifier = opa_mod(OPA_MOD_COUNT, count) | opa_mod(OPA_MOD_SECTION, section);

	if (table->port && port_is_on_switch(manager->fabric, port))
		modifier |= opa_mod(table->port, manager->fabric->ports[port].number);
	return modifier;
}

static bool reaches_all(const struct opa_table *table, const struct opa_part *part)
{
	return table->all_ports && opa_mod_get(part->modifier, OPA_MOD_ALL_PORTS);
}

void opa_stage_take(struct manager *manager, const struct opa_part *part)
{
	const struct opa_table *table = table_of(part);
	port_id first = table->port ? opa_part_port(manager, part, table->port) : part->end;
	port_id last = reaches_all(table, part) ? last_port(manager, part->end) : first;
	size_t section = table->sections ? opa_mod_get(part->modifier, OPA_MOD_SECTION) : 0;
	uint8_t value[OPA_DIRECTED_DATA_SIZE];

	for (port_id port = first; port <= last; port++) {
		size_t size = table->size(manager, port), held_size;
		const uint8_t *held = held_get(manager->fabric, port, table->kind, &held_size);

		if (!size)
			continue;
		memset(value, 0, size);
		if (held)
			memcpy(value, held, MIN(size, held_size));
		memcpy(value + section * part_size(table, size), part->data,
		       MIN(part->size, part_size(table, size)));
		held_set(manager->fabric, port, table->kind, value, size);
	}
}

/* A switch that will not take one table for all its ports is sent one for each. */
bool opa_stage_excuse(struct manager *manager, const struct opa_part *part)
{
	const struct opa_table *table = table_of(part);
	port_id first = table->port ? opa_part_port(manager, part, table->port) : part->end;
	uint32_t rest =
		part->modifier & ~(opa_mod(OPA_MOD_ALL_PORTS, 1) | opa_mod(OPA_MOD_PORT, ~0U));
	struct opa_batch batch;

	if (table->optional) {
		journal_write(manager->journal, part->is_set ? JOURNAL_WARNING : JOURNAL_DETAIL,
			      "setting-refused",
			      "%s refuses attribute 0x%02x, and is left without it",
			      say_port(manager, first), part->attribute);
		held_set(manager->fabric, first, table->kind, "", 0);
		return true;
	}
	if (!reaches_all(table, part))
		return false;
	opa_batch_begin(&batch, manager, part->end, METHOD_SET, part->taker);
	for (port_id port = first; port <= last_port(manager, part->end); port++)
		if (table->size(manager, port))
			memcpy(opa_batch_add(&batch, part->attribute,
					     rest | opa_mod(OPA_MOD_PORT, port - part->end),
					     part->size),
			       part->sent, part->size);
	opa_batch_send(&batch);
	return true;
}

/* With no batch it only tells whether anything is left to read. */
static bool read_unknown(struct manager *manager, port_id end, const struct opa_stage *stage,
			 struct opa_batch *batch)
{
	for (port_id port = end; port <= last_port(manager, end); port++) {
		bool live = opa_is_live(manager, port);

		for (const struct opa_table *table = stage->tables; table->attribute; table++) {
			size_t size;
			unsigned sections;

			if ((table->want && !live) ||
			    held_get(manager->fabric, port, table->kind, NULL))
				continue;
			size = table->size(manager, port);
			if (!size)
				continue;
			if (!batch)
				return true;
			sections = sections_of(manager, table, port);
			opa_batch_keep_together(batch, __builtin_popcount(sections),
						part_size(table, size));
			for (unsigned section = 0; sections >> section; section++)
				if (sections >> section & 1)
					opa_batch_add(
						batch, table->attribute,
						modifier_of(manager, table, port, size, section),
						part_size(table, size));
		}
	}
	return batch && batch->total;
}

struct wish {
	size_t size;	  /* 0 if the port has no part in this */
	unsigned differs; /* sections */
	uint8_t value[OPA_DIRECTED_DATA_SIZE];
};

static void make_wish(struct manager *manager, const struct opa_table *table, port_id port,
		      struct wish *wish)
{
	size_t held_size, size = table->size(manager, port), part = part_size(table, size);
	const uint8_t *held = held_get(manager->fabric, port, table->kind, &held_size);

	wish->size = held && !held_size ? 0 : size;
	wish->differs = 0;
	if (!wish->size)
		return;
	if (held && held_size != size)
		held = NULL;
	memset(wish->value, 0, size);
	table->want(manager, port, held, wish->value);
	wish->differs = sections_of(manager, table, port);
	for (size_t section = 0; held && section * part < size; section++)
		if (memcmp(held + section * part, wish->value + section * part, part) == 0)
			wish->differs &= ~(1U << section);
}

static bool is_locked(const struct manager *manager, const struct opa_table *table, port_id port)
{
	const struct port *own = &manager->fabric->ports[port];

	return table->init_only && own->number && own->state >= PORT_ARMED;
}

static void write_wish(struct opa_batch *batch, const struct opa_table *table, port_id port,
		       const struct wish *wish, bool all)
{
	size_t part = part_size(table, wish->size);

	for (size_t section = 0; wish->differs >> section; section++)
		if (wish->differs >> section & 1)
			memcpy(opa_batch_add(batch, table->attribute,
					     modifier_of(batch->manager, table, port, wish->size,
							 section) |
						     opa_mod(OPA_MOD_ALL_PORTS, all),
					     part),
			       wish->value + section * part, part);
}

/* The ports at a switch's end that all want the same take one Set. */
struct run {
	struct wish wish;
	port_id first, only; /* `only` is the port that differs, if just one does */
	unsigned differing;
	bool open;
};

static void close_run(struct opa_batch *batch, const struct opa_table *table, struct run *run)
{
	bool all = run->differing > 1 || table->switch_wide;

	if (run->open && run->differing)
		write_wish(batch, table, all ? run->first : run->only, &run->wish, all);
	run->open = false;
}

static bool join_run(struct run *run, port_id port, const struct wish *wish)
{
	if (!run->wish.size) {
		run->wish.size = wish->size;
		memcpy(run->wish.value, wish->value, wish->size);
	}
	if (run->wish.size != wish->size || memcmp(run->wish.value, wish->value, wish->size) != 0)
		return false;
	run->first = port;
	run->wish.differs |= wish->differs;
	run->differing += wish->differs != 0;
	run->only = wish->differs ? port : run->only;
	return true;
}

static void write_table(struct opa_batch *batch, const struct opa_table *table)
{
	struct manager *manager = batch->manager;
	struct run run = { .open = table->all_ports &&
				   port_is_on_switch(manager->fabric, batch->end) };
	struct wish wish;

	for (port_id port = last_port(manager, batch->end) + 1; port-- > batch->end;) {
		make_wish(manager, table, port, &wish);
		if (is_locked(manager, table, port) ||
		    (port == batch->end && !table->switch_wide) ||
		    (run.open && wish.size && !join_run(&run, port, &wish)))
			close_run(batch, table, &run);
		if (run.open || !wish.differs)
			continue;
		if (is_locked(manager, table, port))
			journal_write(
				manager->journal, JOURNAL_WARNING, "lanes-locked",
				"%s keeps another manager's map of SCs to lanes until its link is bounced",
				say_port(manager, port));
		else
			write_wish(batch, table, port, &wish, false);
	}
	close_run(batch, table, &run);
}

static void write_differences(struct manager *manager, port_id end, const struct opa_stage *stage)
{
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, end, METHOD_SET, &stage->taker);
	for (const struct opa_table *table = stage->tables; table->attribute; table++)
		if (table->want)
			write_table(&batch, table);
	opa_batch_send(&batch);
}

void opa_stage_continue(struct manager *manager, const struct opa_part *last)
{
	if (!last->is_set && !read_unknown(manager, last->end, stage_of(last), NULL))
		write_differences(manager, last->end, stage_of(last));
}

void opa_stage_run(struct manager *manager, node_id node, const struct opa_stage *stage)
{
	const struct node *device = &manager->fabric->nodes[node];
	struct opa_batch batch;

	for (port_id end = device->port0; end <= device->port0 + device->port_count; end++) {
		if (!port_is_live_end(manager->fabric, end) || !opa_info(manager, end))
			continue;
		opa_batch_begin(&batch, manager, end, METHOD_GET, &stage->taker);
		if (read_unknown(manager, end, stage, &batch))
			opa_batch_send(&batch);
		else
			write_differences(manager, end, stage);
	}
}
