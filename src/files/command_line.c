/* OpenSM's flags. As there, a long one may have a single dash and may be shortened. */
#include <getopt.h>

#include "files/config.h"
#include "files/config_files.h"
#include "files/option_table.h"

/* What getopt returns for the flags that have no letter. */
enum { FLAG_VERSION = 256, FLAG_OPTION, FLAG_ROWS };

static const struct own_flag {
	int code;
	const char *name, *argument, *help;
} own_flags[] = {
	{ 'F', "config", "FILE",
	  "Read this opensm.conf or opafm.xml, not /etc/opensm/opensm.conf." },
	{ 'c', "create-config", "FILE", "Write the options in force to FILE, and exit." },
	{ FLAG_OPTION, "option", "NAME=VALUE", "Set any option of opensm.conf." },
	{ 'o', "once", NULL, "Bring the subnet up, and exit." },
	{ 'J', "pidfile", "FILE", "Write the process ID to FILE." },
	{ 'v', "verbose", NULL, "Log more; may be repeated." },
	{ 'V', "V", NULL, "Log everything." },
	{ 'd', "debug", "N",
	  "0 ignores other managers, 1 routes on one thread, 3 serves no multicast." },
	{ 'h', "help", NULL, "Show this." },
	{ FLAG_VERSION, "version", NULL, "Show the version." },
};

static int code_of(const struct option_row *row)
{
	return row->letter ? row->letter : FLAG_ROWS + (int)(row - option_rows);
}

static void declare(GArray *longs, GString *letters, int code, const char *name, bool has_argument)
{
	struct option flag = { name, has_argument ? required_argument : no_argument, NULL, code };

	g_array_append_val(longs, flag);
	if (code < FLAG_VERSION)
		g_string_append_printf(letters, "%c%s", code, has_argument ? ":" : "");
}

static bool add_setting(struct command_line *line, const struct option_row *row, const char *value,
			bool in_hex, GError **error)
{
	bool bare = in_hex && g_ascii_strncasecmp(value, "0x", 2);
	struct option_setting setting = { row, g_strconcat(bare ? "0x" : "", value, NULL) };
	struct options trial = default_options;

	g_array_append_val(line->settings, setting);
	if (row->type == OPTION_KEY)
		memset((char *)value, 'x', strlen(value));
	return option_set(&trial, row, setting.value, error);
}

static bool take_assignment(struct command_line *line, const char *assignment, GError **error)
{
	const char *sign = strchr(assignment, '=');
	g_autofree char *name = sign ? g_strndup(assignment, sign - assignment) : NULL;
	const struct option_row *row = name ? option_find(name) : NULL;

	if (!name)
		return error_fail(error, "--option takes NAME=VALUE");
	if (!row)
		return error_fail(error, "there is no option \"%s\"; docs/options.md lists them",
				  text_shown(name).text);
	return add_setting(line, row, sign + 1, false, error);
}

static bool take_debug(struct command_line *line, const char *word, GError **error)
{
	static const char *const modes[] = { "ignore_other_sm", "single_thread", "force_log_flush",
					     "disable_multicast" };
	uint64_t mode;

	if (!config_parse_number(word, UINT8_MAX, &mode))
		return error_fail(error, "-d takes a number, not \"%s\"", text_shown(word).text);
	return mode >= G_N_ELEMENTS(modes) ||
	       add_setting(line, option_find(modes[mode]), "TRUE", false, error);
}

static bool take_flag(struct command_line *line, int code, const char *argument, GError **error)
{
	option_each_row(row)
		if (row->flag && code_of(row) == code)
			return add_setting(line, row, row->flag_value ? row->flag_value : argument,
					   row->flag_in_hex, error);
	switch (code) {
	case FLAG_OPTION:
		return take_assignment(line, argument, error);
	case 'd':
		return take_debug(line, argument, error);
	case 'V':
		return add_setting(line, option_find("log_flags"), "0xff", false, error);
	case 'v':
		g_array_set_size(line->settings, line->settings->len + 1);
		break;
	case 'F':
		line->config_file = argument;
		break;
	case 'c':
		line->create_config = argument;
		break;
	case 'J':
		line->pid_file = argument;
		break;
	default:
		line->once |= code == 'o';
		line->help |= code == 'h';
		line->version |= code == FLAG_VERSION;
	}
	return true;
}

