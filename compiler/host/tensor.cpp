// What Python's own operations do with tensors, dtypes and addresses.
#include "compiler/host/tensor.h"

#include <algorithm>
#include <array>

#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/container_subclass.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/effects.h"
#include "compiler/host/session.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Value;

struct NamedDType {
  std::string_view name;
  std::optional<DType> type;
};

/// A type's own name comes before its aliases.
constexpr auto kTorchDTypes = std::to_array<NamedDType>({
    {"bool", DType::I1},
    {"int8", DType::I8},
    {"int16", DType::I16},
    {"int32", DType::I32},
    {"int64", DType::I64},
    {"uint8", DType::U8},
    {"uint16", DType::U16},
    {"uint32", DType::U32},
    {"uint64", DType::U64},
    {"float16", DType::F16},
    {"bfloat16", DType::BF16},
    {"float32", DType::F32},
    {"float64", DType::F64},
    {"short", DType::I16},
    {"int", DType::I32},
    {"long", DType::I64},
    {"half", DType::F16},
    {"float", DType::F32},
    {"double", DType::F64},
    {"float8_e4m3fn", DType::F8E4},
    {"float8_e4m3fnuz", DType::F8E4B8},
    {"float8_e5m2", DType::F8E5},
    {"float8_e5m2fnuz", DType::F8E5B16},
    {"float8_e8m0fnu", {}},
    {"complex32", {}},
    {"complex64", {}},
    {"complex128", {}},
});

/// By ast::BinaryOp.
constexpr std::array<RecipeOp, 13> kBinaryOps = {
    RecipeOp::Add, RecipeOp::Sub, RecipeOp::Mul, RecipeOp::Matmul, RecipeOp::Div, RecipeOp::FloorDiv, RecipeOp::Mod,
    RecipeOp::Pow, RecipeOp::Shl, RecipeOp::Shr, RecipeOp::And,    RecipeOp::Or,  RecipeOp::Xor};

Value callMethod(py::Evaluator& ev, std::string_view name, py::Values arguments) {
  return py::call(ev, tensorMethod(ev, name), {std::move(arguments)});
}

/// The value of a lone element, or an Unknown.
Value loneValue(py::Evaluator& ev, const Tensor& tensor) {
  if (tensor.size() != 1) {
    ev.raise("RuntimeError", concat("a tensor with ", tensor.size(), " elements does not stand for one value"));
  }
  Data data = Session::memory(ev).read(tensor);
  const std::optional<repro::Array> array = Session::memory(ev).fetch(data, Memory::kLargeWork);
  return array ? elementValue(array->at(0), tensor.dtype) : data.unknown;
}

Value property(py::Evaluator& ev, Tensor& tensor, std::string_view name) {
  if (name == "shape") {
    return shapeValue(ev, tensor.shape());
  }
  if (name == "dtype") {
    return dtypeValue(ev, tensor.dtype);
  }
  if (name == "ndim") {
    return Value::integer(tensor.shape().size());
  }
  if (name == "is_cuda" || name == "is_cpu") {
    return Value::boolean(tensor.storage->onGpu == (name == "is_cuda"));
  }
  if (name == "__class__") {
    return tensor.isPythonNumber ? py::findBuiltinName(ev, tensor.typeName()) : tensorClass(ev);
  }
  if (name == "requires_grad") {
    return Value::boolean(tensor.requiresGrad());
  }
  return tensor.attributes.get(name);
}

}  // namespace

Tensor& toTensor(py::Evaluator& ev, Value value) {
  auto* tensor = value.as<Tensor>();
  if (tensor == nullptr) {
    ev.raise("TypeError", concat("expected a tensor, not ", py::typeName(value)));
  }
  return *tensor;
}

DType toDType(py::Evaluator& ev, Value value) {
  const auto* dtype = value.as<TorchDType>();
  if (dtype == nullptr) {
    const std::array<std::pair<std::string_view, DType>, 3> builtins = {
        {{"bool", DType::I1}, {"int", DType::I64}, {"float", DType::F64}}};
    for (const auto& [name, type] : builtins) {
      if (value.identical(py::attribute(ev, py::findModule(ev, "builtins"), name))) {
        return type;
      }
    }
    ev.raise("TypeError", concat("expected a torch dtype, not ", py::repr(ev, value)));
  }
  if (!dtype->type) {
    ev.raise("NotImplementedError", concat("tensors of torch.", dtype->name, " are not supported"));
  }
  return *dtype->type;
}

