// @ts-check
// The player, its controls, and the actions of what it plays.

/**
 * @typedef {object} Subject
 * @property {string} id Of its part.
 * @property {string} title
 * @property {string} ifLeftOut
 * @property {string} ending
 * @property {boolean} isFault
 * @property {Action[]} [actions] In place of its part's.
 * @property {number} [began] On the run's clock.
 */

class Viewer {
  /** @type {Subject | undefined} */ subject;
  /** @type {Player | undefined} */ player;
  /** @type {Paced | undefined} */ paced;
  /** @type {Promise<unknown> | undefined} The player ignores a seek until then. */ ready;
  /** @type {Action[]} */ actions = [];
  step = 0;
  isPlaying = false;
  /** Counts requests, so that one which is slow to unpack gives way to a later one. */
  requests = 0;

  /** @param {(time: number | undefined) => void} onMove Takes the moment shown, on the run's clock. */
  constructor(onMove) {
    this.onMove = onMove;
    byId("back").onclick = () => this.go(this.step - 1);
    byId("next").onclick = () => this.go(this.step + 1);
    byId("play").onclick = () => (this.isPlaying ? this.go(this.step) : this.play());
    byId("position").oninput = () => this.go(byId("position").valueAsNumber);
    byId("speed").onchange = async () => {
      const wasPlaying = this.isPlaying;
      this.mount();
      await this.go(this.step);
      if (wasPlaying) await this.play();
    };
    const onKey = (/** @type {KeyboardEvent} */ event) => {
      // The player's own keys would move it without the list of actions.
      event.stopPropagation();
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move || event.altKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
      event.preventDefault();
      this.go(this.step + move);
    };
    document.addEventListener("keydown", onKey, { capture: true });
    setInterval(() => this.isPlaying && this.follow(), 50);
  }

  /**
   * @param {Subject} subject
   * @param {(actions: Action[]) => number} pickStep
   * @returns {Promise<boolean>} False if another request has come since.
   */
  async show(subject, pickStep) {
    const request = ++this.requests;
    /** @type {Part} */
    const part = (await unpack(subject.id)) ?? { actions: [], problem: subject.ifLeftOut };
    if (request !== this.requests) return false;
    this.subject = subject;
    this.actions = subject.actions ?? part.actions;
    this.paced = part.cast && pace(part.cast, this.actions);
    byId("showing").textContent = visible(subject.title);
    byId("problem").textContent = visible(part.problem ?? "");
    byId("problem").hidden = !part.problem;
    byId("player").hidden = byId("play").disabled = !part.cast;
    byId("position").max = String(this.actions.length);
    this.list(subject);
    this.mount();
    await this.go(pickStep(this.actions));
    return request === this.requests;
  }

  /** @param {Subject} subject */
  list(subject) {
    const lines = ["(start)", ...this.actions.map((action) => action.line)];
    const rows = lines.map((line, step) =>
      button(() => this.go(step), element("time", step ? String(step) : ""), element("span", line)),
    );
    rows.at(-1)?.append(element(subject.isFault ? "b.bad" : "b.unknown", subject.ending));
    fill(byId("steps"), rows.map((row) => element("li", row)));
  }

  mount() {
    this.player?.dispose();
    this.setPlaying(false);
    const options = { controls: false, speed: Number(byId("speed").value) };
    const player = (this.player = this.paced && createPlayer(this.paced.cast, options));
    this.ready = player && new Promise((resolve) => player.addEventListener("metadata", () => resolve(true)));
    player?.addEventListener("playing", () => this.setPlaying(true));
    player?.addEventListener("pause", () => this.setPlaying(false));
    player?.addEventListener("ended", () => {
      this.setPlaying(false);
      this.follow();
    });
  }

  /** @param {boolean} isPlaying */
  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    byId("play").textContent = isPlaying ? "Pause" : "Play";
  }

  /**
   * Stops at the screen that a step led to.
   * @param {number} wanted
   */
  async go(wanted) {
    const step = Math.min(Math.max(wanted, 0), this.actions.length);
    const [player, time] = [this.player, this.paced?.rests[step] ?? 0];
    this.setPlaying(false);
    this.point(step, time);
    await this.ready;
    if (player === this.player) await player?.pause();
    if (player === this.player) await player?.seek(time);
  }

  async play() {
    const player = this.player;
    if (this.step === this.actions.length) await this.go(0);
    if (player === this.player) await player?.play();
  }

  follow() {
    const time = this.player?.getCurrentTime() ?? 0;
    this.point(Math.max(this.paced?.starts.findLastIndex((start) => start <= time) ?? 0, 0), time);
  }

  /**
   * @param {number} step
   * @param {number} time On the player's clock.
   */
  point(step, time) {
    const size = this.paced?.sizes.findLast(([since]) => since <= time)?.[1].split("x") ?? [];
    byId("size").value = size.join("×");
    byId("player").style.cssText = `--cols: ${Number(size[0])}; --rows: ${Number(size[1])}`;
    const row = byId("steps").children[step]?.firstElementChild;
    if (row?.ariaCurrent) return;
    this.step = step;
    byId("position").value = String(step);
    markCurrent(byId("steps"), row);
    this.onMove(this.actions[step - 1]?.time ?? this.subject?.began);
  }
}

