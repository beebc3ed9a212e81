// The theme's colours, for the canvas and the meters.

export const SHADES = 17;
const STOPS = 5;

/** Which of the shades stands for a heat. Anything above nothing is told from nothing. */
export const shadeOf = (/** @type {number} */ heat) => (heat < 0.005 ? 0 : Math.max(1, Math.round(Math.min(heat, 1) * (SHADES - 1))));

/**
 * As CSS, so that it follows the theme.
 * @param {number} heat
 */
export function heatColour(heat) {
	const at = Math.min(heat, 1) * (STOPS - 1), low = Math.min(Math.floor(at), STOPS - 2);
	return `color-mix(in srgb, var(--heat-${low}), var(--heat-${low + 1}) ${Math.round((at - low) * 100)}%)`;
}

/** @typedef {ReturnType<typeof readPalette>} Palette */
export function readPalette() {
	const style = getComputedStyle(document.body);
	const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
	const shades = Array.from({ length: SHADES }, (_, shade) =>
		heatColour(shade / (SHADES - 1)).replace(/var\(--([\w-]+)\)/g, (_match, name) => colour(name)));
	const names = ["card", "well", "line", "text", "quiet", "accent", "bad", "warn", "drained"];
	return { shades, font: style.fontFamily, named: Object.fromEntries(names.map((name) => [name, colour(name)])) };
}
