// Pulling and plugging simulated cables. Only `weft demo` has these routes, and only the address that it prints has the token.
import { ask, change } from "./api.js";
import { byId, html, refill } from "./dom.js";
import { isTrunk, nearEnd, placeText } from "./fabric.js";
import { capital } from "./format.js";
import { announce, hrefWith, on, state, viewed } from "./state.js";
import { bothEnds, notice, quiet, row } from "./widgets.js";

/**
 * Undefined unless this is the demo.
 * @type {string[] | undefined}
 */
let pulled;
let failure = "";

/** @type {(method: string, port: string) => Promise<void>} */
async function act(method, port) {
	failure = await change(method, `demo/unplugged/${port}`, sessionStorage.token).then(() => "", (error) => capital(error.message));
	await refresh();
}

async function refresh() {
	pulled = (await ask("demo")).unplugged;
	render();
	announce("problems");
}

function pullBusiest() {
	const working = state.fabric?.cables.filter((cable) => isTrunk(cable) && cable.kind.state === "active") ?? [];
	if (working.length) act("PUT", placeText(nearEnd(working.reduce((best, cable) => (cable.load > best.load ? cable : best)))));
}

/** @type {(title: string, method: string, port: string) => HTMLElement} */
const button = (title, method, port) => html("button", { type: "button", "data-port": port, click: () => act(method, port) }, title);

/** @type {(place: import("./fabric.js").Place) => import("./dom.js").Child} */
export const pullButton = (place) => pulled && button("Pull cable", "PUT", placeText(place));

function render() {
	if (!pulled) return;
	const rows = pulled.map((text) => {
		const [guid, port] = text.split(":"), place = state.fabric?.place({ guid, port: Number(port) });
		return row(place ? bothEnds(place) : text, button("Plug back", "DELETE", text));
	});
	refill(byId("demo"), notice("busy", "This fabric is simulated",
		row(quiet("Watch it repair itself."), html("button", { type: "button", class: "primary", click: pullBusiest }, "Pull a busy cable")),
		...rows, failure && html("p", { role: "alert" }, failure)));
}

export function startDemo() {
	const { token } = viewed();
	if (token) {
		sessionStorage.token = token;
		history.replaceState(null, "", hrefWith({ token: "" }));
	}
	if (sessionStorage.token) on(["fabric"], refresh);
}
