import assert from "node:assert/strict";
import type { TestHosts } from "../../../src/client/host_testing.ts";
import { waitUntil } from "../../../src/network/loopback_testing.ts";
import { zookeeper } from "../../../src/registries/zookeeper/mod.ts";
import { presets } from "../../../src/registries/zookeeper/presets.ts";
import { serverSchema } from "../../../src/registries/zookeeper/settings.ts";
import { NodePath, ROOT_NAMESPACE } from "../../../src/registries/zookeeper/wire/path.ts";
import { Code } from "../../../src/registries/zookeeper/wire/protocol.ts";
import * as requests from "../../../src/registries/zookeeper/wire/requests.ts";
import { Session } from "../../../src/registries/zookeeper/wire/session.ts";
import { startCluster } from "../../support/cluster.ts";

/** The session timeout is long enough that no session expires unexpectedly on a loaded machine. */
export const LONG_TIMEOUT_SETTINGS = {
  ...presets.resilient,
  sessionTimeout: 60_000,
  backoff: 20,
  maxBackoff: 100,
};
export const SHORT_TIMEOUT_MS = 5000;

export function startEnsemble(servers: number) {
  return startCluster(zookeeper, serverSchema.parse({ servers, config: { forceSync: false } }));
}

/** A `Session` on its own host, with promise-based requests. */
export class TestSession {
  readonly session: Session;
  readonly node: number;
  /** The session's state changes, in order. */
  readonly transitions: string[] = [];
  readonly events: [type: number, path: string][] = [];

  static async open(
    hosts: TestHosts,
    settings = {},
    servers = [0],
    namespace = ROOT_NAMESPACE,
  ): Promise<TestSession> {
    const testSession = new TestSession(hosts, settings, servers, namespace);
    await waitUntil(() => testSession.session.connected);
    return testSession;
  }

  constructor(
    hosts: TestHosts,
    settings: object,
    servers: number[],
    namespace = ROOT_NAMESPACE,
  ) {
    const { host, node } = hosts.add();
    this.node = node;
    this.session = new Session(
      host,
      servers,
      { ...LONG_TIMEOUT_SETTINGS, ...settings },
      {
        onConnected: (isNewSession) => this.transitions.push(isNewSession ? "opened" : "resumed"),
        onDisconnected: () => this.transitions.push("disconnected"),
        onConnectFailed() {},
        onSessionLost: () => this.transitions.push("lost"),
        onWatchEvent: (type, path) => this.events.push([type, path]),
      },
      namespace,
    );
  }

  /** Calls the function `request` of wire/requests.ts, and resolves with the reply code. */
  sendRequest(request: keyof typeof requests, path: string, ...rest: unknown[]): Promise<number> {
    return new Promise((done) =>
      requests[request](this.session, new NodePath(path), ...rest, done)
    );
  }

  async create(path: string, data = "", mode = "persistent"): Promise<void> {
    assert.equal(
      await this.sendRequest("createNode", path, new TextEncoder().encode(data), mode),
      Code.ok,
    );
  }

  async set(path: string, data = ""): Promise<void> {
    assert.equal(await this.sendRequest("setData", path, new TextEncoder().encode(data)), Code.ok);
  }

  async remove(path: string): Promise<void> {
    assert.equal(await this.sendRequest("deleteNode", path), Code.ok);
  }

  read(path: string): Promise<{ data: string; owner: bigint } | undefined> {
    return new Promise((resolve, reject) =>
      requests.getData(this.session, new NodePath(path), false, (code, body) => {
        if (code === Code.ok) {
          resolve({ data: body.readString(), owner: requests.readEphemeralOwner(body) });
        } else if (code === Code.noNode) resolve(undefined);
        else reject(new Error(`error ${code}`));
      })
    );
  }

  /** Returns the events since the last call. The reply to a read follows all earlier events. */
  async takeEvents(): Promise<[number, string][]> {
    await waitUntil(() => this.session.connected);
    await this.read("/");
    return this.events.splice(0);
  }
}
