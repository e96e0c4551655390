// @ts-check
// Elements and words. A text of a program only ever becomes a text node.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * Control characters become their symbols, and those that reorder text a replacement mark.
 * @param {string} text
 */
function visible(text) {
  return text
    .replace(/[\0-\x08\x0b-\x1f]/g, (control) => String.fromCharCode(0x2400 + control.charCodeAt(0)))
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/**
 * @param {string} kind A tag, and any classes after dots.
 * @param {(Node | string)[]} children
 */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

/**
 * For lists that may be too long to pass as arguments.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

/**
 * @param {() => unknown} act
 * @param {(Node | string)[]} children
 */
function button(act, ...children) {
  const made = element("button", ...children);
  made.addEventListener("click", act);
  return made;
}

/**
 * Marks one item of a list, and scrolls that list but not the page.
 * @param {HTMLElement} list
 * @param {Element | null | undefined} item
 */
function markCurrent(list, item) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item?.setAttribute("aria-current", "true");
  const scroll = () => {
    const [box, row] = [item?.closest("nav"), item?.closest("li") ?? item];
    if (!box || !(row instanceof HTMLElement) || !item?.hasAttribute("aria-current")) return;
    const top = row.getBoundingClientRect().top - box.getBoundingClientRect().top + box.scrollTop;
    const lowest = top + Math.min(2 * row.offsetHeight, box.clientHeight) - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, lowest), top - row.offsetHeight);
  };
  scroll();
  // The rows that have come into view get their real heights in the next frame.
  requestAnimationFrame(() => requestAnimationFrame(scroll));
}

/**
 * @param {number} number
 * @param {string} noun
 */
function count(number, noun) {
  const ending = number === 1 ? "" : noun.endsWith("ch") ? "es" : "s";
  return `${number.toLocaleString("en")} ${noun}${ending}`;
}

/** @param {number} seconds */
function clock(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/**
 * A command line, with a button that copies it.
 * @param {string} command
 */
function copyable(command) {
  const code = element("code", command);
  const copy = button(async () => {
    // A page that is served without HTTPS has no clipboard, and then the selection helps.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard?.writeText(command).then(() => (copy.textContent = "Copied"), () => {});
  }, "Copy");
  return element("span.command", code, copy);
}
