/* The stages that take the switches' unicast tables from what they hold to what is wanted. */
#pragma once

#include "manager/core.h"

struct forest;
struct update;

struct unicast *unicast_new(void);
void unicast_free(struct manager *manager);

/* Verified and installed; NULL before the first routes. A read-only manager has those it found. */
const struct tables *unicast_installed(const struct manager *manager);

/* The one that goes with those tables, or NULL. */
const struct forest *unicast_forest(const struct manager *manager);

/* From routing until the last wave the update under way, otherwise NULL. */
const struct update *unicast_update(const struct manager *manager);

/* The tables of that update, or else those installed. */
const struct tables *unicast_wanted(const struct manager *manager);

/* In this order. */
enum stage_result unicast_read(struct manager *manager);
enum stage_result unicast_route(struct manager *manager);
enum stage_result unicast_prepare(struct manager *manager);
enum stage_result unicast_write(struct manager *manager);

/* Keeps account of what an unfinished update has written. */
void unicast_abandon(struct manager *manager);

/* Sets SwitchInfo; false, with no call of `done`, if it is as wanted already. */
bool unicast_write_switch_info(struct manager *manager, node_id node, answer_fn *done);

/* True if the switches may hold something other than the installed tables. */
bool unicast_is_unfinished(const struct manager *manager);
