#include "compiler/schedule/order_loop.h"

#include <algorithm>
#include <optional>

#include "compiler/analysis/views.h"
#include "compiler/schedule/run_ahead.h"
#include "compiler/schedule/workload.h"
#include "compiler/targets/speeds.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kRounds = 3;
constexpr size_t kMostDots = 6;  // With more, no registers are left to overlap them.
constexpr double kLeastGain = 0.03;
// A late dot costs a stage and a second copy of the body. Among three or more dots, which can overlap within their
// iteration, it comes second and must gain more.
constexpr double kLeastGainAmongMany = 0.18;
constexpr double kRegisterBytes = 4;
// Beside the live matrices. Consumers hold no addresses.
constexpr int kRegistersOfConsumers = 24;
constexpr int kRegistersWithAddresses = 56;
constexpr int kRowsOfWarp = 16;
constexpr int kNone = -1;

// The body's dependence graph. Nodes are numbered by their position in the source.
struct Node {
  OpId op;
  std::vector<int> inputs = {};   // In the same iteration.
  std::vector<int> carried = {};  // In the one before.
  std::vector<int> users = {};
  double issue = 0;   // Cycles.
  double matrix = 0;  // Of an asynchronous dot.
  double registers = 0;
  int holder = kNone;  // The node whose registers a view shares, or else itself.
  int sums = kNone;    // The input whose registers a dot takes over.
  bool isData = false;
  bool isYielded = false;
  bool drains = false;               // Whether it takes a barrier or a branch, and so waits for every dot.
  bool isPinned = false;             // Nothing passes it, and it stays in its iteration.
  const Buffered* buffer = nullptr;  // If it reads one, or transposes such a read.
};

// The nodes in their new order.
struct Order {
  std::vector<int> nodes;
  std::vector<bool> isLate;
};

class Orderer {
 public:
  Orderer(const Compilation& compilation, const Op& loop, std::span<const Buffered> buffered)
      : compilation_(compilation),
        function_(compilation.function),
        body_(function_[loop.regions[0]]),
        speeds_(speedsOf(compilation.target)),
        mayShift_(rises(function_, loop)) {
    for (const OpId id : body_.ops) {
      addNode(id, buffered);
    }
    for (const ValueId yielded : body_.yields) {
      if (definers_[yielded] != kNone) {
        nodes_[definers_[yielded]].isYielded = true;
      }
    }
    for (Node& node : nodes_) {
      link(node);
    }
  }

  std::vector<Slot> run() const {
    Order best{.nodes = std::vector<int>(nodes_.size()), .isLate = std::vector<bool>(nodes_.size())};
    std::ranges::generate(best.nodes, [next = 0]() mutable { return next++; });
    const bool hasMany = dots_.size() > 2;
    for (int round = 0; round < kRounds; ++round) {
      const bool improves =
          hasMany ? improve(best, &Orderer::hoist, kLeastGain) || improve(best, &Orderer::delay, kLeastGainAmongMany)
                  : improve(best, &Orderer::delay, kLeastGain) || improve(best, &Orderer::hoist, kLeastGain);
      if (!improves) {
        break;
      }
    }
    std::vector<Slot> slots;
    std::ranges::for_each(best.nodes, [&](int node) { slots.push_back({nodes_[node].op, best.isLate[node]}); });
    return slots;
  }

 private:
  double registersOf(ValueId value) const {
    return static_cast<double>(bytesOf(function_.type(value))) / kRegisterBytes /
           static_cast<double>(compilation_.counts.threads());
  }

  void addNode(OpId id, std::span<const Buffered> buffered) {
    const Op& op = function_[id];
    const int self = static_cast<int>(nodes_.size());
    Node node{.op = id, .holder = self, .isPinned = op.code != Opcode::Acquire && hasEffects(op)};
    node.isPinned = node.isPinned || (!op.regions.empty() && op.code != Opcode::Reduce);
    node.drains = node.isPinned && (!op.regions.empty() || op.code == Opcode::Barrier);
    std::ranges::for_each(op.results, [&](ValueId result) { definers_.at(result) = self; });
    nodes_.push_back(std::move(node));
    if (const auto found = std::ranges::find(buffered, id, &Buffered::read); found != buffered.end()) {
      nodes_.back().buffer = &*found;
    }
  }

  // Its operands, and the values that its regions take from outside.
  std::vector<ValueId> valuesRead(const Op& op) const {
    std::vector<ValueId> values = op.operands;
    for (const RegionId region : op.regions) {
      values.insert(values.end(), function_[region].yields.begin(), function_[region].yields.end());
      for (const OpId inner : function_[region].ops) {
        std::ranges::copy(valuesRead(function_[inner]), std::back_inserter(values));
      }
    }
    return values;
  }

