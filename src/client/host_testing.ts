import { createRandom } from "../common/random.ts";
import { Clock } from "../common/time.ts";
import { TestNetwork, waitUntil } from "../network/loopback_testing.ts";
import type { Endpoint } from "../network/socket.ts";
import { Host } from "./host.ts";
import { Timers } from "./timers.ts";

/** Hosts on one network. Disposal kills them and resets their connections. */
export class TestHosts implements AsyncDisposable {
  readonly network = new TestNetwork();
  readonly timers = new Timers(new Clock());
  readonly skews = new Map<number, number>();
  readonly #hosts: Host[] = [];

  constructor(readonly endpoints: Endpoint[]) {}

  add(): { host: Host; node: number } {
    const node = this.#hosts.length + 1;
    const host = new Host(this, node, createRandom(node));
    this.#hosts.push(host);
    return { host, node };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const host of this.#hosts) host.kill(() => {});
    this.network.removeAllRules();
    for (const index of this.#hosts.keys()) this.network.reset(index + 1);
    await waitUntil(() => this.network.links.size === 0);
    this.timers.close();
  }
}
