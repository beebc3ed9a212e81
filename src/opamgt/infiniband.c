#include "opamgt/infiniband.h"

#include "wire/opa_sa.h"
#include "wire/sa_notice.h"
#include "wire/translation.h"

/* A record's LID, and the port or block that follows it. */
enum { IDENTITY_SIZE = 8 };

bool infiniband_has(unsigned attribute)
{
	return translation_for(attribute);
}

static int compare_identities(const void *a, const void *b)
{
	return memcmp(a, b, IDENTITY_SIZE);
}

/* Joins the records that are pieces of one, each of which has zeros where the others have data. */
static void join_pieces(struct rows *rows)
{
	size_t kept = 0;

	qsort(rows->first, rows->count, rows->stride, compare_identities);
	for (size_t i = 0; i < rows->count; i++) {
		uint8_t *piece = rows->first + i * rows->stride;
		uint8_t *next = rows->first + kept * rows->stride;

		if (kept && !compare_identities(next - rows->stride, piece)) {
			for (size_t byte = 0; byte < rows->stride; byte++)
				(next - rows->stride)[byte] |= piece[byte];
		} else {
			memmove(next, piece, rows->stride);
			kept++;
		}
	}
	rows->count = kept;
}

static OMGT_STATUS_T translate(const struct translation *translation, struct rows from,
			       struct rows *to)
{
	size_t pieces = MAX(translation->pieces, 1), size = translation->opa->size;
	uint8_t *records = calloc(from.count * pieces + 1, size);

	if (!records)
		return OMGT_STATUS_INSUFFICIENT_MEMORY;
	*to = (struct rows){ records, from.count * pieces, size, records };
	for (size_t i = 0; i < to->count; i++)
		translation_to_opa(translation, from.first + i / pieces * from.stride, i % pieces,
				   records + i * size);
	if (translation->pieces)
		join_pieces(to);
	return OMGT_STATUS_SUCCESS;
}

static int compare_port_guids(const void *a, const void *b)
{
	const wire_field guid = WIRE_AT(wire_offset(IB_NODE_RECORD_INFO), IB_NODE_PORT_GUID);

	return (wire_get(a, guid) > wire_get(b, guid)) - (wire_get(a, guid) < wire_get(b, guid));
}

/* InfiniBand names a subscriber by its GID, and Omni-Path by its LID. */
static OMGT_STATUS_T name_subscribers(struct omgt_port *port, const struct question *asked,
				      struct rows from, struct rows *to)
{
	uint8_t wanted[IB_SA_DATA_SIZE] = { 0 };
	struct question question = { DIALECT_IB,       METHOD_GET_TABLE,    SA_NODE,
				     .record = wanted, ib_node_layout.size, ib_node_layout.size };
	struct rows nodes;
	OMGT_STATUS_T status = sa_ask(port, &question, &nodes);

	if (nodes.count)
		qsort(nodes.first, nodes.count, nodes.stride, compare_port_guids);
	to->count = 0;
	for (size_t i = 0; nodes.count && i < from.count; i++) {
		wire_set(wanted + wire_offset(IB_NODE_RECORD_INFO), IB_NODE_PORT_GUID,
			 wire_get(from.first + i * from.stride,
				  GID_GUID(IB_INFORM_RECORD_SUBSCRIBER)));
		const uint8_t *node =
			bsearch(wanted, nodes.first, nodes.count, nodes.stride, compare_port_guids);
		uint32_t lid = node ? wire_get(node, IB_RECORD_LID) : 0;

		if (!asked->mask || lid == wire_get(asked->record, OPA_RECORD_LID))
			wire_set(memmove(to->first + to->count++ * to->stride,
					 to->first + i * to->stride, to->stride),
				 OPA_RECORD_LID, lid);
	}
	free(nodes.memory);
	if (status)
		free(to->memory);
	return status;
}

OMGT_STATUS_T infiniband_ask(struct omgt_port *port, const struct question *question,
			     struct rows *rows)
{
	const struct translation *translation = translation_for(question->attribute);
	uint8_t wanted[IB_SA_DATA_SIZE] = { 0 };
	struct question native = { DIALECT_IB,	     question->method,	    question->attribute,
				   .record = wanted, translation->ib->size, translation->ib->size };
	bool subscriptions = question->attribute == SA_INFORM_RECORD;
	struct rows found;

	*rows = (struct rows){ 0 };
	port_set_mad_status(port, SERVICE_SA, 0);
	if (!subscriptions &&
	    !translation_to_ib(translation, question->record, question->mask, wanted, &native.mask))
		return OMGT_STATUS_SUCCESS;
	OMGT_STATUS_T status = sa_ask(port, &native, &found);

	status = status ?: translate(translation, found, rows);
	if (!status && subscriptions && found.count)
		status = name_subscribers(port, question, found, rows);
	free(found.memory);
	return status;
}
