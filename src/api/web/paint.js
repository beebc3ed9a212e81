// Paints a scene. Shapes of one shade go in one path, since a canvas is slow to change its pen.
import { shortName } from "./format.js";
import { groupBy } from "./graph.js";
import { shadeOf } from "./palette.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./scene.js").Wire} Wire */
/** @typedef {import("./palette.js").Palette} Palette */
/** @typedef {CanvasRenderingContext2D} Pen */
/**
 * What is drawn over the fabric.
 * @typedef {object} Overlay
 * @property {Wire[]} wires picked out from the rest, which fades
 * @property {boolean} traced the wires are a path
 * @property {import("./fabric.js").Device[]} named
 * @property {{tone: string, wire?: Wire, point?: import("./scene.js").Point}[]} troubles
 */

const NAMED_PITCH = 58;

/** @type {(pen: Pen, wires: Wire[], colour: string, width: number) => void} */
function stroke(pen, wires, colour, width) {
	pen.strokeStyle = colour;
	pen.lineWidth = width;
	pen.beginPath();
	for (const { points: p } of wires) {
		pen.moveTo(p[0], p[1]);
		pen.bezierCurveTo(p[2], p[3], p[4], p[5], p[6], p[7]);
	}
	pen.stroke();
}

/**
 * The hottest last, so that they lie on top.
 * @template {{heat: number}} T
 * @param {T[]} shapes
 */
const byShade = (shapes) => [...groupBy(shapes, ({ heat }) => shadeOf(heat))].sort(([cool], [hot]) => cool - hot);

/** @type {(pen: Pen, boxes: import("./layout.js").Box[], colour: string, most: number) => void} */
function fill(pen, boxes, colour, most) {
	pen.fillStyle = colour;
	for (const { x, y, width, height } of boxes) {
		if (width < 7) {
			pen.fillRect(x, y, width, height);
			continue;
		}
		pen.beginPath();
		/** @type {any} */ (pen).roundRect(x, y, width, height, Math.min(most, width / 4));
		pen.fill();
	}
}

/**
 * Shortens it from the front, since names differ at the end.
 * @type {(pen: Pen, text: string, room: number) => string}
 */
function fitted(pen, text, room) {
	const width = pen.measureText(text).width;
	return width <= room ? text : `…${text.slice(Math.ceil(text.length * (1 - room / width)) + 2)}`;
}

/** @type {(pen: Pen, scene: Scene, palette: Palette, fade: number) => void} */
function paintWires(pen, scene, palette, fade) {
	const crowding = Math.max(0.13, Math.min(0.75, 9 / Math.sqrt(scene.wires.length)));
	for (const [weight, thin] of groupBy(scene.wires.filter(({ width }) => !width), (wire) => wire.weight ?? 1)) {
		pen.globalAlpha = fade * Math.min(0.8, crowding * weight);
		for (const [shade, wires] of byShade(thin)) stroke(pen, wires, palette.shades[shade], scene.wires.length < 150 ? 1.5 : 1 / devicePixelRatio);
	}
	pen.globalAlpha = 0.3 * fade;
	for (const wire of scene.wires) if (wire.width) stroke(pen, [wire], palette.shades[shadeOf(wire.heat)], wire.width);
	for (const [shade, wires] of byShade(scene.stems)) stroke(pen, wires, palette.shades[shade], 2);
	pen.globalAlpha = 1;
}

/** @type {(pen: Pen, scene: Scene, palette: Palette) => void} */
function paintWords(pen, { arrangement, camera }, { named }) {
	pen.textAlign = "center";
	pen.fillStyle = named.quiet;
	for (const { text, x, y, room } of arrangement.captions) if (pen.measureText(text).width <= room) pen.fillText(text, x, y);
	pen.strokeStyle = named.card;
	pen.lineWidth = 4;
	for (const [node, { x, y, size, pitch }] of arrangement.spots) {
		if (pitch < NAMED_PITCH || x < -pitch || x > camera.width + pitch || y < 0 || y > camera.height + pitch) continue;
		const text = fitted(pen, shortName(node.name), pitch - 6);
		pen.strokeText(text, x, y - size / 2 - 13);
		pen.fillText(text, x, y - size / 2 - 13);
	}
}

