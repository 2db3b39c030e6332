// The script's text. A repro may be a stranger's: only its source files and its `python` arguments become code, and
// every other name or string is checked or quoted.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/repro/export/export.h"
#include "compiler/repro/export/kernel_source.h"
#include "compiler/repro/export/python_text.h"
#include "compiler/repro/export/recipe_code.h"
#include "compiler/repro/source_edits.h"
#include "compiler/support/embedded.h"
#include "compiler/support/text.h"

namespace tk::repro {
namespace {

std::string cgaLayoutCode(const Argument& descriptor) {
  const size_t rank = descriptor.block.size();
  std::vector<std::string> lists;
  for (size_t first = 0; rank > 0 && first + rank <= descriptor.cgaLayout.size(); first += rank) {
    const std::span<const int64_t> steps = std::span(descriptor.cgaLayout).subspan(first, rank);
    lists.push_back(describe(Shape(steps.begin(), steps.end())));
  }
  return lists.empty() ? "" : concat(", cga_layout=[", join(lists, ", "), "]");
}

using Kind = Argument::Kind;

/// The functions of helpers.py that the code calls, indented to stand within a function.
std::string helpersFor(const std::string& code) {
  const EditableSource all(embeddedFile("compiler/repro/export/helpers.py"));
  std::string helpers;
  for (size_t i = all.body().size(); i-- > 0;) {
    const auto* function = all.body()[i]->tryAs<ast::FunctionDef>();
    const auto calls = [&](const std::string& text) {
      const std::string call = concat(function->name.text, "(");
      size_t at = text.find(call);
      while (at != std::string::npos && at > 0 && text[at - 1] == '.') {
        at = text.find(call, at + 1);
      }
      return at != std::string::npos;
    };
    if (function == nullptr || !(calls(code) || calls(helpers))) {
      continue;
    }
    std::string text;
    for (uint32_t line = function->firstLine; line <= function->lastLine; ++line) {
      append(text, all.line(line).size() > 1 ? "    " : "", all.line(line));
    }
    helpers = concat(text, "\n", helpers);
  }
  return helpers;
}

/// A literal that shows the text line by line.
std::string stringLines(std::string_view text) {
  std::string lines = "(\n";
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    append(lines, "            ", pythonString(text.substr(0, length)), "\n");
    text.remove_prefix(length);
  }
  return lines == "(\n" ? "\"\"" : lines + "        )";
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const Repro& repro)
      : repro_(repro), recipes_(repro, [this](const std::string& code) { return assign("t", code); }) {
    const auto hasCode = [](const SourceFile& file) { return !file.text.empty(); };
    const bool isAlone = std::count_if(repro.files.begin(), repro.files.end(), hasCode) == 1;
    inlined_ = isAlone ? &*std::find_if(repro.files.begin(), repro.files.end(), hasCode) : repro.files.data();
    for (const SourceFile& file : repro.files) {
      allSource_ += file.text;
    }
  }

  std::string write() {
    setUp();
    for (uint32_t i = 0; i < repro_.buffers.size(); ++i) {
      createBuffer(i);
    }
    for (uint32_t i = 0; i < repro_.buffers.size(); ++i) {
      relocate(i, repro_.buffers[i].relocations);
    }
    std::vector<std::vector<RecipeId>> reads(repro_.steps.size());
    for (RecipeId id = 0; id < repro_.recipes.size(); ++id) {
      if (repro_.recipes[id].op == RecipeOp::Read) {
        reads[repro_.recipes[id].step].push_back(id);
      }
    }
    for (size_t i = 0; i < repro_.steps.size(); ++i) {
      for (const RecipeId id : reads[i]) {
        const Recipe& read = repro_.recipes[id];
        recipes_.provide(id,
                         viewCode({read.buffer, read.dtype, Window::dense(read.shape)}) + ".to(\"cpu\", copy=True)");
      }
      std::visit([this](const auto& step) { writeStep(step); }, repro_.steps[i]);
    }
    std::vector<std::string> results;
    for (uint32_t i = 0; i < repro_.buffers.size(); ++i) {
      results.push_back(concat(pythonString(repro_.buffers[i].name), ": ", variables_[i]));
    }
    add(pythonList("return {", results, "}"));
    return concat(header(), "\n\ndef reproduce(check=torch.testing.assert_close):\n", helpersFor(body_), body_,
                  "\n\nif __name__ == \"__main__\":\n    ", footer());
  }

