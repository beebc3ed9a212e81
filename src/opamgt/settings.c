/* The calls that set or tell something about a port. */
#include "opamgt/port.h"

#include <arpa/inet.h>

#include "opamgt/out_of_band.h"
#include "opamgt/pa.h"
#include "opamgt/sa.h"

void omgt_set_dbg(struct omgt_port *port, FILE *file)
{
	if (port)
		port->trace = file;
}

void omgt_set_err(struct omgt_port *port, FILE *file)
{
	if (port)
		port->errors = file;
}

void omgt_set_timeout(struct omgt_port *port, int ms_timeout)
{
	if (port)
		port->timeout_ms = ms_timeout > 0 ? ms_timeout : OMGT_DEF_TIMEOUT_MS;
}

void omgt_set_retry_count(struct omgt_port *port, int retry_count)
{
	if (port)
		port->retries = retry_count >= 0 ? retry_count : OMGT_DEF_RETRY_CNT;
}

uint16_t omgt_get_sa_mad_status(struct omgt_port *port)
{
	return port_mad_status(port, SERVICE_SA);
}

uint16_t omgt_get_pa_mad_status(struct omgt_port *port)
{
	return port_mad_status(port, SERVICE_PA);
}

static OMGT_STATUS_T need_in_band(const struct omgt_port *port, const void *result)
{
	if (!port || !result)
		return OMGT_STATUS_INVALID_PARAMETER;
	return port->in_band ? OMGT_STATUS_SUCCESS : OMGT_STATUS_INVALID_STATE;
}

/* What never changes, or seldom, need not be read from sysfs again for each call. */
#define TELL_FACT(call, result, fact, age_limit_ms)                                  \
	OMGT_STATUS_T call(struct omgt_port *port,                                   \
			   __typeof__(MEMBER_OF(struct port_facts, fact)) *(result)) \
	{                                                                            \
		OMGT_STATUS_T status = need_in_band(port, result);                   \
                                                                                     \
		if (!status)                                                         \
			*(result) = port_facts(port, age_limit_ms).fact;             \
		return status;                                                       \
	}

TELL_FACT(omgt_port_get_port_prefix, prefix, prefix, FACTS_RECENT_MS)
TELL_FACT(omgt_port_get_port_guid, port_guid, guid, INT32_MAX)
TELL_FACT(omgt_port_get_port_lid, port_lid, lid, FACTS_FRESH)
TELL_FACT(omgt_port_get_hfi_port_num, port_num, number, INT32_MAX)
TELL_FACT(omgt_port_get_port_state, port_state, state, FACTS_FRESH)

OMGT_STATUS_T omgt_port_get_hfi_name(struct omgt_port *port, char hfi_name[IBV_SYSFS_NAME_MAX])
{
	OMGT_STATUS_T status = need_in_band(port, hfi_name);

	if (!status)
		snprintf(hfi_name, IBV_SYSFS_NAME_MAX, "%s", port_facts(port, INT32_MAX).device);
	return status;
}

OMGT_STATUS_T omgt_port_get_hfi_num(struct omgt_port *port, int32_t *hfi_num)
{
	OMGT_STATUS_T status = need_in_band(port, hfi_num);
	device_name names[UMAD_MAX_DEVICES];

	if (status)
		return status;
	for (unsigned i = devices_list(names); i > 0; i--)
		if (strcmp(names[i - 1], port_facts(port, INT32_MAX).device) == 0) {
			*hfi_num = (int32_t)i;
			return OMGT_STATUS_SUCCESS;
		}
	return OMGT_STATUS_NOT_FOUND;
}

static OMGT_STATUS_T tell_state(struct omgt_port *port, enum service service, int *state,
				uint32_t refresh)
{
	OMGT_STATUS_T status = need_in_band(port, state);

	if (status || refresh > OMGT_REFRESH_SERVICE_ANY_STATE)
		return status ?: OMGT_STATUS_INVALID_PARAMETER;
	if (refresh == OMGT_REFRESH_SERVICE_ANY_STATE ||
	    (refresh && port->states[service] != OMGT_SERVICE_STATE_OPERATIONAL)) {
		if (service == SERVICE_SA)
			status = sa_probe(port);
		else
			pa_locate(port);
	}
	*state = port->states[service];
	return status;
}

OMGT_STATUS_T omgt_port_get_sa_service_state(struct omgt_port *port, int *sa_service_state,
					     uint32_t refresh)
{
	return tell_state(port, SERVICE_SA, sa_service_state, refresh);
}

OMGT_STATUS_T omgt_port_get_pa_service_state(struct omgt_port *port, int *pa_service_state,
					     uint32_t refresh)
{
	return tell_state(port, SERVICE_PA, pa_service_state, refresh);
}

/* The server's address, if it is of this family. AF_UNSPEC takes either. */
static OMGT_STATUS_T find_peer(const struct omgt_port *port, const void *result, int *family,
			       const void **address)
{
	if (!port || !result)
		return OMGT_STATUS_INVALID_PARAMETER;
	const struct sockaddr *peer =
		port->out_of_band ? out_of_band_peer(port->out_of_band) : NULL;

	if (!peer || (*family != AF_UNSPEC && *family != peer->sa_family))
		return OMGT_STATUS_INVALID_STATE;
	*family = peer->sa_family;
	if (*family == AF_INET)
		*address = &((const struct sockaddr_in *)peer)->sin_addr;
	else
		*address = &((const struct sockaddr_in6 *)peer)->sin6_addr;
	return OMGT_STATUS_SUCCESS;
}

static OMGT_STATUS_T tell_address(const struct omgt_port *port, int family, void *result,
				  size_t size)
{
	const void *address;
	OMGT_STATUS_T status = find_peer(port, result, &family, &address);

	if (!status)
		memcpy(result, address, size);
	return status;
}

OMGT_STATUS_T omgt_port_get_ipv4_addr(struct omgt_port *port, struct in_addr *ipv4_addr)
{
	return tell_address(port, AF_INET, ipv4_addr, sizeof *ipv4_addr);
}

OMGT_STATUS_T omgt_port_get_ipv6_addr(struct omgt_port *port, struct in6_addr *ipv6_addr)
{
	return tell_address(port, AF_INET6, ipv6_addr, sizeof *ipv6_addr);
}

OMGT_STATUS_T omgt_port_get_ip_version(struct omgt_port *port, uint8_t *ip_version)
{
	const void *address;
	int family = AF_UNSPEC;
	OMGT_STATUS_T status = find_peer(port, ip_version, &family, &address);

	if (!status)
		*ip_version = family == AF_INET ? 4 : 6;
	return status;
}

OMGT_STATUS_T omgt_port_get_ip_addr_text(struct omgt_port *port, char buf[], size_t buf_len)
{
	const void *address;
	int family = AF_UNSPEC;
	OMGT_STATUS_T status = find_peer(port, buf, &family, &address);

	if (!status && !inet_ntop(family, address, buf, MIN(buf_len, INET6_ADDRSTRLEN)))
		return OMGT_STATUS_OVERRUN;
	return status;
}
