/*
 * Omni-Path's performance administrator: answers for the latest images, to ports that hold the
 * management P_Key. It does nothing on InfiniBand. Calls are made on the loop.
 */
#pragma once

#include "admin/admin.h"
#include "counters/counters.h"

struct pa;

/* Call it straight after admin_new() and counters_new(), before the loop runs. */
struct pa *pa_new(const struct counters_setup *setup, struct counters *counters,
		  struct admin *admin);

/* Call it after manager_free(), and before counters_free() and admin_free(). */
void pa_free(struct pa *pa);

/*
 * As admin_answer(). The reply is one header of SA_HEADER_SIZE and then the records, without the
 * repeats that the kernel's segments need.
 */
void pa_answer(struct pa *pa, const struct mad_packet *request, admin_reply_fn *reply,
	       void *context);

/* Gives up the replies that are still owed to this context. */
void pa_cancel(struct pa *pa, void *context);
