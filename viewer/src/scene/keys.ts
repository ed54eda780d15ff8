/** Moves the focus with the arrow keys: up and down a card, and left and right along lines. */

import type { End, Scene } from "./scene";

function elementOf(canvas: Element, { card, row }: End): HTMLElement | null {
  return canvas.querySelector(`[data-card="${CSS.escape(card)}"] [data-row="${CSS.escape(row ?? "")}"]`);
}

/** Where a key leads from a card's button, if anywhere. */
export function neighbour(
  canvas: Element,
  from: HTMLElement,
  key: string,
  scene: Scene,
): HTMLElement | null | undefined {
  const card = from.closest<HTMLElement>("[data-card]");
  if (!card) return undefined;
  const buttons = [...card.querySelectorAll<HTMLElement>("button")];
  const position = {
    ArrowDown: buttons.indexOf(from) + 1,
    ArrowUp: buttons.indexOf(from) - 1,
    Home: 0,
    End: buttons.length - 1,
  }[key];
  if (position !== undefined) return buttons[position] ?? from;
  if (key !== "ArrowLeft" && key !== "ArrowRight") return undefined;
  const [near, far] = key === "ArrowLeft" ? (["to", "from"] as const) : (["from", "to"] as const);
  const lines = scene.lines.filter(
    (line) => line[near].card === card.dataset.card && line[far].card !== card.dataset.card,
  );
  const own = lines.filter((line) => (line[near].row ?? "") === from.dataset.row);
  const line = own.find(({ light }) => light === "lit") ?? own[0] ?? lines[0];
  return line ? elementOf(canvas, line[far]) : from;
}
