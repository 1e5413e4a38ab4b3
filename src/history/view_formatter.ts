import { REMOVAL } from "./block.ts";
import { type Deliveries, STRIDE, TICKS_PER_MS } from "./deliveries.ts";

/**
 * Formats the deliveries from offset `start` to `end` as `view` lines, in the form that
 * `ViewScanner` reads. Those of one subscription and time share a line, but a line never both adds
 * and removes, so that the order of changes is unambiguous.
 */
export function formatViewLines(deliveries: Deliveries, start: number, end: number): string {
  let lines = "";
  for (let offset = start; offset < end;) {
    const ticks = deliveries[offset];
    const sub = deliveries[offset + 1];
    const removes = deliveries[offset + 3] === REMOVAL;
    let ids = "";
    let revisions = "";
    do {
      const id = deliveries[offset + 2];
      const revision = deliveries[offset + 3];
      ids += ids ? `,${id}` : id;
      // Of two revisions of one id, the later counts, even if it is the default of 0.
      if (revision > 0 || revisions) revisions += `${revisions && ","}"${id}":${revision}`;
      offset += STRIDE;
    } while (
      offset < end && deliveries[offset] === ticks && deliveries[offset + 1] === sub &&
      deliveries[offset + 3] === REMOVAL === removes
    );
    const changes = removes ? `"add":[],"remove":[${ids}]` : `"add":[${ids}],"remove":[]`;
    lines += `{"t":${ticks / TICKS_PER_MS},"type":"view","sub":${sub},${changes}${
      revisions && `,"revisions":{${revisions}}`
    }}\n`;
  }
  return lines;
}
