// @ts-check
// What a model did in the run, and the tests that it wrote.

/** @param {ModelReport} model */
function spendingOf({ name, requests, usage }) {
  const tokens = `${usage.estimated ? "about " : ""}${count(usage.input_tokens, "token")} in, ${usage.output_tokens.toLocaleString("en")} out`;
  const cost = usage.cost === null ? [] : [`cost ${usage.cost.toFixed(4)}`];
  return [name, count(requests, "request"), tokens, ...cost].join(" · ");
}

/**
 * @param {Summary} summary
 * @param {(launch: number) => unknown} playLaunch
 */
function describeModel({ model, tests = [] }, playLaunch) {
  if (!model) return;
  const claim = model.verdict?.goal_reached ? "It says that the goal is reached" : "It says";
  const lines = [
    model.goal && `Goal: ${model.goal}`,
    model.verdict && `${claim}: ${model.verdict.summary}`,
    model.stop === "tokens" && "It stopped at its budget of tokens.",
    model.launch_tries && `It worked out the command, at try ${model.launch_tries}.`,
    tests.some((test) => test.status === "failed") && "A failed test is no finding: the model may have expected the wrong thing.",
  ];
  /** @param {Test} test */
  const card = ({ name, status, problem, launch }) =>
    element(
      "article",
      element("h3", element(status === "fault" ? "span.bad" : status === "passed" ? "span.good" : "span.unknown", status), " ", name),
      problem ? element("pre", problem) : "",
      launch === null ? "" : element("p.buttons", button(() => playLaunch(launch), `Play launch ${launch}`)),
    );
  const said = lines.flatMap((line) => (line ? [element("p", line)] : []));
  const spending = element("p.unknown", spendingOf(model));
  const section = element("div", element("h2", "Model"), spending, ...said, fill(element("div"), tests.map(card)));
  byId("findings").append(Object.assign(section, { id: "model" }));
}
