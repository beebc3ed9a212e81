/* Nodes that are kept out of the subnet: their links are never armed, and no route leads there. */
#pragma once

#include "manager/core.h"

/* Until the link has been down, or is admitted after all. */
void quarantine_add(struct manager *manager, const struct quarantined *candidate);

/* The same for a duplicate of `original`, naming the paths to both. */
void quarantine_twin(struct manager *manager, struct quarantined candidate, port_id original);

/* Until the port is next read. No dispute follows, since asking again would only let it back in. */
void quarantine_convict(struct manager *manager, port_id port, uint64_t guid, const char *why);

void quarantine_release(struct manager *manager, port_id port);

/* Drops the entries that have been released, or whose port has left. */
void quarantine_prune(struct manager *manager);
