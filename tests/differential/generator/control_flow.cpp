// Loops and branches, and the variables that they change.
#include <cmath>

#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

void writeWhile(Generator& g, int64_t trips, const std::function<void(const std::string&)>& body) {
  const std::string step = std::to_string(g.random.pick({1, 1, 2, 3}));
  const std::string count = (g.random.oneIn(2) ? fixed(g, trips) : anyCount(g, trips)).text;
  const bool rises = g.random.oneIn(2);
  const std::string span = concat("tl.cast(", count, ", tl.int32) * ", step);
  const std::string end = rises ? span : g.draft.assign("start", span);  // The body may change what `count` reads.
  const std::string counter = g.draft.assign("k", rises ? "0" : end);
  const bool includesBound = g.random.oneIn(2);
  const std::string low = concat(rises ? counter : "0", includesBound && !rises ? " + 1" : "");
  const std::string high = concat(rises ? end : counter, includesBound && rises ? " - 1" : "");
  const std::string_view orEqual = includesBound ? "= " : " ";
  std::string condition = g.random.oneIn(2) ? concat(low, " <", orEqual, high) : concat(high, " >", orEqual, low);
  if (const Value& carried = g.values.back(); !carried.shape.empty() && g.random.oneIn(3)) {
    append(condition, " and tl.sum(", carried.text, ".to(tl.int32)) % 5 != 1");
  }
  g.draft.line("while ", condition, ':');
  indented(g, [&] {
    const std::string iteration =
        g.draft.assign("i", concat(rises ? counter : concat('(', end, " - ", counter, ')'), " // ", step));
    g.draft.line(counter, rises ? " += " : " -= ", step);
    countVisits(g, iteration, trips);
    body(iteration);
  });
}

void writeUnrolled(Generator& g, int64_t trips, const std::function<void(const std::string&)>& body) {
  const std::string constant = g.draft.newName("k");
  g.draft.line("for ", constant, " in tl.static_range(", trips, "):");
  indented(g, [&] {
    const std::string iteration = g.draft.assign("i", constant);
    countVisits(g, iteration, trips);
    body(iteration);
  });
}

// A variable that is in scope with the bound that it has after `changes` updates.
struct Variable {
  Value value;
  double step;  // How much one update may add to its size.
};

std::vector<Variable> declareVariables(Generator& g, int64_t changes) {
  std::vector<Variable> variables;
  for (int64_t count = g.random.between(1, 2); count > 0; --count) {
    Value first = anyValue(g);
    const double step = isFloat(first.type)
                            ? std::floor(std::min(capacity(first.type), 1000.0) / static_cast<double>(changes + 1))
                            : kAnySize;
    first = convert(g, first, first.type, step);
    first.bound = step * static_cast<double>(changes + 1);
    if (!first.shape.empty() && g.random.oneIn(4)) {
      first.text = concat("tl.zeros(", shapeText(first.shape), ", ", typeText(first.type), ')');
    }
    variables.push_back({define(g, first), step});
  }
  return variables;
}

void update(Generator& g, const std::vector<Variable>& variables) {
  const auto alike = [](const Value& a, const Value& b) { return a.type == b.type && a.shape == b.shape; };
  if (variables.size() == 2 && alike(variables[0].value, variables[1].value) && g.random.oneIn(2)) {
    const std::string& a = variables[0].value.text;
    const std::string& b = variables[1].value.text;
    g.draft.line(a, ", ", b, " = ", b, ", ", a);
  }
  for (const auto& [value, step] : variables) {
    const std::string& name = value.text;
    if (g.random.oneIn(5)) {
      g.draft.line(name, " = ", operand(g, value.shape, value.type, step).text);
    } else {
      const std::string change = partner(g, value.shape, value.type, step).text;
      g.draft.line(name, " = ", name, isFloat(value.type) || g.random.oneIn(2) ? " + " : " * 3 - ", change);
    }
  }
}

// Later statements may take the variables for unused, since the region has changed them.
void release(Generator& g, const std::vector<Variable>& variables) {
  for (Value& value : g.values) {
    for (const Variable& variable : variables) {
      value.used = value.used && value.text != variable.value.text;
    }
  }
}

void maybeLeave(Generator& g, bool mayContinue) {
  if (g.random.oneIn(8)) {
    g.draft.line("if ", anyCondition(g), ':');
    g.draft.line("    ", g.random.pick({"break", "break", mayContinue ? "continue" : "break", "return"}));
  }
}

}  // namespace

