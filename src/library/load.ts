import { InputError } from "../common/errors.ts";
import { findScenario } from "../scenario/catalog.ts";
import type { LoadOptions, Plan } from "../scenario/load.ts";
import { type Override, parseAssignment } from "../scenario/overrides.ts";
import { createPlans, importRegistriesOf } from "../scenario/plans.ts";
import { SourceFile, YAML_OPTIONS } from "../validation/source.ts";
import { yaml } from "../validation/yaml.ts";
import type { ScenarioInput } from "./scenario_input.ts";

/** A scenario object, or the name or file of a scenario. */
export type ScenarioReference = ScenarioInput | string;

export interface ScenarioOverrides {
  /** Seeds the steps' choice of targets. */
  seed?: number;
  /** Values by dotted path, or `key.path=value` as on the command line. */
  set?: Record<string, unknown> | string[];
  /** Runs only this variant. */
  variant?: string;
}

/** Returns the plans of each reference. One `InputError` lists the problems of all of them. */
export async function loadScenarios(
  references: ScenarioReference[],
  options: ScenarioOverrides,
  onPlanned?: LoadOptions["onPlanned"],
): Promise<Plan[][]> {
  const { set = [], seed, variant } = options;
  const overrides: Override[] = Array.isArray(set)
    ? set.map(parseAssignment)
    : Object.entries(set).map(([path, value]) => ({ path, value }));
  if (seed !== undefined) overrides.push({ path: "seed", value: seed });
  const scenarios: Plan[][] = [];
  const errors = references.length === 0 ? ["There is no scenario to run. Give at least one."] : [];
  for (const reference of references) {
    try {
      const { name, source } = await resolveSource(reference);
      const registries = await importRegistriesOf(source, overrides);
      scenarios.push(createPlans(name, source, registries, { set: overrides, variant, onPlanned }));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      errors.push(error.message);
    }
  }
  if (errors.length > 0) throw new InputError(errors.join("\n"));
  return scenarios;
}

async function resolveSource(reference: ScenarioReference) {
  if (typeof reference === "string") {
    const { name, file } = findScenario(reference);
    return { name, source: await SourceFile.read(file) };
  }
  const { name = "scenario", ...scenario } = reference;
  // Its paths are relative to the source file, so that name must contain no directory.
  const text = yaml.stringify(scenario, { ...YAML_OPTIONS, aliasDuplicateObjects: false });
  return { name, source: new SourceFile(name.replaceAll("/", "-"), text) };
}
