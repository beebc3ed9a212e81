/* OpenSM's opensm-sa.dump, by which either manager can start with what the other had registered. */
#pragma once

#include "admin/admin.h"
#include "files/text.h"

/* Gives bytes for admin_import(), or NULL. */
GBytes *dump_read(struct text *text, GError **error);

/*
 * The text to free, or NULL while the administrator is silent. It holds services' keys.
 * Subscriptions in Omni-Path's format are left out.
 */
char *dump_write(const struct admin *admin);
