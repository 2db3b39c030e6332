// Tile IR: what one program of a kernel does, on whole tiles. SSA with structured control flow, in flat arrays.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/dtype.h"
#include "compiler/ir/scalar_op.h"
#include "compiler/ir/stop.h"
#include "compiler/support/diagnostic.h"

namespace tk::tile {

enum class ValueId : uint32_t { None = UINT32_MAX };
enum class OpId : uint32_t { None = UINT32_MAX };
enum class RegionId : uint32_t { None = UINT32_MAX };

/// Empty for a scalar. Elements are in row-major order, and a length need not be a power of two.
using Shape = std::vector<int32_t>;

int64_t elementCount(const Shape& shape);

/// A Dot's `impreciseRun` when a run may be of any length.
inline constexpr int32_t kWholeSum = 1 << 30;

struct Type {
  DType element = DType::I32;
  Shape shape = {};
  DType pointee = DType::I1;  ///< What a Ptr element points at; otherwise left at I1.
  /// Only the frontend reads the rest. Where the pointee is a Ptr too, `innermost` lies `depth` more pointers away.
  DType innermost = DType::I1;
  uint8_t depth = 0;
  bool isConst = false;  ///< A pointer through which the kernel may not write.

  bool isScalar() const { return shape.empty(); }
  int rank() const { return static_cast<int>(shape.size()); }
  Type withShape(Shape other) const { return {element, std::move(other), pointee, innermost, depth, isConst}; }
  bool operator==(const Type&) const = default;
};

inline int64_t bytesOf(const Type& type) { return elementCount(type.shape) * byteWidth(type.element); }

/// Nothing is implicit: operands have exactly the shapes and types given here. `?` marks an operand that may be left
/// off the end. Attributes are the fields of `Op`.
enum class Opcode : uint8_t {
  // ---- Sources
  Constant,     ///< Every element is `bits`.
  ProgramId,    ///< An I32 scalar, along `axis`.
  NumPrograms,  ///< An I32 scalar, along `axis`.
  Arange,       ///< The one-dimensional I32 tile `bits`, `bits` + 1, ...

  // ---- Shapes
  Splat,      ///< (scalar): to any shape.
  Broadcast,  ///< (tile): repeats dimensions of length 1. The rank stays.
  Reshape,    ///< (tile): the same elements in the same order. A tile of one element may become a scalar.
  Permute,    ///< (tile): the result's dimension i is the operand's `dims[i]`.
  Join,       ///< (a, b): adds a last dimension of length 2. Scalars are allowed.
  Split,      ///< (tile) -> a, b: undoes Join.
  Gather,     ///< (source, indices): along `axis`; other dimensions agree. An index out of range gives some element.

  // ---- Element by element; all operands and results have one shape
  Elementwise,  ///< (operands of `scalarOp`). Between Ptr and other types only Bitcast converts.
  AddPointer,   ///< (pointer, integer): advances by that many pointees, extended by the integer's own signedness.
  Extern,       ///< (arguments): the pure device library function with the symbol `text`, such as "__nv_powf".
  /// (arguments) -> results: the assembly `text` with `constraints`, on `pack` elements at a time. If it
  /// `isMasked`, the last operand says for which elements it runs.
  InlineAsm,
  /// (value): the value itself, with a promise of kind `hint` for each dimension in `dims` (one entry for a scalar).
  Hint,

  // ---- Global memory, with `memory`. All operands have one shape. An I1 or Ptr pointee is never accessed: use I8
  // or U64. `axis` counts back from the last dimension, to the one whose addresses are thought to be closest.
  /// (pointer, mask?, other?): a masked-off element without `other` is zero, which kernels rely on though Triton does
  /// not promise it. A pass may name in `dims` one dimension along which each thread should hold neighbours.
  Load,
  Store,  ///< (pointer, value, mask?)
  /// (pointer, value, mask?) -> old. CompareExchange is (pointer, value, expected), without a mask.
  Atomic,

  // ---- Across elements
  /// (a [B?, M, K], b [B?, K, N], accumulator [B?, M, N]): a and b share a type, or are both 8-bit floats. The
  /// accumulator is I32 for I8, F64 for F64, F16 or F32 for F16 and 8-bit floats, and F32 otherwise.
  ///
  /// Two more operands, [M, G] and [G, N], scale G blocks along K. Then there is no batch, all lengths are powers of
  /// two, and the accumulator is F32. The formats are MXFP8 (F8E4 or F8E5, and a U8 exponent for each 32), MXFP4 (U8
  /// pairs of e2m1, the lower half first, and an exponent for 16 pairs) and NVFP4 (an F8E4 for 8 pairs).
  Dot,
  /// (tiles of one shape) -> the same without `axis`. The region takes scalars (left..., right...) and yields their
  /// combination. It is associative and commutative, has no effects, and may use scalars from outside.
  Reduce,
  /// (tiles of one shape) -> inclusive prefixes along `axis`. The region is as for
  /// Reduce but need not be commutative: left is what has been accumulated so far.
  Scan,

