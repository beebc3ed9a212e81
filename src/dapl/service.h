/* Service points of all three kinds (PSPs, RSPs, CSPs), and the connection requests (CRs) at them.
 */
#pragma once

#include "dapl/endpoint.h"

struct service {
	struct object base;
	DAT_CONN_QUAL qualifier;
	struct listener *listener;
	struct dispatcher *events;
	DAT_PSP_FLAGS flags;
	struct endpoint *endpoint; /* of a reserved service point */
	bool spent;		   /* that endpoint has had its request */
	DAT_COMM communicator;
	struct sockaddr_in address;
};

struct request {
	struct object base;
	struct connection *connection; /* NULL if the peer has given up */
	struct endpoint *endpoint;     /* if the service point supplies one */
	DAT_CONN_QUAL qualifier;
	struct sockaddr_in peer;
	struct private_data private_data;
};

/* The service point that takes requests for a qualifier, or NULL. */
struct service *service_find(struct adapter *adapter, DAT_CONN_QUAL qualifier);
void service_free(struct object *object);

struct request *request_new(struct adapter *adapter);
/* Offers a new request to the program, or refuses and frees it. */
void request_deliver(struct request *request, DAT_CONN_QUAL qualifier);
void request_free(struct object *object);
