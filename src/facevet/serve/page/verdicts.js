// Turning results into words, badges and boxes.

import { element } from "./dom.js";

export const TASK_NAMES = { liveness: "Liveness", deepfake: "Face swap" };
const SIGNS = { bona_fide: "✓", attack: "✕", undetermined: "?", error: "!", pending: "…" };
const WORDS = { attack: "Attack", undetermined: "Undetermined", error: "Not checked", pending: "Checking" };
// Passing the swap check alone does not make a face live.
const PASSES = { liveness: "Live", deepfake: "No swap found", all: "Live, no swap found" };

export const tasksOf = (judged) => Object.keys(TASK_NAMES).filter((task) => judged[task]);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The gravest of one face's findings, over the tasks that were run. */
export function gravest(face) {
  const findings = tasksOf(face).map((task) => face[task]);
  const having = (verdict) => findings.find((finding) => finding.verdict === verdict);
  return having("attack") ?? having("undetermined") ?? findings[0];
}

export function badge(verdict, task, text = WORDS[verdict] ?? PASSES[task]) {
  const sign = element("span", { ariaHidden: "true" }, `${SIGNS[verdict]} `);
  const made = element("span", { className: "badge" }, sign, text);
  made.dataset.verdict = verdict;
  return made;
}

export function placeBox(box, [x, y, width, height], picture, label) {
  box.className = "box";
  box.dataset.verdict = label.dataset.verdict;
  box.replaceChildren(label);
  Object.assign(box.style, {
    left: `${(100 * x) / picture.width}%`,
    top: `${(100 * y) / picture.height}%`,
    width: `${(100 * width) / picture.width}%`,
    height: `${(100 * height) / picture.height}%`,
  });
  return box;
}

/** What a pass says nothing about. */
export function unchecked(result) {
  const findings = tasksOf(result).map((task) => result[task]);
  const covered = findings.flatMap((finding) => finding.covers);
  const notRun = Object.keys(TASK_NAMES).filter((task) => !result[task]);
  const kinds = new Set([
    ...notRun.map((task) => TASK_NAMES[task].toLowerCase()),
    ...findings.flatMap((finding) => finding.not_checked),
  ]);
  const left = [...kinds].filter((kind) => !covered.includes(kind));
  return left.length ? `Not checked: ${left.join(", ").replaceAll("_", " ")}.` : "";
}
