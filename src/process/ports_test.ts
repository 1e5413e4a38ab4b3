import assert from "node:assert/strict";
import { RunError } from "../common/errors.ts";
import { LOOPBACK } from "../network/socket.ts";
import { PortBlock } from "./ports.ts";

function allocateAllPorts(block: PortBlock): number[] {
  const ports = [];
  assert.throws(() => {
    while (true) ports.push(block.next());
  }, RunError);
  return ports;
}

Deno.test("blocks with the same random offset share no port", () => {
  using stack = new DisposableStack();
  const random = Math.random;
  const fixedValue = random();
  stack.defer(() => Math.random = random);
  Math.random = () => fixedValue;
  const ports = [1, 2, 3].flatMap(() => allocateAllPorts(stack.use(new PortBlock())));
  assert.ok(ports.length > 200);
  assert.equal(new Set(ports).size, ports.length);
});

Deno.test("a port that is in use is skipped", () => {
  using block = new PortBlock();
  const usedPort = block.next() + 1;
  using _listener = Deno.listen({ hostname: LOOPBACK, port: usedPort });
  assert.ok(block.next() > usedPort);
});
