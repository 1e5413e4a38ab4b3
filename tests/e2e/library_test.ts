import { deepEqual, doesNotMatch, equal, match, ok, rejects } from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError, run } from "../../mod.ts";
import { createTestDirectory } from "../../src/report/directory_testing.ts";
import { assertCause, assertContains } from "../support/assertions.ts";
import { ROOT, SMALL_SCENARIO } from "../support/cli.ts";
import { acquireTestLock } from "../support/test_lock.ts";

Deno.test("the documented example passes in another project, and prints and leaks nothing", async () => {
  using _lock = acquireTestLock();
  const example = Deno.readTextFileSync(join(ROOT, "examples/library.ts"));
  ok(Deno.readTextFileSync(join(ROOT, "docs/guides/library.md")).includes(example));
  const test = { sanitizeOps: true, sanitizeResources: true };
  using project = createTestDirectory({
    "deno.json": JSON.stringify({ links: [ROOT], test }),
    "deno.lock": Deno.readTextFileSync(join(ROOT, "deno.lock")),
    "discovery_test.ts": example,
  });
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["test", "-A"],
    cwd: project.root,
    env: { NO_COLOR: "1" },
  }).output();
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
  equal(code, 0, output);
  match(output, /1 passed/);
  doesNotMatch(output, /output ---/);
});

Deno.test("an AbortSignal ends a batch, which is then invalid", async () => {
  using _lock = acquireTestLock();
  using files = createTestDirectory();
  const stop = new AbortController();
  const { verdict, reasons, runs } = await run(
    { name: "../up", ...SMALL_SCENARIO },
    {
      out: files.root,
      repeat: 3,
      signal: stop.signal,
      onProgress: ({ phase }) => phase === "warming up" && stop.abort(new Error("enough")),
    },
  );
  deepEqual([verdict, runs.length], ["invalid", 1]);
  assertCause(runs[0].report.causes[0], "interrupted", "enough");
  equal(reasons.length, 2);
  assertContains(reasons[0], /\b2 planned runs\b/);
  assertContains(reasons[1], "../up", "enough");
});

Deno.test("invalid input is rejected before anything is written", async () => {
  using files = createTestDirectory();
  const out = files.at("out");
  for (
    const [scenario, options, message] of [
      [{ ...SMALL_SCENARIO, consumrs: {} }, {}, /consumrs.*"consumers"/],
      [SMALL_SCENARIO, { set: { "providers.app.count": "lots" } }, /providers\.app\.count.*"lots"/],
      [SMALL_SCENARIO, { repeat: 0 }, /\brepeat\b/],
      [[SMALL_SCENARIO, SMALL_SCENARIO], {}, /Two runs/],
      [[], {}, /no scenario/i],
    ]
  ) {
    await rejects(run(scenario, { out, ...options }), (error) => {
      match(error.message, message);
      return error instanceof InputError;
    });
  }
  ok(!existsSync(out));
});
