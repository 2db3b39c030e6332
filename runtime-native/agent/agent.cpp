#include "runtime-native/agent/agent.h"

#include "compiler/driver/report_json.h"
#include "compiler/support/text.h"
#include "runtime-native/agent/site.h"
#include "runtime-native/agent/worker.h"

namespace tk {
namespace {

constexpr const char* kJson = "application/json";
/// A waiting run holds a thread. The rest serve the page and refuse further runs.
constexpr size_t kMaxQueuedRuns = HttpServer::kThreads - 16;

HttpResponse refuse(int status, std::string message, std::string help = {}) {
  const DiagnosticKind kind = status == 503 ? DiagnosticKind::Unavailable : DiagnosticKind::Input;
  return {status, kJson, errorResponse({kind, {}, std::move(message), std::move(help)}).dump()};
}

bool isForSite(const HttpRequest& request) {
  return (request.method == "GET" || request.method == "HEAD") && !request.path.starts_with("/api/");
}

HttpResponse preflight() {
  return {.status = 204,
          .headers = {{"Access-Control-Allow-Methods", "POST"},
                      {"Access-Control-Allow-Headers", "Authorization, Content-Type"},
                      {"Access-Control-Allow-Private-Network", "true"},
                      {"Access-Control-Max-Age", "600"}}};
}

/// All that runs on the CPU shares one queue. "auto" may turn out to be the CPU or the first GPU.
std::vector<std::string> devicesNeeded(const Json& request) {
  std::vector<std::string> devices;
  for (const std::string_view key : {"device", "against"}) {
    const Json* member = request.find(key);
    const std::string name = member != nullptr && member->isString() ? member->asString() : "";
    const std::string vendor = name.starts_with("hip") ? "hip" : "cuda";
    if (const std::optional<int32_t> ordinal = gpuOrdinal(name, vendor)) {
      devices.push_back(concat(vendor, ':', *ordinal));
    } else if (name == "auto" || (name.empty() && key == "device")) {
      devices.insert(devices.end(), {"cuda:0", "hip:0", "cpu"});
    } else if (!name.empty()) {
      devices.emplace_back("cpu");
    }
  }
  return devices;
}

}  // namespace

Agent::Agent(AgentSettings settings) : settings_(std::move(settings)), queue_(kMaxQueuedRuns) {}

std::optional<HttpResponse> Agent::screen(const HttpRequest& request) const {
  std::optional<HttpResponse> response = refusal(request);
  return response ? std::optional(withHeaders(request, std::move(*response))) : std::nullopt;
}

HttpResponse Agent::handle(const HttpRequest& request) {
  return withHeaders(request, isForSite(request) ? serveFile(settings_.site, request.path) : callApi(request));
}

std::optional<HttpResponse> Agent::refusal(const HttpRequest& request) const {
  if (!Guard::hostIsLoopback(request)) {
    return refuse(403, "the agent answers only to 127.0.0.1 and localhost");
  }
  if (isForSite(request)) {
    return std::nullopt;  // The site holds no secret, and a link must open before there is a token.
  }
  if (!settings_.guard.originIsAllowed(request)) {
    return refuse(403, "the agent is not paired with the request's Origin",
                  "`tkrun serve --allow-origin URL` pairs it with a page hosted elsewhere");
  }
  if (request.method == "OPTIONS") {
    return preflight();  // Browsers send it without the token.
  }
  if (!settings_.guard.hasToken(request)) {
    return refuse(401, "the agent's token is missing or wrong", "open the address that `tkrun serve` printed");
  }
  return std::nullopt;
}

HttpResponse Agent::callApi(const HttpRequest& request) {
  if (request.path != "/api/v1/run" && request.path != "/api/v1/devices") {
    return refuse(404, "no such route", "the routes are /api/v1/run and /api/v1/devices");
  }
  if (request.method != "POST") {
    return refuse(405, "the agent's routes take POST");
  }
  if (request.path == "/api/v1/run") {
    return run(request);
  }
  Job job;
  std::string response;
  attempt(job, [&] { response = askWorker(R"({"op":"devices"})", settings_.deadlineSeconds, request.clientLeft); });
  return {200, kJson, job.error ? baseResponse(job).dump() : std::move(response)};
}

HttpResponse Agent::run(const HttpRequest& request) {
  Job job;
  std::vector<std::string> devices;
  attempt(job, [&] {
    const Json json = Json::parse(request.body);
    if (json.at("op").asString() != "run") {
      fail(DiagnosticKind::Input, {}, "this route takes a request whose op is \"run\"");
    }
    devices = devicesNeeded(json);
  });
  if (job.error) {
    return {400, kJson, baseResponse(job).dump()};
  }
  std::string response;
  const bool ran = queue_.run(std::move(devices), request.clientLeft, [&] {
    attempt(job, [&] { response = askWorker(request.body, settings_.deadlineSeconds, request.clientLeft); });
  });
  if (!ran) {
    return refuse(503, concat("the agent is busy with ", kMaxQueuedRuns, " runs"), "try again when some have ended");
  }
  return {200, kJson, job.error ? runResponse(job, std::nullopt).dump() : std::move(response)};
}

HttpResponse Agent::withHeaders(const HttpRequest& request, HttpResponse response) const {
  // No other site may frame the page, or it could trick the user into clicking Run.
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", "frame-ancestors 'none'"},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Referrer-Policy", "same-origin"},
                                                   {"Cache-Control", "no-cache"},
                                                   {"Vary", "Origin"}});
  if (Guard::hostIsLoopback(request) && settings_.guard.originIsAllowed(request)) {
    response.headers.emplace_back("Access-Control-Allow-Origin", request.origin);
  }
  return response;
}

}  // namespace tk
