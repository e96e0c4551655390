// @ts-check
// The viewer: a trace's steps, the screen before and after each, its output, and playback.

const VIEWER = `
<section id="failure" aria-label="Failure" hidden>
  <h2></h2><pre id="reason" tabindex="0"></pre><p id="again"></p>
</section>
<section id="detail" aria-label="Screen">
  <p id="choices">
    <span id="views" role="radiogroup" aria-label="Screen to show">
      <label><input type="radio" name="view" id="before">Before</label>
      <label><input type="radio" name="view" id="after">After</label>
      <label><input type="radio" name="view" id="compare">Expected and actual</label>
    </span>
    <select id="session" aria-label="Session"></select>
    <output id="size" title="Columns × rows"></output>
    <label><input id="fit" type="checkbox" checked> Fit</label>
  </p>
  <div id="stage" tabindex="0" role="group" aria-label="Terminal"></div>
  <p id="controls">
    <button id="back" title="The step before (←)">Back</button>
    <button id="play">Play</button>
    <button id="next" title="The next step (→)">Next</button>
    <input id="position" type="range" min="0" step="any" aria-label="Position">
    <output id="time"></output>
    <select id="speed" aria-label="Speed">
      <option value="0.25">0.25×<option value="0.5">0.5×<option value="1" selected>1×
      <option value="2">2×<option value="4">4×<option value="16">16×
    </select>
  </p>
  <details id="output" open><summary>Output</summary><pre tabindex="0"></pre></details>
</section>
<section id="list" aria-label="Steps">
  <input id="search" type="search" placeholder="Search steps, screens and output" aria-label="Search">
  <nav aria-label="Steps"><div id="steps"></div><p id="nothing" class="unknown" role="status" hidden></p></nav>
</section>`;

class Viewer {
  /** @type {Trace} */ trace = { paced: false, steps: [], sessions: [] };
  /** @type {Step[]} */ steps = [];
  list = new StepList();
  /** @type {WeakMap<Frame, string>} In lower case. */ screenTexts = new WeakMap();
  /** What the address has before the step's number. */ place = "step";
  /** @type {Moment[]} */ moments = [];
  /** @type {Frame | Frame[] | string | undefined} What the stage holds. */ drawn;
  /** @type {ReturnType<typeof setTimeout> | undefined} */ addressTimer;
  index = -1;
  time = 0;
  /** @type {number | undefined} When playback last moved on. */ playedAt;

