// Trees, rails and Dragonfly+: a row for each tier, and a column for each pod.
import { counted } from "./format.js";
import { commonest, fitCells, groupBy, neighbours } from "./graph.js";
import { cluster } from "./tiers.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./layout.js").Graph} Graph */
/** @typedef {import("./layout.js").Camera} Camera */
/** @typedef {import("./layout.js").Arrangement} Arrangement */
/** @typedef {import("./layout.js").Block & {tier: number, left: number, span: number}} TierBlock left and span run from 0 to 1 */

const GUTTER = 68, MARGIN = 0.014, OPEN_PITCH = 9, LARGEST_SWITCH = 24, LEAVES_IN_A_GROUP = 32;

/** @type {(graph: Graph, tier?: Device[]) => (node: Device) => Device[]} */
function neighboursIn(graph, tier) {
	const members = new Set(tier);
	return (node) => neighbours(graph, node).filter((next) => members.has(next));
}

/** Leaves that share spines are a pod. In two tiers all do, but those that share servers are the rails of a unit. */
function findColumns(/** @type {Graph} */ graph, /** @type {Device[][]} */ [leaves = [], spines = []]) {
	const pods = cluster(leaves, neighboursIn(graph, spines));
	if (pods.length > 1 && spines.length) {
		const podOf = new Map(pods.flatMap((pod) => pod.map((leaf) => [leaf, pod])));
		const below = neighboursIn(graph, leaves);
		const spinesOf = groupBy(spines, (spine) => commonest(below(spine).map((leaf) => podOf.get(leaf)))[0]);
		return { word: "Pod", columns: pods.map((pod) => [pod, spinesOf.get(pod) ?? []]) };
	}
	const units = cluster(leaves, (leaf) => [...new Set(leaf.hosts.map((cable) => cable.b.name.split(" ")[0]))]);
	if (units.length > 1 && units.length <= leaves.length / 2) return { word: "Unit", columns: units.map((unit) => [unit]) };
	const size = leaves.length > 2 * LEAVES_IN_A_GROUP ? LEAVES_IN_A_GROUP : leaves.length;
	const groups = groupBy(leaves.keys(), (index) => Math.floor(index / size));
	return { word: "Group", columns: [...groups.values()].map((group) => [group.map((index) => leaves[index])]) };
}

/**
 * Shares out `room`, about the middle.
 * @type {(weights: number[], room: number) => {left: number, span: number}[]}
 */
function spread(weights, room) {
	const sum = weights.reduce((total, weight) => total + weight, 0), gap = (0.2 * sum) / weights.length;
	const unit = room / (sum + gap * (weights.length - 1));
	let left = (1 - room) / 2;
	return weights.map((weight) => {
		const share = { left, span: weight * unit };
		left += (weight + gap) * unit;
		return share;
	});
}

/** @type {(tier: number, tiers: number) => string} */
const rowName = (tier, tiers) => (tiers === 1 ? "Switches" : ["Leaves", "Spines", "Cores"][tier] ?? `Tier ${tier + 1}`);

/** @type {(block: TierBlock, row: {y: number, height: number}, hostRow: {y: number, height: number}, out: Arrangement) => void} */
function placeSwitches(block, row, hostRow, out) {
	const { switches, box } = block, pitch = box.width / switches.length;
	block.open = pitch >= OPEN_PITCH;
	const cells = block.open ? { pitch, columns: switches.length, rows: 1 } : fitCells(switches.length, box.width - 3, row.height, 11);
	const size = block.open ? Math.min(pitch * 0.74, LARGEST_SWITCH) : cells.pitch * 0.8;
	const height = block.open ? size : cells.rows * cells.pitch, left = box.x + (box.width - cells.columns * cells.pitch) / 2;
	box.height = height + (block.open ? 12 : 5);
	box.y = row.y - box.height / 2;
	out.frames.push(box);
	const hostPitch = block.open ? hostRow.height : hostRow.height / cells.rows;
	switches.forEach((node, index) => {
		const x = left + ((index % cells.columns) + 0.5) * cells.pitch, line = Math.floor(index / cells.columns);
		const y = block.open ? row.y : row.y - height / 2 + (line + 0.5) * cells.pitch;
		const width = cells.pitch * 0.8;
		const hosts = block.tier
			? { x: x + size * 0.6, y: y - size / 2, width: block.open ? Math.min(size, (pitch - size) * 0.8) : 0, height: size }
			: { x: x - width / 2, y: hostRow.y + line * hostPitch, width, height: hostPitch - cells.pitch * (block.open ? 0 : 0.2) };
		out.spots.set(node, { x, y, size, pitch: block.open ? pitch : 0, hosts });
	});
}

