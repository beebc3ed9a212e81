/* What the parts of the performance administrator share. */
#pragma once

#include "counters/image.h"
#include "counters/pa.h"
#include "wire/opa_pa.h"

enum { PA_KEPT_IMAGES = 10, PA_FREEZES = 64, PA_FROZEN_IMAGES = 8, PA_LEASE_SECONDS = 60 };

/* Not a status of the protocol: the image that is meant can only be in the history. */
enum { PA_ON_DISK = 0x10000 };

struct pa_freeze {
	struct counter_image *image; /* NULL if the place is free */
	uint64_t number, expires;
};

struct pa {
	struct counters_setup setup;
	struct loop *loop;
	struct counters *counters;
	struct admin *admin;
	bool serving, closed;

	struct counter_image *images[PA_KEPT_IMAGES]; /* the latest first */
	struct counter_image *recalled;		      /* the last that came from the history */
	struct pa_freeze freezes[PA_FREEZES];
	uint64_t freezes_made;
	struct sheet cleared; /* the totals when clients last cleared them */

	GQueue waiting;
	struct pa_query *working; /* off the loop */
};

/* A sweep, by how far it lies from the last one that began no later than some time. */
struct pa_moment {
	int64_t unix_us;
	int32_t offset;
	bool exact; /* one must have begun at that very time */
};

/* The ports that a group or a virtual fabric stands for. */
struct pa_scope {
	const struct counter_image *image;
	const struct fabric *fabric;
	unsigned node_types;		/* a bit for each */
	const struct port_group *group; /* these two narrow it, unless NULL */
	const struct virtual_fabric *virtual_fabric;
	uint32_t lanes; /* to add up for a virtual fabric; 0 for the whole port */
	bool shared;	/* with another virtual fabric */
};

struct pa_query {
	struct pa *pa; /* for answers that are made on the loop */
	const struct pa_attribute_row *row;
	struct mad_address from;
	uint8_t mad[SA_HEADER_SIZE + PA_MULTI_REQUEST_SIZE + 32];
	const uint8_t *data;
	admin_reply_fn *reply;
	void *context;

	struct pa_moment moment;
	struct counter_image *image;
	uint64_t image_number;
	struct pa_scope scope;
	unsigned status;
	GByteArray *out;
};

typedef unsigned pa_answer_fn(struct pa_query *query);

enum pa_trait {
	PA_OF_VF = 1,	 /* the name is a virtual fabric's */
	PA_WALKS = 2,	 /* goes through the whole fabric, so is answered off the loop */
	PA_NO_SWEEP = 4, /* needs no image */
};

struct pa_attribute_row {
	uint16_t attribute;
	uint8_t method;
	uint16_t record_size;
	pa_answer_fn *answer;
	wire_field image, name; /* in the request; without an image, the latest is meant */
	unsigned traits;
};

/* Appends a record of zeros, which lasts until the next. */
uint8_t *pa_add_record(struct pa_query *query);
void pa_put_image_id(const struct pa_query *query, uint8_t *record, wire_field field);

/* Always leaves a NUL at the end of the field. */
void pa_put_text(uint8_t *record, wire_field field, const char *text);

/* images.c */

void pa_keep_image(struct pa *pa, const struct counter_image *image);
void pa_forget_images(struct pa *pa);

/* Sets the query's image and number; or, with PA_ON_DISK, its moment. */
unsigned pa_find_image(struct pa_query *query);
pa_answer_fn pa_freeze, pa_release, pa_renew, pa_move_freeze, pa_image_info;

/* groups.c */

unsigned pa_find_scope(struct pa_query *query);
bool pa_scope_has(const struct pa_scope *scope, port_id port);

/* Whether both ends of a member's cable are in the scope. A port 0 is. */
bool pa_is_internal(const struct pa_scope *scope, port_id port);

/* Whether a member stands for its cable, where each cable is to be listed once. */
bool pa_leads(const struct pa_scope *scope, port_id port);

/* By LID and then by number; NO_PORT comes before the first and after the last. */
port_id pa_next_port(const struct pa_scope *scope, port_id port);

#define scope_each_port(port, scope)                                         \
	for (port_id port = pa_next_port(scope, NO_PORT); (port) != NO_PORT; \
	     (port) = pa_next_port(scope, port))

static inline uint32_t pa_lid(const struct fabric *fabric, port_id port)
{
	return fabric->ports[port_end(fabric, port)].lid;
}

enum pa_port_status pa_status_of(const struct counter_image *image, port_id port);

/* That of the other end of a port's cable. */
enum pa_port_status pa_far_status(const struct counter_image *image, port_id port);
pa_answer_fn pa_list_groups, pa_list_fabrics, pa_list_ports, pa_list_nodes, pa_list_links;

/* measures.c. Each takes NO_PORT too, and lanes as a scope has them. */

typedef uint32_t pa_measure_fn(const struct counter_image *image, port_id port, uint32_t lanes);

pa_measure_fn pa_megabytes, pa_kilopackets, pa_utilization;
extern pa_measure_fn *const pa_categories[PA_CATEGORIES];

uint64_t pa_rise(const struct counter_image *image, port_id port, uint32_t lanes,
		 enum counter counter);
unsigned pa_rate_code(uint32_t mbps);
unsigned pa_lanes_down(const struct fabric *fabric, port_id port);
pa_answer_fn pa_group_info, pa_fabric_info, pa_config;

/* focus.c */

pa_answer_fn pa_focus, pa_multi_focus;

/* ports.c */

pa_answer_fn pa_port_counters, pa_fabric_port_counters, pa_clear_port, pa_clear_all,
	pa_clear_fabric_port;
