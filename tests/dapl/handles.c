/* Every call, given a handle that is not what it takes. */
#include "rig.h"

#define KIND(name) DAT_HANDLE_TYPE_##name
enum { KINDS = DAT_HANDLE_TYPE_EXTENSION_BASE };

static DAT_COMM stream = { AF_INET, SOCK_STREAM, IPPROTO_TCP };

/* One object of each kind. The adapter's is the pointer that the registry keeps for it. */
static void make_all(struct side *side, struct side *other, DAT_HANDLE made[KINDS])
{
	extern DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE, DAT_IA_HANDLE *);

	dial(new_ep(other), side->qualifier);
	made[KIND(CR)] = next_request(side);
	made[KIND(EP)] = side->ep;
	made[KIND(EVD)] = side->receives;
	made[KIND(LMR)] = side->memory.lmr;
	made[KIND(PSP)] = side->psp;
	made[KIND(PZ)] = side->pz;
	OK(dats_get_ia_handle(side->ia, &made[KIND(IA)]));
	OK(dat_rmr_create(side->pz, &made[KIND(RMR)]));
	OK(dat_rsp_create(side->ia, free_qualifier(), new_ep(side), side->arrivals,
			  &made[KIND(RSP)]));
	OK(dat_cno_create(side->ia, NO_AGENT, &made[KIND(CNO)]));
	OK(dat_srq_create(side->ia, side->pz, &(DAT_SRQ_ATTR){ 4, 1 }, &made[KIND(SRQ)]));
	OK(dat_csp_create(side->ia, &stream, LOOPBACK, side->arrivals, &made[KIND(CSP)]));
}

/* Through the table, since the registry stops some bad handles and follows others blindly. */
#define REFUSES(name, ...) FAILS_WITH(table->name##_func(__VA_ARGS__), DAT_INVALID_HANDLE, subtype)

static void refuse_ia(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	DAT_HANDLE made;

	REFUSES(ia_query, bad, NULL, 0, NULL, 0, NULL);
	REFUSES(ia_close, bad, DAT_CLOSE_ABRUPT_FLAG);
	REFUSES(ia_ha_related, bad, adapter_name, &(DAT_BOOLEAN){ 0 });
	REFUSES(cno_create, bad, NO_AGENT, &made);
	REFUSES(cno_fd_create, bad, &(DAT_FD){ 0 }, &made);
	REFUSES(evd_create, bad, 8, NULL, DAT_EVD_DTO_FLAG, &made);
	REFUSES(ep_create, bad, near.pz, NULL, NULL, NULL, NULL, &made);
	REFUSES(ep_create_with_srq, bad, near.pz, NULL, NULL, NULL, NULL, NULL, &made);
	REFUSES(lmr_create, bad, 0, (DAT_REGION_DESCRIPTION){ &made }, 8, near.pz, 0, 0, &made,
		NULL, NULL, NULL, NULL);
	REFUSES(lmr_sync_rdma_read, bad, NULL, 0);
	REFUSES(lmr_sync_rdma_write, bad, NULL, 0);
	REFUSES(psp_create, bad, 9999, near.arrivals, 0, &made);
	REFUSES(psp_create_any, bad, &(DAT_CONN_QUAL){ 0 }, near.arrivals, 0, &made);
	REFUSES(rsp_create, bad, 9999, near.ep, near.arrivals, &made);
	REFUSES(csp_create, bad, &stream, LOOPBACK, near.arrivals, &made);
	REFUSES(pz_create, bad, &made);
	REFUSES(srq_create, bad, near.pz, &(DAT_SRQ_ATTR){ 4, 1 }, &made);
}

static DAT_RETURN extended(const DAT_PROVIDER *table, DAT_HANDLE ep, int operation, ...)
{
	va_list arguments;

	va_start(arguments, operation);
	DAT_RETURN result = table->handle_extendedop_func(ep, operation, arguments);

	va_end(arguments);
	return result;
}

