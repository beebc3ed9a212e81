#include "weft/status.h"

#include "weft/render.h"

static void print_role(const json_t *report)
{
	const char *state = render_flag(report, "up") ? ", subnet up" : "";

	printf("Manager    %s on %s port %.0f (%s)%s", render_text(report, "role"),
	       render_text(report, "port.device"), render_number(report, "port.number"),
	       render_text(report, "port.guid"), state);
	if (render_get(report, "master_lid"))
		printf("; the master is at LID %.0f", render_number(report, "master_lid"));
	if (render_get(report, "phase"))
		printf(", at work: %s", render_text(report, "phase"));
	else if (!*state && g_str_equal(render_text(report, "role"), "master"))
		printf(", subnet NOT up: `weft events` says why");
	putchar('\n');
}

static void print_counts(const json_t *report)
{
	static const char *const troubles[] = { "inactive", "degraded", "drained", "flapping" };
	const json_t *links = render_get(report, "links");

	if (!links)
		return;
	printf("Fabric     %s: %.0f switches, %.0f adapters", render_text(report, "dialect"),
	       render_number(report, "nodes.switches"), render_number(report, "nodes.adapters"));
	if (render_number(report, "nodes.routers") > 0)
		printf(", %.0f routers", render_number(report, "nodes.routers"));
	printf(", %.0f cables", render_number(links, "total"));
	for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++)
		if (render_number(links, troubles[i]) > 0)
			printf(", %.0f %s", render_number(links, troubles[i]), troubles[i]);
	putchar('\n');
}

static void print_routes(const json_t *report)
{
	const json_t *routes = render_get(report, "routes");
	bool late = !render_flag(report, "routes_current");

	if (render_get(report, "engine"))
		printf("Engine     %s: routed in %.1f ms, verified in %.1f ms\n",
		       render_text(report, "engine"), 1e3 * render_number(report, "route_s"),
		       1e3 * render_number(report, "verify_s"));
	if (!routes) {
		puts(late ? "Routes     being measured; --wait waits for that" : "Routes     none");
		return;
	}
	printf("Routes     %s%s\n", render_text(routes, "summary"),
	       late ? " (before the latest change; --wait measures that)" : "");
	if (render_number(routes, "ebb") > 0)
		printf("Bandwidth  %.3f of line rate in permutations (ebb), %.3f in shifts\n",
		       render_number(routes, "ebb"), render_number(routes, "shift"));
}

static void print_round(const char *title, const json_t *round)
{
	const json_t *phases = render_get(round, "phases"), *phase;

	if (round)
		printf("%-10s %.1f ms, %.0f packets, %.0f of them table writes\n", title,
		       1e3 * render_number(round, "seconds"), render_number(round, "packets"),
		       render_number(round, "table_writes"));
	render_each(phase, phases)
		printf("             %-*s %9.1f ms %9.0f packets\n", render_width(phases, "name"),
		       render_text(phase, "name"), 1e3 * render_number(phase, "seconds"),
		       render_number(phase, "packets"));
}

static void print_others(const json_t *report)
{
	const json_t *each;

	render_each(each, render_get(report, "managers"))
		if (!render_flag(each, "self"))
			printf("Other      %s on %s (%s), priority %.0f\n",
			       render_text(each, "role"), render_text(each, "port.name"),
			       render_text(each, "guid"), render_number(each, "priority"));
	render_each(each, render_get(report, "isolated"))
		printf("Isolated   %s (%s) beyond %s: %s\n", render_text(each, "name"),
		       render_text(each, "guid"), render_text(each, "beyond.name"),
		       render_text(each, "reason"));
}

void status_print(const json_t *report)
{
	print_role(report);
	print_counts(report);
	if (render_get(report, "links"))
		print_routes(report);
	printf("Packets    %.0f sent, %.0f sent again, %.0f unanswered; %.0f traps\n",
	       render_number(report, "packets.sent"), render_number(report, "packets.resent"),
	       render_number(report, "packets.unanswered"), render_number(report, "packets.traps"));
	printf("Queries    %.0f, %.0f refused; %.0f multicast groups with %.0f members\n",
	       render_number(report, "administrator.requests"),
	       render_number(report, "administrator.errors"),
	       render_number(report, "administrator.groups"),
	       render_number(report, "administrator.memberships"));
	print_round("Bring-up", render_get(report, "first"));
	if (!json_equal(json_object_get(report, "first"), json_object_get(report, "latest")))
		print_round("Latest", render_get(report, "latest"));
	print_others(report);
}
