// Finds nodes by name, GUID or LID, and offers them under a field.
import { html, refill } from "./dom.js";
import { state } from "./state.js";
import { describe } from "./widgets.js";

/** @typedef {import("./fabric.js").Place} Place */

const MOST_OFFERED = 8;

/**
 * The best first: a LID or a whole GUID or name, then a name's beginning, then any part.
 * @type {(text: string) => Place[]}
 */
function find(text) {
	const whole = text.trim().toLowerCase(), [, before, number] = /^(.+):(\d{1,3})$/.exec(whole) ?? [];
	const found = match(whole);
	if (found.length || !before) return found;
	return match(before).filter(({ node }) => Number(number) <= node.portCount).map(({ node }) => ({ node, port: Number(number) }));
}

/** @type {(query: string) => Place[]} */
function match(query) {
	const lid = Number(/^(?:lid\s*)?(\d+|0x[\da-f]{1,6})$/.exec(query)?.[1]);
	const digits = /^(?:0x|[sh]-)?([\da-f]{4,16})$/.exec(query.replaceAll(":", ""))?.[1];
	const words = query.split(/\s+/);
	/** @type {Place[][]} */
	const ranks = [[], [], []];
	for (const node of query ? state.fabric?.nodes ?? [] : []) {
		const name = node.name.toLowerCase();
		const end = node.ends.find(([, guid, base, lmc]) => (base && lid >= base && lid < base + 2 ** lmc) || (digits && digits.length > 11 && guid.endsWith(digits)));
		if (end || name === query) ranks[0].push({ node, port: (node.ends.length > 1 && end?.[0]) || undefined });
		else if (name.startsWith(query)) ranks[1].push({ node });
		else if (words.every((word) => name.includes(word)) || (digits && [node.guid, ...node.ends.map((each) => each[1])].some((guid) => guid.includes(digits))))
			ranks[2].push({ node });
	}
	return ranks.flatMap((rank) => rank.slice(0, MOST_OFFERED)).slice(0, MOST_OFFERED);
}

/**
 * Makes a field a combobox.
 * @type {(input: HTMLInputElement, choose: (place: Place) => void) => void}
 */
export function offerPlaces(input, choose) {
	const list = html("ul", { id: `${input.id}-offers`, class: "suggestions", role: "listbox", "aria-label": "Nodes" });
	/** @type {Place[]} */
	let places = [];
	let active = 0;

	function show(/** @type {boolean} */ open) {
		list.hidden = !open;
		input.setAttribute("aria-expanded", String(open));
		input.setAttribute("aria-activedescendant", open && places.length ? `${list.id}-${active}` : "");
		refill(list, !places.length && html("li", { class: "quiet", role: "status" }, "Nothing matches"), ...places.map(({ node, port }, index) =>
			html("li", { id: `${list.id}-${index}`, role: "option", "aria-selected": String(index === active), click: () => take(index) },
				html("strong", {}, node.name + (port ? `:${port}` : "")), html("span", { class: "quiet" }, `${describe(node)} · ${node.guid}`))));
	}

	function take(/** @type {number} */ index) {
		show(false);
		choose(places[index]);
	}

	for (const [name, value] of [["role", "combobox"], ["aria-controls", list.id], ["autocomplete", "off"], ["spellcheck", "false"]])
		input.setAttribute(name, value);
	input.after(list);
	show(false);
	list.addEventListener("mousedown", (event) => event.preventDefault());
	input.addEventListener("blur", () => show(false));
	input.addEventListener("input", () => {
		[places, active] = [find(input.value), 0];
		show(Boolean(input.value.trim()));
	});
	input.addEventListener("keydown", (event) => {
		const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
		if (list.hidden) return;
		if (event.key === "Escape") show(false);
		else if (event.key === "Enter" && places.length) take(active);
		else if (step && places.length) {
			active = (active + step + places.length) % places.length;
			show(true);
		} else return;
		event.preventDefault();
	});
}
