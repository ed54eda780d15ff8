//! One expression tree for syntax and plans, which differ only in what a reference is.

use colline_graph::Text;

use crate::name::Name;

#[derive(Clone, Debug)]
pub(crate) enum Expr<R> {
    Ref(R),
    /// A constant, a parameter, a keyword or an operator: anything that holds no column.
    Word(Text),
    Node(Form, Vec<Expr<R>>),
}

/// What a node is, and so what its children are.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// Operands with an operator between each two, applied from the left. A long sum is one node, not a deep tree.
    Chain,
    /// A prefix operator or a predicate, by its `op_type`: its words and operands in written order.
    Operator(&'static str),
    /// `CASE`: its words and operands in written order.
    Case,
    /// Other words and operands in written order, such as `INTERVAL n DAY` or `x => 1`.
    Phrase,
    /// The list of arguments, then clauses such as FILTER and WITHIN GROUP, then the window if there is one.
    Call(Function),
    /// The list of partition keys, the list of sort keys, then the frame if there is one. It may extend a named window.
    Window(Option<Name>),
    /// The value whose field this is. The text starts with its separator: `.city` or `:os`.
    Field(Text),
    /// The value, then the list that subscripts it.
    Index,
    /// Items between commas. A bracketed expression is a round list of one.
    List(Brackets),
    /// The body.
    Lambda(Vec<Name>),
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    /// In upper case. A cast is a call of `CAST`.
    pub name: Text,
    pub is_aggregate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Brackets {
    None,
    Round,
    Square,
    Curly,
}

impl<R> Expr<R> {
    pub(crate) fn word(text: impl Into<Text>) -> Self {
        Self::Word(text.into())
    }

    pub(crate) fn phrase(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 { parts.remove(0) } else { Self::Node(Form::Phrase, parts) }
    }

    pub(crate) fn list(brackets: Brackets, items: Vec<Self>) -> Self {
        Self::Node(Form::List(brackets), items)
    }

    /// A call of a function that is not an aggregate.
    pub(crate) fn call(name: &str, arguments: Vec<Self>) -> Self {
        let function = Function { name: name.into(), is_aggregate: false };
        Self::Node(Form::Call(function), vec![Self::list(Brackets::Round, arguments)])
    }

    pub(crate) fn equals(left: Self, right: Self) -> Self {
        Self::Node(Form::Chain, vec![left, Self::word("="), right])
    }

    pub(crate) fn children(&self) -> &[Self] {
        match self {
            Self::Node(_, children) => children,
            Self::Ref(_) | Self::Word(_) => &[],
        }
    }

    /// The expression inside any brackets that only enclose it.
    pub(crate) fn unbracketed(&self) -> &Self {
        let mut inner = self;
        while let Self::Node(Form::List(Brackets::Round), items) = inner
            && let [only] = &items[..]
        {
            inner = only;
        }
        inner
    }

    pub(crate) fn as_reference(&self) -> Option<&R> {
        if let Self::Ref(reference) = self.unbracketed() { Some(reference) } else { None }
    }

    pub(crate) fn as_word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    /// The function and its arguments, when this is a call.
    pub(crate) fn as_call(&self) -> Option<(&Function, &[Self])> {
        let Self::Node(Form::Call(function), children) = self.unbracketed() else { return None };
        Some((function, children.first()?.children()))
    }

    /// The name and the value of an argument written `name => value`.
    pub(crate) fn as_named_argument(&self) -> Option<(&str, &Self)> {
        let Self::Node(Form::Phrase, parts) = self else { return None };
        let [Self::Word(name), Self::Word(arrow), value] = &parts[..] else { return None };
        (*arrow == "=>").then_some((name, value))
    }

    /// The items of `(a, b)`, or the expression alone.
    pub(crate) fn tuple_items(&self) -> &[Self] {
        match self.unbracketed() {
            Self::Node(Form::List(Brackets::Round), items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub(crate) fn for_each_reference<'a>(&'a self, visit: &mut impl FnMut(&'a R)) {
        match self {
            Self::Ref(reference) => visit(reference),
            Self::Word(_) => {}
            Self::Node(_, children) => children.iter().for_each(|child| child.for_each_reference(visit)),
        }
    }

    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub(crate) fn is_windowed_call(&self) -> bool {
        matches!(self, Self::Node(Form::Call(_), parts) if matches!(parts.last(), Some(Self::Node(Form::Window(_), _))))
    }

    /// Whether this very node folds a group of rows into one.
    pub(crate) fn is_grouping_call(&self) -> bool {
        matches!(self, Self::Node(Form::Call(function), _) if function.is_aggregate) && !self.is_windowed_call()
    }

    /// The expression as SQL, with each reference written by `reference`.
    pub(crate) fn print(&self, out: &mut String, reference: &mut dyn FnMut(&R, &mut String)) {
        let (form, children) = match self {
            Self::Ref(inner) => return reference(inner, out),
            Self::Word(word) => return out.push_str(word),
            Self::Node(form, children) => (form, &children[..]),
        };
        match form {
            Form::Operator("NEGATION" | "IDENTITY" | "BITWISE_NOT") | Form::Index => join(children, "", out, reference),
            Form::Chain | Form::Operator(_) | Form::Case | Form::Phrase => join(children, " ", out, reference),
            Form::Call(function) => {
                out.push_str(&function.name);
                join(children, " ", out, reference);
            }
            Form::Window(_) => {
                out.push_str("OVER (");
                let start = out.len();
                for (index, part) in
                    children.iter().enumerate().filter(|(index, part)| *index > 1 || !part.children().is_empty())
                {
                    out.push_str(if out.len() > start { " " } else { "" });
                    out.push_str(["PARTITION BY ", "ORDER BY "].get(index).unwrap_or(&""));
                    part.print(out, reference);
                }
                out.push(')');
            }
            Form::Field(field) => {
                join(children, "", out, reference);
                out.push_str(field);
            }
            Form::List(brackets) => {
                let (open, close) = match brackets {
                    Brackets::None => ("", ""),
                    Brackets::Round => ("(", ")"),
                    Brackets::Square => ("[", "]"),
                    Brackets::Curly => ("{", "}"),
                };
                out.push_str(open);
                join(children, ", ", out, reference);
                out.push_str(close);
            }
            Form::Lambda(parameters) => {
                let names: Vec<&str> = parameters.iter().map(|name| name.text.as_str()).collect();
                out.push_str(&if let [only] = names[..] {
                    format!("{only} -> ")
                } else {
                    format!("({}) -> ", names.join(", "))
                });
                join(children, "", out, reference);
            }
        }
    }
}

fn join<R>(items: &[Expr<R>], separator: &str, out: &mut String, reference: &mut dyn FnMut(&R, &mut String)) {
    for (index, item) in items.iter().enumerate() {
        let start = out.len();
        out.push_str(if index > 0 { separator } else { "" });
        item.print(out, reference);
        // `- -1` must not become a comment.
        if out[..start].ends_with('-') && out[start..].starts_with('-') {
            out.insert(start, ' ');
        }
    }
}
