// Keeps the shared state in step with the manager.
import { ask, get, poll } from "./api.js";
import { Fabric, isTrunk } from "./fabric.js";
import { layOut } from "./layout.js";
import { findProblems } from "./problems.js";
import { announce, on, state } from "./state.js";

const STATUS_PATIENCE_MS = 10000;
let mapped = -1, checked = -1;
/** @type {[string, number, number, number, number][] | undefined} */
let load;

function judge() {
	state.problems = findProblems();
	announce("problems");
}

async function readStatus() {
	try {
		const status = await get("status", {}, STATUS_PATIENCE_MS);
		if (state.outage || status.uptime_s < state.status?.uptime_s) mapped = checked = -1;
		state.status = status;
		state.outage = "";
	} catch (error) {
		state.outage = /** @type {Error} */ (error).message;
	}
	announce("status");
}

function applyLoad() {
	const { fabric } = state;
	if (!fabric) return;
	fabric.takeLoad(load ?? []);
	state.traffic = load?.reduce((sum, [guid, port, share]) => {
		const node = fabric.byGuid.get(guid), cable = node?.ports[port];
		return cable && cable.b === node && !isTrunk(cable) ? sum + share * cable.kind.mbps * 1e6 : sum;
	}, 0);
}

async function readMap() {
	const serial = state.status?.serial;
	if (serial === undefined || serial === mapped) return;
	const map = await ask("map", { unless: state.fabric?.digest });
	if (map.error) return;
	mapped = serial;
	if (!map.nodes) return;
	state.fabric = new Fabric(map, state.fabric);
	state.layout = layOut(state.fabric);
	applyLoad();
	announce("fabric");
	judge();
}

async function readWiring() {
	const digest = state.fabric?.digest, serial = mapped;
	if (!digest || serial === checked) return;
	const check = await ask("check");
	if (check.error) return;
	checked = serial;
	state.wiring = check.wiring;
	judge();
}

async function readCounters() {
	if (!state.fabric) return;
	// Asking for the top starts a sweep, and tells cheaply whether there has been one.
	const { sweep, collecting } = await ask("counters/top", { count: 0 });
	const latest = collecting ? sweep ?? undefined : undefined;
	if (latest?.time === state.sweep?.time) return;
	const [loads, found] = await Promise.all([ask("counters/load"), ask("findings")]);
	state.sweep = loads.error ? undefined : latest;
	load = state.sweep && loads.ports;
	state.findings = found.findings ?? [];
	applyLoad();
	announce("load");
	judge();
}

export function startFeed() {
	on(["event"], poll(1000, readStatus));
	on(["status"], poll(5000, readMap));
	on(["fabric"], poll(5000, readWiring));
	on(["fabric"], poll(1000, readCounters));
}
