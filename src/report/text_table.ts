import getStringWidth from "fast-string-width";
// Deferred: it creates an `Intl.Segmenter`, which takes 10 ms, and most tables are not wrapped.
import defer * as wrapping from "fast-wrap-ansi";
import { range, sum } from "../common/collections.ts";

const COLUMN_GAP = "  ";
const MIN_WRAP_WIDTH = 14;

interface TableLayout {
  /** The half-open range of right-aligned columns, as `[from, to]`. */
  right?: number[];
  /** The last column is wrapped to fit this total width. */
  width?: number;
}

/** Formats `rows` as indented plain text. A cell may have colors and several lines. */
export function formatTable(rows: string[][], { right = [], width = Infinity }: TableLayout = {}) {
  const [from = Infinity, to = Infinity] = right;
  const lastColumn = rows[0].length - 1;
  const columnWidths = range(lastColumn + 1).map((column) =>
    rows.flatMap((row) => row[column].split("\n"))
      .reduce((max, line) => Math.max(max, getStringWidth(line)), 0)
  );
  const wrapWidth = width - sum(columnWidths.slice(0, -1)) -
    COLUMN_GAP.length * columnWidths.length;
  const isWrapped = wrapWidth >= MIN_WRAP_WIDTH && wrapWidth < columnWidths[lastColumn];
  if (isWrapped) columnWidths[lastColumn] = wrapWidth;

  const padCell = (text: string, column: number) => {
    const padding = " ".repeat(Math.max(0, columnWidths[column] - getStringWidth(text)));
    return COLUMN_GAP + (column >= from && column < to ? padding + text : text + padding);
  };
  return rows.flatMap((row) => {
    const cells = row.map((text, column) =>
      (isWrapped && column === lastColumn
        ? wrapping.wrapAnsi(text, wrapWidth, { hard: true })
        : text).split(
          "\n",
        )
    );
    return range(Math.max(...cells.map(({ length }) => length))).map((lineIndex) =>
      cells.map((lines, column) => padCell(lines[lineIndex] ?? "", column)).join("").trimEnd()
    );
  }).join("\n");
}
