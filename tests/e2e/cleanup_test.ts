import { deepEqual, equal, ok } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { listCauseCodes } from "../support/assertions.ts";
import {
  CliProcess,
  getDenoDirectory,
  listProcesses,
  SMALL_SCENARIO,
  waitUntil,
} from "../support/cli.ts";

/** A paused server behind proxies is the hardest case for cleanup. */
const LONG_SCENARIO = {
  ...SMALL_SCENARIO,
  registry: { type: "zookeeper", servers: 3, proxy: "always" },
  timeline: [
    { at: "0s", do: "pause", who: "follower" },
    { at: "0s", do: "churn", who: "app", rate: "5/s", for: "5m" },
  ],
};

function isPortFree(port) {
  try {
    Deno.listen({ hostname: "127.0.0.1", port }).close();
    return true;
  } catch {
    return false;
  }
}

/** Resolves when the timeline has begun, with a function that asserts that `run` leaked nothing. */
async function waitUntilPlaying(run, serverCount) {
  await run.waitForPhase("playing");
  const pids = [...run.supervisedProcesses, ...run.workers].map(({ pid }) => pid);
  const ports = globSync(join(run.tempDirectory, "*/*/zoo.cfg")).flatMap((file) =>
    Deno.readTextFileSync(file).match(/(?<=clientPort=|1:|\d{5}:)\d{5}\b/g).map(Number)
  );
  equal(run.servers.length, serverCount);
  ok(ports.length >= serverCount);
  return async () => {
    await waitUntil(
      "every process has exited",
      () => !listProcesses().some(({ pid }) => pids.includes(pid)),
    );
    deepEqual([...Deno.readDirSync(run.tempDirectory)], []);
    // Another test's run may have reserved the same ports in the meantime.
    await waitUntil("every port is free", () => ports.every(isPortFree));
  };
}

Deno.test("a normal exit leaks no process, file or port", async () => {
  await using run = CliProcess.startScenario(SMALL_SCENARIO);
  const assertCleanedUp = await waitUntilPlaying(run, 1);
  await run.waitForExit(0);
  deepEqual(run.servers, []);
  await assertCleanedUp();
});

for (const [signal, code] of [["SIGINT", 130], ["SIGTERM", 143]]) {
  Deno.test(`${signal} exits ${code} with a report, and leaks nothing`, async () => {
    await using run = CliProcess.startScenario(LONG_SCENARIO);
    const assertCleanedUp = await waitUntilPlaying(run, 3);
    run.child.kill(signal);
    const { verdict, causes } = await run.waitForExit(code);
    equal(verdict, "invalid");
    equal(causes[0].code, "interrupted");
    deepEqual(run.servers, []);
    await assertCleanedUp();
  });
}

Deno.test("an interruption during server startup leaks nothing", async () => {
  await using run = CliProcess.startScenario(LONG_SCENARIO);
  await run.started;
  await waitUntil("a server has started", () => run.servers.length > 0);
  run.child.kill("SIGINT");
  await run.waitForExit(130);
  deepEqual(run.servers, []);
  deepEqual([...Deno.readDirSync(run.tempDirectory)], []);
});

Deno.test("when every Deno process is killed, the servers exit and the history is readable", async () => {
  await using run = CliProcess.startScenario(LONG_SCENARIO);
  const assertCleanedUp = await waitUntilPlaying(run, 3);
  await waitUntil("a step is recorded", async () => (await run.readHistory("down")).length > 0);
  for (const { pid } of [run.child, ...run.workers]) Deno.kill(pid, "SIGKILL");
  await assertCleanedUp();

  await using evaluated = new CliProcess().start(["report", run.outputDirectory]);
  await evaluated.waitForExit(3);
  ok(listCauseCodes(run.readReport()).includes("history-truncated"));
});

Deno.test("two concurrent runs share one download, and no port", async () => {
  const cache = Deno.makeTempDirSync();
  const env = { XDG_CACHE_HOME: cache, DENO_DIR: getDenoDirectory(), ROLLCALL_AOT_CACHE: "off" };
  await using first = CliProcess.startScenario(SMALL_SCENARIO, [], env);
  await first.started;
  await using second = new CliProcess();
  second.start(second.prepareScenario(SMALL_SCENARIO), env);
  await Promise.all([first.waitForExit(0), second.waitForExit(0)]);
  // XDG_CACHE_HOME moves the cache only on Linux.
  if (Deno.build.os === "linux") {
    equal([first, second].filter(({ stderr }) => stderr.includes("Maven")).length, 1);
    ok(!existsSync(join(cache, "rollcall/jars/partial")));
  }
  Deno.removeSync(cache, { recursive: true });
});
