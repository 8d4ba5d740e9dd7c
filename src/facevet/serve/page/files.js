// Checking the files that are chosen, dropped or pasted.

import { checkPatiently } from "./api.js";
import { byId, element } from "./dom.js";
import { TASK_NAMES, badge, gravest, placeBox, tasksOf, unchecked } from "./verdicts.js";

export function acceptFiles(info, chosenTask) {
  // As on the server, a video does not hold up the photos.
  const queues = { photo: Promise.resolve(), video: Promise.resolve() };
  let listing = new AbortController();

  function add(files) {
    const task = chosenTask();
    const { signal } = listing;
    const cards = [...files].map((file) => {
      const card = element("li", { className: "result" }, findings(file, badge("pending")));
      const kind = file.type.startsWith("video/") ? "video" : "photo";
      queues[kind] = queues[kind].then(async () => {
        card.replaceChildren(...(await examine(file, task, info, signal)));
      });
      return card;
    });
    byId("results").prepend(...cards);
    byId("clear").hidden = !byId("results").children.length;
    cards[0]?.scrollIntoView({ block: "nearest" });
  }

  byId("file-limit").textContent = `Up to ${info.max_upload_mb} MB each`;
  byId("picker").onchange = ({ target }) => {
    add(target.files);
    target.value = "";
  };
  byId("clear").onclick = () => {
    listing.abort();
    listing = new AbortController();
    for (const shown of byId("results").querySelectorAll("[src]")) URL.revokeObjectURL(shown.src);
    byId("results").replaceChildren();
    byId("clear").hidden = true;
    byId("picker").focus();
  };
  document.onpaste = (event) => add(event.clipboardData.files);
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") add(event.dataTransfer.files);
  };
}

async function examine(file, task, info, signal) {
  try {
    if (file.size > info.max_upload_mb * 1e6) {
      throw new Error(`It is larger than this server's limit of ${info.max_upload_mb} MB.`);
    }
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("It can't be opened. If it is a folder, drop the files that are in it.");
    });
    const result = await checkPatiently(file, task, signal);
    const scope = element("p", { className: "quiet" }, unchecked(result));
    const lines = [...describe(result, info.reasons), ...listFaces(result.faces, task, info.reasons)];
    return [preview(file, result, task), findings(file, badge(result.verdict, task), ...lines, scope)];
  } catch (refusal) {
    return [findings(file, badge("error"), element("p", {}, refusal.message.replace(`${file.name}: `, "")))];
  }
}

const findings = (file, ...parts) =>
  element("div", { className: "findings" }, element("h3", {}, file.name), ...parts);

function describe(result, reasons) {
  return tasksOf(result).map((task) => {
    const { score, reason, hint, flagged, accept_below, reject_from } = result[task];
    const rule = score >= reject_from ? `attack from ${reject_from.toFixed(2)}` : `passes below ${accept_below.toFixed(2)}`;
    const stretches = flagged.map(([start, end]) => `${start.toFixed(1)} to ${end.toFixed(1)} s`);
    const clauses = [
      score !== null && `score ${score.toFixed(2)} (${rule})`,
      reason && reasons[reason],
      hint,
      stretches.length && `suspect from ${stretches.join(", ")}`,
    ];
    return element("p", {}, `${TASK_NAMES[task]}: ${clauses.filter(Boolean).join("; ")}.`);
  });
}

function listFaces(faces, task, reasons) {
  if (faces.length < 2) return [];
  return faces.map((face, place) => {
    const { verdict, reason } = gravest(face);
    const note = face.counts ? (reasons[reason] ?? "") : "a bystander, not counted";
    return element("p", { className: "quiet" }, `Face ${place + 1} `, badge(verdict, task), ` ${note}`);
  });
}

function preview(file, { media, faces }, task) {
  const src = URL.createObjectURL(file);
  const frame = element("div", { className: "framed" });
  // The server reads formats that browsers can't show.
  const onerror = () => {
    URL.revokeObjectURL(src);
    frame.remove();
  };
  if (media.kind === "video" && !file.type.startsWith("image/")) {
    frame.append(element("video", { src, onerror, controls: true, muted: true, preload: "metadata" }));
    return frame;
  }
  const box = (face, place) => {
    const label = badge(gravest(face).verdict, task, faces.length > 1 ? String(place + 1) : "");
    return placeBox(element("div"), face.box, media, label);
  };
  frame.append(element("img", { src, onerror, alt: "" }), ...faces.map(box));
  return frame;
}
