// Figures as an operator would say them.

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en");
const times = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const days = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

export const count = (/** @type {number} */ value) => whole.format(value);
export const percent = (/** @type {number} */ share) => `${Math.round(share * 100)}%`;
export const clock = (/** @type {number} */ unixMs) => times.format(unixMs);
export const dayAndTime = (/** @type {number} */ unixMs) => days.format(unixMs);
export const capital = (/** @type {string} */ text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(value: number, one: string, many?: string) => string} */
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** @type {(value: number, unit: string) => string} */
export function scaled(value, unit) {
	const power = value < 999.5 ? 0 : Math.min(5, Math.floor(Math.log10(value / 0.9995) / 3));
	return `${digits.format(value / 1000 ** power)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
	/** @type {[number, string][]} */
	const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
	const [size, unit] = units.find(([least]) => seconds >= least) ?? [0.001, "ms"];
	return `${digits.format(seconds / size)} ${unit}`;
}

/** Without the GUIDs and quotes that a log needs. */
export const brief = (/** @type {string} */ text) =>
	text.replace(/"([^"]*)"( port \d+)? \(0x[\da-f]{16}\)/g, (_, name, port = "") => shortName(name) + port);

/** A managed switch calls itself "MF0;NAME:MODEL/U1". */
export const shortName = (/** @type {string} */ name) => /^MF0;([^:]+):/.exec(name)?.[1] ?? name;
