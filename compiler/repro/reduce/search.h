// What the reducer's passes work with.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "compiler/repro/reduce/reduce.h"
#include "compiler/repro/source_edits.h"

namespace tk::repro {

/// Edits a copy of the best draft. It may throw Error, or leave an invalid repro; then it is not tried.
using Change = std::function<void(Draft& draft)>;
using Changes = std::vector<Change>;

class Search {
 public:
  Search(Draft start, const Reduction& reduction);

  const Draft& best() const { return best_; }
  /// Whether the change gives a smaller repro that still fails, which is then the best.
  bool attempt(std::string_view what, const Change& change);
  /// Tries each change in turn. The list is made anew after one is accepted, and goes on from the same position.
  void attemptEach(std::string_view what, const std::function<Changes(const Draft&)>& list);
  bool overruns() const { return reduction_.overruns; }
  int accepted() const { return accepted_; }

  /// Whether the failure survives without dead code, so that every change may take that along.
  bool dropsDeadCode = false;

 private:
  /// Compared from the front. Since it falls with every accepted change, the search ends.
  using Cost = std::array<int64_t, 9>;
  static Cost costOf(const Repro& repro);

  Draft best_;
  Cost cost_;
  const Reduction& reduction_;
  std::set<size_t> tried_;  ///< Hashes of the candidates.
  int accepted_ = 0;
};

/// Changes one file, keeping its origins and the lines that launches name in step.
void editFile(Draft& draft, size_t file, const EditableSource& source, Edits edits);

/// Visits every statement, each before those within it.
void forEachStatement(ast::Block block, const std::function<void(const ast::Stmt&)>& visit);

// ---- The passes, by file

// statements.cpp
void dropUnreachable(Search& search);
void dropStatements(Search& search);
void unwrapBlocks(Search& search);
/// Removes from jit functions the statements that nothing with an effect depends on.
void dropDeadCode(Draft& draft, size_t file);

// expressions.cpp
void joinLines(Search& search);
void simplifyExpressions(Search& search);
void inlineVariables(Search& search);
void dropParameters(Search& search);

// launches.cpp
void dropSteps(Search& search);
void shrinkLaunches(Search& search);

// data.cpp
void narrowChecks(Search& search);
void shrinkLengths(Search& search);
void shrinkBuffers(Search& search);
void simplifyData(Search& search);
void zeroData(Search& search);

}  // namespace tk::repro
