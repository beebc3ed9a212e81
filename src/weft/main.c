/* Finds the subcommand, parses its options and turns its result into an exit code. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "fabric/error.h"
#include "weft/command.h"

#define COMMAND(name) extern const struct command command_##name;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &command_##name,
static const struct command *const commands[] = {
#include "commands.inc" /* NOLINT(readability-duplicate-include) */
	NULL
};

const struct command command_root = {
	.name = "weft",
	.summary = "Operate, check and simulate InfiniBand and Omni-Path fabrics",
	.subcommands = commands,
};

gboolean command_wants_json;

const GOptionEntry command_common_options[] = {
	{ "json", 0, 0, G_OPTION_ARG_NONE, &command_wants_json, "Report as JSON" },
	{ 0 },
};

static void visit_tree(const struct command *command, const char *path, command_visitor *visit)
{
	visit(command, path);
	for (const struct command *const *each = command->subcommands; each && *each; each++) {
		g_autofree char *longer = g_strjoin(" ", path, (*each)->name, NULL);

		visit_tree(*each, longer, visit);
	}
}

void command_each(command_visitor *visit)
{
	visit_tree(&command_root, command_root.name, visit);
}

void command_print_json(json_t *report)
{
	json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	putchar('\n');
	json_decref(report);
}

static void list_subcommands(FILE *to, const struct command *command, const char *path)
{
	fprintf(to, "Usage: %s COMMAND [OPTION...]\n\n%s.\n\n", path, command->summary);
	for (const struct command *const *each = command->subcommands; *each; each++)
		fprintf(to, "  %-12s %s\n", (*each)->name, (*each)->summary);
	fprintf(to, "\n`%s COMMAND --help` says more.\n", path);
}

static enum exit_code run(const struct command *command, const char *path, char **words,
			  GError **error)
{
	g_autoptr(GOptionContext) parser = g_option_context_new(command->arguments);
	g_auto(GStrv) arguments = g_strdupv(words);

	g_set_prgname(path);
	g_option_context_set_summary(parser, command->summary);
	g_option_context_set_description(parser, command->details);
	if (command->options)
		g_option_context_add_main_entries(parser, command->options, NULL);
	g_option_context_add_main_entries(parser, command_common_options, NULL);
	if (!g_option_context_parse_strv(parser, &arguments, error))
		return EXIT_USAGE;
	int count = (int)g_strv_length(arguments) - 1;

	if (count < command->least_arguments ||
	    (command->most_arguments >= 0 && count > command->most_arguments)) {
		error_fail(error, "usage: %s %s", path,
			   command->arguments ? command->arguments : "");
		return EXIT_USAGE;
	}
	return command->run(arguments + 1, error);
}

/* words[0] is the command's own name. */
static enum exit_code dispatch(const struct command *command, const char *path, char **words,
			       GError **error)
{
	if (!command->subcommands)
		return run(command, path, words, error);
	if (!words[1]) {
		list_subcommands(stderr, command, path);
		return EXIT_USAGE;
	}
	for (const struct command *const *each = command->subcommands; *each; each++)
		if (g_str_equal((*each)->name, words[1])) {
			g_autofree char *longer = g_strjoin(" ", path, words[1], NULL);

			return dispatch(*each, longer, words + 1, error);
		}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, words[1])) {
		list_subcommands(stdout, command, path);
		return EXIT_OK;
	}
	error_fail(error, "no command is called '%s'; `%s --help` lists them", words[1], path);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	/* Only the character set: numbers keep their points in every locale. */
	setlocale(LC_CTYPE, "");
	if (argc == 2 && g_str_equal(argv[1], "--version"))
		return puts("weft " WEFT_VERSION) < 0;
	enum exit_code code = dispatch(&command_root, command_root.name, argv, &error);

	if (error)
		fprintf(stderr, "weft: %s\n", error->message);
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, "weft: cannot write the output: %s\n", g_strerror(errno));
		return EXIT_USAGE;
	}
	return code;
}
