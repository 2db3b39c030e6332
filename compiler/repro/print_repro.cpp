// A repro to JSON, leaving out what the reader would assume.
#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/ir/arithmetic.h"
#include "compiler/repro/repro.h"
#include "compiler/support/json.h"
#include "compiler/support/text.h"
#include "compiler/tensors/base64.h"

namespace tk::repro {
namespace {

/// Beyond this, a tool that holds numbers as doubles would round an integer.
constexpr int64_t kLargestSafeInteger = (int64_t{1} << 53) - 1;
/// Literals up to this many elements are written as numbers, for people to read and edit.
constexpr int64_t kMostReadableElements = 64;

Json printInteger(int64_t value) {
  return value >= -kLargestSafeInteger && value <= kLargestSafeInteger ? Json(value) : Json(concat(value));
}

Json printUnsigned(uint64_t value) {
  return value <= uint64_t{kLargestSafeInteger} ? Json(value) : Json(concat(value));
}

Json printFloat(double value) {
  if (value == 0 && std::signbit(value)) {
    return "-0";
  }
  return std::isfinite(value) ? Json(value) : std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

Json printElement(Bits bits, DType dtype) {
  if (!isFloat(dtype)) {
    return isSigned(dtype) ? printInteger(integerValue(bits, dtype)) : printUnsigned(bits);
  }
  if (!std::isnan(toDouble(bits, dtype))) {
    return printFloat(toDouble(bits, dtype));
  }
  std::string text = "0x";
  appendHex(text, bits, bitWidth(dtype) / 4);
  return text;
}

Json printShape(const Shape& shape) {
  Json list = Json::array();
  for (const int64_t length : shape) {
    list.push(printInteger(length));
  }
  return list;
}

void setText(Json& object, std::string_view key, const std::string& text) {
  if (!text.empty()) {
    object.set(key, text);
  }
}

void setList(Json& object, std::string_view key, Json list) {
  if (!list.items().empty()) {
    object.set(key, std::move(list));
  }
}

template <typename Item, typename Print>
Json printEach(const std::vector<Item>& items, Print print) {
  Json list = Json::array();
  for (const Item& item : items) {
    list.push(print(item));
  }
  return list;
}

void setWindow(Json& object, const Window& window) {
  if (window.strides != Window::dense(window.shape).strides) {
    object.set("strides", printShape(window.strides));
  }
  if (window.offset != 0) {
    object.set("offset", printInteger(window.offset));
  }
}

void setLiteral(Json& object, const Recipe& recipe) {
  const Array array = {recipe.dtype, recipe.shape, recipe.bytes};
  const bool oddBooleans = recipe.dtype == DType::I1 &&
                           std::any_of(recipe.bytes->begin(), recipe.bytes->end(), [](uint8_t b) { return b > 1; });
  if (array.size() > kMostReadableElements || oddBooleans) {
    object.set("base64", encodeBase64(*recipe.bytes, Base64::Standard));
    return;
  }
  Json values = Json::array();
  for (int64_t i = 0; i < array.size(); ++i) {
    values.push(printElement(array.at(i), recipe.dtype));
  }
  object.set("values", std::move(values));
}

class Printer {
 public:
  explicit Printer(const Repro& repro) : repro_(repro) {}

  Json document() const {
    Json files = Json::object();
    for (const SourceFile& file : repro_.files) {
      files.set(file.name, file.text);
    }
    Json root = Json::object().set("tilekern", kFormatVersion).set("triton", name(repro_.triton));
    root.set("files", std::move(files));
    setText(root, "call", repro_.call);
    setText(root, "target", repro_.target);
    const auto printOne = [this](const auto& item) { return this->print(item); };
    setList(root, "recipes", printEach(repro_.recipes, printOne));
    setList(root, "buffers", printEach(repro_.buffers, printOne));
    setList(root, "steps", printEach(repro_.steps, [&](const Step& step) { return std::visit(printOne, step); }));
    setList(root, "unchecked", printEach(repro_.unchecked, printOne));
    setList(root, "notes", printEach(repro_.notes, [](const std::string& note) { return Json(note); }));
    setList(root, "observations", printEach(repro_.observations, printOne));
    for (const auto& [key, member] : {std::pair{"choice", &repro_.choice}, {"page", &repro_.page}}) {
      if (!member->isNull()) {
        root.set(key, *member);
      }
    }
    return root;
  }

 private:
  Json print(const Recipe& recipe) const {
    Json json = Json::object().set("op", name(recipe.op));
    const Recipe* first = recipe.inputs.empty() ? nullptr : &repro_.recipes[recipe.inputs[0]];
    const Shape& shape = recipe.op == RecipeOp::View ? recipe.window.shape : recipe.shape;
    if (first == nullptr || first->dtype != recipe.dtype) {
      json.set("dtype", name(recipe.dtype));
    }
    if (first == nullptr || first->shape != shape) {
      json.set("shape", printShape(shape));
    }
    setList(json, "of", printEach(recipe.inputs, [](RecipeId id) { return Json(id); }));
    if (isRandom(recipe.op)) {
      json.set("seed", printUnsigned(recipe.seed));
    }
    if (recipe.op == RecipeOp::Literal) {
      setLiteral(json, recipe);
    } else if (recipe.op == RecipeOp::Fill && recipe.value != 0) {
      json.set("value", printElement(recipe.value, recipe.dtype));
    } else if (recipe.op == RecipeOp::Integers) {
      json.set("low", printInteger(recipe.low)).set("high", printInteger(recipe.high));
    } else if (recipe.op == RecipeOp::Read) {
      json.set("buffer", repro_.buffers[recipe.buffer].name).set("step", recipe.step);
    } else if (recipe.op == RecipeOp::View) {
      setWindow(json, recipe.window);
    } else if (recipe.op == RecipeOp::Update) {
      setWindow(json.set("window", printShape(recipe.window.shape)), recipe.window);
    }
    return json;
  }

  Json print(const Relocation& relocation) const {
    return Json::object()
        .set("at", relocation.at)
        .set("buffer", repro_.buffers[relocation.buffer].name)
        .set("offset", relocation.offset);
  }

  void setRelocations(Json& object, const std::vector<Relocation>& relocations) const {
    setList(object, "relocations", printEach(relocations, [this](const Relocation& one) { return print(one); }));
  }

  Json print(const Buffer& buffer) const {
    Json json = Json::object().set("name", buffer.name).set("bytes", buffer.bytes);
    if (buffer.data) {
      json.set("data", *buffer.data);
    }
    setRelocations(json, buffer.relocations);
    return json;
  }

  Json print(const View& view) const {
    Json json = Json::object().set("buffer", repro_.buffers[view.buffer].name).set("dtype", name(view.dtype));
    setWindow(json.set("shape", printShape(view.window.shape)), view.window);
    return json;
  }

  Json print(const KernelRef& function) const {
    if (function.file == repro_.files[0].name && function.line == 0 && function.captures.empty()) {
      return function.name;
    }
    Json json = Json::object().set("file", function.file).set("name", function.name);
    if (function.line != 0) {
      json.set("line", function.line);
    }
    if (!function.captures.empty()) {
      json.set("captures", printNamed(function.captures));
    }
    return json;
  }

  Json printNamed(const std::vector<Argument>& arguments) const {
    Json json = Json::object();
    for (const Argument& argument : arguments) {
      json.set(argument.name, print(argument));
    }
    return json;
  }

  Json print(const Argument& argument) const {
    using Kind = Argument::Kind;
    const auto tagged = [](std::string_view tag, Json value) { return Json::object().set(tag, std::move(value)); };
    switch (argument.kind) {
      case Kind::None:
        return {};
      case Kind::Bool:
        return argument.bits != 0;
      case Kind::Int: {
        const Json number = printElement(argument.bits, argument.dtype);
        return number.isString() ? tagged("int", number) : number;
      }
      case Kind::Float:
        return tagged("float", printFloat(std::bit_cast<double>(argument.bits)));
      case Kind::String:
        return argument.text;
      case Kind::DType:
        return tagged("type", name(argument.dtype));
      case Kind::Expression:
        return tagged("python", argument.text);
      case Kind::Tuple:
        if (!argument.items.empty() && !argument.items[0].name.empty()) {
          Json tuple = tagged("fields", printNamed(argument.items));
          setText(tuple, "class", argument.text);
          return tuple;
        }
        return printEach(argument.items, [this](const Argument& item) { return print(item); });
      case Kind::Constexpr:
        return tagged("constexpr", print(argument.items[0]));
      case Kind::Scalar:
        return tagged("scalar", printElement(argument.bits, argument.dtype)).set("dtype", name(argument.dtype));
      case Kind::Tensor:
        return argument.isAddress ? tagged("address", print(argument.view)) : print(argument.view);
      case Kind::Descriptor: {
        Json json = tagged("descriptor", print(argument.view))
                        .set("block", printShape(argument.block))
                        .set("padding", argument.text);
        if (argument.roundsToTf32) {
          json.set("roundsToTf32", true);
        }
        if (argument.isFp4Padded) {
          json.set("fp4Padded", true);
        }
        if (!argument.cgaLayout.empty()) {
          json.set("cgaLayout", printShape(argument.cgaLayout));
        }
        if (argument.swizzle) {
          json.set("swizzle", *argument.swizzle);
        }
        return json;
      }
      case Kind::Unknown:
        break;
    }
    return tagged("unknown", argument.text);
  }

  Json print(const Launch& launch) const {
    Json json = Json::object().set("launch", print(launch.kernel));
    json.set("grid", printShape({launch.grid[0], launch.grid[1], launch.grid[2]}));
    json.set("args", printNamed(launch.arguments));
    if (!launch.options.empty()) {
      json.set("options", printNamed(launch.options));
    }
    setText(json, "config", launch.config);
    setText(json, "obstacle", launch.obstacle);
    setText(json, "at", describe(launch.place));
    return json;
  }

  Json print(const Write& write) const {
    Json json = Json::object().set("write", print(write.view)).set("data", write.data);
    setRelocations(json, write.relocations);
    return json;
  }

  static Json print(const Check& check) {
    Json json = Json::object().set("check", check.label).set("actual", check.actual).set("expected", check.expected);
    json.set("rtol", printFloat(check.rtol)).set("atol", printFloat(check.atol));
    if (check.equalNan) {
      json.set("equal_nan", true);
    }
    setText(json, "at", describe(check.place));
    return json;
  }

  static Json print(const Unchecked& unchecked) {
    Json json = Json::object().set("reason", unchecked.reason);
    setText(json, "at", describe(unchecked.place));
    return json;
  }

  Json print(const Observation& seen) const {
    Json json = Json::object().set("compiler", seen.compiler).set("device", seen.device).set("outcome", seen.outcome);
    setText(json, "message", seen.message);
    Json versions = Json::object();
    for (const auto& [package, version] : seen.versions) {
      versions.set(package, version);
    }
    json.set("versions", std::move(versions));
    setList(json, "results", printEach(seen.results, [this](const Observation::Result& result) {
              return Json::object().set("view", print(result.view)).set("data", result.data);
            }));
    return json;
  }

  const Repro& repro_;
};

}  // namespace

std::string printRepro(const Repro& repro, bool indented) {
  return Printer(repro).document().dump(indented) + (indented ? "\n" : "");
}

}  // namespace tk::repro
