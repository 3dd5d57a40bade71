// Calls to the server that this page came from. docs/page.md lists the paths.

// Unlike a cookie, the browser never sends this of its own accord, so no other site can use it.
const TOKEN_KEY = "gemel-token";
const UNAUTHORIZED = 401;

export class NeedsToken extends Error {}

export function setToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

async function call(method, path, query, body) {
  const headers = hasToken()
    ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` }
    : {};
  const request = { method, body, headers };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, request).catch(() => {
    throw new Error("The server does not answer. Has gemel serve been stopped?");
  });
  const reply = await response.json();
  if (response.status === UNAUTHORIZED) throw new NeedsToken(reply.error);
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

export const get = (path, query = {}) => call("GET", path, query);

export const post = (path, query = {}, body = "") => call("POST", path, query, body);

/** Takes the words that `gemel ctl` would. */
export const control = (...words) => post(`/${words.map(encodeURIComponent).join("/")}`);
