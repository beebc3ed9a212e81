// What taking a cable or a node out of service would do. Nothing is changed.
import { ask } from "./api.js";
import { html } from "./dom.js";
import { placeText } from "./fabric.js";
import { capital, count, counted, percent } from "./format.js";
import { state } from "./state.js";
import { facts, notice, placeLink, quiet } from "./widgets.js";

const MOST_NAMED = 12;

/** @type {(plan: any) => [tone: string, title: string]} */
function judge({ tables, hosts_cut_off: cutOff, pairs_lost: lost }) {
	if (tables.method === "refused") return ["bad", "No safe routes would be left"];
	if (cutOff || lost) return ["bad", `Removing it would cut off ${counted(cutOff, "host")}`];
	return tables.disruptive ? ["warn", "The change of routes would pause traffic"] : ["good", "Safe to drain: no host loses a path"];
}

/** @type {(place: import("./fabric.js").Place) => Promise<HTMLElement>} */
export async function previewDrain(place) {
	const plan = await ask("plan", { [place.port ? "pull" : "lose"]: placeText(place) });
	if (plan.error) return notice("bad", "There is no preview", `${capital(plan.error)}.`);
	const { tables, before, after } = plan;
	const cutOff = plan.cut_off.slice(0, MOST_NAMED).flatMap((/** @type {any} */ port) => state.fabric?.place(port) ?? []);
	return notice(...judge(plan),
		facts([
			["Host pairs moved", `${count(plan.pairs_interrupted)} of ${count(plan.pairs)}`],
			["Table entries", `${count(tables.entries)} on ${counted(tables.switches, "switch", "switches")}`],
			["Bisection", `${percent(before.ebb)} now, ${percent(after.ebb)} after`],
			["Cut off", cutOff.length > 0 && html("ul", {},
				...cutOff.map((/** @type {any} */ { node }) => html("li", {}, placeLink({ node }))),
				plan.hosts_cut_off > cutOff.length && html("li", {}, `and ${count(plan.hosts_cut_off - cutOff.length)} more`))],
			["To drain it", !plan.fault && html("code", {}, `weft drain ${placeText(place)}`)],
		]),
		...plan.notes.map((/** @type {string} */ note) => quiet(capital(note))));
}
