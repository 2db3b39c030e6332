#include "compiler/ir/tile_verify.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/editing.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::tile {
namespace {

using Types = std::vector<Type>;

bool accepts(ScalarOp op, DType type) {
  if (isFloat8(type)) {
    return op == ScalarOp::Select || op == ScalarOp::Convert || op == ScalarOp::Bitcast;
  }
  switch (op) {
    case ScalarOp::MulHigh:
      return isInteger(type) && bitWidth(type) >= 32;
    case ScalarOp::DivExact:
    case ScalarOp::Fma:
    case ScalarOp::MinNan:
    case ScalarOp::MaxNan:
    case ScalarOp::ConvertTowardZero:
      return isFloat(type);
    case ScalarOp::And:
    case ScalarOp::Or:
    case ScalarOp::Xor:
    case ScalarOp::Shl:
    case ScalarOp::Shr:
      return !isFloat(type);
    case ScalarOp::Convert:
      return type != DType::Ptr;
    default:
      return op < ScalarOp::Floor || type == DType::F32 || type == DType::F64;
  }
}

bool accepts(AtomicOp op, DType type) {
  switch (op) {
    case AtomicOp::Add:
      return bitWidth(type) >= (isFloat(type) ? 16 : 32);
    case AtomicOp::Min:
    case AtomicOp::Max:
      return isFloat(type) ? bitWidth(type) == 16 : bitWidth(type) >= 32;
    case AtomicOp::Exchange:
      return bitWidth(type) >= 32;
    case AtomicOp::CompareExchange:
      return bitWidth(type) >= 16;
    default:
      return isInteger(type) && bitWidth(type) >= 32;
  }
}

bool accumulates(DType input, DType accumulator) {
  switch (input) {
    case DType::I8:
      return accumulator == DType::I32;
    case DType::F64:
      return accumulator == DType::F64;
    case DType::F16:
      return accumulator == DType::F16 || accumulator == DType::F32;
    default:
      return isFloat(input) && (accumulator == DType::F32 || (isFloat8(input) && accumulator == DType::F16));
  }
}

bool isPowerOfTwo(int32_t number, int32_t most) {
  return number > 0 && number <= most && std::has_single_bit(static_cast<uint32_t>(number));
}

class Verifier {
 public:
  Verifier(const Function& function, std::string_view producer)
      : function_(function), producer_(producer), states_(function.values.size(), State::Unseen) {}

  void run() {
    require(static_cast<size_t>(function_.body) < function_.regions.size(), "the function has a body");
    const Region& body = function_[function_.body];
    require(body.arguments.size() == function_.parameters.size(), "the body has one argument for each parameter");
    require(body.yields.empty(), "the body yields nothing");
    checkRegion(function_.body);
  }

 private:
  enum class State : uint8_t { Unseen, Visible, Ended };

  void require(bool condition, std::string_view rule) const {
    if (condition) {
      return;
    }
    std::string message = concat("after ", producer_, ", tile IR breaks the rule that ", rule);
    if (op_ != nullptr) {
      append(message, ": ", op_->code == Opcode::Elementwise ? name(op_->scalarOp) : name(op_->code), '(',
             describe(op_->operands), ") -> (", describe(op_->results), ')');
    }
    fail(DiagnosticKind::Internal, op_ != nullptr ? op_->loc : function_.loc, std::move(message));
  }

  bool exists(ValueId id) const { return static_cast<size_t>(id) < states_.size(); }
  State& state(ValueId id) { return states_[static_cast<size_t>(id)]; }

  std::string describe(const std::vector<ValueId>& values) const {
    std::vector<std::string> parts;
    parts.reserve(values.size());
    for (const ValueId id : values) {
      parts.push_back(exists(id) ? print(function_.type(id)) : "?");
    }
    return join(parts, ", ");
  }

  Types typesOf(const std::vector<ValueId>& values, size_t from = 0) const {
    Types types;
    for (size_t i = from; i < values.size(); ++i) {
      types.push_back(function_.type(values[i]));
    }
    return types;
  }

  const Type& in(size_t index) const { return function_.type(op_->operands[index]); }
  const Type& out(size_t index = 0) const { return function_.type(op_->results[index]); }

  void define(ValueId id, OpId definition) {
    require(exists(id) && state(id) == State::Unseen, "a value is defined once");
    require(function_[id].definition == definition, "a value knows its definition");
    const Type& type = function_.type(id);
    require(std::all_of(type.shape.begin(), type.shape.end(), [](int32_t n) { return n > 0; }), "lengths are positive");
    require(type.element == DType::Ptr || type.pointee == DType::I1, "only a pointer has a pointee");
    state(id) = State::Visible;
  }

