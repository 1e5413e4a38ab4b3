import { deepEqual, equal, match, ok, throws } from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { InputError } from "../../src/common/errors.ts";
import { getEngineAddress, requireLocalEngine } from "../../src/cluster/container_engine.ts";
import { CliProcess, SMALL_SCENARIO, waitUntil } from "../support/cli.ts";

const DOCKER = ["--runner", "docker"];
const hasEngine = getEngineAddress() !== undefined;

const compose = Deno.readTextFileSync(new URL("../../docker-compose.yml", import.meta.url));
const services = Object.values(parse(compose, { merge: true }).services);

Deno.test("the Compose file publishes each server on its own loopback port", () => {
  const published = services.flatMap(({ ports }) => ports);
  for (const port of published) match(port, /^127\.0\.0\.1:\d+:\d+$/);
  equal(new Set(published.map((port) => port.split(":")[1])).size, 6);
  deepEqual(services.filter((service) => "network_mode" in service), []);
});

Deno.test("each broker of the Compose file advertises the port that is published for it", () => {
  const brokers = services.filter(({ profiles }) => profiles.includes("kafka"));
  equal(brokers.length, 3);
  for (const { ports: [port], environment } of brokers) {
    const [, advertised] = /CLIENT:\/\/([^,]+)/.exec(environment.KAFKA_ADVERTISED_LISTENERS);
    equal(`${advertised}:9092`, port);
  }
});

Deno.test("only a local Docker engine is accepted", () => {
  requireLocalEngine("unix:///run/engine.sock");
  requireLocalEngine("tcp://127.0.0.1:2375");
  for (const engine of ["tcp://engine.invalid:2375", "ssh://localhost", "nonsense"]) {
    throws(() => requireLocalEngine(engine), InputError);
  }
});

Deno.test(
  "without an engine, --runner docker is an input error",
  { ignore: hasEngine },
  async () => {
    await using run = CliProcess.startScenario(SMALL_SCENARIO, DOCKER);
    await run.waitForExit(2);
    match(run.stderr, /DOCKER_HOST/);
    ok(!existsSync(run.outputDirectory));
  },
);

const skipped = hasEngine ? "" : " (skipped: there is no Docker engine)";

Deno.test(`servers run in containers${skipped}`, { ignore: !hasEngine }, async (t) => {
  const { container } = await (await import("testcontainers")).getContainerRuntimeClient();
  const listContainers = async (run) =>
    (await container.dockerode.listContainers({ all: true }))
      .filter(({ Mounts }) => Mounts.some(({ Source }) => Source.startsWith(run.tempDirectory)));

  await t.step("they pause, crash and stop, and their CPU time is null, not 0", async () => {
    await using run = CliProcess.startScenario({
      ...SMALL_SCENARIO,
      timeline: [
        { at: "1s", do: "pause", who: "server-1", for: "3s" },
        { at: "5s", do: "crash", who: "server-1", for: "1s" },
        { at: "15s", do: "restart", who: "server-1", how: "stop" },
      ],
    }, DOCKER);
    await run.waitForPhase("playing");
    equal((await listContainers(run)).length, 1);
    const { steps, measures } = await run.waitForExit(0);
    deepEqual(steps.map(({ applied }) => applied), [true, true, true]);
    deepEqual(
      (await run.readHistory("act")).map(({ op }) => op),
      ["pause", "resume", "crash", "start", "stop", "start"],
    );
    equal(measures.servers.cpu.seconds, null);
    match(Deno.readTextFileSync(join(run.outputDirectory, "server-1.log")), /ZooKeeper/);
    deepEqual(await listContainers(run), []);
  });

  await t.step("no container outlives a killed harness", async () => {
    const timeline = [{ at: "5m", do: "stop", who: "app" }];
    await using run = CliProcess.startScenario({ ...SMALL_SCENARIO, timeline }, DOCKER);
    await run.waitForPhase("playing");
    equal((await listContainers(run)).length, 1);
    run.child.kill("SIGKILL");
    await waitUntil(
      "the reaper has removed the container",
      async () => (await listContainers(run)).length === 0,
    );
  });
});
