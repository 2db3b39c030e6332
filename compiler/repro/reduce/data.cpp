// Passes over buffers and recipes.
#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "compiler/ir/arithmetic.h"
#include "compiler/repro/reduce/search.h"
#include "compiler/tensors/evaluator.h"

namespace tk::repro {
namespace {

/// An array up to this size reads better as its elements than as the recipes that compute it.
constexpr int64_t kMostListedElements = 256;
/// Literals up to this size are not worth the trials that would shrink them.
constexpr int64_t kFewBytes = 512;
constexpr int64_t kMostFoldedWork = int64_t{1} << 28;

RecipeId add(Repro& repro, Recipe recipe) {
  repro.recipes.push_back(std::move(recipe));
  return static_cast<RecipeId>(repro.recipes.size() - 1);
}

/// The same array as a literal if it is small and known beforehand, else the recipe itself.
RecipeId folded(Repro& repro, RecipeId id) {
  int64_t work = 0;
  for (const RecipeId part : ingredientsOf(repro.recipes, id)) {
    work += repro.recipes[part].op == RecipeOp::Read ? kMostFoldedWork : workOf(repro.recipes, part);
  }
  if (work >= kMostFoldedWork || elementCount(repro.recipes[id].shape) > kMostListedElements) {
    return id;
  }
  const Array array = RecipeEvaluator(repro.recipes).evaluate(id);
  return add(repro, {.op = RecipeOp::Literal, .dtype = array.dtype, .shape = array.shape, .bytes = array.bytes});
}

/// A recipe for `count` of the flattened array's elements, from `first` on, that needs as little as it can.
RecipeId partOf(Repro& repro, RecipeId id, int64_t first, int64_t count, int depth = 0) {
  constexpr int kMaxDepth = 4;
  Recipe part = repro.recipes[id];
  part.shape = {count};
  if (part.op == RecipeOp::Literal) {
    const auto begin = part.bytes->begin() + first * byteWidth(part.dtype);
    part.bytes = std::make_shared<const Bytes>(begin, begin + count * byteWidth(part.dtype));
    return add(repro, part);
  }
  if (part.op == RecipeOp::Fill || (part.inputs.empty() && first == 0)) {
    return add(repro, part);
  }
  if (depth < kMaxDepth && part.op == RecipeOp::View && part.window.isDense()) {
    return partOf(repro, part.inputs[0], part.window.offset + first, count, depth + 1);
  }
  if (depth < kMaxDepth && isElementwise(part.op)) {
    for (RecipeId& input : part.inputs) {
      input = elementCount(repro.recipes[input].shape) == 1 ? input : partOf(repro, input, first, count, depth + 1);
    }
    return folded(repro, add(repro, part));
  }
  const RecipeId whole = part.inputs.empty() ? partOf(repro, id, 0, first + count) : id;
  const Window window = {{count}, {1}, first};
  return folded(
      repro,
      add(repro, {.op = RecipeOp::View, .dtype = part.dtype, .shape = {count}, .inputs = {whole}, .window = window}));
}

void clipViews(std::vector<Argument>& arguments, uint32_t buffer, int64_t bytes) {
  for (Argument& argument : arguments) {
    clipViews(argument.items, buffer, bytes);
    View& view = argument.view;
    const int64_t count = bytes / byteWidth(view.dtype);
    if (argument.kind == Argument::Kind::Tensor && view.buffer == buffer && !view.window.fits(count)) {
      view.window = {{count - view.window.offset}, {1}, view.window.offset};
    }
  }
}

void shrinkBuffer(Repro& repro, uint32_t index, int64_t bytes) {
  repro.buffers[index].bytes = bytes;
  std::erase_if(repro.buffers[index].relocations, [&](const Relocation& one) { return one.at + 8 > bytes; });
  if (const std::optional<RecipeId> data = repro.buffers[index].data) {
    const int64_t count = bytes / byteWidth(repro.recipes[*data].dtype);
    if (count < elementCount(repro.recipes[*data].shape)) {
      repro.buffers[index].data = partOf(repro, *data, 0, count);
    }
  }
  for (Step& step : repro.steps) {
    if (auto* launch = std::get_if<Launch>(&step)) {
      clipViews(launch->arguments, index, bytes);
    }
  }
}

/// Shrinks the launch's tensors of `from` elements, and sets the integers of that value, to `to`.
void shrinkLength(Repro& repro, int64_t from, int64_t to) {
  bool isGiven = false;
  std::map<uint32_t, int64_t> sizes;
  for (Step& step : repro.steps) {
    auto* launch = std::get_if<Launch>(&step);
    for (Argument& argument : launch != nullptr ? std::span(launch->arguments) : std::span<Argument>()) {
      const int64_t width = byteWidth(argument.view.dtype);
      if (argument.kind == Argument::Kind::Int && static_cast<int64_t>(argument.bits) == from) {
        argument.bits = static_cast<Bits>(to);
        isGiven = true;
      } else if (argument.kind == Argument::Kind::Tensor && repro.buffers[argument.view.buffer].bytes == from * width) {
        sizes[argument.view.buffer] = to * width;
      }
    }
  }
  for (const auto& [buffer, bytes] : isGiven ? sizes : std::map<uint32_t, int64_t>()) {
    shrinkBuffer(repro, buffer, bytes);
  }
}

Changes listShorterLengths(const Draft& draft) {
  std::set<int64_t> lengths;
  for (const Launch* launch : launchesOf(draft.repro)) {
    forEachView(launch->arguments, [&](const View& view) {
      lengths.insert(draft.repro.buffers[view.buffer].bytes / byteWidth(view.dtype));
    });
  }
  Changes changes;
  for (const int64_t from : lengths) {
    for (const int64_t to : {from / 64, from / 8, from / 2}) {
      changes.emplace_back([=](Draft& changed) { shrinkLength(changed.repro, from, std::max<int64_t>(to, 1)); });
    }
  }
  return changes;
}

/// Where a repro names the data of a buffer or a write.
using Slot = std::function<RecipeId&(Repro&)>;

std::vector<Slot> slotsOf(const Repro& repro) {
  std::vector<Slot> slots;
  for (size_t index = 0; index < repro.buffers.size(); ++index) {
    if (repro.buffers[index].data) {
      slots.emplace_back([index](Repro& changed) -> RecipeId& { return *changed.buffers[index].data; });
    }
  }
  for (size_t step = 0; step < repro.steps.size(); ++step) {
    if (std::holds_alternative<Write>(repro.steps[step])) {
      slots.emplace_back([step](Repro& changed) -> RecipeId& { return std::get<Write>(changed.steps[step]).data; });
    }
  }
  return slots;
}

/// Windows that cover the ascending positions, and gaps of up to `gap` elements between them. Stretches of one length
/// at one distance, such as the rows of a page, share a window.
std::vector<Window> windowsOver(std::span<const int64_t> positions, int64_t gap) {
  std::vector<Window> windows;
  for (size_t first = 0, end = 1; first < positions.size(); first = end++) {
    while (end < positions.size() && positions[end] - positions[end - 1] <= gap + 1) {
      ++end;
    }
    const int64_t start = positions[first];
    const int64_t length = positions[end - 1] - start + 1;
    Window* last = !windows.empty() && windows.back().shape[1] == length ? &windows.back() : nullptr;
    if (last != nullptr && (last->shape[0] == 1 || start == last->offset + (last->shape[0] * last->strides[0]))) {
      last->strides[0] = (start - last->offset) / last->shape[0]++;
    } else {
      windows.push_back({{1, length}, {length, 1}, start});
    }
  }
  return windows;
}

/// The elements of `array` at the ascending positions `kept`, and zeros elsewhere: a literal for each window over them.
RecipeId sparse(Repro& repro, const Array& array, std::span<const int64_t> kept) {
  constexpr size_t kMostWindows = 32;  // Each copies the array when it is evaluated.
  const int64_t width = byteWidth(array.dtype);
  std::vector<Window> windows = windowsOver(kept, 16);
  for (int64_t gap = 32; windows.size() > kMostWindows; gap *= 2) {
    windows = windowsOver(kept, gap);
  }
  Recipe whole = {.op = RecipeOp::Fill, .dtype = array.dtype, .shape = array.shape};
  auto next = kept.begin();
  for (const Window& window : windows) {
    const auto bytes = std::make_shared<Bytes>(elementCount(window.shape) * width);
    const int64_t end = window.offset + ((window.shape[0] - 1) * window.strides[0]) + window.shape[1];
    for (; next != kept.end() && *next < end; ++next) {
      const int64_t from = *next - window.offset;
      const int64_t to = (from / window.strides[0] * window.shape[1]) + (from % window.strides[0]);
      std::copy_n(array.bytes->begin() + (*next * width), width, bytes->begin() + (to * width));
    }
    whole.inputs = {add(repro, whole),
                    add(repro, {.op = RecipeOp::Literal, .dtype = array.dtype, .shape = window.shape, .bytes = bytes})};
    whole.op = RecipeOp::Update;
    whole.window = window;
  }
  return add(repro, whole);
}

std::vector<int64_t> nonZeroPositions(const Array& array) {
  std::vector<int64_t> positions;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (array.at(i) != 0) {
      positions.push_back(i);
    }
  }
  return positions;
}

/// The floats as a step times integers from -`levels` to `levels`, of a byte each. Nothing if one is not finite.
std::optional<RecipeId> rounded(Repro& repro, const Array& array, int levels) {
  const std::vector<int64_t> kept = nonZeroPositions(array);
  double largest = 0;
  for (const int64_t at : kept) {
    const double value = toDouble(array.at(at), array.dtype);
    if (!std::isfinite(value)) {
      return std::nullopt;
    }
    largest = std::max(largest, std::abs(value));
  }
  const auto step = static_cast<float>(largest / levels);
  if (!std::isnormal(step)) {
    return std::nullopt;
  }
  const auto counts = std::make_shared<Bytes>(array.size());
  for (const int64_t at : kept) {
    (*counts)[at] = static_cast<uint8_t>(std::lround(toDouble(array.at(at), array.dtype) / step));
  }
  const auto combine = [&](RecipeOp op, DType dtype, std::vector<RecipeId> inputs) {
    return add(repro, {.op = op, .dtype = dtype, .shape = array.shape, .inputs = std::move(inputs)});
  };
  const RecipeId wide = combine(RecipeOp::Cast, DType::F32, {sparse(repro, {DType::I8, array.shape, counts}, kept)});
  const RecipeId factor =
      add(repro, {.op = RecipeOp::Fill, .dtype = DType::F32, .value = fromDouble(step, DType::F32)});
  const RecipeId product = combine(RecipeOp::Mul, DType::F32, {wide, factor});
  return array.dtype == DType::F32 ? product : combine(RecipeOp::Cast, array.dtype, {product});
}

int64_t nonZeroBytes(const Recipe& recipe) {
  return recipe.op == RecipeOp::Literal ? std::ssize(*recipe.bytes) - std::ranges::count(*recipe.bytes, 0) : 0;
}

/// The array in a slot, if it is known beforehand and its literals have more than `bytes` that are not zero.
std::optional<Array> listedArray(Repro repro, const Slot& slot, int64_t bytes = kFewBytes) {
  for (const RecipeId part : ingredientsOf(repro.recipes, slot(repro))) {
    if (repro.recipes[part].op == RecipeOp::Read) {
      return std::nullopt;
    }
    bytes -= nonZeroBytes(repro.recipes[part]);
  }
  return bytes < 0 ? std::optional(RecipeEvaluator(repro.recipes).evaluate(slot(repro))) : std::nullopt;
}

/// Tries the array without each half of the elements that are not zero, then each quarter, and so on. The finest
/// pieces are tried only while that pays, since most of what a wrong sum reads does matter to it.
void zeroPieces(Search& search, const Slot& slot, const Array& array) {
  constexpr size_t kUsualPieces = 128;
  std::vector<int64_t> kept = nonZeroPositions(array);
  const auto keepOnly = [&](std::vector<int64_t> fewer) {
    const auto change = [&](Draft& draft) { slot(draft.repro) = sparse(draft.repro, array, fewer); };
    if (fewer.size() == kept.size() || !search.attempt("zeroed data", change)) {
      return false;
    }
    kept = std::move(fewer);
    return true;
  };
  for (size_t size = kept.size() / 2, before = 0;
       size > 0 && (kept.size() / size <= kUsualPieces || kept.size() < before - (before / 8)); size /= 2) {
    before = kept.size();
    for (size_t first = 0; first < kept.size();) {
      std::vector<int64_t> fewer = kept;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(first),
                  fewer.begin() + static_cast<ptrdiff_t>(std::min(first + size, kept.size())));
      first += keepOnly(std::move(fewer)) ? 0 : size;
    }
  }
  // That leaves ragged ends around the rows that matter, and rows start at round positions.
  for (int64_t row = 256; row >= 8; row /= 2) {
    std::map<int64_t, int64_t> counts;
    std::ranges::for_each(kept, [&](int64_t at) { ++counts[at / row]; });
    std::vector<int64_t> fewer = kept;
    std::erase_if(fewer, [&](int64_t at) { return counts[at / row] < row - (row / 8); });
    keepOnly(std::move(fewer));
  }
}

