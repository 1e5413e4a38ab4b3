import { z } from "zod";
import { suggestName } from "../common/suggest.ts";
import { type Gate, listImplicitGates, toGate } from "../model/rules.ts";
import type { Problem } from "../validation/problem.ts";
import type { ScenarioFile } from "./schema.ts";

export const expectSchema = z.union([
  z.enum(["pass", "fail"]),
  z.strictObject({
    fail: z.array(z.string()).min(1).max(1000)
      .describe("Exactly the gates that must fail, each by its name or by a unique check."),
  }),
]).describe("With fail, the run is a control.");

/** The gates whose `name` is `reference`, or whose `check` equals it apart from whitespace. */
export function findReferencedGates<G extends Gate>(reference: string, gates: G[]): G[] {
  const stripWhitespace = (text: string) => text.replace(/\s/g, "");
  return gates.filter(({ name, check }) =>
    name === reference.trim() || stripWhitespace(check) === stripWhitespace(reference)
  );
}

/** Each entry of `expect.fail` must select exactly one gate, and no gate may be selected twice. */
export function findExpectationProblems(file: ScenarioFile): Problem[] {
  const { expect, registry } = file;
  if (typeof expect !== "object") return [];
  const ownGates = file.gates.map(toGate);
  const gates = [...ownGates, ...listImplicitGates(ownGates, Boolean(registry.connect))];
  const selectedGates = new Set<Gate>();
  return expect.fail.flatMap((reference, index) => {
    const matches = findReferencedGates(reference, gates);
    const toProblem = (detail: string) => (
      { path: ["expect", "fail", index], message: `names "${reference}", ${detail}` }
    );
    if (matches.length === 0) {
      const hint = suggestName(reference, gates.map(({ name, check }) => name ?? check));
      return toProblem(`which is not a gate's name or check. ${hint}`);
    }
    if (matches.length > 1) {
      return toProblem(`which matches ${matches.length} gates. Give one a "name", and use that.`);
    }
    if (selectedGates.has(matches[0])) {
      return toProblem("a gate that is listed already. Remove it.");
    }
    selectedGates.add(matches[0]);
    return [];
  });
}
