// Matrix products: on their own, and in the loops of matmul and attention.
#include "tests/differential/generator/products.h"

namespace tk::differential {
namespace {

struct Sizes {
  int32_t m;
  int32_t n;
  int32_t k;
};

// A thread seldom holds more than 32 sums, which keeps compiling and simulating quick.
Sizes anySizes(Generator& g) {
  Sizes sizes = {g.random.pick({16, 32, 64, 64, 64, 128}), g.random.pick({16, 16, 32, 64, 128}),
                 g.random.pick({16, 16, 32, 32, 64})};
  if (g.random.oneIn(10)) {
    *g.random.pick({&sizes.m, &sizes.n, &sizes.k}) = g.random.pick({1, 8, 24, 48});
  }
  if (g.specialises) {
    sizes.m = g.warps == 8 || g.sumsPlainly || g.random.oneIn(4) ? 128 : 64;
    sizes.k = std::max(sizes.k, g.random.pick({16, 32, 32}));
  }
  const bool large = g.warps >= 4 && g.random.oneIn(20);
  if (large) {
    sizes = {g.random.pick({64, 128, 256}), g.random.pick({128, 256}), g.random.pick({32, 64, 128})};
  }
  while (sizes.m * sizes.n > (large ? 4096 : 1024) * std::min(g.warps, 8)) {
    (sizes.n > 32 || sizes.m <= 32 ? sizes.n : sizes.m) /= 2;
  }
  sizes.n = g.fillsProcessor ? 128 : sizes.n;
  sizes.k = std::min(sizes.k, 32 * g.warps);
  return sizes;
}

// Without matrix instructions, every product is an instruction of its own.
Sizes affordable(Sizes sizes, const Product& product, int32_t warps) {
  while (product.isSlow() && sizes.m * sizes.n * sizes.k > 4096 * warps) {
    (sizes.k > 16 ? sizes.k : (sizes.m > sizes.n ? sizes.m : sizes.n)) /= 2;
  }
  return sizes;
}

class DotLoop {
 public:
  explicit DotLoop(Generator& g)
      : g_(g),
        trips_(g.visit.high > 8 ? g.random.between(0, 2) : g.random.pick({0, 1, 1, 2, 2, 3, 4, 5, 7})),
        sizes_(anySizes(g)),
        chained_(!g.sumsPlainly && g.random.oneIn(4)),
        depth_(chained_ ? g.random.pick({16, 32, 32, 64}) : sizes_.k),
        product_(anyProduct(g, std::max<int64_t>(trips_, 1) * std::max(depth_, sizes_.k))),
        tidy_(g.specialises || !g.random.oneIn(4)) {
    sizes_ = affordable(sizes_, product_, g.warps);
    depth_ = chained_ ? std::min(depth_, sizes_.k * 2) : sizes_.k;
  }

  void write() {
    const auto [m, n, k] = sizes_;
    // Attention keeps its first operand, and runs along the columns of the second.
    if (chained_ || g_.random.oneIn(8)) {
      resident_ = g_.sumsPlainly || g_.random.oneIn(2)
                      ? openStream(g_, {{m, k}, 1, 1, product_.input, kInputBound, tidy_}).load("0")
                      : operand(g_, {m, k}, product_.input, kInputBound);
      resident_->text = g_.draft.assign("v", resident_->text);
    } else {
      open({m, k}, 1);
    }
    if (chained_) {
      open({k, depth_}, 1);
    }
    open({depth_, n}, 0);
    const double bound = static_cast<double>(trips_ + 1) * kCarriedBound + sumBound(trips_ * depth_);
    const std::string first =
        seldom(5) ? operand(g_, {m, n}, product_.accumulator, kCarriedBound).text
        : g_.sumsPlainly && g_.random.oneIn(3)
            ? concat("tl.broadcast_to(", operand(g_, {1, n}, product_.accumulator, kCarriedBound).text, ", ",
                     shapeText({m, n}), ')')
            : concat("tl.zeros(", shapeText({m, n}), ", ", typeText(product_.accumulator), ')');
    sum_ = result(g_.draft.assign("acc", first), product_.accumulator, {m, n}, bound);
    if (chained_ && g_.random.oneIn(2)) {
      weightSum_.emplace(g_, Shape{m, depth_}, g_.random.oneIn(4) ? 0 : 1, trips_);
    }
    writeLoop(g_, trips_, [&](const std::string& iteration) { writeBody(iteration); });
    if (weightSum_) {
      weightSum_->finish();
    }
    g_.values.push_back(sum_);
  }

