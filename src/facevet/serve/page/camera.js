// Opening and closing the camera, and saying why it won't open.

import { byId, tell } from "./dom.js";

const PROBLEMS = {
  NotAllowedError: "Permission to use the camera was denied. Allow it in this site's settings, beside the address bar, and start it again.",
  NotFoundError: "No camera was found. Connect one and start it again, or check a photo or video instead.",
  NotReadableError: "The camera is in use by another program, or blocked by the system. Free it and start it again.",
};
const INSECURE = "Browsers open the camera only on localhost or over HTTPS. Start facevet serve with --tls-cert and --tls-key.";

/** Fires "open" and "close". */
class Camera extends EventTarget {
  video = document.querySelector("#view video");
  stream = null;
  mirrored = true;
  #opening = false;

  constructor() {
    super();
    byId("camera-switch").onclick = () => (this.stream ? this.close() : this.open());
    byId("camera-choice").onchange = ({ target }) => {
      this.close();
      this.open({ deviceId: { exact: target.value } });
    };
  }

  async open(which = { facingMode: "user" }) {
    if (this.stream || this.#opening) return;
    if (!navigator.mediaDevices) return tell(byId("camera-problem"), INSECURE);
    this.#opening = true;
    try {
      this.stream = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720, ...which } });
      this.video.srcObject = this.stream;
      await this.video.play();
      await this.#adopt(this.stream.getVideoTracks()[0]);
      this.#show("");
      this.dispatchEvent(new Event("open"));
    } catch (error) {
      this.close(PROBLEMS[error.name] ?? `The camera did not start (${error.message || error.name}).`);
    } finally {
      this.#opening = false;
    }
  }

  close(problem = "") {
    this.stream?.getTracks().forEach((track) => track.stop());
    this.stream = this.video.srcObject = null;
    this.#show(problem);
    this.dispatchEvent(new Event("close"));
  }

  async #adopt(track) {
    track.onended = () => this.close("The camera was disconnected. Connect it and start it again.");
    const { deviceId, facingMode } = track.getSettings();
    this.mirrored = facingMode !== "environment";
    const options = (await navigator.mediaDevices.enumerateDevices())
      .filter((device) => device.kind === "videoinput")
      .map((device) => new Option(device.label, device.deviceId, false, device.deviceId === deviceId));
    byId("camera-choice").replaceChildren(...options);
    byId("camera-choice").hidden = options.length < 2;
  }

  #show(problem) {
    byId("view").hidden = !this.stream;
    byId("view").classList.toggle("mirrored", this.mirrored);
    byId("invitation").hidden = Boolean(this.stream);
    byId("camera-switch").textContent = this.stream ? "Stop camera" : "Start camera";
    tell(byId("camera-problem"), problem);
  }
}

export const camera = new Camera();
