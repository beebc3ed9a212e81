#include "admin/admin.h"

#include "fabric/error.h"
#include "wire/sa.h"

struct admin {
	struct mad_hub *hub;
	struct manager *manager;
	struct journal *journal;
};

struct admin *admin_new(struct mad_hub *hub, struct manager *manager, struct journal *journal,
			GError **error)
{
	struct admin *admin = g_new(struct admin, 1);

	(void)error;
	*admin = (struct admin){ hub, manager, journal };
	return admin;
}

void admin_free(struct admin *admin)
{
	g_free(admin);
}
