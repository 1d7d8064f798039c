#include "serving/impressions/impression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "project/ranking_sql.h"

namespace podium::serving {
namespace {

/// No further item is added to a record of this size.
constexpr size_t kLongRecordBytes = 256 << 10;

/// `append` adds one of `parts`.
void AppendEnclosed(std::string& out, std::string_view brackets, auto&& parts, const auto& append) {
  out += brackets.front();
  for (bool is_first = true; const auto& part : parts) {
    if (!std::exchange(is_first, false)) out += ',';
    append(part);
  }
  out += brackets.back();
}

/// Equal shares give equal text, however the project spells and orders the weights.
void AppendExperiment(std::string& out, const project::ExperimentSpec* experiment,
                      std::string_view ranking) {
  if (experiment == nullptr) {
    out += R"(,"experiment":null,"variant":null,"shares":null)";
    return;
  }
  std::map<std::string_view, double> shares;
  for (const project::ExperimentSpec::Variant& variant : experiment->variants) {
    if (variant.weight <= 0) continue;
    shares[variant.ranking] = std::round(ShareOf(*experiment, variant) * 1e9) / 1e9;
  }
  AppendJsonString(out += R"(,"experiment":)", experiment->name);
  AppendJsonString(out += R"(,"variant":)", ranking);
  AppendEnclosed(out += R"(,"shares":)", "{}", shares, [&](const auto& share) {
    AppendJsonString(out, share.first);
    AppendJsonNumber(out += ':', share.second);
  });
}

void AppendRequest(std::string& out, const Impression& impression) {
  const auto append_id = [&](std::string_view id) { AppendJsonString(out, id); };
  const RankRequest& request = impression.request;
  (out += R"(,"context":)") += impression.context.empty() ? "null" : impression.context;
  AppendEnclosed(out += R"(,"seed":)", "[]", request.seed | std::views::take(kMostLoggedItems),
                 append_id);
  AppendEnclosed(out += R"(,"with":)", "{}",
                 std::views::zip(impression.ranker.spec().with, request.visitor.with),
                 [&](const auto& joined) {
                   AppendJsonString(out, std::get<0>(joined).name);
                   AppendJsonTextOrNull(out += ':', std::get<1>(joined).value_or(""));
                 });
}

void AppendInputNames(std::string& out, const Ranker& ranker) {
  AppendEnclosed(out += R"(,"input_names":)", "[]", ranker.tree_inputs(),
                 [&](const learning::Input& input) { AppendJsonString(out, input.name); });
  AppendEnclosed(out += R"(,"input_versions":)", "{}",
                 ranker.spec().inputs | std::views::filter(std::not_fn(project::IsCross)),
                 [&](const project::NamedSql& input) {
                   AppendJsonString(out, input.name);
                   AppendJsonString(out += ':', VersionOfInput(input));
                 });
}

void AppendItems(std::string& out, std::span<const Ranking::Entry> entries) {
  out += R"(,"count":)" + std::to_string(entries.size()) + R"(,"items":[)";
  for (size_t i = 0; i < std::min(entries.size(), kMostLoggedItems); ++i) {
    if (out.size() > kLongRecordBytes) break;
    const Ranking::Entry& entry = entries[i];
    AppendJsonString(out += i == 0 ? R"({"id":)" : R"(,{"id":)", entry.id);
    (out += R"(,"position":)") += std::to_string(i + 1);
    AppendJsonNumber(out += R"(,"score":)", entry.score.value_or(NAN));
    AppendJsonString(out += R"(,"reason":)", entry.reason);
    if (!entry.because.empty()) AppendJsonString(out += R"(,"because":)", entry.because);
    AppendEnclosed(out += R"(,"inputs":)", "[]", entry.inputs,
                   [&](double value) { AppendJsonNumber(out, value); });
    out += '}';
  }
  out += ']';
}

}  // namespace

const project::BronzeSpec* FindImpressions(const project::Project& project) {
  const auto found = std::ranges::find(project.bronze, true, &project::BronzeSpec::is_impressions);
  return found != project.bronze.end() ? &*found : nullptr;
}

std::string Impression::ToJson() const {
  std::string out;
  out.reserve(8 << 10);
  AppendJsonString(out += R"({"request_id":)", request_id);
  AppendJsonString(out += R"(,"time":)", FormatInstant(time));
  AppendJsonTextOrNull(out += R"(,"user_id":)", requester.user);
  AppendJsonTextOrNull(out += R"(,"anonymous_id":)", requester.device);
  AppendJsonTextOrNull(out += R"(,"person_id":)", requester.person);
  AppendJsonString(out += R"(,"ranking":)", ranker.spec().name);
  AppendExperiment(out, experiment, ranker.spec().name);
  AppendJsonTextOrNull(out += R"(,"model_version":)", ranker.model_version());
  out += ranking.outage ? R"(,"degraded":true)" : R"(,"degraded":false)";
  AppendRequest(out, *this);
  AppendInputNames(out, ranker);
  AppendItems(out, ranking.entries);
  out += '}';
  return out;
}

double ShareOf(const project::ExperimentSpec& experiment,
               const project::ExperimentSpec::Variant& variant) {
  double total = 0;
  for (const project::ExperimentSpec::Variant& each : experiment.variants) total += each.weight;
  return variant.weight / total;
}

std::string VersionOfInput(const project::NamedSql& input) {
  return HashHex(Trim(input.sql.text)).substr(0, 8);
}

void AppendJsonNumber(std::string& out, double number) {
  if (!std::isfinite(number)) {
    out += "null";
    return;
  }
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void AppendJsonTextOrNull(std::string& out, std::string_view text) {
  if (!text.empty()) return AppendJsonString(out, text);
  out += "null";
}

}  // namespace podium::serving
