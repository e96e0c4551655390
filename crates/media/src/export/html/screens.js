// @ts-check
// A recording's screens, as `frames.rs` writes them, and drawing one as text.

/**
 * @typedef {[text: string, style: number, width?: number]} TextRun
 * @typedef {[time: number, cols: number, rows: number, cursor: number[] | null,
 *   changed: [number, TextRun[] | number][], colors: string]} PackedFrame
 * @typedef {{ frames: PackedFrame[], styles: string[], steps: Step[] }} Recording
 * @typedef {{ time: number, cols: number, cursor: number[] | null, rows: TextRun[][], styles: string[],
 *   colors: string }} Frame
 */

/**
 * A part of the page's data, as `parts.rs` writes it.
 * @template T
 * @param {string} id
 * @returns {Promise<T | undefined>} Nothing if that part was left out.
 */
async function unpack(id) {
  const packed = document.getElementById(id)?.textContent;
  if (!packed) return undefined;
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @param {Recording} recording
 * @returns {Frame[]}
 */
function framesOf({ frames, styles }) {
  /** @type {TextRun[][]} */
  const known = [];
  /** @type {TextRun[][]} */
  let rows = [];
  return frames.map(([time, cols, height, cursor, changed, colors]) => {
    rows = rows.slice(0, height);
    for (const [y, row] of changed) rows[y] = known[typeof row === "number" ? row : known.push(row) - 1];
    return { time, cols, cursor, rows, styles, colors };
  });
}

/**
 * The last of some sorted items for which `isReached` holds, or else the first.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} isReached
 * @returns {T | undefined}
 */
function lastReached(items, isReached) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (isReached(items[middle])) low = middle;
    else high = middle;
  }
  return items[low];
}

/** @param {Frame | undefined} frame */
function textOf(frame) {
  return frame?.rows.map((runs) => runs.map(([text]) => text).join("")).join("\n") ?? "";
}

/**
 * One `pre` with real line breaks, so that it can be selected, copied and searched.
 * @param {Frame} frame
 */
function drawScreen({ cols, rows, cursor, styles, colors }) {
  const screen = element("pre.screen");
  screen.style.cssText = `--cols: ${cols}; --rows: ${rows.length}; --x: ${cursor?.[0]}; --y: ${cursor?.[1]}; ${colors}`;
  screen.classList.toggle("with-cursor", cursor !== null);
  for (const runs of rows) {
    for (const [text, style, width] of runs) {
      const css = styles[style] + (width ? `display: inline-block; width: ${width}ch` : "");
      screen.append(css ? Object.assign(element("span", text), { style: css }) : visible(text));
    }
    screen.append("\n");
  }
  return screen;
}

/**
 * Marks a text wherever it shows in these elements, even across changes of style.
 * @param {string} wanted In lower case.
 * @param {Iterable<Element>} places
 */
function highlight(wanted, places) {
  /** @type {Range[]} */
  const ranges = [];
  for (const place of wanted ? places : []) {
    const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
    /** @type {{ node: Node, start: number }[]} */
    const pieces = [];
    let text = "";
    for (let node; (node = walker.nextNode()); text += node.textContent) pieces.push({ node, start: text.length });
    const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    for (const { index, 0: found } of text.matchAll(pattern)) {
      const [first, last] = [index, index + found.length - 1].map((at) => lastReached(pieces, (it) => it.start <= at));
      if (!first || !last) continue;
      const range = new Range();
      range.setStart(first.node, index - first.start);
      range.setEnd(last.node, index + found.length - last.start);
      ranges.push(range);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, 10_000)));
}
