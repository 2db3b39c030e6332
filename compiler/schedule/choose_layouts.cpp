// Values and operations form a graph, whose edges say how a layout at one end gives a layout at the other. Anchors are
// taken in order of importance (dots, then large and well-vectorised accesses), and each floods all that it can reach.
// A node is decided once, so the work is linear.

#include "compiler/schedule/choose_layouts.h"

#include <algorithm>
#include <tuple>

#include "compiler/layout/stated_layout.h"
#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/layout/wgmma_layouts.h"
#include "compiler/schedule/dot_instructions.h"

namespace tk {
namespace {

using namespace tile;

// Bounds the recursion that recomputes a value.
constexpr int kDeepestRecomputation = 64;
constexpr int kSectorBytes = 32;

// Where the index bits of an operation's first operand go in its result, for those that keep or drop them.
Basis forwardMoves(const Function& function, const Op& op) {
  const Shape& from = function.type(op.operands[0]).shape;
  switch (op.code) {
    case Opcode::Permute:
      return permutingBits(from, op.dims);
    case Opcode::Reduce:
      return removingBits(allBits(from), dimensionBits(from, op.axis));
    default:
      return removingBits(allBits(from), op.code == Opcode::Split ? 1 : 0);
  }
}

Layout joined(const Layout& half) {
  Layout layout = half.mapped(bitsOf(half.bits() << 1));
  layout.registers.insert(layout.registers.begin(), 1);
  return layout;
}

}  // namespace

Basis backwardMoves(const Function& function, const Op& op) {
  const Shape& to = function.type(op.results[0]).shape;
  if (op.code == Opcode::Permute) {
    return inverse(forwardMoves(function, op));
  }
  Index added = op.code == Opcode::Join ? 1 : 0;
  for (size_t axis = 0; op.code == Opcode::Broadcast && axis < to.size(); ++axis) {
    added |= function.type(op.operands[0]).shape[axis] == 1 ? dimensionBits(to, static_cast<int>(axis)) : 0;
  }
  return removingBits(allBits(to), added);
}

Layout operandLayout(const Function& function, const Op& op, const Layout& result) {
  return op.code == Opcode::Permute || op.code == Opcode::Broadcast ? result.mapped(backwardMoves(function, op))
                                                                    : result;
}

Layout resultLayout(const Function& function, const Op& op, const Layout& operands) {
  if (op.code == Opcode::Reduce || op.code == Opcode::Split) {
    return operands.mapped(forwardMoves(function, op));
  }
  return op.code == Opcode::Join ? joined(operands) : operands;
}

LayoutChoice::LayoutChoice(const Compilation& compilation, const FactTable& facts)
    : compilation_(compilation),
      function_(compilation.function),
      facts_(facts),
      valueCount_(function_.values.size()),
      nodes_(valueCount_ + function_.ops.size()) {
  std::vector<OpId> ops;
  walk(function_, function_.body, [&](OpId id) {
    ops.push_back(id);
    const Op& op = function_[id];
    noteRecomputation(op);
    for (const ValueId result : op.results) {
      largestTile_ = std::max(largestTile_, elementCount(function_.type(result).shape));
    }
    if (op.code == Opcode::Reduce || op.code == Opcode::Scan) {
      foldedRows_.emplace_back(function_.type(op.operands[0]).shape, op.axis);
    }
  });
  noteChainedDots();
  std::vector<size_t> dots;
  for (const OpId id : ops) {
    connect(id);
    if (function_[id].code == Opcode::Dot) {
      dots.push_back(slot(function_[id].results[0]));
      const DotLayouts layouts = ofDot(function_[id]);
      decide(dots.back(), layouts.result);
      const ValueId a = function_[id].operands[0];
      if (const Op* load = function_.definedBy(a, Opcode::Load);
          load != nullptr && load->staysInRegisters && !nodes_[slot(a)].decided) {
        dots.push_back(slot(a));
        decide(slot(a), layouts.a);
      } else if (layouts.instruction != nullptr) {
        anchorUnpacking(a, layouts.a, dots);
      }
    } else if (const Op& op = function_[id];
               !compilation.isExplicit && (op.code == Opcode::TensorLoad || op.code == Opcode::TensorStore)) {
      dots.push_back(op.results.empty() ? node(id) : slot(op.results[0]));
      decide(dots.back(), sumChannelLayout(function_.type(op.operands[0]).shape, compilation.counts));
    }
  }
  if (compilation.isExplicit) {
    anchorStated(ops);
  } else if (compilation.target.hasWarpCopy()) {
    planWarpCopies(ops);
  }
  spread(std::move(dots), true);
  anchorTheRest(ops);
}

// The lanes of such a copy decide where its elements lie, so they are chosen for the first dot that reads them.
void LayoutChoice::planWarpCopies(const std::vector<OpId>& ops) {
  ValueTable<std::optional<Layout>> readers;
  ValueTable<std::optional<AccessPattern>> narrowest;
  for (auto id = ops.rbegin(); id != ops.rend(); ++id) {
    const Op& op = function_[*id];
    if (op.code == Opcode::Dot) {
      const DotLayouts layouts = ofDot(op);
      readers.at(op.operands[0]) = layouts.a;
      readers.at(op.operands[1]) = layouts.b;
    } else if (op.code == Opcode::CopyStart) {
      const AccessPattern pattern = accessPattern(function_, facts_, op);
      std::optional<AccessPattern>& known = narrowest.at(op.operands[0]);
      known = known && known->vectorBits <= pattern.vectorBits ? known : pattern;
    } else if (op.code == Opcode::SharedAlloc) {
      const ValueId buffer = op.results[0];
      if (const std::optional<AccessPattern>& pattern = narrowest[buffer]) {
        const std::optional<Layout>& reader = readers[buffer];
        warpCopies_.at(buffer) = chooseWarpCopyLayouts(function_.type(buffer), pattern->fastest, pattern->vectorBits,
                                                       reader ? &*reader : nullptr, compilation_.counts);
      }
    } else if (op.code == Opcode::SharedRead || isElementwise(op) || op.code == Opcode::Permute ||
               op.code == Opcode::Reshape) {
      if (const std::optional<Layout> wanted = op.results.empty() ? std::nullopt : readers[op.results[0]]) {
        const Layout inner = operandLayout(function_, op, *wanted);
        std::ranges::for_each(op.operands, [&](ValueId operand) { readers.at(operand) = inner; });
      }
    }
  }
}

void LayoutChoice::anchorStated(const std::vector<OpId>& ops) {
  std::vector<size_t> anchors;
  for (const OpId id : ops) {
    const Op& op = function_[id];
    if (op.layout.empty() || op.code == Opcode::Dot) {
      continue;
    }
    const bool hasOwnNode = nodes_[node(id)].type != nullptr;
    const size_t index = hasOwnNode || op.results.empty() ? node(id) : slot(op.results[0]);
    const Type* type = nodes_[index].type;
    if (std::optional<Layout> stated =
            type != nullptr ? statedLayout(op, type->shape, compilation_.counts) : std::nullopt) {
      decide(index, std::move(*stated));
      anchors.push_back(index);
    }
  }
  spread(std::move(anchors));
}

void LayoutChoice::noteRecomputation(const Op& op) {
  if (op.results.size() != 1 || function_.type(op.results[0]).isScalar()) {
    return;
  }
  const bool isSource = op.code == Opcode::Constant || op.code == Opcode::Arange || op.code == Opcode::Splat ||
                        op.code == Opcode::SharedRead;
  const bool follows = (isElementwise(op) && isPure(op)) || op.code == Opcode::Reshape || op.code == Opcode::Permute;
  int depth = 1;
  bool recomputable = isSource || follows || op.code == Opcode::Broadcast;
  for (const ValueId operand : op.operands) {
    depth = std::max(depth, depths_[operand] + 1);
    recomputable = recomputable && (!follows || isRecomputed(operand));
  }
  if (recomputable && (depth <= kDeepestRecomputation || !follows)) {
    depths_.at(op.results[0]) = depth;
  }
}

// Two dots are chained when the result of one reaches the first operand of the other, element by element.
void LayoutChoice::noteChainedDots() {
  ValueTable<ValueId> sourceDot(ValueId::None);
  walk(function_, function_.body, [&](OpId id) {
    const Op& op = function_[id];
    if (op.code == Opcode::Dot) {
      if (const ValueId source = sourceDot[op.operands[0]]; source != ValueId::None) {
        readsDot_.at(op.results[0]) = 1;
        chainedShapes_.push_back(function_.type(source).shape);
        chainedShapes_.push_back(function_.type(op.results[0]).shape);
      }
      sourceDot.at(op.results[0]) = op.results[0];
    }
    for (size_t i = 0; isElementwise(op) && !op.results.empty() && i < op.operands.size(); ++i) {
      if (const ValueId source = sourceDot[op.operands[i]]; source != ValueId::None) {
        sourceDot.at(op.results[0]) = source;
      }
    }
  });
}

DotLayouts LayoutChoice::ofDot(const Op& dot) const {
  const Type& a = function_.type(dot.operands[0]);
  const Type& result = function_.type(dot.results[0]);
  const DotShape shape = DotShape::of(a.shape, function_.type(dot.operands[1]).shape);
  if (isInTensorMemory(dot)) {
    return tensorMemoryLayouts(shape, hasScales(dot) ? function_.type(dot.operands[3]).shape[1] : 0,
                               compilation_.counts);
  }
  const MatrixInstruction* instruction =
      instructionFor(function_, compilation_.target, dot, compilation_.matrixHints.side);
  if (const std::optional<Layout> stated = statedLayout(dot, result.shape, compilation_.counts)) {
    if (instruction == nullptr || (dot.code == Opcode::Dot && dot.pack == 0)) {
      return fmaLayouts(shape, *stated);
    }
    // The first instruction whose fragments it holds. Without one, the tiles are converted for our own choice.
    for (const int32_t side : {0, 16, 32}) {
      const MatrixInstruction* fitting =
          chooseMatrixInstruction(compilation_.target, shape, a.element, result.element, dot.allowsTf32, side);
      if (const std::optional<DotLayouts> layouts = matrixLayouts(*fitting, shape, *stated)) {
        return withLongerRuns(*layouts, shape, std::max(dot.pack, 1));
      }
    }
  }
  if (instruction == nullptr) {
    return fmaLayouts(shape, compilation_.counts);
  }
  if (dot.dotMode != DotMode::Warp) {
    return wgmmaLayouts(*instruction, shape, compilation_.counts);
  }
  const bool chained = std::find(chainedShapes_.begin(), chainedShapes_.end(), result.shape) != chainedShapes_.end();
  const DotLayouts layouts = matrixLayouts(*instruction, shape, compilation_.counts, chained);
  // ldmatrix delivers K in the instruction's own order, and scales name it in that order.
  if (compilation_.target.hasMatrixLoad || hasScales(dot)) {
    return layouts;
  }
  if (readsDot_[dot.results[0]] != 0) {
    return orderedAsResult(layouts, shape);
  }
  return chained ? layouts : packedAlongK(layouts, shape, compilation_.matrixHints.pack);
}

// An operand that is unpacked from narrower data is made in the registers that the dot reads, if every join then
// stays within a thread. Only the packed data changes its layout.
void LayoutChoice::anchorUnpacking(ValueId operand, const Layout& layout, std::vector<size_t>& anchors) {
  std::vector<std::pair<ValueId, Layout>> chain = {{operand, layout}};
  std::vector<std::pair<size_t, Layout>> decisions;
  bool unpacks = false;
  for (size_t next = 0; next < chain.size() && chain.size() < kDeepestRecomputation; ++next) {
    auto [value, wanted] = chain[next];
    const OpId id = function_[value].definition;
    if (id == OpId::None || !isPure(function_[id]) || function_[id].code == Opcode::Dot ||
        function_.type(value).isScalar()) {
      continue;
    }
    const Op& op = function_[id];
    // Assembly that takes several elements at a time gets neighbours, in their order.
    const Index packed = op.code == Opcode::Join ? 1 : static_cast<Index>(std::max(op.pack, 1) - 1);
    if (op.code == Opcode::Split || op.code == Opcode::Gather ||
        (op.code == Opcode::Join && (unionOf(wanted.registers) & 1) == 0)) {
      return;
    }
    if (op.code == Opcode::InlineAsm && (unionOf(wanted.registers) & packed) == packed) {
      wanted.registers = concatenate(bitsOf(packed), without(wanted.registers, packed));
    } else if (op.code == Opcode::InlineAsm) {
      continue;
    }
    unpacks = unpacks || op.code == Opcode::Join;
    for (const ValueId result : op.results) {
      decisions.emplace_back(slot(result), wanted);
    }
    const Layout inner =
        op.code == Opcode::Join ? wanted.mapped(backwardMoves(function_, op)) : operandLayout(function_, op, wanted);
    std::ranges::for_each(op.operands, [&](ValueId source) { chain.emplace_back(source, inner); });
  }
  for (const auto& [index, wanted] : decisions) {
    if (unpacks && layout.copyBits() == 0 && nodes_[index].type != nullptr && !nodes_[index].decided) {
      decide(index, wanted);
      anchors.push_back(index);
    }
  }
}

// A recomputed value passes demands on to its own operands, but never ties two of its users together.
void LayoutChoice::link(ValueId operand, size_t user, Edge::Kind forward) {
  if (function_.type(operand).isScalar()) {
    return;
  }
  nodes_[user].edges.push_back({slot(operand)});
  if (!isRecomputed(operand)) {
    nodes_[slot(operand)].edges.push_back({user, forward});
  }
}

void LayoutChoice::connect(OpId id) {
  const Op& op = function_[id];
  for (const ValueId result : op.results) {
    if (!isRecomputed(result) && op.code != Opcode::SharedAlloc && op.code != Opcode::View &&
        op.code != Opcode::SharedView) {
      nodes_[slot(result)].type = &function_.type(result);
    }
  }
  if (op.code == Opcode::For || op.code == Opcode::While || op.code == Opcode::If) {
    connectControlFlow(op);
  } else if (op.code == Opcode::Dot || op.code == Opcode::Wgmma) {
    link(op.operands[2], slot(op.results[0]));
  } else if (op.code == Opcode::Reshape || op.code == Opcode::AfterWait) {
    link(op.operands[0], slot(op.results[0]));
  } else if (op.code == Opcode::Permute || op.code == Opcode::Broadcast) {
    nodes_[slot(op.results[0])].edges.push_back(
        {slot(op.operands[0]), Edge::Kind::Mapped, backwardMoves(function_, op)});
    if (!isRecomputed(op.results[0])) {
      nodes_[slot(op.operands[0])].edges.push_back(
          {slot(op.results[0]), Edge::Kind::Mapped, forwardMoves(function_, op)});
    }
  } else if (isElementwise(op) && !op.results.empty()) {
    for (const ValueId value : op.operands) {
      link(value, slot(op.results[0]));
    }
    for (size_t i = 1; i < op.results.size(); ++i) {
      link(op.results[i], slot(op.results[0]));
    }
  } else if (op.code == Opcode::TensorStore || picksRows(function_, op)) {
    const ValueId tile = op.operands[op.code == Opcode::TensorStore ? 1 : 2];
    nodes_[node(id)].type = &function_.type(tile);
    link(tile, node(id));
  } else if (!op.operands.empty() && op.code != Opcode::Splat && op.code != Opcode::SharedRead &&
             op.code != Opcode::SharedView && !isChannelOp(op) && !isGluonOp(op)) {
    connectAcrossElements(id);
  }
}

void LayoutChoice::connectControlFlow(const Op& op) {
  for (size_t i = 0; i < op.results.size(); ++i) {
    const size_t result = slot(op.results[i]);
    link(function_[op.regions.back()].yields[i], result);
    if (op.code == Opcode::If) {
      link(function_[op.regions[0]].yields[i], result);
      continue;
    }
    link(op.operands[boundCount(op) + i], result);
    for (const RegionId region : op.regions) {
      const std::vector<ValueId>& arguments = function_[region].arguments;
      link(arguments[arguments.size() - op.results.size() + i], result);
    }
  }
}

// These operations have a node of their own, because their results lie differently from their operands or because
// they may refuse a layout.
void LayoutChoice::connectAcrossElements(OpId id) {
  const Op& op = function_[id];
  const size_t self = node(id);
  const size_t first = fillsBuffer(op) ? 2 : static_cast<size_t>(op.code == Opcode::Gather);
  nodes_[self].type = &function_.type(op.operands[first]);
  Edge::Kind inward = accessesGlobalMemory(op) ? Edge::Kind::IfEfficient : Edge::Kind::Same;
  inward = op.code == Opcode::Split ? Edge::Kind::Splittable : inward;
  for (size_t i = first; i < op.operands.size(); ++i) {
    link(op.operands[i], self, inward);
  }
  if (op.code == Opcode::Gather) {
    nodes_[slot(op.operands[0])].type = &function_.type(op.operands[0]);
  }
  for (const ValueId result : op.results) {
    if (op.code == Opcode::Join) {
      nodes_[self].edges.push_back({slot(result), Edge::Kind::Joined});
      nodes_[slot(result)].edges.push_back({self, Edge::Kind::Mapped, backwardMoves(function_, op)});
    } else if (op.code == Opcode::Reduce || op.code == Opcode::Split) {
      nodes_[self].edges.push_back({slot(result), Edge::Kind::Mapped, forwardMoves(function_, op)});
      if (op.code == Opcode::Split) {
        nodes_[slot(result)].edges.push_back({self, Edge::Kind::Joined});
      }
    } else {
      link(result, self, inward);
    }
  }
}

void LayoutChoice::decide(size_t index, Layout layout) {
  nodes_[index].decided = true;
  nodes_[index].layout = std::move(layout);
}

void LayoutChoice::spread(std::vector<size_t> frontier, bool fromDots) {
  for (size_t next = 0; next < frontier.size(); ++next) {
    const Node& from = nodes_[frontier[next]];
    for (const Edge& edge : from.edges) {
      if (nodes_[edge.to].decided ||
          (edge.kind == Edge::Kind::IfEfficient && !isEfficient(edge.to, from.layout, fromDots))) {
        continue;
      }
      if (edge.kind == Edge::Kind::Mapped) {
        decide(edge.to, from.layout.mapped(edge.moves));
      } else if (edge.kind == Edge::Kind::Joined) {
        decide(edge.to, joined(from.layout));
      } else {
        decide(edge.to, edge.kind == Edge::Kind::Splittable ? from.layout.withRegister(1) : from.layout);
      }
      frontier.push_back(edge.to);
    }
  }
}

// Among accesses to tiles of one size, the widest element type leads: narrower types are still coalesced in its layout,
// whereas it would leave gaps in theirs.
void LayoutChoice::anchorTheRest(const std::vector<OpId>& ops) {
  std::vector<std::tuple<int64_t, int, int, bool, size_t>> anchors;
  for (const OpId id : ops) {
    if (accessesGlobalMemory(function_[id])) {
      const AccessPattern pattern = accessPattern(function_, facts_, function_[id]);
      anchors.emplace_back(-elementCount(nodes_[node(id)].type->shape), -pattern.vectorBytes(), -pattern.elementBytes,
                           function_[id].code == Opcode::Load, node(id));
    }
  }
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const Node& candidate = nodes_[index];
    if (candidate.type != nullptr && !candidate.decided &&
        (index >= valueCount_ || !candidate.type->isScalar() || !candidate.edges.empty())) {
      anchors.emplace_back(-elementCount(candidate.type->shape), 0, 0, false, index);
    }
  }
  std::sort(anchors.begin(), anchors.end());
  for (const auto& anchor : anchors) {
    if (const size_t index = std::get<4>(anchor); !nodes_[index].decided) {
      decide(index, preferredLayout(index));
      spread({index});
    }
  }
}

