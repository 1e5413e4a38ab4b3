import assert from "node:assert/strict";
import { InputError } from "../common/errors.ts";
import { SourceFile } from "../validation/source.ts";
import { loadPlans, type Plan } from "./load.ts";
import { parseAssignment } from "./overrides.ts";

/** Five lines, so that what a test appends starts on line 6. */
export const FLEET = `registry: { type: zookeeper }
providers:
  base: { count: 10 }
consumers:
  web: { count: 2 }
`;

export function loadTestPlans(text: string, ...set: string[]): Plan[] {
  return loadPlans("test", new SourceFile("test.yaml", text), { set: set.map(parseAssignment) });
}

export function loadTestPlan(text: string, ...set: string[]): Plan {
  return loadTestPlans(text, ...set)[0];
}

/** Each of `steps` is the content of a YAML flow mapping. */
export function createTimeline(...steps: string[]): string {
  return `timeline:\n${steps.map((step) => `  - { ${step} }\n`).join("")}`;
}

/** Asserts that `load` throws one error line per pattern in `expected`, ignoring the file name. */
export function assertRejected(load: string | (() => unknown), ...expected: RegExp[]): void {
  assert.throws(typeof load === "string" ? () => loadTestPlans(load) : load, (error: Error) => {
    assert.ok(error instanceof InputError, error.stack);
    const lines = error.message.split("\n").map((line) => line.replace(/^test\.yaml:/, ""));
    assert.equal(lines.length, expected.length, error.message);
    lines.forEach((line, i) => assert.match(line, expected[i]));
    return true;
  });
}
