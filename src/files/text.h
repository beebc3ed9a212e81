/*
 * Users' text files, as people really save them. Every reader starts here, so that all of them take
 * the same encodings and line ends, keep the same limits, and word their errors alike.
 *
 * A byte-order mark selects UTF-8, UTF-16 or UTF-32. Other bytes pass through unjudged, because
 * node descriptions are not always UTF-8. A file with a NUL in it is not text and is refused.
 */
#pragma once

#include <stdint.h>

#include "fabric/error.h"

enum {
	TEXT_MAX_LINE = 4 << 20, /* a partition may list every port of a subnet on one line */
	TEXT_MAX_PASSED_OVER = 10000,
	TEXT_CONFIG_BYTES = 64 << 20,
	TEXT_TOPOLOGY_BYTES = 512 << 20,
};

struct text {
	char *name;
	char *data; /* NUL-terminated; whole until text_next_line() cuts it into lines */
	size_t size;
	unsigned line;	   /* the last one returned, from 1; a reader of `data` may set it */
	bool unterminated; /* that line ended with the file, which may have been cut short */
	char *next;
	unsigned passed_over;
};

/* Reads a file or a pipe of at most `max_bytes`. A missing one is G_FILE_ERROR_NOENT. */
struct text *text_open(const char *path, size_t max_bytes, GError **error);
struct text *text_from_string(const char *name, const char *string);
void text_free(struct text *text);

/* The next line, blank or not, trimmed at both ends; yours to change until text_free(). */
char *text_next_line(struct text *text);

/*
 * For files too large to hold, such as table dumps: gives `take` each line in turn, until it
 * returns false. A line lasts only for that call, and may be 1 MiB long.
 */
typedef bool text_line_taker(void *context, struct text *text, char *line, GError **error);
bool text_each_line(const char *path, text_line_taker *take, void *context, GError **error);

/* The next line that has something left after text_strip_comment(). */
char *text_next_statement(struct text *text);

/* Cuts at the first '#' outside double quotes, and trims. */
char *text_strip_comment(char *line);

/* Sets "NAME:LINE: message" (no LINE if 0) and returns false. Say value, cause and remedy. */
bool text_fail(const struct text *text, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool text_fail_at(const struct text *text, unsigned line, GError **error, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* For a reader that goes on after a line it cannot use. Fails once there have been too many. */
bool text_pass_over(struct text *text, GError **error);

/* A user's value, made short and printable for a message: text_shown(word).text */
struct text_shown {
	char text[256];
};
struct text_shown text_shown(const char *value);

static inline char *text_skip_blanks(char *at)
{
	while (g_ascii_isspace(*at))
		at++;
	return at;
}

/* Cuts out the next word and moves past it; NULL at the end. A "quoted word" may hold blanks. */
char *text_word(char **cursor);

/* Whole words. A number is decimal, or hexadecimal after 0x. */
bool text_parse_number(const char *word, uint64_t most, uint64_t *value);

/* Hexadecimal, with or without 0x, or in groups as in 0002:c903:0000:0011. */
bool text_parse_guid(const char *word, uint64_t *guid);

/* The same, with an error that names `what`. A NULL word is reported as missing. */
bool text_number(const struct text *text, const char *word, const char *what, uint64_t least,
		 uint64_t most, uint64_t *value, GError **error);
bool text_guid(const struct text *text, const char *word, uint64_t *guid, GError **error);

/* For the output of programs: each skips blanks, and moves the cursor only if it matches. */
bool text_take(char **cursor, const char *literal); /* in any case */
bool text_take_decimal(char **cursor, uint64_t *value);
bool text_take_hex(char **cursor, uint64_t *value); /* 0x is optional */