static void refuse_ep(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	DAT_LMR_TRIPLET *local = LOCAL(near.memory, 0, 8);
	DAT_RMR_TRIPLET *remote = REMOTE(near.memory, 0, 8);
	DAT_EP_STATE state = 99;

	REFUSES(ep_query, bad, DAT_EP_FIELD_ALL, &(DAT_EP_PARAM){ 0 });
	REFUSES(ep_modify, bad, 0, &(DAT_EP_PARAM){ 0 });
	REFUSES(ep_connect, bad, LOOPBACK, near.qualifier, PATIENCE, 0, NULL, 0, 0);
	REFUSES(ep_dup_connect, bad, near.ep, PATIENCE, 0, NULL, 0);
	REFUSES(ep_dup_connect, near.ep, bad, PATIENCE, 0, NULL, 0);
	REFUSES(ep_common_connect, bad, LOOPBACK, PATIENCE, 0, NULL);
	REFUSES(ep_disconnect, bad, DAT_CLOSE_ABRUPT_FLAG);
	REFUSES(ep_reset, bad);
	REFUSES(ep_get_status, bad, NULL, NULL, NULL);
	REFUSES(ep_get_status, bad, &state, NULL, NULL);
	assert_int_equal(state, 99);
	REFUSES(ep_recv_query, bad, NULL, NULL);
	REFUSES(ep_set_watermark, bad, 1, 1);
	REFUSES(ep_post_send, bad, 1, local, COOKIE(0), 0);
	REFUSES(ep_post_send_with_invalidate, bad, 1, local, COOKIE(0), 0, DAT_TRUE, 1);
	REFUSES(ep_post_recv, bad, 1, local, COOKIE(0), 0);
	REFUSES(ep_post_rdma_read, bad, 1, local, COOKIE(0), remote, 0);
	REFUSES(ep_post_rdma_read_to_rmr, bad, remote, COOKIE(0), remote, 0);
	REFUSES(ep_post_rdma_write, bad, 1, local, COOKIE(0), remote, 0);
	REFUSES(rsp_create, near.ia, 9999, bad, near.arrivals, &(DAT_HANDLE){ 0 });
	REFUSES(ep_free, bad);
	FAILS_WITH(extended(table, bad, DAT_IB_FETCH_AND_ADD_OP, (DAT_UINT64)1, local, COOKIE(0),
			    remote, 0),
		   DAT_INVALID_HANDLE, subtype);
}

static void refuse_evd(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	DAT_EVENT event = { DAT_SOFTWARE_EVENT };

	REFUSES(evd_query, bad, DAT_EVD_FIELD_ALL, &(DAT_EVD_PARAM){ 0 });
	REFUSES(evd_modify_cno, bad, NULL);
	REFUSES(evd_enable, bad);
	REFUSES(evd_disable, bad);
	REFUSES(evd_wait, bad, 1, 1, &event, NULL);
	REFUSES(evd_resize, bad, 8);
	REFUSES(evd_post_se, bad, &event);
	REFUSES(evd_dequeue, bad, &event);
	REFUSES(evd_set_unwaitable, bad);
	REFUSES(evd_clear_unwaitable, bad);
	REFUSES(evd_free, bad);
}

static void refuse_cno(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(cno_modify_agent, bad, NO_AGENT);
	REFUSES(cno_query, bad, DAT_CNO_FIELD_ALL, &(DAT_CNO_PARAM){ 0 });
	REFUSES(cno_wait, bad, 1, &(DAT_HANDLE){ 0 });
	REFUSES(cno_trigger, bad, &(DAT_HANDLE){ 0 });
	REFUSES(cno_free, bad);
	if (!bad)
		return;
	REFUSES(evd_modify_cno, near.receives, bad);
	REFUSES(evd_create, near.ia, 8, bad, DAT_EVD_DTO_FLAG, &(DAT_HANDLE){ 0 });
}

