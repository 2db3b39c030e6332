#include "runtime-native/python/native/arguments.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "compiler/ir/arithmetic.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"
#include "runtime-native/python/native/exchange.h"
#include "runtime-native/python/native/torch_storage.h"

namespace tk::python {

struct TensorType {
  nb::handle type;
  bool hasIsCuda;
  bool isReadOnly;
  const ExchangeTable* exchangeTable;  ///< May be null.
  std::optional<TorchStorage> storage;
};

namespace {

using frontend::Argument;

/// What runtime.tensors has taught the launcher. The references are never given back.
struct Learned {
  std::deque<TensorType> tensors;
  std::vector<PyObject*> descriptors;
  std::vector<std::pair<PyObject*, DType>> elements;
  PyObject* dataPtr = PyUnicode_InternFromString("data_ptr");
  PyObject* dtype = PyUnicode_InternFromString("dtype");
  PyObject* isCuda = PyUnicode_InternFromString("is_cuda");
};

Learned& learned() {
  static Learned known;
  return known;
}

nb::object helper(const char* name) { return nb::module_::import_("tilekern.runtime.tensors").attr(name); }

const TensorType* tensorTypeOf(nb::handle value) {
  for (const TensorType& known : learned().tensors) {
    if (known.type.is(value.type())) {
      return &known;
    }
  }
  return nullptr;
}

bool isDescriptor(nb::handle value) {
  return std::ranges::find(learned().descriptors, value.type().ptr()) != learned().descriptors.end();
}

[[noreturn]] void refuse(PyObject* exception, std::string_view parameter, std::string_view problem) {
  raiseError(exception, concat("the argument '", parameter, "' ", problem));
}

std::optional<DType> parseElement(std::string_view text) { return text == "u1" ? DType::I1 : parseDType(text); }
std::string_view elementName(DType type) { return type == DType::I1 ? "u1" : name(type); }

/// Nothing for a type that kernels lack.
std::optional<DType> findElement(nb::handle tensor) {
  constexpr size_t kMostKept = 64;
  const nb::object element = owned(PyObject_GetAttr(tensor.ptr(), learned().dtype));
  for (const auto& [object, type] : learned().elements) {
    if (object == element.ptr()) {
      return type;
    }
  }
  const nb::object name = helper("canonical_element")(element);
  const std::optional<DType> type = name.is_none() ? std::nullopt : parseElement(textOf(name));
  if (type && learned().elements.size() < kMostKept) {
    learned().elements.emplace_back(element.inc_ref().ptr(), *type);
  }
  return type;
}

DType elementOf(std::string_view parameter, nb::handle tensor) {
  const std::optional<DType> type = findElement(tensor);
  if (!type) {
    refuse(PyExc_TypeError, parameter,
           concat("has elements of ", nb::str(nb::getattr(tensor, "dtype")).c_str(), ", which kernels lack"));
  }
  return *type;
}

Reach reachOf(nb::handle tensor, const TensorType& type, Bits address) {
  if (address == 0) {
    return {};
  }
  if (type.storage) {
    return type.storage->reach(tensor, address);
  }
  const nb::object range = helper("reach_of")(tensor, address);
  if (range.is_none()) {
    return Reach::anywhere();
  }
  const auto begin = nb::cast<uint64_t>(range[0]);
  return {begin, begin + nb::cast<uint64_t>(range[1])};
}

struct Scalar {
  DType type;
  Bits bits;
};

frontend::IntegerArgument readInteger(std::string_view parameter, nb::handle value) {
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) {
    return {static_cast<Bits>(number), false};
  }
  const Bits bits = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse(PyExc_OverflowError, parameter, "is an integer of more than 64 bits");
  }
  return {bits, true};
}

