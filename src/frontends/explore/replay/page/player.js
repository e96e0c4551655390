// @ts-check
// Shows a launch or a finding in the viewer, with a step for each action.

/**
 * @typedef {object} Subject
 * @property {string} id Of its part.
 * @property {string} title
 * @property {string} ifLeftOut
 * @property {string} ending
 * @property {boolean} isFault
 * @property {Action[]} [actions] In place of its part's.
 * @property {number} [began] On the run's clock.
 */

class Player {
  /** @type {(number | undefined)[]} When each step began, on the run's clock. */ times = [];
  /** Counts requests, so that one which is slow to unpack gives way to a later one. */
  requests = 0;

  /** @param {(time: number | undefined) => void} onMove Takes the moment shown, on the run's clock. */
  constructor(onMove) {
    this.viewer = new Viewer((index) => onMove(this.times[index]));
  }

  /**
   * @param {Subject} subject
   * @param {(actions: Action[]) => number} pickStep Step 0 is the app's start, and step n is action n.
   * @returns {Promise<boolean>} False if another request has come since.
   */
  async show(subject, pickStep) {
    const request = ++this.requests;
    /** @type {Part} */
    const part = (await unpack(subject.id)) ?? { actions: [], problem: subject.ifLeftOut };
    if (request !== this.requests) return false;
    const actions = subject.actions ?? part.actions;
    const frames = part.recording ? framesOf(part.recording) : [];
    const steps = [{ line: "(start)", at: 0 }, ...actions].map(({ line, at = 0 }, index) => {
      const isLast = index === actions.length;
      const end = Math.max((isLast ? frames.at(-1)?.time : actions[index].at) ?? 0, at);
      const status = { kind: subject.isFault ? "bad" : "unknown", words: subject.ending };
      return { label: line, start: at, end, seconds: end - at, status: isLast ? status : null };
    });
    const sessions = part.recording ? [{ name: "app", frames, steps: [] }] : [];
    this.times = [subject.began, ...actions.map((action) => action.time)];
    byId("showing").textContent = visible(subject.title);
    this.viewer.place = subject.id;
    this.viewer.show({ paced: true, steps, sessions, problem: part.problem }, pickStep(actions));
    return true;
  }
}
