/* M_Keys. */
#include "manager/core.h"

uint64_t keys_expected(const struct manager *manager, port_id port G_GNUC_UNUSED,
		       bool beyond G_GNUC_UNUSED)
{
	return manager->options->m_key;
}

uint64_t keys_wanted(const struct manager *manager, port_id end G_GNUC_UNUSED)
{
	return manager->options->m_key;
}
