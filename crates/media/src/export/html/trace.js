// @ts-check
// The page of one trace: a test's attempt, or an exported session.

/**
 * @typedef {{ paced: boolean, steps: Step[], sessions: string[],
 *   failure: { step: number | null, reason: string, command: string | null } | null }} Overview
 */

/** @param {Overview} overview */
async function showTrace({ paced, steps, sessions: names, failure }) {
  const recordingOf = (/** @type {string} */ id) => /** @type {Promise<Recording | undefined>} */ (unpack(id));
  const load = async (/** @type {string} */ name, /** @type {number} */ number) => {
    const recording = await recordingOf(`session-${number}`);
    return { name, frames: recording ? framesOf(recording) : [], steps: recording?.steps ?? [] };
  };
  const [sessions, compared] = await Promise.all([Promise.all(names.map(load)), recordingOf("snapshot")]);
  const frames = compared ? framesOf(compared) : [];
  const screens = [0, 1, 2].flatMap((time) => lastReached(frames, (frame) => frame.time <= time) ?? []);
  const snapshot = compared && screens;
  const failed = failure ? { ...failure, step: steps[failure.step ?? -1], snapshot } : undefined;
  new Viewer().show({ paced, steps, sessions, failure: failed }, addressedStep()?.index);
}

unpack("trace").then((overview) => showTrace(/** @type {Overview} */ (overview)));
