// The evaluator's view of the world outside the source files. The defaults describe an empty world.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/frontend/python/value.h"

namespace tk::py {

class Function;

class Host {
 public:
  virtual ~Host() = default;

  /// The module with this full dotted name ("torch", "torch.nn.functional", "triton.testing"), or Absent. Asked once a
  /// name, after the evaluator's own modules and before source files. The evaluator's own are math, operator,
  /// functools, itertools, collections, dataclasses, enum, typing, builtins, triton, triton.language and what lies
  /// under it, and the FlagGems stand-ins.
  virtual Value findModule(Evaluator& /*ev*/, std::string_view /*name*/) { return {}; }

  /// A last chance for an attribute of any value, such as `autotune` of the Module "triton", or `warmup` of a jit
  /// Function. Absent when the host has none either.
  virtual Value missingAttribute(Evaluator& /*ev*/, Value /*object*/, std::string_view /*name*/) { return {}; }

  /// A last chance for a name that nothing binds.
  virtual Value missingName(Evaluator& /*ev*/, std::string_view /*name*/) { return {}; }

  /// What frontend::Argument::hostObject stands for.
  virtual Value argumentObject(Evaluator& /*ev*/, uint32_t /*index*/) { return {}; }

  /// `kernel[grid]` on a jit function: something to call.
  virtual Value subscriptKernel(Evaluator& /*ev*/, Function& /*kernel*/, Value /*grid*/) { return {}; }

  /// May answer a call of a Python function in its place, say to skip a benchmark. Absent lets it run.
  virtual Value interceptCall(Evaluator& /*ev*/, Function& /*function*/, const Arguments& /*arguments*/) { return {}; }

  /// Which way an `if` on an Unknown goes. Without an answer, neither branch runs and what they assign is Unknown; if
  /// either could return, break or continue, the function ends there and gives the Unknown.
  virtual std::optional<bool> decide(Evaluator& /*ev*/, const ast::If& /*statement*/, Value /*unknown*/) {
    return std::nullopt;
  }

  /// A statement was not followed, or only in part: an `if`, loop or `assert` on an Unknown. Gives the Unknown for the
  /// names that it binds.
  virtual Value skipped(Evaluator& /*ev*/, const ast::Stmt& /*statement*/, Value unknown) { return unknown; }

  /// The same for the parts of an expression, such as the branches of `a if unknown else b`. Gives its value.
  virtual Value skippedParts(Evaluator& /*ev*/, const std::vector<const ast::Expr*>& /*parts*/, Value unknown) {
    return unknown;
  }

  /// A top-level statement ended in an error. Those after it still run. Gives the Unknown for the names that it binds.
  virtual Value failed(Evaluator& /*ev*/, const ast::Stmt& /*statement*/, Value unknown) { return unknown; }

  /// Nothing caught a SystemExit with this status. `failed` is called next.
  virtual void exits(Evaluator& /*ev*/, Value /*status*/) {}

  /// The result of calling an Unknown, which may have changed its arguments or launched kernels.
  virtual Value unknownCall(Evaluator& /*ev*/, Value callee, const Arguments& /*arguments*/) { return callee; }

  /// Whether the module is there for an import, though it is not followed.
  virtual bool isInstalled(std::string_view /*module*/) { return false; }

  /// An `import`, a `def` or an assignment with an annotation has run.
  virtual void executed(Evaluator& /*ev*/, const ast::Stmt& /*statement*/) {}

  /// `object.name` was evaluated to `value`. Gives what stands for it.
  virtual Value readAttribute(Evaluator& /*ev*/, Value /*object*/, std::string_view /*name*/, Value value) {
    return value;
  }

  /// An operator or a builtin, such as "+", "[]" or "len", was left out because one of its operands is an Unknown.
  virtual void leftOut(Evaluator& /*ev*/, std::string_view /*operation*/, const Values& /*operands*/) {}

  /// An expression gave an Unknown.
  virtual void gaveUnknown(Evaluator& /*ev*/, const ast::Expr& /*expression*/, Value /*unknown*/) {}

  /// Evaluation goes on in a way that may not be Python's, for the reason given.
  virtual void guesses(Evaluator& /*ev*/, const std::string& /*reason*/) {}

  /// Host code called `print`.
  virtual void print(Evaluator& /*ev*/, const Arguments& /*arguments*/) {}
};

}  // namespace tk::py
