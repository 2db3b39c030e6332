// tl.device_print. Each element becomes a line in Triton's form: "pid (0, 0, 0) idx ( 3) x: 1.500000".
#include "compiler/frontend/builtins/arguments.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Value;

/// One printf in the making.
struct Line {
  std::string format;
  ValueIds values;

  void add(std::string_view specifier, ValueId value) {
    format += specifier;
    values.push_back(value);
  }

  void addText(std::string_view text) {
    for (const char letter : text) {
      format.append(letter == '%' ? 2 : 1, letter == '\0' ? ' ' : letter);
    }
  }
};

Line startLine(Emitter& em) {
  Line line;
  for (int32_t axis = 0; axis < 3; ++axis) {
    line.add(axis == 0 ? "pid (%u" : ", %u", em.emit({.code = Opcode::ProgramId, .axis = axis}, {}));
  }
  line.addText(")");
  return line;
}

void addIndices(Emitter& em, Line& line, const Shape& shape) {
  line.addText(" idx (");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    line.add(concat(axis == 0 ? "%" : ", %", concat(shape[axis] - 1).size(), 'u'),
             em.spread(em.arange(0, shape[axis]), static_cast<int>(axis), shape));
  }
  line.addText(")");
}

void addValue(Emitter& em, Line& line, ValueId value, bool inHex) {
  const DType type = em.element(value);
  const bool isLong = bitWidth(type) == 64;
  if (inHex || type == DType::Ptr) {
    const ValueId bits = type == DType::I1 ? value : bitcast(em, value, {withSign(type, false)});
    line.add(concat("0x%", type == DType::Ptr ? "" : concat('0', (bitWidth(type) + 3) / 4), isLong ? "llx" : "x"),
             cast(em, bits, {isLong ? DType::U64 : DType::U32}));
  } else if (isFloat(type)) {
    line.add("%f", cast(em, value, {DType::F64}));
  } else {
    line.add(concat(isLong ? "%ll" : "%", isSigned(type) ? 'i' : 'u'),
             isLong ? value : cast(em, value, {withSign(DType::I32, isSigned(type))}));
  }
}

void finishLine(Emitter& em, Line line) {
  line.values.insert(line.values.begin(), em.integer(DType::I1, 1));
  broadcastAll(em, line.values);
  em.emitAll({.code = Opcode::Print, .operands = std::move(line.values), .text = line.format + '\n'}, {});
}

/// "x", "x " and "x: " all give " x: ".
std::string label(std::string prefix, bool hasValues) {
  if (hasValues) {
    prefix = prefix.substr(0, prefix.find_last_not_of(": ") + 1) + ": ";
  }
  return prefix.starts_with(' ') || prefix == ": " || prefix.empty() ? prefix : ' ' + prefix;
}

}  // namespace

Value devicePrint(py::Call& call) {
  Emitter& em = emitterOf(call);
  py::Values values = call.rest;
  if (call[0].present() && !call[0].is(py::Kind::Str)) {
    em.beyondTriton("printing without a string first");
    values.insert(values.begin(), call[0]);
  }
  const std::string prefix = label(call[0].is(py::Kind::Str) ? call[0].text() : "", !values.empty());
  if (values.empty()) {
    Line line = startLine(em);
    line.addText(prefix);
    finishLine(em, std::move(line));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const ValueId value = toTile(em, values[i], "what a kernel prints after the first string");
    Line line = startLine(em);
    addIndices(em, line, em.shape(value));
    line.addText(values.size() > 1 ? concat(prefix, "(operand ", i, ") ") : prefix);
    addValue(em, line, value, toFlag(call.ev, call[1]));
    finishLine(em, std::move(line));
  }
  return Value::none();
}

}  // namespace tk::frontend
