import { deepEqual, equal, match, ok } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { CpuCounters } from "../../src/run/cpu_counters.ts";
import { assertContains } from "../support/assertions.ts";
import { CLI_COMMAND, CliProcess, waitUntil } from "../support/cli.ts";
import { acquireTestLock } from "../support/test_lock.ts";

const SURGE = {
  registry: { type: "zookeeper", servers: 1, config: { tickTime: 200 } },
  client: { sessionTimeout: "3s", maxBackoff: "200ms" },
  providers: { surge: { count: 1, autostart: false } },
  consumers: { web: { count: 1 } },
  timeline: [{ at: "100ms", do: "start", who: "surge", over: "200ms" }],
  settle: "9s",
  maxLag: "5s",
  capacity: { vary: "providers.surge.count", from: 20, to: 40, precision: "100%", repeat: 1 },
};

function createScenarioDirectory(scenario) {
  const path = Deno.makeTempDirSync();
  const file = join(path, "surge.yaml");
  Deno.writeTextFileSync(file, stringify(scenario));
  return { path, file, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

Deno.test("a search identifies the exhausted resource, and resumes after SIGINT and SIGKILL", async () => {
  const throttle = { at: "0s", do: "throttle", who: "web", rate: "20kB/s" };
  const variants = {
    packet: { set: { "client.packetLimit": "600B" } },
    heap: {
      set: { "registry.heap": "24MB", "providers.surge.payload": "500kB", settle: "5s" },
    },
    network: {
      set: {
        "providers.surge.payload": "1kB",
        timeline: [throttle, ...SURGE.timeline],
        gates: ["discovery.max < 500ms"],
      },
    },
  };
  using directory = createScenarioDirectory({ ...SURGE, variants });
  const out = join(directory.path, "search");
  const startSearch = (...args) =>
    new CliProcess().startWhenAdmitted(["capacity", directory.file, "--out", out, ...args]);
  const readOutput = (name) => Deno.readTextFileSync(join(out, name));

  {
    await using first = startSearch();
    await first.waitForPhase("at 40: starting servers");
    first.child.kill("SIGINT");
    await first.waitForExit(130);
    const [{ limitedBy, limit }] = JSON.parse(readOutput("capacity.json")).curves;
    deepEqual([limitedBy, limit], ["unfinished", 20]);
    match(first.stdout, /packet .*providers\.surge\.count.* 20\b/);
    // The progress output estimates the remaining runs and minutes.
    match(first.stderr, /Run 2\b.* \d+ runs .*\d+ minutes?/);
  }
  {
    await using second = startSearch();
    await second.waitForPhase("at 40: starting servers");
    second.child.kill("SIGKILL");
    await second.exited;
    await waitUntil("the servers have exited", () => second.supervisedProcesses.length === 0);
  }
  {
    await using changed = startSearch("--seed", "2");
    await changed.waitForExit(2);
    assertContains(changed.stderr, out);
  }

  await using last = startSearch("--json");
  await last.waitForExit(1);
  equal(last.stdout, readOutput("capacity.json"));
  const [packet, heap, network] = JSON.parse(last.stdout).curves;
  deepEqual(packet.runs.map(({ folder }) => folder), ["packet/001-at-20", "packet/004-at-40"]);
  deepEqual(
    [packet, heap, network].map(({ verdict, limit, ranOut }) => [verdict, limit, ranOut.resource]),
    [["pass", 20, "packet size"], ["fail", null, "heap"], ["fail", null, "network"]],
  );
  match(packet.ranOut.evidence[0], /\b\d{3} bytes.*\b600\b/);
  ok(heap.runs[0].figures.heapAfterGcBytes > 12 * 1024 ** 2);
  match(readOutput("capacity.md"), /\*\*.*providers\.surge\.count.* 20\b.*\*\*/);
  match(
    readOutput("capacity.csv"),
    /^variant,value,.*\npacket,20,count,held,.*\npacket,40,count,failed,/,
  );
  assertContains(readOutput("capacity.html"), "discovery.max &lt; 500ms", /generator shared/);
});

Deno.test("a low open-file limit rejects a run, and ends a search as a generator limit", async () => {
  using _lock = acquireTestLock();
  // The run at 100 must pass on a slow host too, so its timeouts are longer than those of SURGE.
  using directory = createScenarioDirectory({
    ...SURGE,
    registry: { type: "zookeeper", servers: 1 },
    client: { sessionTimeout: "5s" },
    settle: "30s",
  });
  const runWithFileLimit = async (command, ...args) => {
    const line = [...CLI_COMMAND, command, directory.file, ...args];
    const { code, stdout, stderr } = await new Deno.Command("sh", {
      args: ["-c", 'ulimit -n 220 && exec "$@"', "sh", ...line],
      cwd: directory.path,
      env: { NO_COLOR: "1" },
    }).output();
    return { code, text: await new Blob([stdout, stderr]).text() };
  };

  const rejected = await runWithFileLimit("scenario", "--set", "providers.surge.count=200");
  equal(rejected.code, 2);
  assertContains(rejected.text, /\b231\b/, /\b220\b/, "ulimit -n 512");
  ok(!existsSync(join(directory.path, "reports")));

  const bounded = await runWithFileLimit("capacity", "--from", "100", "--to", "200");
  equal(bounded.code, 3, bounded.text);
  const [resultFile] = globSync(join(directory.path, "reports/surge/*/capacity.json"));
  const [{ limitedBy, limit, ranOut }] = JSON.parse(Deno.readTextFileSync(resultFile)).curves;
  deepEqual([limitedBy, limit, ranOut], ["generator", 100, null]);
  equal(globSync("reports/surge/*/*/report.json", { cwd: directory.path }).length, 1);
});

/** Runs a search to completion, and returns its curves. `prefix` is a wrapper command. */
async function runSearch(scenario, expectedExitCode, prefix = []) {
  using directory = createScenarioDirectory(scenario);
  await using search = new CliProcess([...prefix, ...CLI_COMMAND])
    .startWhenAdmitted([
      "capacity",
      directory.file,
      "--out",
      join(directory.path, "search"),
      "--json",
    ]);
  await search.waitForExit(expectedExitCode);
  return JSON.parse(search.stdout).curves;
}

Deno.test("a throttled server is a network limit, and a control passes only if it names that gate", async () => {
  const scenario = {
    ...SURGE,
    providers: { surge: { count: 1, autostart: false, payload: "1kB" } },
    timeline: [{ at: "0s", do: "throttle", who: "server-1", rate: "20kB/s" }, ...SURGE.timeline],
    gates: ["discovery.max < 500ms", "sessions.lost < 100"],
  };
  const [matching] = await runSearch(
    { ...scenario, expect: { fail: ["discovery.max < 500ms"] } },
    0,
  );
  deepEqual([matching.limitedBy, matching.ranOut.resource], ["registry", "network"]);
  equal(matching.failedAsExpected, true);
  const [mismatched] = await runSearch(
    { ...scenario, expect: { fail: ["sessions.lost < 100"] } },
    1,
  );
  equal(mismatched.failedAsExpected, false);
});

Deno.test("a limit on a saturated host is not reported as the registry's", async () => {
  const [cpu] = new CpuCounters().allowedCpus;
  // At the lowest priority the loop leaves no idle time, and takes little CPU from the search.
  const script = `nice -n 19 sh -c "while kill -0 $$; do :; done" 2>/dev/null & exec "$@"`;
  const prefix = ["taskset", "-c", String(cpu), "sh", "-c", script, "sh"];
  const [curve] = await runSearch({ ...SURGE, gates: ["discovery.max < 0.01ms"] }, 3, prefix);
  deepEqual([curve.limitedBy, curve.limit, curve.ranOut], ["host", null, null]);
  match(curve.reasons[0], /\b1 CPU\b.*saturated/);
  match(curve.reasons[1], /saturated.*generator \d+%, servers \d+%/);
});
