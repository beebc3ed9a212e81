/*
 * Which image a client means. An image's number is the microsecond at which its sweep began, so it
 * holds across restarts and finds the sweep in the history. A freeze has a number of its own.
 */
#include "counters/pa/private.h"

#define FROZEN (1ULL << 62)

static void thaw(struct pa_freeze *freeze)
{
	g_clear_pointer(&freeze->image, counter_image_unref);
}

static void end_leases(struct pa *pa)
{
	for (unsigned i = 0; i < PA_FREEZES; i++)
		if (pa->freezes[i].expires <= loop_now(pa->loop))
			thaw(&pa->freezes[i]);
}

void pa_keep_image(struct pa *pa, const struct counter_image *image)
{
	counter_image_unref(pa->images[PA_KEPT_IMAGES - 1]);
	for (unsigned i = PA_KEPT_IMAGES - 1; i; i--)
		pa->images[i] = pa->images[i - 1];
	pa->images[0] = counter_image_ref(image);
	end_leases(pa);
}

void pa_forget_images(struct pa *pa)
{
	for (unsigned i = 0; i < PA_KEPT_IMAGES; i++)
		g_clear_pointer(&pa->images[i], counter_image_unref);
	for (unsigned i = 0; i < PA_FREEZES; i++)
		thaw(&pa->freezes[i]);
	g_clear_pointer(&pa->recalled, counter_image_unref);
}

/* Any use renews its lease. */
static struct pa_freeze *find_freeze(struct pa *pa, uint64_t number)
{
	end_leases(pa);
	for (struct pa_freeze *each = pa->freezes; each < pa->freezes + PA_FREEZES; each++) {
		if (each->image && each->number == number) {
			each
				->expires = loop_now(pa->loop) + PA_LEASE_SECONDS * SECONDS;
			return each;
		}
	}
	return NULL;
}

static unsigned choose(struct pa_query *query, const struct counter_image *image, uint64_t number)
{
	query->image = counter_image_ref(image);
	query->image_number = number;
	return 0;
}

static unsigned find_moment(struct pa_query *query)
{
	const struct pa *pa = query->pa;
	struct pa_moment moment = query->moment;

	for (int64_t i = 0; i < PA_KEPT_IMAGES && pa->images[i]; i++) {
		int64_t place = i - moment.offset;

		if (pa->images[i]->unix_us > moment.unix_us)
			continue;
		if (place < 0 || (moment.exact && pa->images[i]->unix_us != moment.unix_us))
			return PA_NO_IMAGE;
		if (place < PA_KEPT_IMAGES && pa->images[place])
			return choose(query, pa->images[place], pa->images[place]->unix_us);
		/* The latest may not have reached the disk yet. */
		query->moment = (struct pa_moment){ pa->images[i]->unix_us - 1, moment.offset + 1 };
		break;
	}
	if (pa->recalled && pa->recalled->unix_us == moment.unix_us && !moment.offset)
		return choose(query, pa->recalled, pa->recalled->unix_us);
	return pa->setup.history_path ? PA_ON_DISK : PA_NO_IMAGE;
}

unsigned pa_find_image(struct pa_query *query)
{
	static const uint8_t latest[PA_IMAGE_ID_SIZE];
	const uint8_t *id =
		query->row->image ? query->data + wire_offset(query->row->image) : latest;
	uint64_t number = wire_get(id, PA_IMAGE_NUMBER), time = wire_get(id, PA_IMAGE_TIME);
	int32_t offset = (int32_t)wire_get(id, PA_IMAGE_OFFSET);
	const struct pa_freeze *freeze = number & FROZEN ? find_freeze(query->pa, number) : NULL;

	query->moment = (struct pa_moment){ (int64_t)number, offset, true };
	if (freeze && !offset)
		return choose(query, freeze->image, number);
	if (freeze) {
		query->moment.unix_us = freeze->image->unix_us;
	} else if (number == PA_IMAGE_LATEST) {
		query->moment.unix_us = query->pa->images[0]->unix_us;
	} else if (number == PA_IMAGE_TIMED &&
		   (int64_t)time <= loop_unix_us(query->pa->loop) / G_USEC_PER_SEC) {
		query->moment =
			(struct pa_moment){ ((int64_t)time + 1) * G_USEC_PER_SEC - 1, offset };
	} else if (number >= FROZEN) {
		return PA_NO_IMAGE;
	}
	return find_moment(query);
}

/* `replaced` may be NULL. Gives the query the number of the new freeze. */
static unsigned freeze_image(struct pa_query *query, struct pa_freeze *replaced)
{
	struct pa *pa = query->pa;
	struct pa_freeze *place = replaced;
	g_autoptr(GHashTable) images = g_hash_table_new(NULL, NULL);

	end_leases(pa);
	g_hash_table_add(images, query->image);
	for (struct pa_freeze *each = pa->freezes; each < pa->freezes + PA_FREEZES; each++) {
		if (each->image && each != replaced)
			g_hash_table_add(images, each->image);
		else if (!place)
			place = each;
	}
	if (!place || g_hash_table_size(images) > PA_FROZEN_IMAGES)
		return SA_NO_RESOURCES;
	thaw(place);
	/* It counts on from a time, so that a client's number from an earlier run means nothing. */
	pa->freezes_made = MAX(pa->freezes_made + 1, (uint64_t)loop_unix_us(pa->loop));
	query->image_number = FROZEN | pa->freezes_made;
	*place = (struct pa_freeze){ counter_image_ref(query->image), query->image_number,
				     loop_now(pa->loop) + PA_LEASE_SECONDS * SECONDS };
	return 0;
}

