/* What the registry calls when it loads and unloads a name of dat.conf. */
#include "dapl/provider.h"
#include "dapl/signals.h"

#define EXPORTED __attribute__((visibility("default")))
#define FILL(name) .name##_func = dapl_##name,

EXPORTED void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);
EXPORTED void dat_provider_fini(const DAT_PROVIDER_INFO *info);

static const DAT_PROVIDER calls = { DAPL_CALLS(FILL) };

#define COUNT(name) +1 /* NOLINT */
static_assert(sizeof calls == (2 DAPL_CALLS(COUNT)) * sizeof(void *), "a call is missing");

/* Providers are never freed: the handles of closed adapters still point to their tables. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SLIST_HEAD(, provider) providers;

struct provider *provider_find(const char *name)
{
	pthread_mutex_lock(&lock);
	struct provider *provider = SLIST_FIRST(&providers);

	while (provider && strcmp(provider->info.ia_name, name) != 0)
		provider = SLIST_NEXT(provider, place);
	pthread_mutex_unlock(&lock);
	return provider;
}

static struct provider *add_provider(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	struct provider *provider = malloc(sizeof *provider + strlen(parameters) + 1);

	if (!provider)
		return NULL;
	*provider = (struct provider){ calls, *info, (char *)(provider + 1) };
	memcpy(provider->parameters, parameters, strlen(parameters) + 1);
	provider->table.device_name = provider->info.ia_name;
	pthread_mutex_lock(&lock);
	SLIST_INSERT_HEAD(&providers, provider, place);
	pthread_mutex_unlock(&lock);
	return provider;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	struct provider *provider = provider_find(info->ia_name);

	signals_restore();
	if (!provider || provider->info.is_thread_safe != info->is_thread_safe)
		provider = add_provider(info, parameters ?: "");
	if (provider)
		dat_registry_add_provider(&provider->table, info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	struct provider *provider = provider_find(info->ia_name);

	if (provider)
		dat_registry_remove_provider(&provider->table, info);
}