/// Of a bool, an int or a float.
Scalar readScalar(std::string_view parameter, nb::handle value, std::optional<DType> wanted) {
  const bool isInteger = PyLong_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
  if (wanted ? isFloat(*wanted) : !isInteger) {
    const double number = PyFloat_AsDouble(value.ptr());
    if (number == -1 && PyErr_Occurred() != nullptr) {
      throw nb::python_error();
    }
    const DType type = wanted.value_or(DType::F32);
    return {type, type == DType::F32 ? std::bit_cast<uint32_t>(static_cast<float>(number)) : fromDouble(number, type)};
  }
  if (!isInteger) {
    refuse(PyExc_TypeError, parameter,
           concat("is a ", typeNameOf(value), ", and the kernel takes ", longName(*wanted)));
  }
  const frontend::IntegerArgument given = readInteger(parameter, value);
  const DType type = wanted.value_or(PyBool_Check(value.ptr()) ? DType::I1 : given.type());
  const std::optional<Bits> bits = given.as(type);
  if (!bits) {
    refuse(PyExc_OverflowError, parameter, concat("is ", nb::str(value).c_str(), ", too large for ", longName(type)));
  }
  return {type, *bits};
}

bool isNumber(nb::handle value) { return PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr()); }

/// As ASTSource.of_launch reads it.
const char* letterOf(frontend::ValueFacts facts) { return facts.equalsOne ? "1" : (facts.divisibleBy16 ? "D" : ""); }

/// None stands in for any constexpr.
void checkConstant(const Parameter& parameter, nb::handle compiledFor, nb::handle given) {
  if (given.is(compiledFor) || (given.is_none() && parameter.isConstexpr)) {
    return;
  }
  const auto unwrapped = [](nb::handle value) {
    return value.type().is(constexprClass()) ? nb::getattr(value, "value") : nb::borrow(value);
  };
  const nb::object wanted = unwrapped(compiledFor);
  const nb::object value = unwrapped(given);
  const bool arePlain = PyLong_CheckExact(wanted.ptr()) && PyLong_CheckExact(value.ptr());
  if (arePlain ? !wanted.equal(value) : !helper("is_same_constant")(wanted, value).is(Py_True)) {
    refuse(PyExc_ValueError, parameter.name,
           concat("is ", isNumber(value) ? nb::repr(value).c_str() : "another " + typeNameOf(value),
                  ", and the kernel was compiled for ", nb::repr(wanted).c_str()));
  }
}

void appendType(nb::list* types, const std::string& type, const char* facts) {
  types->append(nb::make_tuple(type, facts));
}

}  // namespace

Signature::Signature(std::string kernelName, const nb::list& params) : kernel(std::move(kernelName)) {
  for (const nb::handle param : params) {
    const auto flag = [&](const char* attribute) { return nb::cast<bool>(param.attr(attribute)); };
    Parameter parameter = {nb::cast<std::string>(param.attr("name"))};
    parameter.key = owned(PyUnicode_InternFromString(parameter.name.c_str()));
    parameter.isConstexpr = flag("is_constexpr");
    parameter.specializes = {!flag("do_not_specialize"), !flag("do_not_specialize_on_alignment")};
    parameter.isConst = flag("is_const");
    parameter.hasDefault = flag("has_default");
    parameter.isCount = parameter.name == "num_warps" || parameter.name == "num_stages" || parameter.name == "maxnreg";
    const auto annotation = nb::cast<std::string>(param.attr("annotation_type"));
    parameter.isPointer = annotation.starts_with('*');
    parameter.type = parseElement(annotation.substr(std::min(annotation.size(), annotation.find_first_not_of("*k"))));
    parameters.push_back(std::move(parameter));
  }
}

