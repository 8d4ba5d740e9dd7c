// Showing messages, badges and boxes. The verdicts and their sentences are the server's.

const SIGNS = { bona_fide: "✓", partial: "✓", attack: "✕", undetermined: "?", error: "!", pending: "…" };
const WORDS = { attack: "Attack", undetermined: "Undetermined", error: "Not checked", pending: "Checking" };

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows a message, or hides its place if there is none. */
export function tell(place, message) {
  // A screen reader announces every change, even one to the same words.
  if (place.textContent !== message) place.textContent = message;
  place.hidden = !message;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** What to show of a file or a face. A pass is green only if every check has cleared it. */
export function reading(judged, tasks) {
  const { verdict, summary } = judged;
  const findings = tasks.map(({ name }) => judged[name]);
  const cleared = findings.every((finding) => finding?.verdict === "bona_fide");
  const hint = verdict === "undetermined" && findings.find((finding) => finding?.verdict === verdict)?.hint;
  return { verdict, summary, partial: !cleared, hint: hint || "" };
}

export function badge({ verdict, summary, partial }, text = WORDS[verdict] ?? summary.replace(/\.$/, "")) {
  const tone = verdict === "bona_fide" && partial ? "partial" : verdict;
  const sign = element("span", { ariaHidden: "true" }, `${SIGNS[tone]} `);
  const made = element("span", { className: "badge" }, sign, text);
  made.dataset.verdict = tone;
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

export const unchecked = ({ not_checked: kinds }) =>
  kinds.length ? `Not checked: ${kinds.join(", ").replaceAll("_", " ")}.` : "";
