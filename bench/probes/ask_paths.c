/*
 * ask_paths LID_FILE WINDOW: keeps WINDOW path queries between the listed LIDs in flight. It prints
 * "asking" at the first answer, and its figures as JSON after SIGTERM. It uses none of Weft's code.
 */
#include <endian.h>
#include <err.h>
#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAD_BYTES = 256, MOST_LIDS = 49152, BY_LIDS = 0x30, PATIENCE_MS = 600000 };

struct client {
	int port, agent;
	unsigned manager_lid;
	void *packet;
	uint16_t lids[MOST_LIDS];
	uint32_t lid_count, asked;
};

struct figures {
	unsigned long paths, refused, wrong;
	double stall_s;
};

static volatile sig_atomic_t stopping;

static void stop(int number)
{
	stopping = number;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The pair follows from the query's number, so that an answer can be checked. */
static __be16 lid_of(const struct client *client, uint32_t query, unsigned end)
{
	uint64_t mixed = (2ULL * query + end + 1) * 0x9e3779b97f4a7c15;

	return htobe16(client->lids[((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32) %
				    client->lid_count]);
}

static void ask(struct client *client)
{
	struct umad_sa_packet *query = umad_get_mad(client->packet);
	uint32_t number = ++client->asked;
	struct ibv_path_record path = { .slid = lid_of(client, number, 0),
					.dlid = lid_of(client, number, 1) };

	memset(client->packet, 0, umad_size() + MAD_BYTES);
	query->mad_hdr = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
					    .mgmt_class = UMAD_CLASS_SUBN_ADM,
					    .class_version = UMAD_SA_CLASS_VERSION,
					    .method = UMAD_METHOD_GET,
					    .tid = htobe64(number),
					    .attr_id = htobe16(UMAD_SA_ATTR_PATH_REC) };
	query->comp_mask = htobe64(BY_LIDS);
	memcpy(query->data, &path, sizeof path);
	umad_set_addr(client->packet, (int)client->manager_lid, 1, 0, UMAD_QKEY);
	if (umad_send(client->port, client->agent, client->packet, MAD_BYTES, PATIENCE_MS, 0))
		errx(1, "cannot send");
}

static void hear(struct client *client, struct figures *figures)
{
	const struct umad_sa_packet *answer = umad_get_mad(client->packet);
	int length = MAD_BYTES;
	struct ibv_path_record path;

	/* The signal interrupts one wait at most. */
	for (int waits = 0; umad_recv(client->port, client->packet, &length, PATIENCE_MS) < 0;
	     waits++)
		if (waits)
			errx(1, "no answer");
	uint32_t number = be64toh(answer->mad_hdr.tid);

	memcpy(&path, answer->data, sizeof path);
	if (umad_status(client->packet) || answer->mad_hdr.status)
		figures->refused++;
	else if (path.slid != lid_of(client, number, 0) || path.dlid != lid_of(client, number, 1))
		figures->wrong++;
	else
		figures->paths++;
}

static void open_client(struct client *client, const char *lid_path)
{
	FILE *file = fopen(lid_path, "re");
	umad_port_t port;
	char line[32];

	while (file && client->lid_count < MOST_LIDS && fgets(line, sizeof line, file))
		client->lids[client->lid_count++] = strtoul(line, NULL, 10);
	if (!file || fclose(file) || !client->lid_count)
		errx(2, "%s lists no LID", lid_path);
	if (umad_init() || umad_get_port(NULL, 0, &port))
		errx(1, "no port");
	client->manager_lid = port.sm_lid;
	umad_release_port(&port);
	client->port = umad_open_port(NULL, 0);
	client->agent =
		umad_register(client->port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	client->packet = umad_alloc(1, umad_size() + MAD_BYTES);
	if (client->agent < 0 || !client->packet)
		errx(1, "cannot open the port");
}

int main(int argc, char **argv)
{
	static struct client client;
	struct figures figures = { 0 };

	if (argc != 3)
		errx(2, "usage: ask_paths LID_FILE WINDOW");
	open_client(&client, argv[1]);
	signal(SIGTERM, stop);
	ask(&client);
	hear(&client, &figures);
	puts("asking");
	fflush(stdout);
	for (long window = strtol(argv[2], NULL, 10); window > 0; window--)
		ask(&client);
	for (double last = seconds();
	     client.asked > figures.paths + figures.refused + figures.wrong;) {
		hear(&client, &figures);
		double now = seconds();

		figures.stall_s = now - last > figures.stall_s ? now - last : figures.stall_s;
		last = now;
		if (!stopping)
			ask(&client);
	}
	printf("{\"paths\": %lu, \"refused\": %lu, \"wrong\": %lu, \"stall_s\": %f}\n",
	       figures.paths, figures.refused, figures.wrong, figures.stall_s);
	return 0;
}
