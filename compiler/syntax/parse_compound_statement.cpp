// Blocks, and the statements that hold them.
#include <utility>

#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/syntax/grammar.h"
#include "compiler/syntax/parser.h"

namespace tk::ast {
namespace {

// Tells `with (a as b, c):` from `with (a, b) as c:`, `with (yield):` and the like.
bool atParenthesisedWithItems(const Cursor& in) {
  if (!in.at(Tok::LParen) || in.peek(1).kind == Tok::RParen) {
    return false;
  }
  int depth = 1;
  size_t ahead = 1;
  for (; depth > 0; ++ahead) {
    const Tok kind = in.peek(ahead).kind;
    const Tok before = in.peek(ahead - 1).kind;
    const bool starred = kind == Tok::Star && (before == Tok::LParen || before == Tok::Comma);
    if (kind == Tok::Invalid ||
        (depth == 1 && (starred || kind == Tok::For || kind == Tok::Yield || kind == Tok::Walrus))) {
      return false;
    }
    depth += (isOpener(kind) ? 1 : 0) - (isCloser(kind) ? 1 : 0);
  }
  return in.peek(ahead).kind == Tok::Colon;
}

class BlockParser {
 public:
  explicit BlockParser(Cursor& in) : in_(in) {}

  Block parseStatementsUntil(Tok end) {
    SeqBuilder<const Stmt*> statements(in_.arena());
    while (!in_.at(end)) {
      in_.startStatement();
      const uint32_t firstLine = in_.peek().line;
      if (Stmt* compound = parseCompound()) {
        compound->firstLine = firstLine;
        compound->lastLine = lastLine_;
        statements.push(compound);
      } else {
        parseLine(statements);
      }
    }
    return statements.items();
  }

 private:
  void parseLine(SeqBuilder<const Stmt*>& out) {
    parseSimpleStatements(in_, out);
    lastLine_ = out.items().back()->lastLine;
  }

  // Null where the statement is a simple one.
  Stmt* parseCompound() {
    const Token& first = in_.peek();
    switch (first.kind) {
      case Tok::If:
        return parseIf();
      case Tok::While:
        return parseWhile();
      case Tok::Try:
        return parseTry();
      case Tok::At:
      case Tok::Def:
      case Tok::Class:
        return parseDefinition();
      case Tok::For:
      case Tok::With:
      case Tok::Async:
        if (first.kind == Tok::Async && in_.peek(1).kind != Tok::For && in_.peek(1).kind != Tok::With) {
          return parseDefinition();
        }
        in_.accept(Tok::Async);
        return in_.take().kind == Tok::For ? parseFor(first) : parseWith(first);
      case Tok::Indent:
        in_.reject(in_.locOf(first), "this line is indented, but no block starts here");
      case Tok::Elif:
      case Tok::Else:
      case Tok::Except:
      case Tok::Finally:
        in_.reject(in_.locOf(first), concat('\'', spelling(first.kind), "' continues no statement"),
                   "check that it is indented like the statement it belongs to");
      default:
        return in_.atWord("match") && in_.lineEndsWithColon() ? parseMatch() : nullptr;
    }
  }

  // ---- Blocks ----

  void expectIndent(const Token& header) {
    if (!in_.accept(Tok::Indent)) {
      in_.reject(in_.locOf(in_.at(Tok::End) || in_.at(Tok::Dedent) ? header : in_.peek()),
                 concat("expected an indented block after '", in_.textOf(header), "' on line ", header.line));
    }
  }

  // From the colon through the end of the block.
  Block parseBody(const Token& header) {
    const Cursor::Nesting nesting(in_);
    in_.expect(Tok::Colon);
    if (++depth_ > limits::kTreeHeight) {
      fail(DiagnosticKind::Limit, in_.locOf(header),
           concat("more than ", limits::kTreeHeight, " branches are chained or nested"));
    }
    Block body;
    if (in_.accept(Tok::Newline)) {
      expectIndent(header);
      body = parseStatementsUntil(Tok::Dedent);
      in_.take();
    } else {
      SeqBuilder<const Stmt*> statements(in_.arena());
      parseLine(statements);
      body = statements.items();
    }
    --depth_;
    return body;
  }

