/** How long a page takes from the start of loading until its cards are painted. GENERATED is a project of 2,000 models. */
import { statSync } from "node:fs";
import { expect } from "@playwright/test";
import { SHOP, colline, exported, test } from "./support";

const ROUNDS = 11;
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

test("opening a large project on one column, against opening the shop", async ({ browser }) => {
  test.setTimeout(600_000);
  const generated = process.env.GENERATED;
  expect(generated, "GENERATED must name a generated project").toBeTruthy();
  const reach = (name) =>
    JSON.parse(colline("downstream", name, generated, "--no-row-edges", "--format", "json")).tables.length;
  const widest = ["raw0.c00", "raw1.c00", "raw8.c19"].toSorted((a, b) => reach(b) - reach(a))[0];
  const pages = [
    ["shop", exported(SHOP)],
    ...["m01999.c19", widest].map((name) => [name, exported(generated, "-s", name)]),
  ];
  const times = pages.map(() => []);
  const cards = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, address]] of pages.entries()) {
      const page = await browser.newPage();
      await page.goto(address);
      const drawn = await page.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime);
      times[index].push(await drawn.jsonValue());
      cards[index] = await page.locator(".card").count();
      await page.close();
    }
  }
  const rows = pages.map(([name, address], index) => ({
    name,
    cards: cards[index],
    MB: (statSync(new URL(address)).size / 1e6).toFixed(2),
    ms: Math.round(median(times[index])),
    ratio: median(times[index].map((time, round) => time / times[0][round])).toFixed(2),
  }));
  console.table(rows);
});