std::pmr::vector<PyObject*> Signature::bind(std::span<PyObject* const> positional, PyObject* keywordNames,
                                            PyObject* defaults, std::pmr::vector<PyObject*>& options) const {
  if (positional.size() > parameters.size()) {
    raiseError(PyExc_TypeError, concat(kernel, "() takes ", parameters.size(), " argument",
                                       parameters.size() == 1 ? "" : "s", ", but is given ", positional.size()));
  }
  std::pmr::vector<PyObject*> bound(parameters.size(), options.get_allocator());
  std::ranges::copy(positional, bound.begin());
  for (Py_ssize_t i = 0, count = keywordNames != nullptr ? PyTuple_Size(keywordNames) : 0; i < count; ++i) {
    PyObject* keyword = PyTuple_GetItem(keywordNames, i);
    PyObject* value = *(positional.data() + positional.size() + i);
    auto found = std::ranges::find(parameters, keyword, [](const Parameter& each) { return each.key.ptr(); });
    found = found != parameters.end() ? found : std::ranges::find(parameters, textOf(keyword), &Parameter::name);
    if (found == parameters.end() || (found->isCount && PyLong_CheckExact(value))) {
      options.reserve(2 * count);
      options.insert(options.end(), {keyword, value});
    }
    if (found != parameters.end() && std::exchange(bound[found - parameters.begin()], value) != nullptr) {
      raiseError(PyExc_TypeError, concat(kernel, "() is given the argument '", found->name, "' twice"));
    }
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < bound.size(); ++i) {
    if (bound[i] == nullptr && parameters[i].hasDefault) {
      bound[i] = PyTuple_GetItem(defaults, static_cast<Py_ssize_t>(i));
    } else if (bound[i] == nullptr) {
      missing.push_back(concat('\'', parameters[i].name, '\''));
    }
  }
  if (!missing.empty()) {
    raiseError(PyExc_TypeError, concat(kernel, "() takes ", parameters.size(), " argument",
                                       parameters.size() == 1 ? "" : "s", ", and is missing ", join(missing, ", ")));
  }
  return bound;
}

nb::object Signature::keyOf(std::string_view fingerprint) const {
  if (!lastKey_ || fingerprint != lastFingerprint_) {
    nb::bytes key(fingerprint.data(), fingerprint.size());
    lastFingerprint_ = {key.c_str(), key.size()};
    lastKey_ = std::move(key);
  }
  return lastKey_;
}

void Packer::classify(const Parameter& parameter, nb::handle argument, Fingerprint& key, nb::list* types) {
  PyObject* raw = argument.ptr();
  const auto constant = [&] {
    key.add(argument);
    if (types != nullptr) {
      types->append(nb::make_tuple("constexpr", argument));
    }
  };
  if (parameter.isConstexpr || raw == Py_None) {
    constant();
  } else if (PyLong_CheckExact(raw) || PyFloat_CheckExact(raw) || PyBool_Check(raw)) {
    classifyScalar(parameter, argument, key, types);
  } else if (const TensorType* tensor = tensorTypeOf(argument)) {
    const std::optional<DType> seen = packTensor(parameter.name, argument, *tensor);
    const std::optional<DType> known = parameter.isPointer && parameter.type ? parameter.type : seen;
    const DType element = known ? *known : elementOf(parameter.name, argument);
    classifyPointer(parameter, element, parameter.isConst || tensor->isReadOnly, key, types);
  } else if (PyTuple_Check(raw)) {
    classifyTuple(parameter, argument, key, types);
  } else if (PyUnicode_Check(raw) || argument.type().is(constexprClass())) {
    constant();
  } else if (isDescriptor(argument)) {
    const Argument descriptor = packDescriptor(parameter.name, argument, parameter.specializes);
    const char* fact = descriptor.padsWithNan ? "N" : (descriptor.divisibleBy16 ? "D" : "");
    key.addWord(*fact == 0 ? 'Z' : *fact, descriptor.type);
    key.addWord('R', descriptor.roundsToTf32);
    key.addWord('S', descriptor.swizzle.value_or(-1));
    key.addWord('4', descriptor.isFp4Padded);
    for (const int32_t step : descriptor.cgaLayout) {
      key.addWord('G', step);
    }
    for (const int32_t length : descriptor.blockShape) {
      key.addWord('x', length);
    }
    if (types != nullptr) {
      appendType(types,
                 concat("tensordesc<", name(descriptor.type), tile::print(descriptor.blockShape),
                        descriptor.swizzle ? concat(" swizzle=", *descriptor.swizzle) : "",
                        descriptor.isFp4Padded ? " fp4_padded" : "",
                        descriptor.cgaLayout.empty() ? "" : " cga=" + tile::print(descriptor.cgaLayout), '>'),
                 concat(fact, descriptor.roundsToTf32 ? "R" : "").c_str());
    }
  } else {
    classify(parameter, adapt(parameter.name, argument), key, types);
  }
}

