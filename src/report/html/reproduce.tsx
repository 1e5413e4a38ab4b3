/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { Report } from "../../analysis/report.ts";
import { formatCountWithNoun, formatMs } from "../../common/format.ts";
import type { Origin } from "../../history/records.ts";
import { sanitizeText } from "../sanitize.ts";
import { DefinitionList, Section } from "./page.tsx";

const MAX_VALUES = 20;

function formatMachine({ os, cpu, cores, memoryBytes }: Origin["machine"]): string {
  const gigabytes = Number((memoryBytes / 1024 ** 3).toPrecision(3));
  return `${os}, ${formatCountWithNoun(cores, "core")} of ${cpu}, ${gigabytes} GB`;
}

/** Lists each distinct value among `reports`. */
export function renderReproduceSection(command: string, reports: Report[]) {
  const joinDistinct = (read: (report: Report) => string | undefined, separator = ", ") => {
    const values = [...new Set(reports.flatMap((report) => read(report) ?? []))];
    return (values.length > MAX_VALUES ? [...values.slice(0, MAX_VALUES), "…"] : values)
      .join(separator);
  };
  const started = reports.flatMap(({ origin }) => origin?.startedAt ?? []).sort().at(0);
  const formatVersions = ({ origin }: Report) =>
    origin && Object.entries(origin.versions).map((pair) => pair.join(" ")).join(", ");
  const formatHorizon = ({ horizonMs }: Report) =>
    horizonMs === undefined ? undefined : formatMs(horizonMs);
  const formatAotCache = ({ origin }: Report) =>
    origin?.aotCache === undefined ? undefined : origin.aotCache ? "used" : "not used";
  const note = "The same scenario and seed give the same schedule. " +
    "Timings vary, because the servers are real.";
  const rows: [string, string | undefined][] = [
    ["Seed", joinDistinct(({ seed }) => String(seed))],
    ["Registry", joinDistinct(({ registry }) => registry)],
    ["Namespace", joinDistinct(({ namespace }) => namespace)],
    ["Horizon", joinDistinct(formatHorizon)],
    ["Started", started?.replace(/T([\d:]+)[.\d]*Z$/, " $1 UTC")],
    ["Versions", joinDistinct(formatVersions, "\n")],
    ["AOT cache", joinDistinct(formatAotCache)],
    ["Machine", joinDistinct(({ origin }) => origin && formatMachine(origin.machine), "\n")],
  ];
  return (
    <Section title="Reproduce" note={note}>
      <pre class="command">{sanitizeText(command)}</pre>
      <DefinitionList rows={rows} />
    </Section>
  );
}
