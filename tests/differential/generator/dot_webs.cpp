// Loops of several dots that feed one another in any way, as in the backward pass of attention or a recurrent state.
#include "tests/differential/generator/products.h"

namespace tk::differential {
namespace {

constexpr int64_t kMostDots = 4;
constexpr int64_t kLongestSide = 128;

class DotWeb {
 public:
  explicit DotWeb(Generator& g) : g_(g), trips_(g.visit.high > 8 ? 2 : g.random.pick({0, 1, 2, 3, 3, 5})) {
    do {
      product_ = anyProduct(g, 2 * kMostDots * kLongestSide * (trips_ + 1));
    } while (product_.isSlow());
    const int32_t longest = g.specialises ? 16 * g.warps : (g.warps >= 4 ? 64 : 32);
    sides_ = {longest, g.random.pick({16, 32, std::min(longest, 64)})};
  }

  void write() {
    std::vector<Stream> streams;
    for (int64_t count = g_.random.between(1, 3); count > 0; --count) {
      streams.push_back(openStream(g_, {anySides(), g_.random.below(2), trips_, product_.input, kInputBound,
                                        g_.specialises || !g_.random.oneIn(8)}));
    }
    for (int64_t count = g_.random.between(1, 2); count > 0; --count) {
      const Shape shape = anySides();
      const std::string zeros = concat("tl.zeros(", shapeText(shape), ", ", typeText(product_.accumulator), ')');
      sums_.push_back(result(g_.draft.assign("acc", zeros), product_.accumulator, shape,
                             sumBound(2 * kMostDots * kLongestSide * trips_)));
      if (g_.random.oneIn(3)) {
        matrices_.push_back(sums_.back());
      }
    }
    Value kept = openStream(g_, {anySides(), 0, 1, product_.input, kInputBound, true}).load("0");
    kept.text = g_.draft.assign("v", kept.text);
    matrices_.push_back(kept);
    writeLoop(g_, trips_, [&](const std::string& iteration) {
      for (const Stream& stream : streams) {
        matrices_.push_back(stream.load(iteration));
      }
      for (int64_t left = g_.random.between(2, kMostDots); left > 0; --left) {
        left == 1 || g_.random.oneIn(2) ? accumulate() : multiply();
      }
      if (g_.random.oneIn(4)) {
        const Value next = matrix(kept.shape[0], kept.shape[1]);
        g_.draft.line(kept.text, " = ", next.text);
      }
      for (const Stream& stream : streams) {
        if (!stream.advance.empty()) {
          g_.draft.line(stream.advance);
        }
      }
    });
    g_.values.insert(g_.values.end(), sums_.begin(), sums_.end());
  }

 private:
  Shape anySides() { return {g_.random.pick(sides_), g_.random.pick(sides_)}; }

  Value matrix(int32_t rows, int32_t columns) {
    std::vector<Value> suitable;
    for (const Value& value : matrices_) {
      if (value.shape == Shape{rows, columns}) {
        suitable.insert(suitable.end(), 2, value);
      }
      if (value.shape == Shape{columns, rows}) {
        suitable.push_back({value.text + ".T", value.type, {rows, columns}, value.bound});
      }
    }
    if (suitable.empty()) {
      return g_.specialises ? openStream(g_, {{rows, columns}, 0, 1, product_.input, kInputBound, true}).load("0")
                            : operand(g_, {rows, columns}, product_.input, kInputBound);
    }
    return convert(g_, g_.random.pick(suitable), product_.input, kInputBound);
  }

  std::string dot(const Shape& shape, const std::string& sum = "") {
    const int32_t depth = g_.random.pick(sides_);
    const Value a = matrix(shape[0], depth);
    return product_.text(a, matrix(depth, shape[1]), sum);
  }

  void multiply() {
    const Shape shape = anySides();
    matrices_.push_back(define(g_, result(dot(shape), product_.accumulator, shape, sumBound(kLongestSide))));
    g_.values.back().used = !g_.random.oneIn(4);
    if (g_.random.oneIn(2)) {
      matrices_.push_back(matrices_.back());
    }
  }

  void accumulate() {
    const Value sum = g_.random.pick(sums_);
    const std::string statement = g_.random.oneIn(2)
                                      ? concat(sum.text, " = ", dot(sum.shape, sum.text))
                                      : concat(sum.text, g_.random.pick({" += ", " += ", " -= "}), dot(sum.shape));
    if (g_.random.oneIn(6)) {
      g_.draft.line(g_.random.oneIn(2) ? concat("if ", anyCondition(g_), ':')
                                       : concat("for _ in range(", anyCount(g_, 2).text, "):"));
      g_.draft.line("    ", statement);
    } else {
      g_.draft.line(statement);
    }
  }

  Generator& g_;
  int64_t trips_;
  Product product_ = {};
  std::vector<int32_t> sides_;
  std::vector<Value> sums_;
  std::vector<Value> matrices_;
};

}  // namespace

void addDotWeb(Generator& g) { DotWeb(g).write(); }

}  // namespace tk::differential
