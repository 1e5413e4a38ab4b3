import { createHash } from "node:crypto";
import { availableParallelism, cpus } from "node:os";
import { InputError } from "../common/errors.ts";
import { VERSION } from "../common/version.ts";
import { searchSchema, type SearchSettings } from "../model/search_settings.ts";
import { findScenario } from "../scenario/catalog.ts";
import { loadPlans, type Plan } from "../scenario/load.ts";
import { type Override, parseAssignment } from "../scenario/overrides.ts";
import { formatScenarioYaml } from "../scenario/scenario.ts";
import { formatProblem, validateInput } from "../validation/problem.ts";
import { SourceFile } from "../validation/source.ts";
import { createAxis, encodeValue, formatAxisValue, SCALE } from "./axis.ts";

export type SearchOptions = { [Key in keyof SearchSettings]?: string | number } & {
  seed?: number;
  set?: string[];
  variant?: string;
  runner?: string;
};

/** One variant of the scenario, which yields one curve. */
export interface SearchVariant extends Pick<Plan, "variant" | "expect"> {
  easiest: Plan;
  hardest: Plan;
  /** Throws an `InputError` if the scenario cannot have that value. */
  createPlan(valueIndex: number): Plan;
}

export type SearchPlan = Awaited<ReturnType<typeof loadSearchPlan>>;

/** Loads the input of a search, and validates it at both ends of its range. */
export async function loadSearchPlan(reference: string, options: SearchOptions) {
  const { name, file } = findScenario(reference);
  const set = (options.set ?? []).map(parseAssignment);
  if (options.seed !== undefined) set.push({ path: "seed", value: options.seed });
  const plans = loadPlans(name, await SourceFile.read(file), { set, variant: options.variant });
  const settings = resolveSettings(plans, options);
  const { vary, repeat } = settings;
  if (set.some(({ path }) => path === vary)) {
    throw new InputError(`${vary} is both varied and set. Remove one of the two.`);
  }
  const axis = createAxis(settings);

  const variants: SearchVariant[] = [];
  for (const plan of plans) {
    const source = await readVariantSource(file, plan.variant);
    const createPlan = (valueIndex: number) => {
      const value = axis.values[valueIndex];
      const variedOverrides = vary === SCALE
        ? createScaleOverrides(plan, value)
        : [{ path: vary, value: encodeValue(axis.unit, value) }];
      try {
        return loadPlans(name, source, { set: [...set, ...variedOverrides] })[0];
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const message = variedOverrides.reduce(
          (text, { path }) => text.replaceAll(` (from --set ${path})`, ""),
          error.message,
        );
        const suffix = ` (with ${vary} at ${formatAxisValue(axis.unit, value)}` +
          `${plan.variant ? `, in variant ${plan.variant}` : ""})`;
        throw new InputError(message.replace(/$/gm, () => suffix));
      }
    };
    const [easiest, hardest] = [0, axis.values.length - 1].map(createPlan);
    variants.push({ variant: plan.variant, expect: plan.expect, easiest, hardest, createPlan });
  }
  const strategy = { probeIndexes: axis.probeIndexes, repeat };
  const search = [vary, axis, strategy, options.runner ?? "local"];
  const fingerprint = computeFingerprint(search, variants);
  return { name, settings, axis, strategy, variants, fingerprint };
}

function resolveSettings(plans: Plan[], options: SearchOptions): SearchSettings {
  const [fileSettings, ...others] = plans.map(({ scenario }) => scenario.capacity);
  if (others.some((other) => JSON.stringify(other) !== JSON.stringify(fileSettings))) {
    throw new InputError('The variants differ in "capacity". Choose one with --variant.');
  }
  // The file's range applies only to the setting that the file varies.
  const keptSettings = fileSettings && (options.vary ?? fileSettings.vary) === fileSettings.vary
    ? searchSchema.encode(fileSettings)
    : {};
  const optionEntries = Object.entries(options).filter(([key]) => key in searchSchema.shape);
  const merged = { ...keptSettings, ...Object.fromEntries(optionEntries) };
  const missing = ["vary", "from", "to"].filter((key) => !(key in merged));
  if (missing.length > 0) {
    throw new InputError(
      `Give ${missing.map((key) => `--${key}`).join(", ")}, as in ` +
        '--vary providers.surge.count --from 500 --to 20000, or add "capacity" to the scenario.',
    );
  }
  const { value, problems } = validateInput(searchSchema, merged);
  if (value) return value;
  throw new InputError(problems.map((problem) => `--${formatProblem(problem)}`).join("\n"));
}

/** Drops the other variants: overrides apply to all of them, and they may have other groups. */
async function readVariantSource(file: string, variant?: string): Promise<SourceFile> {
  const source = await SourceFile.read(file);
  const data = source.data as { variants: Record<string, unknown> };
  if (variant !== undefined) data.variants = { [variant]: data.variants[variant] };
  return source;
}

function createScaleOverrides({ scenario }: Plan, factor: number): Override[] {
  const scale = (count: number) => Math.max(1, Math.round(count * factor));
  return scenario.groups.filter(({ kind, count }) => kind !== "publishers" && count > 0)
    .map(({ kind, name, count }) => ({ path: `${kind}.${name}.count`, value: scale(count) }));
}

/** A checkpoint can be resumed only by a plan with the same fingerprint. */
function computeFingerprint(search: unknown[], variants: SearchVariant[]): string {
  const scenarios = variants.map(({ variant, easiest, hardest }) => [
    variant,
    ...[easiest, hardest].map(({ scenario }) => formatScenarioYaml(scenario)),
  ]);
  const machine = [cpus()[0]?.model, availableParallelism()];
  return createHash("sha256")
    .update(JSON.stringify([VERSION, machine, search, scenarios])).digest("hex");
}
