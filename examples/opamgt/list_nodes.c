/*
 * Lists the fabric's nodes, in band or through a manager's out-of-band port.
 *
 *     cc list_nodes.c $(pkg-config --cflags --libs weft-opamgt) -o list_nodes
 *     ./list_nodes [HOST TCP_PORT]
 */
#include <inttypes.h>
#include <opamgt_sa.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct omgt_params params = { .error_file = stderr };
	omgt_sa_selector_t every_node = { .InputType = InputTypeNoInput };
	struct omgt_port *port;
	STL_NODE_RECORD *nodes;
	OMGT_STATUS_T status;
	int32_t count;

	if (argc == 3) {
		struct omgt_oob_input server = { .host = argv[1], .port = atoi(argv[2]) };

		status = omgt_oob_connect(&port, &server, &params);
	} else {
		status = omgt_open_port_by_num(&port, 0, 0, &params); /* the first Active port */
	}
	if (status != OMGT_STATUS_SUCCESS)
		return 1;

	status = omgt_sa_get_node_records(port, &every_node, &count, &nodes);
	if (status == OMGT_STATUS_SUCCESS) {
		for (int32_t i = 0; i < count; i++)
			printf("%u 0x%016" PRIx64 " %.64s\n", nodes[i].RID.LID,
			       nodes[i].NodeInfo.NodeGUID, nodes[i].NodeDesc.NodeString);
		omgt_sa_free_records(nodes);
	} else {
		fprintf(stderr, "%s, MAD status 0x%x\n", omgt_status_totext(status),
			omgt_get_sa_mad_status(port));
	}
	omgt_close_port(port);
	return status != OMGT_STATUS_SUCCESS;
}
