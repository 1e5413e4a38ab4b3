import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const EXECUTABLE_NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const LAPTOP_VIEWPORT = { width: 1280, height: 800 };
export const PHONE_VIEWPORT = { width: 390, height: 800 };

function findChromium() {
  const directories = (Deno.env.get("PATH") ?? "").split(delimiter);
  const found = Deno.env.get("CHROMIUM") ??
    EXECUTABLE_NAMES.flatMap((name) => directories.map((directory) => join(directory, name))).find(
      existsSync,
    );
  if (found) return found;
  throw new Error(
    "The tests of the report pages need Chromium, and there is none on PATH. Install it " +
      "(on Debian: apt-get install chromium), or set CHROMIUM to the path of Chromium or Chrome.",
  );
}

/** Starts one Chromium, which opens pages from files. */
export async function startBrowser() {
  // Playwright itself turns off background networking, updates and sync.
  const args = ["--disable-gpu", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: findChromium(), args });
  const tab = await browser.newPage({ offline: true });
  const directory = await Deno.makeTempDir();
  let consoleMessages = [];
  let requests = [];
  tab.on("console", (message) => consoleMessages.push(message.text()));
  tab.on("pageerror", (error) => consoleMessages.push(error.message));
  tab.on("request", (request) => requests.push(request.url()));
  let pageCount = 0;
  return {
    tab,
    directoryUrl: pathToFileURL(directory).href,
    /** Opens `html`, and returns its console messages and errors, and its other requests. */
    async open(html) {
      const url = pathToFileURL(join(directory, `${pageCount++}.html`));
      await Deno.writeTextFile(url, html);
      [consoleMessages, requests] = [[], []];
      await tab.goto(url.href);
      return { consoleMessages, requests: requests.filter((request) => request !== url.href) };
    },
    async [Symbol.asyncDispose]() {
      await browser.close();
      await Deno.remove(directory, { recursive: true });
    },
  };
}

/** Runs in the page. Lists the content that is unreadable at the current viewport width. */
export function findLayoutDefects() {
  const { scrollWidth, clientWidth } = document.documentElement;
  const defects = scrollWidth > clientWidth ? [`the page is ${scrollWidth} px wide`] : [];
  for (const table of document.querySelectorAll("table")) {
    if (table.offsetWidth > table.parentElement.clientWidth + 1) {
      defects.push(`the table in ${table.closest("section").id} scrolls`);
    }
  }
  for (const figure of document.querySelectorAll("figure")) {
    const labels = [...figure.querySelectorAll("text")]
      .map((label) => ({ text: label.textContent, box: label.getBoundingClientRect() }))
      .filter(({ box }) => box.width > 0);
    for (const [index, { text, box }] of labels.entries()) {
      if (box.left < 0 || box.right > clientWidth) defects.push(`"${text}" is cut off`);
      if (box.height < 11) defects.push(`"${text}" is too small`);
      const covered = labels.slice(0, index).find(({ box: other }) =>
        box.left < other.right && other.left < box.right && Math.abs(box.top - other.top) < 9
      );
      if (covered) defects.push(`"${text}" covers "${covered.text}"`);
    }
  }
  return defects;
}
