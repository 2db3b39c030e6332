#include "compiler/layout/layout.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "compiler/layout/conversion.h"
#include "compiler/layout/shared_access.h"
#include "compiler/layout/standard_layouts.h"
#include "compiler/layout/warp_copy.h"

namespace tk {
namespace {

constexpr ThreadCounts kFourWarps{5, 2};

Layout randomLayout(std::mt19937& random, int bits) {
  Basis order = bitsOf((Index{1} << bits) - 1);
  for (size_t i = order.size(); i > 1; --i) {
    std::swap(order[i - 1], order[random() % i]);
  }
  return blockedLayout(order, static_cast<int>(random() % 4), kFourWarps);
}

// One pass for every 128 bytes that the instruction moves is the least that the banks allow.
bool isFreeOfConflicts(const SharedAccess& access, const SharedLayout& shared, int elementBytes) {
  return bankPasses(access, shared, elementBytes) == std::max(1, (elementBytes << access.together.size()) / 4);
}

TEST_CASE("a layout maps a register and a lane to an element") {
  const Layout layout{{1, 64}, {2, 4, 8, 16, 32}, {0}};
  CHECK((applyBasis(layout.registers, 3) ^ applyBasis(layout.lanes, 5)) == 75);
  CHECK(layout.registerOf(75) == 3);
  CHECK(layout.copyBits() == 32);
  CHECK(describe(layout, {16, 8}) ==
        "registers [(0, 1), (8, 0)] lanes [(0, 2), (0, 4), (1, 0), (2, 0), (4, 0)] warps [(0, 0)]");
}

TEST_CASE("reducing drops an axis's bits, and transposing moves them") {
  const tile::Shape shape = {16, 8};
  const Layout layout{{1, 64}, {2, 4, 8, 16, 32}, {0}};
  CHECK(layout.mapped(removingBits(allBits(shape), dimensionBits(shape, 1))) == Layout{{8}, {0, 0, 1, 2, 4}, {0}});
  const Basis turn = permutingBits(shape, {1, 0});
  CHECK(layout.mapped(turn) == Layout{{16, 8}, {32, 64, 1, 2, 4}, {0}});
  CHECK(layout.mapped(turn).mapped(inverse(turn)) == layout);
}

TEST_CASE("every chosen shared layout gives each element its own offset") {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c): seeded on purpose
  for (int trial = 0; trial < 300; ++trial) {
    const int bits = 1 + static_cast<int>(random() % 12);
    const Layout writer = randomLayout(random, bits);
    const Layout reader = randomLayout(random, bits);
    const std::vector<Index> offsets =
        enumerate(chooseSharedLayout(writer, reader, 1 << (random() % 4), {true, true}).offsets);
    CHECK(std::set<Index>(offsets.begin(), offsets.end()).size() == size_t{1} << bits);
    CHECK(*std::max_element(offsets.begin(), offsets.end()) == offsets.size() - 1);
  }
}

TEST_CASE("a row-major transpose conflicts, and the swizzled one does not") {
  const Layout rows = blockedLayout(memoryOrder({64, 64}, 1), 2, kFourWarps);
  const Layout columns = blockedLayout(memoryOrder({64, 64}, 0), 2, kFourWarps);
  const SharedLayout plain = SharedLayout::rowMajor(rows.bits());
  CHECK(bankPasses(planSharedAccess(columns, plain, 4, false), plain, 4) == 16);
  const SharedLayout shared = chooseSharedLayout(rows, columns, 4, {});
  CHECK(isFreeOfConflicts(planSharedAccess(rows, shared, 4, false), shared, 4));
  CHECK(isFreeOfConflicts(planSharedAccess(columns, shared, 4, false), shared, 4));
}

TEST_CASE("copied float16 operands are read by whole matrix loads without conflicts, in either memory order") {
  for (const int32_t k : {32, 64, 128}) {
    const DotShape shape{1, 128, 128, k};
    const MatrixInstruction* mma = chooseMatrixInstruction(findTarget("sm_80"), shape, DType::F16, DType::F32, false);
    const DotLayouts layouts = matrixLayouts(*mma, shape, kFourWarps, false);
    for (const auto& [reader, operand] :
         {std::pair{layouts.a, tile::Shape{128, k}}, std::pair{layouts.b, tile::Shape{k, 128}}}) {
      for (const int fastest : {0, 1}) {
        const Layout writer = blockedLayout(memoryOrder(operand, fastest), 3, kFourWarps);
        const SharedLayout shared =
            chooseSharedLayout(writer, reader, 2, {.load = true}, bitsOf(dimensionBits(operand, fastest)));
        const SharedAccess read = planSharedAccess(reader, shared, 2, true);
        CHECK(read.kind != SharedAccess::Kind::Vector);
        CHECK(read.together.size() == 3);
        CHECK(isFreeOfConflicts(read, shared, 2));
        CHECK(isFreeOfConflicts(planSharedAccess(writer, shared, 2, false), shared, 2));
      }
    }
  }
}

TEST_CASE("operands that waves copy are read whole from 64 banks without conflicts, in either memory order") {
  constexpr ThreadCounts kFourWaves{6, 2};
  for (const int32_t k : {32, 64, 128}) {
    const DotShape shape{1, 128, 128, k};
    const MatrixInstruction* mfma = chooseMatrixInstruction(findTarget("gfx950"), shape, DType::F16, DType::F32, false);
    const Layout reader = matrixLayouts(*mfma, shape, kFourWaves, false).a;
    for (const int fastest : {0, 1}) {
      const auto [writer, shared] = chooseWarpCopyLayouts({DType::F16, {128, k}}, fastest, 3, &reader, kFourWaves);
      CHECK(shared.offsetsOf(writer.lanes) == Basis{8, 16, 32, 64, 128, 256});
      const SharedAccess read = planSharedAccess(reader, shared, 2, true);
      CHECK(read.bytesPerLane == (fastest == 1 ? 16 : 8));
      std::set<Index> places;
      for (int lane = 0; lane < 256 / read.bytesPerLane; ++lane) {
        places.insert(2 * shared.padded(applyBasis(shared.offsets, applyBasis(read.addressLanes, lane))) % 256);
      }
      CHECK(std::ssize(places) == 256 / read.bytesPerLane);
    }
  }
}

TEST_CASE("a chained dot's result becomes the next operand without leaving its warp") {
  const DotShape shape{1, 64, 64, 64};
  const auto conversion = [&](DType input, bool wholeRows) {
    const MatrixInstruction* mma = chooseMatrixInstruction(findTarget("sm_80"), shape, input, DType::F32, true);
    const DotLayouts layouts = matrixLayouts(*mma, shape, kFourWarps, wholeRows);
    return classifyConversion(layouts.result, layouts.a);
  };
  CHECK(conversion(DType::F16, true) == ConversionKind::Rename);
  CHECK(conversion(DType::F32, true) == ConversionKind::Shuffle);
  CHECK(conversion(DType::F16, false) == ConversionKind::Shared);
}

}  // namespace
}  // namespace tk
