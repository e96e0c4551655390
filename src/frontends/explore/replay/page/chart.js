// @ts-check
// Coverage over time. Screens, controls and lines differ in scale, so each has a lane.

/**
 * @typedef {object} Series
 * @property {keyof Coverage} key
 * @property {number} color Of the terminal's palette.
 * @property {(coverage: Coverage) => string} label
 */

/** @type {Series[][]} */
const LANES = [
  [{ key: "screens", color: 4, label: (now) => count(now.screens, "screen") }],
  [
    { key: "controls_seen", color: 5, label: (now) => `${count(now.controls_seen, "control")} seen` },
    { key: "controls_used", color: 2, label: (now) => `${now.controls_used} used` },
  ],
  [
    {
      key: "lines_covered",
      color: 6,
      label: ({ lines_covered: covered, lines_total: total }) =>
        total ? `${(covered ?? 0).toLocaleString("en")} of ${count(total, "line")}` : count(covered ?? 0, "line"),
    },
  ],
];

/** @type {Coverage} */
const NO_COVERAGE = { screens: 0, controls_seen: 0, controls_used: 0, lines_covered: null, lines_total: null };

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * @param {Series[]} lane
 * @param {[number, Coverage][]} points
 * @param {number} seconds
 */
function drawLane(lane, points, seconds) {
  const most = Math.max(1, ...lane.flatMap(({ key }) => points.map(([, coverage]) => coverage[key] ?? 0)));
  const picture = shape("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" });
  for (const { key, color } of lane) {
    const steps = points.map(([time, now]) => `H${(time / seconds) * 1000}V${100 - ((now[key] ?? 0) / most) * 100}`);
    const line = `M0 100${steps.join("")}H1000`;
    const group = shape("g", { style: `color: var(--term-color-${color})`, "data-series": key });
    group.append(shape("path", { d: `${line}V100Z` }), shape("path", { d: line }));
    picture.append(group);
  }
  return picture;
}

/**
 * Findings tend to come together, early in a run. The gaps give way, so no badge hides another.
 * @param {{ time: number, badge: HTMLElement }[]} marks
 * @param {number} seconds
 */
function badgeRow(marks, seconds) {
  const sorted = marks.toSorted((a, b) => a.time - b.time);
  const items = sorted.flatMap(({ time, badge }, index) => {
    const share = (time - (sorted[index - 1]?.time ?? 0)) / seconds;
    const style = `flex-basis: calc(${share * 100}% - var(--badge) / ${index ? 1 : 2})`;
    return [Object.assign(element("i"), { style }), badge];
  });
  return fill(element("div.badges"), items);
}

/**
 * @param {Run} run
 * @param {{ time: number, badge: HTMLElement }[]} marks
 * @param {(time: number) => void} onPick
 * @returns {(time: number | undefined) => void} Moves the line that shows where the player is.
 */
function drawChart(run, marks, onPick) {
  const seconds = lengthOf(run);
  /** @type {[number, Coverage][]} */
  const points = [...run.coverage];
  if (run.summary.outcome !== "running" || !points.length) points.push([seconds, run.summary.coverage]);
  const lanes = LANES.filter(([{ key }]) => points.some(([, coverage]) => typeof coverage[key] === "number"));
  const legends = lanes.map(() => element("p"));
  const area = element("div.lanes", ...lanes.flatMap((lane, n) => [legends[n], drawLane(lane, points, seconds)]));
  const [pointed, playhead] = [element("time"), element("div.rule.now")];

  /** @param {number} [time] By default the end. */
  const label = (time) => {
    const now = points.findLast(([since]) => since <= (time ?? Infinity))?.[1] ?? NO_COVERAGE;
    const words = (/** @type {Series} */ series) =>
      Object.assign(element("b", series.label(now)), { style: `color: var(--term-color-${series.color})` });
    lanes.forEach((lane, n) => fill(legends[n], lane.map(words)));
    pointed.textContent = time === undefined ? "click to see a moment" : `at ${clock(time)}`;
  };
  /** @param {MouseEvent} event */
  const timeUnder = (event) => ((event.clientX - area.getBoundingClientRect().left) / area.clientWidth) * seconds;
  /** @type {(item: HTMLElement, time: number) => HTMLElement} */
  const place = (item, time) => Object.assign(item, { style: `left: ${Math.min(time / seconds, 1) * 100}%` });

  area.onmousemove = (event) => label(timeUnder(event));
  area.onmouseleave = () => label();
  area.onclick = (event) => onPick(timeUnder(event));
  label();
  const axis = element("p.axis", element("time", "0"), pointed, element("time", clock(seconds)));
  const rules = marks.map(({ time }) => place(element("div.rule"), time));
  fill(byId("chart"), [area, axis, playhead, ...rules, badgeRow(marks, seconds)]);
  return (time) => {
    place(playhead, time ?? 0).hidden = time === undefined;
  };
}

