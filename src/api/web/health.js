// The Health tab: what needs attention, the busiest cables and the managers.
import { byId, html, refill } from "./dom.js";
import { nearEnd } from "./fabric.js";
import { brief, count, duration, percent } from "./format.js";
import { groupBy } from "./graph.js";
import { currentView, hrefWith, on, state, viewed } from "./state.js";
import { badge, bothEnds, heading, meter, notice, placeLink, quiet, row } from "./widgets.js";

const FEW = 3, MOST = 500, BUSIEST = 5;

/** @type {(problem: import("./problems.js").Problem) => HTMLElement} */
export const problemItem = ({ tone, word, text, place }) =>
	html("li", {}, row(place ? bothEnds(place) : html("span"), badge(tone, word)), quiet(brief(text)));

/** A few of each kind, so that a flood of one does not hide the others. */
function problemItems() {
	return [...groupBy(state.problems, ({ word }) => word)].flatMap(([word, problems]) => {
		const all = viewed().all === word, shown = problems.slice(0, all ? MOST : FEW), left = problems.length - shown.length;
		const more = all ? `${count(left)} more are not shown.` : html("a", { href: hrefWith({ all: word }) }, `Show ${count(left)} more of this kind`);
		return [...shown.map(problemItem), left > 0 && html("li", {}, more)];
	});
}

function busiest(/** @type {import("./fabric.js").Cable[]} */ cables) {
	/** @type {typeof cables} */
	let top = [];
	for (const cable of cables)
		if (cable.load > (top[BUSIEST - 1]?.load ?? 0)) top = [...top, cable].sort((a, b) => b.load - a.load).slice(0, BUSIEST);
	return top.map((cable) => html("li", {}, row(bothEnds(nearEnd(cable)), html("span", {}, percent(cable.load))), meter(cable.load)));
}

function render() {
	const { fabric, status, problems } = state;
	if (!fabric || currentView() !== "health") return;
	const busy = busiest(fabric.cables);
	const managers = (status.managers ?? []).map((/** @type {any} */ { guid, port, role, priority, self }) => {
		const place = fabric.place(port);
		return html("li", {}, row(place ? placeLink(place) : guid, badge(role === "master" ? "good" : "", role)),
			quiet(`Priority ${priority}`, self && ` · Weft ${status.version} · up for ${duration(Math.max(1, status.uptime_s))}`));
	});
	refill(byId("view-health"),
		heading("Findings"),
		problems.length ? html("ul", { class: "items", id: "problems" }, ...problemItems()) : notice("good", "Nothing needs attention"),
		heading("Busiest cables"),
		busy.length ? html("ul", { class: "items", id: "busiest" }, ...busy) : quiet(state.traffic === undefined ? "No counters have been read." : "The fabric is idle."),
		heading("Managers"),
		html("ul", { class: "items" }, ...managers));
}

export const startHealth = () => on(["problems", "view"], render);
