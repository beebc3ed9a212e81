#include "opamgt/port.h"

#include <errno.h>
#include <stdarg.h>

#include "opamgt/in_band.h"
#include "opamgt/notices.h"
#include "opamgt/out_of_band.h"
#include "wire/sa.h"

static _Thread_local struct {
	uint64_t serial;
	unsigned status;
} own_mad_statuses[SERVICE_COUNT];

void port_log(FILE *file, int priority, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	if (!file)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	if (file == OMGT_DBG_FILE_SYSLOG)
		syslog(priority, "opamgt: %s", text);
	else
		fprintf(file, "opamgt: %s\n", text);
}

static struct omgt_port *port_new(const struct omgt_params *params)
{
	static atomic_uint_least64_t last_serial;
	struct omgt_port *port = calloc(1, sizeof *port);

	if (!port)
		return NULL;
	port->serial = ++last_serial;
	port->dialect = DIALECT_OPA;
	port->errors = params ? params->error_file : NULL;
	port->trace = params ? params->debug_file : NULL;
	port->timeout_ms = OMGT_DEF_TIMEOUT_MS;
	port->retries = OMGT_DEF_RETRY_CNT;
	pthread_mutex_init(&port->lock, NULL);
	return port;
}

void omgt_close_port(struct omgt_port *port)
{
	if (!port)
		return;
	notices_free(port->notices);
	in_band_close(port->in_band);
	out_of_band_close(port->out_of_band);
	pthread_mutex_destroy(&port->lock);
	free(port);
}

static OMGT_STATUS_T attach(struct omgt_port *port, struct port_wish wish, bool must_be_active)
{
	if (umad_init() < 0 || !devices_find(wish, &port->facts)) {
		port_error(port, "this host has no such Omni-Path or InfiniBand port%s%s",
			   wish.device ? " on " : "", wish.device ?: "");
		return wish.device ? OMGT_STATUS_INVALID_PARAMETER : OMGT_STATUS_NOT_FOUND;
	}
	if (must_be_active && port->facts.state != PortStateActive) {
		port_error(port, "no port is Active; is a subnet manager running?");
		return OMGT_STATUS_NOT_DONE;
	}
	port->facts_read = clock_ms();
	port->in_band = in_band_open(&port->facts);
	if (!port->in_band) {
		port_error(port,
			   "cannot open %s port %u: %s. Load ib_umad, and run as a user who may "
			   "write to /dev/infiniband/umad*",
			   port->facts.device, port->facts.number, strerror(errno));
		return OMGT_STATUS_INVALID_PARAMETER;
	}
	port->dialect = in_band_probe(port->in_band, &port->facts);
	return OMGT_STATUS_SUCCESS;
}

static OMGT_STATUS_T hand_over(struct omgt_port **result, struct omgt_port *port,
			       OMGT_STATUS_T status)
{
	if (status)
		omgt_close_port(port);
	*result = status ? NULL : port;
	return status;
}

static OMGT_STATUS_T open_in_band(struct omgt_port **result, struct port_wish wish,
				  bool must_be_active, const struct omgt_params *params)
{
	if (!result)
		return OMGT_STATUS_INVALID_PARAMETER;
	struct omgt_port *port = port_new(params);

	return hand_over(result, port,
			 port ? attach(port, wish, must_be_active)
			      : OMGT_STATUS_INSUFFICIENT_MEMORY);
}

OMGT_STATUS_T omgt_open_port(struct omgt_port **port, char *hfi_name, uint8_t port_num,
			     struct omgt_params *session_params)
{
	return open_in_band(port, (struct port_wish){ hfi_name, .number = port_num }, false,
			    session_params);
}

OMGT_STATUS_T omgt_open_port_by_num(struct omgt_port **port, int32_t hfi_num, uint8_t port_num,
				    struct omgt_params *session_params)
{
	return open_in_band(port, (struct port_wish){ NULL, hfi_num, port_num }, !port_num,
			    session_params);
}

