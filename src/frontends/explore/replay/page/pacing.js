// @ts-check
// Actions come milliseconds apart. Here a recording is slowed until each can be seen.

const REST_SECONDS = 0.5;
const MAX_PAUSE_SECONDS = 1;

/**
 * @typedef {object} Paced
 * @property {Cast} cast
 * @property {number[]} starts When each step begins. Step 0 is the app's start, and step n is action n.
 * @property {number[]} rests When each has had its whole effect, and the next has had none.
 * @property {[number, string][]} sizes When the terminal takes each of its sizes.
 */

/**
 * @param {Cast} cast
 * @param {Action[]} actions
 * @returns {Paced}
 */
function pace([header, ...events], actions) {
  /** @type {Paced} */
  const paced = { cast: [header], starts: [0], rests: [], sizes: [[0, `${header.width}x${header.height}`]] };
  let [now, recorded, next] = [0, 0, 0];
  for (const until of [...actions.map((action) => action.at ?? 0), Infinity]) {
    for (; next < events.length && events[next][0] <= until; next++) {
      const [time, code, text] = events[next];
      now += Math.min(time - recorded, MAX_PAUSE_SECONDS);
      recorded = time;
      paced.cast.push([now, code, text]);
      if (code === "r") paced.sizes.push([now, text]);
    }
    paced.rests.push(now + REST_SECONDS / 2);
    now += REST_SECONDS;
    if (until < Infinity) paced.starts.push(now);
  }
  paced.cast.push([now, "o", ""]);
  return paced;
}

