// Gives every value a layout. Each operation asks for its operands in the layout chosen for it; an operand that has no
// home is computed there, next to its user, and any other is converted, outside the loops that it does not depend on.

#include <algorithm>
#include <array>

#include "compiler/layout/conversion.h"
#include "compiler/layout/shared_access.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/layout/wgmma_layouts.h"
#include "compiler/schedule/choose_layouts.h"

namespace tk {
namespace {

using namespace tile;

// A loop-invariant dot operand stays in registers up to this size for each thread, and beyond it in shared memory.
constexpr size_t kLargestResidentOperandBytes = 128;

// A longer chain of views is cut, which bounds the recursion that follows one.
constexpr int kDeepestViews = 32;

bool isView(const Op& op) { return op.code == Opcode::Permute || op.code == Opcode::Reshape; }

// The dimension of a matrix along which the layout keeps neighbours closest.
int fastestIn(const Layout& layout, const Shape& shape) {
  const Index last = dimensionBits(shape, 1);
  const Index lowest = (last & 1) | (last + 1);
  const Basis steps = concatenate(layout.registers, layout.lanes);
  const bool holdsNeighbours = !layout.registers.empty() && (steps[0] & lowest) != 0;
  return ((holdsNeighbours ? steps[0] : layout.lanes[0]) & last) != 0 ? 1 : 0;
}

class Assigner {
 public:
  explicit Assigner(Compilation& compilation)
      : compilation_(compilation),
        function_(compilation.function),
        placement_(compilation.placement),
        facts_(analyseAlignment(function_)),
        choice_(compilation, facts_),
        scalar_(Layout::replicated(0, compilation.counts)) {}

  void run() {
    placement_.layouts = ValueTable<Layout>(scalar_);
    placement_.accesses.resize(function_.ops.size());
    walk(function_, function_.body, [&](OpId id) {
      const Op& op = function_[id];
      if ((op.code == Opcode::Elementwise && isInteger(function_.type(op.results[0]).element)) ||
          (op.code == Opcode::Load && !op.memory.isVolatile)) {
        noteRepeats(op.results[0]);
      }
    });
    rewriteRegion(function_.body, false, {});
    swizzleBuffers();
  }

 private:
  struct Scope {
    RegionId region;
    bool isLoop;
    std::vector<OpId> ops = {};
  };

  // The same tile in another layout, or in a buffer. It can be used while `region` is open.
  struct Copy {
    ValueId value;
    RegionId region;
    bool isBuffer;
  };

  // A dot's operand, beneath any transpose.
  struct Source {
    ValueId value;
    bool transposed;
  };

  // Such as `offsets < n`, `offsets // 64` or a load through that, each of which is the same for a whole vector.
  void noteRepeats(ValueId value) {
    placement_.repeats.at(value) = facts_[value].repeatedBits(function_.type(value).shape);
  }

  void place(ValueId value, const Layout& layout) {
    if (!function_.type(value).isScalar()) {
      placement_.layouts.at(value) = layout;
      depths_.at(value) = scopes_.size() - 1;
    }
  }

  // `carried` are the results whose layouts the region's last arguments, and its yields if `yieldsThem`, take.
  void rewriteRegion(RegionId region, bool isLoop, const std::vector<ValueId>& carried, bool yieldsThem = true) {
    scopes_.push_back({region, isLoop});
    for (size_t i = 0; isLoop && i < carried.size(); ++i) {
      const std::vector<ValueId>& arguments = function_[region].arguments;
      place(arguments[arguments.size() - carried.size() + i], choice_.of(carried[i]));
    }
    for (const OpId id : std::vector<OpId>(function_[region].ops)) {
      noteView(function_[id]);
      if (function_[id].results.empty() || !isDeferred(function_[id].results[0])) {
        rewrite(id);
        scopes_.back().ops.push_back(id);
      }
    }
    for (size_t i = 0; yieldsThem && i < carried.size(); ++i) {
      const ValueId yielded = use(function_[region].yields[i], choice_.of(carried[i]));
      function_[region].yields[i] = yielded;
    }
    function_[region].ops = std::move(scopes_.back().ops);
    scopes_.pop_back();
  }

  // Views wait for their users too, so that any conversion happens beneath them.
  bool isDeferred(ValueId value) const { return choice_.isRecomputed(value) || viewDepths_[value] > 0; }