Layout LayoutChoice::preferredLayout(size_t index) const {
  const Type& type = *nodes_[index].type;
  const ThreadCounts counts = compilation_.counts;
  const Op* op = index >= valueCount_ ? &function_.ops[index - valueCount_] : nullptr;
  if (op != nullptr && op->code == Opcode::CopyStart && !ofRing(op->operands[0]).offsets.empty()) {
    return warpCopies_[op->operands[0]].writer;
  }
  int bitsEach = std::max(0, log2Floor(elementCount(type.shape)) - counts.laneBits - counts.warpBits);
  AccessPattern pattern{.fastest = type.rank() - 1, .vectorBits = log2Floor(kVectorBytes / byteWidth(type.element))};
  if (op != nullptr && accessesGlobalMemory(*op)) {
    pattern = accessPattern(function_, facts_, *op);
    bitsEach = op->code == Opcode::CopyStart ? pattern.vectorBits : bitsEach;
  }
  Basis order = memoryOrder(type.shape, pattern.fastest);
  int heldBits = std::min(pattern.vectorBits, bitsEach);
  if (op != nullptr && op->code == Opcode::Load && !op->dims.empty() && op->dims[0] != pattern.fastest) {
    // A thread that holds a patch can transpose it on the way to shared memory.
    Basis across = bitsOf(dimensionBits(type.shape, op->dims[0]));
    across.resize(
        std::min<size_t>(across.size(), std::min(bitsEach - heldBits, log2Floor(kVectorBytes / pattern.elementBytes))));
    order = without(order, unionOf(across));
    order.insert(order.begin() + heldBits, across.begin(), across.end());
    heldBits += static_cast<int>(across.size());
  }
  if (op != nullptr && op->code == Opcode::Load && heldBits == 0 && type.rank() == 2) {
    // Warps take different rows, so that more of a thread's elements share a row's address.
    const Basis rows = bitsOf(dimensionBits(type.shape, 1 - pattern.fastest));
    if (log2Floor(type.shape[pattern.fastest]) > counts.laneBits && std::ssize(rows) >= counts.warpBits) {
      const Basis taken(rows.begin(), rows.begin() + counts.warpBits);
      order = without(order, unionOf(taken));
      order.insert(order.begin() + counts.laneBits, taken.begin(), taken.end());
    }
  }
  // A row that is reduced or scanned stays within a warp, as far as there are other rows for the other warps.
  Index folded = 0;
  for (const auto& [shape, axis] : foldedRows_) {
    folded |= shape == type.shape ? dimensionBits(shape, axis) : 0;
  }
  const auto warps = order.begin() + std::min<ptrdiff_t>(std::ssize(order), heldBits + counts.laneBits);
  std::stable_partition(warps, order.end(), [&](Index bit) { return (bit & folded) == 0; });
  const Layout layout = blockedLayout(order, heldBits, counts);
  return op != nullptr && op->code == Opcode::Split ? layout.withRegister(1) : layout;
}

