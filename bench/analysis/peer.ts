// The baseline for any JavaScript reader of a history: decompress it, and parse each line.
import { createReadStream } from "node:fs";
import { createGunzip } from "node:zlib";
import { readLineBatches } from "../../src/common/lines.ts";

const text = createReadStream(Deno.args[0]).pipe(createGunzip({ chunkSize: 256 * 1024 }));
for await (const lines of readLineBatches(text)) for (const line of lines) JSON.parse(line);