  void noteView(const Op& op) {
    if (isView(op) && !function_.type(op.results[0]).isScalar()) {
      viewDepths_.at(op.results[0]) = (viewDepths_[op.operands[0]] + 1) % kDeepestViews;
    }
  }

  void useOperand(OpId id, size_t position, const Layout& layout) {
    const ValueId value = use(function_[id].operands[position], layout);
    function_[id].operands[position] = value;
  }

  void rewrite(OpId id) {
    const Op op = function_[id];
    if (op.code == Opcode::For || op.code == Opcode::While || op.code == Opcode::If) {
      rewriteControlFlow(id, op);
    } else if (op.code == Opcode::Dot) {
      rewriteDot(id, op);
    } else if (op.code == Opcode::SharedAlloc) {
      placement_.buffers.at(op.results[0]) = choice_.ofRing(op.results[0]);
      placeAsBox(op);
    } else if (op.code == Opcode::SharedView) {
      placement_.viewed.at(op.operands[0]) =
          function_.definedBy(op.operands[0], Opcode::SharedAlloc)->inTensorMemory ? 0 : 1;
    } else if (isGluonOp(op)) {
      rewriteGluonOp(id, op);
    } else if (!isChannelOp(op)) {
      const bool byResult = isView(op) || (isElementwise(op) && !op.results.empty());
      const Layout& layout = byResult ? choice_.of(op.results[0]) : choice_.of(id);
      noteStep(op);
      if (accessesGlobalMemory(op)) {
        noteAccess(id, layout);
      }
      if (op.code == Opcode::SharedWrite && fastest_[op.operands[0]] < 0 &&
          function_.type(op.operands[0]).rank() == 2) {
        fastest_.at(op.operands[0]) = fastestIn(layout, function_.type(op.operands[0]).shape);
      }
      for (size_t i = fillsBuffer(op) ? 2 : 0; i < op.operands.size(); ++i) {
        useOperand(
            id, i,
            op.code == Opcode::Gather && i == 0 ? choice_.of(op.operands[0]) : operandLayout(function_, op, layout));
      }
      for (const ValueId result : op.results) {
        if (!function_.type(result).isScalar()) {
          place(result, resultLayout(function_, op, layout));
        }
      }
    }
  }

  // Whether the result has more bits than the one operand that would have to change its layout.
  bool widens(const Op& op) const {
    const bool offsets = op.code == Opcode::AddPointer && choice_.isRecomputed(op.operands[0]);
    return (offsets || (op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Convert)) &&
           (byteWidth(function_.type(op.operands.back()).element) < byteWidth(function_.type(op.results[0]).element) ||
            (offsets && !steps_[op.operands[1]].empty()));
  }

  // What is cheaper to do again in each layout than to convert: widening, and adding a loop's offset to gathered
  // pointers, which are then converted once, before the loop.
  void noteStep(const Op& op) {
    if (widens(op)) {
      steps_.at(op.results[0]) = op.operands;
    }
    if ((op.code != Opcode::Elementwise && op.code != Opcode::AddPointer) || !scopes_.back().isLoop ||
        isFloat(function_.type(op.operands.back()).element) || isFloat(function_.type(op.results[0]).element)) {
      return;
    }
    const auto isAtHand = [&](ValueId operand) {
      return isUniform(function_, operand) || (!isDeferred(operand) && depths_[operand] + 1 < scopes_.size());
    };
    if (std::ranges::all_of(op.operands, isAtHand)) {
      steps_.at(op.results[0]) = op.operands;
    }
  }

  void rewriteGluonOp(OpId id, const Op& op) {
    if (op.code == Opcode::View) {
      placement_.buffers.at(op.results[0]) = viewLayout(op, function_.type(op.results[0]).shape);
    } else if (op.code == Opcode::Wgmma) {
      const DotLayouts layouts = choice_.ofDot(op);
      const Basis& warps = layouts.result.warps;
      const auto row = static_cast<Index>(function_.type(op.results[0]).shape[1]);
      if (layouts.instruction == nullptr || op.layout.empty() || compilation_.target.wgmma.warps == 0 ||
          warps.size() < 2 || warps[0] != 16 * row || warps[1] != 32 * row) {
        fail(DiagnosticKind::Unsupported, op.loc, "wgmma cannot multiply these tiles on this target");
      }
      placement_.instructions.at(op.results[0]) = layouts.instruction;
      place(op.results[0], choice_.of(op.results[0]));
      useOperand(id, 2, choice_.of(op.results[0]));
      if (function_.definedBy(op.operands[0], Opcode::View) == nullptr) {
        useOperand(id, 0, layouts.a);
      }
    } else if (op.code == Opcode::TensorStore || picksRows(function_, op)) {
      useOperand(id, op.code == Opcode::TensorStore ? 1 : 2, choice_.of(id));
    } else if (op.code == Opcode::SharedLoad || op.code == Opcode::TensorLoad || op.code == Opcode::AfterWait) {
      place(op.results[0], choice_.of(op.results[0]));
      if (op.code == Opcode::AfterWait) {
        useOperand(id, 0, choice_.of(op.results[0]));
      }
    }
  }

