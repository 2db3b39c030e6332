// The verifier of scheduled IR, on a product with one fault planted at a time.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <string>

#include "compiler/ir/tile_parse.h"
#include "compiler/schedule/verify_schedule.h"

namespace tk {
namespace {

using namespace tile;

constexpr const char* kProduct = R"(kernel product(%a: *fp16:16, %b: *fp16:16, %out: *fp32:16, %steps: i32) {
  %zero: i32 = constant 0
  %one: i32 = constant 1
  %nought: fp32[128, 32] = constant 0
  %many: i32[4096] = arange from 0
  %tall: i32[128, 32] = reshape %many
  %few: i32[1024] = arange from 0
  %square: i32[32, 32] = reshape %few
  %total: fp32[128, 32] = for %zero, %steps, %one, %nought specialised (%step: i32, %sum: fp32[128, 32]) {
    %size: i32 = constant 4096
    %done: i32 = mul %step, %size
    %a1: *fp16 = add_pointer %a, %done
    %a2: *fp16[128, 32] = splat %a1
    %a3: *fp16[128, 32] = add_pointer %a2, %tall
    %left: fp16[128, 32] = load %a3
    %b1: *fp16 = add_pointer %b, %done
    %b2: *fp16[32, 32] = splat %b1
    %b3: *fp16[32, 32] = add_pointer %b2, %square
    %right: fp16[32, 32] = load %b3
    %next: fp32[128, 32] = dot %left, %right, %sum
    yield %next
  }
  %most: fp32[128] = reduce %total axis=1 (%x: fp32, %y: fp32) {
    %greater: fp32 = max %x, %y
    yield %greater
  }
  %column: fp32[128, 1] = reshape %most
  %wide: fp32[128, 32] = broadcast %column
  %shifted: fp32[128, 32] = sub %total, %wide
  %out1: *fp32[128, 32] = splat %out
  %out2: *fp32[128, 32] = add_pointer %out1, %tall
  store %out2, %shifted
})";

// On sm_100a it has three roles. On sm_90a its consumers use wgmma, and on sm_120a mma.sync.
class Product {
 public:
  explicit Product(const char* target) : kernel_{parsed(), findTarget(target), {}, 3} {
    kernel_.launch = &launch_;
    kernel_.stageLimit = 4;
    for (const auto pass : {chooseWgmma, specialiseWarps, scheduleLoops, simplify, removeDeadCode, assignLayouts,
                            removeDeadCode, releaseChannels}) {
      std::ranges::for_each(kernel_.allPartitions(), [&](Compilation* role) { pass(*role); });
    }
    REQUIRE(!kernel_.partitions.empty());
    REQUIRE(verdict() == "");
  }

  Compilation& role(size_t number = 0) { return *kernel_.allPartitions().at(number); }
  OpId find(Opcode code, size_t number = 0) { return findOps(role(number).function, code).at(0); }
  Op& op(Opcode code, size_t number = 0) { return role(number).function[find(code, number)]; }
  Layout& layout(ValueId value) { return kernel_.placement.layouts.at(value); }

  // Changes the list of operations that holds the first with this opcode.
  void edit(Opcode code, size_t number, const std::function<void(std::vector<OpId>&, OpId)>& change) {
    const OpId wanted = find(code, number);
    Function& function = role(number).function;
    rewrite(function, function.body,
            [&](OpId id, std::vector<OpId>& ops) { id == wanted ? change(ops, id) : ops.push_back(id); });
  }

  std::string verdict() {
    try {
      std::ranges::for_each(kernel_.allPartitions(), [](const Compilation* role) { verifyLayouts(*role, "a test"); });
      verifyChannels(kernel_, "a test", Releases::All);
    } catch (const Error& error) {
      return error.diagnostic.message;
    }
    return "";
  }

  void expect(const char* rule) { CHECK_MESSAGE(verdict().find(rule) != std::string::npos, verdict()); }

 private:
  static Function parsed() {
    Sources sources;
    return parse(sources, sources.add({"product.tir", kProduct})).at(0);
  }

  LaunchKnowledge launch_{{}, 4};
  Compilation kernel_;
};

void swapThreads(Layout& layout) { std::swap(layout.lanes[4], layout.warps[0]); }

TEST_CASE("a layout that does not fit its tile or its role") {
  Product p("sm_90a");
  Layout& layout = p.layout(p.op(Opcode::Reduce).results[0]);
  SUBCASE("warps") {
    layout.warps.push_back(0);
    p.expect("the lanes and the warps of its role: reduce in the role 'consumer'");
  }
  SUBCASE("a missing bit") {
    layout.warps[0] = 0;
    p.expect("each bit of its tile's index once");
  }
  SUBCASE("a repeated bit") {
    layout.registers.push_back(layout.warps[0]);
    p.expect("each bit of its tile's index once");
  }
}

