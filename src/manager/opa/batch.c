#include "manager/opa/batch.h"

static void ask_for(struct manager *manager, const struct opa_taker *taker, struct ask ask)
{
	ask.subject = taker;
	ask.timeout_ms = taker->slow ? manager->options->long_transaction_timeout : 0;
	ask_send(manager, &ask);
}

static void answered_alone(struct manager *manager, const struct answer *answer)
{
	const struct ask *ask = answer->ask;
	const struct opa_taker *taker = ask->subject;
	struct opa_part part = {
		taker,	   ask->port,	 ask->attribute, ask->modifier, ask->method == METHOD_SET,
		ask->data, answer->data, ask->size
	};
	struct answer checked = *answer;

	if (!checked.status && opa_padded(answer->size) < ask->size)
		checked.status = STATUS_BAD_VALUE;
	if (!checked.status)
		taker->take(manager, &part);
	else if (!(taker->excuse && taker->excuse(manager, &part)) &&
		 !answer_accepted(manager, &checked, taker->what))
		return;
	if (taker->then)
		taker->then(manager, &part);
}

static void ask_alone(struct manager *manager, const struct opa_taker *taker, port_id end,
		      enum mad_method method, const uint8_t *segment, size_t size)
{
	ask_for(manager, taker,
		(struct ask){ .port = end,
			      .method = method,
			      .attribute = wire_get(segment, OPA_SEGMENT_ATTRIBUTE),
			      .modifier = wire_get(segment, OPA_SEGMENT_MODIFIER),
			      .data = segment + OPA_SEGMENT_HEADER_SIZE,
			      .size = size,
			      .done = answered_alone });
}

static bool all_succeeded(const struct answer *answer)
{
	const uint8_t *sent = answer->ask->data;

	for (size_t at = 0; at < answer->ask->size; at += opa_segment_size(sent + at))
		if (wire_get(answer->data + at, OPA_SEGMENT_ERROR))
			return false;
	return !answer->status && opa_padded(answer->size) >= answer->ask->size;
}

/* The segments are walked as they were sent, since the device's headers may say anything. */
static void answered_together(struct manager *manager, const struct answer *answer)
{
	const struct ask *ask = answer->ask;
	const struct opa_taker *taker = ask->subject;
	const uint8_t *sent = ask->data;
	bool succeeded = all_succeeded(answer);

	for (size_t at = 0; at < ask->size; at += opa_segment_size(sent + at)) {
		size_t data = at + OPA_SEGMENT_HEADER_SIZE;
		struct opa_part part = { taker,
					 ask->port,
					 wire_get(sent + at, OPA_SEGMENT_ATTRIBUTE),
					 wire_get(sent + at, OPA_SEGMENT_MODIFIER),
					 ask->method == METHOD_SET,
					 sent + data,
					 answer->data + data,
					 opa_segment_size(sent + at) - OPA_SEGMENT_HEADER_SIZE };

		if (!succeeded) {
			ask_alone(manager, taker, ask->port, ask->method, sent + at, part.size);
			continue;
		}
		taker->take(manager, &part);
		if (taker->then && data + part.size == ask->size)
			taker->then(manager, &part);
	}
}

void opa_batch_begin(struct opa_batch *batch, struct manager *manager, port_id end,
		     enum mad_method method, const struct opa_taker *taker)
{
	batch->manager = manager;
	batch->taker = taker;
	batch->end = end;
	batch->method = method;
	batch->count = batch->total = 0;
	batch->used = 0;
}

void opa_batch_send(struct opa_batch *batch)
{
	if (batch->count == 1)
		ask_alone(batch->manager, batch->taker, batch->end, batch->method, batch->data,
			  batch->last_size);
	else if (batch->count)
		ask_for(batch->manager, batch->taker,
			(struct ask){ .port = batch->end,
				      .method = batch->method,
				      .attribute = ATTR_OPA_AGGREGATE,
				      .modifier = opa_mod(OPA_MOD_SEGMENTS, batch->count),
				      .data = batch->data,
				      .size = batch->used,
				      .done = answered_together });
	batch->count = 0;
	batch->used = 0;
}

/* A part that is too long for a segment has a packet to itself. */
void opa_batch_keep_together(struct opa_batch *batch, unsigned count, size_t size)
{
	if (size > OPA_SEGMENT_MAX_DATA ||
	    (batch->count && batch->last_size > OPA_SEGMENT_MAX_DATA) ||
	    batch->count + count > OPA_MAX_SEGMENTS ||
	    batch->used + count * (OPA_SEGMENT_HEADER_SIZE + opa_padded(size)) >
		    OPA_DIRECTED_DATA_SIZE)
		opa_batch_send(batch);
}

uint8_t *opa_batch_add(struct opa_batch *batch, unsigned attribute, uint32_t modifier, size_t size)
{
	uint8_t *segment;

	g_assert(size <= OPA_DIRECTED_DATA_SIZE);
	opa_batch_keep_together(batch, 1, size);
	segment = batch->data + batch->used;
	batch->used += OPA_SEGMENT_HEADER_SIZE + opa_padded(size);
	batch->last_size = size;
	batch->count++;
	batch->total++;
	return opa_segment_begin(segment, attribute, modifier, size);
}

port_id opa_part_port(const struct manager *manager, const struct opa_part *part, wire_field field)
{
	return port_is_on_switch(manager->fabric, part->end)
		       ? part->end + opa_mod_get(part->modifier, field)
		       : part->end;
}
