import { addMs } from "../../common/time.ts";
import type { ChangeCause, DifferenceKind } from "../tracking/model.ts";
import type { DifferenceSample } from "../tracking/sample.ts";
import type { ClientEvent } from "./client_event_log.ts";
import { toCapitalized } from "./finding_format.ts";
import type { StepTimeline } from "./step_timeline.ts";

/** A difference, with the events of its provider and consumer until it closed. */
export interface TraceInput {
  sample: Omit<DifferenceSample, "fill">;
  providerEvents: readonly ClientEvent[];
  consumerEvents: readonly ClientEvent[];
}

const ACTION_FORMATS: Record<string, (subject: string) => string> = {
  pause: (subject) => `paused ${subject}`,
  resume: (subject) => `resumed ${subject}`,
  expire: (subject) => `expired ${subject}'s session`,
  evict: (subject) => `deleted ${subject}'s registration`,
  skew: (subject) => `set ${subject}'s clock`,
  impose: (subject) => `was applied to ${subject}'s links`,
  inherit: (subject) => `was active when ${subject} started`,
  lift: (subject) => `was healed on ${subject}'s links`,
  reset: (subject) => `reset ${subject}'s connections`,
};

const STATES: Record<DifferenceKind, string> = {
  missing: "the provider is up, and missing from the consumer's view",
  ghost: "the provider is down, and still in the consumer's view",
  outdated: "the consumer has stale metadata of the provider",
};

function formatOpening(cause: ChangeCause, kind: DifferenceKind): string {
  if (cause === "dropout") return "The consumer dropped the provider, which was up.";
  if (cause === "resurrection") return "The consumer listed the dead provider again.";
  if (cause === "reach") {
    return kind === "ghost"
      ? "The provider became unreachable from the consumer, which still listed it."
      : "The provider became reachable again, and the consumer's entry was stale.";
  }
  if (cause !== "view") return `The view became stale: ${STATES[kind]}.`;
  const state = kind === "ghost" ? "when it was already down" : "with stale metadata";
  return `The consumer listed the provider ${state}.`;
}

function formatClosing(cause: ChangeCause, kind: DifferenceKind): string {
  if (cause === "end") return `The run ended: ${STATES[kind]}.`;
  if (cause === "unsubscribe") return "Censored: the consumer unsubscribed with a stale view.";
  if (cause === "dropout") return "The consumer dropped the provider.";
  if (cause === "view" || cause === "resurrection") {
    const verb = kind === "missing" ? "listed the provider" : "received the new metadata";
    return `The consumer ${verb}.`;
  }
  return "Censored: the provider's state changed again while the view was stale.";
}

function formatClientEvent(event: ClientEvent, subject: string, steps: StepTimeline): string {
  const step = "step" in event && event.step !== undefined && steps.formatLabel(event.step);
  const inStep = step ? `, in ${step}` : "";
  switch (event.type) {
    case "up":
      return `${subject} came up${inStep}`;
    case "down":
      return `${subject} went down${event.cause ? ` (${event.cause})` : ""}${inStep}`;
    case "update":
      return `${subject} changed its metadata${inStep}`;
    case "first-listed":
      return `the first view listed ${subject}`;
    case "session-lost":
      if (event.ordered) return `${subject} detected that its session had expired`;
      return `${subject} lost its session`;
    case "act":
      return Object.hasOwn(ACTION_FORMATS, event.op)
        ? `${step} ${ACTION_FORMATS[event.op](subject)}`
        : `${step} acted on ${subject}`;
  }
}

export function formatTraceEvents(input: TraceInput, steps: StepTimeline) {
  const { sample, providerEvents, consumerEvents } = input;
  const { from, to, kind, openedBy, closedBy, subscription, provider } = sample;
  const formatEvents = (events: readonly ClientEvent[], subject: string) =>
    events.map((event) => (
      { t: event.t, text: `${toCapitalized(formatClientEvent(event, subject, steps))}.` }
    ));
  const otherEvents = subscription.consumer === provider.id ? [] : consumerEvents;
  // A step on servers is in neither client's events, so its start is added.
  const clientEvents = [...providerEvents, ...otherEvents];
  const stepStarts = sample.steps.flatMap((step) => {
    const isMentioned = clientEvents.some((event) => "step" in event && event.step === step);
    const at = isMentioned ? undefined : steps.getBand(step)?.from;
    const text = `${toCapitalized(steps.formatLabel(step))} started.`;
    return at === undefined ? [] : { t: addMs(steps.begin, at), text };
  });
  const consumerFaults = otherEvents.filter(({ type }) => ["act", "session-lost"].includes(type));
  return [
    ...stepStarts,
    ...formatEvents(providerEvents, "the provider"),
    ...formatEvents(consumerFaults, "the consumer"),
    { t: subscription.openedAt, text: "The consumer subscribed." },
    { t: from, text: formatOpening(openedBy, kind) },
    { t: to, text: formatClosing(closedBy, kind) },
  ].sort((a, b) => a.t - b.t).map(({ t, text }) => ({ at: steps.toTimelineTime(t), text }));
}
