import type { JSX } from "react";
import type { Formula } from "../lineage/formula";
import { List } from "./Panel";
import { type Token, tokensOf, withBreaks } from "./tokens";

/** A longer text is not coloured, since each token is an element. */
const LONGEST_COLOURED = 20_000;

export function Tokens({ tokens }: { tokens: Token[] }): JSX.Element {
  return (
    <>
      {tokens.map(([kind, text], index) =>
        kind ? (
          <span key={index} className={kind}>
            {text}
          </span>
        ) : (
          text
        ),
      )}
    </>
  );
}

export function Code({ text, className = "" }: { text: string; className?: string }): JSX.Element {
  const tokens = text.length > LONGEST_COLOURED ? [["", text] as Token] : tokensOf(text);
  return (
    <pre className={`code ${className}`}>
      <Tokens tokens={text.length > 70 ? withBreaks(tokens) : tokens} />
    </pre>
  );
}

export function FormulaCode({ formula: { text, named } }: { formula: Formula }): JSX.Element {
  return (
    <>
      <Code text={text} />
      <List
        items={named.toReversed()}
        most={2}
        show={([name, value]) => (
          <>
            <span className="label">
              where <strong>{name}</strong> is
            </span>
            <Code text={value} />
          </>
        )}
      />
    </>
  );
}
