// What is in view, at a detail that bounds the work of a frame whatever the size of the fabric.
import { isSwitch } from "./fabric.js";
import { fitCells } from "./graph.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./fabric.js").Cable} Cable */
/** @typedef {import("./layout.js").Box} Box */
/** @typedef {import("./layout.js").Spot} Spot */
/** @typedef {{x: number, y: number}} Point */
/**
 * A switch, a host, or with `grouped` all the hosts of a switch.
 * @typedef {Box & {node: Device, heat: number, grouped?: boolean}} Mark
 */
/**
 * A cubic curve, as four points.
 * @typedef {{points: number[], heat: number, cable?: Cable, width?: number, weight?: number}} Wire
 */

const MOST_CABLES = 3200, MOST_BUNDLES = 2500, SMALLEST_HOST = 4, LARGEST_HOST = 15;

/** @type {(box: Box) => Point} */
const centre = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

/**
 * The box of each host of a switch, if there is room to tell them apart.
 * @type {(node: Device, box: Box) => Box[] | undefined}
 */
function hostBoxes(node, box) {
	if (box.width < SMALLEST_HOST || box.width * box.height < node.hosts.length * SMALLEST_HOST ** 2) return undefined;
	const { pitch, columns } = fitCells(node.hosts.length, box.width, box.height, LARGEST_HOST);
	const left = box.x + (box.width - columns * pitch) / 2 + pitch * 0.1, size = pitch * 0.8;
	return node.hosts.map((_, index) => ({
		x: left + (index % columns) * pitch, y: box.y + Math.floor(index / columns) * pitch, width: size, height: size,
	}));
}

export class Scene {
	/**
	 * @param {import("./layout.js").Layout} layout
	 * @param {import("./layout.js").Camera} camera
	 */
	constructor(layout, camera) {
		this.layout = layout;
		this.camera = camera;
		this.arrangement = layout.arrange(camera);
		/** @type {Mark[]} */
		this.marks = [];
		/** @type {Wire[]} */
		this.wires = [];
		/**
		 * From each switch to its hosts.
		 * @type {Wire[]}
		 */
		this.stems = [];
		for (const [node, spot] of this.arrangement.spots) this.addSwitch(node, spot);
		this.addBundles();
	}

	/** @type {(box: Box, margin?: number) => boolean} */
	shows({ x, y, width, height }, margin = 0) {
		return x + width > -margin && x < this.camera.width + margin && y + height > -margin && y < this.camera.height + margin;
	}

	/** @type {(node: Device, spot: Spot) => void} */
	addSwitch(node, { x, y, size, pitch, hosts }) {
		const mark = { x: x - size / 2, y: y - size / 2, width: size, height: size, node, heat: node.heat };
		if (!this.shows(mark, pitch)) return;
		this.marks.push(mark);
		if (!node.hosts.length || !hosts.width) return;
		const boxes = pitch ? hostBoxes(node, hosts) : undefined;
		if (boxes) boxes.forEach((box, index) => this.marks.push({ ...box, node: node.hosts[index].b, heat: node.hosts[index].heat }));
		else this.marks.push({ x: hosts.x, y: hosts.y, width: hosts.width, height: hosts.height, node, heat: node.hostHeat, grouped: true });
		if (pitch && hosts.x < x) this.stems.push({ points: [x, y, x, y, x, hosts.y - 3, x, hosts.y - 3], heat: node.hostHeat });
	}

	/** Cables are drawn one by one between open blocks in view, the nearest first, while there are few enough. */
	addBundles() {
		const { bundles, tiered } = this.layout;
		const sliced = !tiered && this.arrangement.frames.length > 1;
		const touching = bundles.filter(({ from, to }) => this.shows(from.box) || this.shows(to.box));
		const near = (/** @type {import("./layout.js").Bundle} */ { from, to }) => from === to || (tiered && from.box.x === to.box.x);
		for (const group of [touching.filter(near), touching.filter((bundle) => !near(bundle))]) {
			const open = group.filter(({ from, to }) => from.open && to.open && (touching.length < 200 || (this.shows(from.box) && this.shows(to.box))));
			const single = open.reduce((sum, { cables }) => sum + cables.length, this.wires.length) <= MOST_CABLES * (tiered ? 1 : 4);
			const opened = new Set(single ? open : []), stride = Math.ceil(group.length / MOST_BUNDLES);
			group.forEach((bundle, index) => {
				const { from, to, cables } = bundle;
				if (opened.has(bundle)) for (const cable of cables) this.wires.push({ ...this.wire(cable), weight: sliced ? (from === to ? 2.5 : 0.3) : 1 });
				else if (from !== to && index % stride === 0) this.wires.push(this.band(bundle));
			});
		}
	}

