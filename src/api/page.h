/* The files of api/web/, which cmake/embed.cmake builds into the program. */
#pragma once

#include <stddef.h>

struct page_file {
	const char *name;
	size_t size;
	const unsigned char *bytes;
};

/* Ends with a row of zeros. */
extern const struct page_file page_files[];
