// What the parts of the page share. What is being looked at is in the address, so that it can be sent to a colleague.

/** @typedef {import("./fabric.js").Fabric} Fabric */
/** @typedef {import("./fabric.js").Cable} Cable */
/** @typedef {import("./fabric.js").Place} Place */

export const state = {
	/** @type {any} */ status: undefined,
	/** Why the manager cannot be asked, if so. */ outage: "",
	/** @type {Fabric | undefined} */ fabric: undefined,
	/** @type {import("./layout.js").Layout | undefined} */ layout: undefined,
	/** @type {{serial: number, time: number} | undefined} */ sweep: undefined,
	/** @type {any[]} */ wiring: [],
	/** @type {any[]} */ findings: [],
	/** @type {import("./problems.js").Problem[]} */ problems: [],
	/**
	 * Bits a second that all hosts send; undefined without counters.
	 * @type {number | undefined}
	 */
	traffic: undefined,
	/**
	 * The cables of the path that is shown.
	 * @type {Cable[]}
	 */
	path: [],
};

/** @typedef {"status" | "fabric" | "load" | "problems" | "view" | "path" | "event" | "theme"} Topic */
const topics = new EventTarget();

export const announce = (/** @type {Topic} */ topic) => topics.dispatchEvent(new Event(topic));

/** @type {(wanted: Topic[], listener: () => void) => void} */
export const on = (wanted, listener) => wanted.forEach((topic) => topics.addEventListener(topic, listener));

export const viewed = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const VIEWS = ["health", "inspect", "path", "outline"];
export const currentView = () => VIEWS.find((view) => view === viewed().view) ?? VIEWS[0];

/**
 * The address with some of its members changed; an empty one is removed.
 * @param {Record<string, string>} changes
 */
export const hrefWith = (changes) =>
	`#${new URLSearchParams(Object.entries({ ...viewed(), ...changes }).filter(([, value]) => value))}`;

/** @param {Place} place */
export const hrefOf = ({ node, port }) => hrefWith({ view: "inspect", node: node.guid, port: String(port ?? ""), drain: "" });

/** @returns {Place | undefined} */
export function selection() {
	const { node: guid, port } = viewed();
	const place = state.fabric?.place({ guid, port: Number(port) });
	return place && (place.port ?? 0) <= place.node.portCount ? place : undefined;
}

addEventListener("hashchange", () => announce("view"));
