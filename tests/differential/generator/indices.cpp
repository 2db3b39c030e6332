// Index arithmetic and masks: what the compiler reasons about when it makes vectors of accesses.
#include <algorithm>
#include <bit>

#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

constexpr int64_t kWidestScalar = 300;

Index corners(std::string text, std::initializer_list<int64_t> values) {
  return {std::move(text), std::min(values), std::max(values)};
}

Index difference(const Index& a, const Index& b) {
  return {concat('(', a.text, " - ", b.text, ')'), a.low - b.high, a.high - b.low};
}

// The divisor's range does not hold zero.
Index quotient(const Index& a, const Index& b) {
  return corners(concat('(', a.text, " // ", b.text, ')'),
                 {a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
}

Index remainder(const Index& a, const Index& b) {
  const int64_t most = std::max(-b.low, b.high) - 1;
  return {concat('(', a.text, " % ", b.text, ')'), std::clamp<int64_t>(a.low, -most, 0),
          std::clamp<int64_t>(a.high, 0, most)};
}

Index minimum(const Index& a, const Index& b) {
  return {concat("tl.minimum(", a.text, ", ", b.text, ')'), std::min(a.low, b.low), std::min(a.high, b.high)};
}

Index maximum(const Index& a, const Index& b) {
  return {concat("tl.maximum(", a.text, ", ", b.text, ')'), std::max(a.low, b.low), std::max(a.high, b.high)};
}

Index either(const std::string& condition, const Index& a, const Index& b) {
  return {concat("tl.where(", condition, ", ", a.text, ", ", b.text, ')'), std::min(a.low, b.low),
          std::max(a.high, b.high)};
}

Index argument(Generator& g, int64_t value) { return {g.draft.argument(value), value, value}; }

Index anyDivisor(Generator& g) {
  const Index size = argument(g, g.random.pick({16, 32, 48, 16, 32, 5, 24, -16, -32, -7}));
  switch (g.random.below(6)) {
    case 0:
      return quotient(size, literal(4));
    case 1:
      return minimum(size, literal(8));
    case 2:
      return literal(g.random.pick({2, 3, 4, 8, 16, 32}));
    default:
      return size;
  }
}

// Elements of the data, as numbers from 0 to `mask`.
Index fromData(Generator& g, const Shape& shape, int64_t mask) {
  return {concat('(', operand(g, shape, DType::I32).text, " & ", mask, ')'), 0, mask};
}

// Narrow types wrap round in the middle of a run.
Index narrowed(Generator& g, const Index& row) {
  const DType type = g.random.pick({DType::I8, DType::U8, DType::I16});
  const int64_t low = isSigned(type) ? -static_cast<int64_t>(capacity(type)) - 1 : 0;
  const auto high = static_cast<int64_t>(capacity(type));
  const bool fits = row.low >= low && row.high <= high;
  return {concat(row.text, ".to(", typeText(type), ").to(tl.int32)"), fits ? row.low : low, fits ? row.high : high};
}

// The dividend wraps round, and so may be negative whatever the row is.
Index hashed(Generator& g, const Index& row) {
  const std::string wide = g.random.oneIn(2) ? concat("* ", g.random.pick({1103515245, 1 << 28}))
                                             : concat("+ ", fixed(g, INT32_MAX - g.random.pick({2, 15, 31})).text);
  return remainder({concat('(', row.text, ".to(tl.int32) ", wide, ')'), INT32_MIN, INT32_MAX}, anyDivisor(g));
}

Index bend(Generator& g, const Index& row) {
  const int64_t bits = g.random.pick({1, 3, 4, 7, 8, 16, 31});
  switch (g.random.below(17)) {
    case 16:
      return hashed(g, row);
    case 0:
    case 1:
    case 2:
      return remainder(row, anyDivisor(g));
    case 3:
      return quotient(row, anyDivisor(g));
    case 4:
      return row * literal(g.random.pick({2, 3, -1}));
    case 5:
      return difference(anyScalar(g, 1), row);
    case 6:
      return {concat('(', row.text, g.random.pick({" ^ ", " | "}), bits, ')'), row.low - bits, row.high + bits};
    case 7:
      return {concat('(', row.text, " & ", bits, ')'), 0, bits};
    case 8:
      return {concat('(', row.text, " >> 2)"), row.low >> 2, row.high >> 2};
    case 9:
      return g.random.oneIn(2) ? minimum(row, anyScalar(g, 0)) : maximum(row, anyScalar(g, 0));
    case 10:
      return either(concat(row.text, " < ", anyScalar(g, 0).text), row,
                    g.random.oneIn(2) ? literal(0) : row + literal(8));
    case 11:
      return {row.text + ".to(tl.int64)", row.low, row.high};
    case 12:
      return narrowed(g, row);
    case 13:
      return {concat("tl.abs(", row.text, ')'), 0, std::max(-row.low, row.high)};
    default:
      return row + (anyScalar(g, 1) * literal(g.random.pick({1, 1, 2, 4})));
  }
}

Index anyRow(Generator& g, int32_t length) {
  Index row = arange(length);
  for (const auto& [itsLength, variable] : g.rows) {
    row = itsLength == length && !g.random.oneIn(3) ? variable : row;
  }
  if (g.random.oneIn(12)) {
    const int64_t start = g.random.pick({1, 4, 16, 24});
    row = {concat("tl.arange(", start, ", ", start + length, ')'), start, start + length - 1};
  } else if (g.random.oneIn(2)) {
    const int64_t multiple = g.random.pick<int64_t>({1, 8, 16, std::min(length, 32)});
    const Index start = anyScalar(g) * literal(multiple);
    const bool isRun = row.text == arange(length).text;
    row = start.high - start.low <= 2 * kWidestScalar && std::abs(start.low) <= 2 * kWidestScalar ? start + row : row;
    if (isRun && multiple % 8 == 0 && g.random.oneIn(4)) {  // It is true of the run's first value alone.
      row.text = concat("tl.multiple_of(", row.text, ", 8)");
    }
  }
  if (row.text == arange(length).text && length % 4 == 0 && g.random.oneIn(8)) {
    // A true promise about offsets that the compiler cannot see through.
    row = row + (fromData(g, {}, 3) * literal(4)) + (argument(g, 2) * literal(2));
    row.text = concat("tl.max_contiguous(tl.multiple_of(", row.text, ", 4), 4)");
  }
  for (int count = g.random.pick({0, 0, 0, 1, 1, 2}); count > 0; --count) {
    row = bend(g, row);
  }
  return row;
}

Index distinctRow(Generator& g, int32_t length) {
  const Index row = arange(length);
  switch (g.random.below(16)) {
    case 0:
      return difference(literal(length - 1), row);
    case 1:
      return remainder(row + anyCount(g, 20), fixed(g, length));
    case 2:
      return row * literal(2);
    case 3:
      return std::has_single_bit(static_cast<uint32_t>(length))
                 ? Index{concat('(', row.text, " ^ ", g.random.below(length), ')'), 0, length - 1}
                 : row;
    default:
      return row;
  }
}

Index placed(const Index& row, size_t axis, size_t rank) { return {along(row.text, axis, rank), row.low, row.high}; }

// From the axis whose elements are closest in memory.
std::vector<size_t> anyOrder(Generator& g, size_t rank) {
  std::vector<size_t> order = g.random.permutation(rank);
  if (g.random.oneIn(2)) {
    std::sort(order.rbegin(), order.rend());
  }
  return order;
}

}  // namespace

Index operator+(const Index& a, const Index& b) {
  if (a.text == "0" || b.text == "0") {
    return a.text == "0" ? b : a;
  }
  return {concat('(', a.text, " + ", b.text, ')'), a.low + b.low, a.high + b.high};
}

Index operator*(const Index& a, const Index& b) {
  return b.text == "1" ? a
                       : corners(concat('(', a.text, " * ", b.text, ')'),
                                 {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Index literal(int64_t value) { return {concat(value), value, value}; }

Index fixed(Generator& g, int64_t value) { return g.random.oneIn(2) ? literal(value) : argument(g, value); }

Index arange(int32_t length) { return {concat("tl.arange(0, ", length, ')'), 0, length - 1}; }

Index anyScalar(Generator& g, int depth) {
  if (depth == 0 || g.random.oneIn(2)) {
    return g.random.oneIn(2) ? g.random.pick({g.indices.back(), g.random.pick(g.indices)})
                             : argument(g, g.random.pick({0, 1, 2, 3, 7, 16, 32, -2, -16}));
  }
  const Index a = anyScalar(g, depth - 1);
  Index made = a;
  switch (g.random.below(8)) {
    case 0:
      made = a + anyScalar(g, depth - 1);
      break;
    case 1:
      made = difference(a, g.random.oneIn(2) ? literal(1) : anyScalar(g, depth - 1));
      break;
    case 2:
      made = a * anyScalar(g, 0);
      break;
    case 3:
      made = quotient(a, anyDivisor(g));
      break;
    case 4:
      made = quotient(g.indices[0] + literal(9), anyDivisor(g));
      break;
    case 5:
      made = remainder(a, anyDivisor(g));
      break;
    case 6:
      made = minimum(a, anyScalar(g, 0));
      break;
    default:
      if (const auto data = find(g, [](const Value& value) { return value.shape.empty(); })) {
        made = {concat('(', convert(g, *data, DType::I32).text, " & 3)"), 0, 3};
      }
  }
  return made.low >= -kWidestScalar && made.high <= kWidestScalar ? made : a;
}

Index anyCount(Generator& g, int64_t most) {
  const Index scalar = anyScalar(g, 1);
  return scalar.low >= 0 && scalar.high <= most
             ? scalar
             : Index{concat("(tl.abs(", scalar.text, ") % ", most + 1, ')'), 0, most};
}

std::string anyCondition(Generator& g) {
  const Index scalar = anyScalar(g, 1);
  return g.random.oneIn(2)
             ? concat(scalar.text, " % 2 ", g.random.pick({"==", "!="}), " 0")
             : concat(scalar.text, g.random.pick({" <= ", " >= ", " != "}), g.random.between(scalar.low, scalar.high));
}

Index anyOffsets(Generator& g, const Shape& shape) {
  if (shape.empty()) {
    return anyScalar(g);
  }
  if (g.random.oneIn(16)) {
    return fromData(g, shape, 63);
  }
  if (shape.size() > 1 && g.random.oneIn(10)) {
    const Index flat = anyRow(g, static_cast<int32_t>(elementCount(shape)));
    const bool turned = shape.size() == 2 && g.random.oneIn(2);
    return {concat(flat.text, ".reshape(", shapeText(turned ? Shape{shape[1], shape[0]} : shape), turned ? ").T" : ")"),
            flat.low, flat.high};
  }
  Index offsets = g.random.oneIn(4) ? anyScalar(g, 1) : literal(0);
  bool fastest = true;
  for (const size_t axis : anyOrder(g, shape.size())) {
    const Index row = placed(anyRow(g, shape[axis]), axis, shape.size());
    const bool wide = std::max(-row.low, row.high) > 200;
    const int64_t stride =
        fastest || wide ? g.random.pick({1, 1, 1, 1, 1, 1, 2}) : g.random.pick({16, 32, 48, 17, 4, 0});
    offsets = offsets + (row * (stride == 1 && !g.random.oneIn(4) ? literal(1) : fixed(g, stride)));
    fastest = false;
  }
  offsets = g.random.oneIn(8) ? bend(g, offsets) : offsets;
  if (const DType type = g.random.pick({DType::U32, DType::U64, DType::I16, DType::U16, DType::I8, DType::U8});
      g.random.oneIn(8) && offsets.low >= 0 && static_cast<double>(offsets.high) <= capacity(type)) {
    offsets.text = concat(offsets.text, ".to(", typeText(type), ')');
  }
  return offsets;
}

Index distinctOffsets(Generator& g, const Shape& shape) {
  Index offsets = literal(0);
  for (const size_t axis : anyOrder(g, shape.size())) {
    const int64_t taken = offsets.high + 1;
    const int64_t stride = taken == 1 ? 1 : g.random.pick({taken, taken, taken + 1, roundUp(taken, 16)});
    offsets = offsets +
              (placed(distinctRow(g, shape[axis]), axis, shape.size()) * (stride == 1 ? literal(1) : fixed(g, stride)));
  }
  return offsets;
}

std::function<void()> declareRow(Generator& g, int64_t changes) {
  const int32_t length = anyShape(g, 1)[0];
  const Index first = anyRow(g, length);
  const std::string name = g.draft.assign("o", first.text + ".to(tl.int32)");
  const Index step = fixed(g, g.random.pick({1, 2, 4, 16, 32, -16}));
  const Index other = anyRow(g, length);
  const Index size = argument(g, g.random.pick({16, 48}));
  const int64_t most =
      std::max({-first.low, first.high, -other.low, other.high, size.high}) + (changes * std::abs(step.low));
  g.rows.emplace_back(length, Index{name, -most, most});
  const std::string next = g.random.pick(
      {concat(name, " + ", step.text), concat(name, " - ", step.text), concat(step.text, " + ", name),
       concat(name, " - ", step.text, " + ", step.text, " * 2"), concat('(', name, " + ", step.text, ") % ", size.text),
       concat(step.text, " - ", name), concat(name, " // 2"), other.text + ".to(tl.int32)"});
  return [&g, name, next] { g.draft.line(name, " = ", next); };
}

std::string anyMask(Generator& g, const Shape& shape) {
  if (shape.empty() || g.random.oneIn(10)) {
    return concat('(', anyCondition(g), ')');
  }
  if (const auto found = find(g, [&](const Value& value) { return value.type == DType::I1 && value.shape == shape; })) {
    return found->text;
  }
  if (shape.size() > 1 && g.random.oneIn(6)) {
    const Index down = placed(anyRow(g, shape[0]), 0, shape.size());
    const Index across = placed(anyRow(g, shape.back()), shape.size() - 1, shape.size());
    const Index scaled = down * literal(g.random.pick({1, 4, 16}));
    return g.random.oneIn(2)
               ? concat('(', scaled.text, g.random.pick({" >= ", " > ", " < ", " <= "}), across.text, ')')
               : concat('(', (scaled + across).text, " < ", fixed(g, roundUp(scaled.high / 2, 16)).text, ')');
  }
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (g.random.oneIn(3) && (axis + 1 < shape.size() || !parts.empty())) {
      continue;
    }
    const Index row = g.random.oneIn(3) ? anyRow(g, shape[axis]) : arange(shape[axis]);
    int64_t limit = g.random.between((row.low + row.high + 1) / 2, row.high + 1);
    limit = g.random.oneIn(2) && limit >= 16 ? limit / 16 * 16 : limit;
    const std::string ends = fixed(g, limit).text;
    const std::string test = g.random.oneIn(6)
                                 ? concat(ends, g.random.pick({" > ", " >= ", " <= "}), row.text)
                                 : concat(row.text, g.random.pick({" < ", " < ", " < ", " <= ", " != "}), ends);
    parts.push_back(along(concat('(', test, ')'), axis, shape.size()));
  }
  return concat('(', join(parts, g.random.oneIn(8) ? " | " : " & "), ')');
}

}  // namespace tk::differential
