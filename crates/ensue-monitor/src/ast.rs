//! A file as it was written. Runs of one operator and chains of `else if` are flat, so their length costs no depth.

use ensue_model::Span;
use ensue_model::monitor::{Datum, Type};
use ensue_model::plan::Comparison;
use ensue_model::plan::monitor::{Level, Operator, Phase};

/// It has dots if it is a type's, and starts with one if it is absolute.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct File {
    pub package: Option<Name>,
    pub usings: Vec<Name>,
    pub definitions: Vec<Definition>,
    /// Whether a mistake has cost it a declaration, and not just the body of an action.
    pub has_gaps: bool,
}

/// An event type, a monitor or an aggregate.
#[derive(Debug)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Name,
    pub span: Span,
    pub fields: Vec<Field>,
    pub constants: Vec<Constant>,
    pub actions: Vec<Action>,
    pub events: Vec<Definition>,
    /// The names given by `import "TimeFormatPlugin" as …`.
    pub time_formats: Vec<Name>,
}

#[derive(Debug)]
pub enum DefinitionKind {
    Event,
    Monitor,
    /// With no bounds it serves every window.
    Aggregate {
        bounds: Option<Bounds>,
        signature: Signature,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Bounded,
    Unbounded,
}

/// Or a monitor's variable.
#[derive(Debug)]
pub struct Field {
    pub ty: TypeName,
    pub name: Name,
    pub is_wildcard: bool,
    pub initial: Option<Expr>,
}

#[derive(Debug)]
pub struct Constant {
    pub ty: TypeName,
    pub name: Name,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Action {
    pub name: Name,
    pub is_static: bool,
    pub signature: Signature,
    /// `None` if it has a syntax error.
    pub body: Option<Block>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Signature {
    pub parameters: Vec<(TypeName, Name)>,
    pub result: Option<TypeName>,
}

#[derive(Clone, Debug)]
pub struct TypeName {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Plain(Type),
    Named(Name),
    Sequence(Box<TypeName>),
    Dictionary(Box<TypeName>, Box<TypeName>),
    Optional(Box<TypeName>),
    Stream(Box<TypeName>),
    Action(Vec<TypeName>, Option<Box<TypeName>>),
}

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub struct Statement {
    pub kind: Box<StatementKind>,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Declare(TypeName, Vec<(Name, Option<Expr>)>),
    Assign(Expr, Expr),
    Evaluate(Expr),
    Block(Block),
    If(Vec<(Expr, Block)>, Block),
    IfPresent(Vec<Aliased>, Block, Block),
    Switch {
        subject: Aliased,
        cases: Vec<(TypeName, Block)>,
        default: Option<Block>,
    },
    While(Expr, Block),
    For(Name, Expr, Block),
    Break,
    Continue,
    Return(Option<Expr>),
    Throw(Expr),
    Try {
        body: Block,
        ty: TypeName,
        name: Name,
        handler: Block,
    },
    Die,
    /// With no level it is `print`.
    Log(Option<Level>, Expr),
    Route(Expr),
    Send(Expr, Expr),
    Enqueue(Expr),
    Emit(Expr, Option<Expr>),
    Spawn(Expr, Option<Expr>),
    Subscribe(Expr),
    Unsubscribe(Expr),
}

/// `value [as name]`
#[derive(Debug)]
pub struct Aliased {
    pub value: Expr,
    pub alias: Option<Name>,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Datum, Type),
    /// One word.
    Name(Name),
    /// One that starts with a keyword, before a dot or arguments.
    Type(TypeName),
    CurrentTime,
    New(TypeName),
    Sequence(Vec<Expr>),
    Dictionary(Vec<(Expr, Expr)>),
    Member(Expr, Name),
    Index(Expr, Expr),
    Call(Expr, Vec<Expr>),
    Cast(TypeName, Expr),
    Plus(Expr),
    Negate(Expr),
    Not(Expr),
    Binary(Operator, Expr, Expr),
    /// Operands that may be grouped in any way: those of `and`, `or` or `xor`, or of `+` from a string literal on.
    Run(Operator, Vec<Expr>),
    Compare(Comparison, Expr, Expr),
    Listen(EventExpression, Statement),
    Source(Template),
    Query(Box<Query>),
    Follow(Expr, Coassignment, Statement),
}

#[derive(Debug)]
pub enum EventExpression {
    Template(Box<Template>, Option<Coassignment>),
    Wait(Expr),
    /// Five or six operands. An empty one is `*`.
    At(Vec<Vec<TimeSpec>>),
    Within(Box<EventExpression>, Expr),
    All(Box<EventExpression>, Span),
    Not(Box<EventExpression>),
    Joined(Connective, Vec<EventExpression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connective {
    FollowedBy,
    Or,
    Xor,
    And,
}

#[derive(Debug)]
pub struct Coassignment {
    pub name: Name,
    /// `as name`, rather than `:name`.
    pub declares: bool,
}

#[derive(Debug)]
pub struct Template {
    pub phase: Phase,
    pub ty: TypeName,
    pub qualifiers: Vec<Qualifier>,
    pub exclusive: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Qualifier {
    /// `None` if it is positional.
    pub field: Option<Name>,
    pub test: Test,
    pub span: Span,
}

#[derive(Debug)]
pub enum Test {
    Anything,
    Compare(Comparison, Expr),
    /// Each end with whether it is included.
    Range([(Expr, bool); 2]),
}

#[derive(Debug)]
pub enum TimeSpec {
    One(Expr),
    Range(Expr, Expr),
    Step(Expr),
}

#[derive(Debug)]
pub struct Query {
    pub inputs: Vec<QueryInput>,
    /// For each input, or for none.
    pub join_keys: Vec<Expr>,
    pub condition: Option<Expr>,
    pub groups: Vec<Expr>,
    pub having: Option<Expr>,
    pub rstream: Option<Span>,
    pub select: Expr,
}

#[derive(Debug)]
pub struct QueryInput {
    pub item: Name,
    pub stream: Expr,
    pub window: Option<Window>,
}

/// With neither `within` nor `retain` it is `retain all`.
#[derive(Debug, Default)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub within: Option<Expr>,
    pub retain: Option<Expr>,
    pub every: Option<Expr>,
    pub unique: Option<Expr>,
    pub span: Span,
}

impl Expr {
    pub fn is_listener(&self) -> bool {
        matches!(*self.kind, ExprKind::Listen(..) | ExprKind::Follow(..))
    }
}

impl Window {
    pub fn retains_all(&self) -> bool {
        self.within.is_none() && self.retain.is_none()
    }
}