/// The data that `slot` gives becomes zeros, ones, a count, seeded numbers or a literal.
void listPlainerData(const Slot& slot, uint64_t seed, Changes& changes) {
  const auto replaceBy = [&](RecipeOp op, double value) {
    changes.emplace_back([=](Draft& draft) {
      const Recipe old = draft.repro.recipes[slot(draft.repro)];
      slot(draft.repro) =
          add(draft.repro,
              {.op = op, .dtype = old.dtype, .shape = old.shape, .value = fromDouble(value, old.dtype), .seed = seed});
    });
  };
  replaceBy(RecipeOp::Fill, 0);
  replaceBy(RecipeOp::Fill, 1);
  replaceBy(RecipeOp::Iota, 0);
  replaceBy(RecipeOp::Normal, 0);
  replaceBy(RecipeOp::Uniform, 0);
  changes.emplace_back([=](Draft& draft) { slot(draft.repro) = folded(draft.repro, slot(draft.repro)); });
}

}  // namespace

void narrowChecks(Search& search) {
  for (size_t step = 0; step < search.best().repro.steps.size(); ++step) {
    const auto keepHalf = [&](bool second) {
      return search.attempt("narrowed a check", [&](Draft& draft) {
        auto* check = std::get_if<Check>(&draft.repro.steps[step]);
        const int64_t count = check != nullptr ? elementCount(draft.repro.recipes[check->actual].shape) : 0;
        for (RecipeId* side : count > 1 ? std::vector{&check->actual, &check->expected} : std::vector<RecipeId*>()) {
          *side = partOf(draft.repro, *side, second ? count / 2 : 0, second ? count - count / 2 : count / 2);
        }
      });
    };
    while (keepHalf(false) || keepHalf(true)) {
    }
  }
}

