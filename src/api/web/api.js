// Requests to the manager. Addresses are relative, so a proxy may serve the page under any path.

/** @typedef {{name: string, node: string, guid: string, port: number, lid: number}} PortReport */
/** @typedef {Record<string, string | number | undefined>} Query */

/** @type {(path: string, query?: Query) => string} */
export function address(path, query = {}) {
	const given = Object.entries(query).filter(([, value]) => value !== undefined);
	const pairs = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
	return `api/v1/${path}${pairs.length ? "?" : ""}${pairs.join("&")}`;
}

/** @type {(url: string, options?: RequestInit) => Promise<any>} */
async function request(url, options) {
	const response = await fetch(url, options);
	const body = await response.json();
	if (!response.ok) throw new Error(body.error);
	return body;
}

/** @type {(path: string, query?: Query, patienceMs?: number) => Promise<any>} */
export const get = (path, query, patienceMs = 120000) =>
	request(address(path, query), { signal: /** @type {any} */ (AbortSignal).timeout(patienceMs) });

/**
 * Resolves to `{error}` where `get` would throw.
 * @type {(path: string, query?: Query) => Promise<any>}
 */
export const ask = (path, query) => get(path, query).catch((error) => ({ error: error.message }));

/** @type {(method: string, path: string, token: string) => Promise<any>} */
export const change = (method, path, token) => request(address(path), { method, headers: { Authorization: `Bearer ${token}` } });

/**
 * Runs `work` again and again while the page is visible, never twice at once, and less often if it is slow.
 * @param {number} periodMs
 * @param {() => Promise<void>} work
 * @returns {() => void} runs it as soon as possible
 */
export function poll(periodMs, work) {
	let timer = 0, running = false, wanted = false;
	async function run() {
		clearTimeout(timer);
		wanted = running;
		if (running || document.hidden) return;
		running = true;
		const began = performance.now();
		try {
			await work();
		} finally {
			running = false;
			timer = setTimeout(run, wanted ? 0 : Math.max(periodMs, 5 * (performance.now() - began)));
		}
	}
	document.addEventListener("visibilitychange", run);
	timer = setTimeout(run);
	return run;
}
