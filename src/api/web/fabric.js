// The fabric as the page holds it: up to some 50,000 nodes and 150,000 cables.

/** @typedef {"" | "busy" | "drained" | "warn" | "bad"} Tone */
/** @typedef {{link: string | null, mbps: number, degraded: boolean, state: string}} Kind */
/** @typedef {[port: number, guid: string, lid: number, lmc: number]} End */
/**
 * @typedef {object} Device
 * @property {number} id
 * @property {string} guid
 * @property {string} name
 * @property {string} type
 * @property {number} portCount
 * @property {boolean} present
 * @property {End[]} ends
 * @property {(Cable | undefined)[]} ports by number
 * @property {Cable[]} hosts of a switch: the cables to its hosts
 * @property {number} heat from 0 to 1
 * @property {number} hostHeat that of `hosts`
 */
/**
 * @typedef {object} Cable
 * @property {Device} a a switch, if either end is
 * @property {number} aPort
 * @property {Device} b
 * @property {number} bPort
 * @property {Kind} kind
 * @property {number} load this and the next two are of the worse direction
 * @property {number} waiting
 * @property {number} errors
 * @property {number} heat
 */
/** @typedef {{node: Device, port?: number}} Place */

export const isSwitch = (/** @type {Device} */ node) => node.type === "switch";
export const isTrunk = (/** @type {Cable} */ cable) => isSwitch(cable.b);
export const cablesOf = (/** @type {Device} */ node) => /** @type {Cable[]} */ (node.ports.filter(Boolean));

/**
 * The other end of the cable at a port.
 * @type {(cable: Cable, node: Device, port?: number) => Required<Place>}
 */
export const farEnd = (cable, node, port = cable.aPort) =>
	cable.a === node && cable.aPort === port ? { node: cable.b, port: cable.bPort } : { node: cable.a, port: cable.aPort };

/**
 * As the API and the commands take it.
 * @type {(place: Place) => string}
 */
export const placeText = ({ node, port }) => (port ? `${node.guid}:${port}` : node.guid);

/** @type {(cable: Cable) => Required<Place>} */
export const nearEnd = (cable) => ({ node: cable.a, port: cable.aPort });

/** @type {(kind: Kind) => {tone: Tone, word: string}} */
export function condition({ state, degraded }) {
	if (state === "down" || state === "inactive") return { tone: "bad", word: state };
	if (state === "drained") return { tone: "drained", word: state };
	if (state === "flapping") return { tone: "warn", word: state };
	return degraded ? { tone: "warn", word: "degraded" } : { tone: "", word: state };
}

export class Fabric {
	/**
	 * @param {{nodes: any[][], cables: number[][], kinds: Kind[], digest: string}} map
	 * @param {Fabric} [before] its cables that have gone are kept as down, which also holds the layout still
	 */
	constructor(map, before) {
		this.digest = map.digest;
		/** @type {Device[]} */
		this.nodes = map.nodes.map(([guid, name, type, portCount, present, ...ends], id) => ({
			id, guid, name, type, portCount, present: Boolean(present), ends, ports: [], hosts: [], heat: 0, hostHeat: 0,
		}));
		/**
		 * By the GUID of the node or of any port.
		 * @type {Map<string, Device>}
		 */
		this.byGuid = new Map();
		for (const node of this.nodes) {
			if (!node.present && this.byGuid.has(node.guid)) continue;
			this.byGuid.set(node.guid, node);
			for (const [, guid] of node.ends) this.byGuid.set(guid, node);
		}
		/** @type {Cable[]} */
		this.cables = [];
		for (const [a, aPort, b, bPort, kind] of map.cables) this.connect(this.nodes[a], aPort, this.nodes[b], bPort, map.kinds[kind]);
		if (before) this.remember(before);
		for (const node of this.nodes.filter(isSwitch))
			node.hosts = cablesOf(node).filter((cable) => !isTrunk(cable) && cable.b.type !== "aggregation");
	}

	/** @type {(a: Device, aPort: number, b: Device, bPort: number, kind: Kind) => void} */
	connect(a, aPort, b, bPort, kind) {
		if (isSwitch(b) && !isSwitch(a)) return this.connect(b, bPort, a, aPort, kind);
		const cable = { a, aPort, b, bPort, kind, load: 0, waiting: 0, errors: 0, heat: 0 };
		a.ports[aPort] = b.ports[bPort] = cable;
		this.cables.push(cable);
	}

	/** @param {Fabric} before */
	remember(before) {
		for (const { aPort, bPort, ...old } of before.cables) {
			const a = this.byGuid.get(old.a.guid), b = this.byGuid.get(old.b.guid);
			if (a && b && !a.ports[aPort] && !b.ports[bPort]) this.connect(a, aPort, b, bPort, { ...old.kind, state: "down" });
		}
	}

	/** @type {(report?: {guid: string, port: number} | null) => Place | undefined} */
	place(report) {
		const node = report && this.byGuid.get(report.guid);
		return node ? { node, port: report.port || undefined } : undefined;
	}

	/** @type {(report?: {guid: string, port: number} | null) => Cable | undefined} */
	cable(report) {
		return report ? this.byGuid.get(report.guid)?.ports[report.port] : undefined;
	}

	/** @param {[string, number, number, number, number][]} ports */
	takeLoad(ports) {
		for (const cable of this.cables) cable.load = cable.waiting = cable.errors = 0;
		for (const [guid, port, load, waiting, errors] of ports) {
			const cable = this.byGuid.get(guid)?.ports[port];
			if (!cable || cable.kind.state === "down") continue;
			cable.load = Math.max(cable.load, load);
			cable.waiting = Math.max(cable.waiting, waiting);
			cable.errors = Math.max(cable.errors, errors);
		}
	}
}
