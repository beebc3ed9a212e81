/* A small XML file as a tree of elements. Attributes are dropped, and a DOCTYPE is refused. */
#pragma once

#include "files/text.h"

struct element {
	char *name;
	char *text; /* trimmed; empty if it has none */
	unsigned line;
	bool used; /* for the reader, to find what it has not understood */
	struct element *child, *next;
};

struct element *xml_tree_read(struct text *text, GError **error);
void xml_tree_free(struct element *root);

/* The last one at a path such as "Sm/Multicast", or NULL. Marks all of them used. */
struct element *element_find(struct element *parent, const char *path);

void element_use_all(struct element *element);

/* A NULL parent has no children. */
#define element_each_child(name, parent)                                        \
	for (struct element * (name) = (parent) ? (parent)->child : NULL; name; \
	     (name) = (name)->next)

static inline bool element_is(const struct element *element, const char *name)
{
	return !strcmp(element->name, name);
}
