import { createHash } from "node:crypto";
import { getProviderAddress } from "../client/provider_address.ts";
import {
  formatCount,
  formatCountWithNoun,
  formatMs,
  formatRunTitle,
  formatStepLabel,
} from "../common/format.ts";
import { findServerIndexes, getTierNames } from "../driver/server_descriptors.ts";
import type { Action, Schedule, ServerSelection, Side } from "../model/actions.ts";
import { getServiceNames, type Group } from "../model/group.ts";
import type { Plan } from "../scenario/load.ts";
import { DURATION } from "../validation/quantities.ts";
import { formatTable } from "./text_table.ts";

/** One action may list the whole fleet, so few are serialized at a time. */
const CHUNK_LENGTHS = { members: 1000, warmup: 1000, timeline: 16 };

/** Computes the SHA-256 of the JSON of `schedule`, which may be too large for one string. */
export function computeScheduleDigest(schedule: Schedule): string {
  const hash = createHash("sha256").update("{");
  for (const key of ["members", "warmup", "timeline"] as const) {
    hash.update(`"${key}":[`);
    for (let start = 0; start < schedule[key].length; start += CHUNK_LENGTHS[key]) {
      const json = JSON.stringify(schedule[key].slice(start, start + CHUNK_LENGTHS[key]));
      hash.update(start > 0 ? "," : "").update(json.slice(1, -1));
    }
    hash.update("],");
  }
  return hash.update(`"lastId":${schedule.lastId}}`).digest("hex");
}

const MAX_LISTED_CLIENTS = 3;

/** Formats the output of `--dry-run`: the fleet, and one line per kind of action of each step. */
export function formatSchedule(plan: Plan): string {
  const { driver, serverDescriptors, seed, horizonMs, settle, notes } = plan.scenario;
  const servers = getTierNames(driver).map((tier, i) =>
    formatCountWithNoun(
      findServerIndexes(serverDescriptors, tier).length,
      (i === 0 ? `${driver.type} ` : "") + driver.servers.tiers[i],
    )
  ).join(" and ");
  const digest = computeScheduleDigest(plan.schedule).slice(0, 12);
  return [
    `${formatRunTitle(plan.name, plan.variant)}: ${servers}, seed ${seed}, schedule ${digest}`,
    formatFleetSection(plan),
    formatTimelineSection(plan),
    plan.scenario.groups.some(({ real }) => real)
      ? "Then every view must stay correct for one horizon, which the real clients will declare."
      : `Then every view must stay correct for ${formatMs(horizonMs)}. ` +
        `The timeout for that (settle) is ${formatMs(settle)}.`,
    ...notes.map((note) => `Note: ${note}`),
  ].filter((section) => section !== "").join("\n\n");
}

function formatFleetSection({ scenario, schedule: { members } }: Plan): string {
  if (scenario.groups.length === 0) return "";
  const rows = scenario.groups.map((group) => [
    group.name,
    formatCountWithNoun(group.count, group.kind.slice(0, -1)),
    [describeWorkload(group), group.real?.adapter ?? group.real?.command?.join(" ")].filter(Boolean)
      .join(", on "),
    group.autostart ? "from warm-up" : "when a step starts them",
  ]);
  if (scenario.groups.every(({ contention }) => contention)) return `Fleet\n${formatTable(rows)}`;
  const services = getServiceNames(scenario.services);
  const formatCountPerService = (names: (string | undefined)[], noun: string) => {
    const byName = Map.groupBy(names, (name) => name);
    const sizes = services.map((service) => byName.get(service)?.length ?? 0);
    const [min, max] = [Math.min(...sizes), Math.max(...sizes)];
    return (min < max ? `${formatCount(min)} to ` : "") + formatCountWithNoun(max, noun);
  };
  const providers = formatCountPerService(members.map(({ service }) => service), "provider");
  const subscribers = formatCountPerService(
    members.flatMap(({ watches }) => watches),
    "subscriber",
  );
  const serviceCount = formatCountWithNoun(services.length, "service");
  const subject = services.length === 1 ? serviceCount : `${serviceCount}, each`;
  return `Fleet: ${subject} with ${providers} and ${subscribers}\n${formatTable(rows)}`;
}

function describeWorkload({ contention, subscriptions }: Group): string {
  if (contention) {
    const { lock, hold, fencing } = contention;
    return `each holding ${lock} for ${formatMs(hold)}${fencing ? ", with fencing" : ""}`;
  }
  return subscriptions > 0 ? `each watching ${formatCountWithNoun(subscriptions, "service")}` : "";
}

function formatTimelineSection({ scenario, schedule }: Plan): string {
  const lines = Map.groupBy(
    schedule.timeline.filter(({ on }) => on !== "calls"),
    ({ step, on, op, heals }) => `${step} ${on} ${op} ${heals}`,
  );
  const rows = [...lines.values()].map((actions) => {
    const [{ at: startAt, step = 0 }, { at: endAt }] = [actions[0], actions[actions.length - 1]];
    return [
      formatMs(startAt) + (endAt > startAt ? ` to ${formatMs(endAt)}` : ""),
      formatStepLabel(scenario.timeline[step], step),
      describeActions(actions),
    ];
  });
  return rows.length > 0 ? `Timeline\n${formatTable(rows)}` : "";
}

function describeActions(actions: Action[]): string {
  const [first] = actions;
  // A firing on servers has one action for each rank.
  const count = actions.filter((action) => action.on !== "server" || action.rank === 0).length;
  const times = count > 1 ? ` (${formatCountWithNoun(count, "time")})` : "";
  if (first.on === "server") return `${first.op} ${describeSelection(first.selection)}${times}`;
  if (first.op === "lift") return `heal${first.reset ? " with a reset" : ""}${times}`;
  if ("boundary" in first) {
    const sides = first.boundary.sides.map(describeSide);
    if (sides.length === 1) sides.push("the rest");
    const effect = first.op === "impose" ? first.effect.kind : "reset";
    if (effect === "hold") return `partition ${sides.join(" from ")}${times}`;
    return `${effect} traffic between ${sides.join(" and ")}${times}`;
  }
  if (first.op === "publish") return `publish ${first.publication.key}${times}`;
  if (first.op === "skew") {
    const clocks = formatCountWithNoun(actions.length, "clock");
    return `shift ${clocks} by ${DURATION.format(first.byMs)}`;
  }
  const addresses = actions.slice(0, MAX_LISTED_CLIENTS)
    .flatMap((action) => "id" in action ? getProviderAddress(action.id) : []);
  if (actions.length > MAX_LISTED_CLIENTS) addresses.push("...");
  return `${first.op} ${formatCountWithNoun(actions.length, "client")}: ${addresses.join(", ")}`;
}

function describeSide({ slots, servers }: Side): string {
  const clients = slots.length > 0 ? [formatCountWithNoun(slots.length, "client")] : [];
  return [...clients, ...servers ? [describeSelection(servers, " + ")] : []].join(" + ");
}

function describeSelection({ names, size, isExact }: ServerSelection, separator = ", "): string {
  return (isExact ? `${size} of ` : "") + names.join(separator);
}