Shape toShape(py::Evaluator& ev, const py::Values& sizes) {
  Shape shape;
  for (const Value size : sizes.size() == 1 && sizes[0].isSequence() ? sizes[0].items() : sizes) {
    shape.push_back(py::toInt(ev, size, "a size"));
  }
  if (shape.size() > limits::kTensorRank) {
    ev.raise("RuntimeError", concat("a tensor has at most ", limits::kTensorRank, " axes"));
  }
  return shape;
}

Value shapeValue(py::Evaluator& ev, const Shape& shape) {
  py::Values items;
  for (const int64_t length : shape) {
    items.push_back(Value::integer(length));
  }
  return py::ContainerSubclass::named(ev, py::kTorchSize, "tuple").adopt(ev.tuple(std::move(items)));
}

Value findTorchDType(py::Evaluator& ev, std::string_view name) {
  const auto named =
      std::find_if(kTorchDTypes.begin(), kTorchDTypes.end(), [&](const auto& row) { return row.name == name; });
  if (named == kTorchDTypes.end()) {
    return {};
  }
  const auto own = !named->type ? named : std::find_if(kTorchDTypes.begin(), named, [&](const auto& row) {
    return row.type == named->type;
  });
  py::Scope& made = Session::of(ev).dtypes;
  if (!made.get(own->name).present()) {
    made.set(own->name, ev.make<TorchDType>(own->name, own->type));
  }
  return made.get(own->name);
}

Value dtypeValue(py::Evaluator& ev, DType dtype) {
  const auto own = std::ranges::find(kTorchDTypes, std::optional(dtype), &NamedDType::type);
  ensure(own != kTorchDTypes.end(), "a tensor of host code has one of PyTorch's types");
  return findTorchDType(ev, own->name);
}

size_t toAxis(py::Evaluator& ev, Value axis, size_t rank) {
  const int64_t given = py::toInt(ev, axis, "the axis");
  const int64_t index = given < 0 ? given + static_cast<int64_t>(rank) : given;
  if (index < 0 || index >= static_cast<int64_t>(rank)) {
    ev.raise("IndexError", concat("axis ", given, " is out of range for a tensor with ", rank, " axes"));
  }
  return static_cast<size_t>(index);
}

std::string TorchDType::repr(py::Evaluator& /*ev*/) { return concat("torch.", name); }

Value TorchDType::attribute(py::Evaluator& /*ev*/, std::string_view attributeName) {
  if (attributeName == "is_floating_point") {
    return Value::boolean(name.find("float") != std::string_view::npos);
  }
  if (attributeName == "is_complex") {
    return Value::boolean(name.starts_with("complex"));
  }
  if (attributeName == "is_signed") {
    return Value::boolean(!type || isFloat(*type) || isSigned(*type));
  }
  if (attributeName == "itemsize" && (type || name.starts_with("float8"))) {
    return Value::integer(type ? byteWidth(*type) : 1);
  }
  return {};
}

std::string Tensor::typeName() const {
  return !isPythonNumber ? "Tensor" : isFloat(dtype) ? "float" : dtype == DType::I1 ? "bool" : "int";
}

std::string Tensor::repr(py::Evaluator& /*ev*/) {
  return concat("tensor(", name(dtype), repro::describe(shape()), ")");
}

