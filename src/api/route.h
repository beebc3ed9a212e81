/*
 * What the API serves is a table of routes, from which its OpenAPI description is made too. A file
 * keeps its own rows, and gives them to api_add_routes().
 */
#pragma once

#include <event2/keyvalq_struct.h>

#include "api/api.h"
#include "api/report.h"
#include "api/table.h"
#include "fabric/resolve.h"

enum api_trait {
	API_EARLY = 1 << 0,  /* answers before there is a snapshot */
	API_SLOW = 1 << 1,   /* may take 100 ms or more, so it waits in a queue of its own */
	API_CACHED = 1 << 2, /* the answer depends on the address and the snapshot alone */
	API_PUBLIC = 1 << 3, /* tells nothing of the fabric, so it needs no credential */
	API_STREAM = 1 << 4, /* is asked ten times a second, on the I/O thread, for what is new */
	API_LOCAL = 1 << 5,  /* names files on this machine, so it is not served over TCP */
};

struct api_parameter {
	const char *name;
	const char *type; /* "string", "integer", "boolean", or "array" of strings */
	const char *help;
};

struct api_call {
	struct api *api;
	const struct api_parts *parts;
	void *context;			 /* as given with the routes */
	const struct snapshot *snapshot; /* NULL only under API_EARLY */
	struct evkeyvalq arguments;	 /* of the path and the query: see api_argument() */
	json_t *body;			 /* of a change: always an object */
	uint64_t cursor;		 /* of a stream: Last-Event-ID at first, then its own */

	/* The answer is one of these, and is released for you. */
	struct table *table; /* ready for rows, if the route has columns */
	json_t *json;
	GString *text;	  /* always there, to append to */
	const char *type; /* of `text`; the route's, unless it is changed */
	int status;	  /* 200, unless it is changed */
};

/*
 * Any method but GET is a change, and needs a credential over TCP. Changes are made one at a time.
 * `answer` runs off the loop; an error is a 400 unless it comes from api_fail().
 */
struct api_route {
	const char *method;
	const char *path; /* a segment such as {node} becomes an argument */
	const char *summary;
	bool (*answer)(struct api_call *call, GError **error);
	unsigned traits;			/* enum api_trait */
	const struct api_parameter *parameters; /* of the path and query; any other is refused */
	const struct table_shape *list;		/* a list takes filters and formats by itself */
	const struct api_parameter *body;	/* the members that the body may have */
	const char *type;			/* of the answer, if it is not JSON */
};

/* Before api_start(). Every array here ends with a row of zeros, and is borrowed. */
void api_add_routes(struct api *api, const struct api_route *routes, void *context);

/* Before api_start(). At each scrape, `write` appends whole families: see api/metrics.h. */
typedef void api_metrics_fn(void *context, const struct snapshot *snapshot, GString *out);
void api_add_metrics(struct api *api, api_metrics_fn *write, void *context);

enum api_status {
	API_OK = 200,
	API_BAD_REQUEST = 400,
	API_UNAUTHORIZED = 401,
	API_FORBIDDEN = 403,
	API_NOT_FOUND = 404,
	API_WRONG_METHOD = 405,
	API_CONFLICT = 409,
	API_WRONG_HOST = 421,
	API_FAILED = 500,
	API_UNAVAILABLE = 503,
};

#define API_ERROR g_quark_from_static_string("weft-api")

/* Sets the error and returns false. */
bool api_fail(GError **error, enum api_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The first of that name, or NULL. */
const char *api_argument(const struct api_call *call, const char *name);

/* All of that name. Free the array, but not the strings. */
const char **api_arguments(const struct api_call *call, const char *name);

bool api_flag(const struct api_call *call, const char *name);

/* Leaves `value` as it is if there is no such argument. */
bool api_number(const struct api_call *call, const char *name, uint64_t most, uint64_t *value,
		GError **error);

/* NODE[:PORT], which must be given. */
bool api_place(const struct api_call *call, const char *name, struct place *place, GError **error);
