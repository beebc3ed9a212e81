/* The manager's rig with counters, and a tap on their packets that can make the devices older. */
#pragma once

#include "unit/manager/rig.h"

#include "counters/pa.h"
#include "sim/counters.h"

enum make { MAKE_WIDE, MAKE_NARROW_ERRORS, MAKE_NARROW, MAKE_OMNI_PATH, MAKES };

struct meter {
	struct rig *rig;
	enum make make;
	struct counters *counters;
	struct pa *pa;
	struct counter_image *image; /* as of the last meter_sweep() */
	char *folder, *history;
	unsigned sent, sets;
	/* Either may be NULL. They may change the packet; `on_send` returns false to drop it. */
	bool (*on_send)(struct mad_address *to, uint8_t *mad);
	void (*on_reply)(uint8_t *mad, size_t *length);
};

extern struct meter meter;
extern bool meter_keeps_history;

/* A NULL policy is the default one. */
void meter_begin(enum make make, const char *shape, const struct policy *policy);
void meter_end(void);

/* As a new weftd on the same devices and files. */
void meter_restart(void);

/* Asks for a sweep, and runs until one that began after this call has been stored. */
const struct counter_image *meter_sweep(void);

/* The number in the latest image of a port of the simulator. */
port_id meter_port_of(port_id simulated);
port_id meter_port(const char *name);
