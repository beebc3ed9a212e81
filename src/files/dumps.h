/* OpenSM's dump files, which sites' scripts and ibdmchk read. */
#pragma once

#include "fabric/snapshot.h"

/* OpenSM always writes the first, and the others when its log flags include routing (0x40). */
enum dump_files {
	DUMP_SUBNET = 1,    /* opensm-subnet.lst */
	DUMP_UNICAST = 2,   /* opensm.fdbs, and opensm-lfts.dump with its companions */
	DUMP_MULTICAST = 4, /* opensm.mcfdbs */
	DUMP_ALL = 7,
};

/* Each file is replaced atomically. It takes seconds on a large fabric: any thread may call it. */
bool dumps_write(const struct snapshot *snapshot, const char *folder, enum dump_files which,
		 GError **error);
