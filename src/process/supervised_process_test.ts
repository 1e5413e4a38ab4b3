import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readLineBatches } from "../common/lines.ts";
import { waitUntil } from "../network/loopback_testing.ts";
import { createTempDirectory, SupervisedProcess } from "./supervised_process.ts";

/** False for a zombie: an orphan that is not reaped stays in the process table. */
async function isRunning(pid: number): Promise<boolean> {
  const { stdout } = await new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] })
    .output();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}

Deno.test("stdout and stderr are appended to the log, and the exit code is reported", async () => {
  await using directory = createTempDirectory();
  const log = join(directory.path, "a log");
  for (const word of ["one $word", "two"]) {
    const process = new SupervisedProcess(["sh", "-c", 'echo "$0"; echo ! >&2; exit 3', word], log);
    assert.deepEqual(await process.exited, {
      description: "exit code 3",
      success: false,
      killed: false,
    });
  }
  assert.equal(await Deno.readTextFile(log), "one $word\n!\ntwo\n!\n");
});

for (const [signal, killed] of [["SIGTERM", false], ["SIGKILL", true]]) {
  Deno.test(`an exit by ${signal} is reported, and a later signal is ignored`, async () => {
    await using directory = createTempDirectory();
    const process = new SupervisedProcess(["sleep", "60"], join(directory.path, "log"));
    process.signal(signal);
    assert.deepEqual(await process.exited, { description: signal, success: false, killed });
    process.signal("SIGKILL");
    assert.equal(process.alive, false);
  });
}

Deno.test("a temporary directory is removed recursively", async () => {
  const directory = createTempDirectory();
  await Deno.writeTextFile(join(directory.path, "file"), "");
  await directory[Symbol.asyncDispose]();
  assert.equal(existsSync(directory.path), false);
});

Deno.test("a paused process and its directory do not outlive a killed harness", async () => {
  const moduleUrl = import.meta.resolve("./supervised_process.ts");
  const script = `
    import { createTempDirectory, SupervisedProcess } from "${moduleUrl}";
    const { path } = createTempDirectory();
    const log = path + "/log";
    Deno.writeTextFileSync(log, "");
    const process = new SupervisedProcess(["sh", "-c", "echo up; exec sleep 60"], log);
    while (!await Deno.readTextFile(log));
    process.signal("SIGSTOP");
    console.log(JSON.stringify({ path, pid: process.pid }));`;
  const harness = new Deno.Command(Deno.execPath(), { args: ["eval", script], stdout: "piped" })
    .spawn();
  let resources;
  for await (const [line] of readLineBatches(harness.stdout)) {
    if (!line) continue;
    resources = JSON.parse(line);
    const existed = existsSync(resources.path) && await isRunning(resources.pid);
    harness.kill("SIGKILL");
    assert.ok(existed);
  }
  await harness.status;
  await waitUntil(async () => !existsSync(resources.path) && !await isRunning(resources.pid));
});
