// Operations on each element.
#include <cmath>

#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

// Of a value that is not yet in its own right a tile: sometimes a constant.
Value second(Generator& g, const Value& first, double bound) {
  if (g.random.oneIn(5)) {
    const int64_t constant = g.random.between(0, static_cast<int64_t>(std::min(bound, 17.0)));
    return {concat(constant), first.type, {}, static_cast<double>(constant)};
  }
  return partner(g, first.shape, first.type, bound);
}

std::string infix(const Value& a, std::string_view op, const std::string& b) {
  return concat('(', a.text, ' ', op, ' ', b, ')');
}

Value sumOrProduct(Generator& g, Value a) {
  const std::string_view op = g.random.pick({"+", "-", "*", "fma"});
  const bool multiplies = op == "*" || op == "fma";
  const double room = capacity(a.type) / 2;
  const double limit = isFloat(a.type) ? std::floor(multiplies ? std::sqrt(room) : room) : kAnySize;
  a = convert(g, a, a.type, limit);
  const Value b = second(g, a, limit);
  const double product = b.bound == 0 || a.bound == 0 ? 0 : a.bound * b.bound;
  if (op == "fma") {
    const Value c = partner(g, a.shape, a.type, limit);
    return result(concat('(', a.text, " * ", b.text, " + ", c.text, ')'), a.type, a.shape, product + c.bound);
  }
  const bool wraps = op == "-" && !isFloat(a.type) && !isSigned(a.type);
  return result(infix(a, op, b.text), a.type, a.shape, wraps ? kAnySize : (multiplies ? product : a.bound + b.bound));
}

Value integerOperation(Generator& g, const Value& a) {
  const auto made = [&](std::string text, double bound) { return result(std::move(text), a.type, a.shape, bound); };
  switch (g.random.below(5)) {
    case 0:
      return made(infix(a, g.random.pick({"&", "|", "^"}), second(g, a, kAnySize).text), kAnySize);
    case 1: {
      const int most = bitWidth(a.type) - 1;
      const std::string amount =
          g.random.oneIn(2) ? concat(g.random.between(0, most)) : infix(partner(g, a.shape, a.type), "&", concat(most));
      return made(infix(a, g.random.pick({"<<", ">>"}), amount), kAnySize);
    }
    case 2:
      return bitWidth(a.type) >= 32
                 ? made(concat("tl.umulhi(", a.text, ", ", partner(g, a.shape, a.type).text, ')'), kAnySize)
                 : made(concat("(~", a.text, ')'), kAnySize);
    default: {
      // Neither zero nor -1, by which the least integer cannot be divided.
      const std::string divisor = g.random.oneIn(2)
                                      ? concat(g.random.pick({1, 2, 3, 8, 10, 64, isSigned(a.type) ? -4 : 7}))
                                      : concat("(", partner(g, a.shape, a.type, 20).text, " * 3 + 1)");
      return made(infix(a, g.random.pick({"//", "%"}), divisor), a.bound);
    }
  }
}

Value floatOperation(Generator& g, const Value& a) {
  const auto made = [&](const std::string& text) {
    return result(concat(text, ".to(", typeText(a.type), ')'), a.type, a.shape, std::max(a.bound, 3.0));
  };
  switch (g.random.below(4)) {
    case 0:
      return made(concat(g.random.pick({"tl.floor(", "tl.ceil("}), a.text, " * 0.25)"));
    case 1:
      return made(concat("tl.clamp(", a.text, ", -3.0, 2.0)"));
    case 2:
      return made(concat("(-", a.text, ')'));
    default:
      return made(concat("tl.abs(", a.text, ')'));
  }
}

}  // namespace

void addArithmetic(Generator& g) {
  const Value a = anyValue(g);
  const size_t kind = g.random.below(10);
  if (kind < 4) {
    define(g, sumOrProduct(g, a));
  } else if (kind < 6) {
    define(g, convert(g, a, anyType(g.random)));
  } else if (kind == 6) {
    const Value b = partner(g, a.shape, a.type);
    define(g, result(concat(g.random.pick({"tl.minimum(", "tl.maximum("}), a.text, ", ", b.text,
                            isFloat(a.type) && g.random.oneIn(4) ? ", tl.PropagateNan.ALL" : "", ").to(",
                            typeText(a.type), ')'),
                     a.type, a.shape, std::max(a.bound, b.bound)));
  } else {
    define(g, isFloat(a.type) ? floatOperation(g, a) : integerOperation(g, a));
  }
}

void addComparison(Generator& g) {
  const Value a = anyValue(g);
  std::string test = infix(a, g.random.pick({"<", "<=", ">", ">=", "==", "!="}), second(g, a, kAnySize).text);
  if (g.random.oneIn(3)) {
    test = concat(g.random.pick({"(", "(~"}), test, g.random.pick({" & ", " | ", " ^ "}), anyMask(g, a.shape), ')');
  }
  const Value condition = define(g, {test, DType::I1, a.shape, 1});
  if (g.random.oneIn(2)) {
    g.values.back().used = true;
    const Value other = second(g, a, kAnySize);
    define(g, result(concat("tl.where(", condition.text, ", ", a.text, ", ", other.text, ')'), a.type, a.shape,
                     std::max(a.bound, other.bound)));
  }
}

// One operation that rounds gives the same bits everywhere too, as long as nothing is computed from them.
void addRounding(Generator& g) {
  using enum DType;
  const Value source = anyValue(g);
  const DType wide = g.random.pick({F32, F32, F64});
  const std::string x = convert(g, source, wide).text;
  DType type = g.random.pick({F16, BF16, F32});
  std::string text;
  switch (g.random.below(5)) {
    case 0:
      type = wide;
      text = wide == F32 ? concat("tl.div_rn(", x, ", 7.0)") : concat(x, " / 7.0");
      break;
    case 1:
      type = F32;
      text = concat("tl.sqrt_rn(tl.abs(", x, ").to(tl.float32))");
      break;
    case 2:
      text = concat(source.text, ".to(", typeText(type), ')');
      break;
    case 3:
      type = anyFloat8(g.random);
      text = concat('(', x, ".to(tl.float32) * 0.37).to(", typeText(type), ')');
      break;
    default:
      text = concat('(', x, " * 1.003).to(", typeText(type),
                    type != wide && g.random.oneIn(2) ? ", fp_downcast_rounding='rtz')" : ")");
  }
  observe(g, {g.draft.assign("r", text), type, source.shape, kAnySize});
}

}  // namespace tk::differential
