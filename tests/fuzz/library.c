/*
 * Replies to the opamgt library. A server on this machine gets each from a real administrator, and
 * spoils its frame as the input says.
 */
#include "opamgt/abi.h"

#include <netinet/in.h>
#include <unistd.h>

#include "fuzz.h"
#include "site.h"
#include "wire/executive.h"

enum { CALL_BYTES = 1, EDIT_BYTES = 3, LONGEST_FRAME = 1 << 14 };

static struct site site;
static struct omgt_port *port;
static GMutex input_lock;
static GByteArray *edits; /* an offset of two bytes and a value each; a large offset is a length */

static void keep_reply(void *frame, const struct mad_address *to G_GNUC_UNUSED,
		       const uint8_t *reply, size_t length)
{
	g_byte_array_append(frame, reply, MIN(length, LONGEST_FRAME));
}

static void spoil(GByteArray *frame)
{
	g_mutex_lock(&input_lock);
	executive_begin(frame->data, frame->len - EXECUTIVE_HEADER_SIZE, 0);
	for (size_t at = 0; at + EDIT_BYTES <= edits->len; at += EDIT_BYTES) {
		size_t offset = wire_load(edits->data + at, 2);

		if (offset < 0xf000) {
			frame->data[offset % frame->len] = edits->data[at + 2];
			continue;
		}
		g_byte_array_set_size(frame,
				      MIN(frame->len, EXECUTIVE_HEADER_SIZE + offset % 0x1000));
		executive_begin(frame->data, frame->len - EXECUTIVE_HEADER_SIZE, 0);
	}
	g_mutex_unlock(&input_lock);
}

/* False if the library might now wait for more, so that it must be hung up on. */
static bool answer(int fd)
{
	uint8_t asked[EXECUTIVE_HEADER_SIZE + OPA_MAD_SIZE], honest[EXECUTIVE_HEADER_SIZE * 2];
	uint8_t *mad = asked + EXECUTIVE_HEADER_SIZE;
	g_autoptr(GByteArray) frame =
		g_byte_array_set_size(g_byte_array_new(), EXECUTIVE_HEADER_SIZE);

	if (recv(fd, asked, EXECUTIVE_HEADER_SIZE, MSG_WAITALL) != EXECUTIVE_HEADER_SIZE)
		return false;
	size_t length = executive_frame_length(asked, sizeof asked) - EXECUTIVE_HEADER_SIZE;
	struct mad_packet request = { { ADMIN_OWN_LID }, mad, length };

	g_assert(recv(fd, mad, length, MSG_WAITALL) == (ssize_t)length);
	if (wire_get(mad, MAD_CLASS) == CLASS_SA)
		admin_answer(site.rig->first.admin, &request, keep_reply, frame);
	else
		pa_answer(site.pa, &request, keep_reply, frame);
	site_run(&site, MILLISECONDS);
	g_assert(frame->len >= sizeof honest);
	memcpy(honest, frame->data, sizeof honest);
	spoil(frame);
	executive_begin(honest, frame->len - EXECUTIVE_HEADER_SIZE, 0);
	return send(fd, frame->data, frame->len, 0) >= (ssize_t)sizeof honest &&
	       !memcmp(frame->data, honest, sizeof honest);
}

static void *serve(void *listener)
{
	for (int fd; (fd = accept(GPOINTER_TO_INT(listener), NULL, NULL)) >= 0; close(fd))
		while (answer(fd))
			continue;
	return NULL;
}

static void start(enum dialect dialect)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	g_assert(!bind(listener, &address, size) && !listen(listener, 8) &&
		 !getsockname(listener, &address, &size));
	site = site_new(dialect);
	site_run(&site, 12 * SECONDS);
	edits = g_byte_array_new();
	g_thread_unref(g_thread_new("server", serve, GINT_TO_POINTER(listener)));
	g_assert(!omgt_oob_connect(
		&port, &(struct omgt_oob_input){ "127.0.0.1", ntohs(address.sin_port) }, NULL));
}

/* Copying reads every byte that the caller is promised. */
static void look_at(void *records, size_t count, size_t size)
{
	g_free(g_memdup2(records, count * size));
	free(records);
}

#define SA_CALL(name, type)                                                                        \
	static void ask_##name(void)                                                               \
	{                                                                                          \
		__typeof__(type) *records = NULL;                                                  \
		int32_t count = 0;                                                                 \
                                                                                                   \
		if (!omgt_sa_get_##name##_records(port, &(omgt_sa_selector_t){ InputTypeNoInput }, \
						  &count, &records))                               \
			look_at(records, count, sizeof *records);                                  \
	}

