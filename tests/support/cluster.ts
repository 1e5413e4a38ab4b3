import assert from "node:assert/strict";
import { prepareCluster } from "../../src/cluster/cluster.ts";
import { pollUntil } from "../../src/common/time.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { waitForAdmission } from "../runner/admission.ts";
import { acquireTestLock } from "./test_lock.ts";

export async function waitUntilServing({ probe }) {
  const isServing = () => probe.getStatus().then(({ serving }) => serving, () => false);
  assert.ok(await pollUntil(isServing, { intervalMs: 100, timeoutMs: 120_000 }));
}

/** Starts real servers of `registry`, and resolves when all of them serve. */
export async function startCluster(registry, settings) {
  await using stack = new AsyncDisposableStack();
  stack.use(acquireTestLock());
  await waitForAdmission();
  const { signal } = new AbortController();
  const { servers, topology } = stack.use(
    await prepareCluster(registry, settings, {
      isProxied: false,
      signal,
      reportProgress() {},
      logDirectory: stack.use(createTempDirectory()).path,
      onCrash: (server, { log }) => assert.fail([`${server.name} crashed`, ...log].join("\n")),
    }),
  );
  await Promise.all(servers.map((server) => server.start(signal)));
  for (const server of servers) await waitUntilServing(server);
  const resources = stack.move();
  return {
    servers,
    endpoints: topology.servers.map(({ endpoint }) => endpoint),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
