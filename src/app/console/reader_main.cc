#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "app/console/lake_routes.h"
#include "app/console/reader_process.h"
#include "base/memory_budget.h"
#include "base/text.h"

namespace podium::console {
namespace {

/// The server's sockets and locks must not live on in a reader.
void CloseInheritedFiles() {
  std::vector<int> inherited;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    inherited.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : inherited) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
}

Result<http::Response> Answer(std::string_view bytes) {
  const Question question = PODIUM_TRY(Question::Decode(bytes));
  const auto session = PODIUM_TRY(operations::Session::Open(question.where));
  // The server enforces the memory limit, since DuckDB counts only some of what it allocates.
  // DuckDB's own is a backstop.
  SetMemoryLimit(std::nullopt);
  PODIUM_TRY(session->engine().Execute(
      Format("SET threads = 1; SET temp_directory = ''; SET memory_limit = '{}B'",
             question.limits.memory_bytes * 4)));
  PODIUM_TRY(session->MakeContext(question.now));
  // A route that cannot do without the project asks again, and so gets the error.
  std::ignore = session->LoadProject();
  return LakeRoutes().at(question.route).answer(*session, question);
}

}  // namespace

int ReaderMain() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  CloseInheritedFiles();
  // If the machine runs out of memory, the kernel should end this process and not the server.
  std::ofstream("/proc/self/oom_score_adj") << 1000;

  const std::string question(std::istreambuf_iterator<char>(std::cin), {});
  Result<http::Response> answer = Answer(question);
  // A vacuum that could not see this reader may have removed the version that it began with.
  if (!answer && answer.error().code == Code::kNotFound) answer = Answer(question);
  const std::string bytes = EncodeAnswer(answer ? *answer : Refusal(answer.error()));
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  return std::fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace podium::console
