// Runs Rollcall's proxy in its own process, as in a run.
import { createRandom } from "../../src/common/random.ts";
import { Network } from "../../src/network/network.ts";
import { startProxy } from "../../src/network/proxy.ts";
import { getServerNode } from "../../src/network/rule.ts";
import { LOOPBACK } from "../../src/network/socket.ts";

const [port, target] = Deno.args.map(Number);
await startProxy(new Network(createRandom(1)), {
  from: getServerNode(0),
  to: getServerNode(1),
  port,
  target: { host: LOOPBACK, port: target },
});
