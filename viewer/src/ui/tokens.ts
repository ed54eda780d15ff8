/** Cuts SQL into pieces for colouring. Nothing but colour depends on it. */

export type Token = [kind: string, text: string];

const KEYWORDS = new Set(
  `all and as asc between by case create cross current delete desc distinct else end except exists false filter following from
  full group having ilike in inner insert intersect interval into is join lateral left like limit matched merge not null on or
  order outer over partition preceding qualify range replace right row rows select set table temp temporary then true unbounded
  union update using values view when where window with`.split(/\s+/),
);

const PATTERN =
  /(--[^\n]*|\/\*[^]*?(?:\*\/|$))|('[^']*'?)|(\d[\w.]*)|((?:"[^"\n]*"|[\p{L}_][\p{L}\p{N}_$]*)(\.|(?=\())?)|\s+|[^]/gu;

export function tokensOf(sql: string): Token[] {
  return [...sql.matchAll(PATTERN)].map(([text, comment, string, number, word, after]): Token => {
    if (word && KEYWORDS.has(word.toLowerCase())) return ["keyword", text];
    if (after !== undefined) return [after === "." ? "qualifier" : "function", text];
    return [comment ? "comment" : string ? "string" : number ? "number" : "", text];
  });
}

/** Gives each branch of a CASE a line of its own. */
export function withBreaks(tokens: Token[]): Token[] {
  let depth = 0;
  return tokens.map((token, index): Token => {
    const next = tokens[index + 1]?.[1] ?? "";
    if (token[1] === "CASE") depth++;
    if (token[1] !== " " || depth === 0 || !["WHEN", "ELSE", "END"].includes(next)) return token;
    if (next === "END") depth--;
    return ["", `\n${"  ".repeat(Math.min(depth, 6))}`];
  });
}

export function linesOf(tokens: Token[]): Token[][] {
  const lines: Token[][] = [[]];
  for (const [kind, text] of tokens) {
    text
      .split("\n")
      .forEach((part, index) => (index > 0 ? lines.push([[kind, part]]) : lines.at(-1)?.push([kind, part])));
  }
  return lines;
}
