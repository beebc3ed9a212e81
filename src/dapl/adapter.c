/* Opening, describing and closing an interface adapter (IA). */
#include <rdma/fi_errno.h>

#include "dapl/connection.h"
#include "dapl/progress.h"
#include "dapl/provider.h"
#include "dapl/service.h"

/* DAT's codes cannot say what is wrong with a line of dat.conf, so that goes to standard error. */
static DAT_RETURN open_network(struct adapter *adapter)
{
	const struct provider *provider = adapter->provider;
	const char *fault = network_parse(provider->parameters, &adapter->settings);
	int error = fault ? 0
			  : network_open(&adapter->settings, &connection_handlers, adapter,
					 &adapter->network);

	if (error == -FI_ENODATA || error == -FI_EADDRNOTAVAIL)
		fault = "libfabric has no such provider on that address; see fi_info";
	if (fault) {
		fprintf(stderr, "weft-dapl: dat.conf: %s: \"%s\": %s\n", provider->info.ia_name,
			provider->parameters, fault);
		return BAD_ARGUMENT(1);
	}
	return error ? FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE) : DAT_SUCCESS;
}

/* Each kind comes before those that it refers to. */
static const struct {
	DAT_HANDLE_TYPE kind;
	void (*free)(struct object *object);
} owned[] = {
	{ DAT_HANDLE_TYPE_PSP, service_free },	  { DAT_HANDLE_TYPE_RSP, service_free },
	{ DAT_HANDLE_TYPE_CSP, service_free },	  { DAT_HANDLE_TYPE_CR, request_free },
	{ DAT_HANDLE_TYPE_EP, endpoint_free },	  { DAT_HANDLE_TYPE_SRQ, shared_queue_free },
	{ DAT_HANDLE_TYPE_RMR, window_free },	  { DAT_HANDLE_TYPE_LMR, region_free },
	{ DAT_HANDLE_TYPE_EVD, dispatcher_free }, { DAT_HANDLE_TYPE_CNO, notifier_free },
	{ DAT_HANDLE_TYPE_PZ, object_free },
};

static void free_owned(struct adapter *adapter)
{
	struct connection *connection;

	for (size_t i = 0; i < COUNT_OF(owned); i++)
		while (adapter->counts[owned[i].kind])
			owned[i].free(TAILQ_FIRST(&adapter->objects[owned[i].kind]));
	/* Those that are closing have last words to deliver. */
	each(connection, &adapter->connections, place)
		if (connection->phase != PHASE_CLOSING)
			connection_drop(connection, 0);
	while (!TAILQ_EMPTY(&adapter->connections))
		progress_pause(adapter);
}

static void free_adapter(struct adapter *adapter)
{
	network_close(adapter->network);
	work_free_spares(adapter);
	free(adapter->grants);
	object_free(&adapter->base);
}

