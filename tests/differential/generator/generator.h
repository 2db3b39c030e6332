// Writes a random valid kernel whose results are the same, exactly, however it is compiled.
//
// Floats hold integers, and every value carries a bound on their size, which is kept so low that sums are exact in any
// order. Every index carries its range, from which the buffers get their sizes. Programs never race: they write to
// their own parts of buffers, or use atomics that commute.
#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "compiler/ir/tile.h"
#include "tests/differential/generator/draft.h"
#include "tests/differential/generator/random.h"

namespace tk::differential {

repro::Repro generateKernel(uint64_t seed);

using tile::elementCount;
using tile::Shape;

/// The bound of integers that may have wrapped round. Floats never have it.
inline constexpr double kAnySize = std::numeric_limits<double>::infinity();

struct Value {
  std::string text;  ///< A name, a call or an expression in brackets.
  DType type;
  Shape shape;
  double bound;
  bool used = false;
};

/// An integer expression whose elements lie from `low` to `high`.
struct Index {
  std::string text;
  int64_t low = 0;
  int64_t high = 0;
};

struct Generator {
  Random random;
  Draft draft = {};
  std::vector<int32_t> lengths = {};  ///< The few that most tiles are made of, so that they fit one another.
  int64_t mostElements = 0;           ///< Of a tile that no dot needs.
  int statementsLeft = 0;
  int32_t warps = 0;
  bool specialises = false;     ///< Its dot loops ask for producer warps, and mostly suit them.
  bool sumsPlainly = false;     ///< Those mostly just add up products of loads, as an MMA warp can.
  bool merges = false;          ///< Its schedule merges programs, whose dots may then share an operand.
  bool splitsLoops = false;     ///< Its schedule shares out the iterations of loops.
  bool fillsProcessor = false;  ///< Its products are so large that its grid may be persistent.
  Shape windowShape = {};  ///< Of the offsets that many scratch accesses share, so that only their distances differ.
  Index window = {};

  // What is in scope.
  std::vector<Value> values = {};
  std::vector<Index> indices = {};                   ///< Scalars.
  std::vector<std::pair<int32_t, Index>> rows = {};  ///< Offsets that a loop or a branch changes, with their length.
  Index visit = {};                                  ///< Numbers the times that any program gets here, with gaps.
};

// generator.cpp
/// Assigns the value to a new name, and offers that to later statements.
Value define(Generator& g, Value value);
/// Some value in scope that `suits`, most often a recent one.
std::optional<Value> find(Generator& g, const std::function<bool(const Value&)>& suits);
/// Some value of numbers whose rank is in this range. It is loaded if there is none.
Value anyValue(Generator& g, size_t leastRank = 0, size_t mostRank = 3);
/// A value that broadcasts to `shape`.
Value partner(Generator& g, const Shape& shape, DType type, double bound = kAnySize);
/// A value of exactly this shape.
Value operand(Generator& g, const Shape& shape, DType type, double bound = kAnySize);
Shape anyShape(Generator& g, size_t rank);
void addStatements(Generator& g, int64_t count);
/// Calls `write`, stores what it defined and left unused, and takes its names out of scope.
void inScope(Generator& g, const std::function<void()>& write);

// values.cpp
DType anyType(Random& random);
DType anyFloat8(Random& random);
/// The largest bound that the type holds exactly.
double capacity(DType type);
/// A result that would be `bound` if integers did not wrap.
Value result(std::string text, DType type, Shape shape, double bound);
/// The value as `type`, with elements made small enough for it and for `bound`.
Value convert(Generator& g, Value value, DType type, double bound = kAnySize);
std::string typeText(DType type);
std::string listText(const std::vector<std::string>& items);
std::string shapeText(const Shape& shape);
/// "text[:, None]", for a row that lies along `axis`.
std::string along(const std::string& text, size_t axis, size_t rank);

// indices.cpp
Index operator+(const Index& a, const Index& b);
Index operator*(const Index& a, const Index& b);
Index literal(int64_t value);
/// A literal or an argument.
Index fixed(Generator& g, int64_t value);
Index arange(int32_t length);
/// Never a constant of Python's, which would divide by other rules.
Index anyScalar(Generator& g, int depth = 2);
/// A scalar from 0 to `most`.
Index anyCount(Generator& g, int64_t most);
std::string anyCondition(Generator& g);
/// A tile of offsets of any sign, which may repeat.
Index anyOffsets(Generator& g, const Shape& shape);
/// A tile of offsets that all differ, from 0 up.
Index distinctOffsets(Generator& g, const Shape& shape);
/// Puts a variable that holds offsets in scope. The result changes it, and may run `changes` times.
std::function<void()> declareRow(Generator& g, int64_t changes);
std::string anyMask(Generator& g, const Shape& shape);

// memory.cpp
Buffer& addInput(Generator& g, DType type, double bound);
Value load(Generator& g, const Shape& shape, DType type, double bound = kAnySize);
/// Stores the value where nothing else does.
void observe(Generator& g, const Value& value);
void addScratchBuffer(Generator& g);
void addLoad(Generator& g);
void addScratchAccess(Generator& g);
void addSharedAtomic(Generator& g);

// blocks.cpp
/// The blocks of a matrix that the iterations of a loop load in turn.
struct Stream {
  std::function<Value(const std::string& iteration)> load;
  std::string advance;  ///< A statement for the end of the body, or "".
  std::string clobber;  ///< The pointer to its matrix, if the program may write there.
  Buffer* buffer = nullptr;
};
struct StreamPlan {
  Shape block;
  size_t axis;  ///< Along which it moves.
  int64_t trips;
  DType type;
  double bound;
  bool tidy;  ///< Aligned and padded with zeros, as the fastest paths demand.
  bool writable = false;
  bool indexed = false;  ///< It needs no `advance`.
};
Stream openStream(Generator& g, const StreamPlan& plan);
void addBlockStore(Generator& g);
/// Stores a matrix once or twice in a loop, in blocks that may overlap those of other iterations.
void storeTiles(Generator& g, const Value& value);

// control_flow.cpp
/// In the body of a loop: offers the iteration's number as an index, and makes it a part of `visit`.
void countVisits(Generator& g, const std::string& iteration, int64_t trips);
/// `inScope`, for the body of a statement.
void indented(Generator& g, const std::function<void()>& write);
/// Writes a `for` loop of at most `trips` iterations. The body gets their number, counted from 0.
void writeLoop(Generator& g, int64_t trips, const std::function<void(const std::string& iteration)>& body);
void addLoop(Generator& g);
void addBranch(Generator& g);

// rows.cpp
/// A variable to which each of a loop's iterations adds a tile's sums along one axis. It is declared before the loop.
class RunningSum {
 public:
  RunningSum(Generator& g, Shape shape, size_t axis, int64_t trips);
  void add(const Value& value);
  /// After the loop: offers the sum to later statements.
  void finish();

 private:
  Generator& g_;
  size_t axis_;
  Value sum_;
  std::string peak_;  // If the sum is rescaled, as in a softmax of one pass.
};
void addRowWalks(Generator& g);

// arithmetic.cpp, shapes.cpp, dots.cpp, dot_webs.cpp, stretches.cpp
void addStretches(Generator& g);
void addArithmetic(Generator& g);
void addComparison(Generator& g);
void addRounding(Generator& g);
void addReduction(Generator& g);
void addScan(Generator& g);
void addShapeChange(Generator& g);
void addDot(Generator& g);
void addDotLoop(Generator& g);
void addDotWeb(Generator& g);

}  // namespace tk::differential
