// The table that the Python library runs too.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { IsolatedTest, ShellUse } from "shell-use-sdk";

const cases = JSON.parse(readFileSync(new URL("../../cases.json", import.meta.url), "utf8"));
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const mapFields = (object, map) => Object.fromEntries(Object.entries(object).map(map));

function valueOf(value) {
  if (Array.isArray(value)) return value.map(valueOf);
  return value?.pattern ? new RegExp(value.pattern, "i") : value;
}

/** What `expected` speaks of. */
function partOf(actual, expected) {
  if (Array.isArray(expected)) return actual.map((item, index) => partOf(item, expected[index]));
  if (typeof expected !== "object" || expected === null) return actual;
  return mapFields(expected, ([name, field]) => [name, partOf(actual[camelCase(name)], field)]);
}

function call(terminal, path, args, given) {
  const [name, ...owners] = camelCase(path).split(".").reverse();
  const options = mapFields(given, ([key, value]) => [camelCase(key), valueOf(value)]);
  if (owners.at(-1) === "locator") {
    const texts = args.values();
    let located = terminal.getByText(texts.next().value);
    for (const step of owners.toReversed().slice(1)) {
      if (step === "getByText") located = located.getByText(texts.next().value);
      else if (["or", "within"].includes(step)) located = located[step](terminal.getByText(texts.next().value));
      else located = located[step]();
    }
    return located.filter(options)[name]();
  }
  return (owners.length > 0 ? terminal.mouse : terminal)[name](...valueOf(args), options);
}

const engines = {
  async "in a test"(context) {
    const isolated = await IsolatedTest.start();
    context.after(() => isolated[Symbol.asyncDispose]());
    return isolated.terminal();
  },
  async "in the daemon"(context) {
    const terminal = ShellUse.ephemeral("case");
    context.after(() => terminal[Symbol.asyncDispose]());
    return terminal;
  },
};
const runs = Object.keys(engines).flatMap((place) => Object.entries(cases).map((it) => [place, ...it]));

for (const [place, title, steps] of runs) {
  test(`${title}, ${place}`, async (context) => {
    const terminal = await engines[place](context);
    for (const [path, args, options, ...expected] of steps) {
      const result = call(terminal, path, args, options);
      const { error: code, kind, message = "" } = expected[0] ?? {};
      if (code || kind) {
        await assert.rejects(result, (error) => {
          assert.deepEqual([error.code, error.kind], [code ?? error.code, kind ?? error.kind], error);
          return error.message.includes(message);
        });
      } else {
        const actual = await result;
        assert.deepEqual(
          expected.map((it) => partOf(actual, it)),
          expected,
          path,
        );
      }
    }
  });
}

test("a session that a test opens is isolated", async (context) => {
  const terminal = await engines["in a test"](context);
  await terminal.open({ shell: "bash", env: { A: "x=1" } });
  assert.equal((await terminal.exec("echo $A $CI; ls -A . ~ | wc -l")).output, "x=1\n3");
});
