import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

/** VS Code takes over every click on a link, and does not follow those by which the viewer moves between its views. */
const FOLLOW_LINKS = `<script>
  addEventListener("click", (event) => {
    const address = event.target.closest("a")?.getAttribute("href");
    if (address?.startsWith("#/")) location.hash = address;
  });
</script>`;

/** The viewer, in a panel beside a file. */
export class Viewer implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private file?: vscode.Uri;

  constructor(private readonly client: () => LanguageClient | undefined) {}

  async show(): Promise<void> {
    this.file = vscode.window.activeTextEditor?.document.uri ?? this.file;
    if (!this.file) return;
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    if (this.panel) {
      this.panel.reveal(undefined, true);
    } else {
      const options = { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true };
      this.panel = vscode.window.createWebviewPanel("colline", "Lineage", place, options);
      this.panel.onDidDispose(() => (this.panel = undefined));
    }
    await this.refresh();
  }

  async refresh(): Promise<void> {
    const client = this.client();
    if (!this.panel || !this.file || !client) return;
    const textDocument = { uri: client.code2ProtocolConverter.asUri(this.file) };
    const page = await client.sendRequest<{ html: string } | null>("colline/viewer", { textDocument });
    if (!this.panel) return;
    // The page's policy forbids any script but its own, from the place at which it stands.
    this.panel.webview.html = page?.html.replace("<head>", `<head>${FOLLOW_LINKS}`) ?? "There is no lineage to show.";
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
