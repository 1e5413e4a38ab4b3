import { RunError } from "../common/errors.ts";
import { formatCount, formatMs } from "../common/format.ts";
import type { ServerStatus } from "../driver/registry_driver.ts";
import type { AbortLimits } from "../scenario/existing_cluster.ts";

/** Aborts the run when a server of an existing cluster stays unhealthy for `limits.for`. */
export class ClusterCircuitBreaker {
  readonly #unhealthySince = new Map<string, number>();

  constructor(readonly limits: AbortLimits, readonly abortRun: (error: RunError) => void) {}

  recordProbe(server: string, status: ServerStatus, sentAt: number, endedAt: number): void {
    const symptom = this.#describeSymptom(status, endedAt - sentAt);
    if (!symptom) return void this.#unhealthySince.delete(server);
    const unhealthyMs = endedAt - this.#unhealthySince.getOrInsert(server, sentAt);
    if (unhealthyMs < this.limits.for) return;
    const [duration, limit] = [formatMs(unhealthyMs), formatMs(this.limits.for)];
    const reason = `Run aborted to protect the cluster: ${server} was unhealthy for ` +
      `${duration} (registry.abort.for is ${limit}), and ${symptom}.`;
    this.abortRun(new RunError("cluster-overloaded", reason));
  }

  #describeSymptom({ serving, role, outstanding = 0 }: ServerStatus, latencyMs: number) {
    const { limits } = this;
    if (!serving) return `is not serving (its role is ${role})`;
    if (outstanding >= limits.outstanding) {
      return `has ${formatCount(outstanding)} outstanding requests ` +
        `(registry.abort.outstanding is ${formatCount(limits.outstanding)})`;
    }
    if (latencyMs <= limits.answerTime) return undefined;
    return `has a probe latency of ${formatMs(latencyMs)} ` +
      `(registry.abort.answerTime is ${formatMs(limits.answerTime)})`;
  }
}