  void use(const std::vector<ValueId>& values) {
    for (const ValueId id : values) {
      require(exists(id) && state(id) == State::Visible, "a definition dominates its uses");
    }
  }

  void checkRegion(RegionId id) {
    require(static_cast<size_t>(id) < function_.regions.size(), "regions exist");
    const Region& region = function_[id];
    const Op* const owner = op_;
    for (const ValueId argument : region.arguments) {
      define(argument, OpId::None);
    }
    for (const OpId opId : region.ops) {
      require(static_cast<size_t>(opId) < function_.ops.size(), "operations exist");
      op_ = &function_[opId];
      use(op_->operands);
      for (const RegionId inner : op_->regions) {
        checkRegion(inner);
      }
      for (const ValueId result : op_->results) {
        define(result, opId);
      }
      checkOp();
    }
    op_ = owner;
    use(region.yields);
    for (const ValueId argument : region.arguments) {
      state(argument) = State::Ended;
    }
    for (const OpId opId : region.ops) {
      for (const ValueId result : function_[opId].results) {
        state(result) = State::Ended;
      }
    }
  }

  void counts(size_t leastOperands, size_t mostOperands, size_t results, size_t regions = 0) const {
    require(op_->operands.size() >= leastOperands && op_->operands.size() <= mostOperands &&
                op_->results.size() == results && op_->regions.size() == regions,
            "an operation has its number of operands, results and regions");
  }

  void oneShape() const {
    const Shape& shape = op_->results.empty() ? in(0).shape : out().shape;
    for (const auto* values : {&op_->operands, &op_->results}) {
      for (const ValueId id : *values) {
        require(function_.type(id).shape == shape, "operands and results have one shape");
      }
    }
  }

  void checkSignature(size_t index, const Types& arguments, const Types& yields) const {
    const Region& region = function_[op_->regions[index]];
    require(typesOf(region.arguments) == arguments, "a region's arguments have its operation's types");
    require(typesOf(region.yields) == yields, "a region yields its operation's types");
  }

  void checkOp() const {
    const Opcode code = op_->code;
    if (code <= Opcode::Arange) {
      checkSource();
    } else if (code <= Opcode::Gather) {
      checkShapeOp();
    } else if (code == Opcode::Elementwise) {
      checkElementwise();
    } else if (code <= Opcode::Hint) {
      checkMapped();
    } else if (code <= Opcode::Atomic) {
      checkMemory();
    } else if (code == Opcode::Dot) {
      checkDot();
    } else if (code <= Opcode::Scan) {
      checkCombination();
    } else if (code <= Opcode::If) {
      checkControl();
    } else if (code <= Opcode::Assert) {
      const size_t operands = code == Opcode::Barrier ? 0 : 1;
      counts(operands, operands, 0);
      require(operands == 0 || in(0).element == DType::I1, "a condition is I1");
    } else if (code == Opcode::Print) {
      counts(1, SIZE_MAX, 0);
      oneShape();
      require(in(0).element == DType::I1, "a mask is I1");
    } else if (code == Opcode::Stop) {
      require(false, "a stop is only for the debugger");
    } else if (isGluonOp(*op_)) {
      checkGluonOp();
    } else {
      checkPassOp();
    }
  }

  void checkSource() const {
    counts(0, 0, 1);
    if (op_->code == Opcode::Constant) {
      require(op_->bits == truncateBits(op_->bits, bitWidth(out().element)), "a constant is zero-extended");
    } else if (op_->code == Opcode::Arange) {
      require(out().element == DType::I32 && out().rank() == 1, "an arange is a row of I32");
    } else {
      require(out() == Type{} && op_->axis >= 0 && op_->axis < 3, "the grid has three I32 axes");
    }
  }

  void checkShapeOp() const {
    const size_t operands = op_->code == Opcode::Join || op_->code == Opcode::Gather ? 2 : 1;
    counts(operands, operands, op_->code == Opcode::Split ? 2 : 1);
    require(in(0).withShape(out().shape) == out(), "a change of shape keeps the element type");
    require(shapesAgree(), "the result's shape follows from the operands");
  }

