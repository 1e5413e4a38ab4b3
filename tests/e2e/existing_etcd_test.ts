import { deepEqual, equal, match, ok, rejects } from "node:assert/strict";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { TestHosts } from "../../src/client/host_testing.ts";
import { range } from "../../src/common/collections.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { createTempDirectory, SupervisedProcess } from "../../src/process/supervised_process.ts";
import { Channel } from "../../src/registries/etcd/client/channel.ts";
import { etcd } from "../../src/registries/etcd/mod.ts";
import { formatFlags } from "../../src/registries/etcd/server/config.ts";
import { API } from "../../src/registries/etcd/wire/messages.ts";
import { waitUntil } from "../support/cli.ts";
import {
  createClusterContext,
  CREDENTIALS,
  inspectCluster,
  PASSWORD,
  startRun,
  USERNAME,
} from "../support/existing_cluster.ts";

const HOST = "127.0.0.1";
const TOKEN_TTL_SECONDS = 2;
const LOGIN = { name: USERNAME, password: PASSWORD };

/** Starts one member that issues short-lived JWTs, with the user of docs/registries/etcd.md. */
async function startMember() {
  await using stack = new AsyncDisposableStack();
  const directory = stack.use(createTempDirectory()).path;
  const ports = stack.use(new PortBlock());
  const port = ports.next();
  const url = `http://${HOST}:${port}`;
  const keyFile = join(directory, "jwt.key");
  Deno.writeTextFileSync(keyFile, crypto.randomUUID());
  const flags = formatFlags({
    "data-dir": join(directory, "data"),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": `http://${HOST}:${ports.next()}`,
    "heartbeat-interval": 50,
    "election-timeout": 500,
    "bcrypt-cost": 4,
    "auth-token": `jwt,priv-key=${keyFile},sign-method=HS256,ttl=${TOKEN_TTL_SECONDS}s`,
  });
  stack.adopt(new SupervisedProcess(["etcd", ...flags], join(directory, "log")), async (server) => {
    server.signal("SIGKILL");
    await server.exited;
  });
  const client = stack.use(Deno.createHttpClient({}));
  const post = async (path, request, headers = {}) => {
    const body = JSON.stringify(request);
    const response = await fetch(`${url}/v3/${path}`, { method: "POST", body, headers, client });
    const reply = await response.json();
    ok(response.ok, reply.message);
    return reply;
  };
  const root = { name: "root", password: "root" };
  await waitUntil("etcd serves", () => post("auth/user/add", root).then(() => true, () => false));
  await post("auth/user/add", LOGIN);
  for (const { name } of [root, LOGIN]) {
    await post("auth/role/add", { name });
    await post("auth/user/grant", { user: name, role: name });
  }
  const perm = { permType: "READWRITE", key: btoa("/rollcall-"), range_end: btoa("/rollcall.") };
  await post("auth/role/grant", { name: USERNAME, perm });
  await post("auth/enable", {});
  const postAsRoot = async (path, request = {}) =>
    post(path, request, { authorization: (await post("auth/authenticate", root)).token });
  const resources = stack.move();
  return {
    port,
    url,
    postAsRoot,
    getMetrics: async () => (await fetch(`${url}/metrics`, { client })).text(),
    /** Any change to a user or role makes every earlier JWT stale. */
    invalidateTokens: () => postAsRoot("auth/role/add", { name: crypto.randomUUID() }),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Calls `action` while `method` is sent to another path of the real server. */
async function withMethodPath(method, path, action) {
  const originalPath = method.path;
  method.path = `/etcdserverpb.${path}`;
  try {
    return await action();
  } finally {
    method.path = originalPath;
  }
}

Deno.test("an existing etcd that issues JWTs", async (t) => {
  await using member = await startMember();
  const { port, url, postAsRoot, invalidateTokens } = member;
  const registry = { connect: [url], credentials: { username: USERNAME, password: PASSWORD } };

  await t.step("a run outlasts its tokens without an outage", async () => {
    await using command = startRun({
      registry: {
        type: "etcd",
        connect: `${url}/`,
        credentials: CREDENTIALS,
        abort: { answerTime: "2s", for: "30s" },
      },
      client: { lease: "3s", renewEvery: "300ms", timeout: "3s", maxBackoff: "200ms" },
      providers: { app: { count: 3 } },
      consumers: { web: { count: 2 } },
      timeline: [{ at: `${TOKEN_TTL_SECONDS + 2}s`, do: "update", who: "app", weight: 7 }],
      gates: ["update.count == 6"],
    });
    await command.waitForPhase("playing");
    await invalidateTokens();
    const { measures } = await command.waitForExit(0);
    deepEqual([measures.servers.unavailable.seconds, measures.sessions.lost], [0, 0]);
    ok((await command.readHistory("server")).every(({ serving }) => serving));
  });

  await t.step(
    "a channel logs in again for calls, watches and streams, and stays open",
    async () => {
      await using hosts = new TestHosts([{ host: HOST, port }]);
      const settings = { ...etcd.settings.presets.resilient, timeout: 60_000 };
      const problems = [];
      const options = { settings, login: LOGIN, onFatalStatus: (status) => problems.push(status) };
      const channel = await new Promise((resolve) =>
        new Channel(hosts.add().host, 0, options, {
          onEstablished: resolve,
          onFailed: () => problems.push("failed"),
        })
      );
      const replies = [];
      const waitForReplies = async (count) => {
        await waitUntil("replies arrive", () => replies.length === count || problems.length > 0);
        deepEqual(problems, []);
      };
      const request = { key: "/rollcall-none" };
      await invalidateTokens();
      for (const _ of range(3)) channel.call(API.range, request, (reply) => replies.push(reply));
      await waitForReplies(3);

      // The second watch is rejected on the first one's stream, and both must continue.
      const seenKeys = [];
      const addWatch = (key) =>
        channel.watches.add({ key }, 0, {
          onEvents: (events) => seenKeys.push(...events.map(({ entry }) => entry.key)),
        });
      const putAndWait = async (key) => {
        const expectedCount = seenKeys.length + 1;
        await postAsRoot("kv/put", { key: btoa(key) });
        await waitUntil(
          "the watch event arrives",
          () => seenKeys.length >= expectedCount || problems.length > 0,
        );
        deepEqual([problems, seenKeys.at(-1)], [[], key]);
      };
      const cancelFirst = addWatch("/rollcall-first");
      await putAndWait("/rollcall-first");
      await invalidateTokens();
      addWatch("/rollcall-second");
      await putAndWait("/rollcall-second");
      await putAndWait("/rollcall-first");
      const getStreamCount = async () =>
        Number(/^etcd_debugging_mvcc_watch_stream_total (\d+)/m.exec(await member.getMetrics())[1]);
      equal(await getStreamCount(), 2);
      cancelFirst();
      await waitUntil("the stale stream is cancelled", async () => await getStreamCount() === 1);
      await putAndWait("/rollcall-second");

      // etcd 3.4 checks no token on a lease renewal, so the test streams a call that it does check.
      await invalidateTokens();
      const startStream = channel.openStream(API.range, (reply) => {
        replies.push(reply);
        channel.close();
      });
      startStream(request);
      await waitForReplies(4);
    },
  );

  await t.step("a user who is denied Maintenance/Status is accepted and probed", async () => {
    // Every release requires the root role for MemberRemove, as 3.6.0 does for Status.
    await withMethodPath(API.status, "Cluster/MemberRemove", async () => {
      await inspectCluster(etcd, registry);
      const { servers: [{ probe }] } = await etcd.existing.createTopology(
        {},
        createClusterContext(etcd, registry),
      );
      deepEqual(await probe.getStatus(), { role: "member", serving: true });
      await invalidateTokens();
      deepEqual(await probe.getStatus(), { role: "member", serving: true });

      const { header } = await postAsRoot("maintenance/status");
      const alarm = { memberID: header.member_id, alarm: "NOSPACE" };
      await postAsRoot("maintenance/alarm", { ...alarm, action: "ACTIVATE" });
      await rejects(inspectCluster(etcd, registry), /alarm:NOSPACE/);
      await postAsRoot("maintenance/alarm", { ...alarm, action: "DEACTIVATE" });
    });
  });

  await t.step(
    "cleanup revokes leases concurrently, on a bounded number of connections",
    async () => {
      const leaseCount = 70;
      const connections = { open: 0, peak: 0 };
      // The proxy delays each request, so that concurrent requests overlap on a host of any speed.
      await using proxy = createServer((client) => {
        connections.peak = Math.max(connections.peak, ++connections.open);
        client.on("error", () => {});
        setTimeout(() => {
          connections.open--;
          const upstream = createConnection(port, HOST).on("error", () => {});
          client.on("close", () => upstream.destroy()).pipe(upstream).pipe(client);
        }, 70);
      }).listen(0, HOST);
      await once(proxy, "listening");
      const context = createClusterContext(etcd, {
        ...registry,
        connect: [`${HOST}:${proxy.address().port}`],
      });
      for (const index of range(leaseCount)) {
        const { ID } = await postAsRoot("lease/grant", { TTL: 600 });
        await postAsRoot("kv/put", { key: btoa(`/${context.namespace}/${index}`), lease: ID });
      }
      match(await etcd.existing.deleteNamespace(context), /\b70 keys\b.*\b70 leases\b/);
      equal((await postAsRoot("lease/leases")).leases, undefined);
      ok(connections.peak > 1 && connections.peak <= 32, `peak of ${connections.peak}`);
    },
  );
});
