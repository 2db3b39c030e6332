// JSON to a repro, filling in the defaults. Soundness is left to `validate`.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "compiler/ir/arithmetic.h"
#include "compiler/repro/repro.h"
#include "compiler/support/json.h"
#include "compiler/support/text.h"
#include "compiler/tensors/base64.h"

namespace tk::repro {
namespace {

using Kind = Argument::Kind;

[[noreturn]] void refuse(std::string problem, std::string help = {}) {
  fail(DiagnosticKind::Input, {}, std::move(problem), std::move(help));
}

[[noreturn]] void refuseUnknown(std::string_view what) {
  refuse(concat("unknown ", what), "if a newer Tilekern wrote this repro, upgrade to open it");
}

template <typename Integer>
bool parseWhole(std::string_view text, Integer& value, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size();
}

/// The integer that a string stands for, or a float that some tool made of one; any other value as it is.
Json unquoted(const Json& json) {
  if (json.kind() == Json::Kind::Float && std::fabs(json.asDouble()) < 0x1p53 &&
      json.asDouble() == std::floor(json.asDouble())) {
    return static_cast<int64_t>(json.asDouble());
  }
  if (!json.isString()) {
    return json;
  }
  if (int64_t value = 0; parseWhole(json.asString(), value)) {
    return value;
  }
  if (uint64_t value = 0; parseWhole(json.asString(), value)) {
    return value;
  }
  refuse(concat("'", json.asString().substr(0, 40), "' is not a 64-bit integer"));
}

int64_t readInteger(const Json& json) { return unquoted(json).asInteger(); }

uint32_t readIndex(const Json& json) {
  const uint64_t value = unquoted(json).asUnsigned();
  if (value > std::numeric_limits<uint32_t>::max()) {
    refuse(concat(value, " is too large"));
  }
  return static_cast<uint32_t>(value);
}

double readFloat(const Json& json) {
  if (!json.isString()) {
    return json.asDouble();
  }
  const std::string& text = json.asString();
  if (text == "inf" || text == "-inf") {
    return (text == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
  return text == "nan" ? std::numeric_limits<double>::quiet_NaN() : text == "-0" ? -0.0 : unquoted(json).asDouble();
}

Bits readElement(const Json& json, DType dtype) {
  if (json.isString() && json.asString().starts_with("0x")) {
    Bits bits = 0;
    if (!parseWhole(std::string_view(json.asString()).substr(2), bits, 16) ||
        truncateBits(bits, bitWidth(dtype)) != bits) {
      refuse(concat("'", json.asString().substr(0, 40), "' is not the bits of an ", name(dtype)));
    }
    return bits;
  }
  if (json.kind() == Json::Kind::Bool) {
    return fromDouble(json.asBool() ? 1 : 0, dtype);
  }
  if (isFloat(dtype)) {
    return fromDouble(readFloat(json), dtype);
  }
  const Json number = unquoted(json);
  const Bits value = dtype == DType::U64 ? number.asUnsigned() : static_cast<Bits>(number.asInteger());
  const Bits bits = truncateBits(value, bitWidth(dtype));
  if (static_cast<Bits>(integerValue(bits, dtype)) != value) {
    refuse(concat(number.dump(), " does not fit ", name(dtype)));
  }
  return bits;
}

DType readDType(const Json& json) {
  const std::optional<DType> dtype = json.asString() == "bool" ? DType::I1 : parseDType(json.asString());
  if (!dtype || dtype == DType::Ptr) {
    refuseUnknown(concat("type '", json.asString().substr(0, 40), "'"));
  }
  return *dtype;
}

Shape readShape(const Json& json) {
  Shape shape;
  for (const Json& length : json.items()) {
    shape.push_back(readInteger(length));
  }
  return shape;
}

/// Text that is shown to people. A stranger's control characters could drive their terminal or forge a line.
std::string readText(const Json& json) {
  std::string text = json.asString();
  std::replace_if(text.begin(), text.end(), [](char c) { return static_cast<uint8_t>(c) < ' ' || c == 0x7F; }, ' ');
  return text;
}

std::string optionalString(const Json& object, std::string_view key) {
  const Json* member = object.find(key);
  return member != nullptr ? readText(*member) : "";
}

int64_t optionalInteger(const Json& object, std::string_view key) {
  const Json* member = object.find(key);
  return member != nullptr ? readInteger(*member) : 0;
}

std::span<const Json> optionalList(const Json& object, std::string_view key) {
  const Json* member = object.find(key);
  return member != nullptr ? std::span<const Json>(member->items()) : std::span<const Json>();
}

Place readPlace(const Json& object) {
  const std::string text = optionalString(object, "at");
  const size_t colon = text.rfind(':');
  Place place = {text.substr(0, colon), 0};
  if (colon == std::string::npos || !parseWhole(std::string_view(text).substr(colon + 1), place.line)) {
    return {};
  }
  return place;
}

Window readWindow(const Json& object, Shape shape) {
  Window window = Window::dense(std::move(shape));
  if (const Json* strides = object.find("strides")) {
    window.strides = readShape(*strides);
  }
  window.offset = optionalInteger(object, "offset");
  return window;
}

std::shared_ptr<const Bytes> readLiteral(const Json& object, DType dtype) {
  if (const Json* text = object.find("base64")) {
    std::optional<Bytes> bytes = decodeBase64(text->asString());
    if (!bytes) {
      refuse("the data is not base 64");
    }
    return std::make_shared<const Bytes>(std::move(*bytes));
  }
  const auto width = static_cast<size_t>(byteWidth(dtype));
  const std::vector<Json>& values = object.at("values").items();
  Bytes bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) {
    const Bits bits = readElement(values[i], dtype);
    std::memcpy(&bytes[i * width], &bits, width);
  }
  return std::make_shared<const Bytes>(std::move(bytes));
}

class Reader {
 public:
  Repro read(const Json& root) {
    try {
      readDocument(root);
    } catch (Error& error) {
      error.diagnostic.message = concat("bad repro: ", where_, where_.empty() ? "" : ": ", error.diagnostic.message);
      throw;
    }
    return std::move(repro_);
  }

 private:
  /// Calls `readOne` on each item of an optional list, noting which for messages.
  void forEach(const Json& root, std::string_view key, void (Reader::*readOne)(const Json&)) {
    where_ = key;
    size_t index = 0;
    for (const Json& item : optionalList(root, key)) {
      where_ = concat(key, "[", index++, "]");
      (this->*readOne)(item);
    }
  }

  void readDocument(const Json& root) {
    const Json& files = root.at("files");
    repro_.call = root.find("call") != nullptr ? root.at("call").asString() : "";
    repro_.target = optionalString(root, "target");
    repro_.triton =
        root.find("triton") != nullptr ? parseTritonVersion(root.at("triton").asString()) : TritonVersion::V36;
    for (const auto& [key, member] : {std::pair{"choice", &repro_.choice}, {"page", &repro_.page}}) {
      *member = root.find(key) != nullptr && root.at(key).isObject() ? root.at(key) : Json();
    }
    where_ = "files";
    for (size_t i = 0; i < files.keys().size(); ++i) {
      repro_.files.push_back({files.keys()[i], files.values()[i].asString()});
    }
    if (repro_.files.empty()) {
      refuse("there is none");
    }
    forEach(root, "buffers", &Reader::declareBuffer);
    forEach(root, "recipes", &Reader::readListedRecipe);
    forEach(root, "buffers", &Reader::readBuffer);
    inStep_ = true;
    forEach(root, "steps", &Reader::readStep);
    inStep_ = false;
    forEach(root, "unchecked", &Reader::readUnchecked);
    forEach(root, "notes", &Reader::readNote);
    forEach(root, "observations", &Reader::readObservation);
  }

  void readUnchecked(const Json& json) { repro_.unchecked.push_back({readPlace(json), readText(json.at("reason"))}); }
  void readNote(const Json& json) { repro_.notes.push_back(readText(json)); }
  void readListedRecipe(const Json& json) { listed_.push_back(readRecipe(json)); }

  void declareBuffer(const Json& json) {
    const std::string& name = json.at("name").asString();
    if (!buffers_.emplace(name, static_cast<uint32_t>(repro_.buffers.size())).second) {
      refuse(concat("the name '", name, "' is used twice"));
    }
    repro_.buffers.push_back({name});
  }

  uint32_t findBuffer(const Json& name) const {
    const auto found = buffers_.find(name.asString());
    if (found == buffers_.end()) {
      refuse(concat("there is no buffer '", name.asString().substr(0, 40), "'"));
    }
    return found->second;
  }

  void readBuffer(const Json& json) {
    Buffer& buffer = repro_.buffers[findBuffer(json.at("name"))];
    if (const Json* data = json.find("data")) {
      buffer.data = readRecipe(*data);
      const Recipe& recipe = repro_.recipes[*buffer.data];
      buffer.bytes = elementCount({elementCount(recipe.shape), byteWidth(recipe.dtype)});
    }
    if (!buffer.data || json.find("bytes") != nullptr) {
      buffer.bytes = readInteger(json.at("bytes"));
    }
    buffer.relocations = readRelocations(json);
  }

  std::vector<Relocation> readRelocations(const Json& object) const {
    std::vector<Relocation> relocations;
    for (const Json& json : optionalList(object, "relocations")) {
      relocations.push_back(
          {readInteger(json.at("at")), findBuffer(json.at("buffer")), optionalInteger(json, "offset")});
    }
    return relocations;
  }

  View readView(const Json& json) const {
    const uint32_t index = findBuffer(json.at("buffer"));
    const Buffer& buffer = repro_.buffers[index];
    const Recipe* data = buffer.data ? &repro_.recipes[*buffer.data] : nullptr;
    const DType dtype = data != nullptr && json.find("dtype") == nullptr ? data->dtype : readDType(json.at("dtype"));
    const int64_t whole = buffer.bytes / byteWidth(dtype);
    const int64_t rest = whole - std::clamp<int64_t>(optionalInteger(json, "offset"), 0, std::max<int64_t>(whole, 0));
    const bool likeData = data != nullptr && data->dtype == dtype && elementCount(data->shape) == rest;
    const Json* shape = json.find("shape");
    return {index, dtype,
            readWindow(json, shape != nullptr ? readShape(*shape)
                             : likeData       ? data->shape
                                              : Shape{rest})};
  }

  RecipeId add(Recipe recipe) {
    repro_.recipes.push_back(std::move(recipe));
    return static_cast<RecipeId>(repro_.recipes.size() - 1);
  }

  RecipeId readContents(const View& view) {
    const bool prefix = view.window.isDense() && view.window.offset == 0;
    const Shape whole = {repro_.buffers[view.buffer].bytes / byteWidth(view.dtype)};
    const RecipeId read = add({.op = RecipeOp::Read,
                               .dtype = view.dtype,
                               .shape = prefix ? view.window.shape : whole,
                               .buffer = view.buffer,
                               .step = static_cast<uint32_t>(repro_.steps.size())});
    return prefix ? read
                  : add({.op = RecipeOp::View,
                         .dtype = view.dtype,
                         .shape = view.window.shape,
                         .inputs = {read},
                         .window = view.window});
  }

  RecipeId readRecipe(const Json& json) {
    if (!json.isObject()) {
      if (readIndex(json) >= listed_.size()) {
        refuse(concat("there is no earlier recipe ", readIndex(json)));
      }
      return listed_[readIndex(json)];
    }
    if (inStep_ && json.find("op") == nullptr) {
      const View view = readView(json);
      if (!view.window.fits(repro_.buffers[view.buffer].bytes / byteWidth(view.dtype))) {
        refuse(concat("a view exceeds buffer '", repro_.buffers[view.buffer].name, "'"));
      }
      return readContents(view);
    }
    const std::optional<RecipeOp> op = parseRecipeOp(json.at("op").asString());
    if (!op) {
      refuseUnknown(concat("recipe '", json.at("op").asString().substr(0, 40), "'"));
    }
    Recipe recipe = {.op = *op};
    for (const Json& input : optionalList(json, "of")) {
      recipe.inputs.push_back(readRecipe(input));
    }
    const Recipe* first = recipe.inputs.empty() ? nullptr : &repro_.recipes[recipe.inputs[0]];
    recipe.dtype = first != nullptr && json.find("dtype") == nullptr ? first->dtype : readDType(json.at("dtype"));
    if (*op == RecipeOp::Literal) {
      recipe.bytes = readLiteral(json, recipe.dtype);
      recipe.shape = {std::ssize(*recipe.bytes) / byteWidth(recipe.dtype)};
    } else if (first != nullptr) {
      recipe.shape = first->shape;
    }
    if (json.find("shape") != nullptr || (first == nullptr && *op != RecipeOp::Literal)) {
      recipe.shape = readShape(json.at("shape"));
    }
    readParameters(json, recipe);
    return add(std::move(recipe));
  }

  void readParameters(const Json& json, Recipe& recipe) const {
    if (isRandom(recipe.op)) {
      recipe.seed = unquoted(json.at("seed")).asUnsigned();
    }
    if (recipe.op == RecipeOp::Fill && json.find("value") != nullptr) {
      recipe.value = readElement(json.at("value"), recipe.dtype);
    } else if (recipe.op == RecipeOp::Integers) {
      recipe.low = optionalInteger(json, "low");
      recipe.high = readInteger(json.at("high"));
    } else if (recipe.op == RecipeOp::Read) {
      recipe.buffer = findBuffer(json.at("buffer"));
      recipe.step = readIndex(json.at("step"));
    } else if (recipe.op == RecipeOp::View || recipe.op == RecipeOp::Update) {
      recipe.window = readWindow(json, recipe.op == RecipeOp::View ? recipe.shape : readShape(json.at("window")));
    }
  }

  KernelRef readKernel(const Json& json) const {
    if (json.isString()) {
      return {repro_.files[0].name, json.asString(), 0, {}};
    }
    const Json* line = json.find("line");
    return {json.find("file") != nullptr ? json.at("file").asString() : repro_.files[0].name,
            json.at("name").asString(), line != nullptr ? readIndex(*line) : 0, readNamed(json.find("captures"))};
  }

  std::vector<Argument> readNamed(const Json* object) const {
    std::vector<Argument> arguments;
    for (size_t i = 0; object != nullptr && i < object->keys().size(); ++i) {
      arguments.push_back(readArgument(object->values()[i]));
      arguments.back().name = object->keys()[i];
    }
    return arguments;
  }

  Argument readArgument(const Json& json) const {
    switch (json.kind()) {
      case Json::Kind::Null:
        return {};
      case Json::Kind::Bool:
        return Argument::ofBool(json.asBool());
      case Json::Kind::Integer:
        return Argument::ofInt(json.asInteger());
      case Json::Kind::Unsigned:
        return Argument::of(Kind::Int, DType::U64, json.asUnsigned());
      case Json::Kind::Float:
        return Argument::ofFloat(json.asDouble());
      case Json::Kind::String:
        return Argument::ofText(Kind::String, json.asString());
      case Json::Kind::Object:
        return readTagged(json);
      case Json::Kind::Array:
        break;
    }
    Argument tuple = Argument::of(Kind::Tuple);
    for (const Json& item : json.items()) {
      tuple.items.push_back(readArgument(item));
    }
    return tuple;
  }

  Argument readTagged(const Json& json) const {
    Argument argument;
    if (const Json* integer = json.find("int")) {
      const Json number = unquoted(*integer);
      argument = number.kind() == Json::Kind::Unsigned ? readArgument(number) : Argument::ofInt(number.asInteger());
    } else if (const Json* real = json.find("float")) {
      argument = Argument::ofFloat(readFloat(*real));
    } else if (const Json* type = json.find("type")) {
      argument = Argument::of(Kind::DType, readDType(*type));
    } else if (const Json* scalar = json.find("scalar")) {
      const DType dtype = readDType(json.at("dtype"));
      argument = Argument::of(Kind::Scalar, dtype, readElement(*scalar, dtype));
    } else if (const Json* unknown = json.find("unknown")) {
      argument = Argument::ofText(Kind::Unknown, unknown->asString());
    } else if (const Json* fields = json.find("fields")) {
      argument.kind = Kind::Tuple;
      argument.items = readNamed(fields);
      argument.text = optionalString(json, "class");
    } else if (const Json* constant = json.find("constexpr")) {
      argument.kind = Kind::Constexpr;
      argument.items.push_back(readArgument(*constant));
    } else if (const Json* expression = json.find("python")) {
      argument = Argument::ofText(Kind::Expression, expression->asString());
    } else if (const Json* descriptor = json.find("descriptor")) {
      argument =
          Argument::ofText(Kind::Descriptor, json.find("padding") != nullptr ? json.at("padding").asString() : "zero");
      argument.view = readView(*descriptor);
      argument.block = readShape(json.at("block"));
      argument.roundsToTf32 = json.find("roundsToTf32") != nullptr && json.at("roundsToTf32").asBool();
      if (const Json* swizzle = json.find("swizzle")) {
        argument.swizzle = static_cast<int32_t>(std::clamp<int64_t>(swizzle->asInteger(), -1, INT32_MAX));
        argument.isFp4Padded = json.find("fp4Padded") != nullptr && json.at("fp4Padded").asBool();
        argument.cgaLayout = json.find("cgaLayout") != nullptr ? readShape(json.at("cgaLayout")) : Shape();
      }
    } else if (const Json* address = json.find("address"); address != nullptr || json.find("buffer") != nullptr) {
      argument.kind = Kind::Tensor;
      argument.isAddress = address != nullptr;
      argument.view = readView(argument.isAddress ? *address : json);
    } else {
      refuseUnknown(concat("kind of argument ", json.dump().substr(0, 60)));
    }
    return argument;
  }

  Launch readLaunch(const Json& json) const {
    Launch launch;
    launch.kernel = readKernel(json.at("launch"));
    const std::vector<Json>& grid = json.at("grid").items();
    if (grid.empty() || grid.size() > 3) {
      refuse("a grid has one to three counts");
    }
    std::transform(grid.begin(), grid.end(), launch.grid.begin(), readIndex);
    launch.arguments = readNamed(json.find("args"));
    launch.options = readNamed(json.find("options"));
    launch.config = optionalString(json, "config");
    launch.obstacle = optionalString(json, "obstacle");
    launch.place = readPlace(json);
    return launch;
  }

  void readStep(const Json& json) {
    const auto tolerance = [&](std::string_view key) {
      return json.find(key) != nullptr ? readFloat(json.at(key)) : 0;
    };
    if (json.find("launch") != nullptr) {
      repro_.steps.emplace_back(readLaunch(json));
    } else if (const Json* view = json.find("write")) {
      repro_.steps.emplace_back(Write{readView(*view), readRecipe(json.at("data")), readRelocations(json)});
    } else if (const Json* label = json.find("check")) {
      const bool equalNan = json.find("equal_nan") != nullptr && json.at("equal_nan").asBool();
      repro_.steps.emplace_back(Check{readText(*label), readRecipe(json.at("actual")), readRecipe(json.at("expected")),
                                      tolerance("rtol"), tolerance("atol"), equalNan, readPlace(json)});
    } else {
      refuseUnknown(concat("kind of step ", json.dump().substr(0, 60)));
    }
  }

  void readObservation(const Json& json) {
    Observation seen;
    seen.compiler = optionalString(json, "compiler");
    seen.device = optionalString(json, "device");
    seen.outcome = optionalString(json, "outcome");
    seen.message = json.find("message") != nullptr ? json.at("message").asString() : "";
    const Json* versions = json.find("versions");
    for (size_t i = 0; versions != nullptr && i < versions->keys().size(); ++i) {
      seen.versions.emplace_back(versions->keys()[i], versions->values()[i].asString());
    }
    for (const Json& result : optionalList(json, "results")) {
      seen.results.push_back({readView(result.at("view")), readRecipe(result.at("data"))});
    }
    repro_.observations.push_back(std::move(seen));
  }

  Repro repro_;
  std::string where_;
  std::map<std::string, uint32_t> buffers_;
  std::vector<RecipeId> listed_;  ///< What each index into "recipes" became, as nested recipes take ids too.
  bool inStep_ = false;
};

}  // namespace

Repro parseRepro(std::string_view json) {
  const Json root = Json::parse(json);
  const Json* member = root.isObject() ? root.find("tilekern") : nullptr;
  const Json version = member != nullptr && !member->isString() ? unquoted(*member) : Json();
  if (version.kind() != Json::Kind::Integer || version.asInteger() < 1) {
    refuse("this JSON is not a Tilekern repro: it has no \"tilekern\" member with a version number");
  }
  if (version.asInteger() > kFormatVersion) {
    refuse(concat("this repro has format version ", version.asInteger(), ", and this Tilekern reads up to version ",
                  kFormatVersion),
           "upgrade Tilekern to open it");
  }
  Repro repro = Reader().read(root);
  validate(repro);
  return repro;
}

}  // namespace tk::repro
