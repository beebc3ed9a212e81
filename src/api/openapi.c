/* The OpenAPI description, made from the table of routes. */
#include "api/private.h"

static const struct api_parameter list_parameters[] = {
	{ "format", "string", "json, csv or text" },
	{ "limit", "integer", "At most this many rows" },
	{ "match", "string", "Only rows that have this text in some column" },
	{ 0 },
};

static json_t *schema_of(const char *type)
{
	if (g_str_equal(type, "array"))
		return json_pack("{ss s{ss}}", "type", type, "items", "type", "string");
	return json_pack("{ss}", "type", type);
}

static void add_parameter(json_t *list, const struct api_route *route,
			  const struct api_parameter *parameter)
{
	g_autofree char *segment = g_strdup_printf("{%s}", parameter->name);
	bool in_path = strstr(route->path, segment);

	json_array_append_new(list, json_pack("{ss ss sb ss so}", "name", parameter->name, "in",
					      in_path ? "path" : "query", "required", in_path,
					      "description", parameter->help, "schema",
					      schema_of(parameter->type)));
}

static json_t *describe_parameters(const struct api_route *route)
{
	json_t *list = json_array();

	for (const struct api_parameter *each = route->parameters; each && each->name; each++)
		add_parameter(list, route, each);
	if (!route->list)
		return list;
	for (const struct api_parameter *each = list_parameters; each->name; each++)
		add_parameter(list, route, each);
	for (const struct table_column *column = route->list->columns; column->name; column++) {
		struct api_parameter filter = {
			column->name, "array", "Only rows in which it fits one of these patterns"
		};
		bool shadowed = false;

		for (const struct api_parameter *each = route->parameters; each && each->name;
		     each++)
			shadowed |= g_str_equal(each->name, column->name);
		if (!shadowed)
			add_parameter(list, route, &filter);
	}
	return list;
}

static json_t *describe_list(const struct table_shape *list)
{
	static const char *const types[] = { "string", "number", "boolean" };
	json_t *columns = json_object();

	for (const struct table_column *column = list->columns; column->name; column++)
		report_add(columns, column->name,
			   json_pack("{ss sb ss*}", "type", types[column->type], "nullable", true,
				     "description", column->help));
	return json_pack("{ss s{s{ss s{ss so}} so}}", "type", "object", "properties", list->name,
			 "type", "array", "items", "type", "object", "properties", columns,
			 "matched", schema_of("integer"));
}

static json_t *describe_body(const struct api_parameter *members)
{
	json_t *properties = json_object();

	for (; members->name; members++)
		report_add(report_add(properties, members->name, schema_of(members->type)),
			   "description", json_string(members->help));
	return json_pack("{s{s{s{ss sb so}}}}", "content", "application/json", "schema", "type",
			 "object", "additionalProperties", false, "properties", properties);
}

static json_t *describe_route(const struct api_route *route)
{
	json_t *schema = route->type   ? schema_of("string")
			 : route->list ? describe_list(route->list)
				       : schema_of("object");

	return json_pack("{ss so so* so* s{s{ss s{s{so}}} s{ss}}}", "summary", route->summary,
			 "parameters", describe_parameters(route), "requestBody",
			 route->body ? describe_body(route->body) : NULL, "security",
			 route->traits & API_PUBLIC ? json_array() : NULL, "responses", "200",
			 "description", "The answer", "content",
			 route->type ? route->type : "application/json", "schema", schema,
			 "default", "$ref", "#/components/responses/error");
}

static bool answer_description(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	json_t *paths = json_object();

	for (unsigned i = 0; i < call->api->routes->len; i++) {
		const struct api_route *route =
			g_array_index(call->api->routes, struct served_route, i).route;
		g_autofree char *method = g_ascii_strdown(route->method, -1);
		json_t *path = json_object_get(paths, route->path);

		report_add(path ? path : report_add(paths, route->path, json_object()), method,
			   describe_route(route));
	}
	json_t *refusal = json_pack("{ss s{s{s{ss s{so}}}}}", "description", "Why it was refused",
				    "content", "application/json", "schema", "type", "object",
				    "properties", "error", schema_of("string"));
	json_t *schemes = json_pack("{s{ss ss} s{ss ss}}", "bearer", "type", "http", "scheme",
				    "bearer", "basic", "type", "http", "scheme", "basic");

	call->json = json_pack("{ss s{ss ss} s[{s[]} {s[]}] so s{so s{so}}}", "openapi", "3.0.3",
			       "info", "title", "Weft", "version", WEFT_VERSION, "security",
			       "bearer", "basic", "paths", paths, "components", "securitySchemes",
			       schemes, "responses", "error", refusal);
	return true;
}

const struct api_route openapi_routes[] = {
	{ "GET", "/api/v1/openapi.json", "This description", answer_description,
	  API_EARLY | API_CACHED },
	{ 0 },
};