  // The body of a statement whose header ends here.
  Block parseMainBody(Stmt* node, const Token& first) {
    in_.place(node, first);
    return parseBody(first);
  }

  Block parseLoopBody(Stmt* node, const Token& first) {
    const bool outer = std::exchange(in_.scope().inLoop, true);
    const Block body = parseMainBody(node, first);
    in_.scope().inLoop = outer;
    return body;
  }

  Block parseOptionalClause(Tok keyword) { return in_.at(keyword) ? parseBody(in_.take()) : Block(); }

  // ---- Control flow ----

  If* parseBranch() {
    const Token& keyword = in_.take();
    auto* node = in_.make<If>();
    node->firstLine = keyword.line;
    node->condition = parseNamed(in_);
    node->body = parseMainBody(node, keyword);
    return node;
  }

  // A loop rather than recursion, since generated code chains many an `elif`.
  Stmt* parseIf() {
    const int outerDepth = depth_;
    SeqBuilder<If*> branches(in_.arena());
    branches.push(parseBranch());
    while (in_.at(Tok::Elif)) {
      ++depth_;
      If* branch = parseBranch();
      SeqBuilder<const Stmt*> alone(in_.arena());
      alone.push(branch);
      branches.items().back()->orElse = alone.items();
      branches.push(branch);
    }
    branches.items().back()->orElse = parseOptionalClause(Tok::Else);
    for (If* branch : branches.items()) {
      branch->lastLine = lastLine_;
    }
    depth_ = outerDepth;
    return branches.items().front();
  }

  Stmt* parseWhile() {
    const Token& first = in_.take();
    auto* node = in_.make<While>();
    node->condition = parseNamed(in_);
    node->body = parseLoopBody(node, first);
    node->orElse = parseOptionalClause(Tok::Else);
    return node;
  }

  Stmt* parseFor(const Token& first) {
    auto* node = in_.make<For>();
    node->isAsync = first.kind == Tok::Async;
    node->target = parseCommaList(in_, parseTarget);
    in_.expect(Tok::In);
    checkTarget(in_, *node->target);
    node->iterable = parseCommaList(in_, parseStarOrSingle);
    node->body = parseLoopBody(node, first);
    node->orElse = parseOptionalClause(Tok::Else);
    return node;
  }

  Stmt* parseWith(const Token& first) {
    const bool parenthesised = atParenthesisedWithItems(in_) && in_.accept(Tok::LParen);
    SeqBuilder<WithItem> items(in_.arena());
    do {
      WithItem item = {.context = parseSingle(in_)};
      if (in_.accept(Tok::As)) {
        item.target = parseTarget(in_);
        checkTarget(in_, *item.target);
      }
      items.push(item);
    } while (in_.accept(Tok::Comma) && !in_.at(Tok::RParen));
    if (parenthesised) {
      in_.expectCloser(Tok::RParen);
    }
    auto* node = in_.make<With>();
    node->isAsync = first.kind == Tok::Async;
    node->items = items.items();
    node->body = parseMainBody(node, first);
    return node;
  }

  Handler parseHandler(bool isStar) {
    const Token& keyword = in_.take();
    if (in_.accept(Tok::Star) != isStar) {
      in_.reject(in_.locOf(keyword), "one 'try' cannot have both 'except' and 'except*'");
    }
    Handler handler;
    if (isStar || !in_.at(Tok::Colon)) {
      handler.type = parseSingle(in_);
      if (in_.at(Tok::Comma)) {
        in_.reject(handler.type->loc, "several exception types need parentheses");
      }
      handler.name = in_.accept(Tok::As) ? in_.expectName("a name after 'as'") : Identifier();
    }
    handler.loc = in_.locFrom(keyword);
    handler.body = parseBody(keyword);
    return handler;
  }

