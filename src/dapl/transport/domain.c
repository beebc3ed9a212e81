/* Opens a libfabric provider for ordered messages. */
#include <arpa/inet.h>

#include "dapl/transport/internal.h"

static int describe(const char *provider, enum fi_ep_type type, const struct sockaddr_in *address,
		    struct fi_info **info)
{
	struct fi_info *hints = fi_allocinfo();
	char node[INET_ADDRSTRLEN];
	int error = -FI_ENOMEM;

	if (!hints)
		return error;
	hints->caps = FI_MSG;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->addr_format = address ? FI_SOCKADDR_IN : FI_FORMAT_UNSPEC;
	hints->ep_attr->type = type;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
	hints->fabric_attr->prov_name = strdup(provider);
	if (address)
		inet_ntop(AF_INET, &address->sin_addr, node, sizeof node);
	if (hints->fabric_attr->prov_name)
		error = fi_getinfo(FI_VERSION(1, 17), address ? node : NULL, NULL,
				   address ? FI_SOURCE : 0, hints, info);
	fi_freeinfo(hints);
	return error;
}

static bool speaks_ip(const struct fi_info *info)
{
	return info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
	       info->addr_format == FI_SOCKADDR_IN6;
}

/* Datagram providers mostly have addresses of their own. One that uses IP must keep to ours. */
static int choose(const char *provider, enum fi_ep_type type, const struct sockaddr_in *address,
		  struct fi_info **info)
{
	if (type == FI_EP_RDM) {
		int error = describe(provider, type, NULL, info);

		if (error || !speaks_ip(*info))
			return error;
		fi_freeinfo(*info);
		*info = NULL;
	}
	return describe(provider, type, address, info);
}

int domain_open(const char *provider, enum fi_ep_type type, const struct sockaddr_in *address,
		struct domain **opened)
{
	struct domain *domain = calloc(1, sizeof *domain);

	if (!domain)
		return -FI_ENOMEM;
	domain->users = 1;
	int error = choose(provider, type, address, &domain->info);

	error = error ?: fi_fabric(domain->info->fabric_attr, &domain->fabric, NULL);
	error = error ?: fi_domain(domain->fabric, domain->info, &domain->handle, NULL);
	if (error)
		domain_release(domain);
	else
		*opened = domain;
	return error;
}

void domain_release(struct domain *domain)
{
	if (!domain || --domain->users)
		return;
	CLOSE(domain->handle);
	CLOSE(domain->fabric);
	fi_freeinfo(domain->info);
	free(domain);
}

bool domain_registers(const struct domain *domain)
{
	return domain && domain->info->domain_attr->mr_mode & FI_MR_LOCAL;
}

bool domain_is_shm(const struct domain *domain)
{
	return domain && domain->info->ep_attr->protocol == FI_PROTO_SHM;
}
