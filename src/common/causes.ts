/** Stable identifiers of why a run did not pass. docs/reference/run-directory.md explains each. */
export type CauseCode =
  | "gate-failed"
  | "server-crashed"
  | "gate-vacuous"
  | "gate-censored"
  | "gate-uncertain"
  | "gate-unknown-name"
  | "gate-metric-unknown"
  | "step-not-applied"
  | "step-unproven"
  | "generator-lag"
  | "worker-failed"
  | "worker-resources-exhausted"
  | "client-failed"
  | "client-bypassed-proxy"
  | "shard-failed"
  | "dependency-unavailable"
  | "ports-unavailable"
  | "server-start-failed"
  | "server-misconfigured"
  | "warmup-timeout"
  | "settle-too-short"
  | "registry-limit-exceeded"
  | "cluster-unreachable"
  | "cluster-refused"
  | "cluster-unsupported"
  | "cluster-overloaded"
  | "cleanup-failed"
  | "history-truncated"
  | "history-damaged"
  | "write-failed"
  | "invalid-input"
  | "interrupted"
  | "internal-error"
  /** The `invalid` record has no `code`, as in histories written before codes existed. */
  | "unspecified";

/** One reason for a verdict other than `pass`. Logic reads `code`; `reason` is only displayed. */
export interface Cause {
  code: CauseCode;
  reason: string;
  /** The name of the affected server, if there is exactly one. */
  server?: string;
}
