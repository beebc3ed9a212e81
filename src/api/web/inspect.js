// The Inspect tab: one node, or one port with its cable.
import { ask, poll } from "./api.js";
import { pullButton } from "./demo.js";
import { byId, html, refill } from "./dom.js";
import { previewDrain } from "./drain.js";
import { cablesOf, condition, farEnd, isSwitch, placeText } from "./fabric.js";
import { capital, percent } from "./format.js";
import { problemItem } from "./health.js";
import { portCounters } from "./port-counters.js";
import { currentView, hrefOf, hrefWith, on, selection, state, viewed } from "./state.js";
import { badge, cableBadge, describe, facts, heading, notice, placeLink, quiet, table } from "./widgets.js";

/** @typedef {import("./fabric.js").Place} Place */
/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./dom.js").Child} Child */

const head = html("div"), preview = html("div", { id: "preview", "aria-live": "polite" }), body = html("div");
let shown = "", previewed = "";

/**
 * An adapter with one cable is shown as that port.
 * @returns {Place | undefined}
 */
function subject() {
	const place = currentView() === "inspect" ? selection() : undefined;
	if (!place || place.port || isSwitch(place.node) || cablesOf(place.node).length !== 1) return place;
	return { node: place.node, port: place.node.ports.findIndex(Boolean) };
}

/** @type {(place: Place) => Child[]} */
function overview(place) {
	const { node, port } = place, cable = port ? node.ports[port] : undefined, working = cable && cable.kind.state !== "down";
	const end = node.ends.find(([number]) => number === port), text = placeText(isSwitch(node) ? { node } : place);
	/** @type {(title: string, changes: Record<string, string>) => HTMLElement} */
	const action = (title, changes) => html("a", { class: "button", href: hrefWith(changes) }, title);
	const problems = state.problems.filter(({ place: at }) =>
		at && (cable && at.port ? at.node.ports[at.port] === cable : at.node === node && (!port || at.port === port)));
	return [
		html("h2", { class: "title" }, port ? html("a", { href: hrefOf({ node }) }, node.name) : node.name, Boolean(port) && ` port ${port}`),
		quiet(describe(node)),
		facts([
			["Node GUID", html("code", {}, node.guid)],
			["Port GUID", end && html("code", {}, end[1])],
			["Port LID", end && node.ends.length > 1 && String(end[2])],
			["Cabled to", cable && placeLink(farEnd(cable, node, port))],
			["Link", cable && html("span", {}, `${cable.kind.link ?? ""} `, cableBadge(cable))],
			["Load", working && state.traffic !== undefined && `${percent(cable.load)}, waiting ${percent(cable.waiting)} of the time`],
		]),
		html("div", { class: "actions" },
			(port ? working : node.present) && action("Preview drain", { drain: "1" }),
			action("Path from", { view: "path", from: text }), action("Path to", { view: "path", to: text }),
			working && pullButton(place)),
		problems.length > 0 && html("ul", { class: "items" }, ...problems.slice(0, 5).map(problemItem)),
	];
}

/** @type {(node: Device) => Child[]} */
function portTable(node) {
	const rows = Array.from({ length: node.portCount }, (_, index) => {
		const port = index + 1, cable = node.ports[port], link = html("a", { href: hrefOf({ node, port }) }, `Port ${port}`);
		if (!cable) return [link, quiet("No link"), "", ""];
		const { tone, word } = condition(cable.kind);
		return [link, placeLink(farEnd(cable, node, port)), tone ? badge(tone, word) : cable.kind.link, state.traffic === undefined ? "" : percent(cable.load)];
	});
	return [heading(`${cablesOf(node).filter(({ kind }) => kind.state !== "down").length} of ${node.portCount} ports in use`), table(["Port", "Cabled to", "Link", "Load"], rows)];
}

function render() {
	const place = subject(), key = place ? placeText(place) : "";
	if (key !== shown) {
		refill(body);
		byId("panel").scrollTop = 0;
	}
	shown = key;
	if (!place) refill(head, notice("", "Nothing is selected", "Choose a node or a cable on the map, or press / to search."));
	else refill(head, ...overview(place));
	if (place && !place.port) refill(body, ...portTable(place.node));
}

async function renderPort() {
	const place = subject();
	if (!place?.port) return;
	const port = placeText(place), [why, counters] = await Promise.all([ask("why", { from: port }), portCounters(port)]);
	const reason = why.ports?.[0]?.reason;
	if (port === shown) refill(body, reason && notice("warn", "Why it carries no data", `${capital(reason)}.`), ...counters);
}

async function renderPreview() {
	const place = viewed().drain ? subject() : undefined, key = place ? `${placeText(place)} ${state.fabric?.digest}` : "";
	if (key === previewed) return;
	previewed = key;
	refill(preview, place && notice("busy", "Trying it on a copy of the fabric…"));
	const result = place && (await previewDrain(place));
	if (key === previewed) refill(preview, result);
}

export function startInspect() {
	byId("view-inspect").append(head, preview, body);
	on(["view", "problems"], render);
	on(["view", "fabric"], renderPreview);
	on(["view", "fabric"], poll(1000, renderPort));
	render();
}
