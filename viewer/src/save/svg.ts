/** The drawing as plain SVG shapes, which an editor can open. It is built as a document, so that text stays text. */

import { SIGNS } from "../scene/CardNode";
import { type Box, boundsOf } from "../scene/layout";
import { FONTS, HEAD, ROW, middleOf, textWidth } from "../scene/measure";
import type { Card, Scene } from "../scene/scene";
import { CHECK, type Stroke, TIPS, TURN } from "../scene/strokes";

export interface Drawing {
  scene: Scene;
  boxes: Map<string, Box>;
  strokes: Stroke[];
}

const MARGIN = 60;
const KEYS = { primary: "PK", unique: "U", foreign: "FK", measure: "Σ", unsafe: "!" };

function element(
  name: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  children.forEach((child) => made.append(child));
  return made;
}

function variable(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function text(
  content: string,
  x: number,
  y: number,
  font: keyof typeof FONTS,
  colour: string,
  room = Infinity,
  anchor = "start",
): SVGElement {
  // XML cannot hold control characters.
  let shown = content.replace(/\p{Cc}/gu, " ").slice(0, 400);
  while (shown.length > 2 && textWidth(shown, font) > room) shown = `${shown.slice(0, -2)}…`;
  return element(
    "text",
    { x, y: y + 4, style: `font: ${FONTS[font]}`, fill: variable(colour), "text-anchor": anchor },
    shown,
  );
}

function cardShape(card: Card, { x, y, width, height }: Box): SVGElement {
  const outline = card.change ?? (card.light === "chosen" || card.light === "lit" ? "accent" : "border");
  const tone = variable(["source", "target", "file", "entity"].includes(card.kind) ? card.kind : "transform");
  const rows = card.rows.flatMap((row, index) => {
    const middle = middleOf(index);
    const tint = row.change
      ? `${row.change}-soft`
      : row.light === "lit" || row.light === "chosen"
        ? "accent-soft"
        : "surface";
    const detail = Math.min(textWidth(row.detail ?? "", "detail"), width / 2);
    return [
      element("rect", {
        x: 4,
        y: middle - ROW / 2 + 1,
        width: width - 8,
        height: ROW - 2,
        rx: 6,
        fill: variable(tint),
      }),
      text(
        row.change ? SIGNS[row.change] : row.mark ? KEYS[row.mark] : "",
        17,
        middle,
        "detail",
        "muted",
        Infinity,
        "middle",
      ),
      text(row.name, 30, middle, "row", row.light === "dim" ? "muted" : "text", width - 44 - detail),
      text(row.detail ?? "", width - 12, middle, "detail", "muted", width / 2, "end"),
    ];
  });
  return element(
    "g",
    { transform: `translate(${x} ${y})` },
    element("rect", { width, height, rx: 11, fill: variable("surface"), stroke: variable(outline) }),
    element("rect", { x: 14, y: 13, width: 5, height: HEAD - 26, rx: 2.5, fill: tone }),
    text(card.title, 30, 16, "title", "text", width - 40),
    text(card.subtitle, 30, 31, "small", "muted", width - 40),
    ...rows,
  );
}

function lineShape({ line, path, start, middle, end, isBackward, isTurned }: Stroke): SVGElement {
  const colour = variable(line.change ?? `line-${line.kind}`);
  const dashes = variable(
    `dashes-${line.change === "removed" ? "inferred" : line.kind === "rows" ? "rows" : line.certainty}`,
  );
  const seal = (fill: string, content: SVGElement): SVGElement =>
    element(
      "g",
      { transform: `translate(${middle.x} ${middle.y})` },
      element("circle", { r: 6, fill: variable(fill) }),
      content,
    );
  return element(
    "g",
    { opacity: line.light === "dim" ? 0.15 : 1, ...(isTurned && { transform: TURN }) },
    element("path", {
      d: path,
      fill: "none",
      stroke: colour,
      "stroke-width": line.kind === "aggregated" ? 2.8 : 1.6,
      "stroke-linecap": "round",
      "stroke-dasharray": dashes || "none",
    }),
    element("path", {
      d: TIPS[line.kind],
      fill: colour,
      transform: `translate(${end.x} ${end.y}) scale(${isBackward ? -1 : 1} 1)`,
    }),
    line.isVerified
      ? seal("added", element("path", { d: CHECK, fill: "none", stroke: variable("surface"), "stroke-width": 1.6 }))
      : "",
    line.certainty === "ambiguous" ? seal("changed", text("?", 0, 0, "small", "surface", Infinity, "middle")) : "",
    line.label ? text(line.label, start.x + 6, start.y - 9, "small", "muted") : "",
  );
}

export function svgOf({ scene, boxes, strokes }: Drawing): { text: string; width: number; height: number } {
  const points = strokes.flatMap(({ path, isTurned }) =>
    isTurned ? [] : [...path.matchAll(/(-?[\d.]+),(-?[\d.]+)/g)],
  );
  const all = boundsOf([
    ...boxes.values(),
    ...points.map(([, x, y]) => ({ x: Number(x), y: Number(y), width: 0, height: 0 })),
  ]);
  const [x, y, width, height] = [
    all.x - MARGIN,
    all.y - MARGIN,
    Math.ceil(all.width + 2 * MARGIN),
    Math.ceil(all.height + 2 * MARGIN),
  ];
  const fonts = [...document.styleSheets]
    .flatMap((sheet) => [...sheet.cssRules])
    .filter((rule) => rule instanceof CSSFontFaceRule);
  const svg = element(
    "svg",
    { width, height, viewBox: `${x} ${y} ${width} ${height}` },
    element("style", {}, fonts.map((rule) => rule.cssText).join("")),
    element("rect", { x, y, width, height, fill: variable("ground") }),
  );
  strokes.forEach((stroke) => svg.append(lineShape(stroke)));
  for (const card of scene.cards) {
    const box = boxes.get(card.id);
    if (box) svg.append(cardShape(card, box));
  }
  return { text: new XMLSerializer().serializeToString(svg), width, height };
}
