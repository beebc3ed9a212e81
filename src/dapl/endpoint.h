/* Endpoints (EPs) and shared receive queues (SRQs): what the program sees of a connection. */
#pragma once

#include "dapl/events.h"
#include "dapl/state.h"
#include "dapl/work.h"

#define ENTER_ENDPOINT(handle) ENTER(endpoint, endpoint, handle, DAT_HANDLE_TYPE_EP)

struct private_data {
	int size;
	char bytes[MAX_PRIVATE_DATA];
};

struct shared_queue {
	struct object base;
	struct object *zone;
	DAT_SRQ_ATTR attributes;
	struct work_queue receives;
	int claimed; /* by endpoints, and not yet complete */
	bool armed;  /* the low watermark has not been reported since it was set */
	struct connections starved;
};

struct endpoint {
	struct object base;
	DAT_EP_STATE state;
	uint64_t serial;
	struct connection *connection;
	struct object *zone;
	struct dispatcher *receive_events;
	struct dispatcher *request_events;
	struct dispatcher *connection_events;
	struct shared_queue *shared;
	struct work_queue requests;
	struct work_queue receives;
	struct work *filling; /* the receive that the arriving message goes to */
	DAT_EP_ATTR attributes;
	int soft_watermark;
	int hard_watermark;
	bool freeing;

	struct sockaddr_in peer;
	DAT_PORT_QUAL local_qualifier;
	DAT_PORT_QUAL peer_qualifier;
	bool dialled;
	struct private_data received; /* connection events point here */
};

/* Has no zone and no dispatchers. */
struct endpoint *endpoint_new(struct adapter *adapter);
/* Whether it has all that a connection needs. */
DAT_RETURN endpoint_check_complete(const struct endpoint *endpoint);
/* Waits, with the adapter unlocked, if bulk is under way. */
void endpoint_free(struct object *object);
/* The same, but leaves the endpoint disconnected. Returns false if it was freed meanwhile. */
bool endpoint_abort(struct endpoint *endpoint);
void endpoint_established(struct endpoint *endpoint);
/* The connection is over: flushes all work, and then says why. */
void endpoint_ended(struct endpoint *endpoint, DAT_EVENT_NUMBER outcome);
DAT_RETURN private_data_check(DAT_COUNT size, const void *bytes, int argument);

/* Posts the work's event and frees it. If the event is lost, the connection is broken. */
void endpoint_complete(struct endpoint *endpoint, struct work *work,
		       DAT_DTO_COMPLETION_STATUS status, bool notify);
void endpoint_flush(struct endpoint *endpoint);
int endpoint_receives(const struct endpoint *endpoint);
/* Sets `filling`, unless no receive is posted, and returns it. */
struct work *endpoint_claim(struct endpoint *endpoint);
void endpoint_complete_filling(struct endpoint *endpoint, DAT_DTO_COMPLETION_STATUS status,
			       bool notify);
void endpoint_check_watermarks(struct endpoint *endpoint);

/* The two halves of posting a request. The second takes the work, and queues it unless `result`
 * is a failure, which it returns. */
DAT_RETURN post_prepare(struct endpoint *endpoint, enum work_kind kind, DAT_DTO_COOKIE cookie,
			DAT_COMPLETION_FLAGS flags, struct work **work);
DAT_RETURN post_submit(struct endpoint *endpoint, struct work *work, DAT_RETURN result);

struct work *shared_queue_claim(struct shared_queue *queue);
void shared_queue_free(struct object *object);

static inline bool endpoint_is_served(const struct endpoint *endpoint, const struct grant *grant)
{
	return grant->zone == endpoint->zone &&
	       (!grant->endpoint || grant->endpoint == endpoint->serial);
}

/* Whether the endpoint's peer has that right to a grant, which may be NULL. */
static inline bool endpoint_may(const struct endpoint *endpoint, const struct grant *grant,
				unsigned right)
{
	return grant && grant->valid && grant->remote && grant->rights & right &&
	       endpoint_is_served(endpoint, grant);
}
