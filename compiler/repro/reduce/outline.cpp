#include "compiler/repro/reduce/outline.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/frontend/python/syntax_queries.h"

namespace tk::repro {
namespace {

std::vector<ast::Block> blocksOf(const ast::Stmt& statement) {
  if (statement.is<ast::FunctionDef>() || statement.is<ast::ClassDef>()) {
    return {statement.is<ast::ClassDef>() ? statement.as<ast::ClassDef>().body : statement.as<ast::FunctionDef>().body};
  }
  std::vector<ast::Block> blocks;
  py::forEachBlock(statement, [&](ast::Block block) { blocks.push_back(block); });
  return blocks;
}

bool isJit(const ast::Stmt& statement) {
  const auto* function = statement.tryAs<ast::FunctionDef>();
  return function != nullptr &&
         std::any_of(function->decorators.begin(), function->decorators.end(),
                     [](const ast::Expr* decorator) { return py::lastName(decorator) == "jit"; });
}

void findNames(Outline::Node& node) {
  const ast::Stmt& statement = *node.statement;
  bool isAtomic = false;
  py::forEachExpression(py::ownExpressions(statement), [&](const ast::Expr& part) {
    if (const auto* name = part.tryAs<ast::Name>()) {
      node.reads.insert(name->id);
    }
    isAtomic = isAtomic || py::lastName(&part).starts_with("atomic_");
  });
  const bool isSimple = blocksOf(statement).empty();
  if (const auto* loop = statement.tryAs<ast::For>(); loop != nullptr && loop->target->is<ast::Name>()) {
    node.binds.insert(loop->target->as<ast::Name>().id);
  } else if (isSimple) {
    const std::vector<std::string_view> bound = py::boundNames(statement);
    node.binds.insert(bound.begin(), bound.end());
  }
  const bool isText =
      statement.is<ast::ExpressionStmt>() && statement.as<ast::ExpressionStmt>().value->is<ast::String>();
  const bool isControl = statement.is<ast::If>() || statement.is<ast::For>() || statement.is<ast::While>();
  node.hasEffect = isAtomic || (node.binds.empty() && !isControl && !isText && !statement.is<ast::Pass>());
}

}  // namespace

Outline::Outline(std::string_view text) : source(text) { add(source.body(), kNone); }

void Outline::add(ast::Block block, size_t parent) {
  for (const ast::Stmt* statement : block) {
    const size_t index = nodes.size();
    Node node = {statement, parent};
    if (parent != kNone) {
      node.function = nodes[parent].statement->is<ast::FunctionDef>() ? parent : nodes[parent].function;
      node.inKernel = nodes[parent].inKernel || isJit(*nodes[parent].statement);
    }
    findNames(node);
    nodes.push_back(std::move(node));
    for (const ast::Block inner : blocksOf(*statement)) {
      add(inner, index);
    }
    nodes[index].end = nodes.size();
  }
}

void Outline::addDependents(Removal& removal) const {
  std::map<std::pair<size_t, std::string_view>, bool> isBound;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const auto isLost = [&](std::string_view name) {
      const auto found = isBound.find({node.function, name});
      return found != isBound.end() && !found->second;
    };
    removal[i] = removal[i] || (node.parent != kNone && removal[node.parent]) ||
                 std::any_of(node.reads.begin(), node.reads.end(), isLost);
    for (const std::string_view name : node.binds) {
      isBound[{node.function, name}] |= !removal[i];
    }
    if (const auto* function = node.statement->tryAs<ast::FunctionDef>()) {
      for (const ast::Parameter& parameter : function->parameters) {
        isBound[{i, parameter.name.text}] = true;
      }
    }
  }
}

Outline::Removal Outline::deadCode() const {
  std::map<std::pair<size_t, std::string_view>, std::vector<size_t>> binders;
  std::vector<size_t> pending;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : nodes[i].binds) {
      binders[{nodes[i].function, name}].push_back(i);
    }
    if (!nodes[i].inKernel || nodes[i].hasEffect) {
      pending.push_back(i);
    }
  }
  Removal dead(nodes.size(), true);
  while (!pending.empty()) {
    const size_t index = pending.back();
    pending.pop_back();
    if (index == kNone || !dead[index]) {
      continue;
    }
    dead[index] = false;
    pending.push_back(nodes[index].parent);
    for (const std::string_view name : nodes[index].reads) {
      const std::vector<size_t> needed = std::exchange(binders[{nodes[index].function, name}], {});
      pending.insert(pending.end(), needed.begin(), needed.end());
    }
  }
  return dead;
}

Edits Outline::edits(const Removal& removal) const {
  std::set<const ast::Stmt*> gone;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (removal[i]) {
      gone.insert(nodes[i].statement);
    }
  }
  Edits edits;
  removeFrom(source.body(), gone, false, edits);
  return edits;
}

void Outline::removeFrom(ast::Block block, const std::set<const ast::Stmt*>& gone, bool needsStatement,
                         Edits& edits) const {
  const auto isEmptied = [&](ast::Block some) {
    return !some.empty() && std::all_of(some.begin(), some.end(), [&](const ast::Stmt* s) { return gone.contains(s); });
  };
  if (needsStatement && isEmptied(block)) {
    const size_t start = block.front()->offset;
    const bool isDecorated = block.front()->firstLine != block.front()->loc.line;
    const uint32_t first = block.front()->firstLine;
    edits.push_back({isDecorated ? source.startOf(first) + source.indentOf(first) : start,
                     source.startOf(block.back()->lastLine + 1), "pass\n"});
    return;
  }
  for (const ast::Stmt* statement : block) {
    if (gone.contains(statement)) {
      edits.push_back(source.replaceLines(statement->firstLine, statement->lastLine));
      continue;
    }
    const std::vector<ast::Block> blocks = blocksOf(*statement);
    for (size_t i = 0; i < blocks.size(); ++i) {
      if (i == 1 && statement->is<ast::If>() && isEmptied(blocks[i])) {
        edits.push_back(source.replaceLines(blocks[0].back()->lastLine + 1, statement->lastLine));
      } else {
        removeFrom(blocks[i], gone, true, edits);
      }
    }
  }
}

}  // namespace tk::repro
