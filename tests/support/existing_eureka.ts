import assert from "node:assert/strict";
import { createAuthority } from "../../src/network/certificates_testing.ts";
import { LOOPBACK } from "../../src/network/socket.ts";
import { eureka } from "../../src/registries/eureka/mod.ts";
import { startCluster } from "./cluster.ts";
import { PASSWORD, USERNAME } from "./existing_cluster.ts";

/** Differs from the server's own path, so a request that ignores the service URL gets a 404. */
export const BASE_PATH = "/registry/eureka";
const AUTHORIZATION = `Basic ${Buffer.from(`${USERNAME}:${PASSWORD}`).toString("base64")}`;
const HEADERS = { accept: "application/json", "content-type": "application/json" };

/** Starts a gateway with TLS and basic authentication that forwards to the server at `port`. */
function startGateway(port: number, { cert, key }, gatewayState) {
  const [certText, keyText] = [cert, key].map((path) => Deno.readTextFileSync(path));
  const options = { hostname: LOOPBACK, port: 0, cert: certText, key: keyText, onListen() {} };
  const gateway = Deno.serve(options, async (request) => {
    const { method, headers } = request;
    const { host, pathname, search } = new URL(request.url);
    const createErrorResponse = (status) => new Response(null, { status });
    if (headers.get("authorization") !== AUTHORIZATION) return createErrorResponse(401);
    if (host !== `${LOOPBACK}:${gateway.addr.port}` || !pathname.startsWith(BASE_PATH)) {
      return createErrorResponse(404);
    }
    if (gatewayState.readOnly && method !== "GET") return createErrorResponse(403);
    const path = pathname.slice(BASE_PATH.length);
    gatewayState.requests.push(`${method} ${path}`);
    const body = method === "POST" ? await request.bytes() : undefined;
    const reply = await sendRequest(port, path + search, { method, body });
    return new Response(reply.text || null, { status: reply.status });
  });
  return gateway;
}

async function sendRequest(port: number, path: string, { headers, ...options } = {}) {
  const url = `http://${LOOPBACK}:${port}/eureka${path}`;
  const reply = await fetch(url, { ...options, headers: { ...HEADERS, ...headers } });
  return { status: reply.status, text: await reply.text() };
}

/** Starts two servers, each behind a gateway, to act as an existing cluster. */
export async function startExistingEureka(directory: string) {
  const settings = eureka.settings.applyPreset(
    eureka.settings.serverSchema.parse({ servers: 2 }),
    "resilient",
  );
  const { ca, issueCertificate } = createAuthority(directory);
  const certificate = issueCertificate("gateway");
  await using stack = new AsyncDisposableStack();
  const cluster = stack.use(await startCluster(eureka, settings));
  const ports = cluster.endpoints.map(({ port }) => port);
  const gatewayState = { readOnly: false, requests: [] };
  const gateways = ports.map((port) => stack.use(startGateway(port, certificate, gatewayState)));
  const resources = stack.move();
  return {
    servers: cluster.servers,
    config: settings.config,
    ports: { plain: ports[0], secure: gateways[0].addr.port },
    connect: gateways.map(({ addr }) => `https://${LOOPBACK}:${addr.port}${BASE_PATH}/`),
    tls: { ca },
    gatewayState,

    /** Registers on one server only: it treats the request as replication, and does not forward it. */
    async registerInstance(server: number, app: string, instanceId: string, status = "UP") {
      const instance = {
        ...{ instanceId, app, status, hostName: LOOPBACK, ipAddr: LOOPBACK },
        dataCenterInfo: {
          "@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
          name: "MyOwn",
        },
        leaseInfo: { durationInSecs: 3600 },
      };
      const headers = { "x-netflix-discovery-replication": "true" };
      const body = JSON.stringify({ instance });
      const reply = await sendRequest(ports[server], `/apps/${app}`, {
        method: "POST",
        headers,
        body,
      });
      assert.equal(reply.status, 204);
    },

    /** Leaves an instance only in the first server's replication queue. */
    async queueHeartbeat(app: string) {
      await this.registerInstance(0, app, "gone");
      for (const method of ["PUT", "DELETE"]) {
        assert.equal((await sendRequest(ports[0], `/apps/${app}/gone`, { method })).status, 200);
      }
    },

    /** The number of replication batches of the first server that have timed out. */
    countFailedBatches: () =>
      Deno.readTextFileSync(cluster.servers[0].logFile).split(/ERROR.*ReplicationTaskProcessor/)
        .length - 1,

    /** Returns each server's instances, keyed by application and instance id. */
    dumpInstances: () =>
      Promise.all(ports.map(async (port) => {
        // Each new list of regions has its own cache entry, so this listing is never stale.
        const { text } = await sendRequest(port, `/apps?regions=${crypto.randomUUID()}`);
        const instances = JSON.parse(text).applications.application.flatMap((app) => app.instance);
        return Object.fromEntries(
          instances.map((instance) => [`${instance.app}/${instance.instanceId}`, instance]),
        );
      })),

    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
