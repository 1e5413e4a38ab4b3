import { dirname } from "node:path";
import { InputError } from "../common/errors.ts";
import { formatStepLabel } from "../common/format.ts";
import { findClosestName, suggestName } from "../common/suggest.ts";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import { importRegistries, REGISTRY_TYPES } from "../registries/importers.ts";
import { BudgetExceededError } from "../schedule/budget.ts";
import { findMeasurabilityProblems } from "../schedule/schedule_checks.ts";
import { selectsSubset } from "../schedule/step_execution.ts";
import { LIMITS } from "../validation/limits.ts";
import {
  formatProblem,
  isMap,
  type Path,
  type Problem,
  validateInput,
  ValidationError,
} from "../validation/problem.ts";
import type { SourceFile } from "../validation/source.ts";
import { findExistingClusterProblems } from "./existing_cluster.ts";
import { findExpectationProblems } from "./expectation.ts";
import type { LoadOptions, Plan } from "./load.ts";
import { chargeMinimumCost } from "./minimum_cost.ts";
import { applyOverride, getMap, type Override, validatePresetChange } from "./overrides.ts";
import { resolveCommandDirectories, resolveFilePaths } from "./paths.ts";
import { cacheSchedule, getSchedule, planSchedule } from "./plan_schedule.ts";
import { findReferenceProblems } from "./references.ts";
import { findTimingProblems, resolveScenario, type Scenario } from "./scenario.ts";
import { getScenarioSchema, type Variant, variantSchema, variantsSchema } from "./schema.ts";
import {
  findOverrideSecretProblems,
  findRedactedValues,
  findSecretProblems,
  listSecretReferences,
} from "./secrets.ts";

interface LocatedOverride extends Override {
  /** The override's location in the file. Absent for `--set`. */
  sourcePath?: Path;
}

/** The path that an override changed, and that override. */
type Change = [Path, LocatedOverride];

/** Imports only the registry that `source` names, unless a variant or `set` may replace it. */
export function importRegistriesOf(
  { data }: SourceFile,
  set: Override[],
): Promise<RegistryDriver[]> {
  const variantPaths = Object.values(getMap(data, "variants"))
    .flatMap((variant) => Object.keys(getMap(variant, "set")));
  const isReplaced = [...variantPaths, ...set.map(({ path }) => path)]
    .some((path) => path === "registry" || path === "registry.type");
  const type = REGISTRY_TYPES.find((type) => type === getMap(data, "registry").type);
  return importRegistries(type && !isReplaced ? [type] : REGISTRY_TYPES);
}

/**
 * Returns one plan per variant. Throws an `InputError` that lists the problems of all variants.
 * `registries` must include the result of `importRegistriesOf`.
 */
export function createPlans(
  name: string,
  source: SourceFile,
  registries: RegistryDriver[],
  options: LoadOptions,
): Plan[] {
  const { data } = source;
  if (!isMap(data)) {
    const cause = data === null ? "is empty" : "is not a map of keys";
    const hint = 'Start with "registry: { type: zookeeper }", or copy a shipped scenario.';
    throw new InputError(`${source.file}:1: the file ${cause}. ${hint}`);
  }
  const errors = new ErrorList(source);
  const { variants: variantInputs, ...base } = data;
  const { problems } = validateInput(variantsSchema, variantInputs ?? {});
  for (const { path, message } of problems) errors.add({ path: ["variants", ...path], message });
  const variantEntries = Object.entries(getMap(data, "variants"));
  // Each variant costs a validation of the whole file.
  if (variantEntries.length > LIMITS.variants) errors.throwIfAny(variantEntries.length);
  // One malformed variant must not hide the problems of the others.
  const variants = Object.fromEntries(
    variantEntries.map(([name, variant]) => [name, variantSchema.safeParse(variant).data]),
  );

  const names = Object.keys(variants);
  const validated = (names.length > 0 ? names : [undefined]).flatMap((variant) => {
    if (errors.isFull) return [];
    const overrides = variant === undefined ? [] : listOverrides(variant, variants[variant]);
    // `--set gates=...` for one variant may remove the gates that another one names.
    if (options.set?.length && (options.variant ?? variant) !== variant) {
      overrides.push({ path: "expect", value: "pass" });
    }
    overrides.push(...options.set ?? []);
    return validateVariant(base, overrides, errors, variant, registries, options) ?? [];
  });
  errors.throwIfAny(names.length);

  const plans: Plan[] = [];
  for (const { variant, scenario: unplanned, secretReferences, reportProblem } of validated) {
    let isOverBudget = false;
    const planned = catchProblems(() => planScenario(unplanned, options), (problem, error) => {
      reportProblem(problem);
      isOverBudget = error instanceof BudgetExceededError;
    });
    // Planning each remaining variant up to the limit would multiply the time to fail.
    if (isOverBudget) break;
    if (!planned || (options.variant ?? variant) !== variant) continue;
    const { scenario, schedule } = planned;
    cacheSchedule(scenario, schedule);
    const expect = (scenario.expect ?? "pass") === "pass" ? "pass" : "fail";
    const plan = createPlan({ name, variant, expect, scenario, secretReferences });
    plans.push(plan);
    options.onPlanned?.(plan);
  }
  errors.throwIfAny(names.length);
  for (const override of options.set ?? []) {
    for (const problem of findOverrideSecretProblems(override)) {
      errors.add(problem, undefined, problem.path, override);
    }
  }
  errors.throwIfAny(names.length);

  if (options.variant !== undefined && !names.includes(options.variant)) {
    const message = `there is no variant "${options.variant}". ${
      suggestName(options.variant, names)
    }`;
    throw new InputError(`${source.file}:${source.getLine(["variants"])}: ${message}`);
  }
  return plans;
}

