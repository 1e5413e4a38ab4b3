// The requests and watches of the `resilient` preset on npm:etcd3, with its cheapest documented
// calls: the RPC clients instead of the builders, and no retries, circuit breaker or channelz.
const { Buffer } = require("node:buffer");
const { once } = require("node:events");
const { createRequire } = require("node:module");
const { Etcd3, Range } = require("etcd3");

// A node_modules directory above this file may have other versions of etcd3's dependencies.
const requireDependency = createRequire(require.resolve("etcd3"));
const { Channel, credentials } = requireDependency("@grpc/grpc-js");
const { noop } = requireDependency("cockatiel");

/** Without a local pool, all clients of a member would share one connection. */
const CHANNEL_OPTIONS = {
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_channelz": 0,
  "grpc.enable_retries": 0,
};
const NO_FAULT_HANDLING = { global: noop, host: () => noop };
const HEALTH_CHECK = { key: Buffer.from("/"), serializable: true, count_only: true };

/** Watches `range` for events after the revision in `header`. Resolves to the stream. */
async function watchRange(client, range, header, onResponse) {
  const stream = await client.watchClient.watch();
  stream.write({ create_request: { ...range, start_revision: Number(header.revision) + 1 } });
  const created = once(stream, "data");
  stream.on("data", onResponse);
  await created;
  return stream;
}

function cancelStream(stream) {
  // Cancelling emits an error. Any earlier one is unhandled, and ends the round.
  stream?.on("error", () => {}).cancel();
}

async function startProvider(client, key, value, leaseMs) {
  const { ID } = await client.leaseClient.leaseGrant({ TTL: leaseMs / 1000 });
  let renewals;
  const renewalTimer = setTimeout(async () => {
    renewals ??= (await client.leaseClient.leaseKeepAlive()).on("data", ({ TTL }) => {
      if (TTL === "0") throw new Error(`The lease of ${key} expired.`);
      renewalTimer.refresh();
    });
    renewals.write({ ID });
  }, leaseMs / 3);
  const { header } = await client.kv.put({ key, value, lease: ID });
  // No workload deletes a running provider's key.
  const events = await watchRange(client, { key }, header, () => {});
  return async () => {
    clearTimeout(renewalTimer);
    // A renewal in flight may be processed after the revocation.
    renewals?.removeAllListeners("data");
    await client.leaseClient.leaseRevoke({ ID });
    [renewals, events].forEach(cancelStream);
  };
}

async function startConsumer(client, prefix, leaseMs, countDelivery) {
  const view = new Map();
  const applyEvent = ({ type, kv: { key, value } }) => {
    if (type === "Delete") view.delete(key.toString());
    else view.set(key.toString(), JSON.parse(value));
    countDelivery();
  };
  let healthCheck;
  const healthCheckTimer = setTimeout(
    () => healthCheck = client.kv.range(HEALTH_CHECK).then(() => healthCheckTimer.refresh()),
    leaseMs / 3,
  );
  const { start, end } = Range.prefix(prefix);
  const range = { key: start, range_end: end };
  const { header, kvs } = await client.kv.range(range);
  for (const kv of kvs) applyEvent({ kv });
  const stream = await watchRange(
    client,
    range,
    header,
    ({ events }) => events.forEach(applyEvent),
  );
  return async () => {
    await healthCheck;
    clearTimeout(healthCheckTimer);
    cancelStream(stream);
  };
}

module.exports = (servers, leaseMs, countDelivery) => {
  const members = servers.split(",");
  return {
    async start(id, key, value, watchedPrefix) {
      const hosts = members[id % members.length];
      // Its KV, Lease and Watch clients would otherwise open one connection each.
      const channelOverride = new Channel(
        `ipv4:${hosts}`,
        credentials.createInsecure(),
        CHANNEL_OPTIONS,
      );
      const grpcOptions = { channelOverride };
      const client = new Etcd3({ hosts, grpcOptions, faultHandling: NO_FAULT_HANDLING });
      const stop = watchedPrefix
        ? await startConsumer(client, watchedPrefix, leaseMs, countDelivery)
        : await startProvider(client, Buffer.from(key), Buffer.from(value), leaseMs);
      return async () => {
        await stop();
        channelOverride.close();
      };
    },
  };
};
