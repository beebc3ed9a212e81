/*
 * The interface's structures are laid out as the wire is, but hold their numbers in the host's
 * byte order. A shape lists those numbers, and one flip turns a record either way.
 */
#pragma once

#include "opamgt/exchange.h"

struct shape;

/* `count` things of `size` bytes in a row: numbers, unless they have a shape. */
struct shape_part {
	uint16_t offset, size, count;
	const struct shape *shape;
};

struct shape {
	uint16_t size, part_count;
	const struct shape_part *parts;
};

#define SHAPE(type, ...)                                                        \
	{                                                                       \
		sizeof(type), COUNT_OF(((struct shape_part[]){ __VA_ARGS__ })), \
			(const struct shape_part[])                             \
		{                                                               \
			__VA_ARGS__                                             \
		}                                                               \
	}

#define SIZE_IN(type, member) sizeof MEMBER_OF(type, member)

#define INNER(type, member, shape)                                      \
	{                                                               \
		offsetof(type, member), SIZE_IN(type, member), 1, shape \
	}
#define INNERS(type, array, shape)                                     \
	{                                                              \
		offsetof(type, array), sizeof *MEMBER_OF(type, array), \
			COUNT_OF(MEMBER_OF(type, array)), shape        \
	}
#define NUMBER(type, member) INNER(type, member, NULL)
#define NUMBERS(type, array) INNERS(type, array, NULL)

/* Every member from `first` to `last`, all of one size. */
#define NUMBERS_FROM(type, first, last)                                                           \
	{                                                                                         \
		offsetof(type, first), SIZE_IN(type, first),                                      \
			(offsetof(type, last) - offsetof(type, first)) / SIZE_IN(type, first) + 1 \
	}

void shape_flip(const struct shape *shape, void *record);
void shape_flip_part(struct shape_part part, void *record);

/* Records in the wire's byte order. */
struct rows {
	uint8_t *first;
	size_t count, stride;
	void *memory; /* to be freed */
};

/*
 * Takes over an SA or PA reply whose records have `size` bytes. Older managers send shorter single
 * records, whose rest reads as zeros; a table of short records is an error.
 */
OMGT_STATUS_T rows_of_reply(struct reply reply, size_t size, struct rows *rows);

/* Takes over the rows, and packs `shape->size` bytes from `offset` in each. NULL if there are none.
 */
void *rows_to_host(struct rows rows, size_t offset, const struct shape *shape);
