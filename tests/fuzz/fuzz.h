/* One libFuzzer program for all that Weft reads. Each file keeps a table of its targets. */
#pragma once

#include <glib.h>

#include "wire/mad.h"

struct target {
	const char *name;
	void (*run)(const struct target *target, const uint8_t *data, size_t size);
	void (*sow)(const struct target *target); /* calls fuzz_seed() for each seed */
	const void *detail;
	enum dialect dialect;
};

/* Each ends with a row of zeros. */
extern const struct target file_targets[], reply_targets[], request_targets[], service_targets[],
	library_targets[], dat_targets[];

void fuzz_seed(const void *data, size_t size);

/* A path in a private folder, which lasts as long as the program. */
const char *fuzz_path(const char *name);
const char *fuzz_write(const char *name, const void *data, size_t size);
