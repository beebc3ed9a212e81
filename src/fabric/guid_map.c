#include "fabric/guid_map.h"

#include <glib.h>

struct guid_slot {
	uint64_t guid;
	uint32_t value;
};

static uint32_t home_of(const struct guid_map *map, uint64_t guid)
{
	return ((guid ^ guid >> 32) * 0x9e3779b97f4a7c15ULL >> 32) & (map->size - 1);
}

/* The slot that holds the GUID, or the empty one where it would go. */
static struct guid_slot *slot_for(const struct guid_map *map, uint64_t guid)
{
	uint32_t at = home_of(map, guid);

	while (map->slots[at].guid && map->slots[at].guid != guid)
		at = (at + 1) & (map->size - 1);
	return &map->slots[at];
}

uint32_t guid_map_find(const struct guid_map *map, uint64_t guid)
{
	const struct guid_slot *slot = map->size ? slot_for(map, guid) : NULL;

	return slot && slot->guid ? slot->value : UINT32_MAX;
}

static void grow(struct guid_map *map)
{
	struct guid_map old = *map;

	map->size = MAX(2 * old.size, 64);
	map->slots = g_new0(struct guid_slot, map->size);
	for (uint32_t i = 0; i < old.size; i++)
		if (old.slots[i].guid)
			*slot_for(map, old.slots[i].guid) = old.slots[i];
	g_free(old.slots);
}

void guid_map_put(struct guid_map *map, uint64_t guid, uint32_t value)
{
	if (!guid)
		return;
	if (2 * map->used >= map->size)
		grow(map);
	struct guid_slot *slot = slot_for(map, guid);

	map->used += !slot->guid;
	*slot = (struct guid_slot){ guid, value };
}

void guid_map_remove(struct guid_map *map, uint64_t guid)
{
	if (guid_map_find(map, guid) == UINT32_MAX)
		return;
	uint32_t mask = map->size - 1, at = slot_for(map, guid) - map->slots;

	map->slots[at].guid = 0;
	map->used--;
	/* The hole would hide the rest of its run, so that is placed afresh. */
	while (map->slots[at = (at + 1) & mask].guid) {
		struct guid_slot moved = map->slots[at];

		map->slots[at].guid = 0;
		*slot_for(map, moved.guid) = moved;
	}
}

struct guid_map guid_map_copy(const struct guid_map *map)
{
	return (struct guid_map){ g_memdup2(map->slots, map->size * sizeof *map->slots), map->size,
				  map->used };
}

void guid_map_clear(struct guid_map *map)
{
	g_free(map->slots);
	*map = (struct guid_map){ 0 };
}
