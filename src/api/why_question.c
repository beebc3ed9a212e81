/* From the words of a question to the report that answers it. */
#include "api/answers.h"
#include "files/text.h"

static bool parse_value(const char *flag, const char *word, uint64_t most, uint64_t *value,
			GError **error)
{
	return !word || text_parse_number(word, most, value) ||
	       error_fail(error, "%s cannot be \"%s\"; give 0 to 0x%" G_GINT64_MODIFIER "x", flag,
			  text_shown(word).text, most);
}

static bool parse_request(const struct why_words *words, struct path_request *request,
			  GError **error)
{
	uint64_t pkey = PKEY_DEFAULT, sl = 0, service = 0;

	if (words->join && words->to)
		return error_fail(error, "--join takes one node");
	if (!parse_value("--pkey", words->pkey, UINT16_MAX, &pkey, error) ||
	    !parse_value("--sl", words->sl, SERVICE_LEVELS - 1, &sl, error) ||
	    !parse_value("--service-id", words->service_id, UINT64_MAX, &service, error))
		return false;
	*request = (struct path_request){ .pkey = pkey,
					  .has_pkey = words->pkey,
					  .sl = sl,
					  .has_sl = words->sl,
					  .service_id = service,
					  .has_service_id = words->service_id };
	return true;
}

/* Under an LMC, each of a port's LIDs has a route of its own. */
static uint32_t named_lid(const struct fabric *fabric, const char *text, port_id port)
{
	uint64_t lid;

	return text_parse_number(text, UINT32_MAX, &lid) && fabric_port_at(fabric, lid) == port
		       ? lid
		       : 0;
}

json_t *report_why(const struct snapshot *snapshot, const struct why_words *words, GError **error)
{
	const struct fabric *fabric = snapshot->fabric;
	struct path_question question = { 0 };
	struct place from, to;

	if (!parse_request(words, &question.request, error) ||
	    !resolve_place(snapshot->policy, fabric, words->from, &from, error))
		return NULL;
	if (!words->to)
		return words->join ? report_joins(snapshot, place_end_port(fabric, from),
						  question.request.pkey)
				   : report_port_state(snapshot, from);
	if (!resolve_place(snapshot->policy, fabric, words->to, &to, error))
		return NULL;
	question.request.source = place_end_port(fabric, from);
	question.request.destination = place_end_port(fabric, to);
	question.source_lid = named_lid(fabric, words->from, question.request.source);
	question.destination_lid = named_lid(fabric, words->to, question.request.destination);
	return report_path(snapshot, &question);
}