 private:
  void add(std::string_view line) { append(body_, "    ", line, "\n"); }

  /// The variable is one that hides nothing which the launches need.
  std::string assign(std::string name, const std::string& code) {
    std::replace_if(name.begin(), name.end(), [](char c) { return c == '.' || c == '-'; }, '_');
    name = isPythonName(name + "_") ? name : "buffer";
    std::string variable;
    do {
      variable = concat(name, "_", counts_[name]++);
    } while (allSource_.find(variable) != std::string::npos || !taken_.insert(variable).second);
    add(concat(variable, " = ", code));
    return variable;
  }

  std::string header() const {
    std::string text = "# Exported by Tilekern. It needs only PyTorch and Triton.\n#\n";
    for (const Observation& seen : repro_.observations) {
      append(text, "# Seen: ", pythonString(concat(seen.compiler, " on ", seen.device, ": ", seen.outcome)), "\n");
    }
    text.resize(text.size() - (repro_.observations.empty() ? 2 : 0));
    const std::string source = "\n" + inlined_->text;
    std::string imports;
    for (const std::string_view line : {"\nimport torch\n", "\nimport triton\n", "\nimport triton.language as tl\n"}) {
      append(imports, source.find(line) == std::string::npos ? line.substr(1) : "");
    }
    if (body_.find("TensorDescriptor(") != std::string::npos) {
      imports += "from triton.tools.tensor_descriptor import TensorDescriptor\n";
    }
    imports += modules();
    const size_t future = source.rfind("\nfrom __future__ ");
    const size_t split = future == std::string::npos ? 1 : source.find('\n', future + 1) + 1;
    return concat(text, source.substr(1, split - 1), imports, source.substr(split));
  }

  /// Code that makes the other files importable.
  std::string modules() const {
    if (allSource_.size() == inlined_->text.size()) {
      return "";
    }
    std::string call = "    install({\n";
    for (const SourceFile& file : repro_.files) {
      if (&file != inlined_) {
        // Triton's interpreter insists on this import beside every jit function.
        const bool lacksLanguage = !file.text.empty() && file.text.find("triton.language") == std::string::npos;
        const std::string text = file.text + (lacksLanguage ? "import triton.language as tl\n" : "");
        append(call, "        ", pythonString(file.name), ": ", stringLines(text), ",\n");
      }
    }
    return concat("\n\ndef install_modules():\n", helpersFor("install("), call, "    })\n\n\ninstall_modules()\n");
  }

  std::string footer() const {
    const auto isCheck = [](const Step& step) { return std::holds_alternative<Check>(step); };
    if (std::any_of(repro_.steps.begin(), repro_.steps.end(), isCheck)) {
      return "reproduce()\n    print(\"ok\")\n";
    }
    return "for name, tensor in reproduce().items():\n        print(name, tensor)\n";
  }

  void setUp() {
    add(R"(device = "cuda" if torch.cuda.is_available() else "cpu")");
    if (allSource_.find("make_tensor_descriptor") != std::string::npos) {
      add("triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=device))");
    }
  }

  bool coversBuffer(const View& view) const {
    return view.window == Window::dense(view.window.shape) &&
           elementCount(view.window.shape) * byteWidth(view.dtype) == repro_.buffers[view.buffer].bytes;
  }

  void createBuffer(uint32_t index) {
    const Buffer& buffer = repro_.buffers[index];
    const Recipe* data = buffer.data ? &repro_.recipes[*buffer.data] : nullptr;
    const View filled = data != nullptr ? View{index, data->dtype, Window::dense(data->shape)} : View{};
    if (data != nullptr && coversBuffer(filled)) {
      wholes_.push_back(filled);
      variables_.push_back(assign(buffer.name, recipes_.expression(*buffer.data) + ".to(device, copy=True)"));
      return;
    }
    View whole = {index, DType::U8, Window::dense({buffer.bytes})};
    for (const Launch* launch : launchesOf(repro_)) {
      forEachView(launch->arguments,
                  [&](const View& view) { whole = view.buffer == index && coversBuffer(view) ? view : whole; });
    }
    wholes_.push_back(whole);
    variables_.push_back(assign(buffer.name, concat("torch.zeros(", pythonTuple(whole.window.shape),
                                                    ", dtype=", torchType(whole.dtype), ", device=device)")));
    if (data != nullptr) {
      add(concat(viewCode(filled), ".copy_(", recipes_.expression(*buffer.data), ")"));
    }
  }

