/* Remote memory regions: windows that a program opens onto part of a local region. */
#include "dapl/endpoint.h"

static DAT_RETURN create(DAT_PZ_HANDLE pz, DAT_RMR_SCOPE scope, DAT_RMR_HANDLE *rmr)
{
	ENTER(object, zone, pz, DAT_HANDLE_TYPE_PZ);
	if (!rmr)
		return BAD_ARGUMENT(2);
	struct window *window = object_new(adapter, DAT_HANDLE_TYPE_RMR, sizeof *window);

	if (!window)
		return NO_MEMORY;
	window->zone = zone;
	window->scope = scope;
	object_use(zone, +1);
	*rmr = window;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_rmr_create(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	return create(pz, DAT_RMR_SCOPE_PZ, rmr);
}

DAT_RETURN dapl_rmr_create_for_ep(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	return create(pz, DAT_RMR_SCOPE_EP, rmr);
}
DAPL_EXPORT(rmr_create_for_ep);

DAT_RETURN dapl_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *answer)
{
	ENTER(window, window, rmr, DAT_HANDLE_TYPE_RMR);
	CHECK_QUERY(mask, DAT_RMR_FIELD_ALL, answer);
	*answer = (DAT_RMR_PARAM){ adapter_handle(adapter), window->zone,
				   .rmr_scope = window->scope };
	if (window->grant) {
		answer->lmr_triplet = window->source;
		answer->mem_priv = window->grant->rights;
		answer->rmr_context = window->grant->key;
		answer->va_type = window->addressing;
	}
	return DAT_SUCCESS;
}

/* A window passes on no more than the program itself may do with the region. */
static DAT_RETURN check_rights(unsigned wanted, unsigned held)
{
	if (wanted & DAT_MEM_PRIV_REMOTE_READ_FLAG && !(held & DAT_MEM_PRIV_LOCAL_READ_FLAG))
		return FAILURE(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_READ);
	if (wanted & (DAT_MEM_PRIV_REMOTE_WRITE_FLAG | (int)DAT_IB_MEM_PRIV_REMOTE_ATOMIC) &&
	    !(held & DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return FAILURE(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_WRITE);
	return DAT_SUCCESS;
}

/* Completes a model whose window and rights are set. */
static DAT_RETURN describe(struct adapter *adapter, DAT_LMR_HANDLE lmr,
			   const DAT_LMR_TRIPLET *source, DAT_VA_TYPE addressing,
			   struct grant *model)
{
	model->region = object_find(adapter, lmr, DAT_HANDLE_TYPE_LMR);
	if (!model->region)
		return object_invalid(DAT_HANDLE_TYPE_LMR);
	const struct grant *whole = model->region->local;

	if (whole->zone != model->zone)
		return FAILURE(DAT_PROTECTION_VIOLATION, DAT_NO_SUBTYPE);
	model->bytes = grant_locate(whole, source->virtual_address, source->segment_length);
	if (!model->bytes || source->lmr_context != whole->key)
		return BAD_ARGUMENT(3);
	if (addressing != DAT_VA_TYPE_VA && addressing != DAT_VA_TYPE_ZB)
		return BAD_ARGUMENT(5);
	model->address = addressing == DAT_VA_TYPE_ZB ? 0 : (uintptr_t)model->bytes;
	model->length = source->segment_length;
	return check_rights(model->rights, whole->rights);
}

/* A source of no bytes unbinds. The key is given now, and works from the bind's turn on. */
DAT_RETURN dapl_rmr_bind(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, const DAT_LMR_TRIPLET *source,
			 DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE addressing, DAT_EP_HANDLE ep,
			 DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *key)
{
	ENTER(window, window, rmr, DAT_HANDLE_TYPE_RMR);
	struct endpoint *endpoint = object_find(adapter, ep, DAT_HANDLE_TYPE_EP);
	struct grant model = { .remote = true,
			       .rights = rights & REMOTE_RIGHTS,
			       .zone = window->zone,
			       .window = window };
	struct work *work;

	if (!endpoint)
		return object_invalid(DAT_HANDLE_TYPE_EP);
	if (!source)
		return BAD_ARGUMENT(3);
	if (endpoint->zone != window->zone)
		return FAILURE(DAT_PROTECTION_VIOLATION, DAT_NO_SUBTYPE);
	DAT_RETURN result = source->segment_length
				    ? describe(adapter, lmr, source, addressing, &model)
				    : DAT_SUCCESS;

	result = result ?: post_prepare(endpoint, WORK_BIND, cookie, flags, &work);
	if (result)
		return result;
	model.endpoint = window->scope == DAT_RMR_SCOPE_EP ? endpoint->serial : 0;
	work->bind = (struct bind){ window, NULL, *source, addressing };
	object_use(window, +1);
	if (source->segment_length && !(work->bind.grant = grant_new(adapter, &model)))
		result = NO_MEMORY;
	else
		work->key = work->bind.grant ? work->bind.grant->key : 0;
	if (!result)
		GIVE(key, work->key);
	return post_submit(endpoint, work, result);
}

bool window_unbind(struct window *window)
{
	if (window->grant && !grant_revoke(window->base.adapter, window->grant))
		return false;
	grant_free(window->base.adapter, window->grant);
	window->grant = NULL;
	return true;
}

void window_free(struct object *object)
{
	struct window *window = (struct window *)object;
	struct adapter *adapter = object->adapter;
	struct grant *grant = window->grant;

	window->grant = NULL;
	object_use(window->zone, -1);
	object_free(object);
	grant_free(adapter, grant);
}

DAT_RETURN dapl_rmr_free(DAT_RMR_HANDLE rmr)
{
	ENTER(object, window, rmr, DAT_HANDLE_TYPE_RMR);
	if (window->users)
		return BAD_STATE(DAT_NO_SUBTYPE);
	window_free(window);
	return DAT_SUCCESS;
}
