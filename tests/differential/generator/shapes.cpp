// Operations across elements: reductions, scans, and changes of shape.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

constexpr std::string_view kLeastAndSum = R"(def least_and_sum(a, x, b, y):
    return tl.minimum(a, b).to(a.dtype), x + y
)";
constexpr std::string_view kLarger = R"(def larger(a, b):
    if a > b:
        return a
    return b
)";
// Composes x -> a * x + b with x -> c * x + d, which does not commute.
constexpr std::string_view kCompose = R"(def compose(a, b, c, d):
    return a * c, b * c + d
)";

// The value, small enough that any `count` of its elements sum exactly.
Value summable(Generator& g, const Value& value, int64_t count) {
  if (!isFloat(value.type)) {
    return value;
  }
  const DType type = capacity(value.type) >= static_cast<double>(count) ? value.type : DType::F32;
  return convert(g, value, type, std::floor(capacity(type) / static_cast<double>(count)));
}

// Builtins widen their results by rules of their own.
void defineAs(Generator& g, const std::string& call, DType type, const Shape& shape, double bound) {
  define(g, result(concat(call, ".to(", typeText(type), ')'), type, shape, bound));
}

void definePair(Generator& g, const std::string& call, Value first, Value second) {
  first.text = g.draft.newName("v");
  second.text = g.draft.newName("v");
  g.draft.line(first.text, ", ", second.text, " = ", call);
  first.used = second.used = false;
  g.values.insert(g.values.end(), {first, second});
}

bool isPowerOfTwo(int64_t length) { return std::has_single_bit(static_cast<uint64_t>(length)); }

// Each of these does nothing, and says so, for a value that does not suit it.

bool permute(Generator& g, const Value& x) {
  Shape order;
  Shape shape;
  for (const size_t axis : g.random.permutation(x.shape.size())) {
    order.push_back(static_cast<int32_t>(axis));
    shape.push_back(x.shape[axis]);
  }
  if (std::is_sorted(order.begin(), order.end())) {
    return false;
  }
  define(g, {concat("tl.permute(", x.text, ", ", shapeText(order), ')'), x.type, shape, x.bound});
  return true;
}

bool reshape(Generator& g, const Value& x) {
  Shape shape(g.random.between(1, 3), 1);
  int64_t left = elementCount(x.shape);
  for (int32_t factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) {
      shape[g.random.below(shape.size())] *= factor;
    }
  }
  define(g, {concat("tl.reshape(", x.text, ", ", shapeText(shape), ')'), x.type, shape, x.bound});
  return true;
}

bool combine(Generator& g, const Value& x) {
  if (elementCount(x.shape) > g.mostElements) {
    return false;
  }
  const Value y = operand(g, x.shape, x.type);
  const std::string_view builtin =
      g.random.pick({x.shape.size() < 3 ? "join" : "interleave", x.shape.size() == 1 ? "cat" : "interleave"});
  Shape shape = x.shape;
  if (builtin == "join") {
    shape.push_back(1);
  }
  shape.back() *= 2;
  define(g, {concat("tl.", builtin, '(', x.text, ", ", y.text, ')'), x.type, shape, std::max(x.bound, y.bound)});
  return true;
}

bool split(Generator& g, const Value& x) {
  if (x.shape.back() % 2 != 0) {
    return false;
  }
  Value half = x;
  half.shape.back() /= 2;
  Shape pairs = half.shape;
  pairs.push_back(2);
  definePair(g, concat("tl.split(tl.reshape(", x.text, ", ", shapeText(pairs), "))"), half, half);
  return true;
}

bool outerSum(Generator& g, const Value& x) {
  Shape shape = x.shape;
  const size_t axis = g.random.below(shape.size() + 1);
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), g.random.pick(g.lengths));
  if (shape.size() > 3 || elementCount(shape) > g.mostElements) {
    return false;
  }
  const Value y = operand(g, {shape[axis]}, x.type);
  defineAs(g, concat("tl.maximum(tl.expand_dims(", x.text, ", ", axis, "), ", along(y.text, axis, shape.size()), ')'),
           x.type, shape, std::max(x.bound, y.bound));
  return true;
}

bool gather(Generator& g, const Value& x) {
  const size_t axis = g.random.below(x.shape.size());
  Shape shape = x.shape;
  shape[axis] = std::min(g.random.pick(g.lengths), 2 * shape[axis]);
  const Value indices = operand(g, shape, DType::U32);
  define(g, {concat("tl.gather(", x.text, ", (", indices.text, " % ", x.shape[axis], ").to(tl.int32), ", axis, ')'),
             x.type, shape, x.bound});
  return true;
}