Value Tensor::attribute(py::Evaluator& ev, std::string_view name) {
  if (const Value value = property(ev, *this, name); value.present()) {
    return value;
  }
  if (const Value method = ev.method(tensorMethods(), name, this); method.present()) {
    return method;
  }
  if (const Value getter = libraryName(ev, "tensor_methods", concat("get_", name)); getter.present()) {
    return py::call(ev, getter, {{this}});
  }
  if (name == "backward") {
    return ev.make<py::Method>(libraryName(ev, "torch_autograd", "_backward"), this);
  }
  const Value method = tensorMethod(ev, name == "__abs__" ? "abs" : name);
  if (method.present() || name.starts_with("_")) {
    return method.present() ? Value(ev.make<py::Method>(method, this)) : Value();
  }
  const Value unknown = py::tameUnknown(ev, concat("Tensor.", name, " is not followed"));
  if (name.starts_with("resize") || name.starts_with("register_") || name == "as_strided_") {
    Session::of(ev).guesses(ev, concat("Tensor.", name, " is not followed"));
  }
  if (name == "imag" || name == "H" || name == "mH") {
    Session::of(ev).mayFail(ev, concat("Tensor.", name, " is not followed, and few tensors have it"));
  }
  const bool isInNumPy = dtype != DType::BF16 && !isFloat8(dtype);
  if (name == "numpy" && (!isInNumPy || storage->onGpu || (requiresGrad() && Session::of(ev).gradEnabled))) {
    Session::of(ev).mayFail(
        ev, "numpy() takes no tensor that is on the GPU, has a gradient, or has a type that NumPy lacks");
  }
  const bool isAlias = mayGiveView(name) || name == "numpy" || name == "H" || name == "mH" ||
                       name.ends_with("storage") || name.ends_with("_");
  unknown.as<py::Unknown>()->held.assign(isAlias ? 1 : 0, this);
  return unknown;
}

void Tensor::become(const Tensor& other) {
  storage = other.storage;
  dtype = other.dtype;
  window = other.window;
}

bool Tensor::setAttribute(py::Evaluator& ev, std::string_view name, Value value) {
  if (const auto* other = value.as<Tensor>(); other != nullptr && name == "data") {
    become(*other);
  } else if (name == "data") {
    Session::of(ev).guesses(ev, "the tensor is given data whose shape is not known");
    assign(ev, *this, value);
  } else if (name == "requires_grad") {
    callMethod(ev, "requires_grad_", {this, value});
  } else {
    attributes.set(ev.keep(name), value);
  }
  return true;
}

Value Tensor::item(py::Evaluator& ev, Value index) {
  if (const Value unknown = findUnknownIndex(ev, index); unknown.present()) {
    return py::holding(ev, unknown, {this});
  }
  Tensor* view = basicIndex(ev, *this, index);
  return view != nullptr ? view : callMethod(ev, "gather_by_index", {this, index});
}

bool Tensor::setItem(py::Evaluator& ev, Value index, Value value) {
  if (const Value unknown = findUnknownIndex(ev, index); unknown.present()) {
    assign(ev, *this, unknown);
  } else if (const Tensor* view = basicIndex(ev, *this, index)) {
    checkOverlap(ev, *view, value);
    assign(ev, *view, value);
  } else {
    if (const auto* source = value.as<Tensor>();
        source != nullptr && source->storage == storage && source->window == window) {
      ev.raise("RuntimeError", "a tensor cannot be stored into itself through a list or a mask", "clone it first");
    }
    checkOverlap(ev, *this, value);
    assign(ev, *this, callMethod(ev, "stored_by_index", {this, index, value}));
  }
  return true;
}

Value Tensor::unary(py::Evaluator& ev, ast::UnaryOp op) {
  if (op == ast::UnaryOp::Invert) {
    return elementwise(ev, RecipeOp::Xor, {this, dtype == DType::I1 ? Value::boolean(true) : Value::integer(-1)});
  }
  return op == ast::UnaryOp::Minus ? elementwise(ev, RecipeOp::Neg, {this}) : this;
}

Value Tensor::binary(py::Evaluator& ev, ast::BinaryOp op, Value other, bool reflected) {
  if (!isOperand(other)) {
    return {};
  }
  py::Values operands = reflected ? py::Values{other, this} : py::Values{this, other};
  if (op == ast::BinaryOp::MatMul) {
    return callMethod(ev, "matmul", std::move(operands));
  }
  checkDevices(ev, operands);
  // Autocast widens these two.
  if (Session::of(ev).autocast.given() && Session::of(ev).torchDepth == 0 && !isPythonNumber &&
      (op == ast::BinaryOp::Pow || (op == ast::BinaryOp::Div && reflected))) {
    return callMethod(ev, op == ast::BinaryOp::Pow ? "pow" : "true_divide", std::move(operands));
  }
  if (op == ast::BinaryOp::Pow && reflected && !isPythonNumber) {
    return callMethod(ev, "pow", std::move(operands));
  }
  return elementwise(ev, kBinaryOps[static_cast<size_t>(op)], operands, op == ast::BinaryOp::Div);
}

