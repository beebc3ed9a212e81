/*
 * Topology files: ibnetdiscover's output (plain, grouped or -p), ibsim's net files,
 * opensm-subnet.lst and `opareport -o snapshot`. The form is told from the content.
 *
 * The fabric has its LIDs indexed, its cabled ports Active and `home` set. A LID that is missing or
 * not unicast is 0: fabric_fill_lids() numbers those ports.
 */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

struct fabric *topology_read(const char *path, GError **error);
struct fabric *topology_from_string(const char *string, GError **error);

/* In ibnetdiscover's form, with the home node first, which is where ibsim puts the manager. */
void topology_write(const struct fabric *fabric, FILE *stream);

/* A description as the stock tools put it in files: it cannot begin a line of its own. */
struct topology_description {
	char text[NODE_DESCRIPTION_SIZE + 1];
};
struct topology_description topology_description(const struct node *node);