  void placeAsBox(const Op& alloc) {
    if (!alloc.dims.empty()) {
      const ValueId buffer = alloc.results[0];
      const Type& type = function_.type(buffer);
      fastest_.at(buffer) = alloc.dims[0];
      placement_.buffers.at(buffer) = type.rank() == 1
                                          ? SharedLayout::rowMajor(allBits(type.shape))
                                          : Panels(type.shape, alloc.dims[0], byteWidth(type.element)).swizzled();
    }
  }

  void noteAccess(OpId id, const Layout& layout) {
    const Op& op = function_[id];
    AccessPattern pattern = accessPattern(function_, facts_, op);
    if (op.code == Opcode::CopyStart) {
      copyRuns_.at(op.operands[0]) = pattern.run;
      fastest_.at(op.operands[0]) = pattern.fastest;
    }
    const Target& target = compilation_.target;
    const bool oneByOne =
        op.code == Opcode::Atomic && !op.isVector &&
        (op.memory.atomic != AtomicOp::Add ||
         target.backend->atomicAddSupport(target, function_.type(op.results[0]).element) != ScalarSupport::Way::Packed);
    pattern.run.resize(oneByOne ? 0 : pattern.vectorBitsIn(layout));
    placement_.accesses[slot(id)] = {pattern.run, facts_[pointerOf(op)].memory};
    if (op.code == Opcode::Load && !op.dims.empty() && maskOf(op) != ValueId::None) {
      const Shape& shape = function_.type(maskOf(op)).shape;
      placement_.accesses[slot(id)].sameMask =
          facts_[maskOf(op)].repeatedBits(shape) & dimensionBits(shape, op.dims[0]);
    }
  }

  void rewriteControlFlow(OpId id, const Op& op) {
    for (size_t i = 0; op.code != Opcode::If && i < op.results.size(); ++i) {
      useOperand(id, boundCount(op) + i, choice_.of(op.results[i]));
    }
    for (const RegionId region : op.regions) {
      rewriteRegion(region, op.code != Opcode::If, op.results, op.code != Opcode::While || region == op.regions[1]);
    }
    for (const ValueId result : op.results) {
      place(result, choice_.of(result));
    }
  }

  // Both operands are written to shared memory before either is read, so that one barrier serves.
  void rewriteDot(OpId id, const Op& op) {
    const DotLayouts layouts = choice_.ofDot(op);
    placement_.instructions.at(op.results[0]) = layouts.instruction;
    place(op.results[0], layouts.result);
    if (op.dotMode == DotMode::Warp) {
      stage(op.operands[0], layouts.a);
      stage(op.operands[1], layouts.b);
    }
    if (hasScales(op)) {
      stage(op.operands[3], layouts.aScales);
      stage(op.operands[4], layouts.bScales);
      useOperand(id, 3, layouts.aScales);
      useOperand(id, 4, layouts.bScales);
    }
    if (op.dotMode != DotMode::Warp) {
      return rewriteWgmmaDot(id, op, layouts);
    }
    useOperand(id, 2, layouts.result);
    useOperand(id, 0, layouts.a);
    useOperand(id, 1, layouts.b);
  }

