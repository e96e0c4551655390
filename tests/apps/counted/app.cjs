// Reads keys. The marks say what a run with enough keys must, and must not, have covered.
"use strict";

/** @returns {void} */
function unused() {
  console.log("unused"); // never
}

/** @param {Buffer} keys */
function onKeys(keys) {
  if (keys.toString() === "q") {
    process.exit(0);
  }
  if (keys.toString() === "a") {
    console.log("added"); // runs
  }
}

process.stdin.setRawMode(true);
process.stdin.on("data", onKeys);
console.log("a: add  q: quit"); // runs
module.exports = { unused };
