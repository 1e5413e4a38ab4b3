import type { Secret } from "../common/secret.ts";
import type { Schedule } from "../model/actions.ts";
import { registries } from "../registries/mod.ts";
import type { SourceFile } from "../validation/source.ts";
import type { Override } from "./overrides.ts";
import { createPlans } from "./plans.ts";
import type { Scenario } from "./scenario.ts";

/** Everything that one run needs to start. */
export interface Plan {
  name: string;
  variant?: string;
  /** `fail` marks a control. `scenario.expect` may name the gates that must fail. */
  expect: "pass" | "fail";
  scenario: Scenario;
  /** A getter that replans on a cache miss. Copy the plan to retain its schedule. */
  readonly schedule: Schedule;
  /** The references that a run resolves. `location` has the file, the line and the key. */
  secretReferences: { location: string; reference: Secret }[];
}

export interface LoadOptions {
  /** Applied after the variant's overrides. */
  set?: Override[];
  /** The only variant to return. The others are still validated. */
  variant?: string;
  /** For plans that will not run: skips the measurability, secret and redacted-value checks. */
  skipRunChecks?: boolean;
  /** Called for each returned plan while its schedule is cached, even if a later one fails. */
  onPlanned?(plan: Plan): void;
}

/** As `createPlans`, with every registry. */
export function loadPlans(name: string, source: SourceFile, options: LoadOptions = {}): Plan[] {
  return createPlans(name, source, registries, options);
}