  // ---- Control flow. Conditions and bounds are scalars.
  /// (start, stop, step, initial...) -> final...; the bounds share an integer type. The region takes (index,
  /// carried...) and yields the next carried values. It runs as Python's range does, for a step of either sign, and
  /// not at all for a step of zero.
  For,
  /// (initial...) -> final...; both regions take the carried values. The first yields one I1, whether to go on; the
  /// second yields the next carried values.
  While,
  /// (condition) -> results; two regions without arguments, which each yield the results.
  If,

  // ---- Effects
  Barrier,  ///< Orders the program's global accesses before it with those after it.
  Assume,   ///< (I1 condition): a promise to the compiler.
  Assert,   ///< (I1 condition): a false element stops the kernel with the message `text`.
  /// (I1 mask, values...), of one shape: for each element under the mask, C's printf of the format `text`. A value is
  /// a 32- or 64-bit integer or an F64.
  Print,
  /// (values...): what the variables hold at entry `bits` of Function::stops. Only the debugger asks for these, and
  /// only the interpreter takes them.
  Stop,

  // ---- Made by passes only, so the interpreter never sees them
  ConvertLayout,  ///< (tile): the same tile in the result's layout. For `dims`, see split_over_blocks.h.
  /// (value) -> shares of it: of the threads whose numbers differ only in `bits`, the first has all and the others
  /// zero.
  Disperse,
  Collect,  ///< (shares) -> their sum.
  /// (value) -> what `memory.atomic` makes of the values in the cluster's `bits` thread blocks, taken in their order.
  ClusterReduce,
  ClusterBarrier,  ///< A Barrier for all blocks of the cluster.
  /// A buffer of `stages` in shared memory, each a tile of the result's type. If `dims` names a dimension, it is
  /// laid out as TMA would, with neighbours along that one. A channel may pass from one role to another, and
  /// then lie `inTensorMemory`. There TensorMma, TensorLoad and TensorStore take a SharedView of a stage.
  SharedAlloc,
  SharedWrite,  ///< (buffer, I32 stage, tile)
  SharedRead,   ///< (buffer, I32 stage) -> tile
  /// (buffer, I32 stage) -> the tile left where it is, as an operand of the next Dot. Its
  /// neighbours in memory lie along the result's `axis`.
  SharedView,
  /// (buffer, I32 stage, pointer, mask?): starts copying into the stage; masked-off elements become zero.
  /// Accesses to a buffer of several stages are ordered among themselves only by CopyWait.
  CopyStart,
  CopyCommit,  ///< Closes the group of copies started since the last commit.
  /// (I1 threads have copied?): waits until at most `pending` groups are unfinished.
  CopyWait,
  DotWait,  ///< Waits until at most `pending` dots are in flight.

  // ---- Made by passes, for channels and boxes
  /// (channel, I1 threads may have filled it?) -> its next I32 stage, once that is free for the role that fills it, or
  /// filled for the role that reads it.
  Acquire,
  /// (channel, stage): hands the stage to the other side, when this one's copies or reads have finished.
  Release,
  /// (channel, stage, U64 bytes): fills and releases the stage, with the box at that offset in `tensorMap`.
  TmaBoxLoad,
  TmaBoxStore,  ///< (buffer, stage, U64 bytes): starts the reverse.
  TmaBoxWait,   ///< (buffer): waits until every TmaBoxStore has read its buffer.
  TmaBoxFence,  ///< Orders earlier stores before any TmaBoxStore that follows the next barrier.

