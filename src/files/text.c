#include "files/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20, PIPE_PATIENCE_S = 120, SHOWN_BYTES = 60 };

/* Longest first: UTF-32's mark begins with UTF-16's. */
static const struct mark {
	const char *bytes;
	size_t size;
	const char *encoding;
} marks[] = {
	{ "\xff\xfe\0\0", 4, "UTF-32LE" },
	{ "\0\0\xfe\xff", 4, "UTF-32BE" },
	{ "\xff\xfe", 2, "UTF-16LE" },
	{ "\xfe\xff", 2, "UTF-16BE" },
};

static const struct mark *find_mark(const GString *bytes)
{
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		if (bytes->len >= marks[i].size &&
		    !memcmp(bytes->str, marks[i].bytes, marks[i].size))
			return &marks[i];
	return NULL;
}

static bool system_fail(const char *path, GError **error)
{
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "%s: cannot read it: %s",
		    path, g_strerror(errno));
	return false;
}

static bool not_text(const char *path, GError **error)
{
	return error_fail(error,
			  "%s: not text, for it has NUL bytes (compressed, damaged, or UTF-16 "
			  "with no byte-order mark?); save it as plain UTF-8",
			  path);
}

static bool too_large(const char *path, size_t max_bytes, GError **error)
{
	return error_fail(error, "%s: larger than the limit of %zu KiB; is it the right file?",
			  path, max_bytes >> 10);
}

/* The descriptor does not block, so a pipe that nobody writes to reads as empty at once. */
static bool read_all(int fd, const char *path, size_t max_bytes, GString *bytes, GError **error)
{
	for (;;) {
		size_t had = bytes->len;

		g_string_set_size(bytes, had + CHUNK_BYTES);
		ssize_t got = read(fd, bytes->str + had, CHUNK_BYTES);

		g_string_truncate(bytes, had + MAX(got, 0));
		if (!got)
			return true;
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return system_fail(path, error);
		if (got < 0 && !poll(&(struct pollfd){ fd, POLLIN }, 1, PIPE_PATIENCE_S * 1000))
			return error_fail(error, "%s: nothing came down this pipe for %d s", path,
					  PIPE_PATIENCE_S);
		if (bytes->len > max_bytes)
			return too_large(path, max_bytes, error);
		if (!find_mark(bytes) && memchr(bytes->str + had, 0, bytes->len - had))
			return not_text(path, error);
	}
}

static bool read_path(const char *path, size_t max_bytes, GString *bytes, GError **error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	bool good;

	if (fd < 0)
		return system_fail(path, error);
	if (fstat(fd, &status))
		good = system_fail(path, error);
	else if (isatty(fd))
		good = error_fail(error, "%s: a terminal; name a file", path);
	else if (S_ISREG(status.st_mode) && (size_t)status.st_size > max_bytes)
		good = too_large(path, max_bytes, error);
	else
		good = read_all(fd, path, max_bytes, bytes, error);
	if (good && S_ISFIFO(status.st_mode) && !bytes->len)
		good = error_fail(error, "%s: a pipe that nothing was written to; name a file",
				  path);
	close(fd);
	return good;
}

static bool decode(const char *path, GString *bytes, GError **error)
{
	const struct mark *mark = find_mark(bytes);
	gsize size = 0;

	if (!mark)
		return true;
	g_autofree char *plain = g_convert(bytes->str, (gssize)bytes->len, "UTF-8", mark->encoding,
					   NULL, &size, NULL);

	if (!plain)
		return error_fail(error, "%s: damaged %s; save it as UTF-8", path, mark->encoding);
	g_string_append_len(g_string_truncate(bytes, 0), plain, (gssize)size);
	return strlen(plain) == size || not_text(path, error);
}

/*
 * A terminal's log keeps its colours and cursor movements, and a web page its no-break spaces.
 * Returns the new size.
 */
static size_t drop_unseen(char *data, size_t size)
{
	char *out = data;

	if (!memchr(data, '\x1b', size) && !memchr(data, '\xa0', size))
		return size;
	for (const char *at = out; *at;) {
		const char *last = at[0] == '\x1b' && at[1] == '['
					   ? at + 2 + strspn(at + 2, "0123456789;?")
					   : NULL;

		if (last && g_ascii_isalpha(*last)) {
			at = last + 1;
		} else if (at[0] == '\xc2' && at[1] == '\xa0') {
			*out++ = ' ';
			at += 2;
		} else {
			*out++ = *at++;
		}
	}
	*out = 0;
	return out - data;
}

/* Takes the bytes. */
static struct text *text_new(const char *name, GString *bytes)
{
	struct text *text = g_new0(struct text, 1);

	if (g_str_has_prefix(bytes->str, "\xef\xbb\xbf"))
		g_string_erase(bytes, 0, 3);
	if (!strchr(bytes->str, '\n'))
		g_strdelimit(bytes->str, "\r", '\n');
	text->name = g_strdup(name);
	text->size = drop_unseen(bytes->str, bytes->len);
	text->next = text->data = g_string_free(bytes, false);
	return text;
}

