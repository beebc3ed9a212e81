/* The selectors that each kind of record may be asked for with. */
#pragma once

#include "opamgt/abi.h"

#include "wire/field.h"

/* Takes `size` bytes at `from` in a selector's value to `to` in a record, both in host order. */
struct selector_copy {
	uint16_t from, to, size;
};

struct choice {
	QUERY_INPUT_TYPE input;
	uint64_t mask;
	struct selector_copy copies[4];
	/* For what a copy cannot do; may be NULL. */
	void (*finish)(const omgt_sa_selector_t *selector, void *record, uint64_t *mask);
};

struct choices {
	const struct choice *each;
	size_t count;
};

extern const struct choices whole_table, by_lid, node_choices, path_choices, trace_choices,
	service_choices, member_choices, virtual_fabric_choices, cable_choices,
	group_member_choices;

/* Fills a record of zeros. False if the selector is not among the choices. */
bool choices_apply(const struct choices *choices, const omgt_sa_selector_t *selector, void *record,
		   uint64_t *mask);
