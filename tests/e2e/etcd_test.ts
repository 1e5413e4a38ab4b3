import { deepEqual, equal, match, ok } from "node:assert/strict";
import { join } from "node:path";
import { parseEndpoint } from "../../src/driver/connect_string.ts";
import { createAuthority } from "../../src/network/certificates_testing.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { createTempDirectory, SupervisedProcess } from "../../src/process/supervised_process.ts";
import { etcd } from "../../src/registries/etcd/mod.ts";
import { formatFlags } from "../../src/registries/etcd/server/config.ts";
import { assertCause } from "../support/assertions.ts";
import { CliProcess, waitUntil } from "../support/cli.ts";
import { listSockets } from "../support/sockets.ts";

const config = { "heartbeat-interval": 50, "election-timeout": 500, "pre-vote": true };
const client = { lease: "2s", renewEvery: "300ms", timeout: "1s", maxBackoff: "200ms" };

const PARTITIONED_MEMBER = {
  registry: { type: "etcd", servers: 3, config },
  services: 1,
  client,
  providers: {
    // If a forwarded renewal bypassed the partition, these would keep their leases.
    isolated: { count: 3, servers: "server-1", client: { preset: "naive", ...client } },
    late: { count: 1, autostart: false },
  },
  consumers: {
    moving: { count: 9 },
    staying: { count: 1, servers: "server-1", client: { onCutOff: "stay" } },
  },
  timeline: [
    { at: "0s", do: "partition", sides: [["server-1"], ["server-2", "server-3"]], for: "6s" },
    { at: "0s", do: "start", who: "late" },
    { at: "7s", do: "restart", who: "server-2", how: "crash", wipe: true, downtime: "0s" },
    { at: "7s", do: "stop", who: "isolated" },
  ],
};

Deno.test("etcd, with one member partitioned and another wiped", async (t) => {
  // If etcd inherited these variables, it would not start, or would bypass the proxy.
  const env = { ETCD_NAME: "other", NO_PROXY: "*" };
  await using run = CliProcess.startScenario(PARTITIONED_MEMBER, [], env);
  await run.waitForPhase("playing");

  await t.step({
    name: "listens on loopback only, and its members connect only through the proxy",
    ignore: Deno.build.os !== "linux",
    fn() {
      const members = run.supervisedProcesses.filter(({ command }) => command.startsWith("etcd"));
      const { listening, direct } = listSockets(members.map(({ pid }) => pid));
      deepEqual(listening.map(({ isLoopback }) => isLoopback), Array(6).fill(true));
      // Each member's JSON gateway is connected to that member.
      deepEqual(direct.filter(({ pid, peerPid }) => pid !== peerPid), []);
    },
  });

  const { servers } = await run.waitForExit(0);
  const history = await run.readHistory();
  const filterRecords = (type) => history.filter((record) => record.type === type);
  const healedAt = filterRecords("begin")[0].t + 6000;
  const getProviderIds = (name) =>
    filterRecords("up").filter(({ group }) => group === name).map(({ id }) => id);
  const getViewsBeforeHeal = (name) =>
    filterRecords("subscribe").filter(({ group }) => group === name).map(({ sub }) => {
      const changes = filterRecords("view").filter((view) => view.sub === sub && view.t < healedAt);
      return changes.reduce(
        (view, { add, remove }) => view.difference(new Set(remove)).union(new Set(add)),
        new Set(),
      );
    });

  await t.step(
    "renewals do not cross the partition, and consumers that require a leader fail over",
    () => {
      deepEqual(getViewsBeforeHeal("moving"), Array(9).fill(new Set(getProviderIds("late"))));
      ok(getViewsBeforeHeal("staying")[0].isSupersetOf(new Set(getProviderIds("isolated"))));
    },
  );

  await t.step("the wiped member joins as a new member, and receives the data", async () => {
    match(await Deno.readTextFile(join(run.outputDirectory, "server-3.log")), /removed member/);
    deepEqual(Object.values(servers).map(({ counters }) => counters.registrations), [1, 1, 1]);
  });
});

