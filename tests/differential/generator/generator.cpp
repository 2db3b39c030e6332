#include "tests/differential/generator/generator.h"

#include <algorithm>

#include "compiler/ir/schedule.h"

namespace tk::differential {
namespace {

struct Statement {
  void (*add)(Generator&);
  size_t weight;
  int deepest;  // The most indentation that it may have.
};

void addBarrier(Generator& g) { g.draft.line("tl.debug_barrier()"); }

constexpr std::array<Statement, 18> kStatements = {{
    {addBarrier, 1, 9},
    {addLoad, 6, 9},
    {addArithmetic, 14, 9},
    {addComparison, 5, 9},
    {addRounding, 3, 9},
    {addReduction, 9, 9},
    {addScan, 5, 9},
    {addShapeChange, 10, 9},
    {addScratchAccess, 10, 9},
    {addSharedAtomic, 3, 9},
    {addBlockStore, 3, 9},
    {addDot, 5, 3},
    {addDotLoop, 3, 2},
    {addDotWeb, 1, 2},
    {addRowWalks, 1, 2},
    {addStretches, 1, 2},
    {addLoop, 7, 3},
    {addBranch, 6, 3},
}};

void addStatement(Generator& g) {
  const auto weightOf = [&](const Statement& statement) {
    return g.draft.depth <= statement.deepest ? statement.weight : 0;
  };
  size_t total = 0;
  for (const Statement& statement : kStatements) {
    total += weightOf(statement);
  }
  size_t chosen = g.random.below(total);
  for (const Statement& statement : kStatements) {
    if (chosen < weightOf(statement)) {
      return statement.add(g);
    }
    chosen -= weightOf(statement);
  }
}

// The cost model leaves such small grids alone, so the choices that it could make are drawn.
void drawSchedule(Generator& g) {
  Random& random = g.random;
  Schedule schedule = {.unroll = random.pick({1, 2, 4, 8})};
  schedule.prefetch = random.pick({0, 1});
  schedule.balance = random.pick({0, 1});
  if (random.oneIn(3)) {
    schedule.splitK = random.pick({2, 2, 4, 8});
    schedule.split = random.pick({1, 1, 1, 2});
    g.splitsLoops = true;
  } else if (random.oneIn(2)) {
    schedule.split = random.pick({2, 2, 4, 8});
    schedule.axis = random.pick({0, 0, 1});
  } else if (!random.oneIn(3)) {
    schedule.merge = random.pick({2, 2, 4});
    schedule.axis = random.pick({0, 0, 0, 1, 2});
    g.draft.grid[schedule.axis] = random.pick({1, 2, 3, 4, 4, 5, 8});
    g.merges = true;
  }
  g.draft.option("schedule", schedule.print());
}

void chooseLaunch(Generator& g) {
  Random& random = g.random;
  g.warps = random.pick({1, 1, 2, 2, 4, 4, 4, 4, 4, 8, 8, 16});
  g.specialises = random.oneIn(8);
  g.warps = g.specialises ? random.pick({4, 8}) : g.warps;
  g.sumsPlainly = g.specialises && random.oneIn(2);
  g.fillsProcessor = g.specialises && g.warps == 8 && random.oneIn(3);
  g.draft.option("num_warps", g.warps);
  g.draft.option("num_stages", random.between(g.specialises ? 2 : 1, 5));
  if (random.oneIn(8)) {
    g.draft.option("matrix_instr_nonkdim", random.pick({16, 32}));
    g.draft.option("kpack", random.between(1, 2));
  }
  g.draft.grid =
      random.pick<std::array<uint32_t, 3>>({{1, 1, 1}, {1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {1, 2, 1}, {2, 1, 2}});
  if (g.fillsProcessor) {
    g.draft.grid = random.pick<std::array<uint32_t, 3>>({{1, 1, 1}, {3, 1, 1}, {5, 1, 1}, {1, 3, 1}, {2, 1, 2}});
  }
  g.mostElements = std::min(2048, 32 * g.warps * random.pick({2, 4, 8, 8, 16}));
  g.statementsLeft = static_cast<int>(random.between(2, 9));
  const bool odd = random.oneIn(3);
  g.lengths = {random.pick({1, 2, 4, 8, 16}), random.pick({16, 32, 32, 64}), random.pick({4, 16, 64, 128, 256, 1024})};
  // Large tiles change layout in several rounds.
  if (g.warps >= 8 && random.oneIn(16)) {
    g.mostElements = 2048 * g.warps;
    g.lengths = {64, 256, 128};
    g.statementsLeft = 2;
  }
  if (!g.specialises && g.mostElements <= 2048 && random.oneIn(3)) {
    drawSchedule(g);
  }
  if (odd) {
    g.lengths[random.below(3)] = random.pick({3, 5, 6, 7, 12, 17, 24, 33, 48, 100});
  }
}

// The products of one tile, and what becomes of them.
void addTile(Generator& g) {
  for (int count = g.random.pick({1, 1, 1, 2}); count > 0; --count) {
    !g.sumsPlainly&& g.random.oneIn(4) ? addDotWeb(g) : addDotLoop(g);
  }
  Value sum = g.values.back();
  g.values.back().used = true;
  if (g.random.oneIn(3)) {
    const DType type = g.random.pick({DType::F16, DType::F32});
    const Index tile = g.indices.back();
    const Value bias = openStream(g, {.block = sum.shape,
                                      .axis = 0,
                                      .trips = tile.high + 1,
                                      .type = type,
                                      .bound = 3,
                                      .tidy = true,
                                      .indexed = true})
                           .load(tile.text);
    const Value product = convert(g, sum, DType::F32, 1 << 20);
    sum = result(g.draft.assign("v", concat(product.text, " + ", bias.text)), DType::F32, sum.shape,
                 product.bound + bias.bound);
  }
  addStatements(g, g.random.pick({0, 0, 1}));
  storeTiles(g, g.random.oneIn(2) ? sum : convert(g, sum, g.random.pick({DType::F16, DType::BF16, DType::F32})));
}

bool broadcasts(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](int32_t a, int32_t b) { return a == 1 || a == b; });
}

}  // namespace

