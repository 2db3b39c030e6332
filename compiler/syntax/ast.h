// The syntax tree of Python 3.12. It has the shape of Python's own `ast` module, except where a comment says otherwise.
//
//   switch (expr.kind) {
//     case ExprKind::Binary: return add(expr.as<Binary>().left, ...);
//   }
//   if (const auto* name = expr.tryAs<Name>()) { ... }
//
// Nodes, lists and strings all belong to the arena of their tree (see parser.h). A pointer is never null unless it is
// marked optional, and an absent name is empty. Parentheses leave no node.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "compiler/support/diagnostic.h"

namespace tk::ast {

template <typename T>
using Seq = std::span<const T>;

template <typename KindEnum>
struct Node {
  KindEnum kind{};
  /// Starts at the node's first token and runs to its last, which may lie on a later line.
  Loc loc;
  /// Of the first token in the parsed text, so `text.substr(offset, loc.length)` is the node's source.
  uint32_t offset = 0;

  template <typename T>
  bool is() const {
    return kind == T::kKind;
  }
  template <typename T>
  const T* tryAs() const {
    return is<T>() ? static_cast<const T*>(this) : nullptr;
  }
  template <typename T>
  const T& as() const {
    ensure(is<T>(), "a syntax node has the kind that its reader expects");
    return static_cast<const T&>(*this);
  }
};

/// Ties a node's type to its kind.
template <typename Base, auto Kind>
struct Of : Base {
  static constexpr auto kKind = Kind;
};

// ---- Operators ----

enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };
enum class BinaryOp : uint8_t { Add, Sub, Mul, MatMul, Div, FloorDiv, Mod, Pow, Shl, Shr, BitAnd, BitOr, BitXor };
enum class LogicalOp : uint8_t { And, Or };
enum class CompareOp : uint8_t { Eq, Ne, Lt, Le, Gt, Ge, Is, IsNot, In, NotIn };

/// As written in Python: "//", "not in".
std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);
std::string_view spelling(CompareOp op);

// ---- Expressions ----

enum class ExprKind : uint8_t {
  Name,
  None,
  Ellipsis,
  Bool,
  Int,
  Float,
  Imaginary,
  String,
  Bytes,
  FString,
  Formatted,
  Tuple,
  List,
  Set,
  Dict,
  Comprehension,
  Unary,
  Binary,
  Logical,
  Compare,
  Conditional,
  Walrus,
  Lambda,
  Attribute,
  Subscript,
  Slice,
  Call,
  Starred,
  Await,
  Yield,
};

struct Expr : Node<ExprKind> {
  uint16_t height = 1;  ///< Of the tree under this node; at most limits::kTreeHeight.
};
using Exprs = Seq<const Expr*>;

/// A name that is not an expression: a parameter, an attribute, a keyword argument.
struct Identifier {
  std::string_view text;
  Loc loc;
};

struct Name : Of<Expr, ExprKind::Name> {
  std::string_view id;
};
struct None : Of<Expr, ExprKind::None> {};
struct Ellipsis : Of<Expr, ExprKind::Ellipsis> {};
struct Bool : Of<Expr, ExprKind::Bool> {
  bool value = false;
};
/// Never negative: `-1` is a Unary.
struct Int : Of<Expr, ExprKind::Int> {
  uint64_t value = 0;
  bool tooLarge = false;  ///< 2**64 or more. `value` is then 0, and only `text` holds the number.
  std::string_view text;  ///< As written, with any prefix and underscores.
};
struct Float : Of<Expr, ExprKind::Float> {
  double value = 0;
};
struct Imaginary : Of<Expr, ExprKind::Imaginary> {
  double value = 0;
};
/// Escapes are decoded and adjacent literals joined.
struct String : Of<Expr, ExprKind::String> {
  std::string_view value;  ///< UTF-8.
  /// Holds a `\N{name}` escape, which is left as written: the names of Unicode characters are not built in.
  bool hasNamedEscape = false;
};
struct Bytes : Of<Expr, ExprKind::Bytes> {
  std::string_view value;
};
/// `f"{x=}"` arrives already expanded, as `f"x={x!r}"`.
struct FString : Of<Expr, ExprKind::FString> {
  Exprs parts;  ///< Each a String or a Formatted.
};
/// `{value!conversion:spec}`, only inside an FString.
struct Formatted : Of<Expr, ExprKind::Formatted> {
  const Expr* value = nullptr;
  char conversion = 0;            ///< 's', 'r', 'a' or 0.
  const FString* spec = nullptr;  ///< Optional.
};

