#include "runtime-native/tkrun/failure.h"

#include <algorithm>
#include <optional>

#include "compiler/repro/export/export.h"
#include "compiler/support/embedded.h"
#include "compiler/support/json.h"
#include "compiler/support/text.h"
#include "runtime-native/agent/worker.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"

namespace tk {
namespace {

/// The caller keeps the time.
constexpr int32_t kNoDeadline = 1'000'000;

Failure hang() { return {"hang", "it does not end within the deadline"}; }

/// A message keeps its meaning while shapes and addresses shrink. The digits of `float32` and `x1` stay.
std::string withoutNumbers(std::string_view text) {
  const auto isWord = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  std::string plain;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = isWord(*at) ? std::find_if_not(at, text.end(), isWord) : at + 1;
    const std::string_view word(at, end);
    plain += word[0] >= '0' && word[0] <= '9' ? "#" : word == "bytes" ? "byte" : word;
    at = end;
  }
  return plain;
}

Failure ofDiagnostic(const Json& diagnostic, std::string cause) {
  const std::string& message = diagnostic.at("message").asString();
  const Json& location = diagnostic.at("location");
  Failure failure = {std::move(cause), message};
  failure.overruns = message.find("out-of-bounds") != std::string::npos || message.find("illegal") != std::string::npos;
  if (!location.isNull()) {
    failure.place = {location.at("file").asString(), static_cast<uint32_t>(location.at("line").asInteger())};
  }
  return failure;
}

Failure ofResponse(const Json& response, bool comparesDevices) {
  if (const Json* findings = response.find("findings"); findings != nullptr && !findings->items().empty()) {
    const Json& first = findings->items()[0];
    return ofDiagnostic(first, concat(first.at("check").asString(), " ", first.at("buffer").asString()));
  }
  if (const Json* error = response.find("error")) {
    const std::string& kind = error->at("kind").asString();
    const std::string& message = error->at("message").asString();
    if (kind == name(DiagnosticKind::Unavailable)) {
      fail(DiagnosticKind::Unavailable, {}, message);
    }
    return ofDiagnostic(*error, concat(kind, ": ", withoutNumbers(message)));
  }
  const Json* run = response.find("run");
  for (const Json& comparison : run != nullptr ? run->at("comparisons").items() : std::vector<Json>()) {
    const Json& first = comparison.at("first");
    if (!first.isNull()) {
      const bool isCheck =
          !comparesDevices || comparison.at("with").asString() != run->at("against").at("name").asString();
      const auto element = [&](const Json& it) {
        return isCheck ? WrongElement{it.at("actual").asString(), it.at("expected").asString()} : WrongElement();
      };
      return {.cause = isCheck ? "check" : "mismatch",
              .description = comparison.at("summary").asString(),
              .first = element(first),
              .worst = element(comparison.at("worst"))};
    }
  }
  return {};
}

Json requestFor(const repro::Repro& repro, const RunSettings& settings) {
  return Json::object()
      .set("input", Json::object().set("text", printRepro(repro, false)))
      .set("choice", Json::object().set("strict", settings.strict))
      .set("target", settings.target)
      .set("device", settings.device)
      .set("against", settings.against)
      .set("check", settings.check)
      .set("check_nan", settings.checkNan);
}

Failure askWorker(Workers& workers, const Json& request, const RunSettings& settings,
                  const std::function<bool()>& shouldStop) {
  std::string response;
  try {
    response = workers.ask(request, settings.device, kNoDeadline, shouldStop);
  } catch (const Error& death) {
    return shouldStop() ? hang() : Failure{death.diagnostic.message, death.diagnostic.message};
  }
  return ofResponse(Json::parse(response), !settings.against.empty());
}

std::string shellWord(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) {
    append(word, letter == '\'' ? "'\\'" : "", letter);
  }
  return word + "'";
}

}  // namespace

