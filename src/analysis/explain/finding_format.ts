import { formatCountWithNoun, formatMs } from "../../common/format.ts";
import type { ClientCount, Observation, ViewObservation } from "../explanation.ts";
import { formatLostUpdate, formatOverlap } from "../locks/format.ts";
import type { StepTimeline } from "./step_timeline.ts";

const MAX_NAMES = 3;
const RELATION_TEXTS = {
  attributed: "after",
  preceding: "after",
  partial: "partly after",
  first: "the first after",
};

/** `a, b and c`, or `a, b, c and 4 more`. */
function formatNameList(names: string[]): string {
  const omittedCount = names.length - MAX_NAMES;
  const shown = omittedCount > 0 ? [...names.slice(0, MAX_NAMES), `${omittedCount} more`] : names;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** Appends a full stop, unless `text` ends a sentence. */
export function toSentence(text: string): string {
  return text.replace(/(?<![.?])$/, ".");
}

/** `37 providers of group surge`. */
function formatClients({ count, groups }: ClientCount, noun: string): string {
  const suffix = ` of ${groups.length > 1 ? "groups" : "group"} ${formatNameList(groups)}`;
  return formatCountWithNoun(count, noun) + (groups.length > 0 ? suffix : "");
}

function formatGhostState({ allDead }: { allDead?: boolean }): string {
  return allDead ? "dead" : "dead or unreachable";
}

function formatViewClause(observation: ViewObservation): string {
  const consumers = formatClients(observation.consumers, "consumer");
  const [providers, live, dead] = ["", "live ", `${formatGhostState(observation)} `]
    .map((state) => formatClients(observation.providers, `${state}provider`));
  const max = formatMs(observation.maxMs);
  return {
    "provider-lost": `${live} dropped out of every view and never returned`,
    "provider-undiscovered": `no consumer ever discovered ${live}`,
    "view-empty": `${consumers} ended with no live provider of a service that had one`,
    "ghost-at-end": `${consumers} still listed ${dead} at the end`,
    "missing-at-end": `${consumers} ended without ${live} that other consumers listed`,
    "outdated-at-end": `${consumers} ended with stale metadata of ${providers}`,
    "config-undelivered": `${consumers} never received the latest published value`,
    "dropout": `${consumers} dropped ${live} for up to ${max}`,
    "resurrection": `${consumers} listed ${dead} again for up to ${max}`,
    "slow-discovery": `discovery latency reached ${max} for ${consumers} and ${providers}`,
    "slow-removal": `removal latency reached ${max} for ${consumers} and ${providers}`,
    "slow-update": `update latency reached ${max} for ${consumers} and ${providers}`,
    "slow-bootstrap": `bootstrap latency reached ${max} for ${consumers}`,
    "slow-config": `config propagation latency reached ${max} for ${consumers}`,
  }[observation.code];
}

function formatClause(observation: Observation): string {
  const formatCount = (noun: string) =>
    formatCountWithNoun("count" in observation ? observation.count : 0, noun);
  switch (observation.code) {
    case "calls-no-endpoint":
    case "calls-dead-endpoint":
      return `${formatCount("call")} by ${formatClients(observation.consumers, "consumer")} ` +
        (observation.code === "calls-no-endpoint"
          ? "failed with no endpoint to call"
          : `failed on ${formatGhostState(observation)} endpoints`);
    case "outage": {
      const { count, durationMs, reasons } = observation;
      return `the servers were unavailable for writes for ${formatMs(durationMs)}` +
        (count > 1 ? ` in ${formatCount("outage")}` : "") +
        (reasons.length > 0 ? ` (${formatNameList(reasons)})` : "");
    }
    case "connection-limit":
      return `the limit ${observation.setting} refused new connections to ` +
        formatNameList(observation.servers);
    case "sessions-lost":
      return `${formatClients(observation.clients, "client")} lost ` +
        `${formatCount("session")} unexpectedly`;
    case "election":
      return observation.count === 1
        ? `an election made ${observation.leader} the leader`
        : `the last of ${formatCount("election")} made ${observation.leader} the leader`;
    case "server-crashed": {
      const names = observation.crashes.map(({ server, exit }) => `${server} (${exit})`);
      const when = observation.at === undefined ? " in warm-up" : "";
      return `${formatNameList([...new Set(names)])} crashed unexpectedly${when}`;
    }
    case "lock-lost-update":
      return `locks allowed ${formatCount("lost update")} ` +
        `(first: ${formatLostUpdate(observation.first)})`;
    case "lock-overlap":
      return `${formatCount("pair")} of lock holds overlapped ` +
        `(first: ${formatOverlap(observation.first)})`;
    case "run-invalid":
      return `the run is invalid. ${observation.reason}`;
    case "generator-lag":
      return `generator lag reached ${formatMs(observation.maxMs)}` +
        (observation.weight === "problem"
          ? ", which makes all latencies unreliable"
          : ", which any latency may include");
    case "connect-retries":
      return `clients retried ${formatCount("connection attempt")}`;
    default:
      return formatViewClause(observation);
  }
}

function formatTime(ms: number): string {
  if (ms < 0) return "warm-up";
  return ms < 1000 ? `${Number((ms / 1000).toFixed(2))} s` : formatMs(ms);
}

/** `at 6 s`, `starting at 6 s` or `from 6 s to 9.5 s`. Empty if the clause has its own times. */
function formatTimeRange(observation: Observation): string {
  const { at, until } = observation;
  if (at === undefined || "first" in observation) return "";
  if (until === undefined) return `starting at ${formatTime(at)}`;
  const [first, last] = [at, until].map(formatTime);
  if (first !== last) return `from ${first} to ${last}`;
  return `${until < 0 ? "in" : "at"} ${first}`;
}

/** The time range, the steps, and the other faults that were active. Each may be empty. */
function formatContext(observation: Observation, timeline?: StepTimeline): string[] {
  if (!timeline) return [];
  const steps = formatNameList(observation.steps.map((step) => {
    const start = timeline.getBand(step)?.from;
    return timeline.formatLabel(step) + (start === undefined ? "" : ` at ${formatTime(start)}`);
  }));
  const faults = formatNameList(observation.activeFaults.map((step) => timeline.formatLabel(step)));
  const longest = "longestSteps" in observation &&
    observation.longestSteps?.map((step) => timeline.formatLabel(step));
  return [
    formatTimeRange(observation),
    steps && `${RELATION_TEXTS[observation.stepRelation]} ${steps}`,
    longest ? `the longest after ${formatNameList(longest)}` : "",
    faults && `during ${faults}`,
  ];
}

export function toCapitalized(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}

/** One sentence for `lead`, and one for `related`, which omits the context that they share. */
export function formatFinding([lead, ...related]: Observation[], timeline?: StepTimeline): string {
  const leadContext = formatContext(lead, timeline);
  const leadText = [formatClause(lead), ...leadContext.filter(Boolean)].join(", ");
  // That clause starts with a server's name, which is case-sensitive.
  const text = toSentence(lead.code === "server-crashed" ? leadText : toCapitalized(leadText));
  // The dropouts of exactly the lost providers would repeat the first sentence.
  const repeatsLead = (other: Observation) =>
    lead.code === "provider-lost" && other.code === "dropout" &&
    other.providers.count === lead.providers.count;
  const clauses = related.filter((other) => !repeatsLead(other)).map((observation) => {
    const context = formatContext(observation, timeline)
      .filter((part) => part && !leadContext.includes(part));
    return [formatClause(observation), ...context].join(", ");
  });
  return clauses.length > 0 ? `${text} Related: ${clauses.join("; ")}.` : text;
}