  bool shapesAgree() const {
    const Shape& from = in(0).shape;
    const Shape& to = out().shape;
    const auto paired = [](Shape shape) {
      shape.push_back(2);
      return shape;
    };
    switch (op_->code) {
      case Opcode::Splat:
        return from.empty();
      case Opcode::Broadcast:
        return std::equal(from.begin(), from.end(), to.begin(), to.end(),
                          [](int32_t a, int32_t b) { return a == b || a == 1; });
      case Opcode::Reshape:
        return elementCount(from) == elementCount(to);
      case Opcode::Permute:
        return isPermutation(from, to);
      case Opcode::Join:
        return in(0) == in(1) && to == paired(from);
      case Opcode::Split:
        return out(0) == out(1) && from == paired(to);
      default: {
        if (op_->axis < 0 || op_->axis >= in(0).rank() || from.size() != to.size()) {
          return false;
        }
        Shape expected = from;
        expected[op_->axis] = to[op_->axis];
        return isInteger(in(1).element) && in(1).shape == to && to == expected;
      }
    }
  }

  bool isPermutation(const Shape& from, const Shape& to) const {
    const std::vector<int32_t>& dims = op_->dims;
    if (dims.size() != from.size() || to.size() != from.size()) {
      return false;
    }
    for (size_t i = 0; i < dims.size(); ++i) {
      if (static_cast<size_t>(dims[i]) >= from.size() || std::count(dims.begin(), dims.end(), dims[i]) != 1 ||
          to[i] != from[dims[i]]) {
        return false;
      }
    }
    return true;
  }

  void checkElementwise() const {
    const ScalarOp op = op_->scalarOp;
    const auto operands = static_cast<size_t>(arity(op));
    counts(operands, operands, 1);
    oneShape();
    const Type& type = in(operands - 1);
    for (size_t i = 0; i < operands; ++i) {
      require(op == ScalarOp::Select && i == 0 ? in(0).element == DType::I1 : in(i) == type, "operands share a type");
    }
    require(accepts(op, type.element), "an operation is defined on its operands' type");
    const DType result = out().element;
    if (isComparison(op)) {
      require(result == DType::I1, "a comparison gives I1");
    } else if (op == ScalarOp::Convert) {
      require(result != DType::Ptr, "only a bitcast makes a pointer");
      const DType other = isFloat8(result) ? type.element : result;
      require((!isFloat8(result) && !isFloat8(type.element)) || other == DType::F16 || other == DType::F32,
              "an 8-bit float converts from and to F16 and F32");
    } else if (op == ScalarOp::ConvertTowardZero) {
      require(isFloat(result) && bitWidth(result) < bitWidth(type.element), "rounding toward zero narrows a float");
    } else if (op == ScalarOp::Bitcast) {
      require(bitWidth(result) == bitWidth(type.element), "a bitcast keeps the width");
    } else {
      require(out() == type, "the result has the operands' type");
    }
  }

  void checkMapped() const {
    if (op_->code == Opcode::AddPointer) {
      counts(2, 2, 1);
      require(in(0).element == DType::Ptr && isInteger(in(1).element) && out() == in(0), "a pointer adds an integer");
    } else if (op_->code == Opcode::Hint) {
      counts(1, 1, 1);
      require(out() == in(0) && op_->dims.size() == std::max<size_t>(1, out().shape.size()),
              "a hint keeps the type and has one entry a dimension");
    } else {
      counts(0, SIZE_MAX, op_->code == Opcode::Extern ? 1 : std::max<size_t>(1, op_->results.size()));
      require(op_->code == Opcode::Extern ? !op_->text.empty() : op_->pack > 0, "a call has a symbol or a pack size");
    }
    oneShape();
  }

  void checkMemory() const {
    const bool isLoad = op_->code == Opcode::Load;
    const bool compares = op_->code == Opcode::Atomic && op_->memory.atomic == AtomicOp::CompareExchange;
    counts(compares ? 3 : (isLoad ? 1 : 2), 3, op_->code == Opcode::Store ? 0 : 1);
    oneShape();
    require(in(0).element == DType::Ptr && in(0).pointee != DType::I1, "an access goes through a pointer, not to I1");
    const size_t mask = isLoad ? 1 : 2;
    for (size_t i = 1; i < op_->operands.size(); ++i) {
      require(in(i).element == (i == mask && !compares ? DType::I1 : in(0).pointee),
              "a mask is I1, and a value has the pointee's type");
    }
    require(op_->results.empty() || out().element == in(0).pointee, "the result has the pointee's type");
    require(op_->code != Opcode::Atomic || accepts(op_->memory.atomic, in(0).pointee), "an atomic takes its type");
  }

