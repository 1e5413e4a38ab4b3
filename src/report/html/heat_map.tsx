/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { HeatMap } from "../../analysis/explanation.ts";
import { range, sum } from "../../common/collections.ts";
import { formatCountWithNoun, formatMs } from "../../common/format.ts";
import { LaneChart, type LaneGroup } from "./lane_chart.tsx";
import { Section } from "./page.tsx";
import type { TimeAxis } from "./time_axis.ts";

const SHADE_COUNT = 5;
/** 1 ms, 3 ms, 10 ms and so on. */
const ROUND_MS = range(10).flatMap((power) => [10 ** power, 3 * 10 ** power]);
const MAX_LABELLED_ROWS = 8;
/** Exceeded only by a run with more consumer groups than this. */
const MAX_ROWS = 50;
const HEIGHT_PX = 260;

export function renderHeatMapSection({ bucketMs, rows: allRows }: HeatMap, time: TimeAxis) {
  const getMaxStaleness = (row: HeatMap["rows"][number]) => Math.max(0, ...row.oldestMs);
  const stalest = new Set(
    allRows.toSorted((a, b) => getMaxStaleness(b) - getMaxStaleness(a)).slice(0, MAX_ROWS),
  );
  const rows = allRows.filter((row) => stalest.has(row));
  const maxStalenessMs = Math.max(0, ...rows.map(getMaxStaleness));
  if (maxStalenessMs === 0) return null;

  const thresholds = [0, ...ROUND_MS.filter((ms) => ms <= maxStalenessMs).slice(1 - SHADE_COUNT)];
  const getFillClass = (level: number) => `heat-${level + SHADE_COUNT - thresholds.length}`;
  const getLegendText = (level: number) =>
    level > 0 ? `from ${formatMs(thresholds[level])}` : `under ${formatMs(thresholds[1] ?? 1)}`;
  const fills = new Map([
    ["none", "correct"],
    ...thresholds.map((_, level) => [getFillClass(level), getLegendText(level)] as const),
  ]);
  const rowGroups = rows.length > MAX_LABELLED_ROWS
    ? Map.groupBy(rows, ({ group }) => group).values().toArray()
    : rows.map((row) => [row]);
  const laneGroups = rowGroups.map((members): LaneGroup => ({
    label: [
      members[0].group,
      members.length > 1
        ? formatCountWithNoun(sum(members.map(({ consumers }) => consumers)), "consumer")
        : members[0].label,
    ].filter(Boolean).join(": "),
    rows: members.map((row) => ({
      tooltip: `${row.label}: max ${formatMs(getMaxStaleness(row))}`,
      cells: row.oldestMs.map((ms) =>
        ms > 0 ? getFillClass(thresholds.findLastIndex((threshold) => threshold <= ms)) : null
      ),
    })),
  }));
  const rowPx = Math.max(3, Math.min(14, Math.floor(HEIGHT_PX / rows.length)));
  const hasPooledRows = rows.some(({ consumers }) => consumers > 1);
  const note = rows.length < allRows.length &&
    `The ${MAX_ROWS} stalest of ${formatCountWithNoun(allRows.length, "row")}.`;
  return (
    <Section title="Staleness by consumer" note={note}>
      <LaneChart
        title="Maximum staleness in each consumer's view"
        note={hasPooledRows && "A row for several consumers shows their maximum."}
        yTitle="Consumers"
        {...{ time, bucketMs, fills, laneGroups, rowPx }}
      />
    </Section>
  );
}
