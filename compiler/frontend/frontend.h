// From a kernel's source and the facts about its arguments to tile IR.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/variable.h"
#include "compiler/ir/tile.h"
#include "compiler/support/diagnostic.h"
#include "compiler/support/triton_version.h"
#include "compiler/targets/target.h"

namespace tk::py {
class Evaluator;
class Function;
}  // namespace tk::py

namespace tk::frontend {

class EagerProgram;

/// Reads an imported file that is not yet among the sources. It gets "pkg/util.py" for an absolute import, to look for
/// in its search folders, and a path that starts with the importing file's folder for a relative one.
using FileLoader = std::function<std::optional<SourceFile>(const std::string& path)>;

/// What is known of one argument when compiling.
struct Argument {
  enum class Kind : uint8_t {
    Scalar,
    Pointer,
    Constant,  ///< A constexpr, or None.
    Tuple,
    Descriptor,  ///< A tensor descriptor made on the host. `descriptor()` builds one.
  };

  Kind kind = Kind::Scalar;
  DType type = DType::I32;     ///< Of a scalar, or of what a pointer points at.
  bool divisibleBy16 = false;  ///< The integer, or the pointer's address.
  bool equalsOne = false;      ///< The integer is still a parameter, which the kernel never reads.
  /// A Constant, as a Python expression in the kernel's file, where `tl` is always imported: "128", "None", "'relu'",
  /// "tl.float16", "float('inf')", "helper". py::sourceText() writes it.
  std::string expression = {};
  /// Of a Tuple. A Descriptor has its base, a Tuple of I32 lengths and a Tuple of I64 strides in elements, and becomes
  /// parameters as a Tuple of those three does.
  std::vector<Argument> items = {};
  std::vector<std::string> fields = {};  ///< Of a named Tuple, whose class is called `expression`.
  tile::Shape blockShape = {};           ///< Of a Descriptor.
  bool padsWithNan = false;              ///< Of a Descriptor.
  bool roundsToTf32 = false;             ///< Of a Descriptor: a load rounds each element to the nearest TF32.
  bool isConst = false;                  ///< A Pointer through which the kernel may not write.
  /// In place of `expression` and `fields`, the index for Host::argumentObject of a Constant or a named Tuple's class.
  std::optional<uint32_t> hostObject = std::nullopt;
  std::optional<int32_t> swizzle = std::nullopt;  ///< Of Gluon's Descriptor: its layout's `swizzle_byte_width`.
  bool isFp4Padded = false;                       ///< And its `fp4_padded`.
  std::vector<int32_t> cgaLayout = {};            ///< And the lists of its `cga_layout`, end to end.

  static Argument constant(std::string text) { return {.kind = Kind::Constant, .expression = std::move(text)}; }
  static Argument descriptor(DType element, tile::Shape blockShape, bool padsWithNan = false);
};

struct NamedArgument {
  std::string name;
  Argument value;
};

struct KernelRequest {
  uint32_t file = 0;
  std::string name = {};
  uint32_t line = 0;  ///< Of the `def`, to choose among several of one name. 0 takes the last.
  /// In any order. A parameter that is left out takes its default.
  std::vector<NamedArgument> arguments = {};
  /// Constants for names outside the kernel that the file alone does not settle, such as an enclosing function's.
  std::vector<NamedArgument> captures = {};
  int32_t numWarps = 4;
  int32_t numCtas = 1;  ///< For Gluon's layouts.
  bool debug = false;   ///< Keep `assert` and `tl.device_assert`.
  bool strict = false;  ///< What Triton refuses is an error, not a remark.
  FileLoader loadFile = {};
  bool noteVariables = false;                             ///< Fill in Translation::variables.
  std::vector<Variable>* variablesBeforeError = nullptr;  ///< Gets those that were noted, if translating throws.
  /// Triton's `sanitize_overflow`: under `debug`, assert that sums, differences and products of integers fit.
  bool checksOverflow = true;
  std::string dotPrecision = {};  ///< The `input_precision` of a dot that names none. Empty is "tf32".
  TritonVersion triton = kLatestTriton;
  bool notesStops = false;        ///< Emit a Stop before each statement, for the debugger.
  bool skipsBody = false;         ///< Give a function that has only its parameters.
  EagerProgram* eager = nullptr;  ///< Runs each operation in place of keeping it.
  /// Told of an `assert` that may fail, whose message could show values only in an eager program. It may throw.
  std::function<void()> onAssert = {};
};

struct Translation {
  /// Its parameters are the Scalar and Pointer arguments in the kernel's own order, with tuples flattened. Items of a
  /// tuple are named "shape.0", "shape.1".
  tile::Function function;
  std::vector<Diagnostic> remarks;
  std::vector<Variable> variables = {};
};

/// Files that `loadFile` supplies are added to `sources`. Throws Error.
Translation translate(Sources& sources, const KernelRequest& request, const Target& target);
/// For a jit function that the evaluator's host supplies. The request's file, line, captures, loader and version are
/// not used.
Translation translate(py::Evaluator& ev, py::Function& kernel, const KernelRequest& request);

struct KernelParameter {
  std::string name;
  Loc loc;
  bool isConstexpr = false;
  bool specializeValue = true;                        ///< False under `do_not_specialize`: give neither fact.
  bool specializeAlignment = true;                    ///< False under that or `do_not_specialize_on_alignment`.
  std::optional<DType> annotatedType = std::nullopt;  ///< `n: tl.int64`
  std::string defaultText = {};                       ///< Empty without a default.
};

struct KernelInfo {
  std::string name;
  Loc loc;  ///< Of the `def`.
  std::vector<KernelParameter> parameters;
  bool isHelper = false;  ///< It returns a value, or another jit function of the file names it.
};

/// Every function of the file with a `jit` decorator, in source order. Evaluates nothing; throws for bad syntax.
std::vector<KernelInfo> listKernels(const Sources& sources, uint32_t file);

/// Reads `--sig`: "*fp16:16, i32:16, i32:1, fp32, None, (i32, i64)". `:16` is divisible by 16 and `:1` equal to 1;
/// "*kfp16" is a const pointer and "tensordesc<fp16[64, 32]>" a descriptor. A number, None, True, False or a quoted
/// string is a constant. Throws an Input error.
std::vector<Argument> parseSignature(std::string_view text);

/// Names a signature's entries after the kernel's parameters that are neither constexpr nor among `defines` (from
/// `-D`), and adds the defines. Throws an Input error for a wrong count, an unknown define or a missing constexpr.
std::vector<NamedArgument> bindSignature(const KernelInfo& kernel, const std::vector<Argument>& signature,
                                         const std::vector<NamedArgument>& defines);

}  // namespace tk::frontend