  void checkDot() const {
    counts(3, 5, 1);
    const int rank = out().rank();
    require((rank == 2 || rank == 3) && in(0).rank() == rank && in(1).rank() == rank && in(2) == out(),
            "a dot has two or three dimensions, and gives its accumulator's type");
    Shape a = out().shape;
    Shape b = out().shape;
    a[rank - 1] = b[rank - 2] = in(0).shape[rank - 1];
    require(in(0).shape == a && in(1).shape == b, "a dot's shapes agree");
    if (op_->operands.size() > 3) {
      counts(5, 5, 1);
      return require(
          isScaledDot({in(0), in(1), in(2), in(3), in(4)}),
          "a scaled dot is in MXFP8, MXFP4 or NVFP4, with a scale for each block and lengths that are powers of two");
    }
    const bool match = in(0).element == in(1).element || (isFloat8(in(0).element) && isFloat8(in(1).element));
    require(match && accumulates(in(0).element, out().element), "a dot's types agree");
  }

  void checkCombination() const {
    const size_t count = op_->operands.size();
    counts(1, SIZE_MAX, count, 1);
    require(op_->axis >= 0 && op_->axis < in(0).rank(), "an axis is in range");
    Shape shape = in(0).shape;
    if (op_->code == Opcode::Reduce) {
      shape.erase(shape.begin() + op_->axis);
    }
    Types scalars;
    for (size_t i = 0; i < count; ++i) {
      require(in(i).shape == in(0).shape && out(i) == in(i).withShape(shape), "combined tiles share a shape");
      scalars.push_back(in(i).withShape({}));
    }
    Types pairs = scalars;
    pairs.insert(pairs.end(), scalars.begin(), scalars.end());
    checkSignature(0, pairs, scalars);
  }

  void checkControl() const {
    const Types results = typesOf(op_->results);
    const size_t count = results.size();
    if (op_->code == Opcode::If) {
      counts(1, 1, count, 2);
      require(in(0) == Type{DType::I1}, "a condition is an I1 scalar");
      checkSignature(0, {}, results);
      checkSignature(1, {}, results);
    } else if (op_->code == Opcode::While) {
      counts(count, count, count, 2);
      require(typesOf(op_->operands) == results, "carried values keep their types");
      checkSignature(0, results, {Type{DType::I1}});
      checkSignature(1, results, results);
    } else {
      counts(count + 3, count + 3, count, 1);
      require(in(0).isScalar() && isInteger(in(0).element) && in(1) == in(0) && in(2) == in(0),
              "a loop's bounds share an integer type");
      require(typesOf(op_->operands, 3) == results, "carried values keep their types");
      Types arguments = results;
      arguments.insert(arguments.begin(), in(0));
      checkSignature(0, arguments, results);
    }
  }

  void checkPassOp() const {
    switch (op_->code) {
      case Opcode::ConvertLayout:
      case Opcode::Disperse:
      case Opcode::Collect:
        counts(1, 1, 1);
        require(in(0) == (op_->dims.empty() ? out() : out().withShape(in(0).shape)),
                "a change of layout keeps the type");
        return;
      case Opcode::ClusterReduce:
        counts(1, 1, 1);
        require(in(0) == out() && op_->bits > 1 && op_->memory.atomic < AtomicOp::Exchange,
                "a cluster of several blocks combines values of one type");
        return;
      case Opcode::ClusterBarrier:
        return counts(0, 0, 0);
      case Opcode::SharedAlloc:
        counts(0, 0, 1);
        require(op_->stages > 0, "a buffer has a stage");
        return;
      case Opcode::SharedWrite:
        counts(3, 3, 0);
        require(in(2) == in(0), "a stage has its buffer's type");
        break;
      case Opcode::SharedRead:
        counts(2, 2, 1);
        require(out() == in(0), "a stage has its buffer's type");
        break;
      case Opcode::SharedView:
        counts(2, 2, 1);
        require(in(0).rank() == 2 &&
                    out() == (op_->isTransposed ? in(0).withShape({in(0).shape[1], in(0).shape[0]}) : in(0)),
                "a view has its buffer's type");
        break;
      case Opcode::CopyStart:
        counts(3, 4, 0);
        require(in(2).shape == in(0).shape && in(2).pointee == in(0).element, "a copy's pointers match its buffer");
        require(op_->operands.size() == 3 || in(3) == Type{DType::I1, in(0).shape}, "a copy's mask matches its buffer");
        break;
      case Opcode::Acquire:
      case Opcode::TmaBoxWait:
        op_->code == Opcode::Acquire ? counts(1, 2, 1) : counts(1, 1, 0);
        require(function_.definedBy(op_->operands[0], Opcode::SharedAlloc) != nullptr, "a buffer is a shared_alloc");
        return;
      case Opcode::Release:
        counts(2, 2, 0);
        break;
      case Opcode::TmaBoxLoad:
      case Opcode::TmaBoxStore:
        counts(3, 3, 0);
        require(in(2) == Type{DType::U64}, "a box's offset is a U64 scalar");
        break;
      default:
        counts(0, op_->code == Opcode::CopyWait ? 1 : 0, 0);
        return;
    }
    require(function_.definedBy(op_->operands[0], Opcode::SharedAlloc) != nullptr || (fillsBuffer(*op_) && isView(0)),
            "a buffer is a shared_alloc");
    require(in(1) == Type{}, "a stage is an I32 scalar");
  }

