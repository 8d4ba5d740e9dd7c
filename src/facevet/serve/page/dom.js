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

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));
