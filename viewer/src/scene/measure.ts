/** The sizes of cards, worked out before they are drawn. styles/canvas.css agrees with these. */

import type { Card, Row } from "./scene";

export const HEAD = 46;
export const ROW = 24;
const PADDING = 4;

/** Only past this is a name cut short, and its tooltip then has all of it. */
const WIDEST = 620;
const NARROWEST = 156;

export const FONTS = {
  title: '600 13.5px "Inter Colline", system-ui, sans-serif',
  small: '400 11px "Inter Colline", system-ui, sans-serif',
  row: '550 12.5px "Inter Colline", system-ui, sans-serif',
  detail: '400 10.5px "Mono Colline", ui-monospace, monospace',
};

const context = document.createElement("canvas").getContext("2d");

export function textWidth(text: string, font: keyof typeof FONTS): number {
  if (!context) return 8 * text.length;
  context.font = FONTS[font];
  return context.measureText(text).width;
}

export function sizeOf({ title, subtitle, rows, toggle, warning, change }: Card): { width: number; height: number } {
  const extras = (warning || change ? 34 : 0) + (toggle ? textWidth(toggle.label, "small") + 22 : 0);
  const head = Math.max(textWidth(title, "title"), textWidth(subtitle, "small")) + 62 + extras;
  const widthOf = ({ name, detail }: Row): number =>
    textWidth(name, "row") + (detail ? textWidth(detail, "detail") + 16 : 0) + 46;
  const widest = rows.reduce((most, row) => Math.max(most, widthOf(row)), Math.max(head, NARROWEST));
  return {
    width: Math.ceil(Math.min(widest, WIDEST)),
    height: HEAD + (rows.length > 0 ? rows.length * ROW + 2 * PADDING : 0),
  };
}

/** The middle of a row or, with -1, of the head, from the card's top. */
export function middleOf(row: number): number {
  return row < 0 ? HEAD / 2 : HEAD + PADDING + (row + 0.5) * ROW;
}
