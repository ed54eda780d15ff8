/** Light or dark: the system's, until the user chooses. */

const ITEM = "colline-theme";

/** A sandboxed frame, such as a notebook's, has no storage. */
function stored(value?: string): string | null {
  try {
    if (value) localStorage.setItem(ITEM, value);
    return localStorage.getItem(ITEM);
  } catch {
    return null;
  }
}

export function followTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => (document.documentElement.dataset.theme = stored() ?? (system.matches ? "dark" : "light"));
  system.dispatchEvent(new Event("change"));
}

export function switchTheme(): void {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  stored(dataset.theme);
}
