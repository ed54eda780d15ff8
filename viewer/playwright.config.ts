import { defineConfig } from "@playwright/test";
import { browserPath } from "./tests/browsers";

const chromium = {
  executablePath: browserPath("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};

export default defineConfig({
  testDir: "tests",
  forbidOnly: true,
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  projects: [
    { name: "tests", testMatch: "*.spec.ts", use: { launchOptions: chromium } },
    { name: "vscode", testMatch: "vscode.ts", use: { launchOptions: chromium } },
    { name: "benchmark", testMatch: "benchmark.ts", use: { launchOptions: chromium } },
  ],
  use: { actionTimeout: 20_000, viewport: { width: 1500, height: 900 } },
});
