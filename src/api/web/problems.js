// Gathers what needs an operator's attention, from the status, the map, the check and the counters.
import { condition, isSwitch, nearEnd } from "./fabric.js";
import { capital, counted } from "./format.js";
import { state } from "./state.js";

/** @typedef {import("./fabric.js").Tone} Tone */
/** @typedef {import("./fabric.js").Fabric} Fabric */
/** @typedef {{tone: Tone, word: string, text: string, place?: import("./fabric.js").Place}} Problem */

/** @type {Record<string, string>} */
const CABLE_TEXTS = {
	down: "The cable has gone down since this page was opened.",
	inactive: "The link is up, but carries no data yet.",
	drained: "Routes keep off this cable until it is undrained.",
	flapping: "It keeps going down, so routes keep off it.",
	degraded: "Both ends could run faster or wider.",
};

/** @type {(fabric: Fabric, status: any) => Problem[]} */
function ofManager(fabric, { routes, routes_current: current, isolated = [] }) {
	/** @type {Problem[]} */
	const problems = isolated.map((/** @type {any} */ node) => ({
		tone: "bad", word: "isolated", text: `${node.name} is kept out: ${node.reason}`, place: fabric.place(node.beyond),
	}));
	if (current && routes && routesFault(routes)) problems.push({ tone: "bad", word: "routes", text: capital(routes.summary) });
	return problems;
}

/** @type {(routes: any) => string} */
export function routesFault(routes) {
	if (routes.cyclic) return "Credit loop";
	if (routes.dead || routes.dead_sw) return counted(routes.dead + routes.dead_sw, "dead route");
	return routes.discarded ? "Discarding" : "";
}

/**
 * A node that has left stands for its cables.
 * @type {(fabric: Fabric) => Problem[]}
 */
function ofMap(fabric) {
	/** @type {Problem[]} */
	const problems = [];
	for (const node of fabric.nodes)
		if (!node.present && node.type !== "aggregation" && fabric.byGuid.get(node.guid) === node)
			problems.push({ tone: isSwitch(node) ? "bad" : "warn", word: "gone", text: `This ${node.type} has left the fabric.`, place: { node } });
	for (const cable of fabric.cables) {
		const { tone, word } = condition(cable.kind);
		if (tone && cable.a.present && cable.b.present) problems.push({ tone, word, text: CABLE_TEXTS[word], place: nearEnd(cable) });
	}
	return problems;
}

/**
 * The gravest first. A cable that is slow is told of once, whoever noticed.
 * @returns {Problem[]}
 */
export function findProblems() {
	const { fabric, status, findings, wiring } = state;
	if (!fabric) return [];
	/** @type {Problem[]} */
	const all = [
		...ofManager(fabric, status),
		...findings.map(({ kind, text, a }) => ({
			tone: /** @type {Tone} */ (kind === "congestion" ? "busy" : "warn"), word: kind, text, place: fabric.place(a),
		})),
		...ofMap(fabric),
		...wiring.map(({ kind, fault, text, port }) => ({
			tone: /** @type {Tone} */ (fault ? "bad" : "warn"), word: kind, text: `${capital(text)}.`, place: fabric.place(port),
		})),
	];
	const told = new Set();
	const fresh = all.filter(({ word, place }) => {
		const cable = place?.port && place.node.ports[place.port];
		if (!cable) return true;
		const key = `${cable.a.id}:${cable.aPort} ${["narrow", "degraded"].includes(word) ? "slow" : word}`;
		return !told.has(key) && told.add(key);
	});
	const rank = (/** @type {Problem} */ { tone }) => ["bad", "warn", "drained", "busy"].indexOf(tone);
	return fresh.sort((one, other) => rank(one) - rank(other));
}
