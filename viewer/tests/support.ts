import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { test as base, expect } from "@playwright/test";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SHOP = join(ROOT, "examples/shop");
export const COLLINE = resolve(ROOT, process.env.COLLINE ?? "target/debug/colline");

export const colline = (...args) =>
  execFileSync(COLLINE, args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });

/** Every test fails on an error or a warning in the console, a dialog, or a request to anywhere but its own server. */
export const test = base.extend({
  faults: [
    async ({ page }, use) => {
      const faults = [];
      page.on(
        "console",
        (message) => ["error", "warning", "warn"].includes(message.type()) && faults.push(message.text()),
      );
      page.on("pageerror", (error) => faults.push(String(error)));
      page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
      page.on("request", (request) => {
        const isOwn = page.url().startsWith("http") && new URL(request.url()).origin === new URL(page.url()).origin;
        if (!isOwn && !request.isNavigationRequest() && !/^(data|blob):/.test(request.url()))
          faults.push(request.url());
      });
      await use(faults);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
  /** Starts a command that listens, and gives its address. Its `stopAll` ends those that it has started. */
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  start: async ({}, use) => {
    const children = [];
    const start = (args, env = {}) => {
      const child = spawn(COLLINE, args, { env: { ...process.env, ...env } });
      children.push(child);
      return new Promise((found, fail) => {
        let said = "";
        child.on("exit", () => fail(new Error(said)));
        child.stderr.on("data", (text) => (said += text).replace(/http:\/\/127\.0\.0\.1:\d+(?=\D)/, found));
      });
    };
    start.stopAll = () => Promise.all(children.splice(0).map((child) => child.kill() && once(child, "exit")));
    await use(start);
    await start.stopAll();
  },
});

export function folderOf(files, name = "project") {
  const folder = test.info().outputPath(name);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

let pages = 0;

/** Runs a command that writes a page, and gives the page's address. */
export function written(...args) {
  const file = test.info().outputPath(`page-${++pages}.html`);
  colline(...args, "--output", file);
  return pathToFileURL(file).href;
}

export const exported = (...args) => written("export", "html", ...args);

export const dataOf = (address) =>
  new Uint8Array(Buffer.from(/id="data">([^<]*)</.exec(readFileSync(new URL(address), "utf8"))[1], "base64"));

export const card = (page, table) => page.locator(`[data-card=${JSON.stringify(table)}]`);
export const row = (page, table, column) => card(page, table).locator(`[data-row=${JSON.stringify(column)}]`);
export const panel = (page) => page.getByRole("complementary", { name: "Details" });
export const heading = (page) => panel(page).getByRole("heading", { level: 2 });

export const litColumns = (page) =>
  page
    .locator(".row:is(.lit, .chosen)")
    .evaluateAll((rows) => rows.map((own) => `${own.closest(".card").dataset.card}.${own.dataset.row}`).sort());

export async function search(page, text) {
  await page.getByRole("combobox").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

/** The bytes of the drawing, saved in a format. */
export async function saved(page, format) {
  await page.getByLabel("Save", { exact: true }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText(`Save as ${format}`).click()]);
  return readFileSync(await download.path());
}

/** Where the drawing has been moved and zoomed to. */
export const viewportOf = (page) => page.locator(".react-flow__viewport").evaluate(({ style }) => style.transform);
export const zoomOf = async (page) => Number(/scale\(([\d.]+)\)/.exec(await viewportOf(page))[1]);

export async function fitEverything(page) {
  await page.locator('[data-ready="true"]').waitFor();
  await page.keyboard.press("0");
}

/** What axe-core finds serious or critical. */
export async function seriousViolations(page) {
  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return serious.flatMap(({ id, nodes }) =>
    nodes.slice(0, 3).map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

/** Labels that are cut short, cards that overlap, lines that pass behind a card, and anything wider than its place. */
export function blemishes(page) {
  return page.evaluate(() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const cards = all(".card").map((own) => [own.dataset.card, own.getBoundingClientRect()]);
    const holds = (box, { x, y }) => x > box.left + 2 && x < box.right - 2 && y > box.top + 2 && y < box.bottom - 2;
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const hidden = all(".react-flow .line").flatMap((line) => {
      const path = line.querySelector(".stroke");
      const pointAt = (step) =>
        path.getPointAtLength((path.getTotalLength() * step) / 40).matrixTransform(path.getScreenCTM());
      const points = Array.from({ length: 41 }, (_, step) => pointAt(step));
      return cards
        .filter(([, box]) => points.some((point) => holds(box, point)))
        .map(([id]) => `${line.textContent} is behind ${id}`);
    });
    const canvas = all(".react-flow")[0].getBoundingClientRect();
    return [
      ...(cards.some(([, box]) => meet(box, canvas)) ? [] : ["no card is in sight"]),
      ...all(".names > *, .row > *, .panel, .bar, html")
        .filter((own) => own.scrollWidth > own.clientWidth)
        .map((own) => `cut: ${own.textContent.slice(0, 80)}`),
      ...cards.flatMap(([id, box], index) =>
        cards
          .slice(0, index)
          .filter(([, other]) => meet(box, other))
          .map(([other]) => `${id} overlaps ${other}`),
      ),
      ...hidden,
    ];
  });
}