unsigned pa_freeze(struct pa_query *query)
{
	unsigned status = freeze_image(query, NULL);

	pa_put_image_id(query, pa_add_record(query), PA_LEADING_IMAGE);
	return status;
}

unsigned pa_renew(struct pa_query *query)
{
	pa_put_image_id(query, pa_add_record(query), PA_LEADING_IMAGE);
	return find_freeze(query->pa, query->image_number) ? 0 : PA_NO_IMAGE;
}

unsigned pa_release(struct pa_query *query)
{
	unsigned status = pa_renew(query);

	if (!status)
		thaw(find_freeze(query->pa, query->image_number));
	return status;
}

unsigned pa_move_freeze(struct pa_query *query)
{
	uint64_t number = wire_get(query->data + wire_offset(PA_MOVE_OLD), PA_IMAGE_NUMBER);
	struct pa_freeze *old = find_freeze(query->pa, number);
	unsigned status = old ? freeze_image(query, old) : PA_NO_IMAGE;
	uint8_t *record = pa_add_record(query);

	wire_set(record + wire_offset(PA_MOVE_OLD), PA_IMAGE_NUMBER, number);
	pa_put_image_id(query, record, PA_MOVE_NEW);
	return status;
}

static void put_manager(const struct fabric *fabric, const struct known_manager *manager,
			uint8_t *part)
{
	port_id port = fabric_find_port(fabric, manager->guid);

	wire_set(part, PA_MANAGER_PRIORITY, manager->priority);
	wire_set(part, PA_MANAGER_STATE, manager->state);
	wire_set(part, PA_MANAGER_GUID, manager->guid);
	if (port == NO_PORT)
		return;
	wire_set(part, PA_MANAGER_LID, fabric->ports[port].lid);
	wire_set(part, PA_MANAGER_PORT, fabric->ports[port].number);
	pa_put_text(part, PA_MANAGER_DESCRIPTION, port_node(fabric, port)->description);
}

/* There is room for the master and one other. */
static void put_managers(const struct snapshot *snapshot, uint8_t *record)
{
	wire_set(record, PA_INFO_MANAGERS, snapshot->managers->len);
	for (unsigned i = snapshot->managers->len; i--;) {
		const struct known_manager *manager =
			&g_array_index(snapshot->managers, struct known_manager, i);
		wire_field part = wire_item(PA_INFO_MANAGER, manager->state != SM_MASTER);

		put_manager(snapshot->fabric, manager,
			    memset(record + wire_offset(part), 0, wire_size(part)));
	}
}

static void count(uint8_t *record, wire_field field, bool holds)
{
	if (holds && wire_get(record, field) < wire_mask(field))
		wire_set(record, field, wire_get(record, field) + 1);
}

unsigned pa_image_info(struct pa_query *query)
{
	const struct counter_image *image = query->image;
	const struct fabric *fabric = image->snapshot->fabric;
	const struct pa_scope all = { image, fabric, ~0U };
	uint8_t *record = pa_add_record(query);

	pa_put_image_id(query, record, PA_LEADING_IMAGE);
	wire_set(record, PA_INFO_START, image->unix_us / G_USEC_PER_SEC);
	wire_set(record, PA_INFO_DURATION, MIN(image->duration / MICROSECONDS, UINT32_MAX));
	wire_set(record, PA_INFO_INTERVAL, MAX(1, (uint32_t)(image->seconds + 0.5)));
	put_managers(image->snapshot, record);
	scope_each_port(port, &all) {
		bool on_switch = port_is_on_switch(fabric, port),
		     end = port_end(fabric, port) == port;
		enum pa_port_status status = pa_status_of(image, port);

		count(record, on_switch ? PA_INFO_SWITCH_PORTS : PA_INFO_ADAPTER_PORTS, true);
		count(record, PA_INFO_SWITCHES, on_switch && end);
		count(record, PA_INFO_LINKS, fabric->ports[port].peer < port);
		count(record, PA_INFO_SILENT_PORTS, status == PA_PORT_SILENT);
		count(record, PA_INFO_SILENT_NODES, status == PA_PORT_SILENT && end);
		count(record, PA_INFO_SKIPPED_PORTS, status == PA_PORT_IGNORED);
		count(record, PA_INFO_SKIPPED_NODES, status == PA_PORT_IGNORED && end);
		count(record, PA_INFO_CLEARED_PORTS, status == PA_PORT_CLEARED);
	}
	return 0;
}
