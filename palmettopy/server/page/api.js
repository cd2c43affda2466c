// The HTTP client. The message of every error that it throws is suitable for display.

const HEALTH_CHECK_INTERVAL_MS = 2000;
const HEALTH_CHECK_TIMEOUT_MS = 8000;

// The response of /health, and that of /api/guide as `guide`. It is empty until `fetchServerInfo` has succeeded.
export const server = {};

export async function fetchServerInfo() {
  const [health, guide] = await Promise.all([fetchJson("health"), fetchJson("api/guide")]);
  Object.assign(server, health, { guide });
}

// Sends a GET, or a POST if there is a `body`: a file as it is, and anything else as JSON.
export async function fetchText(route, body, signal) {
  const content = body instanceof Blob ? body : new Blob([JSON.stringify(body)], { type: "application/json" });
  const watchdog = startWatchdog();
  let response, text;
  try {
    const combinedSignal = AbortSignal.any([watchdog.signal, signal].filter(Boolean));
    response = await fetch(route, { ...(body && { method: "POST", body: content }), signal: combinedSignal });
    text = await response.text();
  } catch {
    const reason = watchdog.signal.aborted ? "has stopped responding, so the request timed out" : "does not respond";
    throw new Error(`The server ${reason}. Is palmetto serve still running?`);
  } finally {
    watchdog.abort();
  }
  if (response.ok) return text;
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Error((isJson && JSON.parse(text).detail) || `The server responded with status ${response.status}.`);
}

export const fetchJson = async (route, body, signal) => JSON.parse(await fetchText(route, body, signal));

// Scoring can take minutes, so a request has no fixed timeout. The returned controller aborts when a concurrent health
// check times out.
function startWatchdog() {
  const controller = new AbortController();
  async function checkHealth() {
    if (controller.signal.aborted) return;
    const timer = setTimeout(() => controller.abort(), HEALTH_CHECK_TIMEOUT_MS);
    await fetch("health", { method: "HEAD", signal: controller.signal }).catch(() => {});
    clearTimeout(timer);
    setTimeout(checkHealth, HEALTH_CHECK_INTERVAL_MS);
  }
  setTimeout(checkHealth, HEALTH_CHECK_INTERVAL_MS);
  return controller;
}
