// @ts-check
// A card for each finding.

/**
 * @param {string} tag
 * @param {number | undefined} number An unconfirmed finding has none.
 */
function badge(tag, number) {
  return number ? element(`${tag}.badge`, String(number)) : element(`${tag}.badge.doubtful`, "?");
}

/**
 * @param {Finding} finding
 * @param {number | undefined} number
 * @param {{ play(): unknown, showOrigin(): unknown }} on
 */
function findingCard(finding, number, on) {
  const actions = count(finding.actions.length, "action");
  const shrunk = `${actions}, ${finding.shrunk ? "shrunk" : "partly shrunk"} from ${finding.original_actions}`;
  const neverRepeated = !number || (finding.replays > 0 && finding.repeats === 0);
  const facts = [finding.kind, neverRepeated ? `not confirmed by a replay · ${actions}` : shrunk, `seen ${count(finding.sightings, "time")}`];
  if (finding.replays) facts.push(`repeated in ${finding.repeats} of ${count(finding.replays, "replay")}`);
  const origin = button(on.showOrigin, `First seen: ${finding.in_replay ? "a replay of " : ""}launch ${finding.launch}, at ${clock(finding.found_ms / 1000)}`);
  return element(
    "article",
    element("h3", badge("span", number), finding.summary),
    element("p.unknown", facts.join(" · ")),
    fill(element("ol"), finding.actions.map((line) => element("li", element("code", line)))),
    finding.report ? element("details", element("summary", "Report"), element("pre", finding.report)) : "",
    finding.command ? copyable(finding.command) : element("p.unknown", finding.problem ?? ""),
    element("p.buttons", number ? button(on.play, "Play") : "", origin),
  );
}

/**
 * @param {Finding} finding
 * @param {number} number
 * @returns {Subject}
 */
function findingSubject(finding, number) {
  return {
    id: `finding-${number}`,
    title: `Finding ${number}: ${finding.summary}`,
    ifLeftOut: "This recording was left out to keep the page small.",
    ending: finding.kind,
    isFault: true,
    actions: finding.actions.map((line, index) => ({ line, at: finding.action_times[index] })),
  };
}