  /** @param {(index: number) => void} [onMove] Takes the index of the step that is shown. */
  constructor(onMove) {
    this.onMove = onMove;
    byId("viewer").insertAdjacentHTML("beforeend", VIEWER);
    byId("viewer").setAttribute("aria-busy", "true");
    byId("back").onclick = () => this.move(-1);
    byId("next").onclick = () => this.move(1);
    byId("play").onclick = () => (this.playedAt === undefined ? this.play() : this.pause());
    byId("views").onchange = () => this.showStep();
    byId("session").onchange = () => this.draw();
    byId("search").oninput = () => this.search();
    byId("position").oninput = () => {
      this.pause();
      this.seek(byId("position").valueAsNumber);
    };
    document.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const target = /** @type {Element} */ (event.target);
    const isInList = target.closest("#list") !== null;
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const by = isInList ? { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key] : undefined;
    const hasOwnKeys = target.matches("input, select, #stage, pre") && !(isInList && Math.abs(by ?? 0) === 1);
    if (!(by ?? sideways) || hasOwnKeys || event.altKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.move(by ?? sideways ?? 0);
    if (isInList) this.list.rows[this.index]?.focus({ preventScroll: true });
  }

  /**
   * @param {Trace} trace
   * @param {number} [index] The step to start at. By default it is the first that has failed, or else the end.
   */
  show(trace, index) {
    const { sessions, failure } = (this.trace = trace);
    byId("viewer").removeAttribute("aria-busy");
    this.steps = allSteps(trace);
    this.moments = momentsOf(trace, this.steps);
    this.list.show(this.steps, sessions.length > 1, (index) => this.go(index));
    fill(byId("session"), sessions.map(({ name }) => new Option(`Session: ${visible(name)}`, name)));
    byId("session").hidden = sessions.length < 2;
    byId("play").disabled = sessions.length === 0;
    byId("position").max = String(this.moments.at(-1)?.position ?? 0);
    showFailure(failure);
    this.index = -1;
    this.search();
    const failed = this.steps.findIndex((it) => (failure ? it === failure.step : it.status?.kind === "bad"));
    if (index !== undefined || failed >= 0) this.go(index ?? failed);
    else this.seek(Infinity);
  }

  /** @param {number} by Steps that the search hides are passed over. */
  move(by) {
    const ahead = this.list.listed().filter((index) => (index - this.index) * by > 0);
    const wanted = ahead.at((by > 0) === Number.isFinite(by) ? 0 : -1);
    if (wanted !== undefined) this.go(wanted);
  }

  /** @param {number} wanted */
  go(wanted) {
    const wasBefore = byId("before").checked;
    this.select(Math.min(Math.max(wanted, 0), this.steps.length - 1));
    byId(!byId("compare").disabled ? "compare" : wasBefore ? "before" : "after").checked = true;
    this.showStep();
    // Browsers refuse to change the address many times a second.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", `#${this.place}/${this.index}`), 100);
  }

  showStep() {
    const step = this.steps[this.index];
    this.pause();
    this.time = (byId("before").checked ? (step?.before ?? step?.start) : step?.end) ?? this.time;
    byId("position").value = String(lastReached(this.moments, (it) => it.time <= this.time)?.position ?? 0);
    this.draw();
  }

  /** @param {number} index */
  select(index) {
    const [step, { failure, sessions }] = [this.steps[index], this.trace];
    byId("compare").disabled = !failure?.snapshot || step !== failure.step;
    byId("before").disabled = byId("after").disabled = !step;
    byId("output").hidden = !step?.output;
    if (sessions.some(({ name }) => name === step?.session)) byId("session").value = step.session ?? "";
    if (index === this.index) return;
    this.list.mark((this.index = index));
    byId("output").lastElementChild?.replaceChildren(visible(step?.output ?? ""));
    this.onMove?.(index);
  }

  /** @param {number} position On the clock of playback. */
  seek(position) {
    this.time = timeAt(this.moments, position);
    const index = position >= (this.moments.at(-1)?.position ?? 0) ? Infinity : stepAt(this.steps, this.time);
    const reached = Math.min(Math.max(index, 0), this.steps.length - 1);
    if (reached !== this.index || reached < 0) this.select(reached);
    for (const view of ["before", "after", "compare"]) byId(view).checked = false;
    byId("position").value = String(Math.min(position, Number(byId("position").max)));
    this.draw();
  }

  play() {
    const end = Number(byId("position").max);
    let position = byId("position").valueAsNumber < end - 1e-6 ? byId("position").valueAsNumber : 0;
    const advance = (/** @type {number} */ previous) => () => {
      if (this.playedAt !== previous) return;
      this.playedAt = performance.now();
      position += ((this.playedAt - previous) / 1000) * Number(byId("speed").value);
      this.seek(position);
      if (position >= end) this.pause();
      else requestAnimationFrame(advance(this.playedAt));
    };
    byId("play").textContent = "Pause";
    advance((this.playedAt = performance.now()))();
  }

  pause() {
    this.playedAt = undefined;
    byId("play").textContent = "Play";
  }

  /**
   * @param {string | null | undefined} name
   * @param {number} time
   */
  frameAt(name, time) {
    const { sessions } = this.trace;
    const { frames = [] } = sessions.find((session) => session.name === name) ?? sessions[0] ?? {};
    return lastReached(frames, (frame) => frame.time <= time);
  }

  draw() {
    const frame = this.frameAt(byId("session").value, this.time);
    const compared = byId("compare").checked ? this.trace.failure?.snapshot : undefined;
    const shown = compared ?? frame ?? this.trace.problem ?? "There is no screen, since no session was opened.";
    byId("size").value = frame ? `${frame.cols}×${frame.rows.length}` : "";
    byId("time").value = duration(Math.max(this.time - (this.moments[0]?.time ?? 0), 0));
    // Drawing it again would lose what is selected.
    if (shown !== this.drawn) {
      fill(byId("stage"), stageOf((this.drawn = shown)));
      if (compared) revealDifference(compared);
    }
    highlight(byId("search").value, document.querySelectorAll("#stage pre, #output pre, #reason"));
  }

  search() {
    const wanted = byId("search").value.toLowerCase();
    this.list.filter(wanted, (index) => {
      const frame = this.frameAt(this.steps[index].session, this.steps[index].end);
      if (frame && !this.screenTexts.has(frame)) this.screenTexts.set(frame, textOf(frame).toLowerCase());
      return frame !== undefined && (this.screenTexts.get(frame) ?? "").includes(wanted);
    });
    this.draw();
  }
}

/** @param {Failure | undefined} failure */
function showFailure(failure) {
  byId("failure").hidden = !failure;
  if (!failure) return;
  const { step, reason, command } = failure;
  const heading = step ? [`Failed at ${step.location}: `, element("code", step.label)] : ["Failed"];
  byId("failure").firstElementChild?.replaceChildren(element("span", ...heading));
  const line = (/** @type {string} */ text) =>
    element({ "- ": "span.bad", "+ ": "span.good" }[text.slice(0, 2)] ?? "span", `${text}\n`);
  fill(byId("reason"), reason.split("\n").map(line));
  byId("again").hidden = !command;
  byId("again").replaceChildren("Run it again:", copyable(command ?? ""));
}

/** @param {Frame | Frame[] | string} shown */
function stageOf(shown) {
  if (typeof shown === "string") return [element("p.unknown", shown)];
  if (!Array.isArray(shown)) return [drawScreen(shown)];
  const captions = ["Expected", "Actual", "Difference"];
  return shown.map((frame, index) => {
    const figure = element("figure", element("figcaption", captions[index]), element("div", drawScreen(frame)));
    return Object.assign(figure, { style: `--cols: ${frame.cols}` });
  });
}

/**
 * Scrolls each of a snapshot's screens to the first row that differs.
 * @param {Frame[]} frames
 */
function revealDifference(frames) {
  const { rows, styles } = frames[2];
  const first = rows.findIndex((runs) => runs.some(([, style]) => styles[style].includes("background")));
  document.querySelectorAll("#stage figure div").forEach((box, index) => {
    box.scrollTop = (box.scrollHeight * (first + 0.5)) / frames[index].rows.length - box.clientHeight / 2;
  });
}

/** The place and the step that the address names. */
function addressedStep() {
  const [, place, index] = /^#(.+)\/(\d+)$/.exec(location.hash) ?? [];
  return place ? { place, index: Number(index) } : undefined;
}
