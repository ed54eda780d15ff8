import type { JSX } from "react";

export function KeyForm({ wasRefused, onKey }: { wasRefused: boolean; onKey: (key: string) => void }): JSX.Element {
  return (
    <main className="alone">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onKey(String(new FormData(event.currentTarget).get("key")).trim());
        }}
      >
        <h1>This server needs an API key</h1>
        <label htmlFor="key">
          A key from COLLINE_READ_KEYS or COLLINE_WRITE_KEYS. It is kept until this tab is closed.
        </label>
        <input id="key" name="key" type="password" required pattern="\s*[!-~]+\s*" autoFocus autoComplete="off" />
        {wasRefused && (
          <p className="callout" role="alert">
            The server refused that key.
          </p>
        )}
        <button className="primary">Open</button>
      </form>
    </main>
  );
}
