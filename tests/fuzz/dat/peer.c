/*
 * What a peer sends to the DAT provider. An input is a byte that chooses the side, and then
 * headers. The peer may reach one region. ASan guards its ends, and another region must stay as it
 * is.
 */
#include "fuzz/fuzz.h"
#include "link.h"

enum { REGION_BYTES = 1024, QUALIFIER = 5000, EVENTS = 256, FILLING = 0xa5 };
enum { PASSIVE = 1, NO_GREETING = 2 };

struct memory {
	char *bytes;
	DAT_LMR_CONTEXT local;
	DAT_RMR_CONTEXT remote;
};

static struct adapter *adapter;
static DAT_PZ_HANDLE zone;
static DAT_EVD_HANDLE events;
static struct memory shared, guarded;

#define MUST(call) g_assert((call) == DAT_SUCCESS)

static struct memory memory_new(DAT_MEM_PRIV_FLAGS rights)
{
	struct memory memory = { g_malloc0(REGION_BYTES) };
	DAT_LMR_HANDLE handle;
	DAT_VLEN length;
	DAT_VADDR address;

	MUST(dapl_lmr_create(adapter, DAT_MEM_TYPE_VIRTUAL,
			     (DAT_REGION_DESCRIPTION){ .for_va = memory.bytes }, REGION_BYTES, zone,
			     rights, DAT_VA_TYPE_VA, &handle, &memory.local, &memory.remote,
			     &length, &address));
	return memory;
}

static void start(void)
{
	DAT_EVD_HANDLE async = NULL;
	DAT_PSP_HANDLE service;

	MUST(dapl_ia_open("fuzz", EVENTS, &async, (DAT_IA_HANDLE *)&adapter));
	MUST(dapl_pz_create(adapter, &zone));
	MUST(dapl_evd_create(adapter, EVENTS, NULL,
			     DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG,
			     &events));
	MUST(dapl_psp_create(adapter, QUALIFIER, events, DAT_PSP_CONSUMER_FLAG, &service));
	shared = memory_new(DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC);
	guarded = memory_new(DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
}

static void deliver(struct header header, const struct greeting *greeting)
{
	size_t length = header.flags & FLAG_BULK ? 0 : MIN(header.length, 2 * REGION_BYTES);
	g_autofree char *packet =
		memset(g_malloc(sizeof header + length), FILLING, sizeof header + length);

	memcpy(packet + sizeof header, greeting, MIN(length, sizeof *greeting));
	header_swap(&header);
	memcpy(packet, &header, sizeof header);
	adapter_lock(adapter);
	if (the_link.owner)
		connection_handlers.packet(the_link.owner, packet, header_size(&header) + length);
	if (the_link.expected) {
		memset(g_steal_pointer(&the_link.expected), FILLING, the_link.expected_size);
		connection_handlers.bulk(the_link.owner, the_link.expected_size);
	}
	adapter_leave(&adapter);
}

static void begin(DAT_EP_HANDLE endpoint, bool passive)
{
	struct sockaddr_in peer = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };

	if (!passive)
		MUST(dapl_ep_connect(endpoint, (DAT_IA_ADDRESS_PTR)&peer, QUALIFIER,
				     DAT_TIMEOUT_INFINITE, 0, NULL, 0, 0));
	adapter_lock(adapter);
	if (passive)
		the_link.owner = connection_handlers.arrived(adapter, &the_link);
	connection_handlers.up(the_link.owner);
	adapter_leave(&adapter);
}

/* What a program does: accepts, and once connected asks for things that the peer must answer. */
static void react(DAT_EP_HANDLE endpoint)
{
	DAT_LMR_TRIPLET tail = { (uintptr_t)shared.bytes + REGION_BYTES - 64, 64, shared.local };
	DAT_RMR_TRIPLET far = { 0, 64, 1 };
	DAT_EVENT event;

	while (dapl_evd_dequeue(events, &event) == DAT_SUCCESS)
		if (event.event_number == DAT_CONNECTION_REQUEST_EVENT) {
			dapl_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, endpoint,
				       0, NULL);
		} else if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
			dapl_ep_post_recv(endpoint, 1, &tail, (DAT_DTO_COOKIE){ 0 }, 0);
			dapl_ep_post_rdma_read(endpoint, 1, &tail, (DAT_DTO_COOKIE){ 0 }, &far, 0);
			dapl_ep_post_rdma_write(endpoint, 1, &tail, (DAT_DTO_COOKIE){ 0 }, &far, 0);
		}
}

static void run(const struct target *target G_GNUC_UNUSED, const uint8_t *data, size_t size)
{
	static const char zeros[REGION_BYTES];
	struct greeting greeting = { htole32(PROTOCOL_VERSION), .bulk = true,
				     .qualifier = htole64(QUALIFIER) };
	DAT_EP_HANDLE endpoint;
	struct header header;

	if (!size)
		return;
	if (!adapter)
		start();
	MUST(dapl_ep_create(adapter, zone, events, events, events, NULL, &endpoint));
	begin(endpoint, data[0] & PASSIVE);
	if (!(data[0] & NO_GREETING))
		deliver((struct header){ data[0] & PASSIVE ? PACKET_CONNECT : PACKET_ACCEPT,
					 .length = sizeof greeting },
			&greeting);
	for (size_t at = 1; react(endpoint), at + sizeof header <= size; at += sizeof header) {
		memcpy(&header, data + at, sizeof header);
		const struct memory *memory = header.key & 1 ? &guarded : &shared;

		header.key = (memory->remote ?: memory->local) ^ header.key >> 1;
		header.address += (uintptr_t)memory->bytes;
		greeting.private_size = htole16(header.value);
		deliver(header, &greeting);
	}
	adapter_lock(adapter);
	if (the_link.owner)
		connection_handlers.down(the_link.owner, -ECONNRESET);
	adapter_leave(&adapter);
	react(endpoint);
	MUST(dapl_ep_free(endpoint));
	g_assert(!memcmp(guarded.bytes, zeros, sizeof zeros));
}

static void sow(const struct target *target G_GNUC_UNUSED)
{
	static const struct header headers[] = {
		{ PACKET_ACKNOWLEDGE },
		{ PACKET_SEND, .length = 32, .remaining = 32 },
		{ PACKET_SEND, FLAG_BULK, .length = 32 },
		{ PACKET_WRITE, FLAG_ACKNOWLEDGE, .length = 24, .address = REGION_BYTES - 24 },
		{ PACKET_READ, .address = 24, .value = REGION_BYTES - 24 },
		{ PACKET_FETCH_ADD, .length = 16, .address = REGION_BYTES - 8 },
		{ PACKET_ANSWER, .length = 64 },
		{ PACKET_WRITE, FLAG_BULK | FLAG_IMMEDIATE, .length = 100 },
		{ PACKET_GOODBYE },
		{ PACKET_CLOSE, .reason = CLOSE_ACCESS, .value = 2 },
	};
	uint8_t input[1 + sizeof headers];

	memcpy(input + 1, headers, sizeof headers);
	for (input[0] = 0; input[0] <= (PASSIVE | NO_GREETING); input[0]++)
		for (size_t count = 1; count <= G_N_ELEMENTS(headers); count++)
			fuzz_seed(input, 1 + count * sizeof *headers);
}

const struct target dat_targets[] = { { "dat-peer", run, sow }, { 0 } };
