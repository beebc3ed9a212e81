#include "opamgt/sa.h"

#include "wire/opa_sa.h"

enum { PROBE_MS = 250 };

/* Omni-Path's managers drop every other query from a port that lacks the full management P_Key. */
static bool is_for_any_host(unsigned attribute)
{
	static const uint16_t open[] = { ATTR_CLASS_PORT_INFO, SA_NODE,	  SA_PATH,
					 SA_SERVICE,	       SA_MEMBER, SA_INFORM_RECORD,
					 SA_OPA_VIRTUAL_FABRIC };

	for (size_t i = 0; i < COUNT_OF(open); i++)
		if (open[i] == attribute)
			return true;
	return false;
}

static OMGT_STATUS_T address_sa(struct omgt_port *port, int age_limit_ms,
				struct mad_packet *request)
{
	struct port_facts facts = port_facts(port, age_limit_ms);
	bool limited_will_do = port->dialect == DIALECT_IB ||
			       is_for_any_host(wire_get(request->data, MAD_ATTRIBUTE));
	int key = limited_will_do ? facts_best_key(&facts) : facts.full_key;

	if (facts.state != PORT_ACTIVE)
		return OMGT_STATUS_INVALID_STATE;
	request->address = (struct mad_address){ facts.sm_lid, 1, GSI_QKEY, .pkey_index = key,
						 .sl = facts.sm_sl };
	return key == NO_PKEY ? OMGT_STATUS_PROTECTION : OMGT_STATUS_SUCCESS;
}

static bool is_silence(OMGT_STATUS_T status)
{
	return status == OMGT_STATUS_TIMEOUT || status == OMGT_STATUS_NOT_DONE;
}

/* If another manager has taken over meanwhile, it is asked too. */
static OMGT_STATUS_T ask_in_band(struct omgt_port *port, struct mad_packet *request,
				 struct mad_patience patience, struct reply *reply)
{
	OMGT_STATUS_T status = address_sa(port, FACTS_RECENT_MS, request);

	if (status && (status = address_sa(port, FACTS_FRESH, request))) {
		port_set_mad_status(port, SERVICE_SA, 0);
		port_error(port, status == OMGT_STATUS_PROTECTION
					 ? "this query needs a port with the management P_Key"
					 : "the port is not Active");
		return status;
	}
	struct mad_address first = request->address;

	status = port_ask(port, SERVICE_SA, request, patience, reply);
	if (is_silence(status) && !address_sa(port, FACTS_FRESH, request) &&
	    (request->address.lid != first.lid || request->address.pkey_index != first.pkey_index))
		status = port_ask(port, SERVICE_SA, request, patience, reply);
	if (is_silence(status))
		port->states[SERVICE_SA] = port->states[SERVICE_PA] = OMGT_SERVICE_STATE_DOWN;
	else if (port->states[SERVICE_SA] != OMGT_SERVICE_STATE_OPERATIONAL &&
		 (!status || port_mad_status(port, SERVICE_SA)))
		port->states[SERVICE_SA] = OMGT_SERVICE_STATE_OPERATIONAL;
	return status;
}

static OMGT_STATUS_T ask(struct omgt_port *port, const struct question *question,
			 struct mad_patience patience, struct rows *rows)
{
	uint8_t mad[OPA_MAD_SIZE];
	struct mad_packet request = { .data = mad, .length = IB_MAD_SIZE };
	struct reply reply;

	if (question->format == DIALECT_OPA)
		request.length = SA_HEADER_SIZE + sa_stride(question->size);
	memset(mad, 0, request.length);
	sa_begin(mad, question->format, question->method, question->attribute, question->mask);
	memcpy(mad + SA_HEADER_SIZE, question->record, question->size);
	*rows = (struct rows){ 0 };
	OMGT_STATUS_T status = port->in_band
				       ? ask_in_band(port, &request, patience, &reply)
				       : port_ask(port, SERVICE_SA, &request, patience, &reply);

	return status ?: rows_of_reply(reply, question->answer_size, rows);
}

OMGT_STATUS_T sa_ask(struct omgt_port *port, const struct question *question, struct rows *rows)
{
	return ask(port, question, port_patience(port), rows);
}

OMGT_STATUS_T sa_probe(struct omgt_port *port)
{
	uint8_t blank[OPA_CLASS_INFO_SIZE] = { 0 };
	struct question question = { port->dialect, METHOD_GET, ATTR_CLASS_PORT_INFO,
				     .record = blank, sizeof blank };
	struct rows rows;
	OMGT_STATUS_T status =
		ask(port, &question, (struct mad_patience){ PROBE_MS, port->retries }, &rows);

	free(rows.memory);
	return status;
}