Value define(Generator& g, Value value) {
  value.text = g.draft.assign("v", value.text);
  value.used = false;
  return g.values.emplace_back(std::move(value));
}

std::optional<Value> find(Generator& g, const std::function<bool(const Value&)>& suits) {
  Value* chosen = nullptr;
  for (Value& value : g.values) {
    if (suits(value) && (chosen == nullptr || !g.random.oneIn(3))) {
      chosen = &value;
    }
  }
  if (chosen == nullptr) {
    return std::nullopt;
  }
  chosen->used = true;
  return *chosen;
}

Shape anyShape(Generator& g, size_t rank) {
  Shape shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    shape.push_back(g.random.pick(g.lengths));
  }
  while (elementCount(shape) > g.mostElements) {
    int32_t& longest = *std::max_element(shape.begin(), shape.end());
    longest /= 2;
  }
  return shape;
}

Value anyValue(Generator& g, size_t leastRank, size_t mostRank) {
  const std::optional<Value> found =
      find(g, [&](const Value& value) { return value.shape.size() >= leastRank && value.shape.size() <= mostRank; });
  if (found) {
    return found->type == DType::I1 ? convert(g, *found, anyType(g.random)) : *found;
  }
  const size_t rank = std::clamp<size_t>(g.random.pick({1, 2, 2, 3}), leastRank, mostRank);
  return load(g, anyShape(g, rank), anyType(g.random));
}

