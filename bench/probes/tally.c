/* A preload that counts any manager's subnet management packets, in the file WEFT_TALLY names. */
#include <dlfcn.h>
#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static struct {
	atomic_llong packets, last_table_write_ns;
} * tally;

static __typeof__(umad_send) *send_onward;

__attribute__((constructor)) static void attach(void)
{
	const char *path = getenv("WEFT_TALLY");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	send_onward = dlsym(RTLD_NEXT, "umad_send");
	if (tally == MAP_FAILED || !send_onward)
		abort();
}

__attribute__((visibility("default"))) int umad_send(int portid, int agentid, void *umad,
						     int length, int timeout_ms, int retries)
{
	const struct umad_hdr *header = umad_get_mad(umad);
	struct timespec now;

	if (header->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED ||
	    header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		tally->packets++;
		if (header->method == UMAD_METHOD_SET &&
		    be16toh(header->attr_id) == UMAD_SM_ATTR_LINEAR_FT &&
		    !clock_gettime(CLOCK_MONOTONIC, &now))
			tally->last_table_write_ns = now.tv_sec * 1000000000LL + now.tv_nsec;
	}
	return send_onward(portid, agentid, umad, length, timeout_ms, retries);
}
