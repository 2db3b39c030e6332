// Blocks of a matrix, reached in each of the ways that kernels use: pointers, block pointers and descriptors.
#include <bit>

#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

enum class Style : uint8_t { CarriedPointers, Offsets, BlockPointer, Descriptor };

// A row-major matrix, and where its first block lies. Its buffer ends with its last element.
struct Matrix {
  std::string base;
  Shape block;
  std::array<Index, 2> extents;
  std::array<Index, 2> origin;
  Index stride;
  std::array<bool, 2> ragged = {};  // Whether blocks may reach past the extent.

  std::string extentsText() const { return listText({extents[0].text, extents[1].text}); }
  std::string descriptor() const {
    return concat("tl.make_tensor_descriptor(", base, ", ", extentsText(), ", [", stride.text, ", 1], ",
                  shapeText(block), ')');
  }
  // The same as one of a stack of matrices.
  std::string stackDescriptor() const {
    return concat("tl.make_tensor_descriptor(", base, ", ", listText({"1", extents[0].text, extents[1].text}), ", [",
                  roundUp(size(), 16), ", ", stride.text, ", 1], ", shapeText({1, block[0], block[1]}), ')');
  }
  std::string blockPointer() const {
    return concat("tl.make_block_ptr(", base, ", ", extentsText(), ", [", stride.text, ", 1], ",
                  listText({origin[0].text, origin[1].text}), ", ", shapeText(block), ", [1, 0])");
  }
  std::string boundaryCheck() const {
    return concat("boundary_check=(", ragged[0] ? "0, " : "", ragged[1] ? "1, " : "", ')');
  }
  int64_t size() const { return ((extents[0].high - 1) * stride.high) + extents[1].high; }
};

// Blocks go `trips` times along `axis`, and programs lie along the other.
Matrix planMatrix(Generator& g, const Shape& block, size_t axis, int64_t trips, int64_t alignment) {
  Matrix matrix{.block = block};
  for (size_t i = 0; i < 2; ++i) {
    matrix.origin[i] = i != axis && g.random.oneIn(2) ? anyCount(g, 1) * literal(block[i]) : literal(0);
    const int64_t covered = matrix.origin[i].high + (block[i] * (i == axis ? std::max<int64_t>(trips, 1) : 1));
    const int64_t cut = g.random.pick<int64_t>(
        {0, 0, 0, 16, i == 0 || alignment == 1 || g.random.oneIn(g.specialises ? 20 : 3) ? 3 : 0});
    matrix.extents[i] = fixed(g, covered > cut ? covered - cut : covered);
    matrix.ragged[i] = matrix.extents[i].high < covered || g.random.oneIn(3);
  }
  matrix.stride = fixed(g, roundUp(matrix.extents[1].high, alignment) + (g.random.oneIn(4) ? alignment : 0));
  return matrix;
}

bool suitsDescriptor(const Shape& block, DType type) { return block[1] * byteWidth(type) % 16 == 0; }

// A remainder whose dividend may be negative, taken from the middle of the extent.
std::string aroundMiddle(Generator& g, const std::string& positions, int64_t extent) {
  const std::string half = fixed(g, extent / 2).text;
  const std::string shift = g.draft.argument(g.random.pick<int64_t>({0, 16, 64, extent / 2}));
  return concat('(', positions, " - ", shift, ") % ", half, " + ", half);
}

// The pointers of the first block, and for each axis the positions that need a mask, or "".
std::pair<std::string, std::array<std::string, 2>> firstPointers(Generator& g, const Matrix& matrix, size_t axis) {
  std::array<std::string, 2> rows;
  std::array<std::string, 2> masked;
  for (size_t i = 0; i < 2; ++i) {
    const bool gathers = i == 0 && axis == 1 && g.random.oneIn(8);
    const std::string positions = gathers ? concat('(', load(g, {matrix.block[i]}, DType::U32).text, " % ",
                                                   matrix.extents[i].high, ").to(tl.int32)")
                                          : (matrix.origin[i] + arange(matrix.block[i])).text;
    const bool wraps = matrix.ragged[i] && i != axis && g.random.oneIn(g.specialises && i == 1 ? 10 : 2);
    const std::string& extent = matrix.extents[i].text;
    const std::string inside =
        g.random.pick({concat(positions, " % ", extent), concat("tl.minimum(", positions, ", ", extent, " - 1)"),
                       concat("tl.where(", positions, " < ", extent, ", ", positions, ", 0)")});
    const bool straddles = wraps && matrix.extents[i].high > 1 && g.random.oneIn(3);
    rows[i] = along(g.draft.assign("o", straddles ? aroundMiddle(g, positions, matrix.extents[i].high)
                                        : wraps   ? inside
                                                  : positions),
                    i, 2);
    masked[i] = matrix.ragged[i] && !wraps ? rows[i] : "";
  }
  return {concat(matrix.base, " + ", rows[0], " * ", matrix.stride.text, " + ", rows[1]), masked};
}

