#include "files/xml_tree.h"

#include <expat.h>

enum { MAX_DEPTH = 16, MAX_ELEMENTS = 1 << 20 };

struct builder {
	XML_Parser parser;
	const char *fault;
	unsigned depth, count, lines_before;
	struct element **link[MAX_DEPTH + 1]; /* where the next element of each depth goes */
	struct element *open[MAX_DEPTH];
	GString *text;
};

static unsigned line_now(const struct builder *builder)
{
	return builder->lines_before + XML_GetCurrentLineNumber(builder->parser);
}

static void stop(struct builder *builder, const char *fault)
{
	builder->fault = fault;
	XML_StopParser(builder->parser, false);
}

static void on_start(void *context, const char *name, G_GNUC_UNUSED const char **attributes)
{
	struct builder *builder = context;

	if (builder->depth == MAX_DEPTH || ++builder->count > MAX_ELEMENTS) {
		stop(builder, "elements are nested more than 16 deep, or number over a million");
		return;
	}

	struct element *element = g_new0(struct element, 1);

	element->name = g_strdup(name);
	element->line = line_now(builder);
	*builder->link[builder->depth] = element;
	builder->link[builder->depth] = &element->next;
	builder->open[builder->depth++] = element;
	builder->link[builder->depth] = &element->child;
	g_string_truncate(builder->text, 0);
}

static void on_end(void *context, G_GNUC_UNUSED const char *name)
{
	struct builder *builder = context;

	if (builder->fault)
		return;
	builder->open[--builder->depth]->text = g_strdup(g_strstrip(builder->text->str));
	g_string_truncate(builder->text, 0);
}

static void on_text(void *context, const char *text, int size)
{
	g_string_append_len(((struct builder *)context)->text, text, size);
}

static void on_doctype(void *context, G_GNUC_UNUSED const char *name,
		       G_GNUC_UNUSED const char *system, G_GNUC_UNUSED const char *public,
		       G_GNUC_UNUSED int has_subset)
{
	stop(context, "a DOCTYPE has no place here; remove it");
}

struct element *xml_tree_read(struct text *text, GError **error)
{
	struct element *root = NULL;
	struct builder builder = { XML_ParserCreate("UTF-8"), .link = { &root },
				   .text = g_string_new(NULL) };
	/* A comment in an old encoding is no reason to refuse, nor a blank line before the "<?xml".
	 */
	g_autofree char *data = g_utf8_make_valid(text->data, -1);
	const char *start = text_skip_blanks(data);

	XML_SetUserData(builder.parser, &builder);
	XML_SetElementHandler(builder.parser, on_start, on_end);
	XML_SetCharacterDataHandler(builder.parser, on_text);
	XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
	for (const char *at = data; at < start; at++)
		builder.lines_before += *at == '\n';
	if (!XML_Parse(builder.parser, start, (int)strlen(start), true)) {
		text_fail_at(text, line_now(&builder), error, "not well-formed XML: %s",
			     builder.fault ? builder.fault
					   : XML_ErrorString(XML_GetErrorCode(builder.parser)));
		g_clear_pointer(&root, xml_tree_free);
	}
	XML_ParserFree(builder.parser);
	g_string_free(builder.text, true);
	return root;
}

void xml_tree_free(struct element *root)
{
	for (struct element *next; root; root = next) {
		next = root->next;
		xml_tree_free(root->child);
		g_free(root->name);
		g_free(root->text);
		g_free(root);
	}
}

struct element *element_find(struct element *parent, const char *path)
{
	size_t length = strcspn(path, "/");
	struct element *last = NULL;

	element_each_child(child, parent) {
		if (strncmp(child->name, path, length) != 0 || child->name[length])
			continue;

		struct element *found =
			path[length] ? element_find(child, path + length + 1) : child;

		child->used = true;
		last = found ? found : last;
	}
	return last;
}

void element_use_all(struct element *element)
{
	element->used = true;
	element_each_child(child, element)
		element_use_all(child);
}
