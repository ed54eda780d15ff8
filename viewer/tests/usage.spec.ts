import { join } from "node:path";
import { expect } from "@playwright/test";
import { ROOT, SHOP, exported, panel, test } from "./support";

test("query history gives tables and columns their reads, and logged queries their runs", async ({ page }) => {
  const shop = exported(SHOP, join(ROOT, "examples/history/shop.csv"));
  await page.goto(shop);
  await expect(panel(page).locator("details", { hasText: "Most queried" })).toContainText("4 logged reads");
  await page.goto(`${shop}#/lineage?table=mart.customers`);
  await expect(panel(page)).toContainText("4 logged reads, last on 2031-03-02");
  await page.goto(`${shop}#/lineage?table=mart.customers&column=country`);
  await expect(panel(page)).toContainText("2 logged reads, last on 2031-03-02");
  await expect(panel(page).getByText("Fails if it is dropped").locator("..")).toContainText("2 logged runs");
  await page.goto(`${shop}#/lineage?table=mart.customers&column=customer_id`);
  await expect(panel(page)).toContainText("no logged reads");
});

test("a graph with no history says nothing of reads", async ({ page }) => {
  await page.goto(exported(SHOP, "-s", "mart.customers.country"));
  await expect(panel(page)).toContainText("Formula");
  await expect(panel(page)).not.toContainText("logged");
});