#define PA_CALL(name, type, ...)                                                                  \
	static void ask_##name(void)                                                              \
	{                                                                                         \
		__typeof__(type) *records = NULL;                                                 \
		uint32_t count = 0;                                                               \
                                                                                                  \
		if (!omgt_pa_get_##name(port, (STL_PA_IMAGE_ID_DATA){ 0 }, ##__VA_ARGS__, &count, \
					&records))                                                \
			look_at(records, count, sizeof *records);                                 \
	}

/* One of each way in which a reply becomes a result. */
SA_CALL(node, STL_NODE_RECORD)
SA_CALL(nodedesc, STL_NODE_DESCRIPTION)
SA_CALL(portguid, uint64_t)
SA_CALL(classportinfo, STL_CLASS_PORT_INFO)
SA_CALL(fabric_info, STL_FABRICINFO_RECORD)
SA_CALL(portinfo, STL_PORTINFO_RECORD)
SA_CALL(link, STL_LINK_RECORD)
SA_CALL(sminfo, STL_SMINFO_RECORD)
SA_CALL(switchinfo, STL_SWITCHINFO_RECORD)
SA_CALL(lfdb, STL_LINEAR_FORWARDING_TABLE_RECORD)
SA_CALL(mcfdb, STL_MULTICAST_FORWARDING_TABLE_RECORD)
SA_CALL(vlarb, STL_VLARBTABLE_RECORD)
SA_CALL(pkey_table, STL_P_KEY_TABLE_RECORD)
SA_CALL(vfinfo, STL_VFINFO_RECORD)
SA_CALL(cableinfo, STL_CABLE_INFO_RECORD)
SA_CALL(service, IB_SERVICE_RECORD)
SA_CALL(ib_mcmember, IB_MCMEMBER_RECORD)
PA_CALL(group_list2, STL_PA_GROUP_LIST2)
PA_CALL(group_config, STL_PA_PM_GROUP_CFG_RSP, "All", NULL)
PA_CALL(group_focus, STL_FOCUS_PORTS_RSP, "All", STL_PA_SELECT_UTIL_HIGH, 0, 20, NULL)

static void ask_image_info(void)
{
	omgt_pa_get_image_info(port, (STL_PA_IMAGE_ID_DATA){ 0 }, &(STL_PA_IMAGE_INFO_DATA){ 0 });
}

static void ask_group_info(void)
{
	omgt_pa_get_group_info(port, (STL_PA_IMAGE_ID_DATA){ 0 }, "All", NULL,
			       &(STL_PA_PM_GROUP_INFO_DATA){ 0 });
}

static void (*const calls[])(void) = {
	ask_node,	ask_nodedesc,	 ask_portguid,	  ask_classportinfo, ask_fabric_info,
	ask_portinfo,	ask_link,	 ask_sminfo,	  ask_switchinfo,    ask_lfdb,
	ask_mcfdb,	ask_vlarb,	 ask_pkey_table,  ask_vfinfo,	     ask_cableinfo,
	ask_service,	ask_ib_mcmember, ask_group_list2, ask_group_config,  ask_group_focus,
	ask_image_info, ask_group_info,
};

static void run(const struct target *target, const uint8_t *data, size_t size)
{
	if (!port)
		start(target->dialect);
	if (size < CALL_BYTES)
		return;
	g_mutex_lock(&input_lock);
	g_byte_array_append(g_byte_array_set_size(edits, 0), data + CALL_BYTES, size - CALL_BYTES);
	g_mutex_unlock(&input_lock);
	calls[data[0] % G_N_ELEMENTS(calls)]();
}

static void sow(const struct target *target G_GNUC_UNUSED)
{
	const uint8_t stride = EXECUTIVE_HEADER_SIZE + wire_offset(SA_RECORD_WORDS) + 1;

	for (size_t call = 0; call < G_N_ELEMENTS(calls); call++) {
		fuzz_seed((uint8_t[]){ call, 0, 100, 0xff }, CALL_BYTES + EDIT_BYTES);
		fuzz_seed((uint8_t[]){ call, 0, stride, 1, 0xf0, 90, 0 },
			  CALL_BYTES + 2 * EDIT_BYTES);
	}
}

const struct target library_targets[] = {
	{ "ib-library", run, sow, .dialect = DIALECT_IB },
	{ "opa-library", run, sow, .dialect = DIALECT_OPA },
	{ 0 },
};