/** @type {(pen: Pen, scene: Scene, palette: Palette) => void} */
function paintGutter(pen, { arrangement, camera, layout }, { named }) {
	fill(pen, [{ x: 0, y: 0, width: layout.gutter, height: camera.height }], named.card, 0);
	pen.textAlign = "left";
	pen.fillStyle = named.quiet;
	for (const { text, y } of arrangement.rows) pen.fillText(text, 16, y);
}

/**
 * Trouble differs in shape as well as in colour.
 * @type {(pen: Pen, overlay: Overlay, palette: Palette) => void}
 */
function paintTroubles(pen, { troubles }, { named }) {
	for (const { tone, wire, point } of [...troubles].reverse()) {
		pen.setLineDash(tone === "drained" ? [2, 3] : [6, 4]);
		if (wire) stroke(pen, [wire], named[tone], troubles.length > 20 ? 1 : 2);
		if (tone !== "drained") pen.setLineDash([]);
		if (!point) continue;
		pen.beginPath();
		pen.arc(point.x, point.y, 4.5, 0, 2 * Math.PI);
		pen.fillStyle = tone === "bad" ? named.bad : named.card;
		pen.strokeStyle = named[tone];
		pen.lineWidth = 2;
		pen.fill();
		pen.stroke();
	}
	pen.setLineDash([]);
}

/** @type {(pen: Pen, scene: Scene, overlay: Overlay, palette: Palette) => void} */
function paintNames(pen, scene, overlay, { named }) {
	/** @type {import("./layout.js").Box[]} */
	const taken = [];
	pen.textAlign = "center";
	for (const node of overlay.named) {
		const point = scene.pointOf(node);
		if (!point || !scene.shows({ ...point, width: 0, height: 0 })) continue;
		const radius = (scene.arrangement.spots.get(node)?.size ?? 8) * 0.72 + 3;
		pen.beginPath();
		pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
		pen.strokeStyle = named.text;
		pen.lineWidth = 2;
		pen.stroke();
		const text = fitted(pen, shortName(node.name), 200), width = pen.measureText(text).width + 14;
		const x = Math.max(scene.layout.gutter, Math.min(point.x - width / 2, scene.camera.width - width - 2));
		const box = { x, y: point.y - radius - 22, width, height: 19 };
		if (box.y < 0 || taken.some((other) => Math.abs(other.y - box.y) < 20 && other.x < x + width && x < other.x + other.width))
			box.y = point.y + radius + 3;
		taken.push(box);
		fill(pen, [box], named.text, 5);
		pen.fillStyle = named.card;
		pen.fillText(text, x + width / 2, box.y + 10);
	}
}

/** @type {(pen: Pen, scene: Scene, overlay: Overlay, palette: Palette) => void} */
export function paint(pen, scene, overlay, palette) {
	const { named, shades } = palette;
	const frames = scene.arrangement.frames.filter((box) => scene.shows(box));
	pen.font = `500 11px ${palette.font}`;
	pen.textBaseline = "middle";
	pen.lineJoin = "round";
	fill(pen, [{ x: 0, y: 0, width: scene.camera.width, height: scene.camera.height }], named.card, 0);
	if (!scene.layout.tiered) fill(pen, frames, named.well, 8);
	paintWires(pen, scene, palette, overlay.wires.length ? 0.35 : 1);
	if (scene.layout.tiered) fill(pen, frames, named.well, 6);
	if (!overlay.traced)
		for (const [shade, wires] of byShade(overlay.wires)) stroke(pen, wires, shades[shade], overlay.wires.length > 1 ? 1.6 : 3.5);
	for (const [shade, marks] of byShade(scene.marks)) fill(pen, marks, shades[shade], 5);
	paintWords(pen, scene, palette);
	if (overlay.traced) {
		stroke(pen, overlay.wires, named.card, 6);
		stroke(pen, overlay.wires, named.text, 2.5);
	}
	paintTroubles(pen, overlay, palette);
	paintGutter(pen, scene, palette);
	paintNames(pen, scene, overlay, palette);
}
