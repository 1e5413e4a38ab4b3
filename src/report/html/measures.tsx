/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { Report } from "../../analysis/report.ts";
import { formatBytes, formatCount } from "../../common/format.ts";
import { PERCENTILES } from "../../model/check.ts";
import { formatValue } from "../metrics.ts";
import {
  CENSORING_NOTE,
  createGroupRows,
  createLockRows,
  describeEmptyViews,
  isLockOnly,
  listLoadDetails,
  listSampledMeasures,
  listViewDetails,
  MEASURE_DESCRIPTIONS,
  type SampledMeasure,
} from "../run_text.ts";
import { DefinitionList, NameWithNote, Section, sortEntriesByName, Table } from "./page.tsx";

const PERCENTILE_KEYS = Object.keys(PERCENTILES) as (keyof typeof PERCENTILES)[];
const NEVER_NOTE =
  "A sample that never ended counts here until the end of the run, and in a gate as infinite.";

function DurationTable({ measures }: { measures: SampledMeasure[] }) {
  if (measures.length === 0) return null;
  const rows = measures.map(([name, stats]) => [
    <NameWithNote key="name" name={name} note={MEASURE_DESCRIPTIONS[name]} />,
    formatCount(stats.count),
    formatCount(stats.cancelled),
    stats.never > 0 ? <strong key="never" class="fail">{formatCount(stats.never)}</strong> : "0",
    ...PERCENTILE_KEYS.map((key) => formatValue(stats[key], "ms")),
  ]);
  const head = ["measure", "samples", "censored", "never", ...PERCENTILE_KEYS];
  return (
    <>
      <Table head={head} rows={rows} right={[1]} stack />
      {measures.some(([, { cancelled }]) => cancelled) && <p class="note">{CENSORING_NOTE}</p>}
      {measures.some(([, { never }]) => never) && <p class="note">{NEVER_NOTE}</p>}
    </>
  );
}

export function renderMeasuresSection(report: Report) {
  if (isLockOnly(report)) return null;
  const { ghost, missing } = report.measures;
  const sampledMeasures = listSampledMeasures(report);
  const [head, ...groupRows] = createGroupRows(report);
  const totalStaleness = ghost.seconds + missing.seconds > 0 &&
    `${formatValue(missing.seconds, "seconds")} missing and ` +
      `${formatValue(ghost.seconds, "seconds")} ghost, summed over all entries`;
  return (
    <Section title="Metrics">
      {sampledMeasures.length === 0 && <p>{describeEmptyViews(report)}</p>}
      <DurationTable measures={sampledMeasures} />
      {sampledMeasures.length + groupRows.length > 0 && (
        <DefinitionList rows={[["Total staleness", totalStaleness], ...listViewDetails(report)]} />
      )}
      {groupRows.length > 1 && <h3>By consumer group</h3>}
      {groupRows.length > 1 && <Table head={head} rows={groupRows} right={[1]} stack />}
    </Section>
  );
}

export function renderLocksSection({ measures: { lock } }: Report) {
  if (!lock) return null;
  const rows = createLockRows(lock).map<[string, string]>((
    [name, count, detail],
  ) => [name, detail ? `${count}; ${detail}` : count]);
  return (
    <Section title="Locks">
      <DefinitionList rows={rows} />
      <DurationTable measures={[["lock.wait", lock.wait]]} />
    </Section>
  );
}

export function renderLoadSection(report: Report) {
  const rows = sortEntriesByName(report.servers).map(([name, server]) => [
    name,
    server.role + (server.serving === false ? ", not serving" : ""),
    formatValue(server.cpuSeconds, "seconds"),
    server.peakMemoryBytes === null ? "-" : formatBytes(server.peakMemoryBytes),
  ]);
  if (rows.length === 0 && report.generator.cpuSeconds === null) return null;
  const head = ["server", "final role", "CPU, including start-up", "peak memory"];
  return (
    <Section title="Servers and generator">
      {rows.length > 0 && <Table head={head} rows={rows} right={[2]} stack />}
      <DefinitionList rows={listLoadDetails(report)} />
    </Section>
  );
}