void Packer::classifyScalar(const Parameter& parameter, nb::handle argument, Fingerprint& key, nb::list* types) {
  if (parameter.isPointer && parameter.type) {
    packAddress(readScalar(parameter.name, argument, DType::U64).bits);
    classifyPointer(parameter, *parameter.type, parameter.isConst, key, types);
    return;
  }
  const auto [type, bits] = readScalar(parameter.name, argument, parameter.type);
  values.push_back(bits);
  const char* facts = letterOf(frontend::scalarFacts(type, bits, parameter.specializes));
  key.addWord(facts[0], type);
  if (types != nullptr) {
    appendType(types, std::string(elementName(type)), facts);
  }
}

/// For the address that was packed last.
void Packer::classifyPointer(const Parameter& parameter, DType element, bool isConst, Fingerprint& key,
                             nb::list* types) {
  const char* facts = letterOf(frontend::alignmentFacts(values.back(), parameter.specializes));
  key.bytes += isConst ? 'k' : '*';
  key.addWord(facts[0], element);
  if (types != nullptr) {
    appendType(types, concat(isConst ? "*k" : "*", elementName(element)), facts);
  }
}

void Packer::classifyTuple(const Parameter& parameter, nb::handle argument, Fingerprint& key, nb::list* types) {
  if (Py_EnterRecursiveCall(" in a kernel's argument") != 0) {
    throw nb::python_error();
  }
  const std::unique_ptr<Packer, void (*)(Packer*)> leave(this, [](Packer*) { Py_LeaveRecursiveCall(); });
  key.bytes += '[';
  if (!PyTuple_CheckExact(argument.ptr()) && nb::hasattr(argument, "_fields")) {
    key.addObject(argument.type());
  }
  std::optional<nb::list> items;
  if (types != nullptr) {
    types->append(items.emplace());
  }
  for (const nb::handle item : nb::borrow<nb::tuple>(argument)) {
    classify(parameter, item, key, items ? &*items : nullptr);
  }
  key.bytes += ']';
}

Argument Packer::packDescriptor(std::string_view parameter, nb::handle descriptor, frontend::Specializes specializes) {
  const DType element = elementOf(parameter, packPointer(parameter, nb::getattr(descriptor, "base")).first);
  if (!frontend::alignmentFacts(values.back()).divisibleBy16) {
    refuse(PyExc_ValueError, parameter, "is a descriptor whose base is not 16-byte aligned");
  }
  const auto integer = [&](nb::handle value, DType type) {
    return readScalar(parameter, owned(PyNumber_Index(value.ptr())), type).bits;
  };
  Argument type = {.kind = Argument::Kind::Descriptor, .type = element};
  for (const nb::handle length : nb::getattr(descriptor, "block_shape")) {
    type.blockShape.push_back(static_cast<int32_t>(integer(length, DType::I32)));
  }
  for (const auto& [part, width] : {std::pair("shape", DType::I32), std::pair("strides", DType::I64)}) {
    const size_t before = values.size();
    for (const nb::handle value : nb::getattr(descriptor, part)) {
      values.push_back(integer(value, width));
    }
    if (values.size() - before != type.blockShape.size()) {
      refuse(PyExc_ValueError, parameter, concat("is a descriptor whose ", part, " and block_shape differ in rank"));
    }
  }
  type.divisibleBy16 =
      frontend::alignmentFacts(values[values.size() - type.blockShape.size() - 1], specializes).divisibleBy16;
  const nb::object padding = nb::getattr(descriptor, "padding", nb::none());
  type.padsWithNan = !padding.is_none() && textOf(padding) == "nan";
  type.roundsToTf32 = static_cast<bool>(nb::bool_(nb::getattr(descriptor, "round_f32_to_tf32", nb::none())));
  if (const nb::object layout = nb::getattr(descriptor, "layout", nb::none()); !layout.is_none()) {
    type.swizzle = static_cast<int32_t>(integer(nb::getattr(layout, "swizzle_byte_width"), DType::I32));
    type.isFp4Padded = static_cast<bool>(nb::bool_(nb::getattr(layout, "fp4_padded")));
    for (const nb::handle steps : nb::getattr(layout, "cga_layout")) {
      for (const nb::handle step : steps) {
        type.cgaLayout.push_back(static_cast<int32_t>(integer(step, DType::I32)));
      }
    }
  }
  return type;
}