/* Only the flag itself is shown, since what clings to it could be a key. */
static bool refuse_flag(const char *word, bool lacks_value, GError **error)
{
	g_autofree char *flag = g_strndup(word, strcspn(word, "=0123456789"));

	return error_fail(error,
			  lacks_value ? "%s needs a value; see --help"
				      : "%s is not a flag, or is short for several; see --help",
			  text_shown(flag).text);
}

static bool take_flags(struct command_line *line, int argc, char **argv, GError **error)
{
	g_autoptr(GArray) longs = g_array_new(true, true, sizeof(struct option));
	g_autoptr(GString) letters = g_string_new("+:");

	for (size_t i = 0; i < G_N_ELEMENTS(own_flags); i++)
		declare(longs, letters, own_flags[i].code, own_flags[i].name,
			own_flags[i].argument);
	option_each_row(row)
		if (row->flag)
			declare(longs, letters, code_of(row), row->flag, !row->flag_value);
	optind = 0;
	for (int at = 1;; at = optind) {
		int code = getopt_long_only(argc, argv, letters->str, (struct option *)longs->data,
					    NULL);

		if (code == -1)
			return optind >= argc ||
			       error_fail(error, "argument %d follows no flag; see --help", optind);
		if (code == '?' || code == ':')
			return refuse_flag(argv[at], code == ':', error);
		if (!take_flag(line, code, optarg, error))
			return false;
	}
}

static void clear_setting(void *setting)
{
	g_free(((struct option_setting *)setting)->value);
}

struct command_line *command_line_parse(int argc, char **argv, GError **error)
{
	struct command_line *line = g_new0(struct command_line, 1);

	line->settings = g_array_new(false, true, sizeof(struct option_setting));
	line->seen = g_hash_table_new(NULL, NULL);
	g_array_set_clear_func(line->settings, clear_setting);
	if (take_flags(line, argc, argv, error))
		return line;
	command_line_free(line);
	return NULL;
}

void command_line_free(struct command_line *line)
{
	if (!line)
		return;
	g_array_unref(line->settings);
	g_hash_table_unref(line->seen);
	g_free(line);
}

static void clear_flag(void *flag)
{
	g_free(((struct flag *)flag)->help);
}

static void add_option_flags(GArray *flags, bool needed)
{
	option_each_row(row) {
		if (!row->flag || option_works(row) != needed || row->alias)
			continue;
		bool negates = needed && !g_strcmp0(row->flag_value, "FALSE");
		struct flag flag = {
			row->letter, row->flag, row->flag_value ? NULL : "VALUE",
			g_strconcat(negates ? "Turns this off: " : "", row->help, NULL), needed
		};

		g_array_append_val(flags, flag);
	}
}

GArray *command_line_flags(void)
{
	GArray *flags = g_array_new(false, false, sizeof(struct flag));

	g_array_set_clear_func(flags, clear_flag);
	for (const struct own_flag *own = own_flags; own < own_flags + G_N_ELEMENTS(own_flags);
	     own++) {
		struct flag flag = { (char)(own->code < FLAG_VERSION ? own->code : 0), own->name,
				     own->argument, g_strdup(own->help), true };

		g_array_append_val(flags, flag);
	}
	add_option_flags(flags, true);
	add_option_flags(flags, false);
	return flags;
}

char *command_line_help(void)
{
	GString *out = g_string_new("Usage: weftd [FLAG]...\nManages an InfiniBand or Omni-Path "
				    "subnet. It takes OpenSM's flags and files.\n\n");
	g_autoptr(GArray) flags = command_line_flags();

	for (unsigned i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (!flag->needed) {
			g_string_append_printf(out, "%s  --%s: %s\n",
					       flag[-1].needed ? "\nAccepted, and not needed:\n"
							       : "",
					       flag->name, flag->help);
			continue;
		}
		g_string_append(out, "  ");
		if (flag->letter)
			g_string_append_printf(out, "-%c, ", flag->letter);
		g_string_append_printf(out, "--%s%s%s\n        %s\n", flag->name,
				       flag->argument ? " " : "",
				       flag->argument ? flag->argument : "", flag->help);
	}
	return g_string_free(out, false);
}
