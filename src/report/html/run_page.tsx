/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { DifferenceTrace, Explanation } from "../../analysis/explanation.ts";
import { formatGateLabel, formatGateResult } from "../../analysis/gates/format.ts";
import type { Report, StepResult } from "../../analysis/report.ts";
import { formatCount, formatMs, formatRunTitle, formatStepLabel } from "../../common/format.ts";
import { formatValue } from "../metrics.ts";
import { evaluateOutcome } from "../outcome.ts";
import { listRunNotes, NO_PROOF_TEXT, sortFailedFirst } from "../run_text.ts";
import { renderHeatMapSection } from "./heat_map.tsx";
import { renderLoadSection, renderLocksSection, renderMeasuresSection } from "./measures.tsx";
import {
  Contents,
  FindingList,
  formatFreeText,
  Header,
  MessageList,
  NameWithNote,
  renderPage,
  Section,
  Table,
  WithVerdict,
} from "./page.tsx";
import { renderPercentilesSection } from "./percentile_charts.tsx";
import { renderReproduceSection } from "./reproduce.tsx";
import { createTimeAxis } from "./time_axis.ts";
import { renderTimelineSection } from "./timeline.tsx";

/** Renders `report.html` for one run. `command` is the shell command that reproduces it. */
export function renderRunPage(report: Report, explanation: Explanation, command: string): string {
  const { verdict, description, reasons } = evaluateOutcome(report);
  const title = formatRunTitle(report.scenario, report.variant);
  const results = renderResultSections(report, explanation);
  return renderPage(
    `${verdict.toUpperCase()} ${title}`,
    <>
      <Header title={title} verdict={verdict} subtitle={formatSubtitle(report, description)}>
        <MessageList messages={reasons} />
        <MessageList messages={listRunNotes(report)} label="Note" />
      </Header>
      <Contents sections={[...results, renderReproduceSection(command, [report])]} />
    </>,
  );
}

function formatSubtitle({ durationMs, registry, seed }: Report, description: string): string {
  return [
    description,
    registry,
    durationMs === null ? "the timeline never began" : `${formatMs(durationMs)} measured`,
    `seed ${seed}`,
  ].filter(Boolean).join(" · ");
}

function renderGatesSection({ gates }: Report) {
  const rows = sortFailedFirst(gates).map((gate) => [
    <WithVerdict key="gate" verdict={gate.verdict}>
      <code>{formatGateLabel(gate)}</code> {gate.implicit && <span class="note">implicit</span>}
    </WithVerdict>,
    formatFreeText(formatGateResult(gate)),
  ]);
  return (
    <Section title="Gates">
      <Table head={["gate", "result"]} rows={rows} />
    </Section>
  );
}

/** Renders nothing if the timeline never began: the header then gives the reasons. */
function renderResultSections(report: Report, explanation: Explanation) {
  if (report.durationMs === null) return [];
  const time = createTimeAxis(report.durationMs, explanation.bands, report.steps);
  return [
    renderGatesSection(report),
    report.findings.length > 0 && (
      <Section title="Findings">
        <FindingList findings={report.findings} />
      </Section>
    ),
    renderTimelineSection(explanation.series, report.servers, time),
    renderPercentilesSection(report, explanation),
    renderHeatMapSection(explanation.heat, time),
    renderMeasuresSection(report),
    renderLocksSection(report),
    renderLoadSection(report),
    renderStepsSection(report),
    renderWorstDifferencesSection(explanation.worst, report.steps),
  ];
}

const MAX_STEPS = 200;

function getSeverity({ applied, measures: { staleness } }: StepResult): number {
  if (applied === false) return Number.MAX_VALUE;
  return staleness.never > 0 ? Number.MAX_SAFE_INTEGER : staleness.max ?? 0;
}

function renderStepsSection({ steps, consumers }: Report) {
  if (steps.length === 0) return null;
  const hasConsumers = Object.keys(consumers).length > 0;
  const shownSteps = [...steps.entries()].sort(([, a], [, b]) => getSeverity(b) - getSeverity(a))
    .slice(0, MAX_STEPS).sort(([a], [b]) => a - b);
  const rows = shownSteps.map(([index, step]) => {
    const { name, proof, applied, measures: { staleness } } = step;
    const kind = name && name !== step.do ? step.do : undefined;
    const maxStaleness = staleness.never > 0
      ? <strong class="fail">never</strong>
      : formatValue(staleness.max, "ms");
    return [
      <NameWithNote key="step" name={`${index}: ${name ?? step.do}`} note={kind} />,
      formatTimelineTime(step.at),
      ...hasConsumers ? [formatCount(staleness.count), maxStaleness] : [],
      <div key="proof" class="lines">
        {applied === false && <strong class="invalid">NOT APPLIED:&nbsp;</strong>}
        {formatFreeText(proof ?? NO_PROOF_TEXT).replaceAll("; ", "\n")}
      </div>,
    ];
  });
  const viewTitles = hasConsumers ? ["stale entries", "staleness max"] : [];
  const head = ["step", "at", ...viewTitles, "evidence"];
  const note = steps.length > MAX_STEPS &&
    `The ${MAX_STEPS} worst of ${formatCount(steps.length)}. report.json has them all.`;
  return (
    <Section title="Steps" note={note}>
      <Table head={head} rows={rows} right={[1, head.length - 1]} stack />
    </Section>
  );
}

/** Keeps millisecond precision, since the order of two events may matter. */
function formatTimelineTime(ms: number, digits = 0): string {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: 3 };
  return `${(ms / 1000).toLocaleString("en-US", options).replace("-", "−")} s`;
}

function describeDifference({ kind, provider, consumer, lengthMs, never }: DifferenceTrace) {
  const providerName = `provider ${provider.id}`;
  const description = {
    missing: `did not list ${providerName}, which was up`,
    ghost: `listed ${providerName}, which was down`,
    outdated: `had outdated metadata of ${providerName}`,
  }[kind];
  const length = never ? `until the end (${formatMs(lengthMs)})` : `for ${formatMs(lengthMs)}`;
  return `Consumer ${consumer.id} ${description}, ${length}`;
}

function renderWorstDifferencesSection(worst: DifferenceTrace[], steps: StepResult[]) {
  if (worst.length === 0) return null;
  const articles = worst.map((trace, i) => {
    const { kind, service, provider, consumer, alike, events } = trace;
    const details = [
      kind,
      `service ${service}`,
      provider.group && `provider in ${provider.group}`,
      consumer.group && `consumer in ${consumer.group}`,
      ...trace.steps.map((step) => steps[step] && `after ${formatStepLabel(steps[step], step)}`),
      alike > 0 && `longest of ${formatCount(alike + 1)}`,
    ];
    return (
      <article key={i}>
        <h3>{describeDifference(trace)}</h3>
        <p class="note">{details.filter(Boolean).join(" · ")}</p>
        <ol class="events">
          {events.map(({ at, text }, i) => (
            <li key={i}>
              <span class="numeric">{formatTimelineTime(at, 3)}</span>
              <span>{formatFreeText(text)}</span>
            </li>
          ))}
        </ol>
      </article>
    );
  });
  const note = "Times are on the timeline, so warm-up is negative.";
  return <Section title="Worst differences" note={note}>{articles}</Section>;
}
