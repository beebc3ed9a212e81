#include "files/topology_draft.h"

bool topology_read_snapshot(struct draft *draft, GError **error)
{
	return text_fail(draft->text, error, "XML snapshots are not read yet");
}