Trial tilekernTrial(const RunSettings& settings) {
  const auto workers = std::make_shared<Workers>(WorkerLimits());
  return [settings, workers](const repro::Repro& repro, const std::function<bool()>& shouldStop) {
    const auto ask = [&](std::string_view op) {
      return askWorker(*workers, requestFor(repro, settings).set("op", op), settings, shouldStop);
    };
    const bool runs =
        std::ranges::all_of(launchesOf(repro), [](const auto* launch) { return launch->obstacle.empty(); });
    // The interpreter never reaches a target's back end.
    const Failure failure = !runs || !settings.target.empty() ? ask("compile") : Failure();
    return runs && failure.cause.empty() ? ask("run") : failure;
  };
}

Trial strictTrial(const std::string& target) {
  const auto workers = std::make_shared<Workers>(WorkerLimits());
  return [target, workers](const repro::Repro& repro, const std::function<bool()>& shouldStop) {
    Failure failure;
    for (size_t launch = 0; launch < launchesOf(repro).size() && failure.cause.empty(); ++launch) {
      Json request = requestFor(repro, {.device = "cpu", .target = target});
      request.set("op", "compile").set("emit", Json::parse(R"(["ir"])"));
      request.set("choice", Json::object().set("strict", true).set("launch", launch));
      failure = askWorker(*workers, request, {.device = "cpu"}, shouldStop);
    }
    return failure;
  };
}

Trial tritonTrial(const std::string& python, const std::function<bool()>& isInterrupted) {
  // Importing PyTorch takes longer than most trials, so one worker serves until a trial spoils it.
  const auto worker = std::make_shared<std::optional<Conversation>>();
  return [=](const repro::Repro& repro, const std::function<bool()>& shouldStop) -> Failure {
    std::string request;
    try {
      request = Json::object().set("script", exportScript(repro)).dump();
    } catch (const Error& error) {
      return {"input: " + error.diagnostic.message, error.diagnostic.message};
    }
    if (!*worker) {
      const std::string program(embeddedFile("runtime-native/python/tilekern/repro/triton_worker.py"));
      worker->emplace(std::vector<std::string>{"/usr/bin/env", python, "-c", program});
      // The deadline is for the trial, and not for the import.
      const std::optional<std::string> first = (*worker)->receive(isInterrupted);
      if (isInterrupted()) {
        return hang();
      }
      const Json greeting = Json::parse(first.value_or(R"({"problem": "it does not start"})"));
      if (const Json* problem = greeting.find("problem")) {
        fail(DiagnosticKind::Unavailable, {}, concat("cannot run Triton with ", python, ": ", problem->asString()),
             "--python names a Python that has Triton and PyTorch");
      }
    }
    (*worker)->send(request);
    const std::optional<std::string> line = (*worker)->receive(shouldStop);
    if (!line) {
      worker->reset();
      return shouldStop() ? hang() : Failure{"crash", "Triton crashes"};
    }
    const Json answer = Json::parse(*line);
    const std::string& outcome = answer.at("outcome").asString();
    const std::string& message = answer.at("message").asString();
    if (outcome == "fault") {
      worker->reset();
    }
    if (outcome == "differs") {
      return {"check", "a check fails under Triton: " + message};
    }
    return outcome == "error" || outcome == "fault"
               ? Failure{.cause = withoutNumbers(message), .description = message, .overruns = outcome == "fault"}
               : Failure{};
  };
}

Trial commandTrial(const std::string& command, const std::string& path) {
  const std::string word = shellWord(path);
  std::string line = command.find("{}") == std::string::npos ? command + " {}" : command;
  for (size_t at = 0; (at = line.find("{}", at)) != std::string::npos; at += word.size()) {
    line.replace(at, 2, word);
  }
  return [line, path](const repro::Repro& repro, const std::function<bool()>& shouldStop) -> Failure {
    writeFile(path, printRepro(repro));
    const ProcessResult result = runProcess({"/bin/sh", "-c", line}, "", shouldStop);
    return result.succeeded() ? Failure{"test", "the test command exits with status 0"} : Failure{"", result.errors};
  };
}

}  // namespace tk