static void refuse_cr(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(cr_query, bad, DAT_CR_FIELD_ALL, &(DAT_CR_PARAM){ 0 });
	REFUSES(cr_accept, bad, near.ep, 0, NULL);
	REFUSES(cr_reject, bad, 0, NULL);
	REFUSES(cr_handoff, bad, near.qualifier);
}

static void refuse_lmr(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(lmr_query, bad, DAT_LMR_FIELD_ALL, &(DAT_LMR_PARAM){ 0 });
	REFUSES(lmr_create, near.ia, DAT_MEM_TYPE_LMR, (DAT_REGION_DESCRIPTION){ bad }, 8, near.pz,
		0, 0, &(DAT_HANDLE){ 0 }, NULL, NULL, NULL, NULL);
	REFUSES(lmr_free, bad);
}

static void refuse_rmr(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(rmr_query, bad, DAT_RMR_FIELD_ALL, &(DAT_RMR_PARAM){ 0 });
	REFUSES(rmr_bind, bad, near.memory.lmr, LOCAL(near.memory, 0, 8), 0, 0, near.ep, COOKIE(0),
		0, NULL);
	REFUSES(rmr_free, bad);
}

static void refuse_pz(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	DAT_HANDLE made;

	REFUSES(pz_query, bad, DAT_PZ_FIELD_ALL, &(DAT_PZ_PARAM){ 0 });
	REFUSES(rmr_create, bad, &made);
	REFUSES(rmr_create_for_ep, bad, &made);
	REFUSES(srq_create, near.ia, bad, &(DAT_SRQ_ATTR){ 4, 1 }, &made);
	REFUSES(lmr_create, near.ia, 0, (DAT_REGION_DESCRIPTION){ &made }, 8, bad, 0, 0, &made,
		NULL, NULL, NULL, NULL);
	if (bad)
		REFUSES(ep_create, near.ia, bad, NULL, NULL, NULL, NULL, &made);
	REFUSES(pz_free, bad);
}

static void refuse_srq(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(srq_post_recv, bad, 0, NULL, COOKIE(0));
	REFUSES(srq_query, bad, DAT_SRQ_FIELD_ALL, &(DAT_SRQ_PARAM){ 0 });
	REFUSES(srq_resize, bad, 8);
	REFUSES(srq_set_lw, bad, 0);
	REFUSES(ep_create_with_srq, near.ia, near.pz, NULL, NULL, NULL, bad, NULL,
		&(DAT_HANDLE){ 0 });
	REFUSES(srq_free, bad);
}

