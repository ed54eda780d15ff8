import { createRoot } from "react-dom/client";
import { App } from "./App";
import { FONTS } from "./scene/measure";
import { followTheme } from "./ui/theme";
import "@xyflow/react/dist/base.css";
import "./styles/theme.css";
import "./styles/page.css";
import "./styles/canvas.css";
import "./styles/panel.css";

followTheme();
// Cards are measured before they are drawn, so their fonts must be ready.
void Promise.allSettled(Object.values(FONTS).map((font) => document.fonts.load(font))).then(() => {
  createRoot(document.getElementById("app") ?? document.body).render(<App />);
});
