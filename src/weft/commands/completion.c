/* Completion for bash, made from the tables of commands and options. */
#include "files/config.h"
#include "files/option_table.h"
#include "weft/command.h"

static void put_options(const GOptionEntry *options)
{
	for (; options && options->long_name; options++)
		printf(" --%s", options->long_name);
}

static void put_command(const struct command *command, const char *path)
{
	printf("\t'%s') words='%s", path, command->choices ? command->choices : "");
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		printf(" %s", (*each)->name);
	printf("' flags='--help");
	put_options(command->options);
	put_options(command->subcommands ? NULL : command_common_options);
	puts("' ;;");
}

static void put_weft(void)
{
	puts("_weft_words() {\n\tcase $1 in");
	command_each(put_command);
	puts("\t*) return 1 ;;\n"
	     "\tesac\n"
	     "}\n\n"
	     "_weft() {\n"
	     "\tlocal command=weft current=${COMP_WORDS[COMP_CWORD]} word words flags\n"
	     "\t_weft_words weft\n"
	     "\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
	     "\t\tif _weft_words \"$command $word\"; then command=\"$command $word\"; else words=; fi\n"
	     "\tdone\n"
	     "\t[[ $current != -* ]] || words=$flags\n"
	     "\tread -ra COMPREPLY -d '' < <(compgen -W \"$words\" -- \"$current\") || true\n"
	     "}\n"
	     "complete -o default -F _weft weft\n");
}

static void put_weftd(void)
{
	g_autoptr(GArray) flags = command_line_flags();

	printf("_weftd() {\n\tlocal current=${COMP_WORDS[COMP_CWORD]} words=\n"
	       "\t[[ $current != -* ]] || words='");
	for (unsigned i = 0; i < flags->len; i++)
		if (g_array_index(flags, struct flag, i).needed)
			printf(" --%s", g_array_index(flags, struct flag, i).name);
	printf("'\n\t[[ ${COMP_WORDS[COMP_CWORD-1]} != --option ]] || words='");
	option_each_row(row)
		if (option_works(row))
			printf(" %s", row->name);
	puts("'\n\tread -ra COMPREPLY -d '' < <(compgen -W \"$words\" -- \"$current\") || true\n"
	     "}\n"
	     "complete -o default -F _weftd weftd");
}

static enum exit_code run(char **arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	put_weft();
	put_weftd();
	return EXIT_OK;
}

const struct command command_completion = {
	.name = "completion",
	.summary = "Write bash's completion for weft and weftd",
	.details = "To use it now: source <(weft completion)",
	.run = run,
};
