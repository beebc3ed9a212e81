#include "files/text.h"

#include <glib/gstdio.h>
#include <sys/stat.h>

#include "files/output.h"
#include "support/unit.h"

static char *folder, *path;

static int make_folder(void **state G_GNUC_UNUSED)
{
	folder = g_dir_make_tmp("weft-text-XXXXXX", NULL);
	path = g_build_filename(folder, "file", NULL);
	return 0;
}

/* It fails if anything but `path` was left behind. */
static int remove_folder(void **state G_GNUC_UNUSED)
{
	g_unlink(path);
	return g_rmdir(folder);
}

static const char *saved(const void *bytes, size_t size)
{
	assert_true(g_file_set_contents_full(path, bytes, (gssize)size,
					     G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
	return path;
}

static void assert_refused(const char *name, size_t limit, const char *cause)
{
	g_autoptr(GError) error = NULL;

	assert_null(text_open(name, limit, &error));
	assert_true(g_str_has_prefix(error->message, name));
	assert_non_null(strstr(error->message, cause));
}

TEST(every_encoding_and_line_end_reads_alike)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
						 "UTF-32BE" };
	static const char *const ends[] = { "\n", "\r\n", "\r", "\r\r\n" };

	for (size_t i = 0; i < G_N_ELEMENTS(encodings) * G_N_ELEMENTS(ends); i++) {
		const char *end = ends[i % G_N_ELEMENTS(ends)];
		g_autofree char *plain =
			g_strjoin(end, "\xef\xbb\xbf \x1b[1;32mone\x1b[0m\t", "", "# no",
				  "\"t#w\xc3\xb6\"\xc2\xa0"
				  "2\xc2\xa0# no",
				  NULL);
		gsize size;
		g_autofree char *bytes = g_convert(plain, -1, encodings[i / G_N_ELEMENTS(ends)],
						   "UTF-8", NULL, &size, NULL);
		struct text *text = text_open(saved(bytes, size), TEXT_CONFIG_BYTES, NULL);

		assert_string_equal(text_next_statement(text), "one");
		assert_string_equal(text_next_statement(text), "\"t#w\xc3\xb6\" 2");
		assert_int_equal(text->line, 4);
		assert_null(text_next_statement(text));
		text_free(text);
	}
}

TEST(what_is_not_a_text_file_is_refused_with_its_cause)
{
	g_autofree char *long_line = g_strnfill(TEXT_MAX_LINE + 9, 'x');

	assert_refused("/dev/zero", TEXT_TOPOLOGY_BYTES, "NUL");
	assert_refused(folder, TEXT_CONFIG_BYTES, "directory");
	assert_refused(saved("a\0b\0", 4), TEXT_CONFIG_BYTES, "UTF-16");
	assert_refused(saved("\xff\xfe\x00\xd8\x61\x00", 6), TEXT_CONFIG_BYTES, "damaged UTF-16");
	assert_refused(saved(long_line, 2049), 2048, "limit of 2 KiB");
	long_line[1] = long_line[3] = '\n';
	assert_refused(saved(long_line, strlen(long_line)), TEXT_CONFIG_BYTES,
		       ":3: the line is longer");
	g_unlink(path);
	assert_refused(path, TEXT_CONFIG_BYTES, "No such file");
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_refused(path, TEXT_CONFIG_BYTES, "pipe");
	g_unlink(path);
}

static bool expect_own_number(void *context, struct text *text, char *line,
			      GError **error G_GNUC_UNUSED)
{
	uint64_t number = 0;

	assert_true(text_parse_number(line, UINT64_MAX, &number));
	assert_int_equal(number, text->line);
	*(unsigned *)context += 1;
	return true;
}

TEST(a_streamed_file_loses_no_line_between_chunks)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	unsigned count = 0;

	for (unsigned i = 1; i <= 400000; i++)
		g_string_append_printf(lines, "%u\r\n", i);
	assert_true(
		text_each_line(saved(lines->str, lines->len - 2), expect_own_number, &count, NULL));
	assert_int_equal(count, 400000);
}

TEST(numbers_and_guids_are_whole_words_in_range)
{
	static const char *const bad_numbers[] = {
		"", "-1", "1x", "0x", "256", "1.5", "18446744073709551617"
	};
	static const char *const bad_guids[] = { "", "0x", "12:34", "0x12345678901234567",
						 "0x12g" };
	uint64_t value = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(bad_numbers); i++)
		assert_false(text_parse_number(bad_numbers[i], 255, &value));
	for (size_t i = 0; i < G_N_ELEMENTS(bad_guids); i++)
		assert_false(text_parse_guid(bad_guids[i], &value));
	assert_true(text_parse_number("010", 255, &value) && value == 10);
	assert_true(text_parse_number("0XfF", 255, &value) && value == 255);
	assert_true(text_parse_guid("0002:C903:0000:0011", &value) && value == 0x2c90300000011);
	assert_string_equal(text_shown("a\x1b[2J").text, "a\\x1b[2J");
}

TEST(an_output_replaces_the_old_file_only_when_closed)
{
	struct output output;
	g_autofree char *during = NULL, *after = NULL;

	assert_true(output_save(path, "old", 3, 0600, NULL));
	assert_true(output_open(&output, path, NULL));
	fputs("new", output.stream);
	fflush(output.stream);
	assert_true(g_file_get_contents(path, &during, NULL, NULL));
	assert_true(output_close(&output, NULL));
	assert_true(g_file_get_contents(path, &after, NULL, NULL));
	assert_string_equal(during, "old");
	assert_string_equal(after, "new");
	assert_true(output_open(&output, "/dev/full", NULL));
	fputs("lost", output.stream);
	assert_false(output_close(&output, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_encoding_and_line_end_reads_alike),
		cmocka_unit_test(what_is_not_a_text_file_is_refused_with_its_cause),
		cmocka_unit_test(a_streamed_file_loses_no_line_between_chunks),
		cmocka_unit_test(numbers_and_guids_are_whole_words_in_range),
		cmocka_unit_test(an_output_replaces_the_old_file_only_when_closed),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