  void link(Node& node) {
    const Op& op = function_[node.op];
    const int self = static_cast<int>(&node - nodes_.data());
    // A load that starts early has left its address behind.
    for (const ValueId value :
         node.buffer != nullptr && op.code == Opcode::Load ? std::vector<ValueId>() : valuesRead(op)) {
      const auto argument = std::find(body_.arguments.begin() + 1, body_.arguments.end(), value);
      if (const int input = definers_[value]; input != kNone) {
        node.inputs.push_back(input);
        nodes_[input].users.push_back(self);
        node.isData = node.isData || nodes_[input].isData;
      } else if (argument != body_.arguments.end()) {
        const int last = definers_[body_.yields[argument - body_.arguments.begin() - 1]];
        node.carried.resize(node.carried.size() + (last != kNone ? 1 : 0), last);
        node.isData = node.isData || isFloat(function_.type(value).element);
      }
    }
    node.isData = node.isData || op.code == Opcode::Load || op.code == Opcode::SharedRead || op.code == Opcode::Dot;
    if (op.code == Opcode::Permute && !node.inputs.empty()) {
      node.buffer = nodes_[node.inputs[0]].buffer;
    }
    if (node.isData && node.buffer == nullptr && !op.results.empty()) {
      price(node, op);
    }
  }

  // What is made of broadcasts and reads of buffers is worked out where it is used.
  bool isHeld(const Node& node, const Op& op) const {
    if ((op.code >= Opcode::Splat && op.code <= Opcode::Broadcast) ||
        function_.type(op.results[0]).element == DType::I1) {
      return false;
    }
    return !isElementwise(op) || !node.carried.empty() ||
           std::ranges::any_of(node.inputs, [&](int input) { return nodes_[nodes_[input].holder].registers > 0; });
  }

  // Such an operand reaches its dot through shared memory, unless it is the first and each warp has whole rows of it.
  bool isComputed(ValueId operand) const {
    const ValueId tile = beneathTranspose(function_, operand);
    return definers_[tile] != kNone ? nodes_[definers_[tile]].buffer == nullptr
                                    : std::ranges::count(body_.arguments, tile) > 0;
  }
  bool splitsColumns(const Type& type) const {
    return elementCount(type.shape) / type.shape.back() < kRowsOfWarp * compilation_.counts.warps();
  }

  void price(Node& node, const Op& op) {
    const auto threads = static_cast<double>(compilation_.counts.threads());
    const auto elements = static_cast<double>(elementCount(function_.type(op.results[0]).shape));
    const double cyclesPerSlot =
        speeds_.slotsPerOperation * std::max(1.0, 1.0 * compilation_.counts.warps() / speeds_.schedulers);
    const bool isView = (op.code == Opcode::Reshape || op.code == Opcode::Permute) && !node.inputs.empty();
    node.holder = isView ? nodes_[node.inputs[0]].holder : node.holder;
    node.registers = !isView && isHeld(node, op) ? registersOf(op.results[0]) : 0;
    if (op.code == Opcode::Dot) {
      const Type& a = function_.type(op.operands[0]);
      const double cycles = elements * a.shape.back() * byteWidth(a.element) / 2 / speeds_.matrixProducts;
      (op.dotMode == DotMode::Wgmma ? node.matrix : node.issue) = cycles;
      node.sums = definers_[op.operands[2]];
      node.drains = isComputed(op.operands[1]) ||
                    (isComputed(op.operands[0]) &&
                     (splitsColumns(a) || function_.definedBy(op.operands[0], Opcode::Permute) != nullptr));
      dots_.resize(dots_.size() + (node.matrix > 0 ? 1 : 0), static_cast<int>(&node - nodes_.data()));
    } else if (op.code == Opcode::Reduce) {
      const Type& rows = function_.type(op.operands[0]);
      node.drains = op.axis + 1 < rows.rank() || splitsColumns(rows);
      node.issue = static_cast<double>(elementCount(rows.shape)) / threads * cyclesPerSlot;
    } else if (isElementwise(op) && op.code != Opcode::Hint) {
      node.issue = slotsOf(function_, op) * std::max(1.0, elements / threads) * cyclesPerSlot;
    }
  }

  // The nodes whose results this one awaits within one pass through the new body.
  template <typename Visit>
  void forEachAwaited(const Order& order, int node, const Visit& visit) const {
    for (const int input : nodes_[node].inputs) {
      if (order.isLate[input] == order.isLate[node]) {
        visit(input);
      }
    }
    for (const int input : nodes_[node].carried) {
      if (order.isLate[input] && !order.isLate[node]) {
        visit(input);
      }
    }
  }

