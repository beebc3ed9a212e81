// A port's counters: plots of their rates, and their totals.
import { ask } from "./api.js";
import { html } from "./dom.js";
import { capital, count, scaled } from "./format.js";
import { plot } from "./plot.js";
import { hrefWith, viewed } from "./state.js";
import { heading, quiet, row, table } from "./widgets.js";

/** @typedef {{time: number, rates: Record<string, number>}} Sample */

/** @type {Record<string, number>} */
const RANGES = { "5 min": 300, "1 h": 3600, "1 d": 86400, "7 d": 604800 };
const POINTS = 180;

/** The stored history is coarse, so what the page has seen of the port is added to it. */
let watched = { port: "", samples: /** @type {Sample[]} */ ([]) };

/** @type {(history: any, seconds: number) => Sample[]} */
function merge(history, seconds) {
	/** @type {Sample[]} */
	const stored = (history.times ?? []).map((/** @type {number} */ time, /** @type {number} */ index) => ({
		time, rates: Object.fromEntries(Object.entries(history.rates).map(([name, values]) => [name, values[index]])),
	}));
	const live = watched.samples, newest = live[live.length - 1].time;
	return [...stored.filter(({ time }) => time < live[0].time), ...live].filter(({ time }) => time >= newest - seconds);
}

/** @type {(samples: Sample[], errors: string[]) => HTMLElement[]} */
function plots(samples, errors) {
	const times = samples.map(({ time }) => time), perSecond = (/** @type {number} */ value) => scaled(value, "/s");
	/** @type {(name: string, counters: string[], factor?: number) => import("./plot.js").Series} */
	const sum = (name, counters, factor = 1) =>
		({ name, values: samples.map(({ rates }) => counters.reduce((total, counter) => total + (rates[counter] ?? 0) * factor, 0)) });
	return [
		plot("Data", times, [sum("out", ["transmit_bytes"], 8), sum("in", ["receive_bytes"], 8)], (value) => scaled(value, "b/s")),
		plot("Waiting to send", times, [sum("ticks", ["transmit_wait"])], perSecond),
		plot("Errors and discards", times, [sum("", errors)], perSecond),
	];
}

/** @type {(port: string) => Promise<import("./dom.js").Child[]>} */
export async function portCounters(port) {
	const range = viewed().range in RANGES ? viewed().range : "5 min", seconds = RANGES[range];
	const [now, history] = await Promise.all([ask("counters/port", { port }), ask("counters/history", { port, seconds, points: POINTS })]);
	if (now.error) return [heading("Counters"), quiet(`${capital(now.error)}.`)];
	if (!Object.keys(now.totals).length) return [heading("Counters"), quiet(now.collecting ? "This port has not been read yet." : "This manager is not collecting counters.")];
	if (watched.port !== port) watched = { port, samples: [] };
	const { time } = now.sweep;
	watched.samples = [...watched.samples.filter((sample) => sample.time < time).slice(-2 * POINTS), { time, rates: now.rates }];
	const names = Object.keys(now.totals), errors = names.filter((name) => /error|discard|overrun|recover|downed|dropped/.test(name));
	const ranges = Object.keys(RANGES).map((name) => html("a", { href: hrefWith({ range: name }), "aria-current": name === range && "true" }, name));
	const rows = names.filter((name) => now.totals[name]).map((name) =>
		[capital(name.replaceAll("_", " ")), scaled(now.rates[name], "/s"), now.totals[name] < 1e9 ? count(now.totals[name]) : scaled(now.totals[name], "")]);
	return [
		row(heading("Counters"), html("div", { class: "choice" }, ...ranges)),
		...plots(merge(history, seconds), errors),
		heading("Totals"),
		rows.length ? table(["Counter", "Rate", "Total"], rows) : quiet("Every counter is zero."),
	];
}
