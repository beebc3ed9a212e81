#include "api/page.h"

#include "files/text.h"

static const char *const media_types[][2] = {
	{ ".html", "text/html; charset=utf-8" },
	{ ".css", "text/css; charset=utf-8" },
	{ ".js", "text/javascript; charset=utf-8" },
	{ ".svg", "image/svg+xml" },
};

static bool answer_file(struct api_call *call, GError **error)
{
	const char *given = api_argument(call, "file"), *name = given ? given : "index.html";
	const struct page_file *file = page_files;

	while (file->name && !g_str_equal(file->name, name))
		file++;
	if (!file->name)
		return api_fail(error, API_NOT_FOUND, "the page has no file %s",
				text_shown(name).text);
	for (size_t i = 0; i < G_N_ELEMENTS(media_types); i++)
		if (g_str_has_suffix(name, media_types[i][0]))
			call->type = media_types[i][1];
	g_string_append_len(call->text, (const char *)file->bytes, (ssize_t)file->size);
	return true;
}

/* The page itself needs the right to read, so that a browser asks for the token once, up front. */
const struct api_route page_routes[] = {
	{ "GET", "/", "The page", answer_file, API_EARLY, .type = "text/html" },
	{ "GET", "/page/{file}", "One of the page's scripts, styles or pictures", answer_file,
	  API_EARLY | API_PUBLIC,
	  (const struct api_parameter[]){ { "file", "string", "Its name" }, { 0 } },
	  .type = "application/octet-stream" },
	{ 0 },
};