  void relocate(uint32_t buffer, const std::vector<Relocation>& relocations) {
    for (const Relocation& one : relocations) {
      add(concat("store_address(", variables_[buffer], ", ", one.at, ", ", variables_[one.buffer], ".data_ptr()",
                 one.offset != 0 ? concat(" + ", one.offset) : "", ")"));
    }
  }

  std::string viewCode(const View& view) const {
    if (view == wholes_[view.buffer]) {
      return variables_[view.buffer];
    }
    // PyTorch has no negative strides, and a kernel gets only the address.
    const Shape& strides = view.window.strides;
    const bool backwards = std::any_of(strides.begin(), strides.end(), [](int64_t stride) { return stride < 0; });
    const Window window = backwards ? Window{{1}, {1}, view.window.offset} : view.window;
    return concat("view(", variables_[view.buffer], ", ", torchType(view.dtype), ", ", pythonTuple(window.shape), ", ",
                  pythonTuple(window.strides), ", ", window.offset, ")");
  }

  /// The value of `code` in the scope of `file`.
  std::string within(const std::string& file, const std::string& code) const {
    if (file == inlined_->name) {
      return code;
    }
    const std::string module = concat("__import__(", pythonString(moduleNameOf(file)), ", fromlist=[\"*\"])");
    return isPythonName(code) ? concat(module, ".", code)
                              : concat("eval(", pythonString(code), ", {\"tl\": tl, **vars(", module, ")})");
  }

  std::string argumentCode(const Argument& argument, const std::string& file) const {
    const Window& window = argument.view.window;
    switch (argument.kind) {
      case Kind::Tensor:
        return viewCode(argument.view) + (argument.isAddress ? ".data_ptr()" : "");
      case Kind::Descriptor:
        return concat(argument.swizzle ? "triton.experimental.gluon.nvidia.hopper." : "", "TensorDescriptor(",
                      viewCode(argument.view), ", ", describe(window.shape), ", ", describe(window.strides), ", ",
                      describe(argument.block),
                      argument.swizzle
                          ? concat(", triton.experimental.gluon.language.NVMMASharedLayout(", *argument.swizzle, ", ",
                                   8 * byteWidth(argument.view.dtype), ", ", argument.block.size(),
                                   argument.isFp4Padded ? ", fp4_padded=True" : "", cgaLayoutCode(argument), ")")
                          : "",
                      argument.text == "nan" ? ", padding=\"nan\"" : "",
                      argument.roundsToTf32 ? ", round_f32_to_tf32=True)" : ")");
      case Kind::Constexpr:
        return concat("tl.constexpr(", argumentCode(argument.items[0], file), ")");
      case Kind::Expression:
        return within(file, constantCode(argument));
      case Kind::Tuple:
        return tupleCode(argument, file);
      default:
        return constantCode(argument);
    }
  }

  std::string tupleCode(const Argument& tuple, const std::string& file) const {
    const std::vector<Argument>& items = tuple.items;
    std::vector<std::string> values;
    std::vector<std::string> fields;
    for (const Argument& item : items) {
      values.push_back(argumentCode(item, file));
      fields.push_back(pythonString(item.name));
    }
    const auto defines = [&](std::string_view before, std::string_view after) {
      return ("\n" + inlined_->text).find(concat("\n", before, tuple.text, after)) != std::string::npos;
    };
    if (isPythonName(tuple.text) && (defines("class ", "(") || defines("", " = "))) {
      return tuple.text + pythonTuple(values);
    }
    const bool isNamed = !items.empty() && !items[0].name.empty();
    return concat(isNamed ? concat(R"(__import__("collections").namedtuple("Fields", )", pythonTuple(fields), ")") : "",
                  pythonTuple(values));
  }

