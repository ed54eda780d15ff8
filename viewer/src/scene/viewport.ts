import type { Viewport } from "@xyflow/react";
import { type Box, boundsOf } from "./layout";

/** Room for the buttons that stand out from a card, and for lines that go round. */
const MARGIN = { top: 28, bottom: 28, side: 40 };

/** Below this, names are hard to read. */
export const LEAST_READABLE = 0.6;

/** Shows all of the boxes if that is possible at the least zoom, and otherwise as much as it can around `focus`. */
export function fitted(boxes: Box[], size: { width: number; height: number }, least: number, focus?: Box): Viewport {
  const all = boundsOf(boxes);
  const [width, height] = [size.width - 2 * MARGIN.side, size.height - MARGIN.top - MARGIN.bottom];
  const zoom = Math.max(least, Math.min(1.1, width / all.width, height / all.height));
  const place = (room: number, start: number, length: number, wanted: number): number => {
    const slack = room - length * zoom;
    const shift = slack >= 0 ? slack / 2 : Math.min(0, Math.max(slack, room / 2 - (wanted - start) * zoom));
    return shift - start * zoom;
  };
  const middle = focus ?? all;
  return {
    zoom,
    x: MARGIN.side + place(width, all.x, all.width, middle.x + middle.width / 2),
    y: MARGIN.top + place(height, all.y, all.height, middle.y + middle.height / 2),
  };
}

/** How far to move so that an element is in sight. */
export function shiftToShow(element: DOMRect, canvas: DOMRect): { x: number; y: number } {
  const shift = (start: number, end: number, least: number, most: number): number =>
    start < least ? least - start : Math.min(0, Math.max(most - end, least - start));
  return {
    x: shift(element.left, element.right, canvas.left + MARGIN.side, canvas.right - MARGIN.side),
    y: shift(element.top, element.bottom, canvas.top + MARGIN.top, canvas.bottom - MARGIN.bottom),
  };
}
