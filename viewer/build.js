// Builds the bundle that the binary embeds. With --check, it only fails if the committed one is stale.
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import process from "node:process";
import { build } from "esbuild";

const FOLDER = "../crates/colline-viewer/bundle";

const { outputFiles, metafile } = await build({
  entryPoints: { viewer: "src/main.tsx" },
  outdir: FOLDER,
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
  legalComments: "none",
  target: ["chrome111", "firefox115", "safari16.4"],
  loader: { ".woff2": "dataurl" },
  define: { "process.env.NODE_ENV": '"production"' },
});

/** The licences of the packages in the bundle, which every page must carry. */
function notices() {
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const byText = new Map();
  for (const folder of [...new Set(folders)].sort()) {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const text = readFileSync(join(folder, file), "utf8").replace(/\s+/g, " ").replaceAll("*/", "* /").trim();
    byText.set(text, [...(byText.get(text) ?? []), folder.split("node_modules/").pop()]);
  }
  return `/*\n${[...byText].map(([text, names]) => `${names.join(", ")}: ${text}`).join("\n\n")}\n*/\n`;
}

for (const { path, text } of outputFiles) {
  const [file, content] = [join(FOLDER, basename(path)), path.endsWith(".js") ? text + notices() : text];
  if (/<\/script|<\/style|<!--/i.test(content)) throw new Error(`${file} cannot stand inside a page`);
  if (!process.argv.includes("--check")) {
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(file, content);
  } else if (readFileSync(file, "utf8") !== content) {
    throw new Error(`${file} is stale; run \`npm run build\` in viewer/`);
  }
}
