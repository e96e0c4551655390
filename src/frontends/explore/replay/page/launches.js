// @ts-check
// The list of launches, a page at a time, so that thousands cost no more than a few.

const PAGE_ROWS = 100;

/** @param {Launch} launch */
function endingOf({ reason, exit_code: code }) {
  if (reason === "quit") return `quit, exit ${code}`;
  return reason ?? "unfinished";
}

/**
 * @param {Launch} launch
 * @param {Run} run
 * @returns {Subject}
 */
function launchSubject(launch, run) {
  const command = `shell-use replay ${run.folder} --launch ${launch.number}`;
  return {
    id: `launch-${launch.number}`,
    title: `Launch ${launch.number}, job ${launch.job}: ${launch.fault ?? endingOf(launch)}`,
    ifLeftOut: `This launch was left out to keep the page small. To see it: ${command}`,
    ending: endingOf(launch),
    isFault: launch.reason === "fault",
    began: launch.began,
  };
}

/**
 * The launch that ran at a moment, or else the nearest. Of several, one that the page holds.
 * @param {Launch[]} launches
 * @param {number} time
 * @returns {Launch | undefined}
 */
function launchAt(launches, time) {
  const distance = (/** @type {Launch} */ launch) => Math.max(launch.began - time, time - launch.ended, 0);
  const nearest = launches.toSorted((a, b) => distance(a) - distance(b));
  return nearest.find((launch) => distance(launch) === 0 && isIncluded(launch)) ?? nearest[0];
}

/**
 * @param {Launch[]} launches
 * @param {(launch: Launch) => unknown} onPick
 * @returns {(launch: Launch | undefined) => void} Marks a launch as the one shown.
 */
function listLaunches(launches, onPick) {
  const jobs = [...new Set(launches.map((launch) => launch.job))].sort((a, b) => a - b);
  /** @type {[string, Launch[]][]} */
  const filters = [["All", launches], ["Faults", launches.filter((launch) => launch.reason === "fault")]];
  for (const job of jobs.length > 1 ? jobs : []) filters.push([`Job ${job}`, launches.filter((launch) => launch.job === job)]);
  fill(byId("filter"), filters.map(([name, some], index) => new Option(`${name} (${some.length})`, String(index))));
  const listed = () => filters[Number(byId("filter").value)][1];
  const digits = String(launches.at(-1)?.number).length;
  /** @type {Launch | undefined} */
  let shown;
  let first = 0;

  /** @param {Launch} launch */
  const row = (launch) =>
    button(
      () => onPick(launch),
      element("b", String(launch.number).padStart(digits)),
      element("b.unknown", `job ${launch.job}`),
      element("b.unknown", count(launch.action_count, "action").padStart(11)),
      element("b.unknown", clock(launch.ended - launch.began)),
      element(launch.reason === "fault" ? "span.bad" : "span", launch.fault ?? endingOf(launch)),
      isIncluded(launch) ? "" : element("b.unknown", "left out"),
    );
  /** @param {number} index Of a launch on the page to turn to. */
  const turnTo = (index) => {
    first = index - (index % PAGE_ROWS);
    const page = listed().slice(first, first + PAGE_ROWS);
    const rows = page.map(row);
    fill(byId("rows"), rows.length ? rows.map((one) => element("li", one)) : [element("li.unknown.empty", "There are none.")]);
    markCurrent(byId("rows"), shown && rows[page.indexOf(shown)]);
    byId("range").value = `${first + 1} to ${first + page.length} of ${listed().length}`;
    byId("pages").hidden = listed().length <= PAGE_ROWS;
    byId("earlier").disabled = first === 0;
    byId("later").disabled = first + PAGE_ROWS >= listed().length;
  };
  byId("filter").onchange = () => turnTo(0);
  byId("earlier").onclick = () => turnTo(first - PAGE_ROWS);
  byId("later").onclick = () => turnTo(first + PAGE_ROWS);
  turnTo(0);
  return (launch) => {
    shown = launch;
    const index = launch ? listed().indexOf(launch) : -1;
    if (index >= 0 && (index < first || index >= first + PAGE_ROWS)) turnTo(index);
    // The rows stay, so that the one with the keyboard's focus keeps it.
    else markCurrent(byId("rows"), byId("rows").children[index - first]?.firstElementChild);
  };
}