  bool isView(size_t index, bool inTensorMemory = false) const {
    const Op* view = function_.definedBy(op_->operands[index], Opcode::View);
    if (const Op* stage = function_.definedBy(op_->operands[index], Opcode::SharedView);
        stage != nullptr && isTcgen05(*op_)) {
      view = function_.definedBy(stage->operands[0], Opcode::SharedAlloc);
    }
    return view != nullptr && view->inTensorMemory == inTensorMemory;
  }
  bool isInColumns(size_t index) const { return isView(index, true); }
  // Each thread block of a program may have one.
  bool isMbarrier(size_t index) const { return isView(index) && byteWidth(in(index).element) == 8; }

  void checkGluonOp() const {
    switch (op_->code) {
      case Opcode::Allocate:
        counts(0, 0, 1);
        return require(out() == Type{} && op_->bits > 0 && op_->bits <= INT32_MAX,
                       "an allocation has bytes and an address");
      case Opcode::View:
        counts(1, 1, 1);
        return checkView();
      case Opcode::SharedLoad:
      case Opcode::AfterWait:
        counts(1, 1, 1);
        return require(in(0) == out() && isView(0) == (op_->code == Opcode::SharedLoad), "a tile keeps its type");
      case Opcode::ProxyFence:
      case Opcode::TmaWait:
        return counts(0, 0, 0);
      case Opcode::TmaLoad:
      case Opcode::TmaStore:
      case Opcode::TmaAtomic:
        return checkTmaCopy();
      case Opcode::Wgmma:
        counts(4, 4, 1);
        require(out().rank() == 2 && in(0).rank() == 2 && in(2) == out() && in(0).shape[0] == out().shape[0] &&
                    in(1) == in(0).withShape({in(0).shape[1], out().shape[1]}),
                "a dot's shapes agree");
        return require(isView(1) && in(3) == Type{DType::I1} && accumulates(in(0).element, out().element),
                       "a dot's types agree");
      case Opcode::TensorAllocate:
      case Opcode::TensorFree:
      case Opcode::TensorLoad:
      case Opcode::TensorStore:
      case Opcode::TensorCopy:
      case Opcode::TensorMma:
        return checkTcgen05();
      case Opcode::Partition:
        counts(0, 0, op_->results.size(), 1 + (op_->dims.size() / 2));
        for (size_t i = 0; i < op_->regions.size(); ++i) {
          require(i == 0 || isPowerOfTwo(op_->dims[2 * (i - 1)], 32), "a partition has a power of two of warps");
          checkSignature(i, {}, i == 0 ? typesOf(op_->results) : Types());
        }
        return;
      case Opcode::Fork:
      case Opcode::Rejoin:
        return counts(0, SIZE_MAX, 0);
      default: {
        const size_t operands = op_->code == Opcode::MbarrierWait ? 2 : 1;
        counts(operands, operands, 0);
        require(isMbarrier(0) && (operands == 1 || in(1) == Type{}), "an mbarrier is a view of 8-byte elements");
      }
    }
  }

  // A byte or a lane; or from 2^24 up, one of 16 thread blocks.
  static bool isPlace(int32_t place) { return isPowerOfTwo(place, 1 << 27) && place != 1 << 23; }

