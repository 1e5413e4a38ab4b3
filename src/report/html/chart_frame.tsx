/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { ComponentChildren } from "preact";
import { type Scale, toPercent } from "./axis.ts";

/** An interval of the x axis, or an instant if `from` equals `to`. */
export interface ChartBand {
  from: number;
  to: number;
  label: string;
  /** Used if `label` does not fit. */
  shortLabel?: string;
}

/** More would shade the whole chart, so they are only marked above it. */
export const MAX_SHADED_BANDS = 40;
const MAX_LANES = 3;
const LANE_PX = 19;
const GAP_PX = 6;
const CHARACTER_PX = 6.8;
/** The minimum plot width of each layout in styles/chart.css. */
const LAYOUT_MIN_WIDTHS = { narrow: 270, medium: 600, wide: 980 };

type BandProps = { bands: ChartBand[]; x: Scale };

export function BandShades({ bands, x }: BandProps) {
  if (bands.length === 0 || bands.length > MAX_SHADED_BANDS) return null;
  const shades = bands.map((band, i) => {
    const [from, to] = [x.getPosition(band.from), x.getPosition(band.to)];
    return <rect key={i} x={toPercent(from)} width={toPercent(to - from)} height="100%" />;
  });
  return <g class="shades">{shades}</g>;
}

export function BandStartLines({ bands, x }: BandProps) {
  if (bands.length > MAX_SHADED_BANDS) return null;
  const positions = new Set(bands.map(({ from }) => toPercent(x.getPosition(from))));
  return [...positions].map((x) => <line key={x} class="band-start" x1={x} x2={x} y2="100%" />);
}

/** A bar and a label for each band, above the plot. */
function BandLabels({ bands, x, compact }: BandProps & { compact?: boolean }) {
  if (bands.length === 0) return null;
  return Object.entries(LAYOUT_MIN_WIDTHS).map(([layout, width]) => {
    const labels = placeLabels(bands, x, width, compact ? 1 : MAX_LANES);
    const lanes = Math.max(0, ...labels.map(({ lane }) => lane)) + 1;
    const getBaseline = (lane = 0) => (lanes - lane) * LANE_PX;
    const laneByBand = new Map(labels.map(({ band, lane }) => [band, lane]));
    const bars = new Set(bands.map((band) => {
      const [from, to] = [band.from, band.to].map((at) => Math.round(x.getPosition(at) * 1000));
      return `M${from} ${getBaseline(laneByBand.get(band)) - 2}H${Math.max(to, from + 1)}`;
    }));
    return (
      <svg key={layout} class={`bands ${layout}`} width="100%" height={getBaseline()}>
        <svg viewBox={`0 0 1000 ${getBaseline()}`} preserveAspectRatio="none">
          <path d={[...bars].join("")} />
        </svg>
        {labels.map(({ text, at, left, lane }, i) => {
          const position = { x: toPercent(at), y: getBaseline(lane) - 7 };
          return (
            <text key={i} {...position} text-anchor={left < at ? "end" : "start"}>{text}</text>
          );
        })}
      </svg>
    );
  });
}

/** Uses full labels if all fit in `lanes`. Otherwise uses one lane, and shortens labels to fit. */
function placeLabels(bands: ChartBand[], x: Scale, width: number, lanes: number) {
  const sortedBands = bands.toSorted((a, b) => a.from - b.from);
  const gap = GAP_PX / width;
  // `at`, `left` and `right` are positions on the scale, from 0 to 1.
  const createLabel = (band: ChartBand, text = band.label) => {
    const [at, length] = [x.getPosition(band.from), estimateTextWidth(text) / width];
    const left = at + length > 1 + gap ? at - length : at;
    return { band, text, at, left, right: left + length, lane: 0 };
  };

  const laneEnds = Array<number>(lanes).fill(0);
  const fullLabels = sortedBands.flatMap((band) => {
    const label = createLabel(band);
    const lane = laneEnds.findIndex((laneEnd) => laneEnd <= label.left);
    if (lane < 0) return [];
    laneEnds[lane] = Math.max(label.right, x.getPosition(band.to)) + gap;
    return { ...label, lane };
  });
  if (fullLabels.length === bands.length) return fullLabels;

  let nextFreePosition = 0;
  return sortedBands.flatMap((band, i) => {
    const next = i + 1 < sortedBands.length ? x.getPosition(sortedBands[i + 1].from) : Infinity;
    const long = createLabel(band);
    const fits = long.left >= nextFreePosition && long.right + gap <= next;
    const label = fits ? long : createLabel(band, band.shortLabel);
    if (label.left < nextFreePosition) return [];
    nextFreePosition = label.right + gap;
    return label;
  });
}

/** Counts characters from U+2E80 on as double width, which most of them are. */
function estimateTextWidth(text: string): number {
  return (text.length + (text.match(/[\u2e80-\ud7ff\uf900-\uffff]/g)?.length ?? 0)) * CHARACTER_PX;
}

/** With more ticks than this, the narrow layout shows every other one. */
const MAX_NARROW_TICKS = 6;

export interface ChartFrameProps extends BandProps {
  title: string;
  note?: ComponentChildren;
  legend: ComponentChildren;
  yTitle: string;
  compact?: boolean;
  /** The height of the plot, in pixels. */
  height: number;
  children: ComponentChildren;
}

/** The caption, legend and x axis shared by all charts, so that their x axes align. */
export function ChartFrame(props: ChartFrameProps) {
  const { title, note, legend, x, yTitle, bands, compact, height, children } = props;
  const hasMinorTicks = x.ticks.length > MAX_NARROW_TICKS;
  return (
    <figure>
      <figcaption>
        <h3>{title}</h3>
        {note && <p class="note">{note}</p>}
      </figcaption>
      <div class="legend">
        <span class="axis-title">{yTitle}</span>
        <ul>{legend}</ul>
      </div>
      <div class="plot">
        <BandLabels bands={bands} x={x} compact={compact} />
        <svg width="100%" height={height} role="img" aria-label={`${yTitle} by ${x.title}`}>
          {children}
        </svg>
        <svg class="x-axis" width="100%" height="20">
          <line x2="100%" />
          {x.ticks.map(({ at, label }, i) => (
            <g key={i} class={hasMinorTicks && i % 2 === 1 ? "minor" : undefined}>
              <line x1={toPercent(at)} x2={toPercent(at)} y2="4" />
              <text x={toPercent(at)} y="17">{label}</text>
            </g>
          ))}
        </svg>
        <p class="axis-title">{x.title}</p>
      </div>
    </figure>
  );
}
