#include "pipeline/alerts.h"

#include <curl/curl.h>
#include <unistd.h>

#include <memory>

#include "base/json.h"
#include "base/text.h"

namespace podium::pipeline {
namespace {

constexpr int kAttempts = 3;
constexpr long kSecondsPerAttempt = 5;

struct Failure {
  const TableReport& table;
  std::string kind;
  std::string check;
  std::string message;
};

std::vector<Failure> FailuresIn(const RunReport& report) {
  std::vector<Failure> failures;
  for (const TableReport& table : report.tables) {
    const size_t before = failures.size();
    for (const stage::CheckResult& check : table.outcome.checks) {
      if (check.status != stage::CheckResult::Status::kFailed) continue;
      failures.push_back(
          {table, "check", check.name, Format("check `{}` failed: {}", check.name, check.detail)});
    }
    if (table.error && failures.size() == before)
      failures.push_back({table, "error", "", table.error->message});
    for (const Error& problem : table.outcome.problems)
      failures.push_back({table, "file", "", problem.message});
    if (!table.staleness.empty())
      failures.push_back({table, "freshness", "freshness", table.staleness});
  }
  return failures;
}

/// Chat tools show `text`, and read `<…>` in it as links and mentions.
std::string ChatText(const std::vector<Failure>& failures) {
  std::string text = "Podium found problems:";
  for (const Failure& failure : failures)
    text += Format("\n{}: {}", failure.table.name.ToString(), failure.message);
  return ReplaceAll(ReplaceAll(ReplaceAll(Abbreviate(text, 3000), "&", "&amp;"), "<", "&lt;"), ">",
                    "&gt;");
}

/// Gives the reply's status.
Result<long> Post(const std::string& url, const std::string& body) {
  const std::unique_ptr<CURL, void (*)(CURL*)> request(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_easy_setopt(request.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(request.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(request.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(request.get(), CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(request.get(), CURLOPT_TIMEOUT, kSecondsPerAttempt);
  curl_easy_setopt(request.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(
      request.get(), CURLOPT_WRITEFUNCTION,
      +[](char*, size_t size, size_t count, void*) { return size * count; });
  if (const CURLcode code = curl_easy_perform(request.get()); code != CURLE_OK) {
    return Fail(Code::kIo, Format("`on_failure`: {}", curl_easy_strerror(code)));
  }
  long status = 0;
  curl_easy_getinfo(request.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

}  // namespace

Result<void> SendAlert(const project::Project& project, const RunReport& report) {
  const std::vector<Failure> failures = FailuresIn(report);
  if (project.settings.on_failure.empty() || failures.empty()) return {};
  const Json alert =
      Json::Object({{"text", ChatText(failures)},
                    {"project", project.settings.folder},
                    {"run_id", report.id},
                    {"now", FormatInstant(report.now)},
                    {"failures", Json::List(failures, [&](const Failure& failure) {
                       const std::string& owner =
                           project.SettingsOf(*project.FindNode(failure.table.name)).owner;
                       return Json::Object({{"table", failure.table.name.ToString()},
                                            {"owner", Json::TextOrNull(owner)},
                                            {"kind", failure.kind},
                                            {"check", Json::TextOrNull(failure.check)},
                                            {"message", failure.message}});
                     })}});

  for (int attempt = 1;; ++attempt) {
    const Result<long> status = Post(project.settings.on_failure, alert.text());
    const bool may_pass_later = !status || *status == 429 || *status >= 500;
    if (may_pass_later && attempt < kAttempts) {
      usleep(200'000 * attempt);
      continue;
    }
    if (PODIUM_TRY(status) / 100 == 2) return {};
    return Fail(Code::kIo, Format("`on_failure` answered with status {}", *status));
  }
}

}  // namespace podium::pipeline
