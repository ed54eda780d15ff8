import { type Drawing, svgOf } from "./svg";

/** Browsers refuse a larger canvas. */
const LONGEST_SIDE = 16_000;
const MOST_PIXELS = 64_000_000;

export async function pngOf(drawing: Drawing): Promise<Blob> {
  const { text, width, height } = svgOf(drawing);
  const [image, canvas] = [new Image(), document.createElement("canvas")];
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const scale = Math.min(2, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  [canvas.width, canvas.height] = [Math.ceil(width * scale), Math.ceil(height * scale)];
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  const blob = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
  if (!blob) throw new Error("the browser could not make so large a picture; save it as SVG");
  return blob;
}
