/* The page: the files of api/web/, which cmake/embed.cmake builds in, and the map that it draws. */
#pragma once

#include "api/route.h"

extern const struct api_route page_routes[], map_routes[];

struct page_file {
	const char *name;
	size_t size;
	const unsigned char *bytes;
};

/* Ends with a row of zeros. */
extern const struct page_file page_files[];
