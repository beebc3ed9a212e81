/* `weft sim`: the commands that talk to a running simulator, and the list of them all. */
#include <errno.h>
#include <unistd.h>

#include "fabric/error.h"
#include "sim/faults.h"
#include "sim/server/protocol.h"
#include "weft/sim/attach.h"
#include "weft/sim/run.h"

static bool pack_words(struct sim_request_message *request, const char *verb, char **arguments,
		       GError **error)
{
	size_t used = 0;

	for (const char *word = verb; word; word = arguments[request->number++]) {
		if (strlen(word) >= sizeof request->text - used)
			return error_fail(error, "the arguments are longer than %zu bytes",
					  sizeof request->text);
		used += g_strlcpy(request->text + used, word, sizeof request->text - used) + 1;
	}
	return true;
}

static json_t *ask(const char *verb, char **arguments, GError **error)
{
	struct sim_request_message request = { .kind = SIM_ASK_COMMAND };
	const char *path = g_getenv(SIM_SOCKET_VARIABLE);
	struct sim_reply reply;
	int file;

	if (!pack_words(&request, verb, arguments, error))
		return NULL;
	int connection = sim_connect(path, &request, &reply, &file);

	if (connection < 0) {
		if (!path)
			error_fail(error,
				   SIM_SOCKET_VARIABLE " is not set; `weft sim run FILE` starts "
						       "a simulator and says what to set it to");
		else if (reply.text[0])
			error_fail(error, "%s", reply.text);
		else
			error_fail(error, "no simulator answers at %s: %s", path,
				   g_strerror(errno));
		return NULL;
	}
	json_error_t failure;
	json_t *answer = json_loadfd(file, 0, &failure);

	if (!answer)
		error_fail(error, "cannot read the simulator's answer: %s", failure.text);
	close(file);
	close(connection);
	return answer;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static enum exit_code run_on(char **arguments, GError **error)
{
	char **command = attach_command(arguments + 1);
	json_auto_t *found = ask("locate", (char *[]){ arguments[0], NULL }, error);

	if (!found || (!*command && !error_fail(error, "no command follows the node")))
		return EXIT_USAGE;
	const char *guid = text_of(json_object_get(found, "node"), "guid");
	const char *chosen = g_getenv("WEFT_SOCKET");
	struct attachment attachment = { g_getenv(SIM_SOCKET_VARIABLE),
					 chosen ? chosen : text_of(found, "manager_socket"),
					 g_ascii_strtoull(guid, NULL, 16) };
	g_auto(GStrv) environment = attach_environment(&attachment, error);

	if (!environment)
		return EXIT_USAGE;
	execvpe(command[0], command, environment);
	error_fail(error, "cannot run %s: %s", command[0], g_strerror(errno));
	return (enum exit_code)EXIT_NOT_STARTED;
}

static void print_counts(const char *name, json_t *counts)
{
	const char *key, *separator = " ";
	json_t *count;

	printf("%-9s", name);
	if (json_is_integer(counts))
		printf(" %" JSON_INTEGER_FORMAT, json_integer_value(counts));
	json_object_foreach(counts, key, count) {
		printf("%s%" JSON_INTEGER_FORMAT " %s", separator, json_integer_value(count), key);
		separator = ", ";
	}
	putchar('\n');
}

static enum exit_code run_status(char **arguments, GError **error)
{
	json_auto_t *report = ask("status", arguments, error);
	const char *name;
	json_t *counts;

	if (!report)
		return EXIT_USAGE;
	if (command_wants_json)
		command_print_json(json_incref(report));
	else
		json_object_foreach(report, name, counts)
			print_counts(name, counts);
	return EXIT_OK;
}

static enum exit_code run_breaches(char **arguments, GError **error)
{
	json_auto_t *report = ask("breaches", arguments, error);
	json_t *breach;
	size_t i;

	if (!report)
		return EXIT_USAGE;
	json_int_t count = json_integer_value(json_object_get(report, "count"));

	if (command_wants_json) {
		command_print_json(json_incref(report));
	} else {
		json_array_foreach(json_object_get(report, "breaches"), i, breach)
			printf("from %s: %s\n", text_of(json_object_get(breach, "sender"), "name"),
			       text_of(breach, "text"));
		printf("%" JSON_INTEGER_FORMAT " %s\n", count, count == 1 ? "breach" : "breaches");
	}
	return count ? EXIT_FAULT : EXIT_OK;
}

/* One function serves every verb: the last word of the command's name says which. */
static enum exit_code run_fault(char **arguments, GError **error)
{
	json_auto_t *answer = ask(strrchr(g_get_prgname(), ' ') + 1, arguments, error);

	if (answer && command_wants_json)
		command_print_json(json_incref(answer));
	return answer ? EXIT_OK : EXIT_USAGE;
}

static const struct command on = {
	.name = "on",
	.arguments = "NODE -- COMMAND...",
	.summary = "Run a program on a node of the running simulator",
	.least_arguments = 2,
	.most_arguments = -1,
	.run = run_on,
};

static const struct command status = {
	.name = "status",
	.summary = "Count the simulator's ports, packets and hosts",
	.run = run_status,
};

static const struct command breaches = {
	.name = "breaches",
	.summary = "List the rules of the hardware that have been broken",
	.run = run_breaches,
};

enum { OWN_COMMANDS = 4, VERB_LIMIT = 60 };

static const struct command *subcommands[OWN_COMMANDS + VERB_LIMIT + 1] = { &command_sim_run, &on,
									    &status, &breaches };

__attribute__((constructor)) static void list_verbs(void)
{
	static struct command commands[VERB_LIMIT];
	const struct sim_verb *verb;

	for (unsigned i = 0; (verb = sim_verb_at(i)); i++) {
		g_assert(i < VERB_LIMIT);
		commands[i] = (struct command){ verb->name, verb->arguments, verb->summary,
						.most_arguments = -1, .run = run_fault };
		subcommands[OWN_COMMANDS + i] = &commands[i];
	}
}

const struct command command_sim = {
	.name = "sim",
	.summary = "Simulate a fabric, run stock programs on it, and inject faults",
	.subcommands = subcommands,
};
