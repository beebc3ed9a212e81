/*
 * libopamgt-dev's headers, which define this library's interface. What they declare is exported.
 * Include this before anything from wire/: a few of their names are also wire/'s, and give way.
 */
#pragma once

#define IB_STACK_OPENIB
#define MAD_STATUS abi_mad_status
#define IB_PORT_STATE abi_port_state
#define IB_PORT_CAPABILITIES abi_port_capabilities
#define IB_PORT_INIT_TYPE abi_port_init_type
#define IB_NOTICE_TYPE abi_notice_type
#define IB_NOTICE_URGENT ABI_NOTICE_URGENT
#define IB_NOTICE_SECURITY ABI_NOTICE_SECURITY

#pragma GCC visibility push(default)
#include <opamgt_pa.h>
#include <opamgt_sa_notice.h>

#include <iba/public/imemory.h>
#include <iba/public/statustext.h>
#pragma GCC visibility pop

#undef MAD_STATUS
#undef IB_PORT_STATE
#undef IB_PORT_CAPABILITIES
#undef IB_PORT_INIT_TYPE
#undef IB_NOTICE_TYPE
#undef IB_NOTICE_URGENT
#undef IB_NOTICE_SECURITY
#undef IB_BASE_VERSION
#undef DEFAULT_SUBNET_PREFIX

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MEMBER_OF(type, member) (((type *)0)->member)
