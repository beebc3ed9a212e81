/* Stands in for the DAT provider's transport, its thread and the registry: one link, run by hand.
 */
#pragma once

#include "dapl/connection.h"

struct link {
	void *owner; /* NULL once it is closed */
	void *loans[LINK_SENDS];
	unsigned loan_count;
	char *expected; /* where bulk is to go */
	size_t expected_size;
	_Alignas(struct header) char outgoing[LINK_PACKET_SIZE];
};

extern struct link the_link;

void link_return_loans(struct link *link);
