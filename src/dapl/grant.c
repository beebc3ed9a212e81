/* The table of keys. They are random, so their low bits serve as the hash. */
#include "dapl/connection.h"
#include "dapl/progress.h"

enum { FIRST_BUCKETS = 64 };

static struct grant **bucket(const struct adapter *adapter, uint32_t key)
{
	return &adapter->grants[key & (adapter->grant_buckets - 1)];
}

static void insert(struct adapter *adapter, struct grant *grant)
{
	grant->next = *bucket(adapter, grant->key);
	*bucket(adapter, grant->key) = grant;
}

static bool grow(struct adapter *adapter)
{
	struct grant **old = adapter->grants;
	uint32_t old_count = adapter->grant_buckets;
	uint32_t count = MAX(2 * old_count, FIRST_BUCKETS);
	struct grant **grants = calloc(count, sizeof *grants);

	if (!grants)
		return false;
	adapter->grants = grants;
	adapter->grant_buckets = count;
	for (uint32_t i = 0; i < old_count; i++) {
		for (struct grant *grant = old[i], *next; grant; grant = next) {
			next = grant->next;
			insert(adapter, grant);
		}
	}
	free(old);
	return true;
}

struct grant *grant_new(struct adapter *adapter, const struct grant *model)
{
	uint32_t key = 0;

	if (adapter->grant_count == adapter->grant_buckets && !grow(adapter))
		return NULL;
	while (!key || grant_find(adapter, key))
		if (!random_fill(&key, sizeof key))
			return NULL;
	struct grant *grant = malloc(sizeof *grant);

	if (!grant)
		return NULL;
	*grant = *model;
	grant->key = key;
	insert(adapter, grant);
	adapter->grant_count++;
	if (grant->window)
		object_use(grant->region, +1);
	return grant;
}

struct grant *grant_find(const struct adapter *adapter, uint32_t key)
{
	struct grant *grant = adapter->grants ? *bucket(adapter, key) : NULL;

	while (grant && grant->key != key)
		grant = grant->next;
	return grant;
}

char *grant_locate(const struct grant *grant, uint64_t address, uint64_t length)
{
	uint64_t offset = address - grant->address;

	if (address < grant->address || offset > grant->length || length > grant->length - offset)
		return NULL;
	return grant->bytes + offset;
}

bool grant_revoke(struct adapter *adapter, struct grant *grant)
{
	if (grant->valid) {
		grant->valid = false;
		adapter->revocations++;
		if (grant->loans)
			connections_recall(adapter);
	}
	return !grant->loans;
}

void grant_free(struct adapter *adapter, struct grant *grant)
{
	if (!grant)
		return;
	while (!grant_revoke(adapter, grant))
		progress_pause(adapter);
	struct grant **place = bucket(adapter, grant->key);

	while (*place != grant)
		place = &(*place)->next;
	*place = grant->next;
	adapter->grant_count--;
	if (grant->window)
		object_use(grant->region, -1);
	free(grant);
}
