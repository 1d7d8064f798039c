#include "app/console/site.h"

#include <algorithm>
#include <filesystem>

#include "app/console/lake_routes.h"
#include "app/console/page.h"
#include "app/console/schemas.h"
#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::console {
namespace {

/// Lower limits are for users' SQL alone, but higher ones also serve a lake whose pages need them.
Limits PageLimits(const Limits& sql) {
  const Limits usual;
  return {.time = std::max(sql.time, 2 * usual.time),
          .memory_bytes = std::max(sql.memory_bytes, usual.memory_bytes)};
}

std::string FolderName(const std::string& folder) {
  std::error_code ignored;
  return std::filesystem::canonical(folder, ignored).filename();
}

}  // namespace

void Site::AddRoutes(http::Routes& routes) {
  AddPage(routes);
  routes.AddSlow({.method = "GET",
                  .path = "/v1/status",
                  .summary = "Each table's health, rate and lag",
                  .description = "From the server's memory, so it is cheap to ask every second. "
                                 "`changes` grows with each run that did something.",
                  .response_schema = StatusSchema()},
                 [this](const http::Request&) {
                   return http::Response{.body = Status().text(),
                                         .headers = {{"Cache-Control", "no-store"}}};
                 });
  for (size_t i = 0; i < LakeRoutes().size(); ++i) {
    routes.AddDeferring(LakeRoutes()[i].route,
                        [this, i](const http::Request& request, http::Reply reply) {
                          Ask(i, request, std::move(reply));
                        });
  }
}

void Site::Stop() {
  for (Lane* lane : {&metadata_lane_, &rows_lane_, &sql_lane_}) lane->Stop();
}

Json Site::Status() const {
  const Micros now = WallClock();
  const Limits& limits = options_.sql_limits;
  const std::string& environment = options_.where.environment;
  std::vector<Json::Member> members = {
      {"project", FolderName(options_.where.folder) +
                      (environment.empty() ? "" : Format(" ({})", environment))},
      {"demo", options_.is_demo},
      {"read_only", options_.is_read_only},
      {"now", FormatInstant(now)},
      {"started_at", FormatInstant(started_at_)},
      {"interval_seconds", http::InSeconds(options_.interval)},
      {"sql_limits", Json::Object({{"seconds", limits.time / kSecond},
                                   {"memory_bytes", limits.memory_bytes},
                                   {"rows", limits.rows}})},
      {"events_per_second", Json::List(arrivals_.History(now), std::identity())}};
  activity_.AppendMembers(members, now);
  return Json::Object(members);
}

void Site::Ask(size_t route, const http::Request& request, http::Reply reply) {
  const Reads reads = LakeRoutes()[route].reads;
  const auto parameter = [&](size_t i) {
    return i < request.parameters.size() ? request.parameters[i].second : "";
  };
  Question question{
      .route = route,
      .where = options_.where,
      .now = options_.now.value_or(WallClock()),
      .limits = reads == Reads::kUsersSql ? options_.sql_limits : PageLimits(options_.sql_limits),
      .subject = parameter(0),
      .detail = parameter(1),
      .body = request.body};
  if (!IsPlainText(question.subject) || !IsPlainText(question.detail) ||
      !IsPlainText(question.body)) {
    reply(http::Response::Error(400, "bad_request", "the path and the body must be UTF-8 text"));
    return;
  }
  Lane& lane = reads == Reads::kMetadata ? metadata_lane_
               : reads == Reads::kRows   ? rows_lane_
                                         : sql_lane_;
  lane.Ask(std::move(question), std::move(reply));
}

}  // namespace podium::console
