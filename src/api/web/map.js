// The map: its camera, and what is picked out on it. It is painted only when something has changed.
import { byId } from "./dom.js";
import { cablesOf, isSwitch, isTrunk } from "./fabric.js";
import { clock } from "./format.js";
import { applyHeat, MEASURES } from "./heat.js";
import { paint } from "./paint.js";
import { readPalette } from "./palette.js";
import { Scene } from "./scene.js";
import { currentView, on, selection, state } from "./state.js";

/** @typedef {import("./fabric.js").Device} Device */
/** @typedef {import("./scene.js").Point} Point */

const WIDEST_PITCH = 150, MOST_TROUBLES = 300, EDGE = 90;

export class FabricMap {
	constructor() {
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
		this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { alpha: false }));
		this.camera = { zoom: 1, x: 0.5, y: 0.5, width: 1, height: 1 };
		this.palette = readPalette();
		this.measure = MEASURES.load;
		/**
		 * Where the keyboard is.
		 * @type {Device | undefined}
		 */
		this.cursor = undefined;
		/** @type {Scene | undefined} */
		this.lastScene = undefined;
		this.frame = 0;
		new ResizeObserver(() => this.resize()).observe(this.canvas);
		byId("heat").addEventListener("change", ({ target }) => {
			this.measure = MEASURES[/** @type {HTMLInputElement} */ (target).value];
			this.reheat();
		});
		on(["fabric"], () => {
			this.cursor = this.cursor && state.fabric?.byGuid.get(this.cursor.guid);
			byId("shape").textContent = state.layout?.summary ?? "";
		});
		on(["fabric", "load"], () => this.reheat());
		on(["problems", "view", "path"], () => this.repaint());
		on(["view"], () => (currentView() === "path" ? this.fit() : this.reveal(selection()?.node)));
		on(["theme"], () => {
			this.palette = readPalette();
			this.repaint();
		});
	}

	get scene() {
		return (this.lastScene ??= state.layout && new Scene(state.layout, this.camera));
	}

	resize() {
		const { canvas, camera } = this;
		camera.width = canvas.clientWidth;
		camera.height = canvas.clientHeight;
		canvas.width = Math.round(camera.width * devicePixelRatio);
		canvas.height = Math.round(camera.height * devicePixelRatio);
		this.pen.scale(devicePixelRatio, devicePixelRatio);
		this.lastScene = undefined;
		this.paint();
	}

	reheat() {
		const { fabric, layout, sweep } = state, { least, most } = this.measure;
		if (fabric && layout) applyHeat(fabric, layout, this.measure);
		byId("heat-least").textContent = least;
		byId("heat-most").textContent = most;
		byId("heat-note").textContent = sweep ? `A switch shows its worst cable · read at ${clock(sweep.time * 1000)}` : "No counters have been read";
		this.lastScene = undefined;
		this.repaint();
	}

	repaint() {
		this.frame ||= requestAnimationFrame(() => {
			this.frame = 0;
			this.paint();
		});
	}

	paint() {
		const { scene, pen, camera } = this;
		pen.fillStyle = this.palette.named.card;
		if (scene) paint(pen, scene, this.overlay(scene), this.palette);
		else pen.fillRect(0, 0, camera.width, camera.height);
	}

	/** @type {(scene: Scene) => import("./paint.js").Overlay} */
	overlay(scene) {
		const traced = currentView() === "path" && !this.cursor;
		const place = this.cursor ? { node: this.cursor } : currentView() === "inspect" ? selection() : undefined;
		const own = place?.port ? place.node.ports[place.port] : undefined;
		const around = place && !place.port ? cablesOf(place.node).filter((cable) => isTrunk(cable) || !isSwitch(place.node)) : [];
		const picked = traced ? state.path : own ? [own] : around;
		const named = traced || own ? picked.flatMap(({ a, b }) => [a, b]) : place ? [place.node] : [];
		const troubles = state.problems.slice(0, MOST_TROUBLES).filter(({ tone }) => tone !== "busy").flatMap(({ tone, place: at }) => {
			const cable = at?.port ? at.node.ports[at.port] : undefined;
			if (!cable) return at ? { tone, point: scene.pointOf(at.node) } : [];
			const wire = scene.wire(cable), p = wire.points;
			const middle = { x: (p[0] + 3 * p[2] + 3 * p[4] + p[6]) / 8, y: (p[1] + 3 * p[3] + 3 * p[5] + p[7]) / 8 };
			return isTrunk(cable) ? { tone, wire, point: middle } : { tone, point: scene.pointOf(cable.b, cable) };
		});
		return { wires: picked.map((cable) => scene.wire(cable)), traced, named: [...new Set(named)], troubles };
	}

	/**
	 * Moves the fabric by so many pixels.
	 * @type {(dx: number, dy: number) => void}
	 */
	pan(dx, dy) {
		const { camera } = this, half = 0.5 / camera.zoom, span = camera.width - (state.layout?.gutter ?? 0);
		camera.x = Math.max(half, Math.min(1 - half, camera.x - dx / (span * camera.zoom)));
		camera.y = Math.max(half, Math.min(1 - half, camera.y - dy / (camera.height * camera.zoom)));
		this.lastScene = undefined;
		this.repaint();
	}

	/**
	 * @param {number} factor
	 * @param {Point} [about] stays where it is
	 */
	zoom(factor, about) {
		const { camera } = this, { layout } = state;
		if (!layout) return;
		const before = camera.zoom, middle = (camera.width + layout.gutter) / 2;
		camera.zoom = Math.max(1, before * Math.min(factor, WIDEST_PITCH / layout.pitch(camera)));
		const shift = 1 - camera.zoom / before;
		this.pan(((about?.x ?? middle) - middle) * shift, about ? (about.y - camera.height / 2) * shift : 0);
	}

	/** Where the cursor or the selection is, if it is in view. */
	focus() {
		const node = this.cursor ?? (currentView() === "inspect" ? selection()?.node : undefined);
		const point = node && this.scene?.pointOf(node);
		return point && this.scene?.shows({ ...point, width: 0, height: 0 }) ? point : undefined;
	}

	fit() {
		this.zoom(0);
	}

	/**
	 * Brings a node into view, if it is not.
	 * @param {Device | undefined} node
	 */
	reveal(node) {
		const point = node && this.scene?.pointOf(node), { width, height } = this.camera;
		if (point && (point.x < EDGE || point.x > width - 20 || point.y < 0 || point.y > height)) this.pan(width / 2 - point.x, height / 2 - point.y);
	}
}
