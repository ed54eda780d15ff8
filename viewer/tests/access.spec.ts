import { expect } from "@playwright/test";
import {
  SHOP,
  blemishes,
  exported,
  folderOf,
  heading,
  panel,
  row,
  search,
  seriousViolations,
  test,
  written,
} from "./support";

test("the keyboard alone reaches a card, follows its lines and chooses", async ({ page }) => {
  await page.goto(exported(SHOP));
  await page.locator('[data-ready="true"]').waitFor();
  const focus = () =>
    page.evaluate(() =>
      [document.activeElement.closest(".card")?.dataset.card, document.activeElement.dataset.row].join(),
    );
  for (let presses = 0; presses < 40 && (await focus()) !== "raw.refunds,"; presses++) await page.keyboard.press("Tab");
  for (const key of ["End", "ArrowRight"]) await page.keyboard.press(key);
  await expect(row(page, "mart.orders", "net_revenue")).toBeFocused();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(heading(page)).toHaveText("margin");

  for (let presses = 0; presses < 7; presses++) await page.keyboard.press("+");
  await page.keyboard.press("ArrowLeft");
  await expect(page.locator(".row.lit:focus")).toBeInViewport({ ratio: 1 });
  await page.keyboard.press("Escape");
  await expect(heading(page)).toHaveText("shop");

  await search(page, "tiers.tier");
  await expect(heading(page)).toHaveText("tier");
  await page.keyboard.press("Tab");
  await expect(panel(page).getByRole("link", { name: "tiers" }).first()).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(heading(page)).toHaveText("tiers");
  await expect(panel(page)).toBeFocused();
});

for (const [colorScheme, width] of [
  ["light", 1500],
  ["dark", 1500],
  ["light", 400],
  ["dark", 400],
]) {
  test(`nothing is serious, cut short or overlapping: ${colorScheme}, ${width} wide`, async ({ page }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 850 });
    const side = (name, sql) =>
      folderOf({ "a_long_name.sql": sql, [`${name}.sql`]: "select y from a_long_name" }, name);
    const changes = written(
      "diff",
      side("before", "select x, y from t"),
      side("after", "select x + 1 as x, z from t"),
      "--format",
      "html",
    );
    const shop = exported(SHOP);
    const places = [
      "lineage",
      "lineage?table=mart.orders&column=margin&rows=1&scope=all",
      "lineage?table=mart.orders&up=1",
      "ontology?entity=order",
      "ontology?measure=category_revenue",
    ];
    for (const address of [changes, ...places.map((place) => `${shop}#/${place}`)]) {
      await page.goto("about:blank");
      await page.goto(address);
      await page.locator('[data-ready="true"]').waitFor();
      expect([...(await seriousViolations(page)), ...(await blemishes(page))], address).toEqual([]);
    }
    await page.getByRole("combobox").fill("o");
    expect(await seriousViolations(page)).toEqual([]);
  });
}

test("the theme follows the system until it is switched, and is then kept", async ({ page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(exported(SHOP));
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await page.getByLabel("Switch between light and dark").click();
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "light");
});
