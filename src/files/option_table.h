/* The one table behind opensm.conf, the flags, -c, --help and docs/options.md. */
#pragma once

#include "fabric/options.h"
#include "files/text.h"

enum option_type {
	OPTION_HEADING,	 /* no option: `help` is the title of the rows that follow */
	OPTION_UNNEEDED, /* accepted, with no effect: `help` says why */
	OPTION_REFUSED,	 /* a protection that Weft lacks, which stops the start if it is on */
	OPTION_SWITCH,
	OPTION_NUMBER,
	OPTION_HEX,
	OPTION_KEY, /* a secret */
	OPTION_TEXT,
	OPTION_LIMIT, /* a byte, or -1 */
	OPTION_ENFORCEMENT,
	OPTION_ARBITRATION,
	OPTION_LANE_MAP,
	OPTION_PORT_MASK,
	OPTION_DELAY,
	OPTION_DELAYS,
	OPTION_BY_SL,
	OPTION_GUIDS,
};

struct option_row {
	const char *name;
	enum option_type type;
	size_t offset, size;  /* in struct options */
	uint64_t least, most; /* of a number; `most` is 0 for all that the field holds */
	const char *help;
	char letter;
	const char *flag;
	const char *flag_value; /* what the flag sets, if it takes no argument */
	bool flag_in_hex;	/* OpenSM reads the flag's argument so even without 0x */
	bool alias;		/* another name for the row before */
	bool protects;		/* so an unknown name that is much like it must not be skipped */
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;

#define option_each_row(row)                                                                       \
	for (const struct option_row *(row) = option_rows; (row) < option_rows + option_row_count; \
	     (row)++)

/* Case is ignored. NULL if there is none. */
const struct option_row *option_find(const char *name);

static inline bool option_works(const struct option_row *row)
{
	return row->type > OPTION_REFUSED;
}

/* The error does not say where the value came from, and never shows a key. */
bool option_set(struct options *options, const struct option_row *row, const char *value,
		GError **error);

/* Appends the value as opensm.conf has it, keys too. OPTION_BY_SL gives a line for each SL. */
void option_print(const struct options *options, const struct option_row *row, GString *out);

/* What values it takes, for messages and the manual. */
char *option_values(const struct option_row *row);

/* Reads opensm.conf. The lines that have no effect are appended to `skipped`. */
bool options_read(struct options *options, struct text *text, GString *skipped, GPtrArray *notes,
		  GError **error);

/* As opensm.conf, with comments and keys. */
char *options_to_string(const struct options *options);

/* The whole of docs/options.md. */
char *options_manual(void);

/* A flag, as command_line_parse() keeps it. A NULL row is -v. */
struct option_setting {
	const struct option_row *row;
	char *value;
};
