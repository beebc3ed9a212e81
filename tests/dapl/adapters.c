/* Adapters, zones and the making of endpoints. */
#include "rig.h"

static const char *named(const DAT_PROVIDER_ATTR *provider, const char *name)
{
	for (int i = 0; i < provider->num_provider_specific_attr; i++)
		if (!strcmp(provider->provider_specific_attr[i].name, name))
			return provider->provider_specific_attr[i].value;
	return "";
}

CASE(an_adapter_describes_itself)
{
	DAT_EVD_HANDLE async;
	DAT_IA_ATTR adapter;
	DAT_PROVIDER_ATTR provider;
	DAT_PZ_PARAM zone;
	DAT_BOOLEAN related = DAT_TRUE;

	OK(dat_ia_query(near.ia, &async, DAT_IA_FIELD_ALL, &adapter, DAT_PROVIDER_FIELD_ALL,
			&provider));
	assert_ptr_equal(async, near.async);
	assert_string_equal(adapter.adapter_name, adapter_name);
	assert_memory_equal(adapter.ia_address_ptr, &loopback, sizeof loopback);
	assert_int_equal(adapter.extension_supported, DAT_EXTENSION_IB);
	assert_int_equal(provider.dapl_version_major, 2);
	assert_true(provider.max_private_data_size >= 64);
	assert_string_equal(named(&provider, DAT_IB_ATTR_FETCH_AND_ADD), "TRUE");
	assert_string_equal(named(&provider, DAT_IB_ATTR_CMP_AND_SWAP), "TRUE");
	assert_string_equal(named(&provider, DAT_IB_ATTR_IMMED_DATA), "TRUE");
	OK(near.table->ia_ha_related_func(near.ia, adapter_name, &related));
	assert_false(related);
	OK(dat_pz_query(near.pz, DAT_PZ_FIELD_ALL, &zone));
	assert_ptr_equal(zone.ia_handle, near.ia);
}

CASE(what_is_in_use_cannot_be_freed)
{
	FAILS_WITH(dat_ia_close(near.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE,
		   DAT_INVALID_STATE_IA_IN_USE);
	FAILS(dat_ia_close(near.ia, 7), DAT_INVALID_PARAMETER);
	FAILS(dat_evd_free(near.arrivals), DAT_INVALID_STATE);
	OK(dat_psp_free(near.psp));
	OK(dat_evd_free(near.arrivals));
	FAILS(dat_evd_free(near.receives), DAT_INVALID_STATE);
	FAILS(dat_evd_free(near.requests), DAT_INVALID_STATE);
	FAILS(dat_evd_free(near.connections), DAT_INVALID_STATE);
	OK(dat_ep_free(near.ep));
	OK(dat_evd_free(near.receives));
	OK(dat_evd_free(near.requests));
	OK(dat_evd_free(near.connections));
	FAILS_WITH(dat_pz_free(near.pz), DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE);
	OK(dat_lmr_free(near.memory.lmr));
	FAILS(dat_ia_close(near.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	OK(dat_pz_free(near.pz));
	OK(dat_ia_close(near.ia, DAT_CLOSE_GRACEFUL_FLAG));
	near.ia = NULL;
}

LINKED_CASE(closing_an_adapter_disconnects_its_peers)
{
	post_receive(&far, 0, 8, 1);
	post_receive(&near, 0, 8, 1);
	side_close(&near);
	expect_end(&far, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_work(far.receives, 1, DAT_DTO_ERR_FLUSHED);
}

BARE_CASE(a_program_may_bring_its_own_asynchronous_dispatcher)
{
	DAT_EVD_HANDLE async = DAT_EVD_ASYNC_EXISTS;

	OK(dat_ia_open(adapter_name, 0, &async, &near.ia));
	assert_ptr_equal(async, DAT_EVD_OUT_OF_SCOPE);
	DAT_EVD_HANDLE own = new_evd(&near, 8, DAT_EVD_ASYNC_FLAG);

	OK(dat_ia_query(near.ia, &async, 0, NULL, 0, NULL));
	assert_ptr_equal(async, own);
}

CASE(an_endpoint_is_described_and_changed)
{
	DAT_EP_ATTR wanted = describe_ep(near.ep).ep_attr;
	DAT_PZ_HANDLE other;
	DAT_EP_HANDLE ep;

	assert_true(wanted.max_recv_iov > 1 && wanted.max_request_dtos > 1);
	wanted.max_recv_dtos = 7;
	OK(dat_ep_create(near.ia, near.pz, near.receives, NULL, NULL, &wanted, &ep));
	OK(dat_pz_create(near.ia, &other));
	modify_ep(ep, DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
		  (DAT_EP_PARAM){ .pz_handle = other, .ep_attr.max_request_dtos = 9 });
	DAT_EP_PARAM found = describe_ep(ep);

	assert_ptr_equal(found.ia_handle, near.ia);
	assert_ptr_equal(found.pz_handle, other);
	assert_ptr_equal(found.recv_evd_handle, near.receives);
	assert_null(found.request_evd_handle);
	assert_int_equal(found.ep_attr.max_recv_dtos, 7);
	assert_int_equal(found.ep_attr.max_request_dtos, 9);
	FAILS(dat_pz_free(other), DAT_INVALID_STATE);
	FAILS(dat_ep_modify(ep, DAT_EP_FIELD_EP_STATE, &found), DAT_INVALID_PARAMETER);
	FAILS_WITH(dat_ep_connect(ep, LOOPBACK, far.qualifier, PATIENCE, 0, NULL, 0, 0),
		   DAT_INVALID_STATE, DAT_INVALID_STATE_EP_EVD_CONNECT);

	post_receive(&near, 0, 8, 1);
	FAILS(dat_ep_modify(near.ep, DAT_EP_FIELD_PZ_HANDLE, &found), DAT_INVALID_STATE);
	wanted.max_recv_iov = 1000;
	FAILS(dat_ep_create(near.ia, near.pz, NULL, NULL, NULL, &wanted, &ep),
	      DAT_INVALID_PARAMETER);
	wanted.service_type = (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD;
	FAILS(dat_ep_create(near.ia, near.pz, NULL, NULL, NULL, &wanted, &ep),
	      DAT_MODEL_NOT_SUPPORTED);
}

static uint64_t processor_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* Spinning would take all of the time, and even polling each millisecond a hundredth. */
static bool rests(void)
{
	uint64_t before = processor_time();

	nanosleep(&(struct timespec){ .tv_nsec = 50 * MILLISECOND }, NULL);
	return processor_time() - before < 250 * MICROSECOND;
}

LINKED_CASE(idle_adapters_use_no_processor)
{
	DAT_EVENT event;

	post_receive(&far, 0, MIB, 1);
	post_send(&near, 0, MIB, 1);
	expect_work(far.receives, 1, DAT_DTO_SUCCESS);
	AWAIT(rests());
	post_send(&near, 0, 8, 2); /* is held for want of a receive */
	post_write(0, 6 * MIB, 3);
	AWAIT(rests());
	uint64_t before = processor_time();

	FAILS(dat_evd_wait(near.receives, 100000, 1, &event, NULL), DAT_TIMEOUT_EXPIRED);
	assert_in_range(processor_time() - before, 0, 30 * MILLISECOND);
}
