// Requests to the server, and the page's copy of the server's state.

export class Stopped extends Error {}

/** What the server shows, by key: "job", "sources", "song/ID", "result/N" and so on. */
export const state = new Map();

let revision = 0;

export async function call(method, path, body, signal) {
  let response;
  try {
    response = await fetch(`/api${path}`, { method, body: body && JSON.stringify(body), signal });
  } catch (error) {
    throw signal?.aborted ? error : new Stopped("chartkit has stopped");
  }
  if (response.status === 403) throw new Stopped("chartkit was started again, at a new address");
  const answer = await response.json().catch(() => ({ error: `chartkit has a fault (${response.status})` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Fetch what has changed. Returns whether anything had. */
export async function fetchChanges() {
  const answer = await call("GET", `/state/${revision}`);
  if (answer.revision <= revision) return false;
  revision = answer.revision;
  for (const [key, value] of Object.entries(answer.changes)) {
    if (value === null) state.delete(key);
    else state.set(key, value);
  }
  return true;
}

/** The values whose keys start with `prefix`, in the server's order. */
export function listed(prefix) {
  const values = [...state].filter(([key]) => key.startsWith(prefix)).map(([, value]) => value);
  return values.sort((first, second) => first.order - second.order);
}

/** Ask for a change. The page then shows its effect, or why it was refused. */
export async function act(method, path, body) {
  let error = null;
  try {
    await call(method, path, body);
  } catch (caught) {
    error = caught;
  }
  document.dispatchEvent(new CustomEvent("acted", { detail: error }));
}