  // Nothing if a node would come before one that it awaits.
  std::optional<double> cyclesOf(const Order& order) const {
    std::vector<double> ready(nodes_.size(), -1);
    double warps = 0;
    double tensorCores = 0;
    bool isValid = true;
    for (const int node : order.nodes) {
      forEachAwaited(order, node, [&](int input) {
        isValid = isValid && ready[input] >= 0;
        warps = std::max(warps, ready[input]);
      });
      if (nodes_[node].drains) {
        warps = std::max(warps, tensorCores);
      }
      warps += nodes_[node].issue;
      tensorCores = nodes_[node].matrix > 0 ? std::max(tensorCores, warps) + nodes_[node].matrix : tensorCores;
      ready[node] = nodes_[node].matrix > 0 ? tensorCores + speeds_.matrixLatency : warps;
    }
    return isValid ? std::optional(std::max(warps, std::ranges::max(ready))) : std::nullopt;
  }

  // The most that are live at once. A dot's operand is live until the dot's result is first used.
  double registersOf(const Order& order) const {
    const int end = static_cast<int>(nodes_.size());
    std::vector<int> place(end);
    for (int position = 0; position < end; ++position) {
      place[order.nodes[position]] = position;
    }
    std::vector<int> finish = place;
    for (const int dot : dots_) {
      finish[dot] = end;
    }
    for (const int node : order.nodes) {
      forEachAwaited(order, node, [&](int input) {
        finish[input] = nodes_[input].matrix > 0 ? std::min(finish[input], place[node]) : finish[input];
      });
    }
    // A value is live from its definition until `until`, and again from the top until `again`.
    std::vector<int> until = place;
    std::vector<int> again(end, 0);
    for (int node = 0; node < end; ++node) {
      for (const int read : nodes_[node].inputs) {
        const int input = nodes_[read].holder;
        const bool crosses = order.isLate[input] != order.isLate[node];
        int& last = crosses ? again[input] : until[input];
        last = std::max(last, read == nodes_[node].sums ? place[node] : finish[node]);
        until[input] = crosses ? end : until[input];
      }
      for (const int read : nodes_[node].carried) {
        const int input = nodes_[read].holder;
        const bool crosses = order.isLate[node] || !order.isLate[input];
        int& last = crosses ? again[input] : until[input];
        last = std::max(last, place[node]);
        until[input] = crosses ? end : until[input];
      }
    }
    std::vector<double> changes(end + 1);
    for (int node = 0; node < end; ++node) {
      changes[place[node]] += nodes_[node].registers;
      changes[until[node]] -= nodes_[node].registers;
      changes[0] += nodes_[node].registers;
      changes[again[node]] -= nodes_[node].registers;
    }
    double live = 0;
    double most = 0;
    for (const double change : changes) {
      most = std::max(most, live += change);
    }
    return most;
  }

  double registersAvailable() const {
    double held = 0;
    for (const int dot : dots_) {
      const ValueId a = function_[nodes_[dot].op].operands[0];
      const Op* load = function_.definedBy(a, Opcode::Load);
      held += load != nullptr && load->staysInRegisters ? registersOf(a) : 0;
    }
    const int32_t budget = compilation_.role.registers;
    const auto threads = static_cast<int32_t>(compilation_.counts.threads());
    const int32_t alone = std::min(compilation_.target.registersPerThread, speeds_.registers / threads);
    return (budget > 0 ? budget - kRegistersOfConsumers : alone - kRegistersWithAddresses) - held;
  }

  // Moves the marked nodes right behind `anchor`, in their order.
  void moveBehind(Order& order, const std::vector<bool>& moves, int anchor) const {
    std::vector<int> moved;
    std::ranges::copy_if(order.nodes, std::back_inserter(moved), [&](int node) { return moves[node]; });
    std::erase_if(order.nodes, [&](int node) { return moves[node]; });
    order.nodes.insert(std::ranges::find(order.nodes, anchor) + 1, moved.begin(), moved.end());
  }

