/* The 79 calls of the DAT 2.0 provider table. Each is declared here, as dapl_NAME. */
#pragma once

#include <netinet/in.h>
#include <stdarg.h>
#include <stdint.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

/* clang-format off */
#define DAPL_CALLS(X) \
	X(ia_open) X(ia_query) X(ia_close) X(ia_ha_related) X(handle_extendedop) \
	X(set_consumer_context) X(get_consumer_context) X(get_handle_type) \
	X(cno_create) X(cno_fd_create) X(cno_modify_agent) X(cno_query) X(cno_wait) X(cno_trigger) \
	X(cno_free) \
	X(cr_query) X(cr_accept) X(cr_reject) X(cr_handoff) \
	X(evd_create) X(evd_query) X(evd_modify_cno) X(evd_enable) X(evd_disable) X(evd_wait) \
	X(evd_resize) X(evd_post_se) X(evd_dequeue) X(evd_set_unwaitable) X(evd_clear_unwaitable) \
	X(evd_free) \
	X(ep_create) X(ep_create_with_srq) X(ep_query) X(ep_modify) X(ep_connect) X(ep_dup_connect) \
	X(ep_common_connect) X(ep_disconnect) X(ep_reset) X(ep_get_status) X(ep_recv_query) \
	X(ep_set_watermark) X(ep_free) X(ep_post_send) X(ep_post_recv) X(ep_post_rdma_read) \
	X(ep_post_rdma_write) X(ep_post_send_with_invalidate) X(ep_post_rdma_read_to_rmr) \
	X(lmr_create) X(lmr_query) X(lmr_free) X(lmr_sync_rdma_read) X(lmr_sync_rdma_write) \
	X(rmr_create) X(rmr_create_for_ep) X(rmr_query) X(rmr_bind) X(rmr_free) \
	X(psp_create) X(psp_create_any) X(psp_query) X(psp_free) \
	X(rsp_create) X(rsp_query) X(rsp_free) \
	X(csp_create) X(csp_query) X(csp_free) \
	X(pz_create) X(pz_query) X(pz_free) \
	X(srq_create) X(srq_free) X(srq_post_recv) X(srq_query) X(srq_resize) X(srq_set_lw)
/* clang-format on */

#define DAPL_DECLARE(name) __typeof__(*((DAT_PROVIDER *)0)->name##_func) dapl_##name;
DAPL_CALLS(DAPL_DECLARE)

/* For the calls that DAT declares and the stock registry does not export. */
#define DAPL_EXPORT(name)                  \
	__typeof__(dapl_##name) dat_##name \
		__attribute__((alias("dapl_" #name), visibility("default")))

#define FAILURE(type, subtype) ((DAT_RETURN)(DAT_CLASS_ERROR | (type) | (subtype)))
#define BAD_ARGUMENT(number) FAILURE(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1 - 1 + (number))
#define BAD_HANDLE(subtype) FAILURE(DAT_INVALID_HANDLE, subtype)
#define BAD_STATE(subtype) FAILURE(DAT_INVALID_STATE, subtype)
#define NO_MEMORY FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY)
#define UNSUPPORTED FAILURE(DAT_MODEL_NOT_SUPPORTED, DAT_NO_SUBTYPE)

/* Stores an output that the program is allowed not to want. */
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
