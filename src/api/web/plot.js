// A small plot of rates against time.
import { html, svg } from "./dom.js";
import { clock, dayAndTime } from "./format.js";

/** @typedef {{name: string, values: number[]}} Series */

const WIDTH = 356, HEIGHT = 96, TOP = 16, BASE = 80;

/** The next of 1, 2, 5, 10 and so on. */
function roundUp(/** @type {number} */ value) {
	const power = 10 ** Math.floor(Math.log10(value || 1));
	return ([1, 2, 5].find((step) => step * power >= value) ?? 10) * power;
}

/**
 * @param {string} title
 * @param {number[]} times in seconds since 1970
 * @param {Series[]} series
 * @param {(value: number) => string} say
 */
export function plot(title, times, series, say) {
	const first = times[0], last = times[times.length - 1], when = last - first > 43200 ? dayAndTime : clock;
	const peak = Math.max(...series.flatMap(({ values }) => values)), top = roundUp(peak);
	const xs = times.map((time) => (last > first ? ((time - first) / (last - first)) * (WIDTH - 2) + 1 : WIDTH - 1));
	const readings = (/** @type {number} */ index) =>
		series.map(({ name, values }, number) => html("span", { class: `series-${number}` }, `${name} ${say(values[index])}`));
	const readout = html("span", {}, ...readings(times.length - 1));
	const moment = svg("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, when(last * 1000));
	const curves = series.map(({ values }, number) => {
		const points = values.map((value, index) => `${xs[index].toFixed(1)},${(BASE - (value / top) * (BASE - TOP)).toFixed(1)}`);
		return svg("g", { class: `series-${number}` },
			svg("polygon", { class: "area", points: `${xs[0]},${BASE} ${points.join(" ")} ${WIDTH - 1},${BASE}` }),
			svg("polyline", { class: "curve", points: `${points[0]} ${points.join(" ")}` }));
	});

	function read(/** @type {number} */ index) {
		readout.replaceChildren(...readings(index));
		moment.textContent = when(times[index] * 1000);
	}

	return html("figure", { class: "plot" },
		html("figcaption", { class: "row" }, title, readout),
		svg("svg", {
			viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img",
			"aria-label": `${title} from ${when(first * 1000)} to ${when(last * 1000)}, at most ${say(peak)}`,
			pointermove: ({ offsetX, currentTarget }) => read(Math.max(0, xs.filter((x) => x <= (offsetX / currentTarget.clientWidth) * WIDTH).length - 1)),
			pointerleave: () => read(times.length - 1),
		},
		svg("path", { class: "rule", d: [TOP, (TOP + BASE) / 2, BASE].map((y) => `M0 ${y + 0.5}H${WIDTH}`).join("") }),
		svg("text", { y: TOP - 4 }, say(top)), svg("text", { y: HEIGHT - 3 }, when(first * 1000)), moment, ...curves));
}
