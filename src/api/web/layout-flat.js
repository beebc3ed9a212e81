// Fabrics without tiers. A grid is shown as slices side by side, and anything else as a ring with its cliques together.
import { fitCells, groupBy, neighbours } from "./graph.js";
import { findGrid } from "./grid.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./layout.js").Graph} Graph */
/** @typedef {import("./layout.js").Camera} Camera */
/**
 * In units of the distance between neighbours.
 * @typedef {{node: Device, x: number, y: number}} Point
 */
/** @typedef {{summary: string, width: number, height: number, framed: boolean, groups: {name: string, points: Point[]}[]}} Drawing */

const SLICE_GAP = 0.9, USUAL_ASPECT = 2, ARC_LENGTH = 32;

/** A ring of four is also a square, so short axes are taken two at a time, in the order of a ring. */
function pairShortAxes(/** @type {{size: number, at: number[]}[]} */ axes) {
	const long = axes.filter(({ size }) => size > 2), short = axes.filter(({ size }) => size <= 2);
	while (short.length > 1 && long.length + short.length > 2) {
		const [one, other] = short.splice(0, 2);
		long.push({ size: 4, at: one.at.map((high, index) => high * 2 + (high ^ other.at[index])) });
	}
	return [...long, ...short].sort((a, b) => b.size - a.size);
}

/** @type {(nodes: Device[], axes: {size: number, at: number[]}[]) => Drawing} */
function drawGrid(nodes, axes) {
	const [across, down, ...rest] = axes;
	const sliceOf = (/** @type {number} */ index) => rest.reduce((slice, { size, at }) => slice * size + at[index], 0);
	const slices = [...groupBy(nodes.keys(), sliceOf)].sort(([a], [b]) => a - b);
	const width = across.size + SLICE_GAP, height = down.size + SLICE_GAP;
	const { columns, rows } = fitCells(slices.length, USUAL_ASPECT / width, 1 / height, Infinity);
	const groups = slices.map(([, members], slice) => ({
		name: rest.length ? `Slice ${slice + 1}` : "",
		points: members.map((index) => ({
			node: nodes[index],
			x: (slice % columns) * width + across.at[index] + 0.5 + SLICE_GAP / 2,
			y: Math.floor(slice / columns) * height + down.at[index] + 0.5 + SLICE_GAP / 4,
		})),
	}));
	return { summary: `${axes.map(({ size }) => size).join(" × ")} grid`, width: columns * width, height: rows * height, framed: true, groups };
}

/**
 * Each step goes to the neighbour that has most neighbours in common.
 * @type {(graph: Graph) => Drawing}
 */
function drawRing(graph) {
	const left = new Set(graph.keys()), radius = Math.max(1.5, graph.size / (2 * Math.PI));
	/** @type {Point[]} */
	const points = [];
	for (let [node] = left; node;) {
		const angle = (2 * Math.PI * points.length) / graph.size, around = graph.get(node);
		points.push({ node, x: radius + 1 + radius * Math.sin(angle), y: radius + 1 - radius * Math.cos(angle) });
		left.delete(node);
		const choices = neighbours(graph, node).filter((next) => left.has(next))
			.map((next) => ({ next, common: neighbours(graph, next).filter((far) => around?.has(far)).length }));
		node = choices.sort((a, b) => b.common - a.common)[0]?.next ?? left.values().next().value;
	}
	const arcs = [...groupBy(points.keys(), (index) => Math.floor(index / ARC_LENGTH)).values()];
	const groups = arcs.map((arc, number) => ({ name: `Arc ${number + 1}`, points: arc.map((index) => points[index]) }));
	return { summary: "No tiers", width: 2 * radius + 2, height: 2 * radius + 2, framed: false, groups };
}

/** @type {(graph: Graph) => import("./layout.js").Plan} */
export function flatLayout(graph) {
	const axes = findGrid(graph);
	const drawing = axes ? drawGrid([...graph.keys()], pairShortAxes(axes)) : drawRing(graph);
	const blocks = drawing.groups.map(({ name, points }) => ({
		name, row: "Switches", switches: points.map(({ node }) => node), box: { x: 0, y: 0, width: 0, height: 0 }, open: true,
	}));
	const pitchAt = (/** @type {Camera} */ camera) => camera.zoom * Math.min(camera.width / drawing.width, camera.height / drawing.height);

	function arrange(/** @type {Camera} */ camera) {
		const pitch = pitchAt(camera), size = Math.max(3, Math.min(pitch * 0.36, 26));
		const left = camera.width * (0.5 + (0.5 - camera.x) * camera.zoom) - (drawing.width * pitch) / 2;
		const top = camera.height * (0.5 + (0.5 - camera.y) * camera.zoom) - (drawing.height * pitch) / 2;
		/** @type {import("./layout.js").Arrangement} */
		const out = { spots: new Map(), frames: [], captions: [], rows: [], hostsY: 0 };
		drawing.groups.forEach(({ name, points }, number) => {
			const xs = points.map(({ x }) => left + x * pitch), ys = points.map(({ y }) => top + y * pitch);
			points.forEach(({ node }, index) => {
				const hosts = { x: xs[index] + size * 0.6, y: ys[index] + size * 0.6, width: pitch > 20 ? pitch * 0.28 : 0, height: pitch * 0.28 };
				out.spots.set(node, { x: xs[index], y: ys[index], size, pitch, hosts });
			});
			const x = Math.min(...xs) - pitch * 0.5, y = Math.min(...ys) - pitch * 0.5;
			const box = { x, y, width: Math.max(...xs) + pitch * 0.65 - x, height: Math.max(...ys) + pitch * 0.65 - y };
			blocks[number].box = box;
			if (!drawing.framed) return;
			out.frames.push(box);
			if (pitch > 18) out.captions.push({ text: name, x: x + box.width / 2, y: y + box.height + 8, room: box.width });
		});
		return out;
	}
	return { summary: drawing.summary, tiered: false, gutter: 0, blocks, pitch: pitchAt, arrange };
}