 private:
  // Whether to do something that keeps the sums from an MMA warp.
  bool seldom(int64_t odds) { return g_.random.oneIn(g_.sumsPlainly ? 10 * odds : odds); }

  void open(const Shape& block, size_t axis) {
    const bool converted = seldom(8);
    const DType stored =
        converted ? g_.random.pick({DType::I8, DType::F16, DType::F32, anyFloat8(g_.random)}) : product_.input;
    if (!g_.merges || g_.random.oneIn(3)) {
      return streams_.push_back(
          openStream(g_, {block, axis, trips_, stored, kInputBound, tidy_, g_.random.oneIn(g_.specialises ? 40 : 16)}));
    }
    // Programs start at different blocks, and neighbours may agree on theirs.
    Stream stream =
        openStream(g_, {block, axis, trips_ + g_.draft.programs(), stored, kInputBound, tidy_, false, true});
    const std::string count = fixed(g_, g_.random.pick({2, 3, 4, 4})).text;
    const std::string start = g_.random.pick<std::string>({"pid", "pid // " + count, "pid % " + count, "pid % 4 // 2"});
    stream.load = [start, load = stream.load](const std::string& iteration) {
      return load(concat('(', iteration, " + ", start, ')'));
    };
    streams_.push_back(std::move(stream));
  }

  Value next(size_t stream, const std::string& iteration) {
    Value block = streams_[stream].load(iteration);
    if (!g_.specialises && g_.random.oneIn(10)) {
      block = load(g_, block.shape, block.type, kInputBound);
    }
    if (!isFloat8(block.type) && seldom(12)) {
      g_.values.push_back(block);
    }
    if (!isFloat8(block.type) && seldom(12)) {
      block.text = concat("(-", block.text, ')');
    }
    return convert(g_, block, product_.input);
  }

  // The first product, brought back into the range of the inputs.
  Value weights(const Value& a, const Value& b) {
    Value scores = {
        g_.draft.assign("v", product_.text(a, b)), product_.accumulator, {sizes_.m, depth_}, sumBound(sizes_.k)};
    if (g_.random.oneIn(2)) {
      scores.text =
          g_.draft.assign("v", concat('(', scores.text, ".to(tl.float32) - tl.max(", scores.text, ", 1)[:, None])"));
      scores.type = DType::F32;
      scores.bound *= 2;
    }
    if (weightSum_) {
      weightSum_->add(scores);
    }
    return convert(g_, scores, product_.input, kInputBound);
  }

  void accumulate(const Value& a, const Value& b) {
    const std::string& sum = sum_.text;
    if (seldom(chained_ ? 2 : 10)) {
      const Value signs = operand(g_, {sizes_.m}, product_.accumulator, 1);
      g_.draft.line(sum, " *= tl.where(", signs.text, " > 0, 1, -1).to(", typeText(sum_.type), ")[:, None]");
    }
    if (seldom(12)) {
      g_.draft.line("if ", anyCondition(g_), ':');
      g_.draft.line("    ", sum, " += ", product_.text(a, b));
    } else if (g_.random.oneIn(2)) {
      g_.draft.line(sum, " += ", product_.text(a, b));
    } else {
      g_.draft.line(sum, " = ", product_.text(a, b, sum));
    }
    if (seldom(12)) {
      const Value more = partner(g_, sum_.shape, sum_.type, kCarriedBound);
      g_.draft.line(sum, " += ", more.text);
    }
  }

  // Changes a part of a matrix that later iterations load.
  void clobber(const Stream& stream) {
    const int64_t size = stream.buffer->high + 1;
    const auto length = static_cast<int32_t>(std::min<int64_t>(size, 64));
    const Value fresh = operand(g_, {length}, stream.buffer->type, kInputBound);
    g_.draft.line("tl.store(", stream.clobber, " + ", arange(length).text, " * ", size / length, ", ", fresh.text, ')');
  }