  void checkView() const {
    const auto count = static_cast<uint64_t>(elementCount(out().shape));
    const auto bits = static_cast<size_t>(std::countr_zero(count));
    require(in(0) == Type{} && std::has_single_bit(count) && op_->dims.size() >= bits &&
                std::ranges::all_of(op_->dims, [](int32_t entry) { return entry > 0; }),
            "a view has an address, and an offset for each bit of an index");
    require(
        !op_->inTensorMemory || (out().rank() == 2 && bitWidth(out().element) >= 8 && byteWidth(out().element) <= 4 &&
                                 std::ranges::all_of(op_->dims, [](int32_t place) { return isPlace(place); })),
        "tensor memory holds matrices of 8 to 32 bits, with a place for each bit of an index");
  }

  // Lowering says which shapes, types and layouts the instructions take.
  void checkTcgen05() const {
    if (op_->code == Opcode::TensorAllocate || op_->code == Opcode::TensorFree) {
      op_->code == Opcode::TensorFree ? counts(1, 1, 0) : counts(0, 0, 1);
      require(op_->bits >= 32 && op_->bits <= 512 && std::has_single_bit(op_->bits) &&
                  (op_->results.empty() ? in(0) : out()) == Type{},
              "a program has 32 to 512 columns of tensor memory, at an I32 address");
    } else if (op_->code == Opcode::TensorLoad) {
      counts(1, 1, 1);
      require(isInColumns(0) && in(0) == out(), "a tile keeps its type");
    } else if (op_->code == Opcode::TensorMma) {
      counts(4, 6, 0);
      require((isView(0) || isInColumns(0)) && isView(1) && isInColumns(2) && in(3) == Type{DType::I1} &&
                  (op_->operands.size() == 4 || (op_->operands.size() == 6 && isInColumns(4) && isInColumns(5))),
              "tcgen05 multiplies views, with its sums and scales in tensor memory");
    } else {
      counts(2, 2, 0);
      require(in(0) == in(1) && (op_->code == Opcode::TensorCopy ? isView(0) && isInColumns(1)
                                                                 : isInColumns(0) && !isView(1) && !isInColumns(1)),
              "a tile keeps its type");
    }
  }

  void checkTmaCopy() const {
    counts(3, SIZE_MAX, 0);
    const bool loads = op_->code == Opcode::TmaLoad;
    const size_t scalars = op_->operands.size() - (loads ? 3 : 2);
    const size_t rank = in(1).shape.size();
    require(op_->swizzle == 0 || (op_->swizzle >= 32 && isPowerOfTwo(op_->swizzle, 128)),
            "a swizzle has 32, 64 or 128 bytes");
    require(in(0).element == DType::Ptr && isView(1) && rank >= 1 && rank <= 5 &&
                (scalars == rank || scalars == 3 * rank) && (!loads || isMbarrier(op_->operands.size() - 1)),
            "a TMA copy has a tensor, a view and a corner");
    require(in(2).isScalar() ||
                (rank == 2 && op_->code != Opcode::TmaAtomic && in(2) == Type{DType::I32, {in(1).shape[0]}}),
            "a gather or a scatter has a number for each row");
    require(!op_->isFp4Padded || (loads && bitWidth(in(1).element) == 8 && op_->swizzle == 128),
            "only a load of bytes, with the widest swizzle, can pad them");
  }

  const Function& function_;
  std::string_view producer_;
  std::vector<State> states_;
  const Op* op_ = nullptr;
};

}  // namespace

bool isScaledDot(const std::array<Type, 5>& operands) {
  const auto& [a, b, sums, aScales, bScales] = operands;
  const bool arePairs = a.element == DType::U8;
  const DType scale = aScales.element;
  if (a.rank() != 2 || b.rank() != 2 || (!arePairs && a.element != DType::F8E4 && a.element != DType::F8E5) ||
      (scale != DType::U8 && !(arePairs && scale == DType::F8E4))) {
    return false;
  }
  const int32_t m = a.shape[0];
  const int32_t n = b.shape[1];
  const int32_t blocks = a.shape[1] / (!arePairs ? 32 : scale == DType::U8 ? 16 : 8);
  return b == Type{a.element, {a.shape[1], n}} && sums == Type{DType::F32, {m, n}} &&
         aScales == Type{scale, {m, blocks}} && bScales == Type{scale, {blocks, n}} &&
         std::has_single_bit(static_cast<uint64_t>(elementCount(a.shape) * n));
}

void verify(const Function& function, std::string_view producer) { Verifier(function, producer).run(); }

}  // namespace tk::tile
