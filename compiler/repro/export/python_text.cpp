#include "compiler/repro/export/python_text.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/arithmetic.h"
#include "compiler/support/json.h"
#include "compiler/support/text.h"
#include "compiler/syntax/parser.h"

namespace tk::repro {

std::string pythonString(std::string_view text) {
  // Python reads each of JSON's escapes as JSON does.
  return Json(text).dump();
}

bool isPythonName(std::string_view text) {
  try {
    const ast::Expression parsed = ast::parseExpression(text, 0);
    return parsed.root->is<ast::Name>() && parsed.root->as<ast::Name>().id == text;
  } catch (const Error&) {
    return false;
  }
}

std::string pythonElement(Bits bits, DType dtype) {
  if (!isFloat(dtype)) {
    return isSigned(dtype) ? concat(integerValue(bits, dtype)) : concat(bits);
  }
  const double value = toDouble(bits, dtype);
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "float(\"nan\")" : value > 0 ? "float(\"inf\")" : "float(\"-inf\")";
  }
  const std::string text = value == 0 && std::signbit(value) ? "-0" : Json(value).dump();
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string pythonTuple(const std::vector<std::string>& items) {
  return concat("(", join(items, ", "), items.size() == 1 ? ",)" : ")");
}

std::string pythonTuple(const Shape& shape) {
  std::vector<std::string> items(shape.size());
  std::transform(shape.begin(), shape.end(), items.begin(), [](int64_t length) { return concat(length); });
  return pythonTuple(items);
}

std::string torchType(DType dtype) {
  switch (dtype) {
    case DType::I1:
      return "torch.bool";
    case DType::F8E4:
      return "torch.float8_e4m3fn";
    case DType::F8E5:
      return "torch.float8_e5m2";
    case DType::F8E4B8:
      return "torch.float8_e4m3fnuz";
    case DType::F8E5B16:
      return "torch.float8_e5m2fnuz";
    case DType::F8E4B15:
      fail(DiagnosticKind::Unsupported, {}, concat("PyTorch has no type for ", longName(dtype)));
    default:
      return concat("torch.", longName(dtype));
  }
}

std::string pythonList(std::string_view open, const std::vector<std::string>& items, std::string_view close) {
  constexpr size_t kWidth = 100;
  const std::string line = concat(open, join(items, ", "), close);
  if (line.size() <= kWidth) {
    return line;
  }
  std::string text(open);
  size_t used = kWidth;
  for (const std::string& item : items) {
    const bool wraps = used + item.size() > kWidth;
    append(text, wraps ? "\n        " : " ", item, ",");
    used = (wraps ? 0 : used) + item.size() + 2;
  }
  return concat(text, "\n    ", close);
}

}  // namespace tk::repro
