/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { ComponentChildren } from "preact";
import { createScale } from "./axis.ts";
import { BandStartLines, ChartFrame, type ChartFrameProps } from "./chart_frame.tsx";
import type { TimeAxis } from "./time_axis.ts";

const VIEW_BOX_WIDTH = 2000;
const LABEL_PX = 19;
const GAP_PX = 5;

/** Rows under one label. Each cell is the CSS class of its fill, or null if it is empty. */
export interface LaneGroup {
  label: string;
  rows: { tooltip?: string; cells: (string | null)[] }[];
}

interface LaneChartProps extends Pick<ChartFrameProps, "title" | "note" | "yTitle" | "compact"> {
  time: TimeAxis;
  bucketMs: number;
  /** The legend text of each fill class. */
  fills: Map<string, string>;
  laneGroups: LaneGroup[];
  rowPx: number;
}

/** Rows of filled cells along the time axis. */
export function LaneChart(props: LaneChartProps) {
  const { time: { x: axis, bands }, bucketMs, fills, laneGroups, rowPx, ...frameProps } = props;
  const x = createScale(axis, []);
  const getBucketX = (bucket: number) =>
    Math.round(x.getPosition(bucket * bucketMs / 1000) * VIEW_BOX_WIDTH);
  const paths = new Map<string, string>();
  const marks: ComponentChildren[] = [];
  let top = 0;
  for (const { label, rows } of laneGroups) {
    marks.push(
      <foreignObject y={top} width="100%" height={LABEL_PX}>
        <p class="lane-label" title={label}>{label}</p>
      </foreignObject>,
    );
    top += LABEL_PX;
    for (const { tooltip, cells } of rows) {
      marks.push(
        <rect class="lane" y={top} width="100%" height={rowPx}>
          {tooltip && <title>{tooltip}</title>}
        </rect>,
      );
      for (const { fill, from, to } of findFillSpans(cells)) {
        const segment = `M${getBucketX(from)} ${top + rowPx / 2}H${getBucketX(to)}`;
        paths.set(fill, (paths.get(fill) ?? "") + segment);
      }
      top += rowPx;
    }
    top += GAP_PX;
  }
  const legend = [...fills].map(([fill, legendText]) => (
    <li key={fill}>
      <svg width="22" height="12" aria-hidden="true">
        <rect class="lane" width="22" height="12" />
        <path class={`fill ${fill}`} d="M0 6H22" stroke-width="12" />
      </svg>
      {legendText}
    </li>
  ));
  return (
    <ChartFrame {...frameProps} {...{ legend, x, bands }} height={top}>
      <BandStartLines bands={bands} x={x} />
      {marks}
      <svg viewBox={`0 0 ${VIEW_BOX_WIDTH} ${top}`} preserveAspectRatio="none" stroke-width={rowPx}>
        {[...paths].map(([fill, d]) => <path key={fill} class={`fill ${fill}`} d={d} />)}
      </svg>
    </ChartFrame>
  );
}

function findFillSpans(cells: (string | null)[]) {
  const starts = [...cells.keys()].filter((i) => cells[i] !== cells[i - 1]);
  return starts.flatMap((from, i) => {
    const fill = cells[from];
    return fill === null ? [] : { fill, from, to: starts[i + 1] ?? cells.length };
  });
}