  Stmt* parseTry() {
    auto* node = in_.make<Try>();
    node->body = parseMainBody(node, in_.take());
    if (!in_.at(Tok::Except) && !in_.at(Tok::Finally)) {
      in_.rejectExpecting("'except' or 'finally'");
    }
    node->isStar = in_.at(Tok::Except) && in_.peek(1).kind == Tok::Star;
    SeqBuilder<Handler> handlers(in_.arena());
    while (in_.at(Tok::Except)) {
      if (!handlers.empty() && handlers.items().back().type == nullptr) {
        in_.reject(handlers.items().back().loc, "an 'except' without a type must come last");
      }
      handlers.push(parseHandler(node->isStar));
    }
    node->handlers = handlers.items();
    node->orElse = parseOptionalClause(Tok::Else);
    node->finalBody = parseOptionalClause(Tok::Finally);
    return node;
  }

  Stmt* parseMatch() {
    const Token& first = in_.take();
    auto* node = in_.make<Match>();
    node->subject = parseCommaList(in_, parseStarOrNamed);
    in_.place(node, first);
    in_.expect(Tok::Colon);
    in_.expect(Tok::Newline);
    expectIndent(first);
    SeqBuilder<MatchCase> cases(in_.arena());
    do {
      if (!in_.atWord("case")) {
        in_.rejectExpecting("'case'");
      }
      const Token& keyword = in_.take();
      MatchCase matchCase;
      matchCase.pattern = parseCasePattern(in_);
      matchCase.guard = in_.accept(Tok::If) ? parseNamed(in_) : nullptr;
      matchCase.body = parseBody(keyword);
      cases.push(matchCase);
    } while (!in_.accept(Tok::Dedent));
    node->cases = cases.items();
    return node;
  }

  // ---- Definitions ----

  Stmt* parseDefinition() {
    SeqBuilder<const Expr*> decorators(in_.arena());
    while (in_.accept(Tok::At)) {
      decorators.push(parseNamed(in_));
      in_.expect(Tok::Newline);
    }
    return in_.at(Tok::Class) ? parseClass(decorators.items()) : parseFunction(decorators.items());
  }

  Stmt* parseFunction(Exprs decorators) {
    const Token& first = in_.peek();
    auto* node = in_.make<FunctionDef>();
    node->decorators = decorators;
    node->isAsync = in_.accept(Tok::Async);
    in_.expect(Tok::Def);
    node->name = in_.expectName("the function's name");
    node->typeParameters = parseTypeParameters(in_);
    in_.expect(Tok::LParen);
    node->parameters = parseParameters(in_, Tok::RParen);
    in_.expect(Tok::RParen);
    node->returns = in_.accept(Tok::Arrow) ? parseSingle(in_) : nullptr;
    const Scope outer = std::exchange(in_.scope(), {.inFunction = true});
    node->body = parseMainBody(node, first);
    node->isGenerator = std::exchange(in_.scope(), outer).hasYield;
    return node;
  }

  Stmt* parseClass(Exprs decorators) {
    const Token& first = in_.take();
    auto* node = in_.make<ClassDef>();
    node->decorators = decorators;
    node->name = in_.expectName("the class's name");
    node->typeParameters = parseTypeParameters(in_);
    node->bases = in_.accept(Tok::LParen) ? parseArguments(in_) : Seq<Argument>();
    const Scope outer = std::exchange(in_.scope(), {});
    node->body = parseMainBody(node, first);
    in_.scope() = outer;
    return node;
  }

  Cursor& in_;
  uint32_t lastLine_ = 0;  // Of the simple statement parsed last.
  int depth_ = 0;          // In the tree, where each `elif` counts.
};

}  // namespace

Block parseTopLevel(Cursor& in) { return BlockParser(in).parseStatementsUntil(Tok::End); }

}  // namespace tk::ast
