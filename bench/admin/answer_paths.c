/*
 * answer_paths SHAPE COUNT: asks the administrator, in process, for COUNT paths between random
 * hosts as rdma_cm does, checks each reply, and prints the paths for each second of CPU time.
 */
#include <stdio.h>
#include <time.h>

#include "admin/core.h"
#include "fabric/policy.h"
#include "fabric/shapes.h"
#include "route/route.h"
#include "wire/sa_records.h"

struct host {
	uint64_t guid;
	uint32_t lid;
};

struct tally {
	uint32_t expected_lid;
	unsigned long right;
};

static void check_reply(void *context, const struct mad_address *to, const uint8_t *reply,
			size_t length)
{
	struct tally *tally = context;
	const uint8_t *path = reply + SA_HEADER_SIZE;

	tally->right += sa_record_count(reply, length) == 1 &&
			wire_get(path, PATH_SLID) == to->lid &&
			wire_get(path, PATH_DLID) == tally->expected_lid;
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / SECONDS;
}

static unsigned long ask(struct admin *admin, const GArray *hosts, unsigned long count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint8_t mad[IB_MAD_SIZE] = { 0 }, *path = mad + SA_HEADER_SIZE;
	struct mad_packet request = { .data = mad, .length = sizeof mad };
	struct tally tally = { 0 };

	sa_begin(mad, DIALECT_IB, METHOD_GET, SA_PATH,
		 PATH_BY_SGID | PATH_BY_DGID | PATH_BY_PKEY | PATH_BY_COUNT | PATH_BY_REVERSIBLE |
			 PATH_BY_SERVICE_ID | PATH_BY_QOS_CLASS);
	wire_set(path, GID_PREFIX(PATH_SGID), DEFAULT_SUBNET_PREFIX);
	wire_set(path, GID_PREFIX(PATH_DGID), DEFAULT_SUBNET_PREFIX);
	wire_set(path, PATH_PKEY, PKEY_FULL_MEMBER | PKEY_DEFAULT);
	wire_set(path, PATH_COUNT, 1);
	wire_set(path, PATH_REVERSIBLE, true);
	while (count--) {
		uint32_t draw = g_rand_int(random);
		struct host from =
			g_array_index(hosts, struct host, (draw >> 16) * hosts->len >> 16);
		struct host to =
			g_array_index(hosts, struct host, (draw & 0xffff) * hosts->len >> 16);

		request.address.lid = from.lid;
		tally.expected_lid = to.lid;
		wire_set(path, GID_GUID(PATH_SGID), from.guid);
		wire_set(path, GID_GUID(PATH_DGID), to.guid);
		admin_answer(admin, &request, check_reply, &tally);
	}
	return tally.right;
}

static struct snapshot *routed(struct fabric *fabric)
{
	fabric_fill_lids(fabric, 0);
	fabric_index_lids(fabric);

	struct routing *routing = route_fabric(fabric, NULL, NULL);
	struct policy *policy = policy_new();
	struct snapshot *snapshot = snapshot_new(fabric, routing->tables, policy);

	routing_free(routing);
	policy_unref(policy);
	return snapshot;
}

int main(int argc, char **argv)
{
	struct fabric *fabric = argc == 3 ? shape_build(argv[1], NULL, NULL) : NULL;

	if (!fabric) {
		fputs("usage: answer_paths SHAPE COUNT\n", stderr);
		return 2;
	}

	unsigned long count = strtoul(argv[2], NULL, 10);
	struct snapshot *snapshot = routed(fabric);
	struct loop *loop = loop_new_virtual(1);
	struct admin *admin = admin_new_core(loop, NULL, (struct admin_outlet){ 0 });
	g_autoptr(GArray) hosts = g_array_new(false, false, sizeof(struct host));

	fabric_each_port(id, fabric)
		if (port_is_live_end(fabric, id) && !port_is_on_switch(fabric, id))
			g_array_append_vals(
				hosts,
				&(struct host){ fabric->ports[id].guid, fabric->ports[id].lid }, 1);

	double began = cpu_seconds();

	admin_publish(admin, snapshot);

	unsigned long right = ask(admin, hosts, count);

	printf("%u %.0f\n", hosts->len, (double)right / (cpu_seconds() - began));
	admin_free(admin);
	loop_free(loop);
	snapshot_unref(snapshot);
	fabric_unref(fabric);
	return right != count;
}
