#include <algorithm>
#include <bit>

#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/layout/wgmma_layouts.h"
#include "compiler/schedule/choose_layouts.h"
#include "compiler/schedule/verify_schedule.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

// Whether no two indices have the same image.
bool isInjective(Basis basis) {
  for (size_t i = 0; i < basis.size(); ++i) {
    const Index pivot = std::bit_floor(basis[i]);
    if (pivot == 0) {
      return false;
    }
    for (size_t later = i + 1; later < basis.size(); ++later) {
      basis[later] ^= (basis[later] & pivot) != 0 ? basis[i] : 0;
    }
  }
  return true;
}

// Whether each thread holds the same elements, in whichever registers.
bool haveSameThreads(const Layout& a, const Layout& b) { return a.lanes == b.lanes && a.warps == b.warps; }

// What each of these bits adds to the coordinates other than `dropped`.
Basis withoutDimension(const Basis& bits, const Shape& shape, int dropped) {
  const Basis moves = removingBits(allBits(shape), dimensionBits(shape, dropped));
  Basis images;
  std::ranges::for_each(bits, [&](Index bit) { images.push_back(applyBasis(moves, bit)); });
  return images;
}

class LayoutVerifier {
 public:
  LayoutVerifier(const Compilation& role, std::string_view pass)
      : role_(role), function_(role.function), placement_(role.placement), pass_(pass) {}

  void run() {
    walk(function_, function_.body, [&](OpId id) {
      op_ = &function_[id];
      std::ranges::for_each(op_->results, [&](ValueId value) { checkTile(value); });
      for (const RegionId region : op_->regions) {
        std::ranges::for_each(function_[region].arguments, [&](ValueId value) { checkTile(value); });
      }
      checkOp();
      if (accessesGlobalMemory(*op_)) {
        require(slot(id) < placement_.accesses.size() &&
                    (unionOf(placement_.accesses[slot(id)].vector) & ~unionOf(layout(pointerOf(*op_)).registers)) == 0,
                "a thread holds the whole of each vector that it accesses");
      }
    });
  }

 private:
  void require(bool condition, std::string_view rule) const {
    if (!condition) {
      failScheduleRule(role_, op_, pass_, rule);
    }
  }

  const Layout& layout(ValueId value) const { return placement_.layouts[value]; }
  const Shape& shape(ValueId value) const { return function_.type(value).shape; }

  bool isInRegisters(ValueId value) const {
    const OpId definition = function_[value].definition;
    const Opcode code = definition != OpId::None ? function_[definition].code : Opcode::Constant;
    return !shape(value).empty() && code != Opcode::SharedAlloc && code != Opcode::SharedView && code != Opcode::View;
  }

  void checkTile(ValueId value) const {
    if (!isInRegisters(value)) {
      return;
    }
    const Layout& own = layout(value);
    require(std::ssize(own.lanes) == role_.counts.laneBits && std::ssize(own.warps) == role_.counts.warpBits,
            "a layout has the lanes and the warps of its role");
    Basis bits = concatenate(own.registers, without(own.threads(), 0));
    std::ranges::sort(bits);
    require(bits == bitsOf(allBits(shape(value))), "a layout has each bit of its tile's index once");
  }

  void requireOneLayout(std::initializer_list<std::span<const ValueId>> lists) const {
    const Layout* first = nullptr;
    for (const std::span<const ValueId> values : lists) {
      for (const ValueId value : values) {
        if (isInRegisters(value)) {
          first = first != nullptr ? first : &layout(value);
          require(layout(value) == *first, "these operands and results have one layout");
        }
      }
    }
  }

  void checkOp() const {
    const std::span<const ValueId> operands = op_->operands;
    switch (op_->code) {
      case Opcode::Splat:
        return;
      case Opcode::ConvertLayout:
        return require(isInRegisters(operands[0]), "only a tile in registers changes its layout");
      case Opcode::Broadcast:
      case Opcode::Permute:
        return require(haveSameThreads(layout(operands[0]), operandLayout(function_, *op_, layout(op_->results[0]))),
                       "a change of shape moves nothing between threads");
      case Opcode::Join:
      case Opcode::Split:
      case Opcode::Reduce:
        requireOneLayout({operands});
        requireOneLayout({op_->results});
        return require(layout(op_->results[0]) == resultLayout(function_, *op_, layout(operands[0])),
                       "a result lies where its operands leave it");
      case Opcode::Gather:
        return requireOneLayout({operands.subspan(1), op_->results});
      case Opcode::Dot:
      case Opcode::Wgmma:
        return checkDot();
      case Opcode::For:
      case Opcode::While:
      case Opcode::If:
        return checkCarried();
      case Opcode::SharedView:
        return checkView();
      case Opcode::SharedRead:
      case Opcode::SharedLoad:
      case Opcode::TmaBoxLoad:
      case Opcode::TmaBoxStore:
        return checkBuffer(operands[0]);
      case Opcode::TensorLoad:
      case Opcode::TensorStore: {
        const ValueId sums = op_->results.empty() ? operands[1] : op_->results[0];
        return require(role_.isExplicit || layout(sums) == sumChannelLayout(shape(sums), role_.counts),
                       "each warp reaches only its own part of tensor memory");
      }
      default:
        // Dead code has yet to go where a buffer is written, and has no layout because nothing reads it.
        if (fillsBuffer(*op_) && !placement_.buffers[operands[0]].offsets.empty()) {
          checkBuffer(operands[0]);
        }
        requireOneLayout({operands, op_->results});
    }
  }

