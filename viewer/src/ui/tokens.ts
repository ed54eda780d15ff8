/** Cuts SQL into pieces for colouring. Nothing but colour depends on it. */

export type Token = [kind: string, text: string];

const KEYWORDS = new Set(
  `all and as asc between by case create cross current delete desc distinct else end except exists false filter following from
  full group having ilike in inner insert intersect interval into is join lateral left like limit matched merge not null on or
  order outer over partition preceding qualify range replace right row rows select set table temp temporary then true unbounded
  union update using values view when where window with`.split(/\s+/),
);

const PATTERN =
  /(--[^\n]*|\/\*[^]*?(?:\*\/|$))|('[^']*'?)|(\d[\w.]*)|((?:"[^"\n]*"|[\p{L}_][\p{L}\p{N}_$]*)\.?)|\s+|[^]/gu;

export function tokensOf(sql: string): Token[] {
  return [...sql.matchAll(PATTERN)].map((match): Token => {
    const [text, comment, string, number, word] = match;
    if (word && KEYWORDS.has(word.toLowerCase())) return ["keyword", text];
    if (word?.endsWith(".")) return ["qualifier", text];
    if (word && sql[match.index + text.length] === "(") return ["function", text];
    return [comment ? "comment" : string ? "string" : number ? "number" : "", text];
  });
}

/** Gives a line of its own to each branch of a CASE, and to each term of the outermost sum or condition. */
export function withBreaks(tokens: Token[]): Token[] {
  let [cases, brackets] = [0, 0];
  return tokens.map((token, index): Token => {
    const [text, next] = [token[1], tokens[index + 1]?.[1] ?? ""];
    cases += Number(text === "CASE");
    brackets += Number(text === "(") - Number(text === ")");
    const breaks = cases > 0 ? ["WHEN", "ELSE", "END"] : brackets === 0 ? ["+", "-", "AND", "OR", "ON"] : [];
    if (text !== " " || !breaks.includes(next)) return token;
    cases -= Number(next === "END");
    return ["", `\n${"  ".repeat(Math.min(cases, 6))}`];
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
