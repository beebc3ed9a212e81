// Finds the coordinates of a torus, mesh or hypercube, even with cables missing.
//
// Opposite sides of a square are parallel, which sorts the cables into cuts. Two cuts that meet at a switch but never in a
// square follow each other along one axis. Without that axis's cables the grid falls into slices, one for each coordinate.
import { groupBy, neighbours, Sets } from "./graph.js";

const MOST_NEIGHBOURS = 16;

/** @type {(near: number[][], edges: number[][], edge: (a: number, b: number) => number) => Sets} */
function findAxes(near, edges, edge) {
	const cuts = new Sets(edges.length);
	/** @type {[number, number, boolean][]} */
	const corners = [];
	near.forEach((around, here) => around.forEach((one, index) => around.slice(index + 1).forEach((other) => {
		const opposite = near[one].includes(other) ? [] : near[one].filter((far) => far !== here && near[other].includes(far) && !around.includes(far));
		for (const far of opposite) {
			cuts.join(edge(here, one), edge(other, far));
			cuts.join(edge(here, other), edge(one, far));
		}
		corners.push([edge(here, one), edge(here, other), opposite.length > 0]);
	})));
	/** @type {(one: number, other: number) => number} */
	const pair = (one, other) => Math.min(cuts.find(one), cuts.find(other)) * edges.length + Math.max(cuts.find(one), cuts.find(other));
	const crossing = new Set(corners.filter(([, , square]) => square).map(([one, other]) => pair(one, other)));
	for (const [one, other] of corners.filter(([a, b]) => !crossing.has(pair(a, b)))) cuts.join(one, other);
	return cuts;
}

/**
 * Each switch's coordinate along one axis.
 * @type {(size: number, along: number[][], others: number[][]) => number[]}
 */
function coordinates(size, along, others) {
	const slices = new Sets(size);
	for (const [a, b] of others) slices.join(a, b);
	const steps = groupBy(along.flatMap(([a, b]) => [[a, b], [b, a]]), ([from]) => slices.find(from));
	const next = (/** @type {number} */ slice) => [...new Set(steps.get(slice)?.map(([, to]) => slices.find(to)))];
	const all = [...new Set(Array.from({ length: size }, (_, index) => slices.find(index)))];
	/** @type {Map<number, number>} */
	const order = new Map();
	for (const start of [...all.filter((slice) => next(slice).length === 1), ...all])
		for (let at = /** @type {number | undefined} */ (start); at !== undefined && !order.has(at); at = next(at).find((to) => !order.has(to)))
			order.set(at, order.size);
	return Array.from({ length: size }, (_, index) => order.get(slices.find(index)) ?? 0);
}

/**
 * The longest axis first, with the switches in the graph's order; undefined unless it is a grid.
 * @type {(graph: import("./layout.js").Graph) => {size: number, at: number[]}[] | undefined}
 */
export function findGrid(graph) {
	const nodes = [...graph.keys()], numbers = new Map(nodes.map((node, index) => [node, index]));
	const near = nodes.map((node) => neighbours(graph, node).map((next) => numbers.get(next) ?? 0));
	if (near.some((around) => around.length > MOST_NEIGHBOURS)) return undefined;
	const edges = near.flatMap((around, a) => around.filter((b) => a < b).map((b) => [a, b]));
	const edgeNumbers = new Map(edges.map(([a, b], index) => [a * nodes.length + b, index]));
	const sets = findAxes(near, edges, (a, b) => edgeNumbers.get(Math.min(a, b) * nodes.length + Math.max(a, b)) ?? 0);
	const roots = [...new Set(edges.map((_, index) => sets.find(index)))];
	if (roots.length < 2 || roots.length > MOST_NEIGHBOURS) return undefined;
	const axes = roots.map((root) => {
		const at = coordinates(nodes.length, edges.filter((_, index) => sets.find(index) === root), edges.filter((_, index) => sets.find(index) !== root));
		return { size: Math.max(...at) + 1, at };
	});
	const distinct = new Set(nodes.map((_, index) => axes.map(({ at }) => at[index]).join())).size;
	const volume = axes.reduce((product, { size }) => product * size, 1);
	return distinct === nodes.length && volume <= 2 * nodes.length ? axes.sort((a, b) => b.size - a.size) : undefined;
}