  // The views come last, so that nothing can reuse their memory before the dot.
  void rewriteWgmmaDot(OpId id, const Op& op, const DotLayouts& layouts) {
    const Source a = sourceOf(op.operands[0]);
    const Source b = sourceOf(op.operands[1]);
    std::array<std::optional<Op>, 2> views = {viewOfRing(a, 1), viewOfRing(b, 0)};
    if (op.dotMode == DotMode::WgmmaInFlight && (!views[0] || !views[1])) {
      function_[id].dotMode = DotMode::Wgmma;
    }
    const bool inRegisters =
        !isInTensorMemory(op) &&
        (isDeferred(a.value) ||
         (!a.transposed && classifyConversion(placement_.layouts[a.value], layouts.a) != ConversionKind::Shared));
    if (!views[0] && !inRegisters) {
      views[0] = viewOfCopy(a, 1);
    }
    if (!views[1]) {
      views[1] = viewOfCopy(b, 0);
    }
    useOperand(id, 2, layouts.result);
    if (!views[0]) {
      useOperand(id, 0, layouts.a);
    }
    for (size_t side = 0; side < views.size(); ++side) {
      if (views[side]) {
        const ValueId view =
            Inserter(function_, scopes_.back().ops, op.loc).make(*views[side], function_.type(op.operands[side]));
        function_[id].operands[side] = view;
      }
    }
  }

  Source sourceOf(ValueId operand) const {
    const Op* permute = function_.definedBy(operand, Opcode::Permute);
    return permute != nullptr && isDeferred(operand) && permute->dims[0] == 1 ? Source{permute->operands[0], true}
                                                                              : Source{operand, false};
  }

  // `k` is the operand's dimension that the dot sums over. Only 16-bit elements may be adjacent along the other.
  std::optional<Op> viewOf(ValueId buffer, ValueId stage, bool transposed, int k) {
    const Type& type = function_.type(buffer);
    const int axis = transposed ? 1 - fastest_[buffer] : fastest_[buffer];
    if (fastest_[buffer] < 0 || (axis != k && bitWidth(type.element) != 16)) {
      return std::nullopt;
    }
    placement_.viewed.at(buffer) = 1;
    placement_.buffers.at(buffer) = Panels(type.shape, fastest_[buffer], byteWidth(type.element)).swizzled();
    return Op{.code = Opcode::SharedView, .operands = {buffer, stage}, .isTransposed = transposed, .axis = axis};
  }

  std::optional<Op> viewOfRing(Source source, int k) {
    const Op* read = function_.definedBy(source.value, Opcode::SharedRead);
    return read != nullptr ? viewOf(read->operands[0], read->operands[1], source.transposed, k) : std::nullopt;
  }

  std::optional<Op> viewOfCopy(Source source, int k) {
    const Type type = function_.type(source.value);
    const ValueId first = Inserter(function_, scopes_.back().ops, locOf(source.value)).int32(0);
    if (const ValueId known = findCopy(source.value, nullptr); known != ValueId::None) {
      if (std::optional<Op> view = viewOf(known, first, source.transposed, k)) {
        return view;
      }
    }
    int fastest = source.transposed ? 1 - k : k;
    ValueId written = source.value;
    if (isDeferred(written)) {
      const int vectorBits = log2Floor(16 / byteWidth(type.element));
      written = use(written, blockedLayout(memoryOrder(type.shape, fastest), vectorBits, compilation_.counts));
      depths_.at(written) = scopes_.size() - 1;
    } else if (const Layout& home = placement_.layouts[written]; bitWidth(type.element) == 16) {
      fastest = fastestIn(home, type.shape);
    }
    const ValueId buffer = writeToBuffer(written);
    fastest_.at(buffer) = fastest;
    return viewOf(buffer, first, source.transposed, k);
  }

  ValueId writeToBuffer(ValueId value) {
    Scope& scope = invariantScope(value);
    Inserter at(function_, scope.ops, locOf(value));
    const ValueId buffer = at.make({.code = Opcode::SharedAlloc, .stages = 1}, function_.type(value));
    function_[buffer].name = function_[value].name;
    at.add({.code = Opcode::SharedWrite, .operands = {buffer, at.int32(0), value}}, {});
    if (!compilation_.channels.empty() && &scope != &scopes_.back()) {
      at.add({.code = Opcode::Barrier}, {});  // Or it would be placed at the first read, within the loop.
    }
    copies_.at(value).push_back({buffer, scope.region, true});
    return buffer;
  }

  // The scope just outside the loops that `value` is defined outside of.
  Scope& invariantScope(ValueId value) {
    size_t depth = depths_[value];
    while (depth + 1 < scopes_.size() && !scopes_[depth + 1].isLoop) {
      ++depth;
    }
    return scopes_[depth];
  }

  Loc locOf(ValueId value) const {
    return function_[value].definition == OpId::None ? function_.loc : function_[function_[value].definition].loc;
  }

