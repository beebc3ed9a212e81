/* One subcommand of `weft`. Each file in commands/ defines the one that it is named after. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

enum exit_code { EXIT_OK = 0, EXIT_FAULT = 1, EXIT_USAGE = 2 };

struct command {
	const char *name;
	const char *arguments; /* as --help shows them */
	const char *summary;
	const char *details;	     /* more for --help and the manual; may be NULL */
	const GOptionEntry *options; /* may be NULL */
	int least_arguments;
	int most_arguments; /* -1 for any number */
	/* `arguments` is what the options left, NULL-terminated. An error is printed for you. */
	enum exit_code (*run)(char **arguments, GError **error);
	/* Instead of `run`: a NULL-terminated list. */
	const struct command *const *subcommands;
	const char *choices; /* for completion: what the first argument may be; may be NULL */
};

extern const struct command command_root;
extern const GOptionEntry command_common_options[];

/* Visits every command, each before its subcommands. `path` is as in "weft sim run". */
typedef void command_visitor(const struct command *command, const char *path);
void command_each(command_visitor *visit);

/* Set by --json, which every command takes. */
extern gboolean command_wants_json;

/* Prints a report and releases it. */
void command_print_json(json_t *report);