TEST_CASE("operands and results that disagree") {
  Product p("sm_120a");
  SUBCASE("element by element") {
    swapThreads(p.layout(p.op(Opcode::AddPointer).operands[0]));
    p.expect("one layout: add_pointer");
  }
  SUBCASE("round a loop") {
    swapThreads(p.layout(p.op(Opcode::For).results[0]));
    p.expect("one layout: for");
  }
  SUBCASE("a reduction") {
    swapThreads(p.layout(p.op(Opcode::Reduce).results[0]));
    p.expect("lies where its operands leave it");
  }
  SUBCASE("a broadcast") {
    swapThreads(p.layout(p.op(Opcode::Broadcast).results[0]));
    p.expect("moves nothing between threads");
  }
  SUBCASE("a dot's factor") {
    swapThreads(p.layout(p.op(Opcode::Dot).operands[0]));
    p.expect("whole rows and columns");
  }
  SUBCASE("a dot's instruction") {
    p.op(Opcode::Dot).dotMode = DotMode::Wgmma;
    p.expect("in the memory that its instruction reads");
  }
  SUBCASE("a vector") {
    p.role().placement.accesses[slot(p.find(Opcode::Store))].vector = {
        p.layout(p.op(Opcode::Store).operands[0]).warps[0]};
    p.expect("the whole of each vector");
  }
}

TEST_CASE("sums in lanes of tensor memory that their warp cannot reach") {
  Product p("sm_100a");
  swapThreads(p.layout(p.op(Opcode::TensorLoad).results[0]));
  p.expect("its own part of tensor memory");
}

TEST_CASE("a buffer that does not fit its tile or its readers") {
  SUBCASE("two elements in one place") {
    Product p("sm_120a");
    Basis& offsets = p.role().placement.buffers.at(p.op(Opcode::SharedRead).operands[0]).offsets;
    offsets[2] = offsets[0] ^ offsets[1];
    p.expect("a place of its own for each element");
  }
  SUBCASE("no swizzle for wgmma") {
    Product p("sm_90a");
    p.role().placement.buffers.at(p.op(Opcode::SharedView).operands[0]) = SharedLayout::rowMajor(4095);
    p.expect("swizzled panels");
  }
  SUBCASE("one layout for each role") {
    Product p("sm_120a");
    Basis& offsets = p.role().placement.buffers.at(p.op(Opcode::SharedRead).operands[0]).offsets;
    std::swap(offsets[0], offsets[1]);
    p.expect("agree on a channel's stages, type and layout");
  }
}

TEST_CASE("a channel without one filler and one reader") {
  Product p("sm_100a");
  const auto everywhere = [&](const std::function<void(std::vector<ChannelEnds>&)>& change) {
    std::ranges::for_each(p.role().allPartitions(), [&](Compilation* role) { change(role->channels); });
  };
  SUBCASE("one role at both ends") {
    everywhere([](auto& channels) { channels[0].reader = channels[0].filler; });
    p.expect("one role fills a channel, and one other reads it");
  }
  SUBCASE("no ends") {
    everywhere([](auto& channels) { channels.pop_back(); });
    p.expect("names its filler and its reader");
  }
  SUBCASE("the ends changed round") {
    everywhere([](auto& channels) { std::swap(channels[0].reader, channels[0].filler); });
    p.expect("only its filler writes");
  }
  SUBCASE("a third role") {
    p.edit(Opcode::Acquire, 1, [&](std::vector<OpId>& ops, OpId id) {
      Inserter(p.role(1).function, ops, {})
          .make({.code = Opcode::Acquire, .operands = {p.role().channels.back().buffer}}, {});
      ops.push_back(id);
    });
    p.expect("only its two roles use a channel");
  }
  SUBCASE("a reader that never comes") {
    p.edit(Opcode::Acquire, 0, [](std::vector<OpId>&, OpId) {});
    p.expect("both its roles acquire a channel");
  }
}

TEST_CASE("acquires and releases that do not pair up") {
  const auto drop = [](std::vector<OpId>&, OpId) {};
  Product p("sm_100a");
  SUBCASE("no release") {
    p.edit(Opcode::Release, 0, drop);
    p.expect("each stage that is acquired is released");
  }
  SUBCASE("no release in a loop") {
    p.edit(Opcode::Release, 2, drop);
    p.expect("each iteration releases as many");
  }
  SUBCASE("no release on one side of a branch") {
    p.edit(Opcode::Release, 1, [&](std::vector<OpId>& ops, OpId id) {
      Inserter at(p.role(1).function, ops, {});
      at.branch(at.constant({DType::I1}, 1), {id}, {});
    });
    p.expect("both sides of a branch");
  }
  SUBCASE("two releases") {
    p.edit(Opcode::Release, 2, [](std::vector<OpId>& ops, OpId id) { ops.insert(ops.end(), 2, id); });
    p.expect("its one release: release in the role 'mma'");
  }
  SUBCASE("a read after the release") {
    const OpId load = p.find(Opcode::TensorLoad);
    p.edit(Opcode::TensorLoad, 0, drop);
    p.edit(Opcode::Release, 0, [&](std::vector<OpId>& ops, OpId id) { ops.insert(ops.end(), {id, load}); });
    p.expect("its one release: tensor_load");
  }
  SUBCASE("more stages than there are") {
    p.edit(Opcode::Acquire, 0, [](std::vector<OpId>& ops, OpId id) { ops.insert(ops.end(), 2, id); });
    p.expect("while it holds them all");
  }
}

TEST_CASE("a stage that a dot in flight carries past its loop") {
  Product p("sm_90a");
  Function& function = p.role().function;
  const OpId last = findOps(function, Opcode::Release).back();
  REQUIRE(function[last].mayBeNone);
  std::erase(function[function.body].ops, last);
  p.expect("each stage that is acquired is released");
}

}  // namespace
}  // namespace tk
