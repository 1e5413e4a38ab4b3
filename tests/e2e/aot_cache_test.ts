import { deepEqual, equal, match } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { resolveJars } from "../../src/process/maven.ts";
import { getCacheDirectory } from "../../src/process/cache.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { getZooKeeperJarSet } from "../../src/registries/zookeeper/server/topology.ts";
import { serverSchema } from "../../src/registries/zookeeper/settings.ts";
import { CliProcess, getDenoDirectory, SMALL_SCENARIO, waitUntil } from "../support/cli.ts";

const SCENARIO = { ...SMALL_SCENARIO, client: { sessionTimeout: "2s", maxBackoff: "100ms" } };
const BUILD_PROGRESS = "building the AOT cache";
// XDG_CACHE_HOME moves the cache only on Linux.
const options = { ignore: Deno.build.os !== "linux" };

/** Creates a cache directory that has ZooKeeper's jars, and no AOT cache. */
async function createCache() {
  const context = { signal: new AbortController().signal, reportProgress() {} };
  await resolveJars(getZooKeeperJarSet(serverSchema.parse({}).version), context);
  const home = createTempDirectory();
  const directory = join(home.path, "rollcall");
  Deno.mkdirSync(directory);
  Deno.symlinkSync(join(getCacheDirectory(), "jars"), join(directory, "jars"));
  return {
    ...home,
    directory,
    env: {
      XDG_CACHE_HOME: home.path,
      DENO_DIR: getDenoDirectory(),
      ROLLCALL_AOT_CACHE: "",
      JAVA_TOOL_OPTIONS: "-Xlog:class+load:stderr",
    },
    listFiles: () => globSync(join(directory, "aot/zookeeper-*/*")),
  };
}

/** Asserts that the run passes, and that its report agrees with the JVM's class loading log. */
async function runScenario(env, start = "startWhenAdmitted") {
  await using run = new CliProcess();
  run[start](run.prepareScenario(SCENARIO), env);
  const { origin } = await run.waitForExit(0);
  const log = Deno.readTextFileSync(join(run.outputDirectory, "server-1.log"));
  const isUsed = /QuorumPeerMain source: (.*)/.exec(log)[1] === "shared objects file";
  equal(origin.aotCache, isUsed);
  deepEqual(await run.readHistory("server-died"), []);
  return { hasBuilt: run.stderr.includes(BUILD_PROGRESS), isUsed };
}

Deno.test("the AOT cache", options, async (t) => {
  await using cache = await createCache();

  await t.step("is not published by a killed build, which leaves no JVM", async () => {
    await using run = CliProcess.startScenario(SCENARIO, [], cache.env);
    await run.started;
    await waitUntil("the training starts", () => run.servers.length > 0);
    match(run.stderr, new RegExp(BUILD_PROGRESS));
    run.child.kill("SIGKILL");
    await waitUntil("its servers have exited", () => run.supervisedProcesses.length === 0);
    deepEqual(cache.listFiles(), []);
  });

  await t.step("is not built while another run is in progress", async () => {
    const timeline = [{ at: "5m", do: "stop", who: "app" }];
    const env = { ...cache.env, ROLLCALL_AOT_CACHE: "off" };
    await using other = CliProcess.startScenario({ ...SCENARIO, timeline }, [], env);
    await other.waitForPhase("playing");
    deepEqual(await runScenario(cache.env), { hasBuilt: false, isUsed: false });
    deepEqual(cache.listFiles(), []);
  });

  await t.step("is built by one of two concurrent runs, and used by both", async () => {
    const leftover = join(cache.directory, "aot/partial/leftover");
    Deno.writeTextFileSync(leftover, "from the killed build");
    const first = runScenario(cache.env);
    await waitUntil("the build starts", () => !existsSync(leftover));
    deepEqual(await Promise.all([first, runScenario(cache.env, "start")]), [
      { hasBuilt: true, isUsed: true },
      { hasBuilt: false, isUsed: true },
    ]);
  });

  await t.step("is discarded if it is corrupt, and the run does without it", async () => {
    const [file] = cache.listFiles();
    const bytes = Deno.readFileSync(file);
    bytes[bytes.length >> 1] ^= 1;
    Deno.writeFileSync(file, bytes);
    deepEqual(await runScenario(cache.env), { hasBuilt: false, isUsed: false });
    deepEqual(cache.listFiles(), []);
  });
});

Deno.test(
  "a failed build of the AOT cache fails no run, and doctor reports it",
  options,
  async () => {
    await using cache = await createCache();
    // The JVM does not accept this together with an AOT option.
    const env = { ...cache.env, JDK_JAVA_OPTIONS: "-Xshare:off" };
    deepEqual(await runScenario(env), { hasBuilt: true, isUsed: false });
    deepEqual(await runScenario(env), { hasBuilt: false, isUsed: false });
    await using doctor = new CliProcess().start(["doctor", "hello"], env);
    await doctor.waitForExit(0);
    match(doctor.stdout, /ready +without an AOT cache/);
  },
);
