#include "weft/render.h"

json_t *render_get(const json_t *report, const char *path)
{
	json_t *member = (json_t *)report;

	for (size_t length; *path; path += length + (path[length] != 0)) {
		length = strcspn(path, ".");
		member = json_object_getn(member, path, length);
	}
	return json_is_null(member) ? NULL : member;
}

const char *render_text(const json_t *report, const char *path)
{
	const char *text = json_string_value(render_get(report, path));

	return text ? text : "";
}

double render_number(const json_t *report, const char *path)
{
	return json_number_value(render_get(report, path));
}

bool render_flag(const json_t *report, const char *path)
{
	return json_is_true(render_get(report, path));
}

int render_width(const json_t *list, const char *path)
{
	const json_t *item;
	size_t width = 0;

	render_each(item, list)
		width = MAX(width, strlen(render_text(item, path)));
	return (int)width;
}

void render_notes(const json_t *report)
{
	const json_t *note;

	render_each(note, render_get(report, "notes"))
		printf("Note       %s\n", json_string_value(note));
}

enum exit_code render_report(json_t *report, void (*print)(const json_t *report))
{
	if (!report)
		return EXIT_USAGE;
	enum exit_code code = render_flag(report, "fault") ? EXIT_FAULT : EXIT_OK;

	if (command_wants_json) {
		command_print_json(report);
	} else {
		print(report);
		json_decref(report);
	}
	return code;
}
