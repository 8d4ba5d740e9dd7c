// Following faces from frame to frame, so that one odd frame changes no verdict.

const REMEMBERED = 6;
const FRAMES_TO_CHANGE = { attack: 3, undetermined: 4, bona_fide: 5 };
const FRAMES_TO_KEEP = { attack: 2, undetermined: 0, bona_fide: 4, pending: 0 };
const FRAMES_TO_FORGET = 2;
const SAME_FACE_OVERLAP = 0.25;

function overlap([x, y, width, height], [otherX, otherY, otherWidth, otherHeight]) {
  const across = Math.min(x + width, otherX + otherWidth) - Math.max(x, otherX);
  const down = Math.min(y + height, otherY + otherHeight) - Math.max(y, otherY);
  const shared = Math.max(across, 0) * Math.max(down, 0);
  return shared / (width * height + otherWidth * otherHeight - shared);
}

class Track {
  verdict = "pending";
  hint = "";
  missed = 0;
  #recent = [];

  see({ box, verdict, hint }) {
    this.box = box;
    this.missed = 0;
    this.#recent = [...this.#recent, { verdict, hint }].slice(-REMEMBERED);
    const count = (field, value) => this.#recent.filter((seen) => seen[field] === value).length;

    // A pass is the hardest verdict to earn, and the quickest to lose.
    const earned = Object.keys(FRAMES_TO_CHANGE).find((v) => count("verdict", v) >= FRAMES_TO_CHANGE[v]);
    const lost = count("verdict", this.verdict) < FRAMES_TO_KEEP[this.verdict];
    const neverSettled = this.verdict === "pending" && this.#recent.length === REMEMBERED;
    this.verdict = earned ?? (lost || neverSettled ? "undetermined" : this.verdict);

    if (this.verdict !== "undetermined") this.hint = "";
    else if (hint && count("hint", hint) > count("hint", this.hint || undefined)) this.hint = hint;
  }
}

export class Steadier {
  #tracks = [];

  /** Takes one frame's `{box, verdict, hint}` for each face, and gives the faces to show. */
  update(sightings) {
    const unseen = new Set(this.#tracks);
    for (const sighting of sightings) {
      const closeness = (track) => overlap(track.box, sighting.box);
      let [track] = [...unseen].sort((a, b) => closeness(b) - closeness(a));
      if (!track || closeness(track) < SAME_FACE_OVERLAP) this.#tracks.push((track = new Track()));
      unseen.delete(track);
      track.see(sighting);
    }
    for (const track of unseen) track.missed += 1;
    this.#tracks = this.#tracks.filter((track) => track.missed <= FRAMES_TO_FORGET);
    return this.#tracks;
  }
}
