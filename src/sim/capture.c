/* Packets as they leave their senders, in a pcap file of the kind that ibdump writes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "fabric/error.h"
#include "mad/memory.h"
#include "sim/core.h"
#include "wire/datagram.h"

enum {
	PCAP_LINK_ERF = 197,
	LONGEST_RECORD = ERF_HEADER_SIZE + LRH_SIZE + GRH_HEADER_SIZE + BTH_SIZE + DETH_SIZE +
			 SIM_MAX_PACKET + ICRC_SIZE + VCRC_SIZE,
};

#define FLUSH_DELAY (100 * MILLISECONDS)

struct sim_capture {
	FILE *stream;
	char *path;
	int failure; /* the first errno */
	struct loop_timer flush;
};

static void put(struct sim_capture *capture, const void *data, size_t size)
{
	if (!capture->failure && fwrite(data, size, 1, capture->stream) != 1)
		capture->failure = errno;
}

/* So that the file can be read while the simulator runs. */
static void flush(void *context)
{
	struct sim_capture *capture = context;

	if (!capture->failure && fflush(capture->stream))
		capture->failure = errno;
}

static bool stop(struct sim *sim, GError **error)
{
	g_autofree struct sim_capture *capture = g_steal_pointer(&sim->capture);

	if (!capture)
		return true;
	g_autofree char *path = capture->path;

	loop_timer_stop(sim->loop, &capture->flush);
	if (fclose(capture->stream) && !capture->failure)
		capture->failure = errno;
	return !capture->failure || error_fail(error, "%s: the capture is incomplete: %s", path,
					       g_strerror(capture->failure));
}

bool sim_capture(struct sim *sim, const char *path, GError **error)
{
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t zone, accuracy, longest, link_type;
	} header = { 0xa1b2c3d4, 2, 4, 0, 0, LONGEST_RECORD, PCAP_LINK_ERF };

	if (!stop(sim, error))
		return false;
	if (!path)
		return true;
	/* Packets carry keys, so the file is its owner's alone. */
	int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (descriptor < 0)
		return error_fail(error, "%s: cannot write the capture: %s", path,
				  g_strerror(errno));
	sim->capture = g_new(struct sim_capture, 1);
	*sim->capture = (struct sim_capture){ must_have(fdopen(descriptor, "wb")), g_strdup(path) };
	put(sim->capture, &header, sizeof header);
	flush(sim->capture);
	return true;
}

static void write_grh(uint8_t *header, const struct sim_grh *grh, size_t payload)
{
	wire_set(header, GRH_IP_VERSION, 6);
	wire_set(header, GRH_TRAFFIC_CLASS, grh->traffic_class);
	wire_set(header, GRH_FLOW_LABEL, grh->flow_label);
	wire_set(header, GRH_PAYLOAD_LENGTH, payload);
	wire_set(header, GRH_NEXT, GRH_NEXT_BTH);
	wire_set(header, GRH_HOP_LIMIT, grh->hop_limit);
	wire_set_bytes(header, GRH_SOURCE, grh->source);
	wire_set_bytes(header, GRH_DESTINATION, grh->destination);
}

/* Returns the length. The checksums stay zero. */
static size_t write_frame(const struct sim *sim, const struct sim_packet *packet, uint8_t *lrh)
{
	uint8_t *bth = lrh + LRH_SIZE + (packet->has_grh ? GRH_HEADER_SIZE : 0);
	uint8_t *deth = bth + BTH_SIZE;
	size_t padding = -packet->length % 4;
	size_t transport = BTH_SIZE + DETH_SIZE + packet->length + padding + ICRC_SIZE;
	size_t length = bth - lrh + transport;

	wire_set(lrh, LRH_LANE, packet->qp == 0 ? 15 : 0);
	wire_set(lrh, LRH_SL, packet->sl);
	wire_set(lrh, LRH_NEXT, packet->has_grh ? LRH_NEXT_GRH : LRH_NEXT_BTH);
	wire_set(lrh, LRH_DLID, packet->dlid);
	wire_set(lrh, LRH_WORDS, length / 4);
	wire_set(lrh, LRH_SLID, sim_is_permissive(sim, packet->dlid) ? packet->dlid : packet->slid);
	if (packet->has_grh)
		write_grh(lrh + LRH_SIZE, &packet->grh, transport);
	wire_set(bth, BTH_OPCODE, BTH_UD_SEND_ONLY);
	wire_set(bth, BTH_PAD_COUNT, padding);
	wire_set(bth, BTH_PKEY, packet->pkey);
	wire_set(bth, BTH_DESTINATION_QP, packet->qp);
	wire_set(deth, DETH_QKEY, packet->qkey);
	wire_set(deth, DETH_SOURCE_QP, packet->source_qp);
	memcpy(deth + DETH_SIZE, packet->data, packet->length);
	return length + (sim->options.dialect == DIALECT_IB ? VCRC_SIZE : 0);
}

void sim_capture_packet(struct sim *sim, const struct sim_packet *packet)
{
	uint8_t record[LONGEST_RECORD] = { 0 };
	size_t length = write_frame(sim, packet, record + ERF_HEADER_SIZE);
	uint64_t now = loop_unix_us(sim->loop);
	uint64_t seconds = now / G_USEC_PER_SEC, microseconds = now % G_USEC_PER_SEC;
	uint64_t fixed_point = GUINT64_TO_LE(seconds << 32 | (microseconds << 32) / G_USEC_PER_SEC);
	uint32_t size = ERF_HEADER_SIZE + length;

	wire_set_bytes(record, ERF_TIME, &fixed_point);
	wire_set(record, ERF_TYPE,
		 sim->options.dialect == DIALECT_IB ? ERF_INFINIBAND : ERF_OMNI_PATH_9B);
	wire_set(record, ERF_FLAGS, ERF_VARYING_LENGTH);
	wire_set(record, ERF_RECORD_LENGTH, size);
	wire_set(record, ERF_WIRE_LENGTH, length);
	put(sim->capture, (uint32_t[]){ seconds, microseconds, size, size }, 4 * sizeof size);
	put(sim->capture, record, size);
	if (!loop_timer_running(&sim->capture->flush))
		loop_timer_start(sim->loop, &sim->capture->flush, FLUSH_DELAY, flush, sim->capture);
}
