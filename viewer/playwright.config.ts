import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

/** The machine's own, since Playwright's download is not wanted. */
function chromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const paths = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? paths.find((path) => existsSync(path));
  if (!found)
    throw new Error("These tests need Chromium: `apt-get install chromium`, or set CHROMIUM to a browser's path.");
  return found;
}

export default defineConfig({
  testDir: "tests",
  forbidOnly: true,
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  projects: [
    { name: "tests", testMatch: "*.spec.ts" },
    { name: "benchmark", testMatch: "benchmark.ts" },
  ],
  use: {
    actionTimeout: 20_000,
    viewport: { width: 1500, height: 900 },
    launchOptions: {
      executablePath: chromium(),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    },
  },
});
