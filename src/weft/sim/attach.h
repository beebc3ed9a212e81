/* Putting a program on a simulated node. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct attachment {
	const char *socket, *manager_socket;
	uint64_t node_guid;
	bool is_manager; /* its state is private, whatever the environment says */
};

/* The preload library: beside the program in a build tree, or where it was installed. */
char *attach_find_preload(GError **error);

/* This process's environment, with all that the program needs. */
char **attach_environment(const struct attachment *attachment, GError **error);

/* The words of a command, past the `--` that the option parser sometimes leaves. */
static inline char **attach_command(char **words)
{
	return words + (*words && g_str_equal(*words, "--"));
}

/* As a shell would exit if it could not start a command. */
enum { EXIT_NOT_STARTED = 127 };
