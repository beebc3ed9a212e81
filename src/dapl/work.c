#include "dapl/work.h"

struct work *work_new(struct adapter *adapter, enum work_kind kind, DAT_DTO_COOKIE cookie,
		      DAT_COMPLETION_FLAGS flags)
{
	struct work *work = adapter->spare_work;

	if (work)
		adapter->spare_work = STAILQ_NEXT(work, place);
	else if (!(work = malloc(sizeof *work)))
		return NULL;
	memset(work, 0, offsetof(struct work, operands));
	work->kind = kind;
	work->cookie = cookie;
	work->flags = flags;
	work->revocations = adapter->revocations;
	work->segment_count = 0;
	return work;
}

void work_free(struct adapter *adapter, struct work *work)
{
	assert(!work->loans);
	if (work->kind == WORK_BIND) {
		grant_free(adapter, work->bind.grant);
		object_use(work->bind.window, -1);
	}
	STAILQ_NEXT(work, place) = adapter->spare_work;
	adapter->spare_work = work;
}

void work_free_spares(struct adapter *adapter)
{
	for (struct work *work; (work = adapter->spare_work); free(work))
		adapter->spare_work = STAILQ_NEXT(work, place);
}

static bool is_outgoing(const struct work *work)
{
	return work->kind == WORK_SEND || work_is_write(work);
}

static DAT_RETURN refuse_rights(const struct work *work)
{
	return FAILURE(DAT_PRIVILEGES_VIOLATION,
		       is_outgoing(work) ? DAT_PRIVILEGES_READ : DAT_PRIVILEGES_WRITE);
}

DAT_RETURN work_add_granted(struct work *work, const struct object *zone, struct grant *grant,
			    uint64_t address, uint32_t length)
{
	if (grant->zone != zone)
		return FAILURE(DAT_PROTECTION_VIOLATION,
			       is_outgoing(work) ? DAT_PROTECTION_READ : DAT_PROTECTION_WRITE);
	char *bytes = grant_locate(grant, address, length);

	if (!bytes)
		return BAD_ARGUMENT(3);
	if (__builtin_add_overflow(work->length, length, &work->length))
		return FAILURE(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE);
	work->segments[work->segment_count++] =
		(struct segment){ bytes, grant, length, grant->key };
	return DAT_SUCCESS;
}

DAT_RETURN work_add(struct work *work, const struct object *zone, DAT_COUNT count,
		    const DAT_LMR_TRIPLET *triplets)
{
	/* InfiniBand can read all that it can write, and dtest relies on that. */
	unsigned enough = DAT_MEM_PRIV_LOCAL_WRITE_FLAG |
			  (is_outgoing(work) ? DAT_MEM_PRIV_LOCAL_READ_FLAG : 0);
	DAT_RETURN result = DAT_SUCCESS;

	if (count < 0 || count > MAX_SEGMENTS)
		return BAD_ARGUMENT(2);
	if (count && !triplets)
		return BAD_ARGUMENT(3);
	for (int i = 0; i < count && !result; i++) {
		if (!triplets[i].segment_length)
			continue;
		struct grant *grant = grant_find(zone->adapter, triplets[i].lmr_context);

		if (!grant || !grant->valid || grant->remote || !(grant->rights & enough))
			return refuse_rights(work);
		result = work_add_granted(work, zone, grant, triplets[i].virtual_address,
					  triplets[i].segment_length);
	}
	return result;
}

bool work_is_usable(const struct adapter *adapter, struct work *work)
{
	if (work->revocations == adapter->revocations)
		return true;
	for (int i = 0; i < work->segment_count; i++) {
		const struct grant *grant = grant_find(adapter, work->segments[i].key);

		if (!grant || grant != work->segments[i].grant || !grant->valid)
			return false;
	}
	work->revocations = adapter->revocations;
	return true;
}

struct segment work_next_span(const struct work *work)
{
	const struct segment *segment = work->segments;
	uint32_t offset = work->moved;

	assert(work->moved < work->length);
	for (; offset >= segment->length; segment++)
		offset -= segment->length;
	return (struct segment){ segment->bytes + offset, segment->grant,
				 segment->length - offset };
}

void work_gather(struct work *work, char *bytes, uint32_t length)
{
	for (uint32_t step; length; bytes += step, length -= step, work->moved += step) {
		struct segment span = work_next_span(work);

		step = MIN(span.length, length);
		memcpy(bytes, span.bytes, step);
	}
}

void work_scatter(struct work *work, const char *bytes, uint32_t length)
{
	if (!bytes) {
		work->moved += length;
		return;
	}
	for (uint32_t step; length; bytes += step, length -= step, work->moved += step) {
		struct segment span = work_next_span(work);

		step = MIN(span.length, length);
		memcpy(span.bytes, bytes, step);
	}
}

void work_push(struct work_queue *queue, struct work *work)
{
	if (!queue->count++)
		STAILQ_INIT(&queue->list);
	STAILQ_INSERT_TAIL(&queue->list, work, place);
}

struct work *work_pop(struct work_queue *queue)
{
	struct work *work = STAILQ_FIRST(&queue->list);

	if (work) {
		STAILQ_REMOVE_HEAD(&queue->list, place);
		queue->count--;
	}
	return work;
}
