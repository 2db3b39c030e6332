#include "compiler/host/memory.h"

#include <algorithm>
#include <utility>

#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/session.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/tensors/unwritten.h"

namespace tk::host {
namespace {

using repro::elementCount;
using repro::Recipe;

/// About what one recipe adds to a compressed link.
constexpr size_t kBytesPerRecipe = 8;

bool coversWhole(const Tensor& tensor) {
  return tensor.window.isDense() && tensor.size() * byteWidth(tensor.dtype) == tensor.storage->bytes;
}

std::string bufferName(std::string_view argument) {
  std::string name(argument.substr(0, 100));
  std::replace_if(name.begin(), name.end(), [](char c) { return static_cast<uint8_t>(c) >= 0x80; }, '_');
  return name;
}

}  // namespace

Memory::Memory(py::Evaluator& ev, repro::Repro& repro, repro::MayWrite mayWrite)
    : ev_(ev), repro_(repro), mayWrite_(std::move(mayWrite)), evaluator_(repro.recipes) {}

Data Memory::derive(Recipe recipe, const std::vector<Data>& inputs) {
  Facts facts;
  for (const Data& input : inputs) {
    if (!input.known()) {
      return input;
    }
    recipe.inputs.push_back(input.recipe);
    facts.lastRead = std::max(facts.lastRead, lastRead(input.recipe));
    facts.height = std::max(facts.height, heightOf(input.recipe) + 1);
  }
  const bool hasLongAxis =
      std::any_of(recipe.shape.begin(), recipe.shape.end(), [](int64_t n) { return n > limits::kArrayBytes; });
  if (hasLongAxis || elementCount({elementCount(recipe.shape), byteWidth(recipe.dtype)}) > limits::kArrayBytes) {
    return {0, py::tameUnknown(ev_, concat("the values of a tensor of ", repro::describe(recipe.shape),
                                           " exceed the limit of 8 GiB"))};
  }
  if (repro_.recipes.size() >= limits::kRecipes) {
    ev_.fail(DiagnosticKind::Limit, concat("host code makes more than ", limits::kRecipes, " tensor operations"));
  }
  repro_.recipes.push_back(std::move(recipe));
  const auto id = static_cast<RecipeId>(repro_.recipes.size() - 1);
  try {
    if (repro_.recipes[id].op != RecipeOp::Read) {  // Its step is yet to come.
      validateRecipe(repro_, id);
    }
  } catch (const Error& error) {
    const RecipeOp op = repro_.recipes[id].op;
    repro_.recipes.pop_back();
    ev_.raise("RuntimeError", concat("'", name(op), "' cannot take these tensors: ", error.diagnostic.message));
  }
  facts.lastRead = repro_.recipes[id].op == RecipeOp::Read ? id : facts.lastRead;
  facts_.push_back(facts);
  if (Session& session = Session::of(ev_); mayBeRefused(repro_.recipes[id]) && !session.exited) {
    session.refusable.emplace_back(id, ev_.loc);
  }
  mayBeUnwritten_.push_back(mayKeepUnwritten(repro_.recipes[id], mayBeUnwritten_));
  operations_ += mayBeUnwritten_.back() ? 0 : 1;
  return {id};
}

Data Memory::fill(DType dtype, Shape shape, Bits value) {
  return derive({.op = RecipeOp::Fill, .dtype = dtype, .shape = std::move(shape), .value = value});
}

Data Memory::unwritten(DType dtype, const Shape& shape) {
  if (byteWidth(dtype) > 1) {
    return fill(dtype, shape, truncateBits(repro::kUnwritten, bitWidth(dtype)));
  }
  const int64_t count = elementCount(shape);
  const int64_t pairs = (count / 2) + (count % 2);
  const Data bytes = derive({.op = RecipeOp::Bitcast, .dtype = dtype, .shape = {elementCount({pairs, 2})}},
                            {unwritten(DType::U16, {pairs})});
  return count % 2 == 0 ? bytes : window(bytes, Window::dense(shape));
}

Tensor* Memory::create(DType dtype, Shape shape, Data data, bool onGpu) {
  const int64_t bytes = elementCount({elementCount(shape), byteWidth(dtype)});
  if (bytes >= int64_t{1} << 60 || shape.size() > limits::kTensorRank) {
    ev_.raise("RuntimeError", concat("cannot make a tensor of shape ", repro::describe(shape)));
  }
  auto* storage = ev_.make<Storage>();
  storage->bytes = bytes;
  storage->data = data;
  storage->onGpu = onGpu;
  storage->isInference = Session::of(ev_).inferenceMode;
  return ev_.make<Tensor>(*storage, dtype, Window::dense(std::move(shape)));
}

Data Memory::contents(const Storage& storage, DType dtype) {
  if (!storage.pointers.empty()) {
    return {0, py::tameUnknown(ev_, "arithmetic on a tensor that holds addresses is not followed")};
  }
  if (!storage.data.known() || repro_.recipes[storage.data.recipe].dtype == dtype) {
    return storage.data;
  }
  const auto bitcast = [&](Data data, DType to, int64_t bytes) {
    return derive({.op = RecipeOp::Bitcast, .dtype = to, .shape = {bytes / byteWidth(to)}}, {data});
  };
  const int64_t usable = storage.bytes - storage.bytes % byteWidth(dtype);
  return bitcast(usable == storage.bytes
                     ? storage.data
                     : window(bitcast(storage.data, DType::U8, storage.bytes), Window::dense({usable})),
                 dtype, usable);
}

Data Memory::window(Data source, const Window& picked) {
  if (!source.known()) {
    return source;
  }
  const Recipe& recipe = repro_.recipes[source.recipe];
  if (recipe.op == RecipeOp::Fill) {
    return fill(recipe.dtype, picked.shape, recipe.value);
  }
  return derive({.op = RecipeOp::View, .dtype = recipe.dtype, .shape = picked.shape, .window = picked}, {source});
}

Data Memory::read(const Tensor& tensor) {
  const Data whole = contents(*tensor.storage, tensor.dtype);
  return coversWhole(tensor) ? whole : window(whole, tensor.window);
}

Data Memory::readShaped(const Tensor& tensor) {
  const Data data = read(tensor);
  const bool fits = !data.known() || repro_.recipes[data.recipe].shape == tensor.shape();
  return fits ? data : window(data, Window::dense(tensor.shape()));
}

void Memory::write(const Tensor& tensor, Data data) {
  Storage& storage = *tensor.storage;
  if (tensor.size() == 0) {
    return;
  }
  ++operations_;
  if (storage.serial < timedFrom_) {
    return forget(storage, py::tameUnknown(ev_, "a benchmark writes to this tensor"));
  }
  if (storage.buffer && data.known()) {
    repro_.steps.emplace_back(repro::Write{{*storage.buffer, tensor.dtype, tensor.window}, data.recipe});
  }
  if (coversWhole(tensor)) {
    storage.data = data;
  } else if (storage.bytes % byteWidth(tensor.dtype) != 0) {
    storage.data = {0, py::tameUnknown(ev_, "a write through a view of a wider type is not followed")};
  } else {
    const Data before = contents(storage, tensor.dtype);
    const Shape shape = before.known() ? repro_.recipes[before.recipe].shape : Shape();
    storage.data = derive({.op = RecipeOp::Update, .dtype = tensor.dtype, .shape = shape, .window = tensor.window},
                          {before, data});
  }
  storage.pointers.clear();
  storage.untouched = false;
}

void Memory::forget(Storage& storage, py::Value unknown) {
  if (storage.data.known()) {
    if (timedFrom_ != 0) {
      beforeTiming_.emplace_back(&storage, storage.data);
    }
    storage.data = {0, unknown};
  }
  storage.untouched = false;
}

void Memory::undoTiming() {
  for (const auto& [storage, data] : std::exchange(beforeTiming_, {})) {
    storage->data = data;
  }
}

/// The values themselves, where many small steps made a small array.
Data Memory::shortened(Data data) {
  const size_t steps = ingredientsOf(repro_.recipes, data.recipe).size();
  const Recipe& recipe = repro_.recipes[data.recipe];
  if (steps < 16 || std::cmp_greater(elementCount(recipe.shape) * byteWidth(recipe.dtype), steps * kBytesPerRecipe)) {
    return data;
  }
  Data attempt = data;
  const std::optional<repro::Array> array = fetch(attempt, kSmallWork);
  return array ? derive({.op = RecipeOp::Literal, .dtype = array->dtype, .shape = array->shape, .bytes = array->bytes})
               : data;
}

uint32_t Memory::bind(Storage& storage, std::string_view name, std::vector<Storage*>& reached) {
  const bool isNew = !storage.buffer;
  if (isNew) {
    // No parameter's name holds a dot, so "x.2" is free.
    const std::string stem = bufferName(name);
    const int count = ++nameCounts_[stem];
    storage.buffer = static_cast<uint32_t>(repro_.buffers.size());
    repro_.buffers.push_back({count == 1 ? stem : concat(stem, ".", count), storage.bytes});
  }
  const uint32_t index = *storage.buffer;
  if (std::find(reached.begin(), reached.end(), &storage) != reached.end()) {
    return index;
  }
  reached.push_back(&storage);
  for (const Storage::Pointer& pointer : storage.pointers) {
    const uint32_t target = bind(*pointer.target, concat(name, "-target"), reached);
    if (isNew) {
      repro_.buffers[index].relocations.push_back({pointer.at, target, pointer.offset});
    }
  }
  if (!isNew || !storage.data.known()) {
    return index;
  }
  const Recipe& recipe = repro_.recipes[storage.data.recipe];
  if (readsBuffer(storage.data.recipe)) {
    repro_.steps.emplace_back(repro::Write{{index, recipe.dtype, Window::dense(recipe.shape)}, storage.data.recipe});
  } else if (recipe.op != RecipeOp::Fill || recipe.value != 0) {
    repro_.buffers[index].data = shortened(storage.data).recipe;
  }
  return index;
}

void Memory::launched(Storage& storage) {
  const Data before = storage.data;
  if (!before.known() || !storage.buffer) {
    return;
  }
  const auto step = static_cast<uint32_t>(repro_.steps.size());
  const Recipe& old = repro_.recipes[before.recipe];
  storage.data =
      derive({.op = RecipeOp::Read, .dtype = old.dtype, .shape = old.shape, .buffer = *storage.buffer, .step = step});
  earlier_[storage.data.recipe] = {before, step - 1};
}

std::optional<int64_t> Memory::planWork(std::vector<RecipeId> roots, int64_t most) {
  std::vector<RecipeId> added;
  int64_t work = 0;
  while (!roots.empty() && work <= most) {
    const RecipeId id = roots.back();
    roots.pop_back();
    if (!std::exchange(facts_[id].isPlanned, true)) {
      added.push_back(id);
      work += workOf(repro_.recipes, id);
      roots.insert(roots.end(), repro_.recipes[id].inputs.begin(), repro_.recipes[id].inputs.end());
    }
  }
  if (work <= most) {
    return work;
  }
  ev_.spend(std::ssize(added) / 16);
  for (const RecipeId id : added) {
    facts_[id].isPlanned = false;
  }
  return std::nullopt;
}

/// Whether the last of the ingredients holds memory that nothing wrote, or is computed from some.
bool Memory::dependsOnUnwritten(const std::vector<RecipeId>& ingredients) {
  const auto holds = [&](RecipeId id) {
    return mayBeUnwritten_[id] && repro::holdsUnwritten(*evaluator_.evaluate(id).bytes, repro_.recipes[id].dtype);
  };
  return holds(ingredients.back()) || std::ranges::any_of(ingredients, [&](RecipeId id) {
           return !mayBeUnwritten_[id] && std::ranges::any_of(repro_.recipes[id].inputs, holds);
         });
}

/// The same values without reading any buffer, which is possible where the launches since only read them.
Data Memory::beforeLaunches(RecipeId root) {
  for (std::vector<RecipeId> pending = {root}; !pending.empty();) {
    const RecipeId id = pending.back();
    Recipe recipe = repro_.recipes[id];
    if (!readsBuffer(id)) {
      withoutReads_[id] = {id};
    } else if (recipe.op == RecipeOp::Read && !withoutReads_.contains(id)) {
      const Earlier& earlier = earlier_.at(id);
      const auto& launch = std::get<repro::Launch>(repro_.steps[earlier.launch]);
      if (mayWrite_(launch, recipe.buffer)) {
        return {0, py::tameUnknown(ev_, concat("this value comes from what '", launch.kernel.name, "' writes to '",
                                               repro_.buffers[recipe.buffer].name,
                                               "', and kernels do not run while host code is followed"))};
      }
      recipe.inputs = {earlier.data.recipe};
    }
    std::vector<Data> inputs;
    for (const RecipeId input : std::exchange(recipe.inputs, {})) {
      if (withoutReads_.contains(input)) {
        inputs.push_back(withoutReads_[input]);
      } else if (!withoutReads_.contains(id)) {
        pending.push_back(input);
      }
    }
    if (pending.back() == id) {
      pending.pop_back();
      if (!withoutReads_.contains(id)) {
        withoutReads_[id] = recipe.op == RecipeOp::Read ? inputs[0] : derive(std::move(recipe), inputs);
      }
    }
  }
  return withoutReads_[root];
}

std::optional<repro::Array> Memory::fetch(Data& data, int64_t maxWork) {
  if (data.known() && readsBuffer(data.recipe)) {
    data = beforeLaunches(data.recipe);
  }
  if (!data.known()) {
    return std::nullopt;
  }
  const std::vector<RecipeId> ingredients = ingredientsOf(repro_.recipes, data.recipe);
  ev_.spend(std::ssize(ingredients));
  int64_t work = 0;
  for (const RecipeId id : ingredients) {
    work += computed_.contains(id) ? 0 : workOf(repro_.recipes, id);
  }
  if (work > std::min(maxWork, workLeft_)) {
    data = {0, py::tameUnknown(ev_, "computing this value would take too long while host code is followed")};
    return std::nullopt;
  }
  workLeft_ -= work;
  for (const RecipeId id : ingredients) {
    if (workOf(repro_.recipes, id) <= kSmallWork) {
      computed_.insert(id);  // The evaluator remembers small results.
    }
  }
  if (dependsOnUnwritten(ingredients)) {
    data = {0, py::tameUnknown(ev_, "this value comes from memory that nothing wrote")};
    return std::nullopt;
  }
  return evaluator_.evaluate(data.recipe);
}

}  // namespace tk::host
