#include "runtime-native/agent/http_server.h"

// The default of 5 drops connections when several clients start together.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"
#include "runtime-native/system/files.h"

namespace tk {
namespace {

HttpRequest convert(const httplib::Request& request, std::string_view body) {
  const auto header = [&](const char* name) {
    return request.get_header_value_count(name) == 1 ? request.get_header_value(name) : "";
  };
  return {request.method,
          request.path,
          header("Host"),
          header("Origin"),
          header("Authorization"),
          body,
          request.is_connection_closed};
}

void deliver(HttpResponse from, httplib::Response& to) {
  to.status = from.status;
  for (const auto& [name, value] : from.headers) {
    to.set_header(name, value);
  }
  if (!from.contentType.empty()) {
    to.set_content(std::move(from.body), from.contentType);
  }
}

}  // namespace

HttpServer::HttpServer() : server_(std::make_unique<httplib::Server>()) {
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server_->set_payload_max_length(kMaxBodyBytes);
  server_->set_tcp_nodelay(true);
  // The default, SO_REUSEPORT, would let a second agent share the port and take half of the requests.
  server_->set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
}

HttpServer::~HttpServer() = default;

int HttpServer::bindLoopback(int port) {
  constexpr const char* kAddress = "127.0.0.1";
  const int bound = port == 0 ? server_->bind_to_any_port(kAddress) : server_->bind_to_port(kAddress, port) ? port : -1;
  if (bound < 0) {
    const std::string reason = systemError();
    fail(DiagnosticKind::Unavailable, {}, concat("cannot listen on port ", port, ": ", reason),
         "another agent may be running; --port N takes another port, and --port 0 any free one");
  }
  return bound;
}

void HttpServer::serve(const Screen& screen, const Handler& handler) {
  using Routing = httplib::Server::HandlerResponse;
  server_->set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    const HttpRequest converted = convert(request, {});
    std::optional<HttpResponse> answer = screen(converted);
    if (!answer && request.method == "POST") {
      return Routing::Unhandled;
    }
    deliver(answer ? std::move(*answer) : handler(converted), response);
    return Routing::Handled;
  });
  // With a reader the body stays as it is, whatever Content-Type the client gave it.
  server_->Post(".*",
                [&](const httplib::Request& request, httplib::Response& response, const httplib::ContentReader& read) {
                  std::string body;
                  const auto collect = [&](const char* bytes, size_t count) {
                    return body.append(bytes, count).size() <= kMaxBodyBytes;
                  };
                  if (request.is_multipart_form_data()) {
                    response.status = httplib::StatusCode::UnsupportedMediaType_415;
                  } else if (read(collect)) {
                    deliver(handler(convert(request, body)), response);
                  }
                });
  server_->listen_after_bind();
}

}  // namespace tk
