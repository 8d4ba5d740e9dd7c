// Sending the camera's frames, one at a time, and drawing the verdicts over the picture.

import { check } from "./api.js";
import { camera } from "./camera.js";
import { byId, element, pause, tell } from "./dom.js";
import { Steadier } from "./steadying.js";
import { badge, capitalised, placeBox, reading, unchecked } from "./verdicts.js";

const SECONDS_PER_FRAME = 0.125;
const SECONDS_UNTIL_STALE = 3;
// Compression hides the grain of a print or a screen.
const JPEG_QUALITY = 0.95;

const canvas = element("canvas");
const boxes = new WeakMap();
let watch = new AbortController();

export function watchCamera(info, chosenTask) {
  const restart = () => {
    watch.abort();
    watch = new AbortController();
    clear();
    if (camera.stream) run(chosenTask(), info.tasks, watch.signal);
  };
  camera.addEventListener("open", restart);
  camera.addEventListener("close", restart);
  byId("tasks").addEventListener("change", restart);
}

async function run(task, tasks, signal) {
  let steadier = new Steadier();
  while (!signal.aborted) {
    const turn = pause(SECONDS_PER_FRAME);
    // A hidden tab gets no animation frames, so it sends nothing.
    await new Promise(requestAnimationFrame);
    // An old verdict must not stay on a picture that nobody is judging.
    const staleness = setTimeout(clear, SECONDS_UNTIL_STALE * 1000);
    try {
      const result = await check(await snapshot(), { task, camera: true }, signal);
      if (signal.aborted) return;
      const faces = result.faces.filter((face) => face.counts);
      draw(steadier.update(faces.map((face) => ({ ...reading(face, tasks), box: face.box }))), result.media);
      tell(byId("camera-scope"), unchecked(result));
      tell(byId("camera-problem"), "");
    } catch (refusal) {
      if (signal.aborted) return;
      steadier = new Steadier();
      clear();
      tell(byId("camera-problem"), refusal.message);
      await pause(refusal.retrySeconds || 1);
    } finally {
      clearTimeout(staleness);
    }
    await turn;
  }
}

function snapshot() {
  Object.assign(canvas, { width: camera.video.videoWidth, height: camera.video.videoHeight });
  canvas.getContext("2d").drawImage(camera.video, 0, 0);
  return new Promise((done) => canvas.toBlob(done, "image/jpeg", JPEG_QUALITY));
}

function clear() {
  for (const id of ["boxes", "readings", "camera-scope"]) byId(id).replaceChildren();
}

function draw(tracks, picture) {
  const shownAt = ({ box: [x, y, width, height] }) =>
    [camera.mirrored ? picture.width - x - width : x, y, width, height];
  const leftToRight = [...tracks].sort((a, b) => shownAt(a)[0] - shownAt(b)[0]);

  // Boxes stay in the document while their face does, so that they glide.
  const layer = byId("boxes");
  const shown = tracks.map((track) => {
    if (!boxes.get(track)?.isConnected) boxes.set(track, layer.appendChild(element("div")));
    const label = badge(track, capitalised(track.hint) || undefined);
    return placeBox(boxes.get(track), shownAt(track), picture, label);
  });
  for (const box of [...layer.children]) if (!shown.includes(box)) box.remove();

  const lines = leftToRight.map((track, place) =>
    element(
      "li",
      { className: "row" },
      tracks.length > 1 ? `Face ${place + 1} from the left: ` : "",
      badge(track),
      ` ${capitalised(track.hint)}`,
    ),
  );
  if (!lines.length) lines.push(element("li", {}, "No face in view. Face the camera, in good light."));
  if (lines.map((line) => line.textContent).join("") !== byId("readings").textContent) {
    byId("readings").replaceChildren(...lines);
  }
}