struct Tuple : Of<Expr, ExprKind::Tuple> {
  Exprs items;  ///< May hold Starred, as may a List's and a Set's.
};
struct List : Of<Expr, ExprKind::List> {
  Exprs items;
};
struct Set : Of<Expr, ExprKind::Set> {
  Exprs items;
};
struct DictItem {
  const Expr* key = nullptr;  ///< Null for `**value`.
  const Expr* value = nullptr;
};
struct Dict : Of<Expr, ExprKind::Dict> {
  Seq<DictItem> items;
};

/// `for target in iterable if condition ...`
struct ForClause {
  const Expr* target = nullptr;
  const Expr* iterable = nullptr;
  Exprs conditions;
  bool isAsync = false;
};
/// All four of Python's comprehensions.
struct Comprehension : Of<Expr, ExprKind::Comprehension> {
  enum class Form : uint8_t { List, Set, Dict, Generator };
  Form form = Form::List;
  const Expr* key = nullptr;  ///< Only for a Dict.
  const Expr* element = nullptr;
  Seq<ForClause> clauses;  ///< Outermost first.
};

struct Unary : Of<Expr, ExprKind::Unary> {
  UnaryOp op{};
  const Expr* operand = nullptr;
};
struct Binary : Of<Expr, ExprKind::Binary> {
  BinaryOp op{};
  const Expr* left = nullptr;
  const Expr* right = nullptr;
};
/// `a and b and c`
struct Logical : Of<Expr, ExprKind::Logical> {
  LogicalOp op{};
  Exprs operands;  ///< Two or more.
};
struct Comparison {
  CompareOp op{};
  const Expr* right = nullptr;
};
/// `left < a <= b`
struct Compare : Of<Expr, ExprKind::Compare> {
  const Expr* left = nullptr;
  Seq<Comparison> comparisons;  ///< One or more.
};
/// `then if condition else otherwise`
struct Conditional : Of<Expr, ExprKind::Conditional> {
  const Expr* condition = nullptr;
  const Expr* then = nullptr;
  const Expr* otherwise = nullptr;
};
/// `target := value`
struct Walrus : Of<Expr, ExprKind::Walrus> {
  const Name* target = nullptr;
  const Expr* value = nullptr;
};

/// A function's parameters are one list, in source order. `/` and a bare `*` show only in the kinds.
struct Parameter {
  enum class Kind : uint8_t { PositionalOnly, Normal, VarPositional, KeywordOnly, VarKeyword };
  Kind kind = Kind::Normal;
  Identifier name;
  const Expr* annotation = nullptr;    ///< Optional.
  const Expr* defaultValue = nullptr;  ///< Optional.
};
struct Lambda : Of<Expr, ExprKind::Lambda> {
  Seq<Parameter> parameters;
  const Expr* body = nullptr;
};

struct Attribute : Of<Expr, ExprKind::Attribute> {
  const Expr* object = nullptr;
  Identifier name;
};
struct Subscript : Of<Expr, ExprKind::Subscript> {
  const Expr* object = nullptr;
  const Expr* index = nullptr;  ///< `x[:, None]` has a Tuple of a Slice and a None.
};
/// All three parts are optional.
struct Slice : Of<Expr, ExprKind::Slice> {
  const Expr* start = nullptr;
  const Expr* stop = nullptr;
  const Expr* step = nullptr;
};
/// A call's arguments are one list, in source order.
struct Argument {
  enum class Kind : uint8_t { Positional, Star, Keyword, DoubleStar };
  Kind kind = Kind::Positional;
  Identifier name;              ///< Only for a Keyword.
  const Expr* value = nullptr;  ///< Without its stars.
};
struct Call : Of<Expr, ExprKind::Call> {
  const Expr* callee = nullptr;
  Seq<Argument> arguments;
};
struct Starred : Of<Expr, ExprKind::Starred> {
  const Expr* value = nullptr;
};
struct Await : Of<Expr, ExprKind::Await> {
  const Expr* value = nullptr;
};
struct Yield : Of<Expr, ExprKind::Yield> {
  const Expr* value = nullptr;  ///< Optional.
  bool isFrom = false;
};

