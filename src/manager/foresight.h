/* Lays the groundwork for the next repair (route/groundwork.h), off the loop and between rounds. */
#pragma once

#include "manager/core.h"

struct groundwork;

/* Starts on the current snapshot, unless there is groundwork already or on its way. */
void foresight_begin(struct manager *manager);

/* Hands over what is ready, or NULL. What is not ready is given up, rather than waited for. */
struct groundwork *foresight_take(struct manager *manager);

void foresight_drop(struct manager *manager);
