#include "link.h"

#include "dapl/provider.h"
#include "dapl/signals.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

struct link the_link;

struct provider *provider_find(const char *name)
{
	static struct provider provider = { .parameters = "" };

	return &provider;
}

bool signals_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	return true;
}

const char *network_parse(const char *text, struct network_settings *settings)
{
	return NULL;
}

int network_open(const struct network_settings *settings, const struct link_handlers *handlers,
		 void *context, struct network **opened)
{
	return 0;
}

void network_close(struct network *network)
{
}

bool network_progress(struct network *network, uint64_t now, bool thorough)
{
	link_return_loans(&the_link);
	return false;
}

uint64_t network_patience(struct network *network)
{
	return NEVER;
}

bool network_stirred(const struct network *network)
{
	return false;
}

size_t network_descriptors(const struct network *network, struct pollfd *descriptors)
{
	return 0;
}

bool network_has_bulk(const struct network *network)
{
	return true;
}

int listener_open(struct network *network, uint16_t *port, struct listener **opened)
{
	return 0;
}

void listener_close(struct listener *listener)
{
}

int link_dial(struct network *network, const struct sockaddr_in *peer, void *owner,
	      struct link **dialled)
{
	the_link.owner = owner;
	*dialled = &the_link;
	return 0;
}

void link_return_loans(struct link *link)
{
	while (link->loan_count)
		connection_handlers.returned(link->owner, link->loans[--link->loan_count], true);
}

void link_close(struct link *link)
{
	if (!link)
		return;
	link_return_loans(link);
	link->owner = link->expected = NULL;
}

void link_addresses(const struct link *link, struct sockaddr_in *local, struct sockaddr_in *peer)
{
	*local = *peer = (struct sockaddr_in){ AF_INET };
}

int link_open_lane(struct link *link, char name[LANE_NAME_SIZE])
{
	return 0;
}

int link_join_lane(struct link *link, const char peer[LANE_NAME_SIZE])
{
	return 0;
}

void link_decline_lane(struct link *link, const char peer[LANE_NAME_SIZE])
{
}

void link_use_lane(struct link *link)
{
}

void *link_packet(struct link *link)
{
	return link->loan_count < LINK_SENDS ? link->outgoing : NULL;
}

size_t link_packet_limit(const struct link *link)
{
	return sizeof link->outgoing;
}

void link_send(struct link *link, size_t size, const void *bulk, size_t bulk_size, void *loan)
{
	if (bulk_size)
		link->loans[link->loan_count++] = loan;
}

void link_expect(struct link *link, void *bulk, size_t size)
{
	link->expected = bulk;
	link->expected_size = size;
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
