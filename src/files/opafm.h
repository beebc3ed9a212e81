/* What the parts of the reader of opafm.xml share. */
#pragma once

#include "files/config_files.h"
#include "files/xml_tree.h"

struct opafm {
	struct policy *policy;
	struct text *text;
	GPtrArray *notes;
	GError **error;
	struct element *scopes[2]; /* <Common>, then the <Fm> that is ours and prevails */
	GHashTable *applications, *device_groups, *qos_groups; /* name to element */
	GHashTable *built_groups;			       /* element to struct port_group */
	size_t included; /* entries copied from group to group */
};

#define OPAFM_QOS_ELEMENTS \
	"BaseSL MulticastSL Bandwidth HighPriority PktLifeTimeMult PreemptRank HoqLife FlowControlDisable"

#define opafm_fail(file, element, ...) \
	text_fail_at((file)->text, (element)->line, (file)->error, __VA_ARGS__)

/* These leave `value` alone if the element is NULL. */
bool opafm_number(struct opafm *file, const struct element *element, uint64_t least, uint64_t most,
		  uint64_t *value);
bool opafm_byte(struct opafm *file, const struct element *element, unsigned least, unsigned most,
		uint8_t *value);
bool opafm_switch(struct opafm *file, const struct element *element, bool *value);

/* As codes. A time such as "8ms" is rounded up. "Unlimited" is QOS_UNSET. */
bool opafm_time(struct opafm *file, const struct element *element, uint8_t *code);
bool opafm_mtu(struct opafm *file, const struct element *element, uint8_t *code);
bool opafm_rate(struct opafm *file, const struct element *element, uint8_t *code);

/* Two 64-bit halves with a colon between. */
bool opafm_parse_mgid(char *word, uint8_t mgid[16]);

/* Refuses any child that is in neither list, and a second one from `single`. Blanks part the names.
 */
bool opafm_check_children(struct opafm *file, const struct element *element, const char *single,
			  const char *repeated);

/* Every <item> in every <section>, of both scopes. NULL if a section holds anything else. */
GPtrArray *opafm_items(struct opafm *file, const char *section, const char *item);

/* The definition that an element's text names, or NULL with an error. */
struct element *opafm_lookup(struct opafm *file, GHashTable *definitions,
			     const struct element *name);

/* The last that is given, in <Shared> or <Sm> of either scope, or NULL. */
struct element *opafm_setting(struct opafm *file, const char *path);

bool opafm_read_definitions(struct opafm *file);
const struct port_group *opafm_device_group(struct opafm *file, const struct element *name);
bool opafm_include(struct opafm *file, const struct element *name, struct port_group *group,
		   const struct port_group *other);
bool opafm_add_applications(struct opafm *file, struct element *definition,
			    struct virtual_fabric *fabric);

bool opafm_read_fabrics(struct opafm *file);
bool opafm_read_multicast(struct opafm *file);
bool opafm_read_routing(struct opafm *file);
bool opafm_read_executive(struct opafm *file);
