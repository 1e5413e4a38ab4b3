import { deepEqual, equal, match } from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { createDown, createRemove, createUpdate } from "../analysis/history_testing.ts";
import { range } from "../common/collections.ts";
import { evaluateDirectory } from "../library/evaluate.ts";
import {
  createCrashHistory,
  createTestDirectory,
  EXCESSIVE_LAG_RECORD,
  parseJunitCases,
} from "./directory_testing.ts";
import { evaluateOutcome } from "./outcome.ts";
import { formatRunSummary } from "./terminal.ts";

const SLOW = { name: "slow", check: "removal.max < 1s" };
const LATE_DISCOVERY = "discovery.max < 1ms";
const PASSING_GATE = "discovery.max < 1s";
const CRASH = { t: 6, type: "server-died", server: "server-1", exit: "code 3", log: [] };

/** Asserts that every output has the same outcome, and returns it with the mismatch codes. */
async function evaluateControl(options, addedGates = []) {
  const history = createCrashHistory({ expect: "fail", ...options });
  using directory = createTestDirectory({ ".": history });
  const result = await evaluateDirectory(directory.root, { gates: addedGates });
  const { verdict, runs: [{ report, outcome }] } = result;
  const verdictLabel = verdict.toUpperCase();
  equal(outcome, verdict);
  const terminal = stripVTControlCharacters(formatRunSummary(report, directory.root, Infinity));
  match(terminal, new RegExp(`^${verdictLabel}: `, "m"));
  match(directory.read("summary.md"), new RegExp(`^## ${verdictLabel}: `));
  match(directory.read("report.html"), new RegExp(`<title>${verdictLabel} `));
  const junitCases = parseJunitCases(directory.read("junit.xml"));
  equal(junitCases.some((name) => /: (failure|error)$/.test(name)), verdict !== "pass");
  return [verdict, ...evaluateOutcome(report).mismatches.map(({ code }) => code)];
}

Deno.test("exactly the listed gates of a control must fail", async () => {
  for (
    const [gates, expectedFailures, expected, options] of [
      [[SLOW, PASSING_GATE], ["slow"], ["pass"]],
      [[SLOW, LATE_DISCOVERY], ["slow", "discovery.max<1ms"], ["pass"]],
      [[SLOW], ["slow"], ["pass"], { removalMs: Infinity }],
      [[PASSING_GATE], ["staleness.never == 0"], ["pass"], { removalMs: Infinity }],
      [[PASSING_GATE], [PASSING_GATE], ["fail", "gate-held"], { removalMs: Infinity }],
      [[SLOW, PASSING_GATE], ["slow", PASSING_GATE], ["fail", "gate-held"]],
      [[SLOW, LATE_DISCOVERY], ["slow"], ["fail", "gate-unlisted"]],
      [[SLOW], ["slow", "renamed"], ["fail", "gate-missing"]],
      [[SLOW], ["slow"], ["invalid"], { more: EXCESSIVE_LAG_RECORD }],
    ]
  ) deepEqual(await evaluateControl({ gates, expectedFailures, ...options }), expected);
});

Deno.test("a server crash satisfies only a control that lists a gate on it", async () => {
  const evaluate = (expectedFailures, gates = [SLOW]) =>
    evaluateControl({ gates, expectedFailures, more: CRASH });
  deepEqual(await evaluate(undefined), ["fail", "server-crashed", "gate-unlisted"]);
  deepEqual(await evaluate(undefined, [SLOW, "servers.deaths <= 1"]), ["fail", "server-crashed"]);
  deepEqual(await evaluate(["slow"]), ["fail", "server-crashed", "gate-unlisted"]);
  deepEqual(await evaluate(["slow", "servers.deaths == 0"]), ["pass"]);
});

Deno.test("a control that passes fails, and an added gate never satisfies one", async () => {
  deepEqual(await evaluateControl({ gates: [SLOW] }), ["pass"]);
  deepEqual(await evaluateControl({ gates: [PASSING_GATE] }), ["fail", "control-passed"]);
  deepEqual(
    await evaluateControl({ gates: [PASSING_GATE] }, [LATE_DISCOVERY]),
    ["fail", "control-passed", "gate-unlisted"],
  );
  deepEqual(await evaluateControl({ gates: [SLOW] }, [LATE_DISCOVERY]), ["fail", "gate-unlisted"]);
});

Deno.test("a control with a list is invalid if an unlisted gate has only censored samples", async () => {
  const more = [
    createUpdate(200, 2, 1),
    createDown(300, 2),
    range(20).map((index) => createRemove(310, index + 1, 2)),
  ];
  const options = { gates: [SLOW, "update.max < 1s"], expectedFailures: ["slow"], more };
  deepEqual(await evaluateControl(options), ["invalid"]);
});
