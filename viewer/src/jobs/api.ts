/** The server's read routes for jobs and runs. Facets are as clients sent them, so their values can be anything. */

import { useEffect, useState } from "react";
import { KeyRefused, askJson, repeat } from "../data/source";

export interface Name {
  namespace: string;
  name: string;
}

export interface Run {
  id: string;
  state: string;
  createdAt: string;
  startedAt: string | null;
  durationMs: number | null;
  facets?: { errorMessage?: { message?: unknown; stackTrace?: unknown } | null };
}

export interface ServedJob extends Name {
  description: string | null;
  inputs: Name[];
  outputs: Name[];
  latestRuns: Run[];
}

export const jobPath = ({ namespace, name }: Name): string =>
  `api/v1/namespaces/${encodeURIComponent(namespace)}/jobs/${encodeURIComponent(name)}`;

/** The route's answer, asked for again every two seconds. */
export function useAnswer<T>(path: string): { answer?: T; error?: string } {
  const [state, setState] = useState<{ path: string; answer?: T; error?: string }>();
  useEffect(() => {
    let isWanted = true;
    const stop = repeat(2000, () =>
      askJson<T>(path).then(
        (answer) => void (isWanted && setState({ path, answer })),
        // The page as a whole asks for another key.
        (cause: Error) => void (isWanted && !(cause instanceof KeyRefused) && setState({ path, error: cause.message })),
      ),
    );
    return () => {
      isWanted = false;
      stop();
    };
  }, [path]);
  return state?.path === path ? state : {};
}

export function duration(milliseconds: number | null | undefined): string {
  if (milliseconds == null) return "";
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${milliseconds} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export function startTime(run: Run): string {
  return new Date(run.startedAt ?? run.createdAt).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "medium",
  });
}
