// The packed extension in code-server, which is VS Code with its window in a browser.
// Its built-in extensions ignore --disable-telemetry, so `npm run vscode` gives it no network but the loopback.
import { expect, test } from "@playwright/test";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COLLINE, ROOT, card, heading, panel, row } from "./support";

const SETTINGS = {
  "colline.path": COLLINE,
  "telemetry.telemetryLevel": "off",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "files.autoSave": "off",
  "editor.quickSuggestions": { other: "off" },
};

/** Gives its address. It has no marketplace, and keeps all that it writes in one folder. */
async function start(home) {
  for (const level of ["User", "Machine"]) {
    mkdirSync(join(home, "code-server", level), { recursive: true });
    writeFileSync(join(home, "code-server", level, "settings.json"), JSON.stringify(SETTINGS));
  }
  const env = { ...process.env, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, EXTENSIONS_GALLERY: "{}" };
  const quiet = [
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-workspace-trust",
    `--extensions-dir=${home}/extensions`,
  ];
  execFileSync("code-server", [...quiet, "--install-extension", join(ROOT, "editors/vscode/colline.vsix")], { env });
  const server = spawn("code-server", [...quiet, "--auth=none", "--bind-addr=127.0.0.1:0"], { env, detached: true });
  stop = () => process.kill(-server.pid);
  for (;;) {
    const address = /http:\/\/127\S+/.exec(String(await once(server.stdout, "data")));
    if (address) return address[0];
  }
}

let stop;
test.afterEach(() => stop?.());

test("the extension starts the server, and shows the viewer beside the file", async ({ page }) => {
  const folder = test.info().outputPath("bikes");
  cpSync(join(ROOT, "examples/bikes"), folder, { recursive: true });
  const file = "models/staging/stg_stations.sql";
  const address = await start(test.info().outputPath("home"));
  const payload = JSON.stringify([["openFile", `vscode-remote://${new URL(address).host}${join(folder, file)}`]]);
  await page.goto(`${address}?${new URLSearchParams({ folder, payload })}`);
  const word = (text) => page.locator(".view-line").getByText(text).first();

  // A lens is drawn before it can be clicked.
  await expect(async () => {
    await page.getByRole("button", { name: "1 dependant" }).click();
    await expect(page.locator(".peekview-widget")).toContainText("district_takings.sql", { timeout: 2000 });
  }).toPass({ timeout: 30_000 });
  await page.keyboard.press("Escape");
  await word("docks").hover({ position: { x: 30, y: 5 } });
  await expect(page.locator(".monaco-hover").first()).toContainText("raw_stations.");

  await page.getByRole("button", { name: "Show Lineage" }).click();
  const viewer = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await row(viewer, "bikes.main_staging.stg_stations", "district").click();
  await expect(heading(viewer)).toHaveText("district");
  await panel(viewer).getByRole("link", { name: "stg_stations" }).first().click();
  await expect(heading(viewer)).toHaveText("stg_stations");

  await word("station_id").click();
  await page.keyboard.press("Home");
  for (let presses = 0; presses < "select id as s".length; presses++) await page.keyboard.press("ArrowRight");
  await page.keyboard.type("x");
  await page.locator('[id="status.problems"]').click();
  await expect(page.locator(".markers-panel")).toContainText("district_takings.sql");
  await word("sxtation_id").click();
  await page.keyboard.press("Control+z");
  await expect(page.locator(".markers-panel")).not.toContainText("district_takings.sql");

  await page.keyboard.press("F2");
  await expect(page.locator("input.rename-input")).toHaveValue("station_id");
  await expect(page.locator("input.rename-input")).toBeFocused();
  await page.keyboard.type("station_key\n");
  const takings = () => readFileSync(join(folder, "models/marts/district_takings.sql"), "utf8");
  await expect.poll(takings).toContain("stations.station_key");
  await expect(card(viewer, "bikes.main_staging.stg_stations")).toContainText("station_key");
  await page.screenshot({ path: test.info().outputPath("vscode.png") });
});
