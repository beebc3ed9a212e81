/* A fault verb with its arguments checked: what faults.c carries out and orders.c reads. */
#pragma once

#include "fabric/resolve.h"
#include "sim/core.h"

enum { ORDER_ARGUMENTS = 3 };

enum argument_kind {
	ARGUMENT_NONE,
	ARGUMENT_NODE,
	ARGUMENT_SWITCH,
	ARGUMENT_PORTS, /* one cabled port, or all of a node's */
	ARGUMENT_COUNT,
	ARGUMENT_DURATION,
	ARGUMENT_SHARE,	 /* 5% or 0.05 */
	ARGUMENT_AMOUNT, /* N, =N or N/s */
	ARGUMENT_COUNTER,
	ARGUMENT_MODE,
	ARGUMENT_GUID,
	ARGUMENT_TEXT,
	ARGUMENT_CHOICE,
};

struct parameter {
	enum argument_kind kind;
	const char *fallback; /* NULL if it must be given */
	const char *choices;  /* "on|off" */
};

enum amount_kind { AMOUNT_ADD, AMOUNT_SET, AMOUNT_RATE };

union argument {
	struct place place;
	uint64_t number; /* a count, nanoseconds, a GUID, or the index of a counter or choice */
	double share;
	struct {
		enum amount_kind kind;
		uint64_t value;
	} amount;
	struct link_mode mode; /* 0 for the half that was not given */
	char text[NODE_DESCRIPTION_SIZE + 1];
};

struct order_verb {
	struct sim_verb usage;
	/* Where the first argument is ARGUMENT_PORTS, this is called for each of them. */
	void (*apply)(struct sim *sim, union argument *arguments);
	struct parameter parameters[ORDER_ARGUMENTS];
	/* Optional: what the kinds of the arguments cannot say. */
	bool (*check)(const struct sim *sim, const union argument *arguments, GError **error);
};

struct order {
	const struct order_verb *verb;
	union argument arguments[ORDER_ARGUMENTS];
};

/* NULL past the last. */
const struct order_verb *order_verb_at(unsigned index);

/* The fabric's LIDs must be indexed. */
bool order_read(const struct sim *sim, char *const *words, struct order *order, GError **error);
bool order_read_duration(const char *word, uint64_t *nanoseconds, GError **error);
void order_carry_out(struct sim *sim, void *order);
