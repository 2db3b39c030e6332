// Python text through the recovery of pastes and the parser alone, which is a hundred times quicker than evaluating it.
#include "compiler/syntax/parser.h"
#include "compiler/syntax/pasted.h"
#include "tests/fuzz/fuzzing.h"

void tk::fuzz::feed(std::string_view input, Job& job) {
  const uint32_t file = job.sources.add({"input.py", ast::recoverPython(input).text});
  ast::parseModule(job.sources[file].text, file);
}
