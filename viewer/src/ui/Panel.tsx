/** The side panel, and the parts that fill it. */

import { Check, ChevronRight, Link } from "lucide-react";
import { Fragment, type JSX, type ReactNode, useEffect, useRef, useState } from "react";
import { IconButton } from "./controls";

/** It starts afresh whenever `shows` changes. */
export function Panel({ shows, children }: { shows: string; children: ReactNode }): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  const shown = useRef(shows);
  useEffect(() => {
    if (shown.current === shows) return;
    shown.current = shows;
    panel.current?.scrollTo(0, 0);
    // The link or card that was used may be gone, and the keyboard must not be left nowhere.
    if (document.activeElement === document.body) panel.current?.focus();
  }, [shows]);
  return (
    <aside className="panel" id="details" ref={panel} aria-label="Details" tabIndex={0}>
      <Fragment key={shows}>{children}</Fragment>
    </aside>
  );
}

export function Heading({ above, children }: { above: ReactNode; children: ReactNode }): JSX.Element {
  const [state, setState] = useState<"copied" | "refused">();
  // There is no clipboard on a page that came over plain HTTP from another machine.
  const copy = async (): Promise<void> => navigator.clipboard.writeText(location.href);
  return (
    <header>
      <div>
        <div className="above">{above}</div>
        <h2>{children}</h2>
        {state === "refused" && <p role="alert">Copy the link from the address bar.</p>}
      </div>
      <IconButton
        icon={state === "copied" ? Check : Link}
        label={state === "copied" ? "Link copied" : "Copy link"}
        onClick={() =>
          void copy().then(
            () => setState("copied"),
            () => setState("refused"),
          )
        }
      />
    </header>
  );
}

export function Facts({ items }: { items: (string | null | undefined | false)[] }): JSX.Element {
  return (
    <p className="facts">
      {items.map(
        (item, index) =>
          item && (
            <span key={index} className="badge">
              {item}
            </span>
          ),
      )}
    </p>
  );
}

export function Figures({ items }: { items: [noun: string, count: number, plural?: string][] }): JSX.Element {
  return (
    <ul className="figures">
      {items.map(([noun, count, plural = `${noun}s`]) => (
        <li key={noun}>
          <strong>{count.toLocaleString("en")}</strong> {count === 1 ? noun : plural}
        </li>
      ))}
    </ul>
  );
}

interface FoldProps {
  summary: ReactNode;
  count?: number;
  isOpen?: boolean;
  className?: string;
  children: ReactNode;
}

/** What it holds is drawn only while it is open. */
export function Fold({ summary, count, isOpen = false, className = "fold", children }: FoldProps): JSX.Element {
  const [open, setOpen] = useState(isOpen);
  return (
    <details className={className} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight size={14} aria-hidden />
        {summary}
        {count !== undefined && <span className="count">{count.toLocaleString("en")}</span>}
      </summary>
      {open && children}
    </details>
  );
}

export function Section({ title, ...rest }: Omit<FoldProps, "summary"> & { title: string }): JSX.Element {
  return <Fold className="section" summary={<h3>{title}</h3>} {...rest} />;
}

interface ListProps<T> {
  items: T[];
  show: (item: T, index: number) => ReactNode;
  most?: number;
  className?: string;
}

const MORE_AT_ONCE = 200;

export function List<T>({ items, show, most = 8, className = "" }: ListProps<T>): JSX.Element | null {
  const [limit, setLimit] = useState(most);
  const list = useRef<HTMLUListElement>(null);
  const count = items.length === limit + 1 ? items.length : limit;
  const showMore = (): void => {
    setLimit(limit + MORE_AT_ONCE);
    list.current?.focus({ preventScroll: true });
  };
  if (items.length === 0) return null;
  return (
    <ul className={`list ${className}`} ref={list} tabIndex={-1}>
      {items.slice(0, count).map((item, index) => (
        <li key={index}>{show(item, index)}</li>
      ))}
      {items.length > count && (
        <li>
          <button className="link" onClick={showMore}>
            Show {Math.min(MORE_AT_ONCE, items.length - count)} more
          </button>
        </li>
      )}
    </ul>
  );
}

export function Where({ file, line }: { file?: string | null; line?: number | null }): JSX.Element | null {
  return file ? <span className="where">{line ? `${file}:${line}` : file}</span> : null;
}
