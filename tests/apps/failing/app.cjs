// Waits for a line, then fails in the way that its argument names.
"use strict";

/** @type {Record<string, () => void>} */
const modes = {
  throw() {
    throw new TypeError("planted"); // throw
  },
  string() {
    throw "planted"; // string
  },
  object() {
    throw { planted: 1 }; // object
  },
  rejection() {
    Promise.reject(new RangeError("planted")); // rejection
  },
  bare() {
    Promise.reject("planted");
  },
  null() {
    throw null;
  },
  library() {
    require("node:fs").readFileSync("/no/such/file"); // library
  },
  handled() {
    console.error("Error: cannot open notes.txt");
    process.exit(1);
  },
};

process.stdin.on("data", () => modes[process.argv[2]]());
console.log("ready");
