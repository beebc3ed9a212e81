/* libibverbs for a simulated node: its device, what can be asked of it, and port events. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/preload/verbs.h"
#include "wire/smp.h"

void *verbs_fail(int error)
{
	errno = error;
	return NULL;
}

/* It outlives every list, since open contexts refer to it. */
static struct ibv_device the_device;

static void describe(const struct sim_view *view)
{
	static const enum ibv_node_type types[] = { [NODE_ADAPTER] = IBV_NODE_CA,
						    [NODE_SWITCH] = IBV_NODE_SWITCH,
						    [NODE_ROUTER] = IBV_NODE_ROUTER };
	struct ibv_device device = { .node_type = types[view->node_type],
				     .transport_type = IBV_TRANSPORT_IB,
				     .dev_name = "uverbs0",
				     .dev_path = "/sys/class/infiniband_verbs/uverbs0" };

	snprintf(device.name, sizeof device.name, "%s", view->device);
	snprintf(device.ibdev_path, sizeof device.ibdev_path, "/sys/class/infiniband/%s",
		 view->device);
	the_device = device;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED struct ibv_device **ibv_get_device_list(int *count)
{
	struct ibv_device **list = calloc(2, sizeof *list);
	struct sim_view view;

	if (list && !client_view(SIM_FIRST_PORT, &view)) {
		describe(&view);
		list[0] = &the_device;
	}
	if (count)
		*count = list && list[0];
	return list;
}

EXPORTED void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

EXPORTED const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

EXPORTED int ibv_get_device_index(struct ibv_device *device)
{
	return device == &the_device ? 0 : -1;
}

EXPORTED __be64 ibv_get_device_guid(struct ibv_device *device)
{
	struct sim_view view;

	return device != &the_device || client_view(SIM_FIRST_PORT, &view)
		       ? 0
		       : htobe64(view.node_guid);
}

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct sim_reply reply;
	struct ibv_context *context = malloc(sizeof *context);
	int events = context ? client_ask(SIM_ASK_EVENTS, 0, true, &reply, NULL) : -1;

	if (events < 0) {
		free(context);
		return NULL;
	}
	*context = (struct ibv_context){ .device = device,
					 .ops = verbs_operations,
					 .cmd_fd = -1,
					 .async_fd = events,
					 .num_comp_vectors = 1,
					 .mutex = PTHREAD_MUTEX_INITIALIZER };
	return context;
}

EXPORTED int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	free(context);
	return 0;
}

EXPORTED int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct sim_event_report report;
	ssize_t size = recv(context->async_fd, &report, sizeof report, 0);

	if (size != sizeof report)
		return client_fail(size < 0 ? errno : EIO);
	*event = (struct ibv_async_event){ { .port_num = report.port_number }, report.event };
	return 0;
}

/* Only events about queues hold anything that must be let go. */
EXPORTED void ibv_ack_async_event(UNUSED struct ibv_async_event *event)
{
}

EXPORTED int ibv_query_device(UNUSED struct ibv_context *context,
			      struct ibv_device_attr *attributes)
{
	enum { PLENTY = 1 << 16 };
	struct sim_view view;
	int error = client_view(SIM_FIRST_PORT, &view);

	if (error)
		return error;
	*attributes = (struct ibv_device_attr){
		.fw_ver = WEFT_VERSION,
		.node_guid = htobe64(view.node_guid),
		.sys_image_guid = htobe64(view.system_guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = sysconf(_SC_PAGESIZE),
		.vendor_id = view.vendor_id,
		.vendor_part_id = view.device_id,
		.hw_ver = view.revision,
		.device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID,
		.max_qp = PLENTY,
		.max_qp_wr = VERBS_QUEUE_LIMIT,
		.max_sge = VERBS_SCATTER_LIMIT,
		.max_cq = PLENTY,
		.max_cqe = 2 * VERBS_QUEUE_LIMIT,
		.max_mr = PLENTY,
		.max_pd = PLENTY,
		.max_ah = PLENTY,
		.max_pkeys = view.pkey_count,
		.phys_port_cnt = view.port_count,
	};
	return 0;
}

/* Verbs has codes of its own for these. Linux shows Omni-Path's 25 Gb/s as EDR. */
static const uint8_t width_codes[] = { [1] = 1, [2] = 16, [3] = 2, [4] = 2, [8] = 4, [12] = 8 };
static const uint8_t speed_codes[SPEED_COUNT] = {
	[SPEED_SDR] = 1,       [SPEED_DDR] = 2,	     [SPEED_QDR] = 4,	   [SPEED_FDR10] = 8,
	[SPEED_FDR] = 16,      [SPEED_EDR] = 32,     [SPEED_HDR] = 64,	   [SPEED_NDR] = 128,
	[SPEED_XDR] = 128,     [SPEED_OPA_12G] = 16, [SPEED_OPA_25G] = 32, [SPEED_OPA_50G] = 64,
	[SPEED_OPA_100G] = 128
};

static enum ibv_mtu verbs_mtu(unsigned code)
{
	return code < IBV_MTU_256 ? IBV_MTU_256 : code > IBV_MTU_4096 ? IBV_MTU_4096 : code;
}

EXPORTED int ibv_query_port(UNUSED struct ibv_context *context, uint8_t number,
			    struct _compat_ibv_port_attr *out)
{
	struct sim_view view;
	int error = client_view(number, &view);

