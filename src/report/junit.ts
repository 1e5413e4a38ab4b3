import XmlBuilder from "fast-xml-builder";
import { formatGateLabel, formatGateResult } from "../analysis/gates/format.ts";
import type { GateResult, Report } from "../analysis/report.ts";
import { formatRunTitle } from "../common/format.ts";
import type { Batch, Comparison } from "./batch.ts";
import { describeChange } from "./comparison/pairing.ts";
import { describeBatchVerdict, evaluateOutcome, type Outcome } from "./outcome.ts";
import { sanitizeLine, sanitizeText } from "./sanitize.ts";

interface TestCase {
  name: string;
  /** Absent if it passed. */
  status?: "failure" | "error" | "skipped";
  /** The first line is the `message` attribute. */
  lines: string[];
}

type TestSuite = { name: string; cases: TestCase[]; seconds?: number };

const STATUS_BY_VERDICT = { pass: undefined, fail: "failure", invalid: "error" } as const;

/** An element is an object, with its attributes under `$`. */
const XML_OPTIONS = {
  attributesGroupName: "$",
  attributeNamePrefix: "",
  ignoreAttributes: false,
  // By default, an attribute whose value is "true" loses its value.
  suppressBooleanAttributes: false,
  suppressEmptyNode: true,
  format: true,
};

export function formatRunJunit(report: Report): string {
  return serializeSuites([createRunSuite(formatRunTitle(report.scenario, report.variant), report)]);
}

/** For a comparison only the changes are test cases, and the runs' own gates are omitted. */
export function formatBatchJunit(batch: Batch): string {
  const { title, verdict, reasons, runs, comparison } = batch;
  // A batch can be invalid although all of its runs are valid, as when one is missing.
  const batchCase = {
    name: describeBatchVerdict({ ...batch, verdict: "pass" }),
    status: STATUS_BY_VERDICT[verdict],
    lines: [...reasons, ...comparison?.warnings.map((warning) => `Warning: ${warning}`) ?? []],
  };
  return serializeSuites([
    ...comparison
      ? createComparisonSuites(comparison, verdict === "invalid" ? reasons : undefined)
      : runs.map(({ title, report }) => createRunSuite(title, report)),
    ...comparison || verdict === "invalid" ? [{ name: title, cases: [batchCase] }] : [],
  ]);
}

function createRunSuite(name: string, report: Report): TestSuite {
  const { verdict, reasons, expect, gates, durationMs } = report;
  const outcome = evaluateOutcome(report);
  const cases = gates.map((gate) => createGateCase(gate, report, outcome));
  if (verdict === "invalid") {
    cases.unshift({ name: "the run is valid", status: "error", lines: reasons });
  } else if (expect === "fail") {
    const status = STATUS_BY_VERDICT[outcome.verdict];
    cases.unshift({ name: "the control fails", status, lines: outcome.reasons });
  }
  return { name, cases, seconds: (durationMs ?? 0) / 1000 };
}

function createGateCase(gate: GateResult, report: Report, { mismatches }: Outcome): TestCase {
  const { verdict, reasons, expect, findings } = report;
  const [name, result] = [formatGateLabel(gate), formatGateResult(gate)];
  const createCase = (status: TestCase["status"], ...lines: string[]) => ({ name, status, lines });
  if (verdict === "invalid") {
    return createCase("error", `The run is inconclusive. ${reasons[0].split("\n")[0]}`);
  }
  const mismatch = mismatches.find((mismatch) => mismatch.gate === gate);
  if (mismatch) return createCase("failure", mismatch.reason);
  if (gate.verdict === "pass") return createCase(undefined, result);
  if (expect === "fail") return createCase("skipped", `Failed, as the control expects: ${result}`);
  return createCase("failure", `The gate failed: ${result}`, ...findings.map(({ text }) => text));
}

function createComparisonSuites({ pairings }: Comparison, invalidReasons?: string[]): TestSuite[] {
  return pairings.map(({ candidate, changes }) => ({
    name: candidate,
    cases: changes.map((change): TestCase => {
      const { name, outcome } = change;
      if (invalidReasons) return { name, status: "error", lines: invalidReasons.slice(0, 1) };
      const status = outcome === "regression" ? "failure" : undefined;
      return { name, status, lines: [describeChange(change)] };
    }),
  }));
}

function countCases(cases: TestCase[]) {
  const [failures, errors, skipped] = ["failure", "error", "skipped"]
    .map((expected) => cases.filter(({ status }) => status === expected).length);
  return { tests: cases.length, failures, errors, skipped };
}

function toCaseElement({ name, status, lines }: TestCase, classname: string) {
  const $ = { classname, name: sanitizeLine(name) };
  const text = sanitizeText(lines.join("\n"));
  if (status) return { $, [status]: { $: { message: text.split("\n")[0] }, "#text": text } };
  return text === "" ? { $ } : { $, "system-out": text };
}

function toSuiteElement({ name, cases, seconds = 0 }: TestSuite) {
  const classname = sanitizeLine(name);
  return {
    $: { name: classname, ...countCases(cases), time: Number(seconds.toFixed(3)) },
    testcase: cases.map((testCase) => toCaseElement(testCase, classname)),
  };
}

function serializeSuites(suites: TestSuite[]): string {
  // Jenkins' junit-10.xsd allows `skipped` only on a suite, and `time` with at most three decimals.
  const { tests, failures, errors } = countCases(suites.flatMap(({ cases }) => cases));
  const testsuites = {
    $: { name: "rollcall", tests, failures, errors },
    testsuite: suites.map(toSuiteElement),
  };
  return `<?xml version="1.0" encoding="UTF-8"?>\n${
    new XmlBuilder(XML_OPTIONS).build({ testsuites })
  }`;
}