OMGT_STATUS_T omgt_open_port_by_guid(struct omgt_port **port, uint64_t port_guid,
				     struct omgt_params *session_params)
{
	if (!port_guid)
		return OMGT_STATUS_INVALID_PARAMETER;
	return open_in_band(port, (struct port_wish){ .guid = port_guid }, false, session_params);
}

OMGT_STATUS_T omgt_oob_connect(struct omgt_port **port, struct omgt_oob_input *oob_input,
			       struct omgt_params *session_params)
{
	if (!port || !oob_input || !oob_input->host)
		return OMGT_STATUS_INVALID_PARAMETER;
	struct omgt_port *fresh = port_new(session_params);

	if (!fresh)
		return OMGT_STATUS_INSUFFICIENT_MEMORY;
	fresh->out_of_band = out_of_band_open(fresh, oob_input);
	return hand_over(port, fresh,
			 fresh->out_of_band ? OMGT_STATUS_SUCCESS : OMGT_STATUS_UNAVAILABLE);
}

struct port_facts port_facts(struct omgt_port *port, int age_limit_ms)
{
	int64_t now = clock_ms();

	pthread_mutex_lock(&port->lock);
	if (now - port->facts_read >= age_limit_ms) {
		devices_refresh(&port->facts);
		port->facts_read = now;
	}
	struct port_facts facts = port->facts;

	pthread_mutex_unlock(&port->lock);
	return facts;
}

struct mad_patience port_patience(struct omgt_port *port)
{
	return (struct mad_patience){ port->timeout_ms, port->retries };
}

void port_set_mad_status(struct omgt_port *port, enum service service, unsigned status)
{
	atomic_store_explicit(&port->mad_statuses[service], status, memory_order_relaxed);
	own_mad_statuses[service].serial = port->serial;
	own_mad_statuses[service].status = status;
}

unsigned port_mad_status(struct omgt_port *port, enum service service)
{
	if (!port)
		return 0;
	return own_mad_statuses[service].serial == port->serial ? own_mad_statuses[service].status
								: port->mad_statuses[service];
}

OMGT_STATUS_T port_unsupported(struct omgt_port *port, enum service service, const char *what)
{
	port_set_mad_status(port, service, STATUS_BAD_ATTRIBUTE);
	port_error(port, "InfiniBand has no %s", what);
	return STATUS_UNSUPPORTED;
}

/* Managers differ in the method and attribute that they answer a trace with. */
static bool answers(const struct reply *reply, const uint8_t *request)
{
	return reply->length >= SA_HEADER_SIZE && mad_is_response(reply->mad) &&
	       wire_get(reply->mad, MAD_CLASS) == wire_get(request, MAD_CLASS) &&
	       (wire_get(reply->mad, MAD_ATTRIBUTE) == wire_get(request, MAD_ATTRIBUTE) ||
		wire_get(request, MAD_METHOD) == METHOD_GET_TRACE_TABLE);
}

OMGT_STATUS_T port_ask(struct omgt_port *port, enum service service,
		       const struct mad_packet *request, struct mad_patience patience,
		       struct reply *reply)
{
	const char *name = service == SERVICE_SA ? "SA" : "PA";
	unsigned attribute = wire_get(request->data, MAD_ATTRIBUTE);
	OMGT_STATUS_T status =
		port->in_band ? in_band_ask(port->in_band, request, patience, reply)
			      : out_of_band_ask(port->out_of_band, request, patience, reply);

	port_set_mad_status(port, service, status ? 0 : mad_status(reply->mad));
	if (status) {
		port_error(port, "no reply from the %s for attribute 0x%x: %s", name, attribute,
			   omgt_status_totext(status));
		return status;
	}
	port_trace(port, "%s attribute 0x%x: %zu bytes with status 0x%x", name, attribute,
		   reply->length, mad_status(reply->mad));
	if (!mad_status(reply->mad)) {
		if (answers(reply, request->data))
			return OMGT_STATUS_SUCCESS;
		port_error(port, "the %s's reply for attribute 0x%x is malformed", name, attribute);
	}
	free(reply->memory);
	return OMGT_STATUS_ERROR;
}