	if (error)
		return error;
	struct ibv_port_attr port = {
		.state = view.state,
		.max_mtu = verbs_mtu(view.mtu_cap),
		.active_mtu = verbs_mtu(view.mtu),
		.gid_tbl_len = (int)view.gid_count,
		.port_cap_flags = view.capabilities,
		.max_msg_sz = SIM_DATAGRAM_LIMIT,
		.pkey_tbl_len = view.pkey_count,
		.lid = view.lid,
		.sm_lid = view.sm_lid,
		.lmc = view.lmc,
		.max_vl_num = ib_lane_code(view.lane_cap),
		.sm_sl = view.sm_sl,
		.subnet_timeout = view.subnet_timeout,
		.active_width =
			view.link.width < sizeof width_codes ? width_codes[view.link.width] : 0,
		.active_speed = speed_codes[view.link.speed],
		.phys_state = view.physical_state,
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
	};

	/* An old program's structure ends here. */
	memcpy(out, &port, offsetof(struct ibv_port_attr, port_cap_flags2));
	return 0;
}

EXPORTED int ibv_query_gid(UNUSED struct ibv_context *context, uint8_t number, int index,
			   union ibv_gid *gid)
{
	struct sim_view view;

	if (client_view(number, &view) || (unsigned)index >= view.gid_count)
		return client_fail(EINVAL);
	gid->global.subnet_prefix = htobe64(view.prefix);
	gid->global.interface_id = htobe64(view.guids[index]);
	return 0;
}

/* Private to rdma-core, but ibv_devinfo calls it. */
EXPORTED int ibv_query_gid_type(struct ibv_context *context, uint8_t number, unsigned index,
				int *type);

int ibv_query_gid_type(struct ibv_context *context, uint8_t number, unsigned index, int *type)
{
	*type = IBV_GID_TYPE_IB;
	return ibv_query_gid(context, number, (int)index, &(union ibv_gid){ 0 });
}

EXPORTED int ibv_query_pkey(UNUSED struct ibv_context *context, uint8_t number, int index,
			    __be16 *pkey)
{
	struct sim_view view;

	if (client_view(number, &view) || (unsigned)index >= view.pkey_count)
		return client_fail(EINVAL);
	*pkey = htobe16(view.pkeys[index]);
	return 0;
}

EXPORTED int ibv_get_pkey_index(UNUSED struct ibv_context *context, uint8_t number, __be16 pkey)
{
	struct sim_view view;

	if (client_view(number, &view))
		return client_fail(EINVAL);
	for (unsigned i = 0; i < view.pkey_count; i++)
		if (view.pkeys[i] == be16toh(pkey))
			return (int)i;
	return client_fail(ENOENT);
}

/* Memory needs no pinning here, so domains and regions are only tokens. */
EXPORTED struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *domain = malloc(sizeof *domain);

	if (domain)
		*domain = (struct ibv_pd){ .context = context };
	return domain;
}

EXPORTED int ibv_dealloc_pd(struct ibv_pd *domain)
{
	free(domain);
	return 0;
}

EXPORTED struct ibv_mr *ibv_reg_mr(struct ibv_pd *domain, void *start, size_t length,
				   UNUSED int access)
{
	static atomic_uint last_key;
	struct ibv_mr *region = malloc(sizeof *region);
	uint32_t key = ++last_key;

	if (region)
		*region = (struct ibv_mr){ domain->context, domain, start, length, key, key, key };
	return region;
}

EXPORTED struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *start, size_t length,
					 uint64_t address, unsigned access)
{
	return address == (uintptr_t)start ? ibv_reg_mr(domain, start, length, (int)access)
					   : verbs_fail(EOPNOTSUPP);
}

EXPORTED struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *domain, void *start, size_t length,
					uint64_t address, int access)
{
	return ibv_reg_mr_iova2(domain, start, length, address, access);
}

EXPORTED int ibv_dereg_mr(struct ibv_mr *region)
{
	free(region);
	return 0;
}

/* The real library would take these to a driver, and there is none. */
EXPORTED struct ibv_srq *ibv_create_srq(UNUSED struct ibv_pd *domain,
					UNUSED struct ibv_srq_init_attr *attributes)
{
	return verbs_fail(EOPNOTSUPP);
}

EXPORTED int ibv_resize_cq(UNUSED struct ibv_cq *queue, UNUSED int size)
{
	return EOPNOTSUPP;
}

EXPORTED int ibv_attach_mcast(UNUSED struct ibv_qp *pair, UNUSED const union ibv_gid *gid,
			      UNUSED uint16_t lid)
{
	return EOPNOTSUPP;
}

EXPORTED int _ibv_query_gid_ex(struct ibv_context *context, uint32_t number, uint32_t index,
			       struct ibv_gid_entry *entry, UNUSED uint32_t flags,
			       UNUSED size_t size)
{
	*entry = (struct ibv_gid_entry){ .gid_index = index, .port_num = number };
	if (ibv_query_gid(context, number, (int)index, &entry->gid))
		return EINVAL;
	return entry->gid.global.interface_id ? 0 : ENODATA;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