static bool check_line_lengths(const struct text *text, GError **error)
{
	for (size_t at = 0; text->size - at > TEXT_MAX_LINE;) {
		const char *end = memrchr(text->data + at, '\n', TEXT_MAX_LINE + 1);
		unsigned line = 1;

		if (end) {
			at = end + 1 - text->data;
			continue;
		}
		while (at--)
			line += text->data[at] == '\n';
		return text_fail_at(text, line, error,
				    "the line is longer than the limit of %d MiB; split it",
				    TEXT_MAX_LINE >> 20);
	}
	return true;
}

struct text *text_open(const char *path, size_t max_bytes, GError **error)
{
	GString *bytes = g_string_new(NULL);

	if (!read_path(path, max_bytes, bytes, error) || !decode(path, bytes, error)) {
		g_string_free(bytes, true);
		return NULL;
	}
	struct text *text = text_new(path, bytes);

	if (check_line_lengths(text, error))
		return text;
	text_free(text);
	return NULL;
}

struct text *text_from_string(const char *name, const char *string)
{
	return text_new(name, g_string_new(string));
}

void text_free(struct text *text)
{
	if (!text)
		return;
	g_free(text->name);
	g_free(text->data);
	g_free(text);
}

static char *trim(char *start, char *end)
{
	while (end > start && g_ascii_isspace(end[-1]))
		end--;
	*end = 0;
	return text_skip_blanks(start);
}

char *text_next_line(struct text *text)
{
	char *start = text->next;

	if (!*start)
		return NULL;
	char *end = strchrnul(start, '\n');

	text->line++;
	text->unterminated = !*end;
	text->next = *end ? end + 1 : end;
	return trim(start, end);
}

static bool take_lines(struct text *text, text_line_taker *take, void *context, GError **error)
{
	for (char *line; (line = text_next_line(text));)
		if (!take(context, text, line, error))
			return false;
	return true;
}

/* A chunk at a time, each cut back to its last whole line. */
static bool stream_lines(int fd, struct text *text, text_line_taker *take, void *context,
			 GError **error)
{
	text->data = g_realloc(text->data, CHUNK_BYTES + 1);
	for (off_t offset = 0;; offset += (off_t)text->size) {
		ssize_t got = pread(fd, text->data, CHUNK_BYTES, offset);

		if (got <= 0)
			return !got || system_fail(text->name, error);
		const char *end =
			got < CHUNK_BYTES ? text->data + got - 1 : memrchr(text->data, '\n', got);

		if (memchr(text->data, 0, got))
			return not_text(text->name, error);
		if (!end)
			return text_fail_at(text, text->line + 1, error,
					    "the line is longer than the limit of 1 MiB");
		text->size = end + 1 - text->data;
		text->data[text->size] = 0;
		drop_unseen(text->data, text->size);
		text->next = text->data;
		if (!take_lines(text, take, context, error))
			return false;
	}
}

/* Only a long file that begins as a program writes it is streamed; the rest get the full care. */
static int open_for_streaming(const char *path)
{
	struct stat status;
	signed char first = 0;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size <= CHUNK_BYTES)
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && (read(fd, &first, 1) != 1 || first <= 0)) {
		close(fd);
		return -1;
	}
	return fd;
}

bool text_each_line(const char *path, text_line_taker *take, void *context, GError **error)
{
	int fd = open_for_streaming(path);
	struct text *text =
		fd < 0 ? text_open(path, TEXT_TOPOLOGY_BYTES, error) : text_from_string(path, "");
	bool good = fd < 0 ? text && take_lines(text, take, context, error)
			   : stream_lines(fd, text, take, context, error);

	if (fd >= 0)
		close(fd);
	text_free(text);
	return good;
}

char *text_strip_comment(char *line)
{
	char *end = line;

	for (bool quoted = false; *end && (quoted || *end != '#'); end++)
		quoted ^= *end == '"';
	return trim(line, end);
}

char *text_next_statement(struct text *text)
{
	for (char *line; (line = text_next_line(text));) {
		line = text_strip_comment(line);
		if (*line)
			return line;
	}
	return NULL;
}

G_GNUC_PRINTF(4, 0)
static void fail_with(const struct text *text, unsigned line, GError **error, const char *format,
		      va_list arguments)
{
	g_autofree char *message = g_strdup_vprintf(format, arguments);

	if (line)
		error_fail(error, "%s:%u: %s", text->name, line, message);
	else
		error_fail(error, "%s: %s", text->name, message);
}

bool text_fail(const struct text *text, GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail_with(text, text->line, error, format, arguments);
	va_end(arguments);
	return false;
}

bool text_fail_at(const struct text *text, unsigned line, GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fail_with(text, line, error, format, arguments);
	va_end(arguments);
	return false;
}

bool text_pass_over(struct text *text, GError **error)
{
	return ++text->passed_over <= TEXT_MAX_PASSED_OVER ||
	       text_fail(text, error,
			 "past the limit of %d lines that make no sense; is it the right file?",
			 TEXT_MAX_PASSED_OVER);
}

struct text_shown text_shown(const char *value)
{
	struct text_shown shown = { "" };
	char *out = shown.text;
	size_t i = 0;

	for (; value[i] && i < SHOWN_BYTES; i++)
		if (g_ascii_isprint(value[i]) || value[i] == '\t')
			*out++ = (char)(value[i] == '\t' ? ' ' : value[i]);
		else
			out += g_snprintf(out, 5, "\\x%02x", (unsigned char)value[i]);
	g_strlcpy(out, value[i] ? "..." : "", 4);
	return shown;
}
