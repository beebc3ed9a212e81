/* A snapshot made from files, for the commands that answer questions offline. */
#pragma once

#include "fabric/snapshot.h"
#include "weft/command.h"

/* OpenSM's files and flags. With none of them, the policy is the default. */
struct source_settings {
	char *config, *partitions, *engines;
};

struct source_options {
	char *tables, *path_sls, *lane_maps, *names;
	struct source_settings settings;
};

extern struct source_options source_options;

/* clang-format off */
#define SOURCE_OPTION(name, letter, member, help, value) \
	{ name, letter, 0, G_OPTION_ARG_FILENAME, &source_options.member, help, value }

#define SOURCE_TABLE_OPTIONS \
	SOURCE_OPTION("tables", 0, tables, "Forwarding tables: a dump, or a folder of them", "PATH"), \
	SOURCE_OPTION("path-sl", 0, path_sls, "The SL of each path (PATH.psl)", "FILE"), \
	SOURCE_OPTION("sl2vl", 0, lane_maps, "The maps from SL to VL (PATH.slvl)", "FILE"), \
	SOURCE_OPTION("node-name-map", 0, names, "Call nodes by the names in this map", "FILE")

#define SOURCE_POLICY_OPTIONS \
	SOURCE_OPTION("config", 'F', settings.config, "The opensm.conf in force", "FILE"), \
	SOURCE_OPTION("Pconfig", 'P', settings.partitions, "The partitions in force", "FILE"), \
	SOURCE_OPTION("routing_engine", 'R', settings.engines, "The engines in force", "ENGINE")
/* clang-format on */

struct policy *source_policy(const struct source_settings *settings, enum dialect dialect,
			     GPtrArray *notes, GError **error);

/* From the options, with the node-name map. */
struct policy *source_policy_in_force(enum dialect dialect, GPtrArray *notes, GError **error);

/* Without --tables it has none, unless `route` asks for those that Weft would install. */
struct snapshot *source_read(const char *topology, bool route, GPtrArray *notes, GError **error);

/* False if an option was given that only a saved fabric takes. `how` says how to name one. */
bool source_is_live(const char *how, GError **error);