  void checkCarried() const {
    for (size_t i = 0; i < op_->results.size(); ++i) {
      std::vector<ValueId> carried = {op_->results[i], function_[op_->regions.back()].yields[i]};
      if (op_->code == Opcode::If) {
        carried.push_back(function_[op_->regions[0]].yields[i]);
      } else {
        carried.push_back(op_->operands[boundCount(*op_) + i]);
        for (const RegionId region : op_->regions) {
          const std::vector<ValueId>& arguments = function_[region].arguments;
          carried.push_back(arguments[arguments.size() - op_->results.size() + i]);
        }
      }
      requireOneLayout({carried});
    }
  }

  void checkDot() const {
    const ValueId result = op_->results[0];
    requireOneLayout({std::span(op_->operands).subspan(2, 1), op_->results});
    const bool isByWarps = op_->code == Opcode::Dot && op_->dotMode == DotMode::Warp;
    require(isInRegisters(op_->operands[1]) == isByWarps &&
                (isInRegisters(op_->operands[0]) ? !isInTensorMemory(*op_) : !isByWarps),
            "a dot's factors lie in the memory that its instruction reads");
    if (isInTensorMemory(*op_)) {
      const DotShape sizes = DotShape::of(shape(op_->operands[0]), shape(result));
      return require(layout(result) == tensorMemoryLayouts(sizes, 0, role_.counts).result,
                     "each warp reaches only its own part of tensor memory");
    }
    // Without a matrix instruction, lanes exchange nothing either.
    const bool isByThreads = placement_.instructions[result] == nullptr;
    const auto owners = [&](ValueId value) { return isByThreads ? layout(value).threads() : layout(value).warps; };
    const int rank = static_cast<int>(shape(result).size());
    for (const int side : {0, 1}) {
      const ValueId factor = op_->operands[side];
      const int k = rank - 1 - side;
      require(!isInRegisters(factor) || ((unionOf(owners(factor)) & dimensionBits(shape(factor), k)) == 0 &&
                                         withoutDimension(owners(factor), shape(factor), k) ==
                                             withoutDimension(owners(result), shape(result), k)),
              "whoever holds a dot's sums holds their whole rows and columns of its factors");
    }
  }

  void checkBuffer(ValueId buffer) const {
    const SharedLayout& shared = placement_.buffers[buffer];
    const Index all = allBits(shape(buffer));
    const bool isSlice = function_.definedBy(buffer, Opcode::View) != nullptr;
    require(std::ssize(shared.offsets) == std::popcount(all) && isInjective(shared.offsets) &&
                (isSlice || (unionOf(shared.offsets) | shared.origin) == all),
            "a buffer has a place of its own for each element of its tile");
  }

  void checkView() const {
    const ValueId buffer = op_->operands[0];
    if (!function_.definedBy(buffer, Opcode::SharedAlloc)->inTensorMemory) {
      const Panels panels(shape(buffer), op_->isTransposed ? 1 - op_->axis : op_->axis,
                          byteWidth(function_.type(buffer).element));
      require(placement_.viewed[buffer] != 0 && placement_.buffers[buffer] == panels.swizzled(),
              "a buffer that the tensor cores read lies in swizzled panels");
    }
  }

  const Compilation& role_;
  const Function& function_;
  const Placement& placement_;
  std::string_view pass_;
  const Op* op_ = nullptr;
};

}  // namespace

void failScheduleRule(const Compilation& role, const Op* op, std::string_view pass, std::string_view rule) {
  fail(DiagnosticKind::Internal, op != nullptr ? op->loc : role.function.loc,
       concat("after ", pass, ", scheduled IR breaks the rule that ", rule, ": ",
              op != nullptr ? name(op->code) : "the end", " in the role '", role.role.name, "'"));
}

void verifyLayouts(const Compilation& role, std::string_view pass) { LayoutVerifier(role, pass).run(); }

}  // namespace tk
