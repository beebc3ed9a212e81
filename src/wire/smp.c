#include "wire/smp.h"

const struct smp_layout smp_layouts[] = {
	[DIALECT_IB] = { .base_version = IB_BASE_VERSION,
			 .class_version = 1,
			 .permissive_lid = IB_PERMISSIVE_LID,
			 .directed_slid = WIRE_BYTES(32, 2),
			 .directed_dlid = WIRE_BYTES(34, 2),
			 .initial_path = 128,
			 .return_path = 192,
			 .directed_data = 64,
			 .lid_routed_data = 64,
			 .max_size = IB_MAD_SIZE,
			 .max_directed_data = 64 },
	[DIALECT_OPA] = { .base_version = OPA_BASE_VERSION,
			  .class_version = OPA_CLASS_VERSION,
			  .permissive_lid = OPA_PERMISSIVE_LID,
			  .directed_slid = WIRE_BYTES(32, 4),
			  .directed_dlid = WIRE_BYTES(36, 4),
			  .initial_path = 40,
			  .return_path = 104,
			  .directed_data = 176,
			  .lid_routed_data = 32,
			  .max_size = OPA_MAD_SIZE,
			  .max_directed_data = OPA_MAD_SIZE - 176 },
};

size_t smp_data_offset(const uint8_t *smp)
{
	const struct smp_layout *layout = &smp_layouts[mad_dialect(smp)];

	return wire_get(smp, MAD_CLASS) == CLASS_SM_DIRECTED ? layout->directed_data
							     : layout->lid_routed_data;
}

size_t smp_length(const uint8_t *smp, size_t data_size)
{
	return mad_dialect(smp) == DIALECT_IB ? IB_MAD_SIZE : smp_data_offset(smp) + data_size;
}

void smp_begin(uint8_t *smp, enum dialect dialect, const struct directed_path *path,
	       enum mad_method method, unsigned attribute, uint32_t modifier)
{
	const struct smp_layout *layout = &smp_layouts[dialect];

	memset(smp, 0, IB_MAD_SIZE);
	wire_set(smp, MAD_BASE_VERSION, layout->base_version);
	wire_set(smp, MAD_CLASS, path ? CLASS_SM_DIRECTED : CLASS_SM_LID_ROUTED);
	wire_set(smp, MAD_CLASS_VERSION, layout->class_version);
	wire_set(smp, MAD_METHOD, method);
	wire_set(smp, MAD_ATTRIBUTE, attribute);
	wire_set(smp, MAD_MODIFIER, modifier);
	if (!path)
		return;
	wire_set(smp, SMP_HOP_COUNT, path->hops);
	wire_set(smp, layout->directed_slid, layout->permissive_lid);
	wire_set(smp, layout->directed_dlid, layout->permissive_lid);
	memcpy(smp + layout->initial_path + 1, path->ports, path->hops);
}

void smp_turn_round(uint8_t *smp, unsigned status)
{
	wire_set(smp, MAD_METHOD, METHOD_GET_RESPONSE);
	wire_set(smp, MAD_STATUS, status);
	if (wire_get(smp, MAD_CLASS) == CLASS_SM_DIRECTED)
		wire_set(smp, SMP_RETURNING, 1);
}