#define REFUSE_SERVICE(name, NAME)                                                        \
	static void refuse_##name(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype) \
	{                                                                                 \
		REFUSES(name##_query, bad, 0, &(DAT_##NAME##_PARAM){ 0 });                \
		REFUSES(name##_free, bad);                                                \
	}
REFUSE_SERVICE(psp, PSP)
REFUSE_SERVICE(rsp, RSP)
REFUSE_SERVICE(csp, CSP)

static void refuse_any(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype)
{
	REFUSES(set_consumer_context, bad, COOKIE(1));
	REFUSES(get_consumer_context, bad, &COOKIE(0));
	REFUSES(get_handle_type, bad, &(DAT_HANDLE_TYPE){ 0 });
}

static const struct {
	void (*refuse)(const DAT_PROVIDER *table, DAT_HANDLE bad, int subtype);
	int subtype;
} kinds[KINDS] = {
	[KIND(CR)] = { refuse_cr, DAT_INVALID_HANDLE_CR },
	[KIND(EP)] = { refuse_ep, DAT_INVALID_HANDLE_EP },
	[KIND(EVD)] = { refuse_evd, DAT_INVALID_HANDLE1 },
	[KIND(IA)] = { refuse_ia, DAT_INVALID_HANDLE_IA },
	[KIND(LMR)] = { refuse_lmr, DAT_INVALID_HANDLE_LMR },
	[KIND(PSP)] = { refuse_psp, DAT_INVALID_HANDLE_PSP },
	[KIND(PZ)] = { refuse_pz, DAT_INVALID_HANDLE_PZ },
	[KIND(RMR)] = { refuse_rmr, DAT_INVALID_HANDLE_RMR },
	[KIND(RSP)] = { refuse_rsp, DAT_INVALID_HANDLE_RSP },
	[KIND(CNO)] = { refuse_cno, DAT_INVALID_HANDLE_CNO },
	[KIND(SRQ)] = { refuse_srq, DAT_INVALID_HANDLE_SRQ },
	[KIND(CSP)] = { refuse_csp, DAT_INVALID_HANDLE_CSP },
};

CASE(null_foreign_freed_and_wrong_kind_handles_are_refused)
{
	DAT_HANDLE live[KINDS], freed[KINDS];
	const void *impostor[16] = { near.table };

	make_all(&near, &far, live);
	make_all(&far, &near, freed);
	side_close(&far);
	for (int kind = 0; kind < KINDS; kind++) {
		DAT_HANDLE never_good[] = { NULL, impostor, freed[kind] };

		for (size_t i = 0; i < COUNT_OF(never_good); i++) {
			kinds[kind].refuse(near.table, never_good[i], kinds[kind].subtype);
			refuse_any(near.table, never_good[i], DAT_INVALID_HANDLE1);
		}
		for (int other = 0; other < KINDS; other++)
			if (other != kind)
				kinds[kind].refuse(near.table, live[other], kinds[kind].subtype);
	}
}

CASE(status_refuses_bad_handles_through_the_registry)
{
	DAT_EP_HANDLE freed = new_ep(&near);

	OK(dat_ep_free(freed));
	/* A freed handle does not come back to life as one of the next endpoints. */
	for (int i = 0; i < 100; i++)
		assert_ptr_not_equal(new_ep(&near), freed);
	DAT_HANDLE bad[] = { NULL, freed, near.pz, near.receives };

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		FAILS_WITH(dat_ep_get_status(bad[i], NULL, NULL, NULL), DAT_INVALID_HANDLE,
			   DAT_INVALID_HANDLE_EP);
}

CASE(objects_of_another_adapter_or_purpose_are_refused)
{
	DAT_HANDLE made;

	FAILS_WITH(dat_ep_create(near.ia, far.pz, NULL, NULL, NULL, NULL, &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_PZ);
	FAILS_WITH(dat_ep_create(near.ia, near.pz, far.receives, NULL, NULL, NULL, &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV);
	FAILS_WITH(dat_ep_create(near.ia, near.pz, NULL, near.arrivals, NULL, NULL, &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_REQUEST);
	FAILS_WITH(dat_ep_create(near.ia, near.pz, NULL, NULL, near.receives, NULL, &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN);
	FAILS_WITH(dat_psp_create(near.ia, 9999, near.receives, 0, &made), DAT_INVALID_HANDLE,
		   DAT_INVALID_HANDLE_EVD_CR);
	dial(near.ep, far.qualifier);
	FAILS_WITH(dat_cr_accept(next_request(&far), new_ep(&near), 0, NULL), DAT_INVALID_HANDLE,
		   DAT_INVALID_HANDLE_EP);
}

CASE(every_handle_has_a_type_and_a_context)
{
	DAT_HANDLE made[KINDS];
	DAT_HANDLE_TYPE type;
	DAT_CONTEXT context;

	make_all(&near, &far, made);
	made[KIND(IA)] = near.ia;
	for (int kind = 0; kind < KINDS; kind++) {
		OK(dat_get_consumer_context(made[kind], &context));
		assert_int_equal(context.as_64, 0);
		OK(dat_set_consumer_context(made[kind], COOKIE(~(uint64_t)kind)));
	}
	for (int kind = 0; kind < KINDS; kind++) {
		OK(dat_get_handle_type(made[kind], &type));
		assert_int_equal(type, kind);
		OK(dat_get_consumer_context(made[kind], &context));
		assert_int_equal(context.as_64, ~(uint64_t)kind);
	}
}

#define LACKS(call) FAILS(call, DAT_INVALID_PARAMETER)
#define QUERY_IS_CHECKED(name, NAME)                          \
	LACKS(dat_##name##_query(made[KIND(NAME)], 1, NULL)); \
	LACKS(dat_##name##_query(made[KIND(NAME)], ~0, &(DAT_##NAME##_PARAM){ 0 }))

CASE(missing_outputs_and_unknown_fields_are_refused)
{
	DAT_HANDLE made[KINDS];

	make_all(&near, &far, made);
	QUERY_IS_CHECKED(cr, CR);
	QUERY_IS_CHECKED(ep, EP);
	QUERY_IS_CHECKED(evd, EVD);
	QUERY_IS_CHECKED(lmr, LMR);
	QUERY_IS_CHECKED(psp, PSP);
	QUERY_IS_CHECKED(pz, PZ);
	QUERY_IS_CHECKED(rmr, RMR);
	QUERY_IS_CHECKED(rsp, RSP);
	QUERY_IS_CHECKED(cno, CNO);
	QUERY_IS_CHECKED(srq, SRQ);
	QUERY_IS_CHECKED(csp, CSP);
	LACKS(dat_ia_query(near.ia, NULL, DAT_IA_FIELD_ALL, NULL, 0, NULL));
	LACKS(dat_ia_query(near.ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, NULL));
	LACKS(near.table->ia_ha_related_func(near.ia, adapter_name, NULL));
	LACKS(dat_get_consumer_context(near.pz, NULL));
	LACKS(dat_get_handle_type(near.pz, NULL));
	LACKS(dat_pz_create(near.ia, NULL));
	LACKS(dat_cno_create(near.ia, NO_AGENT, NULL));
	LACKS(dat_cno_fd_create(near.ia, NULL, &(DAT_HANDLE){ 0 }));
	LACKS(dat_cno_fd_create(near.ia, &(DAT_FD){ 0 }, NULL));
	LACKS(dat_cno_wait(made[KIND(CNO)], 1, NULL));
	LACKS(dat_cno_trigger(made[KIND(CNO)], NULL));
	LACKS(dat_evd_create(near.ia, 8, NULL, DAT_EVD_DTO_FLAG, NULL));
	LACKS(dat_evd_wait(near.receives, 1, 1, NULL, NULL));
	LACKS(dat_evd_dequeue(near.receives, NULL));
	LACKS(dat_ep_create(near.ia, near.pz, NULL, NULL, NULL, NULL, NULL));
	LACKS(dat_ep_create_with_srq(near.ia, near.pz, NULL, NULL, NULL, made[KIND(SRQ)], NULL,
				     NULL));
	LACKS(dat_ep_modify(near.ep, DAT_EP_FIELD_PZ_HANDLE, NULL));
	LACKS(dat_lmr_create(near.ia, 0, (DAT_REGION_DESCRIPTION){ made }, 8, near.pz, 0, 0, NULL,
			     NULL, NULL, NULL, NULL));
	LACKS(dat_rmr_create(near.pz, NULL));
	LACKS(dat_rmr_create_for_ep(near.pz, NULL));
	LACKS(dat_psp_create(near.ia, 9999, near.arrivals, 0, NULL));
	LACKS(dat_psp_create_any(near.ia, NULL, near.arrivals, 0, &(DAT_HANDLE){ 0 }));
	LACKS(dat_rsp_create(near.ia, 9999, near.ep, near.arrivals, NULL));
	LACKS(dat_csp_create(near.ia, &stream, LOOPBACK, near.arrivals, NULL));
	LACKS(dat_srq_create(near.ia, near.pz, NULL, &(DAT_HANDLE){ 0 }));
	LACKS(dat_srq_create(near.ia, near.pz, &(DAT_SRQ_ATTR){ 4, 1 }, NULL));
	expect_status(near.ep, DAT_EP_STATE_UNCONNECTED, true, true);
}