  // ---- What a Gluon kernel asks for by name. It also uses SharedWrite and CopyStart, with a View as their buffer and
  // a stage of 0, and CopyCommit, CopyWait and DotWait. An mbarrier is a View of one I64.
  /// -> the I32 address of `bits` bytes of shared memory, a multiple of `alignment`; or of `bits` columns
  /// `inTensorMemory`, until a pass has placed those.
  Allocate,
  /// (address) -> the tile that lies there, for the operations below. `dims` has the SharedLayout's offsets, then each
  /// interval and its padding; `bits` is its origin. `inTensorMemory`, they are a TensorLayout's places and copies.
  View,
  SharedLoad,           ///< (view) -> tile
  MbarrierInit,         ///< (mbarrier): a phase has `bits` arrivals.
  MbarrierInvalidate,   ///< (mbarrier)
  MbarrierExpect,       ///< (mbarrier): one arrival, and this phase also waits for `bits` bytes.
  MbarrierArrive,       ///< (mbarrier): `bits` arrivals, after the earlier accesses of all the partition's threads.
  MbarrierAfterCopies,  ///< (mbarrier): each thread arrives once its copies end. With `bits` 1, it adds to the count.
  MbarrierWait,         ///< (mbarrier, I32 parity): waits while the current phase has that parity.
  ProxyFence,           ///< Shows the threads' writes of shared memory to TMA and wgmma.
  /// (base pointer, view, I32 corner..., lengths..., strides..., mbarrier): starts copying a block of a tensor, with
  /// `swizzle` and `padsWithNan`. A pass replaces the lengths and strides with `tensorMap`. To gather or scatter the
  /// rows of a matrix, the corner's first entry is a tile of their numbers.
  TmaLoad,
  TmaStore,   ///< The reverse, without the mbarrier.
  TmaAtomic,  ///< A TmaStore that combines by `memory.atomic`.
  TmaWait,    ///< Waits until at most `pending` stores have not read their view, or with `untilFinished` not ended.
  /// (a as a view or a tile, b's view, accumulator, I1 add to it?) -> accumulator: starts a warpgroup MMA.
  Wgmma,
  AfterWait,       ///< (tile) -> the same, which may be read since the DotWait just before.
  TensorAllocate,  ///< -> the I32 address of the program's `bits` columns of tensor memory.
  TensorFree,      ///< (address): gives those `bits` columns back.
  TensorLoad,      ///< (view in tensor memory) -> tile
  TensorStore,     ///< (view in tensor memory, tile)
  TensorCopy,      ///< (view, view in tensor memory): starts a tcgen05.cp.
  /// (views of a, b and the sums, I1 add to them?, views of a's [M, G] and b's [N, G] scales?): starts tcgen05.mma, on
  /// at most `pack` columns at a time. With scales, a U8 operand holds pairs of e2m1.
  TensorMma,
  /// (mbarrier): one arrival, when the partition's TensorCopy and TensorMma so far have finished. It also arrives in
  /// each thread block whose number differs only in the bits of one of `dims`.
  TensorCommit,
  /// -> results of the first region, which the kernel's warps run. Further warps run each other region at the same
  /// time; `dims` has their number and their registers. It stands in the function's body, once at most.
  Partition,
  Fork,    ///< (addresses that the other warps use): what a pass leaves of a Partition before its first region.
  Rejoin,  ///< (the same addresses): and after it.
};

/// How passes have decided to run a Dot.
enum class DotMode : uint8_t {
  Warp,            ///< Each warp on its own, from registers.
  Wgmma,           ///< Groups of warps together, with b and perhaps a in shared memory.
  WgmmaInPlace,    ///< The same, overwriting a loop's carried accumulator that nothing else reads.
  WgmmaScaled,     ///< The same, where the accumulator is such a value times something.
  WgmmaInFlight,   ///< As WgmmaInPlace, running on until a DotWait.
  Tensor,          ///< By the tensor cores alone, with a and b in shared memory and the sums in tensor memory.
  TensorInPlace,   ///< The same, where a loop's carried accumulator stays there throughout.
  TensorInFlight,  ///< As TensorInPlace, running on until the loop ends. It releases its operands' stages itself.
};

enum class HintKind : uint8_t {
  MultipleOf,      ///< Divides the first value of each run of consecutive values.
  AllMultiplesOf,  ///< Divides every value.
  MaxContiguous,
  MaxConstancy,
};

struct Op {
  Opcode code = Opcode::Constant;
  Loc loc = {};
  std::vector<ValueId> operands = {};
  std::vector<ValueId> results = {};
  std::vector<RegionId> regions = {};

  ScalarOp scalarOp = ScalarOp::Add;
  HintKind hint = HintKind::MultipleOf;
  DotMode dotMode = DotMode::Warp;
  MemoryAttrs memory = {};

  bool allowsTf32 = false;        ///< Dot: F32 inputs may be cut to TF32.
  bool isPure = false;            ///< InlineAsm: it has no effects.
  bool isMasked = false;          ///< InlineAsm
  bool isReversed = false;        ///< Scan: from the far end.
  bool wantsProducer = false;     ///< For: Triton's `warp_specialize`.
  bool isNonNegative = false;     ///< Elementwise integer Div or Rem: the dividend is not negative.
  bool isSignGuessed = false;     ///< The same: that is a guess, which the kernel has yet to test.
  bool staysInRegisters = false;  ///< Load: a dot's operand that never goes to shared memory.
  bool isVector = false;          ///< Atomic: the target can update a whole vector.
  bool keepsShares = false;       ///< Reduce: each thread combines only its own elements, into a share.
  bool elseIsRare = false;        ///< If: the second region seldom runs.
  bool isForFirst = false;        ///< ClusterReduce: the result is unspecified but in the cluster's first block.
  bool isChannel = false;         ///< SharedAlloc: its stages are filled in turn, and read in the same order.
  bool isTransposed = false;      ///< SharedView
  bool isForTma = false;          ///< Acquire: for a TmaBoxLoad. SharedWrite: for a TmaBoxStore.
  bool forAllWarps = false;       ///< CopyWait: for every warp's copies.
  bool mayBeNone = false;         ///< Release: a negative stage is none.
  bool untilFinished = false;     ///< TmaBoxWait: until the stores have finished, and not only read their buffer.
  bool padsWithNan = false;       ///< TmaLoad: outside the tensor, in place of zeros.
  bool isFp4Padded = false;       ///< TmaLoad: each 8 bytes, of 4-bit elements, take 16 in shared memory.
  bool inTensorMemory = false;    ///< Allocate, View, SharedAlloc
  bool inPairs = false;           ///< tcgen05: the first of each two thread blocks acts for both.
  bool multicasts = false;        ///< TmaLoad: of the blocks that hold the same part, the first loads for all.

