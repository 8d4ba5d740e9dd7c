// Recording labelled clips, and saving them as the class folders that `facevet adapt` reads.

import { camera } from "./camera.js";
import { byId, element, pause, tell } from "./dom.js";
import { zip } from "./zip.js";

const LEAD_IN_SECONDS = 3;
const CLIP_SECONDS = 10;
const SHORTEST_SECONDS = 1;
// High, so that the clips keep the grain that single frames have.
const BITS_PER_SECOND = 8_000_000;
const KINDS = {
  live: { folder: "bona_fide", prompt: "Look at the camera" },
  print: { folder: "attack/print", prompt: "Hold up the printed photo" },
  screen: { folder: "attack/screen", prompt: "Hold up the screen" },
};

const recordButtons = [...document.querySelectorAll("#recorder [data-kind]")];
const clips = new Set();
let unsaved = false;
let take = new AbortController();

export function offerRecording() {
  for (const button of recordButtons) {
    button.onclick = async () => {
      await camera.open();
      byId("camera").scrollIntoView({ block: "nearest" });
      if (!camera.stream) return;
      showRecording(true);
      byId("stop-recording").focus({ preventScroll: true });
      await record(button.dataset.kind).catch((error) => say(`This browser can't record (${error.message}).`));
      showRecording(false);
      button.focus({ preventScroll: true });
    };
  }
  byId("stop-recording").onclick = () => take.abort();
  camera.addEventListener("close", () => take.abort());
  byId("save").onclick = save;
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

const say = (message) => (byId("recorder-status").textContent = message);
const timestamp = () => new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");

function showRecording(recording) {
  for (const button of recordButtons) button.disabled = recording;
  byId("stop-recording").hidden = !recording;
  tell(byId("cue"), "");
}

/** Counts down over the picture, and gives the whole seconds that passed before any stop. */
async function countDown(words, seconds) {
  const stopped = new Promise((resume) => take.signal.addEventListener("abort", resume));
  say(`${words}.`);
  for (let passed = 0; passed < seconds; passed++) {
    tell(byId("cue"), `${words}: ${seconds - passed}`);
    await Promise.race([pause(1), stopped]);
    if (take.signal.aborted) return passed;
  }
  return seconds;
}

async function record(kind) {
  take = new AbortController();
  await countDown(KINDS[kind].prompt, LEAD_IN_SECONDS);
  if (take.signal.aborted) return say("Nothing was recorded.");

  const recorder = new MediaRecorder(camera.stream, { videoBitsPerSecond: BITS_PER_SECOND });
  const recorded = new Promise((done) => (recorder.ondataavailable = ({ data }) => done(data)));
  recorder.start();
  const seconds = await countDown(`Recording the ${kind} clip`, CLIP_SECONDS);
  recorder.stop();
  const blob = await recorded;
  if (seconds < SHORTEST_SECONDS || !blob.size) return say("That was too short to keep.");

  const suffix = blob.type.includes("mp4") ? "mp4" : "webm";
  keep({ kind, blob, seconds, name: `${KINDS[kind].folder}/${kind}-${timestamp()}.${suffix}` });
}

function keep(clip) {
  const title = `${clip.kind}, ${clip.seconds} s`;
  const src = URL.createObjectURL(clip.blob);
  const onclick = () => {
    clips.delete(clip);
    URL.revokeObjectURL(src);
    item.remove();
    recordButtons[0].focus();
    tally();
  };
  const remove = element("button", { onclick, ariaLabel: `Remove clip: ${title}` }, "Remove");
  const item = element(
    "li",
    {},
    element("video", { src, controls: true, muted: true }),
    element("div", { className: "row spread" }, title, remove),
  );
  clips.add(clip);
  byId("clips").append(item);
  tally();
}

function tally() {
  const live = [...clips].filter((clip) => clip.kind === "live").length;
  const attack = clips.size - live;
  say(`Clips: ${live} live, ${attack} attack.${live && attack ? "" : " Adapting needs one of each."}`);
  unsaved = clips.size > 0;
  byId("save").disabled = !unsaved;
}

async function save() {
  const download = `facevet-clips-${timestamp()}.zip`;
  const href = URL.createObjectURL(await zip([...clips]));
  element("a", { href, download }).click();
  unsaved = false;
  say("The clips are in your downloads. Run this there:");
  tell(
    byId("next-steps"),
    `python -m zipfile -e ${download} clips\nfacevet adapt clips --out my-camera.onnx\nfacevet serve --model my-camera.onnx`,
  );
  await pause(60);
  URL.revokeObjectURL(href);
}
