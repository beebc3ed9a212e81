/* The state machine of an endpoint. */
#pragma once

#include "dapl/calls.h"

enum trigger {
	ON_CONNECT,
	ON_RESERVE,
	ON_UNRESERVE,
	ON_REQUEST, /* arrives for a reserved endpoint */
	ON_OFFER,   /* the provider has made the endpoint for a request */
	ON_ACCEPT,
	ON_REJECT,
	ON_ESTABLISHED,
	ON_GRACEFUL,
	ON_END, /* abrupt or finished disconnect, failure to connect, or a broken connection */
	ON_RESET,
	/* These change nothing, but only some states allow them. */
	ON_POST,
	ON_MODIFY,
	ON_FREE,
	TRIGGERS,
};

/* DAT_SUCCESS, or the error that names the state. */
DAT_RETURN state_allows(DAT_EP_STATE state, enum trigger trigger);
/* The trigger must be allowed. */
void state_change(DAT_EP_STATE *state, enum trigger trigger);