  // A null layout looks for a buffer.
  ValueId findCopy(ValueId value, const Layout* layout) const {
    for (auto copy = copies_[value].rbegin(); copy != copies_[value].rend(); ++copy) {
      const bool fits =
          layout == nullptr ? copy->isBuffer : !copy->isBuffer && placement_.layouts[copy->value] == *layout;
      if (fits &&
          std::any_of(scopes_.begin(), scopes_.end(), [&](const Scope& open) { return open.region == copy->region; })) {
        return copy->value;
      }
    }
    return ValueId::None;
  }

  void stage(ValueId value, Layout layout) {
    while (!choice_.isRecomputed(value) && isDeferred(value)) {
      const Op& view = function_[function_[value].definition];
      layout = operandLayout(function_, view, layout);
      value = view.operands[0];
    }
    if (choice_.isRecomputed(value) || compilation_.stageLimit == 0 || findCopy(value, nullptr) != ValueId::None ||
        classifyConversion(placement_.layouts[value], layout) != ConversionKind::Shared) {
      return;
    }
    if (&invariantScope(value) == &scopes_.back() ||
        layout.registerCount() * byteWidth(function_.type(value).element) > kLargestResidentOperandBytes) {
      writeToBuffer(value);
    }
  }

  ValueId use(ValueId value, const Layout& layout) {
    const bool deferred = isDeferred(value);
    if (function_.type(value).isScalar() || (!deferred && placement_.layouts[value] == layout)) {
      return value;
    }
    if (const ValueId copy = findCopy(value, &layout); copy != ValueId::None) {
      return copy;
    }
    const ValueId buffer = findCopy(value, nullptr);
    const bool isStep = !steps_[value].empty();
    const size_t depth =
        deferred || isStep || buffer != ValueId::None ? scopes_.size() - 1 : &invariantScope(value) - scopes_.data();
    Op op{.code = Opcode::ConvertLayout, .operands = {value}};
    if (deferred || isStep) {
      op = function_[function_[value].definition];
      op.operands = isStep ? steps_[value] : op.operands;
      const Layout inner = operandLayout(function_, op, layout);
      for (size_t i = 0; op.code != Opcode::SharedRead && i < op.operands.size(); ++i) {
        op.operands[i] = use(op.operands[i], inner);
      }
    }
    Inserter at(function_, scopes_[depth].ops, locOf(value));
    if (buffer != ValueId::None) {
      op = {.code = Opcode::SharedRead, .operands = {buffer, at.int32(0)}};
    }
    const ValueId copy = at.make(std::move(op), function_.type(value));
    function_[copy].name = function_[value].name;
    placement_.layouts.at(copy) = layout;
    if (const Index repeats = placement_.repeats[value]; repeats != 0) {
      placement_.repeats.at(copy) = repeats;
    }
    copies_.at(value).push_back({copy, scopes_[depth].region, false});
    return copy;
  }

  // Each buffer is laid out for its first writer and its first reader.
  void swizzleBuffers() {
    ValueTable<ValueId> written(ValueId::None);
    walk(function_, function_.body, [&](OpId id) {
      const Op& op = function_[id];
      if (op.code == Opcode::SharedWrite || op.code == Opcode::CopyStart) {
        written.at(op.operands[0]) = op.operands[2];
      } else if (op.code == Opcode::SharedRead && placement_.buffers[op.operands[0]].offsets.empty()) {
        const ValueId buffer = op.operands[0];
        const Target& target = compilation_.target;
        placement_.buffers.at(buffer) = chooseSharedLayout(
            placement_.layouts[written[buffer]], placement_.layouts[op.results[0]],
            byteWidth(function_.type(buffer).element),
            {target.loadsAcrossLanes(), target.hasMatrixStore && copyRuns_[buffer].empty()}, copyRuns_[buffer]);
      }
    });
  }

  Compilation& compilation_;
  Function& function_;
  Placement& placement_;
  FactTable facts_;
  LayoutChoice choice_;
  Layout scalar_;
  std::vector<Scope> scopes_;
  ValueTable<size_t> depths_;  // The scope that defines a tile with a home.
  ValueTable<std::vector<Copy>> copies_;
  ValueTable<std::vector<ValueId>> steps_;  // The operands that such an operation had at first.
  ValueTable<int> viewDepths_;
  ValueTable<Basis> copyRuns_;
  ValueTable<int> fastest_{-1};  // By buffer: the dimension along which its elements arrive.
};

}  // namespace

void assignLayouts(Compilation& compilation) { Assigner(compilation).run(); }

}  // namespace tk
