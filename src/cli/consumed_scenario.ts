import { InputError } from "../common/errors.ts";
import { findScenario, listScenarios } from "../scenario/catalog.ts";

type Options = { out?: string; allowHost?: string[] };

/** In `--out $UNSET storm hello`, the option consumes a scenario, which would silently not run. */
export function rejectConsumedScenario(names: string[], { out, allowHost = [] }: Options): void {
  const isOmittedScenario = (value: string) =>
    /\.(?:ya?ml|json)$/.test(value) ||
    listScenarios().some(({ name }) => name === value) &&
      !names.some((operand) => findScenario(operand).name === value);
  if (out !== undefined && isOmittedScenario(out)) {
    const hint = `For a directory, write "${out}/".`;
    throw new InputError(`--out got "${out}", which names a scenario. ${hint}`);
  }
  const host = allowHost.find(isOmittedScenario);
  if (host) {
    throw new InputError(`--allow-host got "${host}", which names a scenario. Give it a host.`);
  }
}
