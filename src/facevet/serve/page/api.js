// Addresses are relative, so that the page also works under a proxy's prefix.

import { byId, tell } from "./display.js";

const KEY = "facevet.key";
const SECONDS_UNTIL_SLOW = 5;
const SLOW = "The server has not answered yet. A long video takes a while; otherwise, is facevet serve still running?";

const overdue = new Set();

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

/** Gives the answer's JSON. Whenever the server wants another key, it asks for one and goes on. */
export async function request(address, options = {}) {
  const key = sessionStorage.getItem(KEY);
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const timer = setTimeout(() => overdue.add(timer) && tell(byId("server-problem"), SLOW), SECONDS_UNTIL_SLOW * 1000);
  const response = await fetch(address, { ...options, headers }).catch(() => {});
  // A proxy in between answers in its own words.
  const answer = await response?.json().catch(() => {});
  clearTimeout(timer);
  if (overdue.delete(timer) && !overdue.size) tell(byId("server-problem"), "");

  if (!response) throw new Error("The server can't be reached. Is facevet serve still running?");
  if (response.ok) return answer;
  if (response.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await askForKey(key ? "That is not this server's key." : "");
    return request(address, options);
  }
  const retrySeconds = Number(response.headers.get("Retry-After"));
  throw Object.assign(new Error(answer?.error ?? `The server answered ${response.status}.`), { retrySeconds });
}

function askForKey(problem) {
  const dialog = byId("key-dialog");
  byId("key-form").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY, byId("key").value.trim());
    dialog.close();
  };
  tell(byId("key-problem"), problem);
  dialog.showModal();
  byId("key").select();
  return new Promise((resume) => dialog.addEventListener("close", resume, { once: true }));
}

export function check(file, options, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...options, file })) body.append(name, value);
  return request("v1/check", { method: "POST", body, signal });
}

/** As `check`, but waits out a busy server. */
export const checkPatiently = (...asked) =>
  check(...asked).catch(async (refusal) => {
    if (!refusal.retrySeconds) throw refusal;
    await pause(refusal.retrySeconds);
    return checkPatiently(...asked);
  });