void Packer::packAddress(Bits address) {
  values.push_back(address);
  reaches.push_back(address != 0 ? Reach::anywhere() : Reach());
}

std::pair<nb::object, std::optional<DType>> Packer::packPointer(std::string_view parameter, nb::handle argument) {
  nb::object tensor = tensorTypeOf(argument) != nullptr ? nb::borrow(argument) : adapt(parameter, argument);
  const TensorType* type = tensorTypeOf(tensor);
  if (type == nullptr) {
    refuse(PyExc_TypeError, parameter, concat("is a ", typeNameOf(argument), ", and the kernel takes a tensor"));
  }
  return {tensor, packTensor(parameter, tensor, *type)};
}

std::optional<DType> Packer::packTensor(std::string_view parameter, nb::handle tensor, const TensorType& type) {
  const auto exchanged = type.exchangeTable != nullptr ? exchange(*type.exchangeTable, tensor) : std::nullopt;
  if (exchanged) {
    values.push_back(exchanged->address);
  } else {
    const nb::object address = owned(PyObject_CallMethodObjArgs(tensor.ptr(), learned().dataPtr, nullptr));
    values.push_back(readScalar(parameter, address, DType::U64).bits);
  }
  reaches.push_back(reachOf(tensor, type, values.back()));
  const auto isPlainlyOnGpu = [&] {
    return exchanged ? exchanged->isOnGpu
                     : type.hasIsCuda && owned(PyObject_GetAttr(tensor.ptr(), learned().isCuda)).is(Py_True);
  };
  if (place_ == Place::Host) {
    tensors.push_back({nb::borrow(tensor), parameter, values.size() - 1});
  } else if (place_ == Place::Gpu && values.back() != 0 && !isPlainlyOnGpu()) {
    helper("check_on_gpu")(tensor, toString(parameter));
  }
  return exchanged ? exchanged->element : std::nullopt;
}

nb::object Packer::adapt(std::string_view parameter, nb::handle argument) {
  const nb::object& adapted = adapted_.emplace_back(helper("adapt")(argument, toString(parameter)));
  if (const nb::object stream = nb::getattr(adapted, "producer_stream", nb::none()); !stream.is_none()) {
    const Bits handle = readScalar(parameter, owned(PyNumber_Index(stream.ptr())), DType::U64).bits;
    // The array interface calls the default stream 1.
    void* queue = std::bit_cast<void*>(handle == 1 ? 0 : handle);
    if (std::ranges::find(streams, queue) == streams.end()) {
      streams.push_back(queue);
    }
  }
  return adapted;
}

