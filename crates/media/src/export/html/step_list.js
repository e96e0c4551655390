// @ts-check
// The list of a trace's steps, and searching it.

const GROUP_ROWS = 50;

class StepList {
  /** @type {HTMLElement[]} */ rows = [];
  /** @type {HTMLElement[]} */ items = [];
  /** @type {string[]} In lower case, for each step. */ texts = [];
  /** @type {HTMLElement | undefined} The only row in the order of the Tab key. */ tabStop;
  current = -1;

  /**
   * @param {Step[]} steps
   * @param {boolean} namesSession
   * @param {(index: number) => unknown} onPick
   */
  show(steps, namesSession, onPick) {
    this.rows = steps.map((step, index) => stepRow(step, namesSession, () => onPick(index)));
    this.texts = steps.map(({ label, location, status, output }) =>
      [label, location, status?.words, status?.kind === "bad" ? "failed" : "", output].join("\n").toLowerCase(),
    );
    this.current = -1;
    this.items = this.rows.map((row) => element("li", row));
  }

  /** The indices of the rows that the search leaves. */
  listed() {
    return [...this.rows.keys()].filter((index) => !this.rows[index].hidden);
  }

  /** @param {number} index */
  mark(index) {
    markCurrent(byId("steps"), this.rows[(this.current = index)]);
    this.moveTabStop();
  }

  /**
   * @param {string} wanted In lower case.
   * @param {(index: number) => boolean} isOnScreen
   */
  filter(wanted, isOnScreen) {
    this.rows.forEach((row, index) => (row.hidden = !this.texts[index].includes(wanted) && !isOnScreen(index)));
    // In groups, which the browser lays out only when they come into view.
    const items = this.listed().map((index) => this.items[index]);
    const starts = Array.from({ length: Math.ceil(items.length / GROUP_ROWS) }, (_, group) => group * GROUP_ROWS);
    fill(byId("steps"), starts.map((start) => element("ol", ...items.slice(start, start + GROUP_ROWS))));
    byId("nothing").hidden = this.rows.some((row) => !row.hidden);
    byId("nothing").textContent = this.rows.length ? "No step matches the search." : "There are no commands or markers.";
    this.mark(this.current);
  }

  moveTabStop() {
    this.tabStop?.setAttribute("tabindex", "-1");
    this.tabStop = this.rows[this.current]?.hidden === false ? this.rows[this.current] : this.rows.find((row) => !row.hidden);
    this.tabStop?.setAttribute("tabindex", "0");
  }
}

/**
 * @param {Step} step
 * @param {boolean} namesSession
 * @param {() => unknown} onPick
 */
function stepRow({ label, location, session, seconds, status, isNested }, namesSession, onPick) {
  const place = [location, namesSession && session].filter(Boolean).join(" · ");
  const row = button(
    onPick,
    element("span", element("code", label), place ? element("small", place) : ""),
    typeof seconds === "number" ? element("time", duration(seconds)) : "",
    status ? element(`b.${status.kind}`, status.words) : "",
  );
  row.classList.toggle("nested", Boolean(isNested));
  return Object.assign(row, { tabIndex: -1 });
}
