#include "opamgt/pa.h"

#include "wire/opa_pa.h"
#include "wire/sa_records.h"
#include "wire/wide_lid.h"

static void take_route(struct omgt_port *port, const IB_PATH_RECORD *paths, int32_t count)
{
	const IB_PATH_RECORD *path = paths + count - 1;

	while (path > paths && (path->P_Key & PKEY_DEFAULT) != PKEY_DEFAULT)
		path--;
	uint64_t guid = path->DGID.Type.Global.InterfaceID;

	pthread_mutex_lock(&port->lock);
	port->pa_lid = guid >> 40 == OPA_LID_OUI ? (uint32_t)guid : path->DLID;
	port->pa_sl = path->u2.s.SL;
	pthread_mutex_unlock(&port->lock);
}

static bool find_route(struct omgt_port *port, IB_GID destination)
{
	struct port_facts facts = port_facts(port, FACTS_RECENT_MS);
	omgt_sa_selector_t selector = { InputTypePathRecord };
	IB_PATH_RECORD *wanted = &selector.InputValue.IbPathRecord.PathRecord.PathRecord, *paths;
	int32_t count;

	selector.InputValue.IbPathRecord.PathRecord.ComponentMask =
		PATH_BY_SERVICE_ID | PATH_BY_SGID | PATH_BY_DGID | PATH_BY_COUNT;
	*wanted = (IB_PATH_RECORD){ STL_PM_SERVICE_ID, destination, .NumbPath = 32 };
	wanted->SGID.Type.Global.SubnetPrefix = facts.prefix;
	wanted->SGID.Type.Global.InterfaceID = facts.guid;
	if (omgt_sa_get_ib_path_records(port, &selector, &count, &paths) || !count)
		return false;
	take_route(port, paths, count);
	free(paths);
	return true;
}

static int find_service(struct omgt_port *port)
{
	omgt_sa_selector_t selector = { InputTypeServiceId };
	int state = OMGT_SERVICE_STATE_UNAVAILABLE;
	IB_SERVICE_RECORD *services;
	int32_t count;

	selector.InputValue.IbServiceRecord.ServiceId = STL_PM_SERVICE_ID;
	if (omgt_sa_get_service_records(port, &selector, &count, &services))
		return OMGT_SERVICE_STATE_DOWN;
	for (int32_t i = 0; i < count && state != OMGT_SERVICE_STATE_OPERATIONAL; i++)
		if (services[i].ServiceData8[0] >= OPA_PA_SERVICE_VERSION &&
		    services[i].ServiceData8[1] == OPA_PA_SERVICE_MASTER)
			state = find_route(port, services[i].RID.ServiceGID)
					? OMGT_SERVICE_STATE_OPERATIONAL
					: OMGT_SERVICE_STATE_DOWN;
	free(services);
	return state;
}

bool pa_locate(struct omgt_port *port)
{
	int state =
		port->dialect == DIALECT_OPA ? find_service(port) : OMGT_SERVICE_STATE_UNAVAILABLE;

	port->states[SERVICE_PA] = state;
	return state == OMGT_SERVICE_STATE_OPERATIONAL;
}

static bool address_pa(struct omgt_port *port, struct mad_address *address)
{
	int key = port_facts(port, FACTS_RECENT_MS).full_key;

	if (key == NO_PKEY) {
		port_error(port, "the PA answers only ports with the management P_Key");
		return false;
	}
	if (port->states[SERVICE_PA] != OMGT_SERVICE_STATE_OPERATIONAL && !pa_locate(port)) {
		port_error(port, "found no PA; is a performance manager running?");
		return false;
	}
	pthread_mutex_lock(&port->lock);
	*address = (struct mad_address){ port->pa_lid, 1, GSI_QKEY, .pkey_index = key,
					 .sl = port->pa_sl };
	pthread_mutex_unlock(&port->lock);
	return true;
}

/* Takes out the part of the header that the kernel has left in each segment. */
static void close_gaps(struct reply *reply)
{
	size_t kept = MIN(reply->length, OPA_MAD_SIZE);

	for (size_t at = OPA_MAD_SIZE + OPA_PA_REPEATED; at < reply->length;
	     at += OPA_PA_REPEATED + OPA_PA_SEGMENT_DATA) {
		size_t size = MIN(reply->length - at, OPA_PA_SEGMENT_DATA);

		memmove(reply->mad + kept, reply->mad + at, size);
		kept += size;
	}
	reply->length = kept;
}

/* Programs know only success and error from these calls; the MAD status tells the rest. */
static OMGT_STATUS_T ask(struct omgt_port *port, struct pa_question question, const void *record,
			 struct reply *reply)
{
	uint8_t mad[OPA_MAD_SIZE] = { 0 };
	size_t size = question.asked ? question.asked->size : 0;
	struct mad_packet request = { .data = mad, .length = SA_HEADER_SIZE + sa_stride(size) };

	if (!port)
		return OMGT_STATUS_ERROR;
	if (port->dialect != DIALECT_OPA)
		return port_unsupported(port, SERVICE_PA, "performance administrator");
	sa_begin(mad, DIALECT_OPA, question.method, question.attribute, 0);
	wire_set(mad, MAD_CLASS, CLASS_OPA_PA);
	wire_set(mad, VENDOR_OUI, OPA_PA_OUI);
	if (size)
		shape_flip(question.asked, memcpy(mad + SA_HEADER_SIZE, record, size));
	port_set_mad_status(port, SERVICE_PA, 0);
	if (port->in_band && !address_pa(port, &request.address))
		return OMGT_STATUS_ERROR;
	if (port_ask(port, SERVICE_PA, &request, port_patience(port), reply)) {
		unsigned refusal = port_mad_status(port, SERVICE_PA);

		if (!refusal || refusal == PA_UNAVAILABLE)
			port->states[SERVICE_PA] = OMGT_SERVICE_STATE_DOWN;
		return OMGT_STATUS_ERROR;
	}
	if (port->in_band)
		close_gaps(reply);
	return OMGT_STATUS_SUCCESS;
}

OMGT_STATUS_T pa_ask_all(struct omgt_port *port, struct pa_question question, const void *request,
			 uint32_t *count, void **records)
{
	struct reply reply;
	struct rows rows;
	OMGT_STATUS_T status = ask(port, question, request, &reply);

	if (status || rows_of_reply(reply, question.answer->size, &rows))
		return status ?: OMGT_STATUS_ERROR;
	*count = rows.count;
	*records = rows_to_host(rows, 0, question.answer);
	return OMGT_STATUS_SUCCESS;
}

OMGT_STATUS_T pa_ask_one(struct omgt_port *port, struct pa_question question, const void *request,
			 void *record)
{
	struct reply reply;
	OMGT_STATUS_T status = ask(port, question, request, &reply);

	if (status)
		return status;
	size_t size = MIN(reply.length - SA_HEADER_SIZE, question.answer->size);

	if (record && size) {
		memset(record, 0, question.answer->size);
		shape_flip(question.answer, memcpy(record, reply.mad + SA_HEADER_SIZE, size));
	}
	free(reply.memory);
	return record && !size ? OMGT_STATUS_ERROR : OMGT_STATUS_SUCCESS;
}
