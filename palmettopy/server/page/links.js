// Keeps the state in the URL's fragment, as base64url of deflated JSON. Browsers do not send a fragment to the server.

import { server } from "./api.js";
import { hasText, parseState, state } from "./state.js";
import { commitStep } from "./undo.js";

export const MAX_LINK_LENGTH = 100_000;

const BASE_URL = location.origin + location.pathname;

const pipeThrough = (stream, data) => new Response(new Blob([data]).stream().pipeThrough(stream));

// Resolves to null if the link would be longer than MAX_LINK_LENGTH.
export async function createLink() {
  const options = { compat: server.compat, ...state.options };
  const json = JSON.stringify({ ...state, options, fingerprint: server.fingerprint });
  const bytes = await pipeThrough(new CompressionStream("deflate"), json).bytes();
  const link = `${BASE_URL}#${bytes.toBase64({ alphabet: "base64url", omitPadding: true })}`;
  return link.length > MAX_LINK_LENGTH ? null : link;
}

// A history entry that the page has written has a `history.state`. One that the user has navigated to has none.
export const isIncomingLink = () => Boolean(location.hash) && !history.state;

let latestWrite;

export async function updateAddressBar() {
  const write = Object.values(state.models).some(hasText) ? createLink() : Promise.resolve(null);
  latestWrite = write;
  const url = (await write) ?? BASE_URL;
  if (write === latestWrite && url !== location.href && !isIncomingLink())
    history.replaceState(history.state ?? {}, "", url);
}

// Loads the state in the URL's fragment, and resolves to the fingerprint of the index on which the link was made.
export async function loadLink() {
  const fragment = location.hash.slice(1, MAX_LINK_LENGTH);
  history.replaceState({}, "");
  try {
    const bytes = Uint8Array.fromBase64(fragment, { alphabet: "base64url" });
    const data = await pipeThrough(new DecompressionStream("deflate"), bytes).json();
    const { current, ...linkedState } = parseState(data);
    const assignments = Object.entries(linkedState).map(([key, value]) => [[key], value]);
    commitStep("opening the link", assignments);
    state.current = current;
    return data.fingerprint;
  } catch {
    throw new Error("This link is corrupt, perhaps truncated. Ask for it again.");
  }
}
