// @ts-check

/**
 * @typedef {object} Player
 * @property {(seconds: number) => Promise<unknown>} seek
 * @property {() => Promise<unknown>} play
 * @property {() => Promise<unknown>} pause
 * @property {() => void} dispose
 * @property {() => number} getCurrentTime
 * @property {(name: string, handle: () => void) => void} addEventListener
 */

/**
 * Puts a player into `#player`.
 * @param {unknown[]} data An asciicast's header and events.
 * @param {object} options
 * @returns {Player}
 */
function createPlayer(data, options) {
  const all = { fit: "both", preload: true, theme: "replay", ...options };
  return Reflect.get(window, "AsciinemaPlayer").create({ data }, document.getElementById("player"), all);
}

