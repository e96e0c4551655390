// @ts-check
// The run's data, as `page/mod.rs` writes it.

/**
 * @typedef {{ screens: number, controls_seen: number, controls_used: number,
 *   lines_covered?: number | null, lines_total?: number | null }} Coverage
 * @typedef {{ kind: string, summary: string, report: string | null, command?: string, problem?: string,
 *   actions: string[], action_times: number[], shrunk: boolean, launch: number,
 *   original_actions: number, found_ms: number, sightings: number, repeats: number, replays: number,
 *   in_replay: boolean }} Finding
 * @typedef {{ number: number, job: number, began: number, ended: number, action_count: number,
 *   reason: string | null, exit_code: number | null, fault: string | null }} Launch
 * @typedef {{ name: string, requests: number, goal: string | null, stop: string | null,
 *   usage: { input_tokens: number, output_tokens: number, estimated: boolean, cost: number | null },
 *   verdict: { goal_reached: boolean, summary: string } | null, launch_tries: number | null }} ModelReport
 * @typedef {{ name: string, status: string, problem: string | null, launch: number | null }} Test
 * @typedef {{ outcome: string, error?: string, duration_ms: number, actions: number,
 *   launches: number, coverage: Coverage, unused_controls: string[], model?: ModelReport,
 *   tests?: Test[], failed_exits?: { exit_code: number, last_line: string, count: number, launch: number }[] }} Summary
 * @typedef {{ folder: string, summary: Summary, seed: string, findings: Finding[], unconfirmed: Finding[],
 *   launches: Launch[], launch_count: number, action_count: number, seconds: number,
 *   coverage: [number, Coverage][], damaged_lines: number, start: number | null }} Run
 * @typedef {{ line: string, at?: number, time?: number }} Action
 *   `at` is on its recording's clock, and `time` on the run's.
 * @typedef {{ actions: Action[], recording?: Recording, problem?: string }} Part
 */

/** @param {Launch} launch */
function isIncluded(launch) {
  return document.getElementById(`launch-${launch.number}`) !== null;
}

/**
 * The log of a run that was killed is ahead of its summary.
 * @param {Run} run
 */
function lengthOf(run) {
  return Math.max(run.seconds, run.summary.duration_ms / 1000, 0.001);
}

