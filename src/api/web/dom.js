// Makes elements. Strings become text nodes and nothing is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes a function listens for the event of that name
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === "function") element.addEventListener(name, value);
		else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
	}
	for (const child of children) if (child) element.append(child);
	return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
	furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const inputById = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Replaces only the children that differ, so that live figures do not take away the focus or a selection.
 * @param {Element} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
	const focus = parent.contains(document.activeElement) ? document.activeElement : null;
	const fresh = [...html("div", {}, ...children).childNodes];
	const old = [...parent.childNodes];
	fresh.forEach((child, index) => {
		if (!old[index]) parent.append(child);
		else if (!old[index].isEqualNode(child)) old[index].replaceWith(child);
	});
	for (const child of old.slice(fresh.length)) child.remove();
	if (!focus || focus.isConnected) return;
	const twin = [...parent.querySelectorAll(focus.tagName)].find((each) => each.isEqualNode(focus));
	/** @type {HTMLElement | null} */ (twin ?? parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}
