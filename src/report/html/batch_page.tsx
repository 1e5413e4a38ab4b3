/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import { formatGateLabel, formatGateResult, formatShare } from "../../analysis/gates/format.ts";
import { formatCount, formatCountWithNoun } from "../../common/format.ts";
import { PAGE_FILE } from "../../history/run_directory.ts";
import type { Batch, Comparison, ExplainedRunResult } from "../batch.ts";
import {
  createChangeTable,
  createRepeatTable,
  createRunRows,
  type DetailTable,
} from "../batch_tables.ts";
import { describeBatchVerdict, formatControlSuffix } from "../outcome.ts";
import { sanitizeLine, truncateText } from "../sanitize.ts";
import { getShortTitle, renderChartSections } from "./batch_charts.tsx";
import {
  Contents,
  FindingList,
  formatFreeText,
  Header,
  MessageList,
  NameWithNote,
  renderPage,
  Section,
  splitIntoChunks,
  Table,
  WithVerdict,
} from "./page.tsx";
import { renderReproduceSection } from "./reproduce.tsx";

const MAX_RUNS_PER_TABLE = 4;
const MAX_NOTE_LENGTH = 40;

function RunLink({ run: { folder, title } }: { run: ExplainedRunResult }) {
  const segments = folder.toWellFormed().split(/[\\/]/).map(encodeURIComponent);
  return <a href={`./${segments.join("/")}/${PAGE_FILE}`}>{sanitizeLine(title)}</a>;
}

function renderRunsSection(runs: ExplainedRunResult[]) {
  // The first two columns, title and verdict, are rendered here as one.
  const [titles, ...metricRows] = createRunRows(runs, String).map((row) => row.slice(2));
  const dropEmptyColumns = (cells: string[]) =>
    cells.filter((_, i) => metricRows.some((row) => row[i] !== "-"));
  const rows = runs.map((run, i) => {
    const control = formatControlSuffix(run.report);
    return [
      <WithVerdict key="run" verdict={run.outcome}>
        <RunLink run={run} /> {control && <span class="note">({run.report.verdict}{control})</span>}
      </WithVerdict>,
      ...dropEmptyColumns(metricRows[i]),
    ];
  });
  return (
    <Section title="Runs">
      <Table head={["run", ...dropEmptyColumns(titles)]} rows={rows} right={[1]} stack />
    </Section>
  );
}

/** Renders one table per scenario, with one column per run. */
function renderGatesSection(runs: ExplainedRunResult[]) {
  const startedRuns = runs.filter(({ report }) => report.durationMs !== null);
  if (startedRuns.length === 0) return null;
  const tables = [...Map.groupBy(startedRuns, ({ report }) => report.scenario).values()]
    .flatMap((runs) => splitIntoChunks(runs, MAX_RUNS_PER_TABLE).map(renderGatesTable));
  return <Section title="Gates">{tables}</Section>;
}

function renderGatesTable(runs: ExplainedRunResult[]) {
  const labels = new Set(runs.flatMap(({ report }) => report.gates.map(formatGateLabel)));
  const byLabel = runs.map(({ report }) => Map.groupBy(report.gates, formatGateLabel));
  const rows = [...labels].map((label) => [
    <code key="gate">{label}</code>,
    ...byLabel.map((gates) => gates.get(label)?.at(-1)).map((gate) =>
      gate && (
        <WithVerdict key={label} verdict={gate.verdict}>
          <NameWithNote
            name={formatFreeText(formatGateResult({ ...gate, note: undefined }))}
            note={gate.note && truncateText(formatFreeText(gate.note), MAX_NOTE_LENGTH)}
          />
        </WithVerdict>
      )
    ),
  ]);
  const head = [runs[0].report.scenario, ...runs.map(getShortTitle)];
  return <Table head={head} rows={rows} stack titled />;
}

const OUTCOME_CLASSES: Partial<Record<DetailTable["outcomes"][number], string>> = {
  never: "fail",
  sometimes: "invalid",
  regression: "fail",
  unsure: "invalid",
  improvement: "pass",
};

function renderDetailTable({ title, rows: [head, ...rows], outcomes }: DetailTable) {
  const cells = rows.map((row, i) => {
    const className = OUTCOME_CLASSES[outcomes[i]];
    return [
      <code key="name">{row[0]}</code>,
      ...row.slice(1, -1),
      className ? <strong key="outcome" class={className}>{row.at(-1)}</strong> : row.at(-1),
    ];
  });
  const table = <Table head={head} rows={cells} right={[1, head.length - 1]} stack />;
  return [<h3 key="title">{title}</h3>, rows.length > 0 && table];
}

function renderDetailSection(title: string, tables: DetailTable[], note?: string) {
  const shownTables = tables.slice(0, MAX_DETAILED_RUNS).map(renderDetailTable);
  return tables.length > 0 && <Section title={title} note={note}>{shownTables}</Section>;
}

function renderChangesSection({ pairings, tolerance }: Comparison) {
  const note = `The tolerance is ${formatShare(tolerance)}. ` +
    "With repeats, each metric is their median, with their range in parentheses.";
  return renderDetailSection("Changes", pairings.map(createChangeTable), note);
}

const TOP_FINDINGS = 3;
const MAX_DETAILED_RUNS = 100;

/** Renders `report.html` for variants, repeats, several scenarios, or a comparison. */
export function renderBatchPage(batch: Batch): string {
  const { title, verdict, reasons, runs, spreads, comparison, command } = batch;
  const detailed = runs.slice(0, MAX_DETAILED_RUNS);
  const sections = [
    comparison !== undefined && renderChangesSection(comparison),
    renderRunsSection(runs),
    renderDetailSection("Repeats", spreads.map(createRepeatTable)),
    renderGatesSection(detailed),
    renderFindingsSection(detailed),
    ...renderChartSections(runs),
    renderReproduceSection(command, runs.map(({ report }) => report)),
  ];
  const notes = detailed.length === runs.length ? [] : [
    `Changes, repeats, gates and findings stop after ${MAX_DETAILED_RUNS}. batch.json has them all.`,
  ];
  const subtitle = `${describeBatchVerdict(batch)} · ${formatVerdictCounts(runs)}`;
  return renderPage(
    `${verdict.toUpperCase()} ${title}`,
    <>
      <Header title={title} verdict={verdict} subtitle={subtitle}>
        <MessageList messages={reasons} />
        <MessageList messages={comparison?.warnings ?? []} label="Warning" />
        <MessageList messages={notes} label="Note" />
      </Header>
      <Contents sections={sections} />
    </>,
  );
}

function formatVerdictCounts(runs: ExplainedRunResult[]): string {
  const getLabel = ({ report }: ExplainedRunResult) => report.verdict + formatControlSuffix(report);
  const counts = [...Map.groupBy(runs, getLabel)]
    .map(([label, { length }]) => `${formatCount(length)} ${label}`);
  return `${formatCountWithNoun(runs.length, "run")}: ${counts.join("; ")}`;
}

function renderFindingsSection(runs: ExplainedRunResult[]) {
  const runsWithFindings = runs.filter(({ report }) => report.findings.length > 0);
  if (runsWithFindings.length === 0) return null;
  return (
    <Section title="Findings" note="The top findings of each run. Its own page has the rest.">
      {runsWithFindings.map((run) => [
        <h3 key="title">
          <RunLink run={run} />
        </h3>,
        <FindingList key="findings" findings={run.report.findings.slice(0, TOP_FINDINGS)} />,
      ])}
    </Section>
  );
}
