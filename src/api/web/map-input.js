// The pointer and the keyboard on the map, and the tip that says what they are on.
import { byId, html, refill } from "./dom.js";
import { cablesOf, condition, farEnd, isSwitch, nearEnd } from "./fabric.js";
import { counted } from "./format.js";
import { cableAt } from "./scene.js";
import { hrefOf, state } from "./state.js";
import { describe } from "./widgets.js";

/** @typedef {import("./map.js").FabricMap} FabricMap */
/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./scene.js").Point} Point */
/** @typedef {{place: import("./fabric.js").Place, title: string, detail: string}} Target */

const ZOOM_STEP = 1.7, PAN_STEP = 120, CLICK_SLACK = 4;

/**
 * @param {FabricMap} map
 * @param {Target} [target]
 * @param {Point} [point]
 */
function showTip(map, target, point) {
	const tip = byId("tip"), { width, height } = map.camera;
	refill(tip, target && html("strong", {}, target.title), target?.detail);
	if (!point) return;
	tip.style.left = `${Math.max(4, Math.min(point.x + 14, width - tip.offsetWidth - 4))}px`;
	tip.style.top = `${point.y + 18 + tip.offsetHeight > height ? point.y - tip.offsetHeight - 30 : point.y + 18}px`;
}

/** @type {(map: FabricMap, node: Device) => Target} */
function nodeTarget(map, node) {
	const { of, say } = map.measure, [worst] = cablesOf(node).sort((a, b) => of(b) - of(a));
	const heat = worst && state.traffic !== undefined ? ` · ${isSwitch(node) ? "worst cable: " : ""}${say(worst)}` : "";
	return { place: { node }, title: node.name, detail: describe(node) + heat };
}

/** @type {(map: FabricMap, point: Point) => Target | undefined} */
function targetAt(map, point) {
	const { scene } = map;
	if (!scene || point.x < scene.layout.gutter) return undefined;
	const mark = scene.markAt(point);
	if (mark?.grouped) return { place: { node: mark.node }, title: counted(mark.node.hosts.length, "host"), detail: `on ${mark.node.name}` };
	if (mark) return nodeTarget(map, mark.node);
	const { wires, troubles } = map.overlay(scene);
	const cable = cableAt([...wires, ...troubles.flatMap(({ wire }) => wire ?? [])], point) ?? cableAt(scene.wires, point);
	return cable && {
		place: nearEnd(cable),
		title: `${cable.a.name}:${cable.aPort} to ${cable.b.name}:${cable.bPort}`,
		detail: `${cable.kind.link} · ${condition(cable.kind).word} · ${map.measure.say(cable)}`,
	};
}

function followPointer(/** @type {FabricMap} */ map) {
	const { canvas } = map, pointOf = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });
	/** @type {Point | undefined} */
	let held;
	let travelled = 0;
	canvas.addEventListener("pointerdown", (event) => {
		[held, travelled, map.cursor] = [pointOf(event), 0, undefined];
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("lostpointercapture", () => (held = undefined));
	canvas.addEventListener("pointermove", (event) => {
		const point = pointOf(event), target = held ? undefined : targetAt(map, point);
		showTip(map, target, point);
		canvas.classList.toggle("pointing", Boolean(target));
		if (!held) return;
		travelled += Math.hypot(point.x - held.x, point.y - held.y);
		map.pan(point.x - held.x, point.y - held.y);
		held = point;
	});
	canvas.addEventListener("click", (event) => {
		const target = travelled < CLICK_SLACK && targetAt(map, pointOf(event));
		if (target) location.hash = hrefOf(target.place);
	});
	canvas.addEventListener("dblclick", (event) => map.zoom(ZOOM_STEP ** 2, pointOf(event)));
	canvas.addEventListener("pointerleave", () => showTip(map));
	canvas.addEventListener("wheel", (event) => {
		event.preventDefault();
		showTip(map);
		if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) map.pan(-event.deltaX, 0);
		else map.zoom(Math.exp(-event.deltaY / 400), pointOf(event));
	}, { passive: false });
}

/**
 * The next switch of its row, or the next host of its switch.
 * @type {(node: Device, step: number) => Device}
 */
function beside(node, step) {
	const blocks = state.layout?.blocks ?? [], row = blocks.find((block) => block.switches.includes(node))?.row;
	const peers = row
		? blocks.filter((block) => block.row === row).flatMap((block) => block.switches)
		: cablesOf(node)[0]?.a.hosts.map((cable) => cable.b) ?? [];
	return peers[peers.indexOf(node) + step] ?? node;
}

/**
 * The nearest neighbour above or below.
 * @type {(map: FabricMap, node: Device, step: number) => Device}
 */
function along(map, node, step) {
	const here = map.scene?.pointOf(node);
	const choices = cablesOf(node).flatMap((cable) => {
		const next = farEnd(cable, node).node, point = map.scene?.pointOf(next, cable);
		return here && point && (point.y - here.y) * step > 1 ? { next, aside: Math.abs(point.x - here.x) } : [];
	});
	return choices.sort((a, b) => a.aside - b.aside)[0]?.next ?? node;
}

/** @type {(map: FabricMap, dx: number, dy: number) => void} */
function moveCursor(map, dx, dy) {
	const node = map.cursor ? (dx ? beside(map.cursor, dx) : along(map, map.cursor, dy)) : state.layout?.blocks[0]?.switches[0];
	if (!node) return;
	map.cursor = node;
	map.reveal(node);
	map.repaint();
	showTip(map, nodeTarget(map, node), map.scene?.pointOf(node));
}

function followKeys(/** @type {FabricMap} */ map) {
	/** @type {Record<string, [number, number]>} */
	const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
	/** @type {Record<string, number>} */
	const zooms = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, "0": 0 };
	map.canvas.addEventListener("keydown", (event) => {
		const { key } = event, arrow = arrows[key];
		if (event.ctrlKey || event.metaKey || event.altKey) return;
		if (arrow && event.shiftKey) map.pan(-arrow[0] * PAN_STEP, -arrow[1] * PAN_STEP);
		else if (arrow) moveCursor(map, ...arrow);
		else if (key in zooms) map.zoom(zooms[key], map.focus());
		else if (key === "Enter" && map.cursor) location.hash = hrefOf({ node: map.cursor });
		else return;
		if (!arrow || event.shiftKey) showTip(map);
		event.preventDefault();
	});
	map.canvas.addEventListener("blur", () => {
		map.cursor = undefined;
		showTip(map);
		map.repaint();
	});
}

export function startMapInput(/** @type {FabricMap} */ map) {
	followPointer(map);
	followKeys(map);
	byId("zoom-in").addEventListener("click", () => map.zoom(ZOOM_STEP, map.focus()));
	byId("zoom-out").addEventListener("click", () => map.zoom(1 / ZOOM_STEP, map.focus()));
	byId("zoom-fit").addEventListener("click", () => map.fit());
}
