#include "runtime-native/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"
#include "runtime-native/system/files.h"

namespace tk {
namespace {

[[noreturn]] void cannotStart(const std::string& program) {
  const std::string reason = systemError();
  fail(DiagnosticKind::Unavailable, {}, concat("cannot start ", program, ": ", reason));
}

pid_t spawn(const std::vector<std::string>& command, std::array<int, 3> streams, bool ownGroup) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) {
    arguments.push_back(const_cast<char*>(argument.c_str()));
  }
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, ownGroup ? POSIX_SPAWN_SETPGROUP : 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    cannotStart(command[0]);
  }
  return child;
}

/// Reads until the child closes the pipe, which it does by ending. False if asked to stop first.
bool collectErrors(int pipe, std::string& errors, const std::function<bool()>& shouldStop) {
  constexpr size_t kMaxBytes = size_t{64} << 10;
  constexpr int kPollMs = 50;
  while (!shouldStop || !shouldStop()) {
    pollfd watched = {pipe, POLLIN, 0};
    if (poll(&watched, 1, kPollMs) <= 0) {
      continue;
    }
    std::array<char, 4096> chunk = {};
    const ssize_t count = read(pipe, chunk.data(), chunk.size());
    if (count == 0) {
      return true;
    }
    if (count > 0 && errors.size() < kMaxBytes) {
      errors.append(chunk.data(), static_cast<size_t>(count));
    }
  }
  return false;
}

}  // namespace

std::function<bool()>& threadShouldStop() {
  thread_local std::function<bool()> shouldStop;
  return shouldStop;
}

ProcessResult runProcess(const std::vector<std::string>& command, std::string_view input,
                         const std::function<bool()>& shouldStop) {
  if (!shouldStop && threadShouldStop()) {
    return runProcess(command, input, threadShouldStop());
  }
  const FileDescriptor inputFile(memfd_create("input", MFD_CLOEXEC));
  const FileDescriptor outputFile(memfd_create("output", MFD_CLOEXEC));
  std::array<int, 2> pipeEnds = {-1, -1};
  if (!inputFile.valid() || !outputFile.valid() || !writeAll(inputFile.get(), input) ||
      pipe2(pipeEnds.data(), O_CLOEXEC) != 0) {
    cannotStart(command[0]);
  }
  const FileDescriptor errorsIn(pipeEnds[0]);
  FileDescriptor errorsOut(pipeEnds[1]);
  lseek(inputFile.get(), 0, SEEK_SET);

  // A child that we may stop leads a process group. Any other stays in ours, so that Ctrl-C reaches it.
  const pid_t child = spawn(command, {inputFile.get(), outputFile.get(), errorsOut.get()}, shouldStop != nullptr);
  errorsOut.close();

  ProcessResult result;
  const bool finished = collectErrors(errorsIn.get(), result.errors, shouldStop);
  if (!finished) {
    kill(-child, SIGKILL);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!finished) {
    result.end = ProcessResult::End::Stopped;
    return result;
  }
  result.end = WIFSIGNALED(status) ? ProcessResult::End::Signalled : ProcessResult::End::Exited;
  result.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  lseek(outputFile.get(), 0, SEEK_SET);
  result.output = readAll(outputFile.get()).value_or("");
  return result;
}

double nowMs() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) * 1e-6;
}

}  // namespace tk
