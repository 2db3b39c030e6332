// A repro: source files, buffers, and the launches, writes and checks that happen to them. See docs/repro-format.md.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/support/diagnostic.h"
#include "compiler/support/json.h"
#include "compiler/support/triton_version.h"
#include "compiler/tensors/recipe.h"

namespace tk::repro {

inline constexpr int64_t kFormatVersion = 1;

/// An address stored in memory: the 8 bytes at `at` become the address of `buffer` plus `offset` bytes.
struct Relocation {
  int64_t at = 0;
  uint32_t buffer = 0;
  int64_t offset = 0;
};

struct Buffer {
  std::string name;  ///< Unique, and safe as a file name: letters, digits, '_', '-' and '.'.
  int64_t bytes = 0;
  std::optional<RecipeId> data = {};  ///< Fills the buffer from its start. What it leaves is zero.
  std::vector<Relocation> relocations = {};
};

/// A tensor: a window, counted in elements of `dtype`, on a buffer.
struct View {
  uint32_t buffer = 0;
  DType dtype = DType::F32;
  Window window = {};

  bool operator==(const View&) const = default;
};

/// A Python value as it was passed. The kernel's parameter list decides what is constexpr, and Triton's rules give the
/// rest their types.
struct Argument {
  enum class Kind : uint8_t {
    None,
    Bool,        ///< `bits`
    Int,         ///< `bits`, read as `dtype`: I64, or U64 for what I64 cannot hold.
    Float,       ///< `bits` of a double.
    String,      ///< `text`
    DType,       ///< `dtype`
    Expression,  ///< Any other constant, such as a function: `text` is Python, read in the kernel's file.
    Tuple,       ///< `items`, which have names in a named tuple; `text` may then be the name of its class.
    Constexpr,   ///< `items[0]`, wrapped in tl.constexpr.
    Scalar,      ///< `bits` of exactly `dtype`.
    Tensor,      ///< `view`
    Descriptor,  ///< `view`, `block`, and the padding in `text`: "zero" or "nan".
    Unknown,     ///< Only its type is known, in `text`, as a signature spells it: "*fp16:16".
  };

  std::string name = {};
  Kind kind = Kind::None;
  DType dtype = DType::I64;
  Bits bits = 0;
  std::string text = {};
  View view = {};
  Shape block = {};
  std::vector<Argument> items = {};
  bool isAddress = false;                         ///< Of a Tensor: its `data_ptr()` is passed, as an integer.
  bool roundsToTf32 = false;                      ///< Of a Descriptor's loads.
  std::optional<int32_t> swizzle = std::nullopt;  ///< Of Gluon's Descriptor: its layout's `swizzle_byte_width`.
  bool isFp4Padded = false;                       ///< And its `fp4_padded`.
  Shape cgaLayout = {};                           ///< And the lists of its `cga_layout`, end to end.

  static Argument of(Kind kind, DType dtype = DType::I64, Bits bits = 0);
  static Argument ofBool(bool value) { return of(Kind::Bool, DType::I1, value ? 1 : 0); }
  static Argument ofInt(int64_t value) { return of(Kind::Int, DType::I64, static_cast<Bits>(value)); }
  static Argument ofFloat(double value);
  static Argument ofText(Kind kind, std::string text);
};

/// A `@triton.jit` function.
struct KernelRef {
  std::string file;  ///< One of Repro::files.
  std::string name;
  uint32_t line = 0;                    ///< Of its `def`; 0 for the last one of that name.
  std::vector<Argument> captures = {};  ///< The constants that it reads from enclosing functions.
};

/// A line of one of Repro::files, for messages. Line 0 means nowhere.
struct Place {
  std::string file;
  uint32_t line = 0;
};

struct Launch {
  KernelRef kernel;
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::vector<Argument> arguments;  ///< By name, with those that an autotune config or a heuristic supplied.
  std::vector<Argument> options;    ///< By Triton's names: num_warps, num_stages, maxnreg, enable_fp_fusion, ...
  std::string config;               ///< For people: which autotune config is pinned. Empty without autotuning.
  std::string obstacle;             ///< When not empty: why this launch can be compiled but not run.
  Place place;
};

/// The host stores `data`, which has the view's type and as many elements, into the view.
struct Write {
  View view;
  RecipeId data = 0;
  std::vector<Relocation> relocations = {};  ///< Applied afterwards, to the view's buffer.
};

/// Holds when |actual - expected| <= atol + rtol * |expected|, or the two are equal, for every element. The arrays have
/// the same number of elements. Their types may differ; two integers are compared exactly.
struct Check {
  std::string label;  ///< What people call `actual`: usually a buffer's name.
  RecipeId actual = 0;
  RecipeId expected = 0;
  double rtol = 0;
  double atol = 0;
  bool equalNan = false;
  Place place = {};
};

using Step = std::variant<Launch, Write, Check>;

/// A check of the original program that the repro does not hold.
struct Unchecked {
  Place place;
  std::string reason;
};

/// What someone saw when they ran the repro.
struct Observation {
  struct Result {
    View view;  ///< After the last step.
    RecipeId data = 0;
  };

  std::string compiler;  ///< "triton 3.6.0"
  std::string device;    ///< "NVIDIA H100 80GB HBM3"
  std::string outcome;   ///< "matches", "differs", "not checked", "error", "fault" or "hang".
  std::string message;
  std::vector<std::pair<std::string, std::string>> versions;
  std::vector<Result> results;
};

struct Repro {
  std::vector<SourceFile> files;         ///< The first is the script. Module `a.b` is "a/b.py" or "a/b/__init__.py".
  std::string call;                      ///< The `--call` that led to the launches. Replaying does not evaluate it.
  std::string target;                    ///< The target that answered the script's device queries, if it asked any.
  TritonVersion triton = kLatestTriton;  ///< The language of the files.
  std::vector<Recipe> recipes;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Unchecked> unchecked;
  std::vector<std::string> notes;  ///< What a person who runs it should know, such as that random inputs are recipes.
  std::vector<Observation> observations;
  Json choice = {};  ///< What its sender chose, such as one of its launches. Null, or an object that the service reads.
  Json page = {};    ///< The playground's own.
};

/// Reads and validates. Throws an Input error that names the faulty part.
Repro parseRepro(std::string_view json);
std::string printRepro(const Repro& repro, bool indented = true);
/// Throws an Input error unless every index, view, recipe, size and name is sound.
void validate(const Repro& repro);

/// Whether the name stays within its folder, on every system.
bool isSafeFileName(std::string_view name);

/// The launches among the steps, in order.
std::vector<const Launch*> launchesOf(const Repro& repro);
/// The recipes that the step names directly.
std::vector<RecipeId> recipesOf(const Step& step);
/// Calls `visit` on each tensor and descriptor among the arguments, those within tuples included.
void forEachView(const std::vector<Argument>& arguments, const std::function<void(const View&)>& visit);
const Argument* findArgument(const std::vector<Argument>& arguments, std::string_view name);
/// As Python would show it; a tensor is "fp16[32, 16]".
std::string describe(const Argument& argument);
/// A constant as Python.
std::string expressionOf(const Argument& argument);
/// "add.py:12", or "" for nowhere.
std::string describe(const Place& place);

}  // namespace tk::repro