/** @type {(blocks: TierBlock[], tiers: number, arcs: boolean, camera: Camera) => Arrangement} */
function arrange(blocks, tiers, arcs, camera) {
	const room = camera.width - GUTTER, width = room * camera.zoom;
	const origin = GUTTER + room / 2 - camera.x * width;
	const hostRow = { height: camera.height * 0.16, y: camera.height * 0.84 - 22 };
	const height = Math.min(camera.height * 0.14, camera.height / (2 * tiers + 2));
	const top = arcs ? camera.height * 0.34 : height / 2 + 18, bottom = hostRow.y - height / 2 - 10;
	const rowY = (/** @type {number} */ tier) => bottom - ((bottom - top) * tier) / Math.max(1, tiers - 1);
	/** @type {Arrangement} */
	const out = { spots: new Map(), frames: [], captions: [], rows: [{ text: "Hosts", y: hostRow.y + 16 }], hostsY: hostRow.y };
	for (let tier = 0; tier < tiers; tier++) out.rows.push({ text: rowName(tier, tiers), y: rowY(tier) });
	for (const block of blocks) {
		block.box = { x: origin + block.left * width, y: 0, width: block.span * width, height: 0 };
		placeSwitches(block, { y: rowY(block.tier), height }, hostRow, out);
		const from = Math.max(block.box.x, GUTTER), to = Math.min(block.box.x + block.box.width, camera.width);
		const text = to - from < 48 ? block.name.replace(/\D+/, "") : block.name;
		const named = to - from > 17 || (block.box.width > 4 && block.box.width <= 17 && to > from && /[05]$/.test(text));
		if (!block.tier && named) out.captions.push({ text, x: (from + to) / 2, y: camera.height - 10, room: Math.max(to - from, 24) });
	}
	return out;
}

/** @type {(graph: Graph, tiers: Device[][]) => import("./layout.js").Plan} */
export function tieredLayout(graph, tiers) {
	const { word, columns } = findColumns(graph, tiers);
	/** @type {TierBlock[]} */
	const blocks = [];
	/** @type {(name: string, tier: number, switches: Device[], share: {left: number, span: number}) => unknown} */
	const add = (name, tier, switches, share) => switches.length && blocks.push({
		name, row: rowName(tier, tiers.length), tier, switches, ...share, box: { x: 0, y: 0, width: 0, height: 0 }, open: false,
	});
	const widths = columns.map((column) => Math.max(...column.map((switches) => switches.length)));
	const narrowest = Math.max(...widths) / 2;
	spread(widths.map((width) => Math.max(width, narrowest)), 1 - 2 * MARGIN).forEach((share, index) =>
		columns[index].forEach((switches, tier) => add(columns.length > 1 ? `${word} ${index + 1}` : "", tier, switches, share)));
	for (let tier = columns[0]?.length ?? 0; tier < tiers.length; tier++) {
		const planes = cluster(tiers[tier], neighboursIn(graph, tiers[tier - 1]));
		spread(planes.map((plane) => plane.length), Math.min(0.8, 0.12 * tiers[tier].length)).forEach((share, index) =>
			add(planes.length > 1 ? `Plane ${index + 1}` : "", tier, planes[index], share));
	}
	const highest = tiers[tiers.length - 1] ?? [], beside = neighboursIn(graph, highest);
	const arcs = highest.some((node) => beside(node).length);
	const closest = Math.min(1, ...blocks.map((block) => block.span / block.switches.length));
	const across = columns.length > 1 ? `, ${counted(columns.length, word.toLowerCase())}` : "";
	return {
		summary: `${counted(tiers.length, "tier")}${across}`,
		tiered: true,
		gutter: GUTTER,
		blocks,
		pitch: (camera) => closest * (camera.width - GUTTER) * camera.zoom,
		arrange: (camera) => arrange(blocks, tiers.length, arcs, camera),
	};
}