function createPlan(fields: Omit<Plan, "schedule">): Plan {
  return {
    ...fields,
    get schedule() {
      return getSchedule(fields.scenario);
    },
  };
}

function listOverrides(name: string, variant?: Variant): LocatedOverride[] {
  const overrides = Object.entries(variant?.set ?? {}).map(([path, value]) => (
    { path, value, sourcePath: ["variants", name, "set", path] }
  ));
  if (!variant?.expect) return overrides;
  const sourcePath = ["variants", name, "expect"];
  return [...overrides, { path: "expect", value: variant.expect, sourcePath }];
}

/** Runs the checks that need no schedule. Returns `undefined` if one fails. */
function validateVariant(
  base: Record<string, unknown>,
  overrides: LocatedOverride[],
  errors: ErrorList,
  variant: string | undefined,
  registries: RegistryDriver[],
  { skipRunChecks }: LoadOptions,
) {
  const data = structuredClone(base);
  const changes: Change[] = [];
  for (const override of overrides) {
    catchProblems(
      () => changes.push([applyOverride(data, override, registries), override]),
      (problem) => errors.add(problem, variant, override.sourcePath, override),
    );
  }
  // A file path is relative to the scenario file, or to the working directory if from `--set`.
  const getBaseDirectory = (path: Path) => {
    const [, override] = findOrigin(path, changes);
    return override && !override.sourcePath ? "." : dirname(errors.source.file);
  };
  const reportProblem = (problem: Problem) =>
    errors.add(problem, variant, ...findOrigin(problem.path, changes));
  return catchProblems(() => {
    const redacted = skipRunChecks ? [] : findRedactedValues(data);
    if (redacted.length > 0) throw new ValidationError(redacted);
    validatePresetChange(base, data, registries);
    resolveCommandDirectories(data, getBaseDirectory);
    resolveFilePaths(data, getBaseDirectory);
    const scenario = validateScenario(data, registries, skipRunChecks);
    scenario.notes.push(...getReselectionNotes(scenario, changes));
    const secretReferences = listSecretReferences(data).map(({ path, reference }) => {
      const line = errors.source.getLine(findOrigin(path, changes)[0]);
      return { location: `${errors.source.file}:${line}: ${path.join(".")}`, reference };
    });
    return { variant, scenario, secretReferences, reportProblem };
  }, reportProblem);
}

/** Warns where an override changes the id of an unnamed step, and thereby its random targets. */
function getReselectionNotes({ timeline }: Scenario, changes: Change[]): string[] {
  return timeline.flatMap((step, index) => {
    if (step.name !== undefined || !(selectsSubset(step) || step.do === "churn")) return [];
    const key = ["at", "do"].find((key) =>
      findOrigin(["timeline", index, key], changes)[1]?.path.endsWith(`.${key}`)
    );
    if (!key) return [];
    return `In ${formatStepLabel(step, index)}, overriding "${key}" changes which targets are ` +
      'selected. Give the step a "name" to keep them.';
  });
}

