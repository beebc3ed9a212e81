#include "wire/sa.h"

void sa_begin(uint8_t *mad, enum dialect format, enum mad_method method, unsigned attribute,
	      uint64_t component_mask)
{
	bool opa = format == DIALECT_OPA;

	memset(mad, 0, SA_HEADER_SIZE);
	wire_set(mad, MAD_BASE_VERSION, opa ? OPA_BASE_VERSION : IB_BASE_VERSION);
	wire_set(mad, MAD_CLASS, CLASS_SA);
	wire_set(mad, MAD_CLASS_VERSION, opa ? OPA_CLASS_VERSION : IB_SA_CLASS_VERSION);
	wire_set(mad, MAD_METHOD, method);
	wire_set(mad, MAD_ATTRIBUTE, attribute);
	wire_set(mad, SA_COMPONENT_MASK, component_mask);
}

size_t sa_record_count(const uint8_t *reply, size_t length)
{
	if (length <= SA_HEADER_SIZE || mad_status(reply))
		return 0;
	if (wire_get(reply, MAD_METHOD) == METHOD_GET_RESPONSE)
		return 1;

	size_t stride = 8 * wire_get(reply, SA_RECORD_WORDS);

	return stride ? (length - SA_HEADER_SIZE) / stride : 0;
}
