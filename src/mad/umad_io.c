#include "mad/umad_io.h"

#include <endian.h>

#include "wire/wide_lid.h"

struct mad_address umad_io_address(struct ib_user_mad *umad)
{
	const ib_mad_addr_t *from = &umad->addr;
	struct mad_address address = { .lid = be16toh(from->lid),
				       .qp = be32toh(from->qpn),
				       .pkey_index = umad_get_pkey(umad),
				       .sl = from->sl,
				       .path_bits = from->path_bits,
				       .has_grh = from->grh_present };

	address.qkey = address.qp ? GSI_QKEY : 0;
	if (!address.has_grh)
		return address;
	address.flow_label = be32toh(from->flow_label);
	address.gid_index = from->gid_index;
	address.hop_limit = from->hop_limit;
	address.traffic_class = from->traffic_class;
	memcpy(address.gid, from->gid, sizeof address.gid);
	/* A sender chooses its GID, and some InfiniBand adapters have this OUI. The switch vouches
	 * for the LID. */
	if (wire_get(address.gid, GID_OUI) == OPA_LID_OUI &&
	    (uint16_t)wire_get(address.gid, GID_LID) == address.lid)
		address.lid = wire_get(address.gid, GID_LID);
	return address;
}

void umad_io_set_address(struct ib_user_mad *umad, const struct mad_address *to, bool wide_lids)
{
	ib_mad_addr_t *address = &umad->addr;

	address->qpn = htobe32(to->qp);
	address->qkey = htobe32(to->qkey);
	address->lid = htobe16((uint16_t)to->lid);
	address->sl = to->sl;
	address->path_bits = to->path_bits;
	address->grh_present = to->has_grh;
	address->gid_index = to->gid_index;
	address->hop_limit = to->hop_limit;
	address->traffic_class = to->traffic_class;
	address->flow_label = htobe32(to->flow_label);
	memcpy(address->gid, to->gid, sizeof to->gid);
	umad_set_pkey(umad, to->pkey_index);
	if (wide_lids && to->lid > IB_UNICAST_LID_MAX && to->lid != OPA_PERMISSIVE_LID) {
		address->lid = 0;
		address->grh_present = true;
		address->hop_limit = to->has_grh ? to->hop_limit : 1;
		wire_set(address->gid, GID_OUI, OPA_LID_OUI);
		wire_set(address->gid, GID_LID, to->lid);
	}
}

/* Only the newer call takes a vendor class of any version, and stock ibsim knows only the older. */
int umad_io_register(int fd, const struct mad_service *service, int *id)
{
	struct umad_reg_attr wanted = { .mgmt_class = service->mad_class,
					.mgmt_class_version = service->class_version,
					.method_mask = { service->methods },
					.oui = service->oui,
					.rmpp_version = service->rmpp };
	long methods[16 / sizeof(long)] = { (long)service->methods };

	if (service->oui)
		return umad_register2(fd, &wanted, (uint32_t *)id);
	*id = umad_register(fd, service->mad_class, service->class_version, service->rmpp,
			    service->methods ? methods : NULL);
	return *id < 0 ? -*id : 0;
}
