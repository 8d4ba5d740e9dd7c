// Addresses are relative, so that the page also works under a proxy's prefix.

import { pause } from "./dom.js";

const KEY = "facevet.key";

export class Refused extends Error {
  constructor(message, status, retrySeconds) {
    super(message);
    Object.assign(this, { status, retrySeconds });
  }
}

export const rememberKey = (key) => sessionStorage.setItem(KEY, key);
export const hasKey = () => sessionStorage.getItem(KEY) !== null;

async function request(address, options) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Refused("The server can't be reached. Is facevet serve still running?");
  });
  if (response.ok) return response.json();
  // A proxy in between answers in its own words.
  const { error } = await response.json().catch(() => ({}));
  const retrySeconds = Number(response.headers.get("Retry-After"));
  throw new Refused(error ?? `The server answered ${response.status}.`, response.status, retrySeconds);
}

export const fetchInfo = () => request("v1/info");

export function check(file, options, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(options)) body.append(name, value);
  body.append("file", file);
  return request("v1/check", { method: "POST", body, signal });
}

/** As `check`, but waits out a busy server. */
export async function checkPatiently(file, options, signal) {
  for (;;) {
    try {
      return await check(file, options, signal);
    } catch (refusal) {
      if (!refusal.retrySeconds) throw refusal;
      await pause(refusal.retrySeconds);
    }
  }
}
