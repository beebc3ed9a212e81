// The Path tab: the way that the installed routes lead from one port to another, and back.
import { ask } from "./api.js";
import { byId, html, inputById, refill } from "./dom.js";
import { placeText } from "./fabric.js";
import { capital, count, counted, percent } from "./format.js";
import { offerPlaces } from "./search.js";
import { announce, currentView, hrefWith, on, state, viewed } from "./state.js";
import { facts, heading, notice, placeLink, quiet } from "./widgets.js";

const ENDS = ["from", "to"];
/**
 * Names need not be unique, so a field that shows one stands for the GUID that was chosen.
 * @type {Map<string, [string, string]>}
 */
const chosen = new Map();
/** @type {any} */
let report;
let asked = "";

/** @type {(end: string, text: string) => void} */
function fillField(end, text) {
	const [guid, port] = text.split(":"), node = state.fabric?.byGuid.get(guid);
	const label = node ? node.name + (port && node.portCount > 1 ? `:${port}` : "") : text;
	if (chosen.get(end)?.join() === [label, text].join()) return;
	chosen.set(end, [label, text]);
	inputById(`path-${end}`).value = label;
}

function fieldText(/** @type {string} */ end) {
	const { value } = inputById(`path-${end}`), [label, text = ""] = chosen.get(end) ?? [];
	return value === label ? text : value.trim();
}

/** @type {(hops: any[]) => HTMLElement} */
function hopList(hops) {
	const link = (/** @type {import("./api.js").PortReport} */ end) => {
		const place = state.fabric?.place(end);
		return place ? placeLink(place) : end.name;
	};
	const steps = hops.map(({ from, link: mode, vl, shunned }) => {
		const load = state.traffic === undefined ? undefined : state.fabric?.cable(from)?.load;
		const notes = [mode, vl !== null && `VL ${vl}`, load !== undefined && `${percent(load)} load`, shunned && "drained or flapping"];
		return html("li", {}, link(from), quiet(notes.filter(Boolean).join(" · ")));
	});
	return html("ol", { class: "hops" }, ...steps, hops.length > 0 && html("li", {}, link(hops[hops.length - 1].to)));
}

function render() {
	const result = byId("path-result");
	if (!report) return refill(result, notice("", "Name two hosts", "The path is read from the routes in force, and follows them as they change."));
	if (report.error) return refill(result, notice("bad", "That cannot be traced", `${capital(report.error)}.`));
	const { path, hops, back, reason } = report;
	refill(result,
		path
			? notice("good", `${counted(hops.length, "cable")}, ${count(path.gbps)} Gb/s`, facts([
				["Partition", `${path.partition.name ?? ""} ${path.partition.pkey}`], ["MTU and SL", `${path.mtu} bytes, SL ${path.sl}`], ["QoS level", path.qos_level],
			]))
			: notice("bad", "There is no path", capital(reason ?? "")),
		heading("There"), hopList(hops), heading("Back"), hopList(back));
}

async function trace() {
	if (currentView() !== "path" || !state.fabric) return;
	const { from = "", to = "" } = viewed(), key = JSON.stringify([from, to, state.status.serial, state.fabric.digest]);
	if (key === asked) return;
	asked = key;
	fillField("from", from);
	fillField("to", to);
	const answer = from && to ? await ask("why", { from, to }) : undefined;
	if (key !== asked) return;
	report = answer;
	state.path = (report?.hops ?? []).flatMap((/** @type {any} */ hop) => state.fabric?.cable(hop.from) ?? []);
	announce("path");
}

export function startPath() {
	const submit = () => (location.hash = hrefWith(Object.fromEntries(ENDS.map((end) => [end, fieldText(end)]))));
	for (const end of ENDS)
		offerPlaces(inputById(`path-${end}`), (place) => {
			chosen.delete(end);
			fillField(end, placeText(place));
			submit();
		});
	byId("path-form").addEventListener("submit", (event) => {
		event.preventDefault();
		submit();
	});
	on(["view", "status", "fabric"], trace);
	on(["path", "load"], render);
}