Deno.test("an existing etcd, behind TLS and a password", async (t) => {
  await using directory = createTempDirectory();
  using ports = new PortBlock();
  const { ca, issueCertificate } = createAuthority(directory.path);
  const [{ cert, key }, address] = [issueCertificate("server"), `127.0.0.1:${ports.next()}`];
  const flags = formatFlags({
    ...config,
    "data-dir": join(directory.path, "data"),
    "listen-client-urls": `https://${address}`,
    "advertise-client-urls": `https://${address}`,
    "listen-peer-urls": `http://127.0.0.1:${ports.next()}`,
    "cert-file": cert,
    "key-file": key,
    "bcrypt-cost": 4,
  });
  await using stack = new AsyncDisposableStack();
  stack.adopt(
    new SupervisedProcess(["etcd", ...flags], join(directory.path, "log")),
    async (server) => {
      server.signal("SIGKILL");
      await server.exited;
    },
  );
  using http = Deno.createHttpClient({ caCerts: [Deno.readTextFileSync(ca)], http2: false });
  const callGateway = async (path, request, token) => {
    const headers = token ? { authorization: token } : {};
    const init = { method: "POST", body: JSON.stringify(request), headers, client: http };
    const reply = await fetch(`https://${address}/v3/${path}`, init);
    const body = await reply.json();
    ok(reply.ok, body.message);
    return body;
  };
  const foreignEntry = { key: btoa("/services/foreign/10.0.0.1:80"), value: btoa("{}") };
  await waitUntil(
    "etcd serves",
    () => callGateway("kv/put", foreignEntry).then(() => true, () => false),
  );
  const [root, tester, reader] = ["root", "tester", "reader"].map((name) => ({
    name,
    password: `${name}'s 密码`,
  }));
  for (const user of [root, tester, reader]) {
    await callGateway("auth/user/add", user);
    await callGateway("auth/role/add", { name: user.name });
    await callGateway("auth/user/grant", { user: user.name, role: user.name });
  }
  const perm = { permType: "READWRITE", key: btoa("/rollcall-"), range_end: btoa("/rollcall.") };
  await callGateway("auth/role/grant", { name: "tester", perm });
  await callGateway("auth/role/grant", { name: "reader", perm: { ...perm, permType: "READ" } });
  await callGateway("auth/enable", {});
  const { token } = await callGateway("auth/authenticate", root);
  const readContents = async () => {
    const { kvs } = await callGateway(
      "kv/range",
      { key: btoa("\0"), range_end: btoa("\0") },
      token,
    );
    const { leases = [] } = await callGateway("lease/leases", {}, token);
    return { keys: kvs.map(({ key }) => atob(key)), leases: leases.map(({ ID }) => ID) };
  };
  const scenario = {
    registry: {
      type: "etcd",
      connect: [address],
      config,
      tls: { ca },
      credentials: { username: "tester", password: "${PASSWORD}" },
    },
    services: ["foreign"],
    client,
    providers: { app: { count: 4 } },
    consumers: { web: { count: 2 } },
    timeline: [
      { at: "0s", do: "expire", who: "app", count: 1 },
      { at: "0s", do: "publish" },
    ],
  };

  await t.step("a wrong password stops the run before any load", async () => {
    await using run = CliProcess.startScenario(scenario, [], { PASSWORD: "not-the-password" });
    const { causes } = await run.waitForExit(3);
    assertCause(causes[0], "cluster-unreachable", address, "authentication failed");
    ok(!(run.stdout + run.stderr).includes("not-the-password"));
  });

  await t.step("a run writes only in its namespace, and deletes it", async () => {
    await using run = CliProcess.startScenario(scenario, [], { PASSWORD: tester.password });
    const { measures } = await run.waitForExit(0);
    equal(measures.config.count, 2);
    deepEqual(await readContents(), { keys: [atob(foreignEntry.key)], leases: [] });
  });

  await t.step(
    "deleteNamespace deletes the keys and leases of that namespace only",
    async () => {
      for (const [ID, key] of [[1, "/rollcall-1/services/a/b"], [2, "/rollcall-10/services/a/b"]]) {
        await callGateway("lease/grant", { ID, TTL: 600 }, token);
        await callGateway("kv/put", { key: btoa(key), lease: ID }, token);
      }
      const summary = await etcd.existing.deleteNamespace({
        namespace: "rollcall-1",
        endpoints: [{ ...parseEndpoint(address, etcd.existing.connectSyntax), tls: { ca } }],
        credentials: { username: tester.name, password: tester.password },
        signal: new AbortController().signal,
      });
      match(summary, /\b1 key\b.*\b1 lease\b/);
      const { keys, leases } = await readContents();
      deepEqual([keys, leases], [["/rollcall-10/services/a/b", atob(foreignEntry.key)], ["2"]]);
    },
  );

  await t.step("a user without write permission makes the run invalid", async () => {
    const asReader = ["--set", "registry.credentials.username=reader"];
    await using run = CliProcess.startScenario(scenario, asReader, { PASSWORD: reader.password });
    const { causes } = await run.waitForExit(3);
    assertCause(causes[0], "cluster-refused", "permission denied");
  });
});