void shrinkLengths(Search& search) { search.attemptEach("made tensors shorter", listShorterLengths); }

void shrinkBuffers(Search& search) {
  if (search.overruns()) {
    return;
  }
  search.attemptEach("made a buffer smaller", [](const Draft& draft) {
    Changes changes;
    for (uint32_t index = 0; index < draft.repro.buffers.size(); ++index) {
      const int64_t words = draft.repro.buffers[index].bytes / 8;
      for (const int64_t kept : {words / 64, words / 8, words / 2, words - words / 4}) {
        changes.emplace_back(
            [=](Draft& changed) { shrinkBuffer(changed.repro, index, 8 * std::max<int64_t>(kept, 1)); });
      }
    }
    return changes;
  });
}

void simplifyData(Search& search) {
  search.attemptEach("simplified data", [](const Draft& draft) {
    Changes changes;
    for (const Slot& slot : slotsOf(draft.repro)) {
      listPlainerData(slot, changes.size(), changes);
    }
    return changes;
  });
}

void zeroData(Search& search) {
  // An accepted change drops the buffers that nothing uses, which would renumber the slots.
  if (withoutUnused(search.best().repro).buffers.size() != search.best().repro.buffers.size()) {
    return;
  }
  for (const Slot& slot : slotsOf(search.best().repro)) {
    if (const std::optional<Array> array = listedArray(search.best().repro, slot)) {
      zeroPieces(search, slot, *array);
    }
  }
}

Repro withRoundedData(Repro repro, int levels) {
  constexpr int64_t kBytesOfTheRecipes = 64;
  for (const Slot& slot : slotsOf(repro)) {
    const std::optional<Array> array = listedArray(repro, slot, kBytesOfTheRecipes);
    if (array && isFloat(array->dtype)) {
      const int own = listedArray(repro, slot) ? levels : INT8_MAX;
      const std::optional<RecipeId> id = rounded(repro, *array, own);
      slot(repro) = id.value_or(slot(repro));
    }
  }
  return withoutUnused(repro);
}

int64_t listedBytes(std::span<const Recipe> recipes) {
  int64_t total = 0;
  for (const Recipe& recipe : recipes) {
    total += nonZeroBytes(recipe);
  }
  return total > kFewBytes ? total : 0;
}

}  // namespace tk::repro
