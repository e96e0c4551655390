// @ts-check
// Puts the page together.

/** @param {Run} run */
function describeRun(run) {
  const { summary } = run;
  byId("tally").textContent = visible([
    count(run.findings.length, "finding"),
    count(Math.max(summary.actions, run.action_count), "action"),
    count(Math.max(summary.launches, run.launch_count), "launch"),
    clock(lengthOf(run)),
    `seed ${run.seed}`,
    summary.outcome === "running" ? "unfinished" : summary.outcome,
  ].join(" · "));
  const leftOut = run.launch_count - run.launches.filter(isIncluded).length;
  const unlisted = run.launch_count - run.launches.length;
  const notes = [
    summary.outcome === "running" && "The run had not ended: it was killed, or was still going when this page was written.",
    summary.error && `The run failed: ${summary.error}`,
    run.damaged_lines && `Left out: ${count(run.damaged_lines, "damaged or unfinished line")} of session.jsonl.`,
    ...(summary.failed_exits ?? []).slice(0, 5).map(
      (it) => `${count(it.count, "launch")} failed without a crash, with exit code ${it.exit_code} (first in launch ${it.launch}): ${it.last_line || "it printed nothing"}`,
    ),
    leftOut &&
      `Left out to keep the page small: ${count(leftOut, "launch")}${unlisted ? `, ${unlisted.toLocaleString("en")} of them not listed` : ""}. ` +
        `To see one: shell-use replay ${run.folder} --launch N`,
  ];
  fill(byId("notes"), notes.flatMap((note) => (note ? [element("li", note)] : [])));
  if (summary.unused_controls.length) {
    const controls = fill(element("p"), summary.unused_controls.map((control) => element("code", control)));
    byId("coverage").append(element("details", element("summary", "Controls that were seen but not used"), controls));
  }
}

/**
 * Only a run that has looked to its end may say so in green.
 * @param {Run} run
 */
function noFindings({ summary }) {
  const hasLooked = summary.outcome === "completed" && summary.model?.stop !== "tokens" && summary.actions > 0;
  return hasLooked ? element("p.good", "None.") : element("p.unknown", "None so far, but the run did not finish looking.");
}

/** @param {Run} run */
async function showRun(run) {
  const player = new Player((time) => movePlayhead(time));
  const atStart = () => 0;
  // In one column the player may be out of sight.
  const reveal = () => byId("detail").scrollIntoView({ block: "nearest" });

  /** @type {(launch: Launch | undefined, pickStep: (actions: Action[]) => number) => Promise<boolean>} */
  const showLaunch = async (launch, pickStep) => {
    markLaunch(launch);
    markCurrent(byId("findings"), undefined);
    return launch !== undefined && player.show(launchSubject(launch, run), pickStep);
  };
  /** @type {(index: number, pickStep: () => number) => Promise<boolean>} */
  const showFinding = (index, pickStep) => {
    markLaunch(undefined);
    markCurrent(byId("findings"), cards[index]);
    return player.show(findingSubject(run.findings[index], index + 1), pickStep);
  };
  /** @param {Promise<boolean>} shown */
  const play = async (shown) => {
    reveal();
    if (await shown) player.viewer.play();
  };
  /** @param {number | null} number */
  const numbered = (number) => run.launches.find((launch) => launch.number === number);
  /** @param {Finding} finding */
  const showOrigin = (finding) => showLaunch(numbered(finding.launch), () => finding.original_actions).then(reveal);

  const findings = [...run.findings, ...run.unconfirmed];
  const numberOf = (/** @type {number} */ index) => (index < run.findings.length ? index + 1 : undefined);
  const cards = findings.map((finding, index) =>
    findingCard(finding, numberOf(index), {
      play: () => play(showFinding(index, atStart)),
      showOrigin: () => showOrigin(finding),
    }),
  );
  byId("findings").append(fill(element("div"), cards.length ? cards : [noFindings(run)]));
  const marks = findings.map((finding, index) => ({
    time: finding.found_ms / 1000,
    badge: Object.assign(badge("button", numberOf(index)), { title: finding.summary, onclick: () => showOrigin(finding) }),
  }));
  const movePlayhead = drawChart(run, marks, (time) => {
    const lastBefore = (/** @type {Action[]} */ actions) => actions.findLastIndex((action) => (action.time ?? 0) <= time) + 1;
    showLaunch(launchAt(run.launches, time), lastBefore).then(reveal);
  });
  const markLaunch = listLaunches(run.launches, (launch) => play(showLaunch(launch, atStart)));
  describeRun(run);
  describeModel(run.summary, (number) => play(showLaunch(numbered(number), atStart)));

  byId("viewer").hidden = !run.findings.length && !run.launches.length;
  movePlayhead(undefined);
  cards[0]?.querySelector("details")?.setAttribute("open", "");
  // The screen on which it goes wrong tells more than what a crash leaves, which may be nothing.
  const { place = "", index: step = 0 } = addressedStep() ?? {};
  const [kind, number] = [place.split("-")[0], Number(place.split("-")[1])];
  if (kind === "finding" && run.findings[number - 1]) await showFinding(number - 1, () => step);
  else if (kind === "launch" && numbered(number)) await showLaunch(numbered(number), () => step);
  else if (run.start === null && run.findings.length) await showFinding(0, () => run.findings[0].actions.length - 1);
  else await showLaunch(numbered(run.start) ?? run.launches[0], atStart);
}

unpack("run").then((run) => showRun(/** @type {Run} */ (run)));
