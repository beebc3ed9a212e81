/* A live fabric and its tables, read through a local port while another manager runs it. */
#pragma once

#include "fabric/snapshot.h"
#include "mad/umad_port.h"

/* Sends only Gets. What went wrong on the way, such as a silent node, is added to `notes`. */
struct snapshot *survey_fabric(struct port_choice choice, const struct policy *policy,
			       GPtrArray *notes, GError **error);
