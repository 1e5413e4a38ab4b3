import assert from "node:assert/strict";
import { join } from "node:path";
import { CLI_MAIN, ROOT } from "../support/cli.ts";

const VALID_SCENARIO = "registry: { type: zookeeper }\nproviders:\n  base: { count: 2 }\n";

/** Runs the CLI among `files`, and asserts exit code 2 and one line per `expected` pattern. */
async function assertInputErrors(
  files: Record<string, string>,
  args: string[],
  expected: RegExp[],
) {
  const cwd = await Deno.makeTempDir();
  try {
    for (const [name, text] of Object.entries(files)) {
      await Deno.writeTextFile(join(cwd, name), text);
    }
    const run = ["run", "-A", "--config", join(ROOT, "deno.json"), CLI_MAIN];
    const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
      args: [...run, "scenario", "--dry-run", ...args],
      cwd,
      env: { NO_COLOR: "1" },
    }).output();
    const errors = new TextDecoder().decode(stderr).trimEnd();
    const lines = errors.split("\n");
    assert.deepEqual([code, stdout.length, lines.length], [2, 0, expected.length], errors);
    lines.forEach((line, i) => assert.match(line, expected[i]));
  } finally {
    await Deno.remove(cwd, { recursive: true });
  }
}

Deno.test("invalid scenarios exit 2 with every error of every file, its line and a suggestion", async () => {
  const files = {
    "good.yaml": VALID_SCENARIO,
    "many.yaml": `${VALID_SCENARIO}consumrs: {}
timeline:
  - at: 5
    do: crash
    who: bse
  - { at: 1s, do: explode, who: base }
gates:
  - discovery.p99 < 3
variants:
  big: { set: { providers.base.count: lots } }
`,
    "tab.yaml": "registry:\n\ttype: zookeeper\n",
    "empty.yaml": "",
    "typo.json": '{\n  "registry": { "type": "zookeeper" },\n  "servces": 3\n}\n',
  };
  await assertInputErrors(
    files,
    [...Object.keys(files), "strom"],
    [
      /^many\.yaml:4: consumrs .*"consumers"/,
      /^many\.yaml:6: timeline\.0\.at .*unit.*5s or 5ms/,
      /^many\.yaml:8: timeline\.0\.who .*"bse".*"base"/,
      /^many\.yaml:9: timeline\.1\.do .*"explode".*start, stop/,
      /^many\.yaml:11: gates\.0 .*unit.*3s or 3ms/,
      /^many\.yaml:13: providers\.base\.count .*number.*"lots"/,
      /^tab\.yaml:2: Tabs .*spaces/,
      /^empty\.yaml:1: .*empty/,
      /^typo\.json:3: servces .*"services"/,
      /"strom".*"storm"/,
    ],
  );
});

Deno.test("an invalid --set exits 2, and the error names the option", async () => {
  await assertInputErrors(
    { "s.yaml": VALID_SCENARIO },
    ["s.yaml", "--set", "providers.base.cont=3"],
    [/^s\.yaml:3: .*"count".*--set providers\.base\.cont\b/],
  );
});

Deno.test("an invalid option exits 2", async () => {
  await assertInputErrors({}, ["storm", "--seed", "abc"], [/--seed.*abc/]);
});
