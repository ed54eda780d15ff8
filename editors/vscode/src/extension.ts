import * as vscode from "vscode";
import { LanguageClient, type Location, type Position } from "vscode-languageclient/node";
import { Viewer } from "./viewer";

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Colline", { log: true });
  const viewer = new Viewer(() => client);
  context.subscriptions.push(
    log,
    viewer,
    vscode.commands.registerCommand("colline.showLineage", () => viewer.show()),
    vscode.commands.registerCommand("colline.showDependants", showDependants),
    vscode.commands.registerCommand("colline.restart", () => restart(log)),
    vscode.workspace.onDidSaveTextDocument(() => viewer.refresh()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => restart(log)),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("colline")) await restart(log);
    }),
  );
  await restart(log);
}

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.isRunning()) await stopping.dispose();
}

async function restart(log: vscode.LogOutputChannel): Promise<void> {
  await deactivate();
  const folder = vscode.workspace.workspaceFolders?.[0];
  if (!folder) return;
  const settings = vscode.workspace.getConfiguration("colline");
  const command = settings.get("path", "colline");
  const server = { command, args: ["lsp", ...settings.get("arguments", [])], options: { cwd: folder.uri.fsPath } };
  // Other extensions give dbt's files languages of their own, so files are chosen by name.
  const documentSelector = [{ scheme: "file", pattern: "**/*.{sql,sqlx,yml,yaml}" }];
  client = new LanguageClient("colline", "Colline", server, { documentSelector, outputChannel: log });
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(`Cannot run "${command} lsp". Install colline, or set colline.path.`);
  }
}

/** What the lens over a table runs. */
async function showDependants(uri: string, position: Position, locations: Location[]): Promise<void> {
  const convert = client?.protocol2CodeConverter;
  if (!convert) return;
  const places = locations.map((location) => convert.asLocation(location));
  await vscode.commands.executeCommand(
    "editor.action.showReferences",
    convert.asUri(uri),
    convert.asPosition(position),
    places,
  );
}
