#include "route/bound.h"

#include <stdio.h>

#include "wire/link.h"

static uint32_t amount(enum bound_scale scale, unsigned code)
{
	return scale == BOUND_RATE ? rate_code_mbps(code) : code;
}

bool bound_holds(struct bound bound, unsigned code)
{
	if (!bound.scale)
		return true;

	uint32_t have = amount(bound.scale, code), wanted = amount(bound.scale, bound.code);

	switch (bound.selector) {
	case SELECT_GREATER:
		return have > wanted;
	case SELECT_LESS:
		return have < wanted;
	case SELECT_EXACTLY:
		return have == wanted;
	default:
		return true;
	}
}

bool bound_fit(struct bound bound, uint8_t *code)
{
	if (bound_holds(bound, *code))
		return true;

	uint32_t wanted = amount(bound.scale, bound.code);
	unsigned lowered = bound.code;

	if (bound.selector == SELECT_GREATER || amount(bound.scale, *code) < wanted)
		return false;
	if (bound.selector == SELECT_LESS) {
		if (wanted <= 1)
			return false;
		lowered = bound.scale == BOUND_RATE ? rate_code(wanted - 1) : wanted - 1;
	}
	if (!bound_holds(bound, lowered))
		return false;
	*code = lowered;
	return true;
}

struct bound_text bound_text(struct bound bound)
{
	static const char *const words[] = { "more than ", "less than ", "exactly ", "" };
	const char *word = words[bound.selector];
	struct bound_text out;

	if (bound.scale == BOUND_RATE)
		snprintf(out.text, sizeof out.text, "%s%g Gb/s", word,
			 rate_code_mbps(bound.code) / 1000.0);
	else
		snprintf(out.text, sizeof out.text, "%s%u", word,
			 bound.scale == BOUND_MTU ? mtu_bytes(bound.code) : bound.code);
	return out;
}
