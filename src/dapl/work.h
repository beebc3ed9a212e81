/* Work: one posted receive or request, from its post to its completion event. */
#pragma once

#include "dapl/memory.h"

enum work_kind {
	WORK_RECEIVE,
	WORK_SEND,
	WORK_WRITE,
	WORK_WRITE_IMMEDIATE,
	WORK_READ,
	WORK_FETCH_ADD,
	WORK_COMPARE_SWAP,
	WORK_BIND,
	/* What a receive can turn out to be. */
	WORK_RECEIVE_IMMEDIATE,
	WORK_RECEIVE_INVALIDATE,
};

struct segment {
	char *bytes;
	struct grant *grant;
	uint32_t length;
	uint32_t key;
};

struct bind {
	struct window *window;
	struct grant *grant; /* the work's until the bind takes effect */
	DAT_LMR_TRIPLET source;
	DAT_VA_TYPE addressing;
};

struct work {
	STAILQ_ENTRY(work) place;
	enum work_kind kind;
	DAT_COMPLETION_FLAGS flags;
	DAT_DTO_COOKIE cookie;
	DAT_DTO_COMPLETION_STATUS failure; /* what it is flushed with, if it caused the flush */
	uint32_t length;
	uint32_t moved;	 /* bytes sent, or received */
	uint32_t number; /* in the sequence of the connection's requests */
	uint32_t key;	 /* of the remote memory, or to be invalidated, or being bound */
	uint32_t immediate;
	uint64_t address;
	uint64_t revocations; /* the adapter's count when the segments were last checked */
	int loans;
	bool invalidate;
	bool needs_acknowledgement;
	bool answered;
	union {
		uint64_t operands[2];
		struct bind bind;
	};
	int segment_count;
	struct segment segments[MAX_SEGMENTS];
};

struct work_queue {
	STAILQ_HEAD(, work) list;
	int count;
};

struct work *work_new(struct adapter *adapter, enum work_kind kind, DAT_DTO_COOKIE cookie,
		      DAT_COMPLETION_FLAGS flags);
void work_free(struct adapter *adapter, struct work *work);
void work_free_spares(struct adapter *adapter);

/* Checks local memory against its grants and the work's kind, and adds it to the work. */
DAT_RETURN work_add(struct work *work, const struct object *zone, DAT_COUNT count,
		    const DAT_LMR_TRIPLET *triplets);
DAT_RETURN work_add_granted(struct work *work, const struct object *zone, struct grant *grant,
			    uint64_t address, uint32_t length);
/* False if a region was freed under the work. Must be asked before its memory is touched. */
bool work_is_usable(const struct adapter *adapter, struct work *work);
/* The rest of the segment that holds the next byte to be moved. */
struct segment work_next_span(const struct work *work);
/* These two move the next bytes. If bulk has already put them in place, `bytes` is NULL. */
void work_gather(struct work *work, char *bytes, uint32_t length);
void work_scatter(struct work *work, const char *bytes, uint32_t length);

void work_push(struct work_queue *queue, struct work *work);
struct work *work_pop(struct work_queue *queue);

static inline bool work_awaits_answer(const struct work *work)
{
	return work->kind >= WORK_READ && work->kind <= WORK_COMPARE_SWAP;
}

static inline bool work_is_write(const struct work *work)
{
	return work->kind == WORK_WRITE || work->kind == WORK_WRITE_IMMEDIATE;
}
