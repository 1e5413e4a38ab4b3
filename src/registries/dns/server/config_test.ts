import assert from "node:assert/strict";
import { serverSchema } from "../settings.ts";
import { formatNamedConf } from "./config.ts";

Deno.test("named.conf omits a limit only if the release is known to lack it", () => {
  const paths = { dataDirectory: "/data", port: 1, statisticsPort: 2 };
  const listLimits = (builtInDefaults?: string) =>
    formatNamedConf(serverSchema.parse({}), paths, builtInDefaults)
      .match(/(?:max-records-per-type|update-quota|tcp-clients) \d+/g);
  const all = ["max-records-per-type 0", "update-quota 100000", "tcp-clients 10000"];
  assert.deepEqual(listLimits("update-quota 100;\nmax-records-per-type 100;"), all);
  assert.deepEqual(listLimits("update-quota 100;\nmax-records 0;"), all.slice(1));
  assert.deepEqual(listLimits("max-records 0;"), all.slice(2));
  assert.deepEqual(listLimits(undefined), all);
});
