// Chooses how a fabric is laid out. Only switches are placed; each has a box for its hosts.
import { cablesOf, farEnd, isSwitch, isTrunk } from "./fabric.js";
import { flatLayout } from "./layout-flat.js";
import { tieredLayout } from "./layout-tiers.js";
import { findTiers } from "./tiers.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./fabric.js").Cable} Cable */
/** @typedef {Map<Device, Set<Device>>} Graph each switch's neighbours, in the order of their names */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{zoom: number, x: number, y: number, width: number, height: number}} Camera x and y are of the centre, 0 to 1 */
/** @typedef {{x: number, y: number, size: number, pitch: number, hosts: Box}} Spot */
/**
 * Switches that are drawn as one group, with their cables in bundles, until there is room to open it.
 * @typedef {object} Block
 * @property {string} name
 * @property {string} row what the blocks of its kind are called
 * @property {Device[]} switches
 * @property {Box} box this and `open` are set by arrange()
 * @property {boolean} open
 */
/** @typedef {{from: Block, to: Block, cables: Cable[], heat: number}} Bundle */
/** @typedef {{spots: Map<Device, Spot>, frames: Box[], captions: Caption[], rows: {text: string, y: number}[], hostsY: number}} Arrangement */
/** @typedef {{text: string, x: number, y: number, room: number}} Caption */
/**
 * @typedef {object} Plan
 * @property {string} summary
 * @property {boolean} tiered if so, zooming only stretches it sideways
 * @property {Block[]} blocks
 * @property {(camera: Camera) => number} pitch pixels from one switch to the next
 * @property {number} gutter pixels at the left that hold the names of the rows
 * @property {(camera: Camera) => Arrangement} arrange
 */
/** @typedef {Plan & {bundles: Bundle[]}} Layout */

/**
 * Adapters that are cabled to no switch take a switch's place.
 * @type {(fabric: import("./fabric.js").Fabric) => Graph}
 */
function graphOf(fabric) {
	const { compare } = new Intl.Collator("en", { numeric: true });
	const placed = fabric.nodes.filter((node) =>
		isSwitch(node) ? node.present || node.ports.length : node.present && !node.ports.some((cable) => cable && isSwitch(cable.a)));
	/** @type {Graph} */
	const graph = new Map(placed.sort((one, other) => compare(one.name, other.name)).map((node) => [node, new Set()]));
	for (const [node, neighbours] of graph)
		for (const cable of cablesOf(node)) {
			const far = farEnd(cable, node).node;
			if (far !== node && (isTrunk(cable) || graph.has(far))) neighbours.add(far);
		}
	return graph;
}

/** @type {(cables: Cable[], blocks: Block[]) => Bundle[]} */
function bundle(cables, blocks) {
	const numbers = new Map(blocks.flatMap((block, number) => block.switches.map((node) => [node, number])));
	/** @type {Map<number, Bundle>} */
	const bundles = new Map();
	for (const cable of cables) {
		const one = numbers.get(cable.a), other = numbers.get(cable.b);
		if (one === undefined || other === undefined) continue;
		const from = Math.min(one, other), to = Math.max(one, other), key = from * blocks.length + to;
		if (!bundles.has(key)) bundles.set(key, { from: blocks[from], to: blocks[to], cables: [], heat: 0 });
		bundles.get(key)?.cables.push(cable);
	}
	return [...bundles.values()];
}

/** @type {(fabric: import("./fabric.js").Fabric) => Layout} */
export function layOut(fabric) {
	const graph = graphOf(fabric), tiers = findTiers(graph);
	const plan = tiers ? tieredLayout(graph, tiers) : flatLayout(graph);
	return { ...plan, bundles: bundle(fabric.cables, plan.blocks) };
}
