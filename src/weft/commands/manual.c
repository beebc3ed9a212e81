/* The man pages, made from the tables of commands and options. */
#include "files/config.h"
#include "files/option_table.h"
#include "weft/command.h"

static const char weft_ending[] =
	".SH ARGUMENTS\nNODE is a GUID, a LID, a description or a mapped name.\n"
	".SH EXIT STATUS\n0 for success, 1 if a fault was found, 2 for bad input or usage.\n"
	".SH ENVIRONMENT\n"
	".TP\n.B WEFT_SOCKET\nThe manager's control socket, in place of the one in /run/weft.\n"
	".TP\n.B WEFT_URL\nReach the manager over TCP instead, as https://HOST:PORT.\n"
	".TP\n.B WEFT_TOKEN_FILE\nHolds the token to give it.\n"
	".TP\n.B WEFT_SIM\nThe socket of a running simulator.\n"
	".SH SEE ALSO\n.BR weftd (8)\n";

static const char weftd_ending[] =
	".SH SIGNALS\n"
	".TP\n.B SIGHUP\nReload the configuration and read the whole fabric again.\n"
	".TP\n.B SIGUSR1\nReopen the log.\n"
	".SH ENVIRONMENT\n"
	".TP\n.B OSM_CACHE_DIR\nWhere state is kept, in place of /var/cache/opensm.\n"
	".TP\n.B WEFT_SOCKET\nThe control socket, in place of /run/weft/GUID.sock.\n"
	".SH SEE ALSO\n.BR weft (1)\n";

/* Words in backquotes become bold. */
static void put_text(const char *text)
{
	bool bold = false;

	for (const char *at = text; at && *at; at++) {
		if ((at == text || at[-1] == '\n') && strchr(".'", *at))
			fputs("\\&", stdout);
		if (*at == '`')
			fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
		else if (*at == '\\' || *at == '-')
			fputs(*at == '-' ? "\\-" : "\\e", stdout);
		else
			putchar(*at);
	}
}

static void put_line(const char *text)
{
	put_text(text);
	putchar('\n');
}

static void put_flag(char letter, const char *name, const char *argument, const char *help)
{
	g_autofree char *brief = letter ? g_strdup_printf("`-%c`, ", letter) : g_strdup("");
	g_autofree char *title =
		g_strdup_printf("%s`--%s` %s", brief, name, argument ? argument : "");

	puts(".TP");
	put_line(g_strchomp(title));
	put_line(help);
}

static void put_options(const GOptionEntry *options)
{
	for (; options && options->long_name; options++)
		if (!(options->flags & G_OPTION_FLAG_HIDDEN))
			put_flag(options->short_name, options->long_name, options->arg_description,
				 options->description);
}

static void put_command(const struct command *command, const char *path)
{
	if (command->subcommands)
		return;
	g_autofree char *usage = g_strjoin(" ", path, command->arguments, NULL);

	fputs(".SS ", stdout);
	put_line(usage);
	put_text(command->summary);
	puts(".");
	if (command->details)
		put_line(command->details);
	put_options(command->options);
}

static void put_head(const char *name, int section, const char *summary, const char *usage)
{
	g_autofree char *title = g_ascii_strup(name, -1);

	printf(".TH %s %d \"\" \"Weft " WEFT_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n"
	       ".SH SYNOPSIS\n.B %s\n%s\n.SH OPTIONS\n",
	       title, section, name, summary, name, usage);
}

static void put_weft(void)
{
	put_head("weft", 1, command_root.summary, "COMMAND [OPTION...] [ARGUMENT...]");
	put_options(command_common_options);
	puts(".SH COMMANDS");
	command_each(put_command);
	fputs(weft_ending, stdout);
}

static void put_setting(const struct option_row *row)
{
	g_autofree char *values = option_values(row);

	printf(".TP\n.B %s\n", row->name);
	put_line(row->help);
	fputs("Takes: ", stdout);
	put_line(values);
}

static void put_weftd(void)
{
	g_autoptr(GArray) flags = command_line_flags();
	const char *heading = NULL;

	put_head("weftd", 8, "manage an InfiniBand or Omni\\-Path subnet", "[FLAG...]");
	for (unsigned i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);
		g_autofree char *help = g_strconcat(
			flag->needed ? "" : "Accepted, and not needed: ", flag->help, NULL);

		put_flag(flag->letter, flag->name, flag->argument, help);
	}
	puts(".SH CONFIGURATION\nThese go in /etc/opensm/opensm.conf, or after \\-\\-option.");
	option_each_row(row) {
		heading = row->type == OPTION_HEADING ? row->help : heading;
		if (!option_works(row))
			continue;
		if (heading)
			printf(".SS %s\n", g_steal_pointer(&heading));
		put_setting(row);
	}
	fputs(weftd_ending, stdout);
}

static enum exit_code run(char **arguments, GError **error)
{
	if (!arguments[0] || g_str_equal(arguments[0], "weft"))
		put_weft();
	else if (g_str_equal(arguments[0], "weftd"))
		put_weftd();
	else
		error_fail(error, "there are manuals of weft and of weftd");
	return *error ? EXIT_USAGE : EXIT_OK;
}

const struct command command_manual = {
	.name = "manual",
	.arguments = "[weft|weftd]",
	.summary = "Write a man page",
	.details = "To read it: weft manual | man -l -",
	.choices = "weft weftd",
	.most_arguments = 1,
	.run = run,
};
