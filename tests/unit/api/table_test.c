#include "api/table.h"

#include <jansson.h>

#include "support/unit.h"

static const struct table_shape shape = {
	"rows",
	(const struct table_column[]){ { "name", TABLE_STRING },
				       { "count", TABLE_NUMBER },
				       { "secret", TABLE_FLAG, .detail = true },
				       { 0 } },
};

static char *take(struct table *table)
{
	GString *out = g_string_new(NULL);

	table_take(table, out);
	table_free(table);
	return g_string_free(out, false);
}

static char *one_row(enum table_format format, const char *name, uint64_t count)
{
	struct table *table = table_new(&shape, format);

	table_string(table, name);
	table_number(table, count);
	table_flag(table, true);
	return take(table);
}

static unsigned count_of(const char *text, char wanted)
{
	unsigned count = 0;

	for (; *text; text++)
		count += *text == wanted;
	return count;
}

static void any_bytes_stay_one_cell(void **state G_GNUC_UNUSED)
{
	static const char awkward[] = "\"\\\n\r\t\033=+-@, ';\xc2\x9b\xe2\x80\xff";
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned round = 0; round < 5000; round++) {
		char name[9] = "";

		for (int i = g_rand_int_range(random, 0, sizeof name); i--;)
			name[i] = awkward[g_rand_int_range(random, 0, sizeof awkward - 1)];
		g_autofree char *json = one_row(TABLE_JSON, name, round);
		g_autofree char *csv = one_row(TABLE_CSV, name, round);
		g_autofree char *text = one_row(TABLE_TEXT, name, round);
		json_auto_t *parsed = json_loads(json, 0, NULL);
		const char *back = "", *cell = strchr(csv, '\n') + 2;
		int count = -1;

		assert_false(json_unpack(parsed, "{s[{ss si}!]}", "rows", "name", &back, "count",
					 &count));
		assert_int_equal(count, round);
		assert_int_equal(count_of(back, '"'), count_of(name, '"'));
		assert_int_equal(count_of(csv, '"'), 2 + 2 * count_of(name, '"'));
		assert_null(strchr("=+-@\t\r", cell[strspn(cell, " ")]));
		assert_int_equal(count_of(csv, '\n') + count_of(text, '\n'), 4);
		assert_true(g_utf8_validate(text, -1, NULL));
		assert_true(!strchr(text, '\033') && !strstr(text, "\xc2\x9b"));
	}
}

static void text_is_aligned_by_characters(void **state G_GNUC_UNUSED)
{
	g_autofree char *wide = one_row(TABLE_TEXT, "Zürich", UINT64_MAX);
	g_autofree char *null = one_row(TABLE_TEXT, NULL, 0);

	assert_string_equal(wide, "NAME                   COUNT\nZürich  18446744073709551615\n");
	assert_string_equal(null, "NAME  COUNT\n-         0\n");
}

static void a_limit_cuts_the_rows_but_not_their_count(void **state G_GNUC_UNUSED)
{
	struct table *table = table_new(&shape, TABLE_JSON);

	assert_true(table_option(table, "count", "?5", NULL));
	assert_true(table_option(table, "limit", "1", NULL));
	assert_false(table_option(table, "format", "events", NULL));
	for (unsigned i = 0; i < 100; i++) {
		table_string(table, NULL);
		table_number(table, i);
		table_flag(table, false);
	}
	g_autofree char *json = take(table);

	assert_string_equal(
		json,
		"{\"rows\":[\n{\"name\":null,\"count\":15,\"secret\":false}\n],\"matched\":9}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_stay_one_cell),
		cmocka_unit_test(text_is_aligned_by_characters),
		cmocka_unit_test(a_limit_cuts_the_rows_but_not_their_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
