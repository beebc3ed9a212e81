/* Protection zones and local memory regions. */
#include <sys/mman.h>
#include <unistd.h>

#include "dapl/memory.h"

DAT_RETURN dapl_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	ENTER_ADAPTER(ia);
	if (!pz)
		return BAD_ARGUMENT(2);
	*pz = object_new(adapter, DAT_HANDLE_TYPE_PZ, sizeof(struct object));
	return *pz ? DAT_SUCCESS : NO_MEMORY;
}

DAT_RETURN dapl_pz_query(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *answer)
{
	ENTER(object, zone, pz, DAT_HANDLE_TYPE_PZ);
	CHECK_QUERY(mask, DAT_PZ_FIELD_ALL, answer);
	answer->ia_handle = adapter_handle(adapter);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_pz_free(DAT_PZ_HANDLE pz)
{
	ENTER(object, zone, pz, DAT_HANDLE_TYPE_PZ);
	if (zone->users)
		return BAD_STATE(DAT_INVALID_STATE_PZ_IN_USE);
	object_free(zone);
	return DAT_SUCCESS;
}

/* Hardware refuses to register what the process itself may not touch. Here a peer's access to it
 * would be a crash. Before Linux 5.14 only the presence of a mapping can be asked for. */
static bool is_accessible(const struct grant *model)
{
	uintptr_t offset = (uintptr_t)model->bytes % getpagesize();
	bool written =
		model->rights & (DAT_MEM_PRIV_WRITE_FLAG | (int)DAT_IB_MEM_PRIV_REMOTE_ATOMIC);
	int advice = written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (!model->bytes || model->length > UINTPTR_MAX - (uintptr_t)model->bytes)
		return false;
	char *page = model->bytes - offset;

	if (msync(page, model->length + offset, MS_ASYNC))
		return false;
	return !madvise(page, model->length + offset, advice) || madvise(page, 0, advice);
}

static DAT_RETURN describe(struct adapter *adapter, DAT_MEM_TYPE type,
			   DAT_REGION_DESCRIPTION description, struct grant *model)
{
	struct region *other;

	switch (type) {
	case DAT_MEM_TYPE_VIRTUAL:
		model->bytes = description.for_va;
		break;
	case DAT_MEM_TYPE_SHARED_VIRTUAL:
		model->bytes = description.for_shared_memory.virtual_address;
		break;
	case DAT_MEM_TYPE_LMR:
		other = object_find(adapter, description.for_lmr_handle, DAT_HANDLE_TYPE_LMR);
		if (!other)
			return object_invalid(DAT_HANDLE_TYPE_LMR);
		model->bytes = other->local->bytes;
		model->length = other->local->length;
		break;
	default:
		return BAD_ARGUMENT(2);
	}
	if (!model->length)
		return BAD_ARGUMENT(4);
	return is_accessible(model) ? DAT_SUCCESS : BAD_ARGUMENT(3);
}

DAT_RETURN dapl_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description,
			   DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS rights,
			   DAT_VA_TYPE addressing, DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *local_key,
			   DAT_RMR_CONTEXT *remote_key, DAT_VLEN *registered_length,
			   DAT_VADDR *registered_address)
{
	ENTER_ADAPTER(ia);
	struct grant model = { .valid = true,
			       .rights = rights,
			       .length = length,
			       .zone = object_find(adapter, pz, DAT_HANDLE_TYPE_PZ) };

	if (!model.zone)
		return object_invalid(DAT_HANDLE_TYPE_PZ);
	if (rights & ~(DAT_MEM_PRIV_ALL_FLAG | REMOTE_RIGHTS))
		return BAD_ARGUMENT(6);
	if (addressing != DAT_VA_TYPE_VA && addressing != DAT_VA_TYPE_ZB)
		return BAD_ARGUMENT(7);
	if (!lmr)
		return BAD_ARGUMENT(8);
	DAT_RETURN result = describe(adapter, type, description, &model);

	if (result)
		return result;
	struct region *region = object_new(adapter, DAT_HANDLE_TYPE_LMR, sizeof *region);

	if (!region)
		return NO_MEMORY;
	model.region = region;
	model.address = addressing == DAT_VA_TYPE_ZB ? 0 : (uintptr_t)model.bytes;
	region->local = grant_new(adapter, &model);
	model.remote = true;
	region->remote = region->local ? grant_new(adapter, &model) : NULL;
	if (!region->remote) {
		grant_free(adapter, region->local);
		object_free(&region->base);
		return NO_MEMORY;
	}
	region->type = type;
	region->description = description;
	region->addressing = addressing;
	object_use(model.zone, +1);
	*lmr = region;
	GIVE(local_key, region->local->key);
	GIVE(remote_key, region->remote->key);
	GIVE(registered_length, model.length);
	GIVE(registered_address, (uintptr_t)model.bytes);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *answer)
{
	ENTER(region, region, lmr, DAT_HANDLE_TYPE_LMR);
	CHECK_QUERY(mask, DAT_LMR_FIELD_ALL, answer);
	*answer = (DAT_LMR_PARAM){
		.ia_handle = adapter_handle(adapter),
		.mem_type = region->type,
		.region_desc = region->description,
		.length = region->local->length,
		.pz_handle = region->local->zone,
		.mem_priv = region->local->rights,
		.va_type = region->addressing,
		.lmr_context = region->local->key,
		.rmr_context = region->remote->key,
		.registered_size = region->local->length,
		.registered_address = (uintptr_t)region->local->bytes,
	};
	return DAT_SUCCESS;
}

void region_free(struct object *object)
{
	struct adapter *adapter = object->adapter;
	struct grant *local = ((struct region *)object)->local;
	struct grant *remote = ((struct region *)object)->remote;

	/* The handle and both keys die before the adapter can be unlocked. */
	object_use(local->zone, -1);
	object_free(object);
	grant_revoke(adapter, local);
	grant_free(adapter, remote);
	grant_free(adapter, local);
}

DAT_RETURN dapl_lmr_free(DAT_LMR_HANDLE lmr)
{
	ENTER(object, region, lmr, DAT_HANDLE_TYPE_LMR);
	if (region->users)
		return BAD_STATE(DAT_INVALID_STATE_LMR_IN_USE);
	region_free(region);
	return DAT_SUCCESS;
}

/* The processor makes all transfers, so taking the lock is all the synchronising there is. */
DAT_RETURN dapl_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				   DAT_VLEN count)
{
	ENTER_ADAPTER(ia);
	if (count && !segments)
		return BAD_ARGUMENT(2);
	for (DAT_VLEN i = 0; i < count; i++) {
		const struct grant *grant = grant_find(adapter, segments[i].lmr_context);

		if (!grant || grant->remote ||
		    !grant_locate(grant, segments[i].virtual_address, segments[i].segment_length))
			return BAD_ARGUMENT(2);
	}
	return DAT_SUCCESS;
}

DAT_RETURN dapl_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				    DAT_VLEN count)
{
	return dapl_lmr_sync_rdma_read(ia, segments, count);
}
