// @ts-check

/**
 * @typedef {object} Player
 * @property {(seconds: number) => Promise<unknown>} seek
 * @property {() => number} getCurrentTime
 */

/** @type {{ create(source: object, parent: Element | null, options: object): Player }} */
const library = Reflect.get(window, "AsciinemaPlayer");
const data = JSON.parse(document.getElementById("cast")?.textContent ?? "");
const buttons = [...(document.getElementById("timeline")?.querySelectorAll("button") ?? [])];

const player = library.create({ data }, document.getElementById("player"), {
  controls: true,
  fit: "both",
  markers: buttons.map((button) => [Number(button.value), button.children[1].textContent]),
  poster: `npt:${data.at(-1)[0] + 1}`,
  preload: true,
  theme: "replay",
});

/** @type {HTMLButtonElement | undefined} */
let current;

/** @param {HTMLButtonElement | undefined} button */
function highlight(button) {
  if (button === current) return;
  current?.removeAttribute("aria-current");
  button?.setAttribute("aria-current", "step");
  button?.scrollIntoView({ block: "nearest" });
  current = button;
}

for (const button of buttons) {
  button.addEventListener("click", async () => {
    await player.seek(Number(button.value));
    highlight(button);
  });
}

// The player has no event for a seek on its own bar.
setInterval(() => {
  const now = player.getCurrentTime() + 1e-6;
  const reached = buttons.findLast((button) => Number(button.value) <= now);
  if (reached?.value !== current?.value) highlight(reached);
}, 200);
