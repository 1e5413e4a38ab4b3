import { equal, match, ok } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { registries } from "../../src/registries/mod.ts";
import { CliProcess, getDenoDirectory } from "../support/cli.ts";
import { installPackage } from "../support/install.ts";
import { acquireTestLock } from "../support/test_lock.ts";

Deno.test("the installed command initializes a project in an empty directory", async (t) => {
  using _lock = acquireTestLock();
  await using rollcall = await installPackage();

  await t.step("the package contains no test file", () => {
    ok(existsSync(join(rollcall.root, "adapters/Protocol.java")));
    equal(globSync("**/*_test*.ts", { cwd: join(rollcall.root, "src") }).length, 0);
  });

  await t.step("init writes a scenario for each registry, and overwrites none", async () => {
    const files = registries.map(({ type }) => `${type}.yaml`);
    for (const [index, { type }] of registries.entries()) {
      match(
        await rollcall.runCommand(0, "init", files[index], "--registry", type),
        /rollcall scenario/,
      );
    }
    await rollcall.runCommand(0, "scenario", ...files, "--dry-run");
    const [line] = Deno.readTextFileSync(join(rollcall.projectDirectory, files[0])).split("\n");
    ok(existsSync(join(rollcall.projectDirectory, line.split("$schema=")[1])));
    match(await rollcall.runCommand(2, "init", files[0]), new RegExp(files[0]));
    await rollcall.runCommand(0, "init");
    const list = await rollcall.runCommand(0, "scenario");
    ok(list.includes("first") && !list.includes("schema"));
  });

  await t.step("each commented-out registry key of an init scenario is valid", async () => {
    const files = registries.flatMap(({ type, existing }) => {
      const text = Deno.readTextFileSync(join(rollcall.projectDirectory, `${type}.yaml`));
      equal(text.includes("# connect:"), existing !== undefined);
      return ["servers", "connect"].map((key) => {
        const file = `${type}-${key}.yaml`;
        Deno.writeTextFileSync(
          join(rollcall.projectDirectory, file),
          text.replace(`# ${key}:`, `${key}:`),
        );
        return file;
      });
    });
    await rollcall.runCommand(0, "scenario", ...files, "--dry-run");
  });
});

Deno.test("doctor reports what is cached, and exits 1 if a dependency is missing", async () => {
  await using empty = new CliProcess();
  const env = { XDG_CACHE_HOME: empty.workingDirectory, DENO_DIR: getDenoDirectory() };
  await empty.start(["doctor", "hello"], env).waitForExit(0);
  match(empty.stdout, /zookeeper 3\S+ +not cached[^]*doctor hello --fill/);

  await using filled = new CliProcess().start(["doctor", "hello", "--fill"]);
  await filled.waitForExit(0);
  match(filled.stdout, /zookeeper 3\S+ +ready/);

  await using bare = new CliProcess().start(["doctor", "hello"], { PATH: empty.workingDirectory });
  await bare.waitForExit(1);
  match(bare.stdout, /java +missing[^]*Java 25/);
});
