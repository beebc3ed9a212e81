// The Outline tab: the map as nested lists. A list is filled when it is opened.
import { byId, html } from "./dom.js";
import { cablesOf, condition } from "./fabric.js";
import { counted } from "./format.js";
import { groupBy } from "./graph.js";
import { currentView, on, state } from "./state.js";
import { badge, heading, placeLink, row } from "./widgets.js";

/** @typedef {import("./fabric.js").Device} Device */

/** @type {Set<string>} */
const opened = new Set();
/** @type {import("./layout.js").Layout | undefined} */
let shown;

/** @type {(node: Device) => HTMLElement} */
function switchItem(node) {
	const cables = cablesOf(node), unwell = cables.filter(({ kind }) => condition(kind).tone).length;
	const text = `${counted(node.hosts.length, "host")}, ${counted(cables.length, "cable")} `;
	return html("li", {}, row(placeLink({ node }), html("span", { class: "quiet" }, text, unwell > 0 && badge("warn", `${unwell} to look at`))));
}

/** @type {(block: import("./layout.js").Block) => HTMLElement} */
function blockItem({ name, row: tier, switches }) {
	const key = `${tier} ${name}`, list = html("ul"), hosts = switches.reduce((sum, node) => sum + node.hosts.length, 0);
	const toggle = (/** @type {{target: HTMLDetailsElement}} */ { target }) => {
		opened[target.open ? "add" : "delete"](key);
		list.replaceChildren(...(target.open ? switches.map(switchItem) : []));
	};
	const size = ` · ${counted(switches.length, "switch", "switches")}${hosts ? `, ${counted(hosts, "host")}` : ""}`;
	return html("details", { open: opened.has(key) && "", toggle }, html("summary", {}, name || tier, html("span", { class: "quiet" }, size)), list);
}

function render() {
	const { layout } = state;
	if (!layout || layout === shown || currentView() !== "outline") return;
	shown = layout;
	const tiers = [...groupBy(layout.blocks, (block) => block.row)];
	byId("view-outline").replaceChildren(...tiers.flatMap(([name, blocks]) => [heading(name), ...blocks.map(blockItem)]));
}

export const startOutline = () => on(["fabric", "view"], render);
