/*
 * Makes up for what libfabric's shm gets wrong, by reaching into an endpoint's region.
 *
 * That depends on the layout of a region, so it is done only for the version that is known.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dapl/transport/internal.h"

enum { KNOWN_VERSION = 4 }; /* libfabric 1.17 */

struct shm_region {
	uint8_t version;
	uint8_t flags[3];
	int process;
	uint32_t limits[2];
	void *base;
	pthread_spinlock_t lock;
	int signal;
	void *peers;
	size_t size;
	size_t counts[2];
	size_t offsets[6];
	size_t last_offset; /* of a name, which is shorter than a page */
};

static bool is_known(const struct shm_region *region)
{
	return region && region->version == KNOWN_VERSION;
}

/* shm rounds a region up to 16 MiB and writes zeros over the 7 MiB that it never uses. */
static void trim(const struct shm_region *region, int file)
{
	size_t page = getpagesize(), used = roundup(region->last_offset, page) + page;

	if (is_known(region) && used < region->size)
		fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, used,
			  region->size - used);
}

struct shm_region *shm_region_map(const char *name, bool own)
{
	struct shm_region *region = MAP_FAILED;
	struct stat status;
	int file = shm_open(name, O_RDWR, 0);

	if (file < 0)
		return NULL;
	if (!fstat(file, &status) && status.st_size >= (off_t)sizeof *region)
		region = mmap(NULL, sizeof *region, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (region != MAP_FAILED && own)
		trim(region, file);
	close(file);
	return region == MAP_FAILED ? NULL : region;
}

void shm_region_unmap(struct shm_region *region)
{
	if (region)
		munmap(region, sizeof *region);
}

bool shm_regions_agree(const struct shm_region *one, const struct shm_region *other)
{
	return one && other && one->version == other->version;
}

int shm_region_process(const struct shm_region *region)
{
	return is_known(region) ? region->process : 0;
}

void shm_region_unlock(struct shm_region *region)
{
	pthread_spinlock_t unlocked;

	/* Only its holder may call pthread_spin_unlock(). */
	pthread_spin_init(&unlocked, PTHREAD_PROCESS_SHARED);
	if (is_known(region))
		__atomic_store_n(&region->lock, unlocked, __ATOMIC_RELEASE);
}

/* The peer fetches bulk from the process that the region names, even after the endpoint is closed.
 * It would deliver whatever that memory held by then. */
void shm_region_disown(struct shm_region *region)
{
	if (is_known(region))
		region->process = -1;
}
