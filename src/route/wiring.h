/*
 * What looks wrong with the cabling itself. No plan of the fabric is at hand, so each part is held
 * against its like: a finding says that it falls short of what most of them have.
 */
#pragma once

#include "fabric/fabric.h"

enum wiring_kind {
	WIRING_SPLIT,	   /* a switch of a part that has `found` hosts and no way to the largest */
	WIRING_SHARED_LID, /* `other` has it too */
	WIRING_SILENT,	   /* a link that is up, with no known node beyond it */
	WIRING_INACTIVE,   /* a cable that is up but carries no data */
	WIRING_NARROW,	   /* runs at fewer lanes than `usual_link` */
	WIRING_SLOW,	   /* runs at a lower speed than `usual_link` */
	WIRING_FEW_CABLES, /* a switch has `found` cables to switches, and its tier `usual` */
	WIRING_UNEVEN_BUNDLE, /* `found` cables lead to one neighbour, and `usual` to the others */
	WIRING_WITHIN_TIER,   /* a cable that joins two switches of one tier of a tree */
	WIRING_LOOPBACK,      /* a cable from a switch to itself */
	WIRING_KINDS
};

struct wiring_finding {
	enum wiring_kind kind;
	port_id port;  /* one end of the cable, or a switch's port 0 */
	port_id other; /* the other end; NO_PORT if there is none */
	uint32_t found, usual;
	struct link_mode usual_link;
};

/* struct wiring_finding, gravest kind first. */
GArray *wiring_findings(const struct fabric *fabric);

/* The first four kinds stop traffic; the rest only slow it. */
static inline bool wiring_is_fault(enum wiring_kind kind)
{
	return kind <= WIRING_INACTIVE;
}
