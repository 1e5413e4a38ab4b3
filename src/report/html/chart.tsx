/** @jsxRuntime automatic */
/** @jsxImportSource preact */
// @ts-types="@types/d3-shape"
import { curveLinear, curveStepAfter, line } from "d3-shape";
import type { ComponentChildren } from "preact";
import { range } from "../../common/collections.ts";
import { type Axis, createScale, type Scale, toPercent } from "./axis.ts";
import { BandShades, BandStartLines, type ChartBand, ChartFrame } from "./chart_frame.tsx";

export type { Axis, ChartBand };

export interface Point {
  x: number;
  /** The line breaks at null. */
  y: number | null;
}

export interface Line {
  name: string;
  /** In order of x. */
  points: Point[];
  /** Defaults to the index of the line. Lines with the same name share a legend entry. */
  styleIndex?: number;
}

/** A labelled line across the chart, such as a gate's limit. */
export type ReferenceLine = { label: string } & ({ x: number } | { y: number });

export interface ChartProps {
  title: string;
  note?: ComponentChildren;
  x: Axis;
  y: Axis;
  lines: Line[];
  referenceLines?: ReferenceLine[];
  bands?: ChartBand[];
  /** Limits the band labels to one line, because a chart above shows them in full. */
  compact?: boolean;
  /** Each value holds until the next. */
  stepped?: boolean;
  /** Draws a marker at every point. */
  showAllMarkers?: boolean;
  /** The height of the plot, in pixels. */
  height?: number;
}

const MARKERS = [
  "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "M-3.2-3.2h6.4v6.4h-6.4z",
  "M0-4.5l4.2 7.5h-8.4z",
  "M0-4.6l4.6 4.6l-4.6 4.6l-4.6-4.6z",
  "M0 4.5l4.2-7.5h-8.4z",
  "M-1.4-4.4h2.8v3h3v2.8h-3v3h-2.8v-3h-3v-2.8h3z",
];
/** The number of distinct combinations of color, dash pattern and marker. */
export const LINE_STYLE_COUNT = MARKERS.length;
const MARKERS_PER_LINE = 4;
const Y_TICK_PX = 35;
/** Lines are drawn this wide, and stretched to fit. */
const VIEW_BOX_WIDTH = 2000;

/** A line chart that fills the width of its container. */
export function Chart(props: ChartProps) {
  const { title, note, referenceLines = [], bands = [], compact, height = 220 } = props;
  const lines = props.lines
    .map((line, i) => ({ ...line, styleIndex: (line.styleIndex ?? i) % LINE_STYLE_COUNT }));
  const values = [...lines.flatMap(({ points }) => points), ...referenceLines] as Partial<Point>[];
  const x = createScale(props.x, values.flatMap(({ x }) => x ?? []));
  const yTickCount = Math.round(height / Y_TICK_PX);
  const y = createScale(props.y, values.flatMap(({ y }) => y ?? []), yTickCount);
  const toPixels = (position: number) => Number(((1 - position) * height).toFixed(1));
  const getY = (point: Point) => toPixels(y.getPosition(point.y ?? 0));
  const path = line<Point>().digits(1).curve(props.stepped ? curveStepAfter : curveLinear)
    .defined((point) => point.y !== null)
    .x((point) => Math.round(x.getPosition(point.x) * VIEW_BOX_WIDTH))
    .y(getY);
  const selectMarkers = (points: Point[], lineIndex: number) => {
    const defined = points.filter(({ y }) => y !== null);
    const showAll = props.showAllMarkers || defined.length === 1;
    return showAll ? defined : staggerMarkers(defined, lineIndex, lines.length, x);
  };
  const stylesByName = new Map(lines.map(({ name, styleIndex }) => [name, styleIndex]));
  const legend = (stylesByName.size > 1 || Boolean(lines[0]?.name)) &&
    [...stylesByName].map(([name, styleIndex]) => renderLegendEntry(name, styleIndex));
  return (
    <ChartFrame {...{ title, note, legend, x, bands, compact, height }} yTitle={y.title}>
      <BandShades bands={bands} x={x} />
      <BandStartLines bands={bands} x={x} />
      {y.ticks.map(({ at, label }) => (
        <g key={at} class="y-tick">
          <line x2="100%" y1={toPixels(at)} y2={toPixels(at)} />
          <text x="-7" y={toPixels(at) + 4}>{label}</text>
        </g>
      ))}
      {lines.map(({ points, styleIndex }, i) => (
        <g key={i} class={`style-${styleIndex}`}>
          <svg viewBox={`0 0 ${VIEW_BOX_WIDTH} ${height}`} preserveAspectRatio="none">
            <path class="line" d={path(dropRedundantPoints(points)) ?? ""} />
          </svg>
          {selectMarkers(points, i).map((point) => (
            <svg key={point.x} x={toPercent(x.getPosition(point.x))} y={getY(point)}>
              <path class="marker" d={MARKERS[styleIndex]} />
            </svg>
          ))}
        </g>
      ))}
      {referenceLines.map((line, i) => <ReferenceLineMark key={i} line={line} x={x} y={y} />)}
    </ChartFrame>
  );
}

function renderLegendEntry(name: string, styleIndex: number) {
  const className = `style-${styleIndex}`;
  return (
    <li>
      <svg class={className} width="38" height="10" viewBox="-19 -5 38 10" aria-hidden="true">
        <path class="line" d="M-19 0H19" />
        <path class="marker" d={MARKERS[styleIndex]} />
      </svg>
      {name}
    </li>
  );
}

function ReferenceLineMark({ line, x, y }: { line: ReferenceLine; x: Scale; y: Scale }) {
  if ("y" in line) {
    const top = toPercent(1 - y.getPosition(line.y));
    return (
      <g class="reference-line">
        <line x2="100%" y1={top} y2={top} />
        <text x="4" y={top} dy={y.getPosition(line.y) > 0.85 ? 14 : -5}>{line.label}</text>
      </g>
    );
  }
  const left = toPercent(x.getPosition(line.x));
  const [dx, anchor] = x.getPosition(line.x) > 0.5 ? [-5, "end"] : [5, "start"];
  return (
    <g class="reference-line">
      <line x1={left} x2={left} y2="100%" />
      <text x={left} dx={dx} y="13" text-anchor={anchor}>{line.label}</text>
    </g>
  );
}

function dropRedundantPoints(points: Point[]): Point[] {
  return points.filter(({ y }, i) => y !== points[i - 1]?.y || y !== points[i + 1]?.y);
}

/** Staggers the markers by `lineIndex`, so that overlapping lines stay visible. */
function staggerMarkers(points: Point[], lineIndex: number, lineCount: number, x: Scale): Point[] {
  if (lineCount === 1) return [];
  const spacedPoints = range(MARKERS_PER_LINE).flatMap((markerIndex) => {
    const position = (markerIndex + (lineIndex + 0.5) / lineCount) / MARKERS_PER_LINE;
    return points.find((point) => x.getPosition(point.x) >= position) ?? points.at(-1) ?? [];
  });
  return [...new Set(spacedPoints)];
}
