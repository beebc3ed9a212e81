// Small tools for finding structure in the graph of switches.

/** @typedef {import("./fabric.js").Device} Device */

/** @type {(graph: import("./layout.js").Graph, node: Device) => Device[]} */
export const neighbours = (graph, node) => [...(graph.get(node) ?? [])];

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
	/** @type {Map<K, T[]>} */
	const groups = new Map();
	for (const item of items) {
		const key = keyOf(item);
		if (!groups.get(key)?.push(item)) groups.set(key, [item]);
	}
	return groups;
}

/**
 * The value that is there most often, and how often.
 * @template T
 * @param {T[]} values
 * @returns {[T | undefined, number]}
 */
export function commonest(values) {
	const groups = [...groupBy(values, (value) => value).values()];
	const largest = groups.reduce((best, group) => (group.length > best.length ? group : best), []);
	return [largest[0], largest.length];
}

/** Disjoint sets of the numbers from 0. */
export class Sets {
	constructor(/** @type {number} */ size) {
		this.parents = Int32Array.from({ length: size }, (_, index) => index);
	}

	find(/** @type {number} */ member) {
		const { parents } = this;
		while (parents[member] !== member) member = parents[member] = parents[parents[member]];
		return member;
	}

	join(/** @type {number} */ one, /** @type {number} */ other) {
		this.parents[this.find(one)] = this.find(other);
	}
}

/**
 * Equal square cells for `count` things in a box.
 * @type {(count: number, width: number, height: number, largest: number) => {pitch: number, columns: number, rows: number}}
 */
export function fitCells(count, width, height, largest) {
	let best = { pitch: 0, columns: 1, rows: count };
	for (let columns = 1; columns <= count && width / columns >= best.pitch; columns++) {
		const rows = Math.ceil(count / columns), pitch = Math.min(width / columns, height / rows, largest);
		if (pitch > best.pitch || (pitch === best.pitch && rows < best.rows)) best = { pitch, columns, rows };
	}
	return best;
}
