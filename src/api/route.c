/* What routes read their arguments with. */
#include "api/route.h"

#include <inttypes.h>

#include "files/text.h"

bool api_fail(GError **error, enum api_status status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(API_ERROR, (int)status, format, arguments));
	va_end(arguments);
	return false;
}

const char **api_arguments(const struct api_call *call, const char *name)
{
	GPtrArray *values = g_ptr_array_new();

	for (const struct evkeyval *each = call->arguments.tqh_first; each;
	     each = each->next.tqe_next)
		if (g_str_equal(each->key, name))
			g_ptr_array_add(values, each->value);
	g_ptr_array_add(values, NULL);
	return (const char **)g_ptr_array_free(values, false);
}

const char *api_argument(const struct api_call *call, const char *name)
{
	g_autofree const char **values = api_arguments(call, name);

	return values[0];
}

bool api_flag(const struct api_call *call, const char *name)
{
	const char *value = api_argument(call, name);

	return value && g_ascii_strcasecmp(value, "false") && !g_str_equal(value, "0");
}

bool api_number(const struct api_call *call, const char *name, uint64_t most, uint64_t *value,
		GError **error)
{
	const char *word = api_argument(call, name);

	return !word || text_parse_number(word, most, value) ||
	       error_fail(error, "%s cannot be \"%s\"; give 0 to %" PRIu64, name,
			  text_shown(word).text, most);
}

bool api_place(const struct api_call *call, const char *name, struct place *place, GError **error)
{
	const char *text = api_argument(call, name);

	if (!text)
		return error_fail(error, "%s is missing; give NODE or NODE:PORT", name);
	return resolve_place(call->snapshot->policy, call->snapshot->fabric, text, place, error);
}