DAT_RETURN dapl_ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async,
			DAT_IA_HANDLE *ia)
{
	struct provider *provider = provider_find(name);

	if (!provider)
		return FAILURE(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
	if (!async)
		return BAD_ARGUMENT(3);
	if (*async && *async != DAT_EVD_ASYNC_EXISTS)
		return BAD_HANDLE(DAT_INVALID_HANDLE_EVD_ASYNC);
	struct adapter *adapter = object_new(NULL, DAT_HANDLE_TYPE_IA, sizeof *adapter);

	if (!adapter)
		return NO_MEMORY;
	adapter->base.table = &provider->table;
	adapter->provider = provider;
	pthread_mutex_init(&adapter->lock, NULL);
	for (int kind = 0; kind < KINDS; kind++)
		TAILQ_INIT(&adapter->objects[kind]);
	TAILQ_INIT(&adapter->connections);
	TAILQ_INIT(&adapter->touched);
	DAT_RETURN result = open_network(adapter);

	if (!result && !*async)
		result = dispatcher_new(adapter, async_length ?: 1, DAT_EVD_ASYNC_FLAG,
					&adapter->async);
	if (!result && !progress_start(adapter))
		result = NO_MEMORY;
	if (result) {
		free_owned(adapter);
		free_adapter(adapter);
		return result;
	}
	*async = adapter->async ?: DAT_EVD_OUT_OF_SCOPE;
	*ia = adapter;
	return DAT_SUCCESS;
}

/* Requests, and the endpoints that were made for them, are the provider's to clear away. */
static bool is_in_use(const struct adapter *adapter)
{
	const struct object *object;
	int count = -(adapter->async != NULL) - adapter->counts[DAT_HANDLE_TYPE_CR];

	for (int kind = 0; kind < KINDS; kind++)
		count += adapter->counts[kind];
	each(object, &adapter->objects[DAT_HANDLE_TYPE_EP], place)
		count -= ((const struct endpoint *)object)->state ==
			 DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
	return count;
}

DAT_RETURN dapl_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	ENTER_ADAPTER(ia);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return BAD_ARGUMENT(2);
	if (adapter->closing)
		return object_invalid(DAT_HANDLE_TYPE_IA);
	if (progress_is_own_thread(adapter) ||
	    (flags == DAT_CLOSE_GRACEFUL_FLAG && is_in_use(adapter)))
		return BAD_STATE(DAT_INVALID_STATE_IA_IN_USE);
	adapter->closing = true;
	free_owned(adapter);
	progress_stop(adapter);
	free_owned(adapter); /* whatever other threads made meanwhile */
	free_adapter(adapter);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ia_ha_related(DAT_IA_HANDLE ia, DAT_NAME_PTR name, DAT_BOOLEAN *related)
{
	ENTER_ADAPTER(ia);
	if (!name || !related)
		return BAD_ARGUMENT(name ? 3 : 2);
	*related = DAT_FALSE; /* no adapter stands in for another */
	return DAT_SUCCESS;
}

static DAT_NAMED_ATTR extensions[] = {
	{ "DAT_EXTENSION_INTERFACE", "TRUE" }, { DAT_IB_ATTR_FETCH_AND_ADD, "TRUE" },
	{ DAT_IB_ATTR_CMP_AND_SWAP, "TRUE" },  { DAT_IB_ATTR_IMMED_DATA, "TRUE" },
	{ DAT_IB_ATTR_UD, "FALSE" },	       { "DAT_IB_RDMA_READ", "TRUE" },
	{ "DAT_IB_TRANSPORT_MTU", "4096" },
};

static const DAT_IA_ATTR adapter_attributes = {
	.vendor_name = "Weft",
	.max_eps = MAX_OBJECTS,
	.max_dto_per_ep = MAX_WORK,
	.max_rdma_read_per_ep_in = MAX_READS,
	.max_rdma_read_per_ep_out = MAX_READS,
	.max_evds = MAX_OBJECTS,
	.max_evd_qlen = MAX_EVENTS,
	.max_iov_segments_per_dto = MAX_SEGMENTS,
	.max_lmrs = MAX_OBJECTS,
	.max_lmr_block_size = UINT32_MAX,
	.max_lmr_virtual_address = UINTPTR_MAX,
	.max_pzs = MAX_OBJECTS,
	.max_message_size = UINT32_MAX,
	.max_rdma_size = UINT32_MAX,
	.max_rmrs = MAX_OBJECTS,
	.max_rmr_target_address = UINTPTR_MAX,
	.max_srqs = MAX_OBJECTS,
	.max_ep_per_srq = MAX_OBJECTS,
	.max_recv_per_srq = MAX_WORK,
	.max_iov_segments_per_rdma_read = MAX_SEGMENTS,
	.max_iov_segments_per_rdma_write = MAX_SEGMENTS,
	.max_rdma_read_in = MAX_READS * MAX_OBJECTS,
	.max_rdma_read_out = MAX_READS * MAX_OBJECTS,
	.max_rdma_read_per_ep_in_guaranteed = DAT_TRUE,
	.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
	.zb_supported = DAT_TRUE,
	.extension_supported = DAT_EXTENSION_IB,
	.extension_version = DAT_IB_EXTENSION_VERSION,
};

#define ALL_MERGE                                                          \
	{                                                                  \
		DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE \
	}

static const DAT_PROVIDER_ATTR provider_attributes = {
	.provider_version_major = VERSION_MAJOR,
	.provider_version_minor = VERSION_MINOR,
	.dapl_version_major = DAT_VERSION_MAJOR,
	.dapl_version_minor = DAT_VERSION_MINOR,
	.lmr_mem_types_supported = DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL,
	.iov_ownership_on_return = DAT_IOV_CONSUMER,
	.dat_qos_supported = DAT_QOS_BEST_EFFORT,
	.completion_flags_supported =
		DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG |
		DAT_COMPLETION_UNSIGNALLED_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG |
		DAT_COMPLETION_EVD_THRESHOLD_FLAG,
	.max_private_data_size = MAX_PRIVATE_DATA,
	.ep_creator = DAT_PSP_CREATES_EP_IFASKED,
	.pz_support = DAT_PZ_UNIQUE,
	.optimal_buffer_alignment = 64,
	.evd_stream_merging_supported = { ALL_MERGE, ALL_MERGE, ALL_MERGE, ALL_MERGE, ALL_MERGE,
					  ALL_MERGE },
	.srq_supported = DAT_TRUE,
	.srq_watermarks_supported = 0x111, /* low, soft high and hard high */
	.srq_ep_pz_difference_supported = DAT_TRUE,
	.srq_info_supported = 0x11, /* both counts */
	.ep_recv_info_supported = 0x11,
	.rmr_scope_supported = DAT_RMR_SCOPE_ANY,
	.num_provider_specific_attr = COUNT_OF(extensions),
	.provider_specific_attr = extensions,
};

DAT_RETURN dapl_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async, DAT_IA_ATTR_MASK adapter_mask,
			 DAT_IA_ATTR *of_adapter, DAT_PROVIDER_ATTR_MASK provider_mask,
			 DAT_PROVIDER_ATTR *of_provider)
{
	ENTER_ADAPTER(ia);
	const DAT_PROVIDER_INFO *info = &adapter->provider->info;

	if (adapter_mask && !of_adapter)
		return BAD_ARGUMENT(4);
	if (provider_mask && !of_provider)
		return BAD_ARGUMENT(6);
	GIVE(async, adapter->async);
	if (adapter_mask) {
		*of_adapter = adapter_attributes;
		memcpy(of_adapter->adapter_name, info->ia_name, DAT_NAME_MAX_LENGTH);
		of_adapter->ia_address_ptr = (DAT_IA_ADDRESS_PTR)&adapter->settings.address;
	}
	if (provider_mask) {
		memcpy(of_provider, &provider_attributes, sizeof *of_provider);
		memcpy(of_provider->provider_name, info->ia_name, DAT_NAME_MAX_LENGTH);
		/* It always is, but the registry finds the entry to close by this flag. */
		of_provider->is_thread_safe = info->is_thread_safe;
	}
	return DAT_SUCCESS;
}
