// @ts-check

const data = JSON.parse(document.getElementById("cast")?.textContent ?? "");
const buttons = [...(document.getElementById("timeline")?.querySelectorAll("button") ?? [])];

const player = createPlayer(data, {
  controls: true,
  markers: buttons.map((button) => [Number(button.value), button.children[1].textContent]),
  poster: `npt:${data.at(-1)[0] + 1}`,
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