Value Tensor::inPlace(py::Evaluator& ev, ast::BinaryOp op, Value other) {
  if (isPythonNumber || !(isOperand(other) || other.isUnknown()) || op == ast::BinaryOp::MatMul) {
    return {};
  }
  checkOverlap(ev, *this, other);
  assignResult(ev, *this, other.isUnknown() ? other : binary(ev, op, other, false));
  return this;
}

Value Tensor::compare(py::Evaluator& ev, ast::CompareOp op, Value other) {
  if (!isOperand(other)) {
    return {};
  }
  checkDevices(ev, {this, other});
  constexpr std::array<RecipeOp, 6> kOps = {RecipeOp::Eq, RecipeOp::Ne, RecipeOp::Lt,
                                            RecipeOp::Le, RecipeOp::Lt, RecipeOp::Le};
  return elementwise(ev, kOps[static_cast<size_t>(op)],
                     op >= ast::CompareOp::Gt ? py::Values{other, this} : py::Values{this, other});
}

Value Tensor::truth(py::Evaluator& ev) {
  Value value = loneValue(ev, *this);
  if (value.isUnknown()) {
    value = py::tameUnknown(ev, Session::of(ev).explain(value.as<py::Unknown>()->cause, ev.loc));
    Memory& memory = Session::memory(ev);
    Session::of(ev).lastTest = {value, memory.read(*copyOf(ev, *this, DType::I1, false, true)), ev.depth};
  }
  return py::truth(ev, value);
}

Value Tensor::number(py::Evaluator& ev) { return size() == 1 ? loneValue(ev, *this) : Value(); }

Value Tensor::length(py::Evaluator& /*ev*/) { return shape().empty() ? Value() : Value::integer(shape()[0]); }

Value Tensor::elements(py::Evaluator& ev) {
  if (shape().empty()) {
    return {};
  }
  ev.spend(std::min(shape()[0], int64_t{1} << 40) * 4);
  py::Values rows;
  for (int64_t i = 0; i < shape()[0]; ++i) {
    rows.emplace_back(basicIndex(ev, *this, Value::integer(i)));
  }
  return ev.list(std::move(rows));
}

Value Address::binary(py::Evaluator& ev, ast::BinaryOp op, Value other, bool reflected) {
  constexpr int64_t kAlignment = 256;
  if (other.isInteger() && other.asInteger() >= -storage.bytes - kAlignment &&
      other.asInteger() <= storage.bytes + kAlignment) {
    const auto amount = static_cast<int64_t>(other.asInteger());
    const int64_t moved = offset + (op == ast::BinaryOp::Add ? amount : -amount);
    if ((op == ast::BinaryOp::Add || (op == ast::BinaryOp::Sub && !reflected)) && moved >= 0 &&
        moved <= storage.bytes) {
      return ev.make<Address>(storage, moved);
    }
    if (op == ast::BinaryOp::Mod && !reflected && amount > 0 && kAlignment % amount == 0) {
      return Value::integer(offset % amount);
    }
    if (op == ast::BinaryOp::BitAnd && amount >= 0 && amount < kAlignment) {
      return Value::integer(offset & amount);
    }
  }
  return number(ev);
}

Value Address::compare(py::Evaluator& ev, ast::CompareOp op, Value other) {
  const auto* address = other.as<Address>();
  if (address == nullptr || op > ast::CompareOp::Ne) {
    return number(ev);
  }
  return Value::boolean((&address->storage == &storage && address->offset == offset) == (op == ast::CompareOp::Eq));
}

Value Address::number(py::Evaluator& ev) { return ev.unknown("a tensor's address is not known until the repro runs"); }

}  // namespace tk::host