bool slice(Generator& g, const Value& x) {
  const size_t axis = g.random.below(x.shape.size());
  if (g.random.oneIn(2)) {
    define(g, {concat("tl.flip(", x.text, ", ", axis, ')'), x.type, x.shape, x.bound});
    return true;
  }
  const int64_t start = g.random.between(0, x.shape[axis] / 2);
  Shape shape = x.shape;
  shape[axis] = static_cast<int32_t>(g.random.between(1, x.shape[axis] - start));
  std::vector<std::string> slices(shape.size(), ":");
  slices[axis] = concat(start, ':', start + shape[axis]);
  define(g, {x.text + listText(slices), x.type, shape, x.bound});
  return true;
}

bool sort(Generator& g, const Value& x) {
  if (!isPowerOfTwo(x.shape.back()) || x.shape.back() > 32 || elementCount(x.shape) > int64_t{64} * g.warps) {
    return false;
  }
  define(g, {concat("tl.sort(", x.text, g.random.pick({")", ", descending=True)"})), x.type, x.shape, x.bound});
  return true;
}

bool histogram(Generator& g, const Value& x) {
  if (x.shape.size() != 1 || x.shape[0] > 32 * g.warps) {
    return false;
  }
  define(g, {concat("tl.histogram(", convert(g, x, DType::I32).text, " & 7, 8)"),
             DType::I32,
             {8},
             static_cast<double>(x.shape[0])});
  return true;
}

}  // namespace

void addReduction(Generator& g) {
  const Value x = anyValue(g, 1);
  const size_t axis = g.random.below(x.shape.size());
  const size_t kind = g.random.below(10);
  const bool whole = kind < 6 && g.random.oneIn(5);
  const bool keeps = !whole && g.random.oneIn(4);
  const int64_t count = whole ? elementCount(x.shape) : x.shape[axis];
  Shape shape = whole ? Shape{} : x.shape;
  if (keeps) {
    shape[axis] = 1;
  } else if (!whole) {
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  }
  const std::string where = whole ? "None" : concat(axis);
  const std::string end = keeps ? ", keep_dims=True)" : ")";
  const auto call = [&](std::string_view builtin, const Value& value) {
    return concat("tl.", builtin, '(', value.text, ", ", where, end);
  };
  if (kind < 4) {
    const Value small = summable(g, x, count);
    defineAs(g, call("sum", small), small.type, shape, small.bound * static_cast<double>(count));
  } else if (kind == 4 && !isFloat(x.type)) {
    defineAs(g, call("xor_sum", x), x.type, shape, kAnySize);
  } else if (kind < 7) {
    defineAs(g, call(g.random.pick({"min", "max"}), x), x.type, shape, x.bound);
  } else if (kind == 7) {
    defineAs(g, call(g.random.pick({"argmin", "argmax"}), x), DType::I32, shape, static_cast<double>(count));
  } else if (kind == 8) {
    g.draft.define(kLarger);
    defineAs(g, concat("tl.reduce(", x.text, ", ", where, ", larger", end), x.type, shape, x.bound);
  } else {
    g.draft.define(kLeastAndSum);
    const Value y = operand(g, x.shape, g.random.pick({DType::I32, DType::I64, DType::U8}));
    definePair(g, concat("tl.reduce((", x.text, ", ", y.text, "), ", where, ", least_and_sum", end),
               {"", x.type, shape, x.bound}, {"", y.type, shape, kAnySize});
  }
}

void addScan(Generator& g) {
  const Value x = anyValue(g, 1);
  const size_t axis = g.random.below(x.shape.size());
  const std::string end = g.random.oneIn(3) ? ", reverse=True)" : ")";
  const size_t kind = g.random.below(4);
  if (kind < 2) {
    const Value small = summable(g, x, x.shape[axis]);
    defineAs(g, concat("tl.cumsum(", small.text, ", ", axis, end), small.type, x.shape, small.bound * x.shape[axis]);
  } else if (kind == 2) {
    g.draft.define(kLarger);
    defineAs(g, concat("tl.associative_scan(", x.text, ", ", axis, ", larger", end), x.type, x.shape, x.bound);
  } else {
    g.draft.define(kCompose);
    const Value added = convert(g, x, g.random.pick({DType::I32, DType::I32, DType::I16, DType::U64}));
    const Value factor = operand(g, x.shape, added.type);
    const Value any = {"", added.type, x.shape, kAnySize};
    definePair(g, concat("tl.associative_scan((", factor.text, " | 1, ", added.text, "), ", axis, ", compose", end),
               any, any);
  }
}

void addShapeChange(Generator& g) {
  const Value x = anyValue(g, 1);
  while (!g.random.pick(
      {permute, permute, permute, reshape, combine, split, outerSum, outerSum, gather, slice, sort, histogram})(g, x)) {
  }
}

}  // namespace tk::differential
