import assert from "node:assert/strict";
import { TestHosts } from "../../src/client/host_testing.ts";
import { mapValues, range } from "../../src/common/collections.ts";
import { createAuthority } from "../../src/network/certificates_testing.ts";
import { LOOPBACK } from "../../src/network/socket.ts";
import { zookeeper } from "../../src/registries/zookeeper/mod.ts";
import { formatZooCfg } from "../../src/registries/zookeeper/server/config.ts";
import { NodePath, ROOT_NAMESPACE } from "../../src/registries/zookeeper/wire/path.ts";
import { Code } from "../../src/registries/zookeeper/wire/protocol.ts";
import { getChildren } from "../../src/registries/zookeeper/wire/requests.ts";
import { TestSession } from "../integration/zookeeper/ensemble_testing.ts";
import { startCluster } from "./cluster.ts";
import { PASSWORD, USERNAME } from "./existing_cluster.ts";

const SET_ACL = 7;
const READ = 1;
/** The settings that a zoo.cfg requires. All others keep ZooKeeper's defaults. */
const REQUIRED_SETTINGS = /^(?:dataDir|clientPort|admin\.|server\.|initLimit|syncLimit)/;

/** Starts a server with default settings plus `config`. `directory` adds a mutual TLS port. */
export async function startExistingZookeeper({ directory, config }) {
  const authority = directory && createAuthority(directory);
  const [certificate, client] = ["server", "client"].map((name) =>
    authority?.issueCertificate(name)
  );
  let securePort;
  async function createTopology(settings, context) {
    const topology = await zookeeper.servers.createTopology(settings, context);
    const [server] = topology.servers;
    const secure = authority && {
      secureClientPort: securePort = context.allocatePort(),
      secureClientPortAddress: LOOPBACK,
      serverCnxnFactory: "org.apache.zookeeper.server.NettyServerCnxnFactory",
      "ssl.keyStore.location": certificate.bundle,
      "ssl.trustStore.location": authority.ca,
      "ssl.trustStore.type": "PEM",
    };
    const customConfig = formatZooCfg({ tickTime: 2000, ...secure, ...config });
    const keepRequiredSettings = (text) =>
      text.split("\n").filter((line) => REQUIRED_SETTINGS.test(line)).join("\n");
    server.files = mapValues(
      server.files,
      (text, path) =>
        path.endsWith("zoo.cfg") ? `${keepRequiredSettings(text)}\n${customConfig}` : text,
    );
    return topology;
  }
  await using stack = new AsyncDisposableStack();
  const cluster = stack.use(
    await startCluster(
      { ...zookeeper, servers: { ...zookeeper.servers, createTopology } },
      zookeeper.settings.serverSchema.parse({ servers: 1 }),
    ),
  );
  const hosts = stack.use(new TestHosts(cluster.endpoints));
  const openSession = (namespaceConfig) => TestSession.open(hosts, {}, [0], namespaceConfig);
  const owner = await openSession({ ...ROOT_NAMESPACE, identity: `${USERNAME}:${PASSWORD}` });
  const resources = stack.move();
  return {
    server: cluster.servers[0],
    ports: { plain: cluster.endpoints[0].port, secure: securePort },
    tls: authority && { ca: authority.ca, cert: client.cert, key: client.key },
    owner,
    openAnonymousSession: () => openSession(ROOT_NAMESPACE),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Creates nodes at the paths of a run without a namespace, then makes the root read-only. */
export async function createForeignNodes({ owner }): Promise<void> {
  const paths = ["/service/orders/provider/127.1.1.2:20880", "/config/limit", "/lock/stock"];
  for (const path of [...paths, ...paths.map((path) => `/team${path}`)]) {
    for (const { text } of new NodePath(path).getAncestors()) {
      await owner.sendRequest("createNode", text, new Uint8Array(), "persistent");
    }
    await owner.create(path, `foreign data at ${path}`);
  }
  const code = await new Promise((done) =>
    owner.session.beginRequest(SET_ACL, done).writeString("/").writeInt(1).writeInt(READ)
      .writeString(
        "world",
      )
      .writeString("anyone").writeInt(-1).endFrame()
  );
  assert.equal(code, Code.ok);
}

export function listChildren({ session }, path: string): Promise<string[]> {
  return new Promise((resolve) =>
    getChildren(session, new NodePath(path), false, (code, body) => {
      resolve(range(code === Code.ok ? body.readInt() : 0).map(() => body.readString()).sort());
    })
  );
}

/** Returns the data of every node under `path`, keyed by path. */
export async function dumpNodes(session, path = "/"): Promise<Record<string, string>> {
  const nodes = { [path]: (await session.read(path))?.data };
  for (const name of await listChildren(session, path)) {
    Object.assign(nodes, await dumpNodes(session, `${path === "/" ? "" : path}/${name}`));
  }
  return nodes;
}
