/*
 * Debian's libfabric brings in libinfinipath, whose constructor takes over six signals and turns
 * each into exit status 1. The registry loads this library long after the program has set its own
 * handlers. So the library is linked to be initialised before those it needs, and notes them.
 */
#include <dlfcn.h>
#include <signal.h>

#include "dapl/base.h"
#include "dapl/signals.h"

static const int displaced[] = { SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM };
static struct sigaction before_loading[COUNT_OF(displaced)];

__attribute__((constructor)) static void note_handlers(void)
{
	for (size_t i = 0; i < COUNT_OF(displaced); i++)
		sigaction(displaced[i], NULL, &before_loading[i]);
}

void signals_restore(void)
{
	for (size_t i = 0; i < COUNT_OF(displaced); i++) {
		struct sigaction current;
		Dl_info place;

		if (!sigaction(displaced[i], NULL, &current) &&
		    dladdr((void *)current.sa_sigaction, &place) &&
		    strstr(place.dli_fname, "libinfinipath"))
			sigaction(displaced[i], &before_loading[i], NULL);
	}
}

bool signals_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	bool started = !pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started)
		pthread_setname_np(*thread, "weft-dapl");
	return started;
}
