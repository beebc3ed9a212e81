/* The options sa_db_file and sa_db_dump: the administrator's registry, in OpenSM's file. */
#pragma once

#include "admin/admin.h"
#include "fabric/options.h"

/* On the loop, before it runs. Reads the one file and starts keeping the other. */
struct sa_dump *sa_dump_new(struct loop *loop, struct admin *admin, struct journal *journal,
			    const struct options *options, GError **error);

/* On the loop, before admin_free(). Writes what is still owed. */
void sa_dump_free(struct sa_dump *dump);
