import type { ShellUse } from "./client.js";
import { CallSite } from "./failures.js";
import { toParams } from "./params.js";
import type { FindOptions, InputResult, Match, MouseClickOptions } from "./types.js";
import type { CallOptions, Text } from "./values.js";

export interface LocatorWaitOptions extends CallOptions {
  /** The text must be absent. */
  not?: boolean;
  /** Give up after this many milliseconds. */
  timeout?: number;
}

/** A part of the screen around a locator's text, in which to look for other text. */
export interface Area {
  getByText(text: Text, options?: FindOptions): Locator;
}

/** Says where a text shows, and waits for it by itself. */
export class Locator {
  constructor(
    private readonly terminal: ShellUse,
    private readonly text: Text,
    private readonly options: FindOptions,
  ) {}

  /** Narrows it by `style`, `fg`, `bg`, `region`, `after` or `link`. */
  filter(options: FindOptions): Locator {
    return new Locator(this.terminal, this.text, { ...this.options, ...options });
  }

  /** Only this match, counting from 0 in reading order. */
  nth(index: number): Locator {
    return this.filter({ nth: index });
  }

  first(): Locator {
    return this.nth(0);
  }

  last(): Locator {
    return this.nth(-1);
  }

  /** Only where it lies inside a match of the other. */
  within(other: Locator): Locator {
    return this.with("within", other);
  }

  /** The matches of both. */
  or(other: Locator): Locator {
    return new Locator(this.terminal, `${this.text} or ${other.text}`, {}).with("anyOf", this).with("anyOf", other);
  }

  /** The innermost box that is drawn around the text, or that has it as its title. */
  enclosingBox(): Area {
    return this.area("inBox");
  }

  /** The whole row that shows the text. */
  row(): Area {
    return this.area("inRow");
  }

  private area(name: "inBox" | "inRow"): Area {
    return { getByText: (text, options = {}) => new Locator(this.terminal, text, options).with(name, this) };
  }

  private with(name: "inBox" | "inRow" | "within" | "anyOf", other: Locator): Locator {
    const nested = JSON.stringify(toParams({ ...other.options, text: other.text }));
    return this.filter({ [name]: [this.options[name] ?? [], nested].flat() });
  }

  /** Waits until there is exactly one match, or none with `not`. */
  expect(options?: LocatorWaitOptions & { not?: false }): Promise<Match>;
  expect(options?: LocatorWaitOptions): Promise<Match | undefined>;
  expect(options?: LocatorWaitOptions): Promise<Match | undefined> {
    return this.terminal.expectText(this.text, { ...this.options, ...options });
  }

  /** Waits until there is any match, or none with `not`. */
  wait(options?: LocatorWaitOptions & { not?: false }): Promise<Match>;
  wait(options?: LocatorWaitOptions): Promise<Match | undefined>;
  wait(options?: LocatorWaitOptions): Promise<Match | undefined> {
    return this.terminal.waitText(this.text, { ...this.options, ...options });
  }

  /** Waits as `expect` does, and clicks the middle of the match. */
  click(options: MouseClickOptions & { wait: true }): Promise<InputResult>;
  click(options?: MouseClickOptions): Promise<InputResult | undefined>;
  async click(options: MouseClickOptions = {}): Promise<unknown> {
    const site = new CallSite();
    await this.expect({ timeout: options.timeout, signal: options.signal });
    const target = { ...this.options, ...options, onText: this.text };
    return this.terminal.inner.call({ rpc: "mouse_click" }, [target], site);
  }

  /** The matches now, with no wait. */
  all(): Promise<Match[]> {
    return this.terminal.find(this.text, this.options);
  }

  async count(): Promise<number> {
    return (await this.all()).length;
  }
}