  // The dot, with the loads and the arithmetic that it needs, goes up behind `anchor`.
  std::optional<Order> hoist(Order order, int dot, int anchor) const {
    const auto first = std::ranges::find(order.nodes, anchor);
    const auto last = std::ranges::find(order.nodes, dot);
    if (first >= last) {
      return std::nullopt;
    }
    std::vector<bool> needed(nodes_.size());
    std::vector<bool> moves(nodes_.size());
    needed[dot] = true;
    for (auto node = last; node != first; --node) {
      if (nodes_[*node].isPinned ||
          (needed[*node] && *node != dot && function_[nodes_[*node].op].code == Opcode::Dot)) {
        return std::nullopt;
      }
      moves[*node] = needed[*node];
      for (const ValueId operand : needed[*node] ? valuesRead(function_[nodes_[*node].op]) : std::vector<ValueId>()) {
        if (definers_[operand] != kNone) {
          needed[definers_[operand]] = true;
        }
      }
      if (needed[*node]) {
        forEachAwaited(order, *node, [&](int input) { needed[input] = true; });
      }
    }
    moveBehind(order, moves, anchor);
    return order;
  }

  // The dot goes into the next iteration, behind `anchor`, and so do the reads that only it uses. It must be the last
  // that its iteration does with its result.
  std::optional<Order> delay(Order order, int dot, int anchor) const {
    const int b = definers_[function_[nodes_[dot].op].operands[1]];
    if (!mayShift_ || order.isLate[dot] || !nodes_[dot].users.empty() || b == kNone || nodes_[b].buffer == nullptr) {
      return std::nullopt;
    }
    std::vector<bool> moves(nodes_.size());
    moves[dot] = order.isLate[dot] = true;
    std::vector<int> waits;
    for (int node = dot - 1; node >= 0; --node) {
      const auto isLate = [&](int user) { return order.isLate[user]; };
      const Node& one = nodes_[node];
      const bool isWait = function_[one.op].code == Opcode::Acquire;
      if ((one.buffer == nullptr && !isWait) || std::ranges::none_of(one.users, isLate) || order.isLate[node]) {
        continue;
      }
      order.isLate[node] = !one.isYielded && std::ranges::all_of(one.users, isLate);
      if (!isWait && !(order.isLate[node] ? one.buffer->mayBeReadLate : one.buffer->mayBeReadTwice)) {
        return std::nullopt;
      }
      moves[node] = order.isLate[node] && !isWait;
      waits.resize(waits.size() + (order.isLate[node] && isWait ? 1 : 0), node);
    }
    moveBehind(order, moves, anchor);
    // A wait among the dots would take a fence that holds them up.
    for (const int wait : waits) {
      std::erase(order.nodes, wait);
      order.nodes.insert(std::ranges::find_if(order.nodes, [&](int node) { return nodes_[node].matrix > 0; }), wait);
    }
    // Made once the last one has been read, the first operand can take its registers.
    if (const int a = definers_[function_[nodes_[dot].op].operands[0]];
        a != kNone && nodes_[a].buffer == nullptr && nodes_[a].users.size() == 1 && isPure(function_[nodes_[a].op])) {
      std::erase(order.nodes, a);
      order.nodes.push_back(a);
    }
    return order;
  }

  using Move = std::optional<Order> (Orderer::*)(Order, int, int) const;

  bool improve(Order& best, Move move, double leastGain) const {
    const double room = std::max(registersAvailable(), registersOf(best));
    double least = cyclesOf(best).value_or(0) * (1 - leastGain);
    std::optional<Order> found;
    for (const int dot : dots_.size() <= kMostDots ? dots_ : std::vector<int>()) {
      for (const int anchor : dots_) {
        std::optional<Order> order = anchor != dot ? (this->*move)(best, dot, anchor) : std::nullopt;
        const std::optional<double> cycles = order ? cyclesOf(*order) : std::nullopt;
        if (order && cycles && *cycles < least && registersOf(*order) <= room) {
          least = *cycles;
          found = std::move(order);
        }
      }
    }
    best = found.value_or(best);
    return found.has_value();
  }

  const Compilation& compilation_;
  const Function& function_;
  const Region& body_;
  Speeds speeds_;
  bool mayShift_;
  std::vector<Node> nodes_;
  std::vector<int> dots_;  // The asynchronous ones.
  ValueTable<int> definers_{kNone};
};

}  // namespace

OpId sourceOfOperand(const Function& function, ValueId operand) {
  return function[beneathTranspose(function, operand)].definition;
}

std::vector<Slot> orderLoop(const Compilation& compilation, const Op& loop, std::span<const Buffered> buffered) {
  const Function& function = compilation.function;
  const std::vector<OpId>& ops = function[loop.regions[0]].ops;
  if (compilation.schedule.overlap != 0 &&
      std::ranges::count(ops, DotMode::Wgmma, [&](OpId id) { return function[id].dotMode; }) > 1) {
    return Orderer(compilation, loop, buffered).run();
  }
  std::vector<Slot> slots;
  std::ranges::for_each(ops, [&](OpId id) { slots.push_back({id}); });
  return slots;
}

}  // namespace tk
