import { Download } from "lucide-react";
import { type JSX, useRef, useState } from "react";
import { mermaidOf } from "./mermaid";
import { pngOf } from "./png";
import { type Drawing, svgOf } from "./svg";

const FORMATS: [name: string, extension: string, make: (drawing: Drawing) => Promise<Blob>][] = [
  ["PNG", "png", pngOf],
  ["SVG", "svg", async (drawing) => new Blob([svgOf(drawing).text], { type: "image/svg+xml" })],
  ["Mermaid", "mmd", async ({ scene }) => new Blob([mermaidOf(scene)], { type: "text/plain" })],
];

function download(blob: Blob, name: string): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function SaveMenu({ name, drawing }: { name: string; drawing: Drawing }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const [error, setError] = useState<string>();
  const opener = useRef<HTMLButtonElement>(null);
  const close = (): void => {
    setOpen(false);
    setError(undefined);
    opener.current?.focus();
  };
  const stem = name
    .split("\n")[0]
    ?.replace(/[^\p{L}\p{N}_.-]+/gu, "-")
    .slice(0, 100);
  return (
    <div
      className="menu"
      onBlur={({ currentTarget, relatedTarget }) =>
        relatedTarget && !currentTarget.contains(relatedTarget) && setOpen(false)
      }
      onKeyDown={(event) => event.key === "Escape" && close()}
    >
      <button
        className="icon"
        ref={opener}
        aria-label="Save"
        title="Save"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <Download size={16} aria-hidden />
      </button>
      {isOpen && (
        <div className="choices">
          {FORMATS.map(([format, extension, make]) => (
            <button
              key={format}
              onClick={() =>
                make(drawing)
                  .then((blob) => download(blob, `${stem}.${extension}`))
                  .then(close, (cause: Error) => setError(cause.message))
              }
            >
              Save as {format}
            </button>
          ))}
          {error && <p role="alert">{error}</p>}
        </div>
      )}
    </div>
  );
}
