// Cameras that show a person who follows the widget's prompts. Tests steer it through `person`.

function standIn(jpegs, poses) {
  const decode = (text) => createImageBitmap(new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]));
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const context = canvas.getContext("2d");
  const [pictures, tracks] = [{}, []];
  let [pose, wanted, sway] = [[0, 0], [0, 0], 0];

  const person = (window.person = {
    canvas,
    tracks,
    labels: ["Front"],
    events: [],
    frozen: false,
    mirrored: false,
    permission: null,
    camerasOn: () => tracks.filter((track) => track.readyState === "live").map((track) => track.label),
    hideTab(hidden) {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    },
  });
  for (const name of ["prompt", "done", "error", "cancel"]) {
    addEventListener(`facevet-${name}`, ({ detail }) => {
      person.events.push({ name, ...detail });
      wanted = poses[detail.prompt ?? "look"];
    });
  }

  function draw() {
    if (!person.frozen) {
      // From one move to another, the way leads through the resting pose.
      const goal = pose.some((value, axis) => value && !wanted[axis]) ? [0, 0] : wanted;
      pose = pose.map((value, axis) => value + Math.sign(goal[axis] - value) / 2);
      sway = (sway + 1) % 5;
    }
    const [picture, scale] = [pictures[pose], Math.max(canvas.width / 640, canvas.height / 480)];
    context.setTransform(person.mirrored ? -scale : scale, 0, 0, scale, canvas.width / 2, canvas.height / 2);
    context.drawImage(picture, -320, -240);
    context.drawImage(picture, sway - 322, -240);
  }

  let ready;
  async function prepare() {
    for (const [key, jpeg] of Object.entries(jpegs)) pictures[key] = await decode(jpeg);
    setInterval(draw, 100);
  }

  MediaDevices.prototype.enumerateDevices = async () =>
    person.labels.map((label) => ({ kind: "videoinput", label, deviceId: label }));
  MediaDevices.prototype.getUserMedia = async ({ video }) => {
    await Promise.all([(ready ??= prepare()), person.permission]);
    const [stream, label] = [canvas.captureStream(), video.deviceId?.exact ?? person.labels[0]];
    const [track] = stream.getVideoTracks();
    Object.defineProperties(track, { label: { value: label }, getSettings: { value: () => ({ deviceId: label }) } });
    tracks.push(track);
    return stream;
  };
}
