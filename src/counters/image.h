/*
 * The inside of an image, which is also all that a sweep needs to know of the one before it.
 * Counters are in the device's own units here. A device shows its total less its offset.
 */
#pragma once

#include "counters/sheet.h"

enum port_flag {
	PORT_KNOWN = 1,	 /* it has totals */
	PORT_WANTED = 2, /* the rest are of this sweep */
	PORT_READ = 4,
	PORT_CLEARED = 8, /* by someone else */
	PORT_ERRED = 16,  /* some error counter has moved */
};

struct port_note {
	uint64_t read_at; /* as loop_now() counts; 0 if not since the program started */
	float seconds;	  /* between this sweep's reading and the one before; 0 without both */
	port_id peer;	  /* the last one known */
	uint32_t summary; /* on an end port: a hash of its switch's summed errors, or 0 */
	uint8_t flags;
	uint8_t abilities; /* on an end port: those of its agent, in the dialect's terms */
	uint8_t source;	   /* the abilities with which the totals were last read */
	uint8_t tick;	   /* on an InfiniBand end port: the code for the length of a wait */
	uint8_t quality;   /* Omni-Path's link quality */
};

struct image_private {
	struct port_note *notes;
	struct sheet totals, before, offsets;
	uint32_t lanes;	    /* that were read apart, as a mask */
	bool lanes_are_new; /* so they have no rise */
};

/* Carries over what `previous` (or NULL) knows of the snapshot's ports. */
struct counter_image *image_new(const struct counter_image *previous,
				const struct snapshot *snapshot);

/* Takes in what a device shows. Returns whether the counter has been cleared since it was read. */
bool image_fold(struct counter_image *image, port_id port, unsigned plane, enum counter counter,
		uint64_t shown);

/* The device now shows this from another register, so the total goes on from where it is. */
void image_rebase(struct counter_image *image, port_id port, enum counter counter, uint64_t shown);

uint64_t image_shown(const struct counter_image *image, port_id port, enum counter counter);
uint64_t image_rise(const struct counter_image *image, port_id port, unsigned plane,
		    enum counter counter);
void image_mark_read(struct counter_image *image, port_id port, uint64_t now);

/* How many bytes, or ones, a device counts as one. */
unsigned counter_unit(enum dialect dialect, enum counter counter);

/* The lanes that a virtual fabric's packets take, as a mask; 0 if the routes choose them. */
uint32_t lanes_of_fabric(const struct snapshot *snapshot, unsigned index);

static inline unsigned plane_of_lane(unsigned lane)
{
	return MIN(PLANE_FIRST_LANE + lane, PLANE_MANAGEMENT);
}

/* How many flits an Omni-Path port could have sent in one tick of its waits. */
static inline unsigned flits_per_tick(const struct fabric *fabric, port_id port)
{
	return port_is_on_switch(fabric, port)
		       ? 2 * MAX(1, 4 / MAX(1, fabric->ports[port].link.width))
		       : 1;
}
