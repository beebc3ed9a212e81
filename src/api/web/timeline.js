// The manager's events, live.
import { address } from "./api.js";
import { byId, html, inputById, refill, svg } from "./dom.js";
import { clock, counted, dayAndTime } from "./format.js";
import { groupBy } from "./graph.js";
import { announce, hrefOf, on, state } from "./state.js";
import { badge } from "./widgets.js";

/** @typedef {{serial: number, unix_us: number, time: string, level: string, kind: string, text: string}} Entry */

const MOST_KEPT = 2000, MOST_SHOWN = 200, BARS = 90, SHORTEST_SPAN_MS = 90000, BATCH_MS = 100, RETRY_MS = 2000;
/**
 * Oldest first.
 * @type {Entry[]}
 */
let entries = [];
let batch = 0;

/** @type {(entry: Entry) => string} */
function toneOf({ level, kind }) {
	if (level === "error") return "bad";
	return level === "warning" ? "warn" : ["subnet-up", "repaired", "link-up"].includes(kind) ? "good" : "busy";
}

/**
 * Each GUID of the fabric leads to its node.
 * @type {(text: string) => import("./dom.js").Child[]}
 */
const linked = (text) => text.split(/(0x[\da-f]{16})/).map((part) => {
	const node = state.fabric?.byGuid.get(part);
	return node ? html("a", { href: hrefOf({ node }) }, part) : part;
});

/**
 * How many events came when, coloured by the gravest.
 * @type {(shown: Entry[]) => SVGElement}
 */
function pulse(shown) {
	const now = Math.max(Date.now(), (entries[entries.length - 1]?.unix_us ?? 0) / 1000);
	const span = Math.max(SHORTEST_SPAN_MS, now - (entries[0]?.unix_us ?? Infinity) / 1000);
	const bars = groupBy(shown, (entry) => Math.max(0, BARS - 1 - Math.floor(((now - entry.unix_us / 1000) / span) * BARS)));
	return svg("svg", { viewBox: `0 0 ${BARS} 24`, preserveAspectRatio: "none", role: "img", "aria-label": `${counted(shown.length, "event")} since ${dayAndTime(now - span)}` },
		...Array.from({ length: BARS }, (_, x) => {
			const inside = bars.get(x) ?? [], tones = inside.map(toneOf), height = inside.length ? Math.min(22, 8 + 4 * Math.log2(inside.length)) : 2;
			return svg("rect", { x, y: 22 - height, width: 0.7, height, class: ["bad", "warn", "good", "busy"].find((tone) => tones.includes(tone)) },
				inside.length > 0 && svg("title", {}, `${clock(inside[0].unix_us / 1000)}: ${counted(inside.length, "event")}`));
		}));
}

function filtered() {
	const wanted = inputById("event-filter").value.toLowerCase(), grave = inputById("event-problems").checked;
	return entries.filter(({ level, kind, text }) =>
		(!grave || level === "error" || level === "warning") && `${kind} ${text}`.toLowerCase().includes(wanted));
}

function render() {
	const shown = filtered();
	refill(byId("pulse"), pulse(shown));
	refill(byId("events"), ...shown.slice(-MOST_SHOWN).reverse().map((entry) =>
		html("li", {}, html("time", { datetime: entry.time, title: entry.time }, clock(entry.unix_us / 1000)),
			badge(toneOf(entry), entry.kind), html("span", {}, ...linked(entry.text)))));
}

/** Serials start again with the manager, so a broken stream is read afresh. A hidden page gives up its connection. */
function listen() {
	if (document.hidden) {
		document.addEventListener("visibilitychange", listen, { once: true });
		return;
	}
	const stream = new EventSource(address("events/stream", { last: MOST_KEPT }));
	const reopen = () => {
		document.removeEventListener("visibilitychange", reopen);
		stream.close();
		setTimeout(listen, RETRY_MS);
	};
	document.addEventListener("visibilitychange", reopen);
	stream.onerror = reopen;
	stream.onopen = () => (entries = []);
	stream.onmessage = ({ data }) => {
		entries.push(JSON.parse(data));
		if (!batch) batch = setTimeout(() => {
			[batch, entries] = [0, entries.slice(-MOST_KEPT)];
			announce("event");
		}, BATCH_MS);
	};
}

export function startTimeline() {
	for (const id of ["event-filter", "event-problems"]) byId(id).addEventListener("input", render);
	on(["event", "fabric"], render);
	on(["status"], () => refill(byId("pulse"), pulse(filtered())));
	listen();
}
