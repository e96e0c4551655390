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
 * @property {boolean} [isNested] A command or marker among a test's own steps.
 * @typedef {{ name: string, frames: Frame[], steps: Step[] }} Session
 * @typedef {{ step: Step | undefined, reason: string, command: string | null, snapshot?: Frame[] }} Failure
 * @typedef {{ paced: boolean, steps: Step[], sessions: Session[], failure?: Failure, problem?: string }} Trace
 * @typedef {{ time: number, position: number }} Moment A time of the trace, and when it is played.
 */

const REST_SECONDS = 0.5;
const MAX_PAUSE_SECONDS = 1;

/**
 * Its own steps, and the commands and markers of its sessions.
 * @param {Trace} trace
 * @returns {Step[]}
 */
function allSteps({ steps, sessions }) {
  const isNested = steps.length > 0;
  const recorded = sessions.flatMap(({ name, steps }) => steps.map((step) => ({ ...step, session: name, isNested })));
  return [...steps, ...recorded].sort((a, b) => a.start - b.start);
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
  let position = 0;
  return times.map((time, index) => {
    const pause = time - (times[index - 1] ?? time);
    const rest = ends.has(times[index - 1]) ? REST_SECONDS : 0;
    position += paced ? Math.min(pause, MAX_PAUSE_SECONDS) + rest : pause;
    return { time, position };
  });
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 1) return clock(seconds);
  return seconds < 0.0005 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
}
