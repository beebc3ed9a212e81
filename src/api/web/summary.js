// The top of the page: one verdict, and the figures behind it.
import { byId, html, refill } from "./dom.js";
import { capital, count, counted, duration, percent, scaled } from "./format.js";
import { routesFault } from "./problems.js";
import { on, state } from "./state.js";
import { quiet } from "./widgets.js";

/** @type {Record<string, string>} */
const SIGNS = { good: "✓", warn: "!", bad: "✕", busy: "…" };

/** @returns {[tone: string, title: string, detail: string]} */
function verdict() {
	const { status, outage, problems, fabric } = state;
	if (outage) return ["bad", "No answer from the manager", "What is shown is old. Trying again."];
	if (!status) return ["busy", "Connecting", ""];
	if (status.role === "standby") return ["busy", "Standing by", "Another manager runs this fabric."];
	if (status.busy && !status.up) return ["busy", status.ups ? "Repairing" : "Bringing the fabric up", capital(status.phase ?? "")];
	const open = problems.filter(({ tone }) => tone === "bad" || tone === "warn").length;
	if (status.fault) return ["bad", "The fabric has a fault", open ? `${counted(open, "finding")}, under Health.` : "The events say why."];
	if (!fabric) return ["busy", "Reading the fabric", ""];
	const congested = problems.filter(({ tone }) => tone === "busy").length;
	const routes = !status.routes_current ? "Checking the routes." : status.routes?.severed ? "Some hosts are cut off." : "Every host has a route.";
	const detail = congested && !open && !status.routes?.severed ? `${counted(congested, "port is", "ports are")} congested.` : routes;
	return open ? ["warn", `Up, with ${counted(open, "finding")}`, detail] : ["good", "Healthy", detail];
}

/** @type {(name: string, figure: string, note: string, tone?: string) => HTMLElement} */
const tile = (name, figure, note, tone = "") =>
	html("div", {}, html("dt", {}, name), html("dd", { class: "figure" }, figure), html("dd", { class: `note ${tone}` }, note));

/** @type {(status: any) => HTMLElement[]} */
function tiles({ nodes, links, routes, routes_current: current, latest, ups, engine }) {
	const { problems, traffic } = state;
	const gone = (/** @type {string} */ type) => problems.filter(({ word, place }) => word === "gone" && place?.node.type === type).length;
	/** @type {(name: string, figure: number, type: string) => HTMLElement} */
	const census = (name, figure, type) => tile(name, count(figure), gone(type) ? `${count(gone(type))} gone` : "none gone", gone(type) ? "warn" : "");
	const cables = { down: problems.filter(({ word }) => word === "down").length, ...links, total: 0 };
	const unwell = Object.entries(cables).filter(([, number]) => number).map(([word, number]) => `${count(number)} ${word}`).join(", ");
	const fault = routes && current ? routesFault(routes) : "";
	return [
		census("Hosts", nodes.hosts, "adapter"),
		census("Switches", nodes.switches, "switch"),
		tile("Cables", count(links.total), unwell || "all active", unwell && "warn"),
		tile("Routes", fault || (routes && current ? "Verified" : "Checking"), routes ? `${percent(routes.ebb)} of bisection` : engine ?? "", fault && "bad"),
		tile("Traffic", traffic === undefined ? "Unknown" : scaled(traffic, "b/s"), traffic === undefined ? "no counters" : "sent by hosts"),
		tile(ups > 1 ? "Last repair" : "Bring-up", latest ? duration(latest.seconds) : "Under way", latest ? counted(latest.packets, "packet") : ""),
	];
}

function render() {
	const { status, outage } = state, [tone, title, detail] = verdict();
	byId("verdict").className = `card ${tone}`;
	refill(byId("verdict"), html("span", { class: "sign", "aria-hidden": "true" }, SIGNS[tone]), html("div", {}, html("strong", {}, title), quiet(detail)));
	document.title = `${title} · Weft`;
	document.body.classList.toggle("stale", Boolean(outage));
	if (!status) return;
	const home = status.home?.node ?? status.port.device;
	refill(byId("identity"), [status.dialect, `${status.role} on ${home}`, status.engine && `${status.engine} routing`].filter(Boolean).join(" · "));
	if (status.nodes) refill(byId("tiles"), ...tiles(status));
}

export function startSummary() {
	on(["status", "problems"], render);
	render();
}
