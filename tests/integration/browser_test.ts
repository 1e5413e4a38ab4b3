import { deepEqual, equal, match, notEqual, ok } from "node:assert/strict";
import {
  buildTimelineHistory,
  createAdd,
  createFleet,
  createRecord,
  createUp,
  explainHistory,
} from "../../src/analysis/history_testing.ts";
import { range } from "../../src/common/collections.ts";
import { renderBatchPage } from "../../src/report/html/batch_page.tsx";
import { renderRunPage } from "../../src/report/html/run_page.tsx";
import {
  findLayoutDefects,
  LAPTOP_VIEWPORT,
  PHONE_VIEWPORT,
  startBrowser,
} from "../support/browser.ts";
import {
  createBatch,
  createComparison,
  createCrashRun,
  createLockRun,
  createLongRun,
  createRunWithoutConsumers,
  createUnstartedRun,
  loadRecordedRun,
} from "../support/pages.ts";

const SPECIAL_STRINGS = ["</script><b>", "=1+1", "a|b", "订单", `"'><b>&lt;`];

function renderRun({ report, explanation }, command = "rollcall scenario test") {
  return renderRunPage(report, explanation, command);
}

Deno.test("the report pages, in Chromium", async (t) => {
  await using browser = await startBrowser();
  const { tab } = browser;
  const getTexts = (selector) => tab.locator(selector).allTextContents();

  async function openAndValidate(html) {
    ok(new Blob([html]).size < 500_000, `the page has ${html.length} characters`);
    equal(html.match(/NaN|undefined|Infinity|\[object/)?.[0], undefined);
    deepEqual(await browser.open(html), { consoleMessages: [], requests: [] });
    for (const size of [PHONE_VIEWPORT, LAPTOP_VIEWPORT]) {
      await tab.setViewportSize(size);
      deepEqual(await tab.evaluate(findLayoutDefects), []);
    }
  }

  async function assertText(selector, expected) {
    const actual = (await getTexts(selector)).join("\n").replaceAll("\u00a0", " ");
    for (const text of expected) ok(actual.includes(text), `${selector} lacks ${text}`);
  }

  await t.step(
    "the checks detect a request, a console error and a page that is too wide",
    async () => {
      const { consoleMessages, requests } = await browser.open(
        `<img src="gone.png" width="2000" alt="">
      <hr width="2000"><figure><svg><text y="9">one</text><text y="9">two</text></svg></figure>`,
      );
      deepEqual(requests, [`${browser.directoryUrl}/gone.png`]);
      match(consoleMessages.join(), /Failed to load/);
      match((await tab.evaluate(findLayoutDefects)).join(), /px wide,"two" covers "one"/);
    },
  );

  await t.step(
    "a run on a saturated host charts its load, and names it in the reason",
    async () => {
      const hostRecords = range(10).map((second) =>
        createRecord(1000 * (second + 1), "host", {
          intervalMs: 1000,
          cpuCount: 2,
          saturatedMs: 1000,
          idleCpuMs: 0,
          stealCpuMs: 100,
          generatorCpuMs: 600,
          serverCpuMs: 1200,
          serverRunQueueWaitMs: 9000,
        })
      );
      const generator = createRecord(0, "generator", {
        cpuSeconds: 1,
        memoryBytes: 1,
        clients: 2,
        connectRetries: 0,
      });
      const history = buildTimelineHistory([
        createFleet(),
        createUp(1000, 2),
        createAdd(3000, 1, 2),
        generator,
        hostRecords,
      ]);
      const { report, ...explanation } = explainHistory(history, { gates: ["discovery.max < 1s"] });
      await openAndValidate(renderRun({ report, explanation }));
      await assertText("figure", ["Host CPU", "Host saturation", "Server run-queue wait"]);
      await assertText("body", ["host was saturated for 2 s", "2 CPUs, saturated for 10 s"]);
    },
  );

  await t.step("a recorded run has its sections in order, and units on its axes", async () => {
    await openAndValidate(renderRun(await loadRecordedRun()));
    deepEqual(await getTexts("h2"), [
      "Gates",
      "Findings",
      "Timeline",
      "Percentiles",
      "Staleness by consumer",
      "Metrics",
      "Servers and generator",
      "Steps",
      "Worst differences",
      "Reproduce",
    ]);
    await assertText(".axis-title", ["Timeline time (s)", "CPU (cores)", "Lag (ms)", "Percentile"]);
  });

  await t.step("the dark color scheme applies on screen, but not in print", async () => {
    const getBackground = async (media, colorScheme) => {
      await tab.emulateMedia({ media, colorScheme });
      return await tab.evaluate(() => getComputedStyle(document.body).backgroundColor);
    };
    const [dark, printed] = [
      await getBackground("screen", "dark"),
      await getBackground("print", "dark"),
    ];
    equal(await getBackground("screen", "light"), printed);
    notEqual(dark, printed);
  });

  await t.step("a ghost is drawn from its step until it was removed", async () => {
    await openAndValidate(renderRun(createCrashRun()));
    await assertText("#gates tbody tr:first-child", ["FAIL", "removal.max < 3s", "4 s"]);
    const [stepStart, from, to] = await tab.evaluate(() => {
      const getBox = (selector) => document.querySelector(selector).getBoundingClientRect();
      const ticks = [...document.querySelectorAll("#staleness-by-consumer .x-axis g")];
      const [start, end] = ["0", "10"].map((label) =>
        ticks.find((tick) => tick.textContent === label).firstChild.getBoundingClientRect().x
      );
      const heat = getBox("#staleness-by-consumer .plot svg:has(> .fill)");
      return [getBox("#timeline .band-start").x, heat.left, heat.right]
        .map((x) => Math.round(100 * (x - start) / (end - start)) / 10);
    });
    deepEqual([stepStart, from], [2, 2]);
    ok(to >= 6 && to <= 6.1, `it ends at ${to} s`);
  });

  for (const specialString of SPECIAL_STRINGS) {
    await t.step(`${specialString} stays text`, async () => {
      const name = (key) => `${specialString}${key}`;
      const run = createCrashRun({ name });
      const runKeys = [
        "scenario",
        "variant",
        "providers",
        "service",
        "proof",
        "log",
        "note",
        "role",
      ];
      const batchKeys = ["regression", "warning", "spread", "baseline", "candidate", "variant"];
      const batch = createBatch(
        [run, createCrashRun({ name, variant: "plain" })],
        createComparison(name),
      );
      for (
        const [html, expected] of [
          [renderRun(run, name("command")), {
            main: [...runKeys, "command"],
            "head title": ["scenario"],
            ".plot svg": ["step", "consumers", "server"],
          }],
          [renderRun(createUnstartedRun(name("reason"))), { header: ["reason"] }],
          [renderBatchPage(batch), { main: batchKeys, ".plot svg": ["step"] }],
        ]
      ) {
        await openAndValidate(html);
        equal(await tab.locator("b, script").count(), 0);
        ok(!html.includes("\x1b"));
        for (const [selector, keys] of Object.entries(expected)) {
          await assertText(selector, keys.map(name));
        }
      }
    });
  }

  await t.step("the longest names fit a phone", async () => {
    for (const letter of ["m", "订"]) {
      const name = (key) => key + letter.repeat(key === "service" ? 190 : 54);
      await openAndValidate(renderRun(createCrashRun({ name })));
      await openAndValidate(
        renderBatchPage(createBatch([createCrashRun({ name })], createComparison(name))),
      );
    }
  });

  await t.step("empty sections are omitted", async () => {
    await openAndValidate(
      renderRun(createUnstartedRun("server-1 did not start. Its log ends:\nno such file")),
    );
    deepEqual(await getTexts("h2"), ["Reproduce"]);
    deepEqual(await getTexts("header pre"), ["no such file"]);
    await openAndValidate(renderRun(createRunWithoutConsumers()));
    deepEqual(await getTexts("h2"), ["Gates", "Metrics", "Reproduce"]);
    await openAndValidate(renderRun(createLockRun()));
    deepEqual(await getTexts("h2"), ["Gates", "Findings", "Percentiles", "Locks", "Reproduce"]);
    await assertText("#percentiles", ["lock.wait"]);
    await assertText("#locks", ["contender 1 of workers held inventory"]);
  });

  await t.step("of 1,000 steps, the one that was not applied is shown", async () => {
    await openAndValidate(renderRun(createLongRun(1000)));
    await assertText("#steps", ["The 200 worst of 1,000", "NOT APPLIED: proof of wave 960"]);
    await assertText("#staleness-by-consumer", ["The 50 stalest of 60 rows"]);
  });

  await t.step("each of 50 variants has its link, its gate and its line", async () => {
    const variants = range(50).map((i) => `v#${i}?`);
    const runs = variants.map((variant, i) => createCrashRun({ variant, ghostMs: 150 * (i + 1) }));
    await openAndValidate(renderBatchPage(createBatch([...runs, createUnstartedRun("It broke.")])));
    const links = await tab.locator("#runs a").evaluateAll((all) => all.map(({ href }) => href));
    equal(links[7], `${browser.directoryUrl}/v%237%3F/report.html`);
    equal(links.length, 51);
    equal(await tab.locator("#gates tr:has-text('removal.max') .badge.pass").count(), 19);
    deepEqual([...new Set(await getTexts("#percentiles .legend li"))], variants);
  });
});