// Whether accessing memory directly in `layout` beats accessing it in the best layout and converting.
bool LayoutChoice::isEfficient(size_t access, const Layout& layout, bool fromDot) const {
  const Op& op = function_.ops[access - valueCount_];
  if (op.code == Opcode::CopyStart) {
    return false;
  }
  const bool loads = op.code == Opcode::Load;
  const AccessPattern pattern = accessPattern(function_, facts_, op);
  const Layout best = preferredLayout(access);
  const auto instructionBits = [&](const Layout& in) {
    return static_cast<int>(in.registers.size()) - pattern.vectorBitsIn(in);
  };
  const int64_t bytes = elementCount(nodes_[access].type->shape) * pattern.elementBytes;
  const bool isMinor =
      fromDot || nodes_[access].type->rank() < 2 || elementCount(nodes_[access].type->shape) < largestTile_;
  if (isMinor && bytes <= (loads ? 2048 : 512) && instructionBits(layout) <= (loads ? 5 : 2)) {
    return true;
  }
  // A fragment holds at most two neighbours. Like Triton, gather them into whole vectors before a store.
  if (fromDot && op.code == Opcode::Store && pattern.vectorBitsIn(layout) < std::min(2, pattern.vectorBitsIn(best))) {
    return false;
  }
  // Each bit within a sector that one instruction leaves out halves the use made of every sector it touches. The cache
  // makes up for that when the same thread loads the rest.
  // Where nothing is known of a store's neighbours, they are likely to be close all the same.
  const Basis run =
      loads || !pattern.run.empty() ? pattern.run : bitsOf(dimensionBits(nodes_[access].type->shape, pattern.fastest));
  int gaps = 0;
  const size_t sectorBits = std::min<size_t>(run.size(), log2Floor(kSectorBytes / pattern.elementBytes));
  for (size_t bit = pattern.vectorBitsIn(layout); bit < sectorBits; ++bit) {
    gaps += (run[bit] & unionOf(layout.lanes)) == 0 ? 1 : 0;
  }
  return gaps <= (loads ? 1 : 0) && instructionBits(layout) <= instructionBits(best) + 2;
}

}  // namespace tk