// ---- Patterns of `match` ----

enum class PatternKind : uint8_t { Value, Sequence, Star, Mapping, Class, As, Or };

struct Pattern : Node<PatternKind> {};
using Patterns = Seq<const Pattern*>;

/// A literal or a dotted name. None, True and False compare by identity, and the rest by equality.
struct ValuePattern : Of<Pattern, PatternKind::Value> {
  const Expr* value = nullptr;
};
struct SequencePattern : Of<Pattern, PatternKind::Sequence> {
  Patterns items;
};
/// `*name` in a sequence; `*_` has no name.
struct StarPattern : Of<Pattern, PatternKind::Star> {
  Identifier name;
};
struct MappingPatternItem {
  const Expr* key = nullptr;
  const Pattern* pattern = nullptr;
};
struct MappingPattern : Of<Pattern, PatternKind::Mapping> {
  Seq<MappingPatternItem> items;
  Identifier rest;  ///< Optional: `**rest`.
};
struct ClassPatternItem {
  Identifier keyword;  ///< Optional.
  const Pattern* pattern = nullptr;
};
struct ClassPattern : Of<Pattern, PatternKind::Class> {
  const Expr* type = nullptr;
  Seq<ClassPatternItem> items;
};
/// `pattern as name`. A capture has no pattern, and `_` has no name either.
struct AsPattern : Of<Pattern, PatternKind::As> {
  const Pattern* pattern = nullptr;
  Identifier name;
};
struct OrPattern : Of<Pattern, PatternKind::Or> {
  Patterns alternatives;
};

// ---- Statements ----

enum class StmtKind : uint8_t {
  Expression,
  Assign,
  AugAssign,
  AnnAssign,
  Delete,
  TypeAlias,
  Pass,
  Break,
  Continue,
  Return,
  Raise,
  Assert,
  Import,
  ImportFrom,
  Global,
  Nonlocal,
  If,
  While,
  For,
  With,
  Try,
  Match,
  FunctionDef,
  ClassDef,
};

/// The `loc` of a compound statement covers its header: `for i in range(n)`, or `def f(x)` without the decorators.
struct Stmt : Node<StmtKind> {
  uint32_t firstLine = 0;  ///< With the decorators.
  uint32_t lastLine = 0;   ///< Inclusive, and with the body.
};
using Block = Seq<const Stmt*>;

struct ExpressionStmt : Of<Stmt, StmtKind::Expression> {
  const Expr* value = nullptr;
};
/// `a = b = value`. Here and elsewhere a target is a Name, Attribute or Subscript, or a Tuple or List of targets, of
/// which one may be Starred.
struct Assign : Of<Stmt, StmtKind::Assign> {
  Exprs targets;
  const Expr* value = nullptr;
};
struct AugAssign : Of<Stmt, StmtKind::AugAssign> {
  BinaryOp op{};
  const Expr* target = nullptr;  ///< A Name, Attribute or Subscript.
  const Expr* value = nullptr;
};
struct AnnAssign : Of<Stmt, StmtKind::AnnAssign> {
  const Expr* target = nullptr;  ///< A Name, Attribute or Subscript.
  const Expr* annotation = nullptr;
  const Expr* value = nullptr;  ///< Optional.
};
struct Delete : Of<Stmt, StmtKind::Delete> {
  Exprs targets;
};
struct TypeParameter {
  enum class Kind : uint8_t { Type, Star, DoubleStar };
  Kind kind = Kind::Type;
  Identifier name;
  const Expr* bound = nullptr;  ///< Optional.
};
struct TypeAlias : Of<Stmt, StmtKind::TypeAlias> {
  Identifier name;
  Seq<TypeParameter> typeParameters;
  const Expr* value = nullptr;
};