void Packer::packPointerAs(DType element, const Parameter& parameter, nb::handle argument) {
  if (argument.is_none() || PyLong_Check(argument.ptr())) {
    packAddress(argument.is_none() ? 0 : readScalar(parameter.name, argument, DType::U64).bits);
    return;
  }
  const auto [tensor, seen] = packPointer(parameter.name, argument);
  // An annotation reinterprets any tensor, and a type that kernels lack can only be meant as another.
  const std::optional<DType> given = parameter.isPointer ? std::nullopt : (seen ? seen : findElement(tensor));
  if (given.value_or(element) != element) {
    refuse(PyExc_TypeError, parameter.name,
           concat("has elements of ", longName(*given), ", and the kernel was compiled for ", longName(element)));
  }
}

bool Packer::packAs(const Argument& wanted, const Parameter& parameter, nb::handle argument, nb::handle constants) {
  const std::string_view name = parameter.name;
  const frontend::ValueFacts needed = {wanted.divisibleBy16, wanted.equalsOne};
  switch (wanted.kind) {
    case Argument::Kind::Scalar: {
      const nb::object number = isNumber(argument) ? nb::borrow(argument) : adapt(name, argument);
      values.push_back(readScalar(name, number, wanted.type).bits);
      return frontend::scalarFacts(wanted.type, values.back()).implies(needed);
    }
    case Argument::Kind::Pointer:
      packPointerAs(wanted.type, parameter, argument);
      return frontend::alignmentFacts(values.back()).implies(needed);
    case Argument::Kind::Constant:
      if (constants) {
        checkConstant(parameter, PyList_GetItem(constants.ptr(), wanted.hostObject.value_or(0)), argument);
      }
      return true;
    case Argument::Kind::Descriptor: {
      const Argument given = packDescriptor(name, argument, {});
      if (given.type != wanted.type || given.blockShape != wanted.blockShape ||
          given.padsWithNan != wanted.padsWithNan || given.roundsToTf32 != wanted.roundsToTf32 ||
          given.swizzle != wanted.swizzle || given.isFp4Padded != wanted.isFp4Padded ||
          given.cgaLayout != wanted.cgaLayout) {
        refuse(PyExc_TypeError, name,
               "differs in type, block shape, layout, padding or rounding from the kernel's descriptor");
      }
      return given.divisibleBy16 || !wanted.divisibleBy16;
    }
    case Argument::Kind::Tuple:
      break;
  }
  const nb::tuple items(argument);
  if (items.size() != wanted.items.size()) {
    refuse(PyExc_TypeError, name, concat("has ", items.size(), " items, and needs ", wanted.items.size()));
  }
  bool fits = true;
  for (size_t i = 0; i < items.size(); ++i) {
    fits &= packAs(wanted.items[i], parameter, nb::object(items[i]), constants);
  }
  return fits;
}

void bindArguments(nb::module_& module) {
  nb::class_<Signature>(module, "Signature").def(nb::init<std::string, const nb::list&>());
  module.def(
      "add_tensor_type",
      [](nb::handle sample, bool isReadOnly, nb::handle exchangeApi, nb::handle torchLibrary) {
        if (tensorTypeOf(sample) == nullptr) {
          learned().tensors.push_back({sample.type().inc_ref(), nb::hasattr(sample, "is_cuda"), isReadOnly,
                                       exchangeTableOf(exchangeApi), TorchStorage::probe(sample, torchLibrary)});
        }
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("add_descriptor_type", [](nb::handle type) { learned().descriptors.push_back(type.inc_ref().ptr()); });
  module.def(
      "type_of",
      [](nb::handle argument) {
        const nb::dict constants;
        Fingerprint key(constants);
        nb::list types;
        Packer(Place::Anywhere, 1).classify({"argument"}, argument, key, &types);
        return nb::object(types[0]);
      },
      nb::arg().none());
  module.def(
      "fingerprint",
      [](nb::handle value, const nb::dict& constants) {
        Fingerprint fingerprint(constants);
        fingerprint.add(value);
        return nb::make_tuple(nb::bytes(fingerprint.bytes.data(), fingerprint.bytes.size()), fingerprint.canChange);
      },
      nb::arg().none(), nb::arg());
}

}  // namespace tk::python
