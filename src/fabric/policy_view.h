/*
 * A policy laid over one fabric, so that each question about a port takes a few loads. Immutable.
 * Ports are end ports; any other, or one that is not live, belongs to nothing.
 */
#pragma once

#include "fabric/policy.h"

struct policy_view;

/* Borrows the policy. The fabric is read only now. A snapshot has one: see snapshot_view(). */
struct policy_view *policy_view_new(const struct policy *policy, const struct fabric *fabric);
struct policy_view *policy_view_ref(const struct policy_view *view);
void policy_view_free(struct policy_view *view); /* drops a reference */

/* Ports that want the same keys share one of these, so equal pointers mean equal keys. */
struct pkey_set {
	uint16_t index0; /* the key that indx0 puts first, or 0 */
	uint32_t count;
	uint16_t keys[]; /* with membership bits, in the order in which paths prefer them */
};

const struct pkey_set *policy_view_pkeys(const struct policy_view *view, port_id port);

/* In these calls a given P_Key's membership bit is ignored. */
enum partition_membership policy_view_membership(const struct policy_view *view, port_id port,
						 uint16_t pkey);

/* Both are members, and at least one of them a full one. */
bool policy_view_may_talk(const struct policy_view *view, port_id a, port_id b, uint16_t pkey);

/* The first of a's keys by which the two may talk, among `allowed` (ranges; NULL for any), or 0. */
uint16_t policy_view_shared_pkey(const struct policy_view *view, port_id a, port_id b,
				 const GArray *allowed);

/* `group` is an index into policy->groups. */
bool policy_view_in_group(const struct policy_view *view, port_id port, unsigned group);

struct path_request {
	port_id source, destination;
	uint64_t service_id;
	uint16_t qos_class, pkey;
	uint8_t sl; /* only virtual fabrics are chosen by it */
	bool has_service_id, has_qos_class, has_pkey, has_sl;
};

/*
 * The limits on a path: the level of the first rule that matches, or the default one, or NULL for
 * none. Under virtual fabrics, the level of the first that carries the path; and if none does, one
 * that allows no P_Key.
 */
const struct qos_level *policy_view_level(const struct policy_view *view,
					  const struct path_request *request);

enum partition_membership policy_view_fabric_membership(const struct policy_view *view,
							const struct virtual_fabric *fabric,
							port_id port);

bool policy_view_fabric_carries(const struct policy_view *view, const struct virtual_fabric *fabric,
				const struct path_request *request);
