#include "app/console/reader_process.h"

#include "base/text.h"
#include "io/http/metrics.h"
#include "io/process/child.h"

namespace podium::console {
namespace {

using http::Response;

Response OverLimit(std::string_view code, const std::string& limit) {
  return Response::Error(
      400, code,
      Format("stopped at the console's limit of {}; ask for less, or use `podium sql`", limit));
}

}  // namespace

Response AskReader(const Question& question, const std::stop_token& stop) {
  const Limits& limits = question.limits;
  const Micros deadline = http::SteadyClock() + limits.time;
  process::Child child("the process that reads the lake");
  const Result<void> asked =
      child.Start(kReaderArgument).and_then([&] { return child.Send(question.Encode()); });
  if (!asked) return Refusal(asked.error());
  child.EndInput();
  std::string output;
  while (child.Read(output)) {
    if (stop.stop_requested()) return Response::Error(503, "stopping", "the server is stopping");
    if (http::SteadyClock() > deadline) {
      return OverLimit("time_limit", Counted(limits.time / kSecond, "second"));
    }
    if (child.MemoryBytes() > limits.memory_bytes) {
      return OverLimit("memory_limit", HumanBytes(limits.memory_bytes) + " of memory");
    }
    if (output.size() > kMostAnswerBytes) {
      return OverLimit("size_limit", HumanBytes(kMostAnswerBytes) + " in an answer");
    }
  }
  if (!child.Succeeded()) output.clear();
  Result<Response> answer = DecodeAnswer(output);
  return answer ? *std::move(answer) : Refusal(answer.error());
}

}  // namespace podium::console