struct Pass : Of<Stmt, StmtKind::Pass> {};
/// Break and Continue occur only inside a loop of the same function, and Return only inside a function.
struct Break : Of<Stmt, StmtKind::Break> {};
struct Continue : Of<Stmt, StmtKind::Continue> {};
struct Return : Of<Stmt, StmtKind::Return> {
  const Expr* value = nullptr;  ///< Optional.
};
struct Raise : Of<Stmt, StmtKind::Raise> {
  const Expr* exception = nullptr;  ///< Optional.
  const Expr* cause = nullptr;      ///< Optional.
};
struct Assert : Of<Stmt, StmtKind::Assert> {
  const Expr* condition = nullptr;
  const Expr* message = nullptr;  ///< Optional.
};

struct Alias {
  Identifier name;    ///< Dotted in an Import ("triton.language"); "*" in `from m import *`.
  Identifier asName;  ///< Optional.
};
struct Import : Of<Stmt, StmtKind::Import> {
  Seq<Alias> names;
};
struct ImportFrom : Of<Stmt, StmtKind::ImportFrom> {
  uint32_t level = 0;  ///< The number of leading dots.
  Identifier module;   ///< Dotted; empty in `from . import x`.
  Seq<Alias> names;
};
struct Global : Of<Stmt, StmtKind::Global> {
  Seq<Identifier> names;
};
struct Nonlocal : Of<Stmt, StmtKind::Nonlocal> {
  Seq<Identifier> names;
};

/// An `elif` is an If that is alone in `orElse`.
struct If : Of<Stmt, StmtKind::If> {
  const Expr* condition = nullptr;
  Block body;
  Block orElse;
};
struct While : Of<Stmt, StmtKind::While> {
  const Expr* condition = nullptr;
  Block body;
  Block orElse;
};
struct For : Of<Stmt, StmtKind::For> {
  const Expr* target = nullptr;
  const Expr* iterable = nullptr;
  Block body;
  Block orElse;
  bool isAsync = false;
};
struct WithItem {
  const Expr* context = nullptr;
  const Expr* target = nullptr;  ///< Optional.
};
struct With : Of<Stmt, StmtKind::With> {
  Seq<WithItem> items;
  Block body;
  bool isAsync = false;
};
struct Handler {
  Loc loc;
  const Expr* type = nullptr;  ///< Optional.
  Identifier name;             ///< Optional.
  Block body;
};
struct Try : Of<Stmt, StmtKind::Try> {
  Block body;
  Seq<Handler> handlers;
  Block orElse;
  Block finalBody;
  bool isStar = false;  ///< `except*`
};
struct MatchCase {
  const Pattern* pattern = nullptr;
  const Expr* guard = nullptr;  ///< Optional.
  Block body;
};
struct Match : Of<Stmt, StmtKind::Match> {
  const Expr* subject = nullptr;
  Seq<MatchCase> cases;
};
struct FunctionDef : Of<Stmt, StmtKind::FunctionDef> {
  Exprs decorators;  ///< Outermost first, as written.
  Identifier name;
  Seq<TypeParameter> typeParameters;
  Seq<Parameter> parameters;
  const Expr* returns = nullptr;  ///< Optional.
  Block body;
  bool isAsync = false;
  bool isGenerator = false;  ///< Its own body holds a `yield`.
};
struct ClassDef : Of<Stmt, StmtKind::ClassDef> {
  Exprs decorators;
  Identifier name;
  Seq<TypeParameter> typeParameters;
  Seq<Argument> bases;
  Block body;
};

/// What to call the construct in a message: "a lambda", "a 'try' statement".
std::string_view describe(ExprKind kind);
std::string_view describe(StmtKind kind);

}  // namespace tk::ast
