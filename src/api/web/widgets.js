// The small parts that the panels share.
import { html } from "./dom.js";
import { condition, farEnd } from "./fabric.js";
import { capital, shortName } from "./format.js";
import { heatColour } from "./palette.js";
import { hrefOf } from "./state.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./fabric.js").Place} Place */

/** @type {(tone: string, word: string) => HTMLElement} */
export const badge = (tone, word) => html("span", { class: `badge ${tone}` }, word);
export const heading = (/** @type {string} */ text) => html("h3", {}, text);
export const quiet = (/** @type {Child[]} */ ...children) => html("p", { class: "quiet" }, ...children);
export const row = (/** @type {Child[]} */ ...children) => html("div", { class: "row" }, ...children);

/** @type {(tone: string, title: string, ...children: Child[]) => HTMLElement} */
export const notice = (tone, title, ...children) => html("div", { class: `notice ${tone}` }, html("strong", {}, title), ...children);

/**
 * Leaves out those that have no value.
 * @type {(pairs: [string, Child][]) => HTMLElement}
 */
export const facts = (pairs) =>
	html("dl", { class: "facts" }, ...pairs.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));

/** @type {(titles: string[], rows: Child[][]) => HTMLElement} */
export const table = (titles, rows) =>
	html("table", {},
		html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title))),
		...rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)))));

/** @type {(place: Place) => HTMLElement} */
export const placeLink = (place) => html("a", { href: hrefOf(place) }, shortName(place.node.name) + (place.port ? `:${place.port}` : ""));

/**
 * A place, and the other end if it has a cable.
 * @type {(place: Place) => HTMLElement}
 */
export function bothEnds(place) {
	const cable = place.port ? place.node.ports[place.port] : undefined;
	return html("span", {}, placeLink(place), cable && html("span", { class: "quiet" }, " to "), cable && placeLink(farEnd(cable, place.node, place.port)));
}

/** @type {(cable: import("./fabric.js").Cable) => HTMLElement} */
export function cableBadge(cable) {
	const { tone, word } = condition(cable.kind);
	return badge(tone || "good", word);
}

/** @type {(node: import("./fabric.js").Device) => string} */
export function describe(node) {
	const lid = node.ends.find((end) => end[2])?.[2];
	return `${capital(node.type)} · ${node.present ? (lid ? `LID ${lid}` : "no LID") : "gone"}`;
}

/**
 * Decoration for a figure that is also given in words.
 * @param {number} share
 */
export function meter(share) {
	const bar = html("i");
	bar.style.width = `${Math.round(Math.min(share, 1) * 100)}%`;
	bar.style.background = heatColour(share);
	return html("span", { class: "meter" }, bar);
}
