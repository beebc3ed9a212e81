/* GUID to number, in one flat array, because every snapshot copies it and every path reads it. */
#pragma once

#include <stdint.h>

struct guid_map {
	struct guid_slot *slots;
	uint32_t size, used; /* size is 0 or a power of two */
};

/* UINT32_MAX if absent. GUID 0 is never present. */
uint32_t guid_map_find(const struct guid_map *map, uint64_t guid);
void guid_map_put(struct guid_map *map, uint64_t guid, uint32_t value);
void guid_map_remove(struct guid_map *map, uint64_t guid);
struct guid_map guid_map_copy(const struct guid_map *map);
void guid_map_clear(struct guid_map *map);
