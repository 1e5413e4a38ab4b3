import assert from "node:assert/strict";
import { CLIENT, createDelay, HOLD, SERVER, TestNetwork } from "./loopback_testing.ts";

/** A link whose ends append their events to `log`. */
function createLink(network: TestNetwork, from = CLIENT) {
  const log: string[] = [];
  const createEnd = (node: number, name: string) => ({
    node,
    deliver: (bytes: Uint8Array) => log.push(`${name} got ${bytes}`),
    backPressure() {},
    reset: () => log.push(`${name} reset`),
  });
  const link = network.addLink(createEnd(from, "client"), createEnd(SERVER, "server"));
  const exchange = () => {
    link.forward.send(Uint8Array.of(1));
    link.backward.send(Uint8Array.of(2));
  };
  return { link, log, exchange };
}

Deno.test("a partition holds only the links that cross it, and counts them", () => {
  const network = new TestNetwork();
  const [inside, outside] = [createLink(network), createLink(network, CLIENT + 1)];
  inside.link.handshake(() => {});
  const partition = network.injectFault(HOLD);
  inside.exchange();
  outside.exchange();
  assert.deepEqual([inside.log, outside.log], [[], ["server got 1", "client got 2"]]);
  partition.heal();
  assert.deepEqual(inside.log, outside.log);
  assert.deepEqual(partition.counters, {
    connections: 1,
    attempts: 0,
    bytes: 2,
    resets: 0,
    flows: 0,
    datagrams: 0,
  });
});

for (const [direction, passes] of [["outbound", "client got 2"], ["inbound", "server got 1"]]) {
  Deno.test(`an ${direction} partition lets bytes pass the other way, but no handshake`, () => {
    const network = new TestNetwork();
    const partition = network.injectFault(HOLD, direction);
    const { link, log, exchange } = createLink(network);
    link.handshake(() => log.push("established"));
    exchange();
    assert.deepEqual(log, [passes]);
    partition.heal();
    assert.equal(log.length, 3);
    assert.ok(log.includes("established"));
    assert.equal(partition.counters.attempts, 1);
  });
}

Deno.test("overlapping partitions heal independently, in either order", () => {
  for (const first of [0, 1]) {
    const network = new TestNetwork();
    const { log, exchange } = createLink(network);
    const partitions = [network.injectFault(HOLD), network.injectFault(HOLD, "both", SERVER)];
    exchange();
    partitions[first].heal();
    assert.deepEqual(log, []);
    partitions[1 - first].heal();
    assert.deepEqual(log, ["server got 1", "client got 2"]);
  }
});

Deno.test("a new link inherits the active faults, and not the healed ones", () => {
  const network = new TestNetwork();
  network.injectFault(HOLD, "inbound").heal();
  network.injectFault(HOLD, "outbound");
  const { log, exchange } = createLink(network);
  exchange();
  assert.deepEqual(log, ["client got 2"]);
  network.removeAllRules();
  assert.deepEqual(log, ["client got 2", "server got 1"]);
});

Deno.test("healing with a reset delivers nothing that was held", () => {
  const network = new TestNetwork();
  const { log, exchange } = createLink(network);
  const partition = network.injectFault(HOLD);
  exchange();
  partition.heal({ reset: true });
  assert.deepEqual(log, ["server reset", "client reset"]);
  assert.equal(partition.counters.resets, 1);
});

Deno.test("a reset is delayed by an active partition, and is delivered once", () => {
  const network = new TestNetwork();
  const { log } = createLink(network);
  const inbound = network.injectFault(HOLD, "inbound");
  network.injectFault(HOLD).heal({ reset: true });
  assert.deepEqual(log, ["server reset"]);
  assert.equal(network.reset().resets, 0);
  inbound.heal();
  assert.deepEqual(log, ["server reset", "client reset"]);
});

Deno.test("a link that is removed while it is being reset leaves no timer", () => {
  const network = new TestNetwork();
  const createEnd = { deliver() {}, backPressure() {}, reset: () => network.removeLink(link) };
  const link = network.addLink({ ...createEnd, node: CLIENT }, { ...createEnd, node: SERVER });
  network.injectFault(createDelay(60_000), "inbound");
  assert.equal(network.reset().resets, 1);
  assert.equal(network.links.size, 0);
});