/** Returns the source location of the value at `path`, and the override that set it, if any. */
function findOrigin(path: Path, changes: Change[]): [Path, LocatedOverride?] {
  for (const [changed, override] of changes.toReversed()) {
    const last = changed.length - 1;
    const isSameKey = (key: PropertyKey, i: number) => String(path[i] ?? key) === String(key);
    const index = changed[last];
    if (override.value === null && typeof index === "number") {
      // Removing a list entry decremented the indexes of the later ones.
      if (changed.slice(0, last).every(isSameKey) && Number(path[last]) >= index) {
        path = path.with(last, Number(path[last]) + 1);
      }
    } else if (path.length > 0 && changed.every(isSameKey)) {
      return [override.sourcePath?.concat(path.slice(changed.length)) ?? path, override];
    }
  }
  return [path];
}

function validateScenario(
  data: Record<string, unknown>,
  registries: RegistryDriver[],
  skipRunChecks?: boolean,
): Scenario {
  if ("variants" in data) {
    throw new ValidationError([{ path: ["variants"], message: "cannot be set. Edit the file." }]);
  }
  const type = isMap(data.registry) ? data.registry.type : undefined;
  const types = registries.map(({ type }) => type);
  // If `type` is invalid, the other keys are still validated, against the closest registry.
  const registry = registries[types.indexOf(findClosestName(String(type), types) ?? types[0])];
  const { value, problems: schemaProblems } = validateInput(getScenarioSchema(registry), data);
  // A key that the schema rejects would not be accepted with a secret reference either.
  const rejectedKeys = new Set(schemaProblems.map(({ path }) => path.join(".")));
  const secretProblems = skipRunChecks ? [] : findSecretProblems(data);
  const problems = schemaProblems.concat(
    findReferenceProblems(data, registry),
    secretProblems.filter(({ path }) => !rejectedKeys.has(path.join("."))),
  );
  if (!value || problems.length > 0) throw new ValidationError(problems);
  const scenario = resolveScenario(value, registry);
  chargeMinimumCost(scenario);
  return scenario;
}

function planScenario(scenario: Scenario, { skipRunChecks }: LoadOptions) {
  const problems = [...findTimingProblems(scenario), ...findExpectationProblems(scenario)];
  const planned = catchProblems(() => planSchedule(scenario), (problem, error) => {
    if (error instanceof BudgetExceededError) throw new BudgetExceededError([...problems, problem]);
    problems.push(problem);
  });
  problems.push(...findExistingClusterProblems(scenario, planned?.schedule));
  if (planned && problems.length === 0 && !skipRunChecks) {
    problems.push(...findMeasurabilityProblems(scenario.groups, planned.schedule));
  }
  if (!planned || problems.length > 0) throw new ValidationError(problems);
  const notes = [...scenario.notes, ...planned.notes];
  return { scenario: { ...scenario, notes }, schedule: planned.schedule };
}

/** Returns the result of `run`, or `undefined` after reporting each problem that it throws. */
function catchProblems<T>(run: () => T, report: (problem: Problem, error: Error) => void) {
  try {
    return run();
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    for (const problem of error.problems) report(problem, error);
  }
}

/** Adds the line to each problem, and deduplicates problems that several variants share. */
class ErrorList {
  readonly #errors = new Map<string, { line: number; variants: Set<string> }>();

  constructor(readonly source: SourceFile) {}

  /** Whether there are more problems than are shown, so that validation may stop. */
  get isFull(): boolean {
    return this.#errors.size > LIMITS.problems;
  }

  add(problem: Problem, variant?: string, path = problem.path, cause?: LocatedOverride): void {
    const line = this.source.getLine(path);
    const origin = cause && !cause.sourcePath ? ` (from --set ${cause.path})` : "";
    const text = `${this.source.file}:${line}: ${formatProblem(problem)}${origin}`;
    const { variants } = this.#errors.getOrInsert(text, { line, variants: new Set() });
    if (variant !== undefined) variants.add(variant);
  }

  throwIfAny(variantCount: number): void {
    if (this.#errors.size === 0) return;
    const errors = [...this.#errors].sort(([, a], [, b]) => a.line - b.line);
    const lines = errors.map(([text, { variants }]) =>
      variants.size > 0 && variants.size < variantCount
        ? `${text} (in variant ${[...variants].join(", ")})`
        : text
    );
    if (this.isFull) {
      lines.length = LIMITS.problems;
      lines.push(`Only ${LIMITS.problems} problems are shown. There are more.`);
    }
    throw new InputError(lines.join("\n"));
  }
}
