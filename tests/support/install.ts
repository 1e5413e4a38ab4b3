import { equal } from "node:assert/strict";
import { join } from "node:path";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { PATH_WITH_CURRENT_DENO, ROOT } from "./cli.ts";

/** Asserts the exit code of `program`, and returns its standard output and standard error. */
async function runProgram(expectedCode, cwd, program, ...args) {
  const env = { NO_COLOR: "1", PATH: PATH_WITH_CURRENT_DENO };
  const output = await new Deno.Command(program, { args, cwd, env }).output();
  const text = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes));
  equal(output.code, expectedCode, text.join(""));
  return text.join("");
}

/** Packs and installs the npm package, and creates an empty project directory. */
export async function installPackage() {
  const directory = createTempDirectory();
  const [prefix, projectDirectory] = ["prefix", "project"].map((name) =>
    join(directory.path, name)
  );
  Deno.mkdirSync(projectDirectory);
  const tarball = await runProgram(0, directory.path, "npm", "pack", "--silent", ROOT);
  await runProgram(
    0,
    directory.path,
    "npm",
    "install",
    "-g",
    "--prefix",
    prefix,
    `./${tarball.trim()}`,
  );
  const program = join(prefix, "bin/rollcall");
  return {
    program,
    projectDirectory,
    root: join(prefix, "lib/node_modules/rollcall"),
    runCommand: (expectedCode, ...args) =>
      runProgram(expectedCode, projectDirectory, program, ...args),
    [Symbol.asyncDispose]: () => directory[Symbol.asyncDispose](),
  };
}
