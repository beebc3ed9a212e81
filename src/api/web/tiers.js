// Finds a tree's tiers and pods from its cables alone. Real fabrics are miscabled, so majorities decide.
import { commonest, groupBy, neighbours } from "./graph.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./layout.js").Graph} Graph */

/** @type {(graph: Graph, leaves: Device[]) => Map<Device, number>} */
function heightsAbove(graph, leaves) {
	const heights = new Map(leaves.map((leaf) => [leaf, 0]));
	for (const [node, height] of heights)
		for (const next of graph.get(node) ?? []) if (!heights.has(next)) heights.set(next, height + 1);
	return heights;
}

/**
 * A spine may have a few hosts, and a leaf none.
 * @type {(graph: Graph) => Device[]}
 */
function findLeaves(graph) {
	const all = [...graph.keys()];
	const hosts = all.reduce((sum, node) => sum + node.hosts.length, 0);
	const typical = all.reduce((sum, node) => sum + node.hosts.length ** 2, 0) / hosts;
	const sure = new Set(all.filter((node) => node.hosts.length >= typical / 2));
	const heights = heightsAbove(graph, [...sure]);
	const hasTwin = (/** @type {Device} */ node) => {
		const above = neighbours(graph, node);
		return above.length > 1 && neighbours(graph, above[0]).some((leaf) =>
			sure.has(leaf) && above.filter((spine) => graph.get(leaf)?.has(spine)).length > 0.75 * above.length);
	};
	// A pod with hardly any hosts is reached from the cores, and so seems to stand on them.
	const top = Math.max(...heights.values()), highest = all.filter((node) => heights.get(node) === top);
	const upsideDown = top >= 4 && top % 2 === 0 && highest.some((node) => node.hosts.length) ? highest : [];
	return all.filter((node) => sure.has(node) || !heights.has(node) || upsideDown.includes(node) || (heights.get(node) === 2 && hasTwin(node)));
}

/**
 * The switches of each tier, leaves first; undefined if the leaves are mostly cabled to each other, as in a torus.
 * @type {(graph: Graph) => Device[][] | undefined}
 */
export function findTiers(graph) {
	const leaves = findLeaves(graph), heights = heightsAbove(graph, leaves);
	const beside = leaves.flatMap((leaf) => neighbours(graph, leaf));
	if (beside.filter((node) => !heights.get(node)).length > beside.length / 2) return undefined;
	return [...groupBy(graph.keys(), (node) => heights.get(node) ?? 0)].sort(([low], [high]) => low - high).map(([, tier]) => tier);
}

/**
 * Groups the switches that share at least half of something, such as their spines.
 * @template T
 * @param {Device[]} switches
 * @param {(node: Device) => T[]} sharedBy
 */
export function cluster(switches, sharedBy) {
	/** @type {Map<T, Device>} */
	const owners = new Map();
	/** @type {Map<Device, Device>} */
	const heads = new Map();
	const wellCabledFirst = switches.map((node) => ({ node, things: sharedBy(node) })).sort((a, b) => b.things.length - a.things.length);
	for (const { node, things } of wellCabledFirst) {
		const [favourite, votes] = commonest(things.flatMap((thing) => owners.get(thing) ?? []));
		const head = favourite && votes >= things.length / 2 ? favourite : node;
		heads.set(node, head);
		for (const thing of things) if (!owners.has(thing)) owners.set(thing, head);
	}
	return [...groupBy(switches, (node) => heads.get(node)).values()];
}