  void multiply(const std::string& iteration) {
    size_t stream = 0;
    Value a = resident_ ? *resident_ : next(stream++, iteration);
    if (chained_) {
      a = weights(a, next(stream++, iteration));
    }
    const Value b = next(stream, iteration);
    accumulate(a, b);
  }

  void writeBody(const std::string& iteration) {
    if (seldom(12)) {
      g_.draft.line("if ", anyCondition(g_), ':');
      indented(g_, [&] { multiply(iteration); });
    } else {
      multiply(iteration);
    }
    if (g_.random.oneIn(5)) {
      if (!g_.sumsPlainly) {
        g_.values.push_back(sum_);
        g_.values.back().used = true;
      }
      addStatements(g_, 1);
    }
    for (const Stream& each : streams_) {
      if (!each.clobber.empty()) {
        clobber(each);
      }
      if (!each.advance.empty()) {
        g_.draft.line(each.advance);
      }
    }
  }

  Generator& g_;
  int64_t trips_;
  Sizes sizes_;
  bool chained_;
  int32_t depth_;  // The inner length of the product that is accumulated.
  Product product_;
  bool tidy_;
  std::optional<Value> resident_;
  std::optional<RunningSum> weightSum_;
  std::vector<Stream> streams_;
  Value sum_;
};

}  // namespace

Product anyProduct(Generator& g, int64_t terms) {
  using enum DType;
  const DType input =
      g.random.oneIn(8) ? anyFloat8(g.random) : g.random.pick({F16, F16, F16, F16, BF16, BF16, F32, F32, I8, I8, F64});
  if (g.specialises && bitWidth(input) != 16 && !g.random.oneIn(3)) {
    return anyProduct(g, terms);
  }
  if (input == F16 && g.random.oneIn(5) &&
      static_cast<double>(terms) * kInputBound * kInputBound <= capacity(F16) - 100) {
    return {F16, F16, ", out_dtype=tl.float16"};
  }
  if (input == I8 || input == F64) {
    return {input, input == I8 ? I32 : F64, input == I8 ? ", out_dtype=tl.int32" : ", out_dtype=tl.float64"};
  }
  return {input, F32, input == F32 && g.random.oneIn(4) ? ", input_precision='ieee'" : ""};
}

void addDot(Generator& g) {
  Sizes sizes = anySizes(g);
  const std::optional<Value> given = find(
      g, [&](const Value& value) { return value.shape.size() == 2 && value.shape[0] <= 128 && value.shape[1] <= 64; });
  if (given && g.random.oneIn(3)) {
    sizes = {std::min(sizes.m, 32), given->shape[1], std::min(given->shape[0], 64)};
  } else if (given) {
    sizes = {given->shape[0], std::min(sizes.n, 32), given->shape[1]};
  }
  const Product product = anyProduct(g, sizes.k);
  const auto [m, n, k] = affordable(sizes, product, g.warps);
  const int32_t batch = !given && m * n <= 256 * g.warps && g.random.oneIn(3) ? g.random.pick({1, 2, 3}) : 0;
  const auto shape = [&](int32_t rows, int32_t columns) {
    return batch > 0 ? Shape{batch, rows, columns} : Shape{rows, columns};
  };
  const Value a = operand(g, shape(m, k), product.input, kInputBound);
  const bool squares = m == n && batch == 0 && g.random.oneIn(3);
  const Value b = squares ? Value{a.text + ".T"} : operand(g, shape(k, n), product.input, kInputBound);
  const std::string sum = g.random.oneIn(3) ? operand(g, shape(m, n), product.accumulator, kCarriedBound).text : "";
  define(g, result(product.text(a, b, sum), product.accumulator, shape(m, n), sumBound(k) + kCarriedBound));
  // It may not have been an operand after all.
  for (Value& value : g.values) {
    value.used = value.used && !(given && value.text == given->text && g.random.oneIn(2));
  }
}

void addDotLoop(Generator& g) { DotLoop(g).write(); }

}  // namespace tk::differential