// Gives the expression that loads an iteration's block.
using Loader = std::function<std::string(const std::string& iteration)>;

Loader pointerLoader(Generator& g, const Matrix& matrix, size_t axis, bool carried, bool tidy, Stream& stream) {
  const auto [first, masked] = firstPointers(g, matrix, axis);
  const std::string name = g.draft.assign("p", first);
  const std::string step = (literal(matrix.block[axis]) * (axis == 0 ? matrix.stride : literal(1))).text;
  stream.advance = carried ? concat(name, " += ", step) : "";
  const char* other = tidy || g.random.oneIn(2) ? g.random.pick({", other=0.0", ", other=0.0", ""}) : ", other=1.0";
  return [=, masked = masked](const std::string& iteration) {
    std::vector<std::string> tests;
    for (size_t i = 0; i < 2; ++i) {
      if (!masked[i].empty()) {
        tests.push_back(concat('(', masked[i], " < ", matrix.extents[i].text,
                               i == axis ? concat(" - ", iteration, " * ", matrix.block[i]) : "", ')'));
      }
    }
    return concat("tl.load(", name, carried ? "" : concat(" + ", iteration, " * ", step),
                  tests.empty() ? "" : concat(", mask=", join(tests, " & "), other), ')');
  };
}

Loader blockLoader(Generator& g, const Matrix& matrix, size_t axis, Stream& stream) {
  const std::string name = g.draft.assign("b", matrix.blockPointer());
  Shape step = {0, 0};
  step[axis] = matrix.block[axis];
  stream.advance = concat(name, " = tl.advance(", name, ", ", shapeText(step), ')');
  return [=](const std::string&) {
    const bool checks = matrix.ragged[0] || matrix.ragged[1];
    return concat("tl.load(", name, checks ? concat(", ", matrix.boundaryCheck(), ", padding_option='zero'") : "", ')');
  };
}

Loader descriptorLoader(Generator& g, const Matrix& matrix, size_t axis) {
  const bool stacked = g.random.oneIn(6);
  const std::string made = stacked ? matrix.stackDescriptor() : matrix.descriptor();
  const std::string descriptor = g.random.oneIn(8) ? made : g.draft.assign("d", made);
  // A block may also start before the matrix.
  const std::string before = g.random.oneIn(8) ? " - 16" : "";
  return [=](const std::string& iteration) {
    std::vector<std::string> offsets = {matrix.origin[0].text, matrix.origin[1].text};
    offsets[axis] = concat(iteration, " * ", matrix.block[axis], before);
    if (stacked) {
      return concat(descriptor, ".load([0, ", join(offsets, ", "), "]).reshape(", shapeText(matrix.block), ')');
    }
    return concat(descriptor, ".load(", listText(offsets), ')');
  };
}

}  // namespace

Stream openStream(Generator& g, const StreamPlan& plan) {
  const bool transposed = g.random.oneIn(3);
  const Shape block = transposed ? Shape{plan.block[1], plan.block[0]} : plan.block;
  const size_t axis = transposed ? 1 - plan.axis : plan.axis;
  Style style = g.random.pick({Style::CarriedPointers, Style::CarriedPointers, Style::Offsets, Style::BlockPointer,
                               Style::Descriptor, Style::Descriptor});
  if (style == Style::Descriptor ? !suitsDescriptor(block, plan.type) : plan.indexed) {
    style = Style::Offsets;
  }
  const bool aligned = plan.tidy || style == Style::Descriptor;
  Matrix matrix = planMatrix(g, block, axis, plan.trips, aligned ? 16 : g.random.pick({1, 2, 4}));

  Stream stream;
  Buffer& buffer = g.draft.addBuffer(plan.writable ? Buffer::Role::Scratch : Buffer::Role::Input, plan.type, plan.bound,
                                     aligned ? 0 : g.random.pick({0, 0, 1, 4}));
  buffer.reach(0, matrix.size() - 1);
  stream.buffer = &buffer;
  matrix.base =
      plan.writable ? g.draft.assign("p", concat(buffer.name, " + pid * ", buffer.name, "_part")) : buffer.name;
  stream.clobber = plan.writable ? matrix.base : "";
  const Loader loader = style == Style::Descriptor ? descriptorLoader(g, matrix, axis)
                        : style == Style::BlockPointer
                            ? blockLoader(g, matrix, axis, stream)
                            : pointerLoader(g, matrix, axis, style == Style::CarriedPointers, plan.tidy, stream);
  // As in paged attention, a table may say which block comes next.
  Buffer* table = stream.advance.empty() && plan.trips > 1 && g.random.oneIn(6) ? &addInput(g, DType::I32, 9) : nullptr;
  stream.load = [&g, plan, loader, transposed, table](std::string iteration) {
    if (table != nullptr) {
      table->reach(0, plan.trips - 1);
      iteration = g.draft.assign("i", concat("tl.abs(tl.load(", table->name, " + ", iteration, ")) % ", plan.trips));
    }
    return Value{g.draft.assign("v", loader(iteration)) + (transposed ? ".T" : ""), plan.type, plan.block, plan.bound};
  };
  return stream;
}

