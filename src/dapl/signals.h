/* Keeps the provider out of the program's signal handling. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread to which no signal is delivered. */
bool signals_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
/* Puts back the handlers that loading libfabric displaced. */
void signals_restore(void);
