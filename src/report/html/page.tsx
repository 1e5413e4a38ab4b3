/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import { createHash } from "node:crypto";
import type { ComponentChildren, RenderableProps, VNode } from "preact";
import { render } from "preact-render-to-string";
import type { Finding } from "../../analysis/explanation.ts";
import type { Verdict } from "../../analysis/report.ts";
import { range } from "../../common/collections.ts";
import { formatCount } from "../../common/format.ts";
import { sanitizeText, truncateText } from "../sanitize.ts";
import chartCss from "./styles/chart.css" with { type: "text" };
import lanesCss from "./styles/lanes.css" with { type: "text" };
import messagesCss from "./styles/messages.css" with { type: "text" };
import pageCss from "./styles/page.css" with { type: "text" };
import tableCss from "./styles/table.css" with { type: "text" };

/** On one line: a browser normalizes line endings before it checks the hash in the policy. */
const STYLES = [pageCss, messagesCss, tableCss, chartCss, lanesCss].join("").replace(/\s+/g, " ");

/** Allows no scripts, no requests and no styles but `STYLES`, so `style` attributes are ignored. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash("sha256").update(STYLES).digest("base64")}'`,
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** Renders a self-contained HTML document. */
export function renderPage(title: string, body: ComponentChildren): string {
  const html = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content={CONTENT_SECURITY_POLICY} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title} · Rollcall</title>
        <link rel="icon" href="data:," />
        {/* deno-lint-ignore react-no-danger */}
        <style dangerouslySetInnerHTML={{ __html: STYLES }} />
      </head>
      <body>
        <main>{body}</main>
      </body>
    </html>
  );
  return `<!doctype html>\n${render(html)}\n`;
}

const VERDICT_SYMBOLS = { pass: "✓", fail: "✕", invalid: "!" };

function Badge({ verdict }: { verdict: Verdict }) {
  return (
    <span class={`badge ${verdict}`}>
      <span aria-hidden="true">{VERDICT_SYMBOLS[verdict]}</span> {verdict.toUpperCase()}
    </span>
  );
}

export function WithVerdict({ verdict, children }: RenderableProps<{ verdict: Verdict }>) {
  return (
    <span class="with-verdict">
      <Badge verdict={verdict} />
      <span>{children}</span>
    </span>
  );
}

export function NameWithNote({ name, note }: { name: string; note?: string }) {
  return <>{name} {note && <span class="note">{note}</span>}</>;
}

type HeaderProps = RenderableProps<{ title: string; verdict?: Verdict; subtitle: string }>;

export function Header({ title, verdict, subtitle, children }: HeaderProps) {
  return (
    <header class={verdict}>
      <h1>{verdict && <Badge verdict={verdict} />} {title}</h1>
      <p class="subtitle">{subtitle}</p>
      {children}
    </header>
  );
}

/** `note` explains how to read the section. */
type SectionProps = RenderableProps<{ title: string; note?: ComponentChildren }>;

export function Section({ title, note, children }: SectionProps) {
  return (
    <section id={toAnchorId(title)}>
      <h2>{title}</h2>
      {note && <p class="note">{note}</p>}
      {children}
    </section>
  );
}

function toAnchorId(title: string): string {
  return title.toLowerCase().replaceAll(" ", "-");
}

/** Renders the non-empty `sections`, preceded by links to them. */
export function Contents({ sections }: { sections: (VNode<SectionProps> | false | null)[] }) {
  const titles = sections.flatMap((section) => section ? section.props.title : []);
  const links = titles.map((title) => <a key={title} href={`#${toAnchorId(title)}`}>{title}</a>);
  return <>{links.length > 2 && <nav>{links}</nav>}{sections}</>;
}

const MAX_ROWS = 1000;

interface TableProps {
  head: string[];
  /** The first cell names its row. */
  rows: ComponentChildren[][];
  /** The half-open range of numeric columns, as `[from, to]`. */
  right?: number[];
  /** On a narrow screen each row becomes a block. Otherwise a wide table scrolls horizontally. */
  stack?: boolean;
  /** With `stack`, text cells show their column title too, as numeric cells do. */
  titled?: boolean;
}

export function Table({ head, rows, right = [], stack, titled }: TableProps) {
  const [from = Infinity, to = Infinity] = right;
  const getClass = (column: number) => column >= from && column < to ? "numeric" : undefined;
  const omittedCount = rows.length - MAX_ROWS;
  return (
    <div class="scroll">
      <table class={[stack && "stack", titled && "titled"].filter(Boolean).join(" ")}>
        <thead>
          <tr>
            {head.map((title, i) => <th key={i} scope="col" class={getClass(i)}>{title}</th>)}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, MAX_ROWS).map(([name, ...cells], row) => (
            <tr key={row}>
              <th scope="row" class={getClass(0)}>{name}</th>
              {cells.map((cell, i) => (
                <td key={i} class={getClass(i + 1)} data-title={stack ? head[i + 1] : undefined}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {omittedCount > 0 && <p class="note">And {formatCount(omittedCount)} more.</p>}
    </div>
  );
}

/** Omits the `rows` that have no value. */
export function DefinitionList({ rows }: { rows: [string, ComponentChildren][] }) {
  return (
    <dl>
      {rows.filter(([, value]) => value || value === 0).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function splitIntoChunks<T>(items: T[], size: number): T[][] {
  return range(Math.ceil(items.length / size)).map((i) => items.slice(i * size, (i + 1) * size));
}

/** `server-2` comes before `server-10`. */
export function sortEntriesByName<T>(record: Record<string, T>): [string, T][] {
  return Object.entries(record).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

const MAX_MESSAGES = 30;
const MAX_TEXT_LENGTH = 4000;

/** Sanitizes `text` from a server or client, and keeps each duration on one line with its unit. */
export function formatFreeText(text: string): string {
  return truncateText(sanitizeText(text), MAX_TEXT_LENGTH).replace(/(?<=\d) (?=m?s\b)/g, "\u00a0");
}

/** Renders the lines after a message's first, such as the tail of a log, as a quotation. */
export function MessageList({ messages, label }: { messages: string[]; label?: string }) {
  if (messages.length === 0) return null;
  const seenQuotations = new Set<string>();
  const omittedCount = messages.length - MAX_MESSAGES;
  return (
    <ul>
      {messages.slice(0, MAX_MESSAGES).map((message, i) => {
        const [first, ...rest] = formatFreeText(message).split("\n");
        const quotation = rest.join("\n");
        const isRepeated = seenQuotations.has(quotation);
        seenQuotations.add(quotation);
        return (
          <li key={i}>
            {label && <strong>{label}:&nbsp;</strong>}
            {first}
            {quotation && (isRepeated ? " as above." : <pre>{quotation}</pre>)}
          </li>
        );
      })}
      {omittedCount > 0 && <li>And {formatCount(omittedCount)} more.</li>}
    </ul>
  );
}

export function FindingList({ findings }: { findings: Finding[] }) {
  return (
    <ul class="findings">
      {findings.map(({ weight, text }, i) => (
        <li key={i}>
          <strong class={weight === "problem" ? "fail" : "note"}>{weight}</strong>
          <span>{formatFreeText(text)}</span>
        </li>
      ))}
    </ul>
  );
}
