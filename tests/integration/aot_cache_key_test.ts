import { deepEqual, equal, notEqual, throws } from "node:assert/strict";
import { join } from "node:path";
import { AotCache, isAotCacheEnabled } from "../../src/process/aot_cache.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";

const MEGABYTE = 1024 ** 2;

Deno.test("an AOT cache belongs to one set of jars, which the JVM does not verify", async () => {
  await using directory = createTempDirectory();
  const command = ["java", "-cp", join(directory.path, "*"), "Main"];
  const locate = async () => (await AotCache.locate("test", command, 512 * MEGABYTE)).directory;
  const writeJar = (name, content, mtime = 1) => {
    Deno.writeTextFileSync(join(directory.path, name), content);
    Deno.utimeSync(join(directory.path, name), mtime, mtime);
  };
  writeJar("a.jar", "a");
  equal(await locate(), await locate());
  for (const change of [["a.jar", "longer"], ["a.jar", "LONGER", 2], ["b.jar", "b"]]) {
    const before = await locate();
    writeJar(...change);
    notEqual(await locate(), before);
  }
});

Deno.test("a very small or very large heap has no AOT cache", async () => {
  for (const megabytes of [127, 32 * 1024]) {
    equal(await AotCache.locate("test", ["java", "-cp", "."], megabytes * MEGABYTE), undefined);
  }
});

Deno.test("ROLLCALL_AOT_CACHE is on or off, and any other value is an input error", () => {
  deepEqual(["", "on", "off", "OFF "].map((value) => isAotCacheEnabled(value)), [
    true,
    true,
    false,
    false,
  ]);
  throws(() => isAotCacheEnabled("0"), /ROLLCALL_AOT_CACHE .* "0"/);
});
