//! The syntax of M, the language of Power Query. Operators are all alike here, since only their operands matter.

/// How deeply expressions may nest.
const MAX_DEPTH: usize = 200;

pub(super) enum Expression {
    Text(String),
    /// A number, a type or some other value that names nothing.
    Constant,
    Name(String),
    List(Vec<Expression>),
    Record(Vec<(String, Expression)>),
    Let(Vec<(String, Expression)>, Box<Expression>),
    Function(Function),
    Call(Box<Expression>, Vec<Expression>),
    /// `value[field]`.
    Field(Box<Expression>, String),
    /// `value{key}`.
    Item(Box<Expression>, Box<Expression>),
    /// The condition of an `if`, or none for `try`, and the values that it can give.
    Choice(Option<Box<Expression>>, Vec<Expression>),
    /// Operands, and whether the only operator between them is `&`.
    Operation(Vec<Expression>, bool),
}

pub(super) struct Function {
    pub parameters: Vec<String>,
    pub body: Box<Expression>,
    /// Its tokens, without space or comments.
    pub text: String,
}

#[derive(Clone, PartialEq)]
enum Token<'t> {
    Text(String),
    /// A name in `#"quotes"`.
    Quoted(String),
    Word(&'t str),
    Sign(&'t str),
}

type Parsed<T> = Result<T, &'static str>;

const MISPLACED: &str = "its Power Query is not valid";

/// The text that starts after a quote, and the rest after its end.
fn string(text: &str) -> Parsed<(String, &str)> {
    let mut end = 0;
    loop {
        end += text[end..].find('"').ok_or("a text in its Power Query does not end")?;
        if !text[end + 1..].starts_with('"') {
            break;
        }
        end += 2;
    }
    let escapes = [("\"\"", "\""), ("#(cr,lf)", "\n"), ("#(lf)", "\n"), ("#(cr)", ""), ("#(tab)", "\t"), ("#(#)", "#")];
    Ok((escapes.iter().fold(text[..end].to_owned(), |text, (from, to)| text.replace(from, to)), &text[end + 1..]))
}

fn tokens(mut rest: &str) -> Parsed<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else if rest.starts_with("/*") {
            rest = rest.split_once("*/").map_or("", |(_, after)| after);
        } else if let Some(inside) = rest.strip_prefix('"').or(rest.strip_prefix("#\"")) {
            let (text, after) = string(inside)?;
            tokens.push(if first == '#' { Token::Quoted(text) } else { Token::Text(text) });
            rest = after;
        } else if first.is_alphanumeric() || first == '_' || first == '#' {
            let length =
                rest.find(|letter: char| !letter.is_alphanumeric() && !"_.#".contains(letter)).unwrap_or(rest.len());
            let length = rest[..length].find("..").unwrap_or(length);
            tokens.push(Token::Word(&rest[..length]));
            rest = &rest[length..];
        } else {
            let pair = ["=>", "<=", ">=", "<>", "??", "...", ".."].into_iter().find(|pair| rest.starts_with(pair));
            let (sign, after) = rest.split_at(pair.map_or(first.len_utf8(), str::len));
            tokens.push(Token::Sign(sign));
            rest = after;
        }
    }
}

pub(super) fn parse(text: &str) -> Parsed<Expression> {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, depth: 0 };
    let expression = parser.expression()?;
    if parser.next < parser.tokens.len() { Err(MISPLACED) } else { Ok(expression) }
}

struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    depth: usize,
}

impl Token<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Quoted(text) => text,
            Self::Word(text) | Self::Sign(text) => text,
        }
    }

    fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Word(text) | Self::Sign(text) if *text == wanted)
    }
}

impl<'t> Parser<'t> {
    fn is_at(&self, wanted: &str) -> bool {
        self.tokens.get(self.next).is_some_and(|token| token.is(wanted))
    }

    fn take(&mut self, wanted: &str) -> bool {
        let is_there = self.is_at(wanted);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.take(wanted) { Ok(()) } else { Err(MISPLACED) }
    }