  int32_t axis = 0;
  int32_t stages = 0;        ///< For: its own `num_stages`, or 0. SharedAlloc: how many tiles it holds.
  int32_t trips = 0;         ///< For: about how often it runs, or 0 if that is not known.
  int32_t pack = 0;          ///< InlineAsm: how many elements it takes at a time. Dot: its stated `k_width`.
  int32_t impreciseRun = 0;  ///< Dot: 8-bit floats may be summed with less precision in runs this long along K.
  int32_t pending = 0;       ///< CopyWait, DotWait: how many may stay unfinished.
  int32_t tensorMap = 0;     ///< TmaBoxLoad, TmaBoxStore: which of the kernel's.
  int32_t alignment = 0;     ///< Allocate: in bytes.
  int32_t swizzle = 0;       ///< TmaLoad, TmaStore, TmaAtomic: its width in bytes, or 0.
  int32_t blocks = 0;   ///< How many thread blocks the launch gave a Gluon program, if the operation depends on it.
  int32_t sharers = 0;  ///< Blocks whose numbers differ only in these bits share an mbarrier, or a Reduce.
  int32_t copies = 0;   ///< TmaLoad, TmaStore, TmaAtomic: the bits of a block's number that lead to the same part.
  Bits bits = 0;
  std::vector<int32_t> dims = {};
  /// Where a Gluon kernel says that the tiles lie: a Layout's registers, lanes and warps in a row. See stated_layout.h.
  std::vector<int32_t> layout = {};
  std::string text = {};
  std::string constraints = {};

  /// An optional operand: None when it was left off.
  ValueId operandOrNone(size_t index) const { return index < operands.size() ? operands[index] : ValueId::None; }
};

/// Whether they agree in their opcode and all that is neither an operand, a result, a region nor a place.
bool haveSameAttributes(const Op& a, const Op& b);

/// A region may use any value defined before its operation in an enclosing region.
struct Region {
  std::vector<ValueId> arguments;
  std::vector<OpId> ops;
  std::vector<ValueId> yields;
};

struct Value {
  Type type;
  OpId definition = OpId::None;  ///< None for the argument of a region.
  std::string name = {};         ///< The source variable that first held it, if any.
};

/// A run-time parameter. Its value is the body's argument at the same position.
struct Parameter {
  std::string name;
  int32_t divisibility = 1;  ///< A power of two that divides the integer, or the pointer's address in bytes.
  /// The first parameter whose memory this pointer's may overlap. A negative number stands for itself.
  int32_t overlapGroup = -1;
};

/// Only what the body reaches is part of the function; the arrays may also hold dropped entries.
/// Adding to a function invalidates references into it.
struct Function {
  std::string name;
  Loc loc;
  std::vector<Parameter> parameters;
  RegionId body = RegionId::None;

  std::vector<Op> ops;
  std::vector<Value> values;
  std::vector<Region> regions;
  std::vector<Stop> stops;

  Op& operator[](OpId id) { return ops[static_cast<size_t>(id)]; }
  const Op& operator[](OpId id) const { return ops[static_cast<size_t>(id)]; }
  Value& operator[](ValueId id) { return values[static_cast<size_t>(id)]; }
  const Value& operator[](ValueId id) const { return values[static_cast<size_t>(id)]; }
  Region& operator[](RegionId id) { return regions[static_cast<size_t>(id)]; }
  const Region& operator[](RegionId id) const { return regions[static_cast<size_t>(id)]; }
  const Type& type(ValueId id) const { return (*this)[id].type; }
  /// The operation that defines `id` if it has this opcode, else null.
  const Op* definedBy(ValueId id, Opcode code) const;

  ValueId addValue(Type type);
  RegionId addRegion();
  ValueId addArgument(RegionId region, Type type);
  /// Stores `op` with new results of these types. The caller puts it in a region.
  OpId addOp(Op op, const std::vector<Type>& resultTypes);
};

std::string_view name(Opcode code);

}  // namespace tk::tile