Value partner(Generator& g, const Shape& shape, DType type, double bound) {
  const auto axisOf = [&](const Value& row) {
    return static_cast<size_t>(std::find(shape.begin(), shape.end(), row.shape[0]) - shape.begin());
  };
  std::optional<Value> found = g.random.oneIn(4) ? std::nullopt : find(g, [&](const Value& value) {
    return broadcasts(value.shape, shape) || (value.shape.size() == 1 && axisOf(value) < shape.size());
  });
  if (!found) {
    Shape thinner = shape;
    if (!shape.empty() && g.random.oneIn(3)) {
      thinner[g.random.below(shape.size())] = 1;
    }
    return load(g, thinner, type, bound);
  }
  if (found->shape.size() == 1 && axisOf(*found) < shape.size()) {
    const size_t axis = axisOf(*found);
    found->text = along(found->text, axis, shape.size());
    found->shape.assign(shape.size(), 1);
    found->shape[axis] = shape[axis];
  }
  return convert(g, *found, type, bound);
}

Value operand(Generator& g, const Shape& shape, DType type, double bound) {
  if (const std::optional<Value> found = find(g, [&](const Value& value) { return value.shape == shape; })) {
    return convert(g, *found, type, bound);
  }
  Value value = g.random.oneIn(4) ? partner(g, shape, type, bound) : load(g, shape, type, bound);
  if (value.shape != shape) {
    value.text = concat("tl.broadcast_to(", value.text, ", ", shapeText(shape), ')');
    value.shape = shape;
  }
  return value;
}

void addStatements(Generator& g, int64_t count) {
  for (; count > 0 && g.statementsLeft > 0; --count) {
    --g.statementsLeft;
    addStatement(g);
  }
}

void inScope(Generator& g, const std::function<void()>& write) {
  const size_t values = g.values.size();
  const size_t indices = g.indices.size();
  const size_t rows = g.rows.size();
  const Index visit = g.visit;
  write();
  // Storing may define further values, for masks.
  for (size_t i = values, end = g.values.size(); i < end; ++i) {
    if (!g.values[i].used || g.random.oneIn(8)) {
      observe(g, Value(g.values[i]));
    }
  }
  g.values.resize(values);
  g.indices.resize(indices);
  g.rows.resize(rows);
  g.visit = visit;
}

repro::Repro generateKernel(uint64_t seed) {
  Generator g{Random(Random(seed).word())};
  chooseLaunch(g);
  g.draft.line(g.draft.programs() == g.draft.grid[0]
                   ? "pid = tl.program_id(0)"
                   : "pid = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + "
                     "tl.program_id(0)");
  g.visit = {"pid", 0, g.draft.programs() - 1};
  g.indices.push_back(g.visit);
  addScratchBuffer(g);
  inScope(g, [&] {
    // Some kernels dwell on one subject, since its faults need several statements to meet.
    const size_t subject = g.random.below(8);
    if (g.specialises) {
      g.statementsLeft /= 3;
      g.fillsProcessor || g.random.oneIn(3)
          ? addTile(g)
          : writeLoop(g, g.random.between(1, 3), [&](const std::string&) { addTile(g); });
    } else if (g.splitsLoops && subject > 1) {
      g.statementsLeft /= 3;
      subject > 5 ? addDotLoop(g) : addStretches(g);
    } else if (subject < 2 || (g.merges && subject > 5)) {
      g.statementsLeft /= 2;
      g.random.oneIn(3) ? addDotWeb(g) : addDotLoop(g);
    }
    const auto accessScratch = [&](const std::string& /*iteration*/) {
      for (int count = std::max(1, (g.statementsLeft + 1) / 2); count > 0; --count, --g.statementsLeft) {
        addScratchAccess(g);
      }
    };
    if (subject == 2) {
      g.random.oneIn(2) ? accessScratch("") : writeLoop(g, 3, accessScratch);
    }
    if (subject == 3) {
      g.statementsLeft /= 3;
      addRowWalks(g);
    }
    addStatements(g, g.statementsLeft);
  });
  return g.draft.finish(seed);
}

}  // namespace tk::differential
