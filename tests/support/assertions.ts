import { equal, match, ok } from "node:assert/strict";

/** Asserts that `text` contains each of `values`, which are strings or regular expressions. */
export function assertContains(text, ...values) {
  for (const value of values) {
    if (value instanceof RegExp) match(text, value);
    else ok(text.includes(value), `"${value}" is not in:\n${text}`);
  }
}

/** Asserts that `cause`, an entry of a report's `causes`, has `code` and names each of `values`. */
export function assertCause(cause, code, ...values) {
  equal(cause.code, code, `${cause.code}: ${cause.reason}`);
  assertContains(cause.reason, ...values);
}

export function listCauseCodes({ causes }) {
  return causes.map(({ code }) => code);
}

/** The `check` of each gate that failed or is invalid. */
export function listUnpassedGates({ gates }) {
  return gates.filter(({ verdict }) => verdict !== "pass").map(({ check }) => check);
}

/** Asserts that a report's `step` has each of `expectedCounts` for the client operation `op`. */
export function assertClientEvidence(step, op, expectedCounts) {
  for (const [key, count] of Object.entries(expectedCounts)) {
    equal(step.evidence.clients[op][key], count, `${op}.${key} of: ${step.proof}`);
  }
}
