/* Which manager rules: the higher priority, then the lower GUID. */
#pragma once

#include "manager/core.h"

struct election *election_new(const struct options *options);
void election_free(struct manager *manager);

/* The last step of observation. It lets the round go on only if this manager may write. */
enum stage_result election_decide(struct manager *manager);

/* As master, and not waiting for another to hand over. */
bool election_may_write(const struct manager *manager);

/* A Set of SMInfo from a manager that has a say. False if it does not fit our state. */
bool election_obey(struct manager *manager, enum sm_control control, uint64_t sender);

/* A manager that this reading of the fabric met has gone before it could be asked. */
void election_note_vanished(struct manager *manager);

/* True while the hosts' memberships are known although they have had another manager. */
bool election_inherits_memberships(const struct manager *manager);
