/* The whole policy, from OpenSM's flags, opensm.conf and the files that they name. */
#pragma once

#include "fabric/policy.h"

/* Flags that are no option are fields here; the others prevail over the file at every load. */
struct command_line {
	bool help, version, once;
	const char *config_file;   /* -F; NULL for the usual place, where it may be missing */
	const char *create_config; /* -c */
	const char *pid_file;	   /* -J */
	GArray *settings;
	GHashTable *seen; /* files that were optional until a load found them */
};

/* Writes over any key in argv, since every user can read that. */
struct command_line *command_line_parse(int argc, char **argv, GError **error);
void command_line_free(struct command_line *line);
char *command_line_help(void);

struct flag {
	char letter; /* or 0 */
	const char *name, *argument;
	char *help; /* if it is not `needed`, the reason */
	bool needed;
};

/* Every flag, those that are needed first. Unref the array. */
GArray *command_line_flags(void);

/*
 * At start and on SIGHUP. NULL if anything is wrong: the caller exits 2, or keeps its last policy.
 * What deserves a warning in the log is added to `notes`, as strings for g_free().
 *
 * The dialect is not known at start: load for DIALECT_IB, and load again if the port turns out to
 * be Omni-Path's, which brings in opafm.xml and virtual fabrics.
 */
struct policy *config_load(const struct command_line *line, enum dialect dialect, GPtrArray *notes,
			   GError **error);

/* For -c: the options as they would be loaded, in a file that only its owner can read. */
bool config_create(const struct command_line *line, GError **error);