    fn advance(&mut self) -> Parsed<Token<'t>> {
        self.next += 1;
        self.tokens.get(self.next - 1).cloned().ok_or("its Power Query ends too soon")
    }

    fn go_deeper(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err("its Power Query is nested too deeply") } else { Ok(()) }
    }

    fn expression(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        let mut operands = vec![self.operand()?];
        let mut is_concatenation = true;
        loop {
            self.depth = depth;
            let operators = ["&", "+", "-", "*", "/", "=", "<>", "<", ">", "<=", ">=", "??", "..", "and", "or"];
            if self.take("meta") {
                self.operand()?;
            } else if self.take("as") || self.take("is") {
                self.skip_type()?;
            } else if let Some(operator) = operators.into_iter().find(|operator| self.take(operator)) {
                is_concatenation &= operator == "&";
                operands.push(self.operand()?);
            } else {
                return Ok(if operands.len() == 1 {
                    operands.remove(0)
                } else {
                    Expression::Operation(operands, is_concatenation)
                });
            }
        }
    }

    fn skip_type(&mut self) -> Parsed<()> {
        self.take("nullable");
        if !["[", "{", "("].iter().any(|bracket| self.is_at(bracket)) {
            self.advance()?;
        }
        let mut depth = 0;
        while depth > 0 || ["[", "{", "("].iter().any(|bracket| self.is_at(bracket)) {
            match self.advance()? {
                Token::Sign("[" | "{" | "(") => depth += 1,
                Token::Sign("]" | "}" | ")") => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed<Expression> {
        self.go_deeper()?;
        let mut value = self.primary()?;
        loop {
            if self.take("(") {
                value = Expression::Call(Box::new(value), self.items(")")?);
            } else if self.take("{") {
                value = Expression::Item(Box::new(value), Box::new(self.expression()?));
                self.expect("}")?;
            } else if self.take("[") {
                value = self.field_of(value)?;
            } else if !self.take("?") {
                return Ok(value);
            }
            self.go_deeper()?;
        }
    }

    /// `value[[a], [b]]` keeps those columns.
    fn field_of(&mut self, value: Expression) -> Parsed<Expression> {
        let mut kept = Vec::new();
        while self.take("[") {
            kept.push(Expression::Text(self.field_name()?));
            self.expect("]")?;
            self.take(",");
        }
        let field = if kept.is_empty() {
            Expression::Field(Box::new(value), self.field_name()?)
        } else {
            Expression::Call(
                Box::new(Expression::Name("Table.SelectColumns".into())),
                vec![value, Expression::List(kept)],
            )
        };
        self.expect("]")?;
        Ok(field)
    }

    /// A field's name can have spaces without quotes.
    fn field_name(&mut self) -> Parsed<String> {
        let mut words = Vec::new();
        while !self.is_at("]") && !self.is_at("=") {
            words.push(self.advance()?.text().to_owned());
        }
        Ok(words.join(" "))
    }

    fn items(&mut self, closer: &str) -> Parsed<Vec<Expression>> {
        let mut items = Vec::new();
        while !self.take(closer) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.expression()?);
        }
        Ok(items)
    }

    fn bindings(&mut self, closer: &str) -> Parsed<Vec<(String, Expression)>> {
        let mut bindings = Vec::new();
        while !self.take(closer) {
            if !bindings.is_empty() {
                self.expect(",")?;
            }
            let name = self.field_name()?;
            self.expect("=")?;
            bindings.push((name, self.expression()?));
        }
        Ok(bindings)
    }

    fn function(&mut self, parameters: Vec<String>) -> Parsed<Expression> {
        let start = self.next;
        let body = Box::new(self.expression()?);
        let text = self.tokens[start..self.next].iter().map(Token::text).collect::<Vec<_>>().join(" ");
        Ok(Expression::Function(Function { parameters, body, text }))
    }

    /// Takes a function's parameters, if they are what follows the bracket.
    fn parameters(&mut self) -> Option<Vec<String>> {
        let rest = &self.tokens[self.next..];
        let close =
            rest.iter().position(|token| !matches!(token, Token::Word(_) | Token::Quoted(_) | Token::Sign(",")))?;
        let arrow = close + 1 + rest[close + 1..].iter().position(|token| !matches!(token, Token::Word(_)))?;
        if !rest[close].is(")") || !rest[arrow].is("=>") || !(arrow == close + 1 || rest[close + 1].is("as")) {
            return None;
        }
        let names = rest[..close]
            .split(|token| token.is(","))
            .filter_map(|words| words.iter().find(|word| !word.is("optional")));
        let names = names.map(|name| name.text().to_owned()).collect();
        self.next += arrow + 1;
        Some(names)
    }

    fn primary(&mut self) -> Parsed<Expression> {
        Ok(match self.advance()? {
            Token::Text(text) => Expression::Text(text),
            Token::Quoted(name) => Expression::Name(name),
            Token::Word("let") => Expression::Let(self.bindings("in")?, Box::new(self.expression()?)),
            Token::Word("each") => self.function(vec!["_".into()])?,
            Token::Word("if") => {
                let condition = Box::new(self.expression()?);
                self.expect("then")?;
                let first = self.expression()?;
                self.expect("else")?;
                Expression::Choice(Some(condition), vec![first, self.expression()?])
            }
            Token::Word("try") => {
                let mut values = vec![self.expression()?];
                if self.take("otherwise") || self.take("catch") {
                    values.push(self.expression()?);
                }
                Expression::Choice(None, values)
            }
            Token::Word("type") => {
                self.skip_type()?;
                Expression::Constant
            }
            Token::Word("not" | "error") | Token::Sign("-" | "+") => {
                Expression::Operation(vec![self.operand()?], false)
            }
            Token::Sign("@") => self.operand()?,
            Token::Word("null" | "true" | "false") | Token::Sign("..." | ".") => Expression::Constant,
            Token::Word(word) if word.starts_with(|first: char| first.is_ascii_digit()) => Expression::Constant,
            Token::Word(name) => Expression::Name(name.into()),
            Token::Sign("{") => Expression::List(self.items("}")?),
            Token::Sign("[") => {
                let end = self.tokens[self.next..].iter().position(|token| token.is("]") || token.is("="));
                if end.is_some_and(|end| end == 0 || self.tokens[self.next + end].is("=")) {
                    Expression::Record(self.bindings("]")?)
                } else {
                    self.field_of(Expression::Name("_".into()))?
                }
            }
            Token::Sign("(") if let Some(parameters) = self.parameters() => self.function(parameters)?,
            Token::Sign("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            Token::Sign(_) => return Err(MISPLACED),
        })
    }
}

impl Expression {
    /// Adds the fields that it takes from the record of this name.
    pub(super) fn fields_of<'e>(&'e self, record: &str, found: &mut Vec<&'e str>) {
        let parts: Vec<&Self> = match self {
            Self::Field(owner, field) if matches!(&**owner, Self::Name(name) if name == record) => {
                return found.push(field);
            }
            Self::Function(inner) if inner.parameters.iter().any(|name| name == record) => return,
            Self::Text(_) | Self::Constant | Self::Name(_) => return,
            Self::List(items) | Self::Operation(items, _) => items.iter().collect(),
            Self::Record(bindings) => bindings.iter().map(|(_, value)| value).collect(),
            Self::Let(bindings, body) => bindings.iter().map(|(_, value)| value).chain([&**body]).collect(),
            Self::Function(inner) => vec![&inner.body],
            Self::Call(callee, arguments) => arguments.iter().chain([&**callee]).collect(),
            Self::Field(owner, _) => vec![owner],
            Self::Item(owner, key) => vec![owner, key],
            Self::Choice(condition, values) => condition.as_deref().into_iter().chain(values).collect(),
        };
        for part in parts {
            part.fields_of(record, found);
        }
    }
}
