// @ts-check
// A trace's steps in order, and the clock that it plays by.

/**
 * @typedef {object} Step As `trace.rs` writes it.
 * @property {string} label
 * @property {string | null} [location]
 * @property {string | null} [session]
 * @property {number} start
 * @property {number} end
 * @property {number | null} [seconds]
 * @property {{ kind: string, words: string } | null} [status]
 * @property {string} [output]
 * @property {boolean} [is_hurried]
 * @property {number} [before] The time of its screen before, if that is later than `start`.
 * @property {boolean} [isNested] A command or marker among a test's own steps.
 * @typedef {{ name: string, frames: Frame[], steps: Step[] }} Session
 * @typedef {{ step: Step | undefined, reason: string, command: string | null, snapshot?: Frame[] }} Failure
 * @typedef {{ paced: boolean, steps: Step[], sessions: Session[], failure?: Failure, problem?: string }} Trace
 * @typedef {{ time: number, position: number, rest: number }} Moment A time of the trace, when it is played,
 *   and for how long playback rests there.
 */

const REST_SECONDS = 0.5;
const MAX_PAUSE_SECONDS = 1;
/** An input that another follows this soon has had no time to show its effect. */
const HURRY_SECONDS = 0.1;

/**
 * Its own steps, and the commands and markers of its sessions.
 * @param {Trace} trace
 * @returns {Step[]}
 */
function allSteps({ steps, sessions }) {
  const isNested = steps.length > 0;
  const recorded = sessions.flatMap(({ name, steps }) => steps.map((step) => ({ ...step, session: name, isNested })));
  for (const session of sessions) awaitEffects(steps.filter((step) => step.session === session.name), session.frames);
  return [...steps, ...recorded].sort((a, b) => a.start - b.start);
}

/**
 * Gives each of several inputs that came faster than the program drew one change of the screen, in order.
 * @param {Step[]} steps
 * @param {Frame[]} frames
 */
function awaitEffects(steps, frames) {
  let shown = -Infinity;
  for (const step of steps) {
    const before = (step.before = Math.max(step.start, shown));
    const isHurried = step.is_hurried && step.end - step.start < HURRY_SECONDS;
    const changed = isHurried ? frames.find(({ time }) => time > before)?.time : undefined;
    shown = changed !== undefined && changed - step.start < MAX_PAUSE_SECONDS ? changed : shown;
    step.end = Math.max(step.end, shown);
  }
}

/**
 * A paced trace rests after each step, and cuts long pauses short.
 * @param {Trace} trace
 * @param {Step[]} steps
 * @returns {Moment[]}
 */
function momentsOf({ paced, sessions }, steps) {
  const ends = new Set(steps.filter((step) => !step.isNested).map((step) => step.end));
  const changes = sessions.flatMap((session) => session.frames.map((frame) => frame.time));
  const times = [...new Set([...changes, ...steps.map((step) => step.end)])].sort((a, b) => a - b);
  const restAt = (/** @type {number} */ time) => (paced && ends.has(time) ? REST_SECONDS : 0);
  let position = 0;
  return times.map((time, index) => {
    const pause = time - (times[index - 1] ?? time);
    position += paced ? Math.min(pause, MAX_PAUSE_SECONDS) + restAt(times[index - 1]) : pause;
    return { time, position, rest: restAt(time) };
  });
}

/**
 * The trace's time at a position of playback. It also runs while the screen stands still.
 * @param {Moment[]} moments
 * @param {number} position
 */
function timeAt(moments, position) {
  const index = moments.findLastIndex((moment) => moment.position <= position);
  const [from, to] = [moments[Math.max(index, 0)], moments[index + 1]];
  if (!to || position <= from.position + from.rest) return from?.time ?? 0;
  const left = from.position + from.rest;
  return from.time + ((to.time - from.time) * (position - left)) / (to.position - left);
}

/**
 * The index of the step that is running at a time, or else of the last that has started.
 * @param {Step[]} steps
 * @param {number} time
 */
function stepAt(steps, time) {
  const running = steps.findLastIndex(({ start, end }) => start < time && time <= end);
  return running >= 0 ? running : steps.findLastIndex(({ start }) => start < time);
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 1) return clock(seconds);
  return seconds < 0.0005 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
}
