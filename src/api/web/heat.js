// Turns a measure into heat, from 0 to 1, for cables and for all that stands for several of them.
import { cablesOf } from "./fabric.js";
import { percent, scaled } from "./format.js";

/** @typedef {import("./fabric.js").Cable} Cable */
/** @typedef {{of: (cable: Cable) => number, say: (cable: Cable) => string, mean: boolean, least: string, most: string}} Measure */

/**
 * One bad cable among hundreds must show, so only the load of a bundle is averaged.
 * @type {Record<string, Measure>}
 */
export const MEASURES = {
	load: { of: (cable) => cable.load, say: (cable) => `${percent(cable.load)} load`, mean: true, least: "Idle", most: "Full" },
	waiting: { of: (cable) => cable.waiting, say: (cable) => `waits ${percent(cable.waiting)} of the time`, mean: false, least: "Never", most: "Always" },
	errors: {
		of: (cable) => (cable.errors ? Math.max(0.25, 0.4 + 0.2 * Math.log10(cable.errors)) : 0),
		say: (cable) => `errors: ${scaled(cable.errors, "/s")}`, mean: false, least: "None", most: "1,000/s",
	},
};

/** @type {(fabric: import("./fabric.js").Fabric, layout: import("./layout.js").Layout, measure: Measure) => void} */
export function applyHeat(fabric, layout, measure) {
	const worst = (/** @type {Cable[]} */ cables) => cables.reduce((heat, cable) => Math.max(heat, cable.heat), 0);
	const mean = (/** @type {Cable[]} */ cables) => cables.reduce((heat, cable) => heat + cable.heat / cables.length, 0);
	for (const cable of fabric.cables) cable.heat = Math.min(1, measure.of(cable));
	for (const bundle of layout.bundles) bundle.heat = (measure.mean ? mean : worst)(bundle.cables);
	for (const node of layout.blocks.flatMap((block) => block.switches)) {
		node.heat = worst(cablesOf(node));
		node.hostHeat = worst(node.hosts);
	}
}
