// Starts the parts of the page, and holds what belongs to none: the tabs, the theme and the keys.
import { startDemo } from "./demo.js";
import { byId, html, inputById, refill } from "./dom.js";
import { startFeed } from "./feed.js";
import { capital } from "./format.js";
import { startHealth } from "./health.js";
import { startInspect } from "./inspect.js";
import { startMapInput } from "./map-input.js";
import { FabricMap } from "./map.js";
import { startOutline } from "./outline.js";
import { startPath } from "./path.js";
import { offerPlaces } from "./search.js";
import { announce, currentView, hrefOf, hrefWith, on, VIEWS } from "./state.js";
import { startSummary } from "./summary.js";
import { startTimeline } from "./timeline.js";

function showTabs() {
	refill(byId("tabs"), ...VIEWS.map((view) => html("a", { href: hrefWith({ view }), "aria-current": view === currentView() && "page" }, capital(view))));
	const focus = document.activeElement;
	for (const view of VIEWS) byId(`view-${view}`).hidden = view !== currentView();
	if (focus?.closest("[hidden]")) byId("panel").focus();
}

function startTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)"), { dataset } = document.documentElement;
	const other = () => (dataset.theme === "dark" ? "light" : "dark");
	function apply() {
		dataset.theme = localStorage.theme ?? (system.matches ? "dark" : "light");
		byId("theme").textContent = capital(other());
		announce("theme");
	}
	system.addEventListener("change", apply);
	byId("theme").addEventListener("click", () => {
		localStorage.theme = other();
		apply();
	});
	apply();
}

function startKeys() {
	const help = /** @type {HTMLDialogElement} */ (byId("keys")), search = inputById("search");
	byId("show-keys").addEventListener("click", () => help.showModal());
	addEventListener("keydown", (event) => {
		const typing = /** @type {Element} */ (event.target).matches("input:not([type=radio], [type=checkbox])");
		if (typing || help.open || event.ctrlKey || event.metaKey || event.altKey) return;
		if (event.key === "/") search.focus();
		else if (event.key === "?") help.showModal();
		else if (event.key === "Escape") location.hash = hrefWith({ view: "" });
		else return;
		event.preventDefault();
	});
	offerPlaces(search, (place) => {
		search.value = "";
		location.hash = hrefOf(place);
		byId("panel").focus();
	});
}

startDemo();
startTheme();
startKeys();
on(["view"], showTabs);
showTabs();
startMapInput(new FabricMap());
for (const start of [startSummary, startHealth, startInspect, startPath, startOutline, startTimeline, startFeed]) start();
