/*
 * Makes the ports of a node hold a set of tables. What may be in use but is unknown is read first,
 * so that a restart writes nothing that holds; a port in Init is written unread.
 */
#pragma once

#include "manager/opa/batch.h"

struct opa_table {
	enum held_kind kind;
	unsigned attribute;
	/* At most OPA_DIRECTED_DATA_SIZE; 0 if the port has no such table, or is to be left alone.
	 */
	size_t (*size)(struct manager *manager, port_id port);
	/* `wanted` is zeroed, and `held` is NULL if unknown. NULL for a table that is only read. */
	void (*want)(struct manager *manager, port_id port, const uint8_t *held, uint8_t *wanted);
	wire_field port;   /* where the modifier names the port; 0 if it is 0 or has only a count */
	size_t block_size; /* if the modifier counts blocks and not ports */
	/* Optional: the table is in sections, and the port has those of this mask. */
	unsigned (*sections)(const struct manager *manager, port_id port);
	bool all_ports;	  /* one Set can reach every port from a given one on */
	bool switch_wide; /* and must */
	bool init_only;
	bool optional; /* a device that refuses it holds an empty one */
};

struct opa_stage {
	struct opa_taker taker;		/* OPA_STAGE_TAKER */
	const struct opa_table *tables; /* up to one without an attribute */
};

#define OPA_STAGE_TAKER(what)                                                     \
	{                                                                         \
		what, opa_stage_take, opa_stage_excuse, opa_stage_continue, false \
	}

void opa_stage_take(struct manager *manager, const struct opa_part *part);
bool opa_stage_excuse(struct manager *manager, const struct opa_part *part);
void opa_stage_continue(struct manager *manager, const struct opa_part *last);

void opa_stage_run(struct manager *manager, node_id node, const struct opa_stage *stage);
