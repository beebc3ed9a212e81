/*
 * Prints the ten busiest links of an Omni-Path fabric, from its performance administrator.
 *
 *     cc busiest_ports.c $(pkg-config --cflags --libs weft-opamgt) -o busiest_ports
 */
#include <opamgt_pa.h>
#include <stdio.h>

int main(void)
{
	struct omgt_params params = { .error_file = stderr };
	STL_PA_IMAGE_ID_DATA latest = { .imageNumber = PACLIENT_IMAGE_CURRENT };
	STL_FOCUS_PORTS_RSP *links = NULL; /* a list must start as NULL */
	struct omgt_port *port;
	uint32_t count = 0;

	if (omgt_open_port_by_num(&port, 0, 0, &params) != OMGT_STATUS_SUCCESS)
		return 1;

	OMGT_STATUS_T status = omgt_pa_get_group_focus(port, latest, "All", STL_PA_SELECT_UTIL_HIGH,
						       0, 10, NULL, &count, &links);

	if (status != OMGT_STATUS_SUCCESS)
		fprintf(stderr, "%s, MAD status 0x%x\n", omgt_status_totext(status),
			omgt_get_pa_mad_status(port));
	for (uint32_t i = 0; i < count; i++)
		printf("%5.1f%% %.64s port %u\n", links[i].value / 10.0, links[i].nodeDesc,
		       links[i].portNumber);
	omgt_pa_release_group_focus(&links);
	omgt_close_port(port);
	return status != OMGT_STATUS_SUCCESS;
}
