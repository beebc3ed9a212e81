/* What a query asks of an MTU, a rate or a lifetime: more than a value, less, or just that. */
#pragma once

#include "wire/sa.h"

enum bound_scale { BOUND_NONE, BOUND_MTU, BOUND_RATE, BOUND_LIFE };

/* All zeros asks for nothing. */
struct bound {
	uint8_t scale;	  /* enum bound_scale */
	uint8_t selector; /* enum sa_selector */
	uint8_t code;
};

bool bound_holds(struct bound bound, unsigned code);

/* Lowers `*code` as far as the bound requires. False, changing nothing, if that cannot meet it. */
bool bound_fit(struct bound bound, uint8_t *code);

struct bound_text {
	char text[48];
};

/* "2048", "100 Gb/s": the string lasts to the end of the statement. */
#define code_name(scale, code) (bound_text((struct bound){ scale, SELECT_BEST, code }).text)

/* "more than 2048", "exactly 100 Gb/s" */
#define bound_name(bound) (bound_text(bound).text)

struct bound_text bound_text(struct bound bound);
