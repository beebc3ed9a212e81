#include "sim/device.h"

struct sim_counts sim_counts(const struct sim *sim)
{
	return sim->counts;
}