  void writeStep(const Launch& launch) {
    std::vector<std::string> arguments;
    std::set<std::string> given;
    for (const auto* list : {&launch.arguments, &launch.options}) {
      for (const Argument& argument : *list) {
        const std::string value = argumentCode(argument, launch.kernel.file);
        if (given.insert(argument.name).second) {
          arguments.push_back(isPythonName(argument.name)
                                  ? concat(argument.name, "=", value)
                                  : concat("**{", pythonString(argument.name), ": ", value, "}"));
        }
      }
    }
    Shape grid(launch.grid.begin(), launch.grid.end());
    while (grid.size() > 1 && grid.back() == 1) {
      grid.pop_back();
    }
    // A global lookup, since a kernel may be called `view` or `check`.
    const std::string& name = launch.kernel.name;
    const bool hidden = name == "check" || name == "device" || !helpersFor(name + "(").empty();
    const std::string kernel = hidden && launch.kernel.file == inlined_->name
                                   ? concat("globals()[", pythonString(name), "]")
                                   : within(launch.kernel.file, name);
    add(pythonList(concat(kernel, "[", pythonTuple(grid), "]("), arguments, ")"));
  }

  void writeStep(const Write& write) {
    const std::string data = recipes_.expression(write.data);
    const View& view = write.view;
    if (view.window.isDense()) {
      add(concat(viewCode(view), ".copy_(", data, ".reshape(", pythonTuple(view.window.shape), "))"));
    } else {
      const Shape count = {repro_.buffers[view.buffer].bytes / byteWidth(view.dtype)};
      const std::string all = viewCode({view.buffer, view.dtype, Window::dense(count)});
      add(concat(all, ".copy_(updated(", all, ".cpu(), positions(", pythonTuple(view.window.shape), ", ",
                 pythonTuple(view.window.strides), ", ", view.window.offset, "), ", data, "))"));
    }
    relocate(view.buffer, write.relocations);
  }

  void writeStep(const Check& check) {
    const Recipe& actual = repro_.recipes[check.actual];
    const Recipe& expected = repro_.recipes[check.expected];
    // PyTorch compares neither its narrowest floats nor most of its unsigned types.
    const DType type = actual.dtype;
    const bool isPlain = type == expected.dtype && (isSigned(type) || (isFloat(type) && !isFloat8(type)));
    const std::string_view widen = isPlain                                            ? ""
                                   : isFloat(actual.dtype) || isFloat(expected.dtype) ? ".double()"
                                                                                      : ".long()";
    const std::string got = concat(recipes_.expression(check.actual), widen);
    const std::string reshape =
        actual.shape == expected.shape ? "" : concat(".reshape(", pythonTuple(actual.shape), ")");
    const std::string wanted = assign("expected", concat(recipes_.expression(check.expected), reshape, widen));
    add(concat("check(", got, ", ", wanted, ", rtol=", constantCode(Argument::ofFloat(check.rtol)),
               ", atol=", constantCode(Argument::ofFloat(check.atol)), check.equalNan ? ", equal_nan=True)" : ")"));
  }

  const Repro& repro_;
  RecipeCode recipes_;
  const SourceFile* inlined_ = nullptr;  ///< The file whose text is the script's own.
  std::string allSource_;
  std::string body_;
  std::map<std::string, int> counts_;
  std::set<std::string> taken_;
  // By buffer: its variable, and the view that this holds.
  std::vector<std::string> variables_;
  std::vector<View> wholes_;
};

}  // namespace

std::string exportScript(const Repro& repro) {
  const std::vector<const Launch*> launches = launchesOf(repro);
  if (launches.empty()) {
    fail(DiagnosticKind::Input, {}, "there is no launch to export", "give host code with --call");
  }
  for (const Launch* launch : launches) {
    if (!launch->obstacle.empty()) {
      fail(DiagnosticKind::Input, {},
           concat("cannot export the launch of ", launch->kernel.name, ": ", launch->obstacle),
           "`python -m tilekern capture` records the real arguments, and --call supplies others");
    }
  }
  const Repro plain = withPlainKernels(repro);
  return ScriptWriter(plain).write();
}

}  // namespace tk::repro
