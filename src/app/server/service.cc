#include "app/server/service.h"

#include <algorithm>
#include <thread>

#include "app/console/demo.h"
#include "app/console/page.h"
#include "app/console/site.h"
#include "app/server/cycles.h"
#include "app/server/lake_catalog.h"
#include "app/server/stamps.h"
#include "app/server/token.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/http/server.h"
#include "operations/run/validate.h"
#include "serving/api/tier.h"

namespace podium::server {
namespace {

using http::Request;
using http::Response;

void WarnOfKeys(const project::Project& project, const Console& console) {
  for (const project::BronzeSpec& source : project.bronze) {
    if (source.http &&
        std::ranges::contains(source.http->write_keys, streams::Collector::kDevelopmentKey)) {
      console.warn(Format("{}: the write key `dev` works only beside the token, or under --open",
                          source.table.name.ToString()));
    }
  }
}

}  // namespace

struct Service::State {
  explicit State(Options given) : options(std::move(given)) {}

  Result<void> Prepare(const Console& console);
  [[nodiscard]] http::Routes MakeRoutes();
  void AddOwnRoutes(http::Routes& routes);
  [[nodiscard]] Response Metrics() const;
  [[nodiscard]] bool IsReady() const;
  void Accept(const project::TableName& table, std::span<const streams::Record> records);

  [[nodiscard]] bool Collects() const {
    return !options.read_only && options.where.environment.empty();
  }

  // They end in the opposite order: the logs, which hold replies, before the server.
  Options options;
  std::string token;  ///< Empty if it is open.
  std::string open_api;
  LakeStatus status;
  std::unique_ptr<serving::Tier> tier;
  std::optional<catalog::ServedLake> served_lake;  ///< Until the routes take it.
  std::unique_ptr<http::Server> listener;
  std::optional<console::Site> site;
  std::optional<Intake> intake;
  std::optional<Cycles> cycles;  ///< Unless it only reads.
  std::jthread thread;
  std::string demo_key;
  std::jthread demo;
};

Result<void> Service::State::Prepare(const Console& console) {
  const uint64_t stamp = ProjectStamp(options.where.folder);
  const auto session = PODIUM_TRY(operations::Session::OpenProject(options.where));
  const project::Project& project = session->project();
  PODIUM_TRY(
      operations::Validate(PODIUM_TRY(session->MakeContext(options.now.value_or(WallClock())))));
  const bool is_open =
      options.is_open || (options.demo == Demo::kInScratch && http::IsLoopback(options.host));
  if (!is_open) token = PODIUM_TRY(TokenOf(project.settings.folder));
  listener = PODIUM_TRY(http::Server::Listen({options.host, options.port, token}));
  if (!is_open && Collects()) WarnOfKeys(project, console);
  tier = PODIUM_TRY(
      serving::Tier::Open(options.where, {options.now, options.read_only, console.complain,
                                          std::bind_front(ProjectStamp, options.where.folder)}));
  served_lake = PODIUM_TRY(OpenServedLake(*session, options));
  if (options.demo != Demo::kNone) {
    if (!Collects()) return Fail(Code::kUsage, "--demo needs the collector", "leave out --env");
    demo_key = PODIUM_TRY(console::DemoKey(project, options.demo == Demo::kInScratch));
  }
  site.emplace(console::SiteOptions{.where = options.where,
                                    .interval = options.interval,
                                    .now = options.now,
                                    .sql_limits = options.sql_limits,
                                    .is_demo = options.demo != Demo::kNone,
                                    .is_read_only = options.read_only});
  site->activity().NoteProject(project);
  if (options.read_only) return {};

  lake::ServerLock lock = PODIUM_TRY(lake::ServerLock::Claim(session->LakeFolder()));
  intake.emplace(options.now, std::bind_front(&State::Accept, this));
  if (Collects()) PODIUM_TRY(intake->Configure(project));
  cycles.emplace(options, project, stamp, std::move(lock), *intake, status, site->activity(),
                 console, std::bind_front(&serving::Tier::Sync, tier.get()));
  return {};
}

void Service::State::Accept(const project::TableName& table,
                            std::span<const streams::Record> records) {
  const Micros now = options.now.value_or(WallClock());
  std::vector<serving::Arrival> arrivals;
  arrivals.reserve(records.size());
  for (const streams::Record& record : records) {
    if (!record.problem.empty() || !IsUtf8(record.data)) continue;
    arrivals.push_back({std::string(record.stream), record.offset, record.cursor,
                        std::string(record.data), record.received_at.value_or(now)});
  }
  tier->Accept(table, std::move(arrivals));
  site->arrivals().Note(table, std::ssize(records), WallClock());
}

bool Service::State::IsReady() const { return tier->IsWarm() && (!cycles || cycles->has_cycled()); }

Response Service::State::Metrics() const {
  std::string text;
  listener->AppendMetrics(text);
  tier->AppendMetrics(text);
  if (cycles) {
    intake->AppendMetrics(text);
    status.AppendMetrics(text, options.now.value_or(WallClock()));
  }
  return {.body = std::move(text), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

void Service::State::AddOwnRoutes(http::Routes& routes) {
  routes.Add({.method = "GET",
              .path = "/healthz",
              .access = http::Access::kProbe,
              .summary = "Whether the server is up"},
             [](const Request&) { return Response{.body = R"({"status":"ok"})"}; });
  routes.Add({.method = "GET",
              .path = "/readyz",
              .access = http::Access::kProbe,
              .summary = "Whether it has loaded the lake's features"},
             [this](const Request&) {
               return IsReady()
                          ? Response{.body = R"({"status":"ready"})"}
                          : Response::Error(503, "warming", "the server is still loading the lake");
             });
  routes.AddSlow({.method = "GET", .path = "/metrics", .summary = "Metrics for Prometheus"},
                 [this](const Request&) { return Metrics(); });
  routes.Add({.method = "GET", .path = "/openapi.json", .summary = "This description"},
             [this](const Request&) { return Response{.body = open_api}; });
}

http::Routes Service::State::MakeRoutes() {
  http::Routes routes;
  tier->AddRoutes(routes);
  if (Collects()) intake->AddRoutes(routes);
  if (served_lake) catalog::AddRestRoutes(routes, *std::move(served_lake));
  site->AddRoutes(routes);
  AddOwnRoutes(routes);
  open_api = routes.OpenApi("Podium", options.version);
  return routes;
}

Service::Service(std::unique_ptr<State> state) : state_(std::move(state)) {}

Result<std::unique_ptr<Service>> Service::Start(const Options& options, const Console& console) {
  auto state = std::make_unique<State>(options);
  PODIUM_TRY(state->Prepare(console));
  const http::Routes routes = state->MakeRoutes();
  state->listener->Start(routes);
  if (options.demo != Demo::kNone) {
    state->demo = std::jthread([=, key = state->demo_key](const std::stop_token& stop) {
      console::SendDemoTraffic(routes, key, options.now, console.warn, stop);
    });
  }
  if (state->cycles) state->thread = std::jthread(std::bind_front(&Cycles::Run, &*state->cycles));
  return std::unique_ptr<Service>(new Service(std::move(state)));
}

Service::~Service() {
  state_->demo = {};
  state_->site->Stop();
  state_->listener->Stop();
  state_->tier->Stop();
}

std::string Service::Url() const { return state_->listener->Url(); }

std::string Service::ConsoleLink() const {
  return state_->token.empty() ? Url() : console::SignInLink(Url(), state_->token);
}

}  // namespace podium::server