void countVisits(Generator& g, const std::string& iteration, int64_t trips) {
  const int64_t most = std::max<int64_t>(trips, 1);
  g.indices.push_back({iteration, 0, most - 1});
  g.visit = (g.visit * literal(most)) + g.indices.back();
}

void indented(Generator& g, const std::function<void()>& write) {
  ++g.draft.depth;
  inScope(g, write);
  --g.draft.depth;
}

void writeLoop(Generator& g, int64_t trips, const std::function<void(const std::string& iteration)>& body) {
  const Index count = g.random.oneIn(4) ? anyCount(g, trips) : fixed(g, trips);
  const std::string index = g.draft.newName("i");
  std::string bounds = count.low != count.high && g.random.oneIn(4) ? count.text + ".to(tl.int64)" : count.text;
  std::string iteration = index;
  if (g.random.oneIn(3)) {
    const int64_t stride = g.random.pick({2, 16, 32, -1, -3});
    const Index start = g.random.oneIn(2) ? literal(0) : anyScalar(g, 1);
    const Index step = fixed(g, stride);
    const Index stop = start + (count * literal(stride)) +
                       literal(std::abs(stride) > 1 && g.random.oneIn(2) ? (stride > 0 ? -1 : 1) : 0);
    const std::string first = start.text == "0" ? "0" : g.draft.assign("k", start.text);
    bounds = concat(first, ", ", stop.text, ", ", step.text);
    iteration = concat('(', index, " - ", first, ") // ", step.text);
  }
  const std::string options =
      concat(g.random.oneIn(3) ? concat(", num_stages=", g.random.between(g.specialises ? 2 : 1, 5)) : "",
             g.specialises ? ", warp_specialize=True" : "");
  g.draft.line("for ", index, options.empty() ? " in range(" : " in tl.range(", bounds, options, "):");
  indented(g, [&] {
    iteration = iteration == index ? index : g.draft.assign("i", iteration);
    countVisits(g, iteration, trips);
    body(iteration);
  });
}

void addLoop(Generator& g) {
  const int64_t trips = g.visit.high > 20 ? g.random.between(0, 2) : g.random.pick({0, 1, 2, 2, 3, 3, 5});
  std::optional<Stream> stream;
  if (g.random.oneIn(2)) {
    stream = openStream(g, {anyShape(g, 2), g.random.below(2), trips, anyType(g.random), 9, !g.random.oneIn(3)});
  }
  const std::vector<Variable> variables = declareVariables(g, trips);
  const std::function<void()> changeRow = g.random.oneIn(3) ? declareRow(g, trips) : nullptr;
  const std::string cursor = g.random.oneIn(4) ? g.draft.assign("k", "0") : "";
  const auto write =
      g.random.pick({writeLoop, writeLoop, writeLoop, writeLoop, writeWhile, trips <= 2 ? writeUnrolled : writeWhile});
  write(g, trips, [&](const std::string& iteration) {
    if (!cursor.empty()) {
      g.draft.line(cursor, " += ", (g.random.oneIn(2) ? anyCount(g, 2) : fixed(g, 2)).text);
      g.indices.push_back({cursor, 0, 2 * trips});
    }
    if (stream) {
      g.values.push_back(stream->load(iteration));
    }
    if (changeRow) {
      const int32_t length = g.rows.back().first;
      load(g, g.random.oneIn(2) || length > 64 ? Shape{length} : Shape{4, length}, anyType(g.random));
      g.values.back().used = false;
      changeRow();
    }
    addStatements(g, g.random.between(1, 3));
    if (write != writeUnrolled) {
      maybeLeave(g, !stream);
    }
    update(g, variables);
    if (stream && !stream->advance.empty()) {
      g.draft.line(stream->advance);
    }
  });
  release(g, variables);
}

void addBranch(Generator& g) {
  const std::vector<Variable> variables = declareVariables(g, 1);
  const std::function<void()> changeRow = g.random.oneIn(4) ? declareRow(g, 1) : nullptr;
  const auto arm = [&] {
    if (changeRow && g.random.oneIn(2)) {
      changeRow();
    }
    addStatements(g, g.random.between(0, 3));
    update(g, variables);
  };
  g.draft.line("if ", anyCondition(g), ':');
  indented(g, arm);
  if (g.random.oneIn(2)) {
    g.draft.line("else:");
    indented(g, arm);
  }
  if (g.random.oneIn(12)) {
    g.draft.line("if pid == 1:");
    g.draft.line("    return");
  }
  release(g, variables);
}

}  // namespace tk::differential