	/** @type {(point: Point) => object} */
	rowOf({ y }) {
		const [hosts, ...tiers] = this.arrangement.rows;
		return y >= this.arrangement.hostsY ? hosts : tiers.reduce((best, row) => (Math.abs(row.y - y) < Math.abs(best.y - y) ? row : best));
	}

	/** @type {(a: Point, b: Point) => number[]} */
	curve(a, b) {
		const dx = b.x - a.x, dy = b.y - a.y;
		if (!this.layout.tiered) {
			const bow = Math.hypot(dx, dy) > 1.1 * this.layout.pitch(this.camera) ? 0.09 : 0;
			return [a.x, a.y, a.x + dx / 3 + dy * bow, a.y + dy / 3 - dx * bow, b.x - dx / 3 + dy * bow, b.y - dy / 3 - dx * bow, b.x, b.y];
		}
		if (this.rowOf(a) !== this.rowOf(b)) return [a.x, a.y, a.x, a.y + dy / 2, b.x, b.y - dy / 2, b.x, b.y];
		const lift = Math.min(this.camera.height * 0.42, 20 + Math.abs(dx) * 0.3);
		return [a.x, a.y, a.x, a.y - lift, b.x, b.y - lift, b.x, b.y];
	}

	/**
	 * From edge to edge. Within a pod it is as wide as a good part of the pod.
	 * @type {(bundle: import("./layout.js").Bundle) => Wire}
	 */
	band({ from, to, heat }) {
		const a = centre(from.box), b = centre(to.box), { tiered } = this.layout;
		if (tiered) {
			a.y += (from.box.height / 2) * (Math.sign(b.y - a.y) || -1);
			b.y += (to.box.height / 2) * (Math.sign(centre(from.box).y - b.y) || -1);
		}
		return { points: this.curve(a, b), heat, width: tiered && a.x === b.x ? from.box.width * 0.6 : undefined };
	}

	/** @type {(cable: Cable) => Wire} */
	wire(cable) {
		const [a, b] = [cable.a, cable.b].map((node) => this.pointOf(node, cable));
		return { points: a && b ? this.curve(a, b) : [], heat: cable.heat, cable };
	}

	/**
	 * A host with several cables is shown under each of its switches.
	 * @type {(node: Device, cable?: Cable) => Point | undefined}
	 */
	pointOf(node, cable = node.ports.find(Boolean)) {
		const own = this.arrangement.spots.get(node), spot = cable && this.arrangement.spots.get(cable.a);
		if (own || isSwitch(node) || !spot) return own;
		const box = spot.pitch ? hostBoxes(cable.a, spot.hosts)?.[cable.a.hosts.indexOf(cable)] : undefined;
		return box ? centre(box) : spot.hosts.width && node.type !== "aggregation" ? centre(spot.hosts) : spot;
	}

	/** @type {(point: Point) => Mark | undefined} */
	markAt({ x, y }) {
		const within = (/** @type {number} */ slack) => this.marks.find((mark) =>
			x >= mark.x - slack && x <= mark.x + mark.width + slack && y >= mark.y - slack && y <= mark.y + mark.height + slack);
		return within(0) ?? within(2);
	}
}

/**
 * The nearest cable within a few pixels.
 * @type {(wires: Wire[], point: Point) => Cable | undefined}
 */
export function cableAt(wires, { x, y }) {
	const STEPS = 12;
	let nearest, least = 4;
	for (const { points: p, cable } of wires) {
		for (let step = 1, fromX = p[0], fromY = p[1]; cable && step <= STEPS; step++) {
			const t = step / STEPS, u = 1 - t;
			const dx = u * u * u * p[0] + 3 * u * u * t * p[2] + 3 * u * t * t * p[4] + t * t * t * p[6] - fromX;
			const dy = u * u * u * p[1] + 3 * u * u * t * p[3] + 3 * u * t * t * p[5] + t * t * t * p[7] - fromY;
			const along = Math.max(0, Math.min(1, ((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy)));
			const distance = Math.hypot(fromX + along * dx - x, fromY + along * dy - y);
			if (distance < least) [nearest, least] = [cable, distance];
			fromX += dx;
			fromY += dy;
		}
	}
	return nearest;
}
