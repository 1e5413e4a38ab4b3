import { dirname, join } from "node:path";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { suggestName } from "../common/suggest.ts";
import { registries } from "../registries/mod.ts";
import { formatCommandLine } from "../report/command_line.ts";
import { createJsonSchema } from "../scenario/json_schema.ts";
import { EXIT_CODES } from "./exit_status.ts";

const TEMPLATE_URL = new URL("../scenario/starter.yaml", import.meta.url);
/** Written beside the scenario, so that the relative path in its first line is portable. */
const SCHEMA_FILE = "rollcall.schema.json";

export async function runInitCommand(file: string, { registry }: { registry: string }) {
  const driver = registries.find(({ type }) => type === registry);
  if (!driver) {
    const types = registries.map(({ type }) => type);
    throw new InputError(`--registry cannot be "${registry}". ${suggestName(registry, types)}`);
  }
  if (!/\.ya?ml$/.test(file)) throw new InputError(`${file} will be YAML. End its name in .yaml.`);
  const address = driver.existing?.exampleAddress;
  const text = (await Deno.readTextFile(TEMPLATE_URL)).replace(/(?<=\n {2}type: )\w+/, registry)
    .replace(/( {2}# connect: )\S+(.*\n)/, address ? `$1["${address}"]$2` : "");
  const schemaFile = join(dirname(file), SCHEMA_FILE);
  try {
    await Deno.mkdir(dirname(file), { recursive: true });
    await Deno.writeTextFile(file, text, { createNew: true });
    await Deno.writeTextFile(schemaFile, JSON.stringify(createJsonSchema(), null, 2) + "\n");
  } catch (error) {
    const exists = error instanceof Deno.errors.AlreadyExists;
    const reason = exists ? "it already exists. Give another name." : getErrorMessage(error);
    throw new InputError(`Cannot write ${file}: ${reason}`);
  }
  console.log(`Wrote ${file}, and ${schemaFile} for your editor.`);
  console.log(`Run it with: ${formatCommandLine("scenario", [file])}`);
  return EXIT_CODES.pass;
}