void storeTiles(Generator& g, const Value& value) {
  const int32_t rows = value.shape[0];
  const Index top =
      g.indices.back() * literal(g.indices.size() > 1 ? g.random.pick({rows, rows, rows, rows / 2, 0}) : 0);
  const int64_t second = g.random.oneIn(3) ? g.random.pick<int64_t>({0, 8, top.high + rows}) : -1;
  const int64_t height = top.high + rows + std::max<int64_t>(second, 0);
  Matrix matrix{
      .block = value.shape,
      .extents = {fixed(g, std::max<int64_t>(1, height - g.random.pick({0, 0, 5}))), fixed(g, value.shape[1])},
      .stride = literal(roundUp(value.shape[1], 16))};
  Buffer& buffer = g.draft.addBuffer(Buffer::Role::Output, value.type, 1, 0);
  const Index start = g.indices[0] * literal(roundUp(matrix.size(), 16));
  buffer.reach(0, start.high + matrix.size() - 1);
  matrix.base = concat(buffer.name, " + ", start.text);
  const bool described = suitsDescriptor(value.shape, value.type) && g.random.oneIn(2);
  const auto store = [&](const Index& row, const std::string& text) {
    matrix.origin = {row, literal(0)};
    if (described) {
      g.draft.line(matrix.descriptor(), ".store([", row.text, ", 0], ", text, ')');
    } else {
      g.draft.line("tl.store(", matrix.blockPointer(), ", ", text, ", boundary_check=(0,))");
    }
  };
  store(top, value.text);
  if (second >= 0) {
    store(top + literal(second), concat("-", value.text));
  }
}

// Each visit has a matrix of its own, which may cut the block short.
void addBlockStore(Generator& g) {
  Value value = anyValue(g, 2, 2);
  const bool described = suitsDescriptor(value.shape, value.type) && !g.random.oneIn(3);
  const bool adds = described && g.random.oneIn(4) && (bitWidth(value.type) == 32 || value.type == DType::F16);
  value = adds ? convert(g, value, value.type, capacity(value.type) - 1) : value;
  Matrix matrix = planMatrix(g, value.shape, g.random.below(2), 1, described || g.random.oneIn(2) ? 16 : 1);
  Buffer& buffer = g.draft.addBuffer(Buffer::Role::Output, value.type, 1, 0);
  const Index start = g.visit * literal(roundUp(matrix.size(), 16));
  buffer.reach(0, start.high + matrix.size() - 1);
  matrix.base = concat(buffer.name, " + ", start.text);
  if (!described) {
    g.draft.line("tl.store(", matrix.blockPointer(), ", ", value.text, ", ", matrix.boundaryCheck(), ')');
    return;
  }
  const std::string descriptor = g.draft.assign("d", matrix.descriptor());
  const std::string offsets = listText({matrix.origin[0].text, matrix.origin[1].text});
  g.draft.line(descriptor, adds ? ".atomic_add(" : ".store(", offsets, ", ", value.text, ')');
  if (g.random.oneIn(3)) {
    const std::string back = listText({concat(matrix.origin[0].text, " + ", g.random.below(2)), matrix.origin[1].text});
    define(g, result(concat(descriptor, ".load(", back, ')'), value.type, value.shape,
                     std::max(1.0, value.bound + (adds ? 1 : 0))));
  }
}

}  // namespace tk::differential
