#include "app/server/service.h"

#include <algorithm>
#include <thread>

#include "app/console/demo.h"
#include "app/console/page.h"
#include "app/console/site.h"
#include "app/server/cycles.h"
#include "app/server/stamps.h"
#include "app/server/token.h"
#include "base/text.h"
#include "io/http/server.h"
#include "io/storage/local_store.h"
#include "io/storage/open_store.h"
#include "operations/run/session.h"
#include "serving/api/feature_server.h"
#include "serving/impressions/impression.h"
#include "tables/catalog/backends.h"
#include "tables/catalog/rest_server/served_lake.h"
#include "tables/lake/stores/open_catalog.h"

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

void WarnOfUnreadImpressions(const project::Project& project, const Options& options,
                             const Console& console) {
  if (serving::FindImpressions(project) == nullptr) return;
  const project::Settings& settings = project.settings;
  if (!options.where.environment.empty()) {
    console.warn("no impressions are logged under --env, since bronze is production's");
  } else if (options.read_only && settings.online.empty() &&
             !settings.lake.starts_with(settings.folder + "/")) {
    console.warn(
        "this replica's impressions reach bronze only if the lake's writer runs in this project "
        "folder; otherwise set `online`");
  }
}

/// The lake's catalog, for other engines. Nothing if it is a REST catalog itself, which they can
/// ask directly, or if a server that only reads finds no lake yet. An environment's is read-only.
Result<std::optional<catalog::ServedLake>> OpenServedLake(const operations::Session& session,
                                                          const Options& options) {
  using catalog::Access;
  const lake::Address address = session.LakeAddress();
  if (!catalog::IsSql(address.catalog)) return std::nullopt;
  if (!options.read_only) {
    PODIUM_TRY(storage::LocalStore(address.local_folder).CreateFolders(address.local_folder));
  }
  auto opened =
      lake::OpenSqlCatalog(address, options.read_only ? Access::kReadOnly : Access::kReadWrite);
  if (!opened && opened.error().code == Code::kNotFound) return std::nullopt;
  return catalog::ServedLake{.catalog = PODIUM_TRY(std::move(opened)),
                             .store = storage::OpenStore(address.root),
                             .allow_writes = session.project().settings.allow_writes,
                             .read_only = options.read_only || !address.environment.empty()};
}

class RunningService : public Service {
 public:
  explicit RunningService(Options options) : options_(std::move(options)) {}

  ~RunningService() override {
    if (!is_listening_) return;
    demo_ = {};
    site_->Stop();
    listener_->Stop();
    features_->Stop();
  }

  [[nodiscard]] std::string Url() const override { return listener_->Url(); }
  [[nodiscard]] std::string ConsoleLink() const override {
    return token_.empty() ? Url() : console::SignInLink(Url(), token_);
  }

  Result<void> Run(const Console& console) {
    const uint64_t stamp = ProjectStamp(options_.where.folder);
    const auto session = PODIUM_TRY(operations::Session::OpenProject(options_.where));
    const project::Project& project = session->project();
    PODIUM_TRY(session->Validate(clock_.Now()));
    const bool is_open =
        options_.is_open || (options_.demo == Demo::kInScratch && http::IsLoopback(options_.host));
    if (!is_open) token_ = PODIUM_TRY(TokenOf(project.settings.folder));
    listener_ = PODIUM_TRY(http::Server::Listen({options_.host, options_.port, token_}));
    if (!is_open && Collects()) WarnOfKeys(project, console);
    features_ = PODIUM_TRY(
        serving::FeatureServer::Open({options_.where, clock_, options_.read_only, console.complain,
                                      std::bind_front(ProjectStamp, options_.where.folder)}));
    WarnOfUnreadImpressions(project, options_, console);
    if (options_.where.environment.empty()) {
      impressions_ = PODIUM_TRY(serving::ImpressionLog::Open(project.settings, options_.read_only,
                                                             clock_, console.complain));
    }
    auto served_lake = PODIUM_TRY(OpenServedLake(*session, options_));
    std::string demo_key;
    if (options_.demo != Demo::kNone) {
      if (!Collects()) return Fail(Code::kUsage, "--demo needs the collector", "leave out --env");
      demo_key = PODIUM_TRY(console::DemoKey(project, options_.demo == Demo::kInScratch));
    }
    site_.emplace(console::SiteOptions{.where = options_.where,
                                       .interval = options_.interval,
                                       .now = options_.now,
                                       .sql_limits = options_.sql_limits,
                                       .is_demo = options_.demo != Demo::kNone,
                                       .is_read_only = options_.read_only});
    site_->activity().NoteProject(project);
    if (!options_.read_only) {
      lake::ServerLock lock = PODIUM_TRY(lake::ServerLock::Claim(session->LakeFolder()));
      intake_.emplace(options_.now, std::bind_front(&RunningService::Accept, this),
                      impressions_.get());
      if (Collects()) PODIUM_TRY(intake_->Configure(project));
      cycles_.emplace(options_, project, stamp, std::move(lock), *intake_, status_,
                      site_->activity(), *features_, console);
    }

    const http::Routes routes = MakeRoutes(std::move(served_lake));
    listener_->Start(routes);
    is_listening_ = true;
    if (options_.demo != Demo::kNone) {
      demo_ = std::jthread([=, now = options_.now](const std::stop_token& stop) {
        console::SendDemoTraffic(routes, demo_key, now, console.warn, stop);
      });
    }
    if (cycles_) cycle_thread_ = std::jthread(std::bind_front(&Cycles::Run, &*cycles_));
    return {};
  }

 private:
  [[nodiscard]] bool Collects() const {
    return !options_.read_only && options_.where.environment.empty();
  }

  void Accept(const project::TableName& table, std::span<const streams::Record> records) {
    const Micros now = clock_.Now();
    std::vector<serving::Arrival> arrivals;
    arrivals.reserve(records.size());
    for (const streams::Record& record : records) {
      if (!record.problem.empty() || !IsUtf8(record.data)) continue;
      arrivals.push_back({std::string(record.stream), record.offset, record.cursor,
                          std::string(record.data), record.received_at.value_or(now)});
    }
    features_->Accept(table, std::move(arrivals));
    site_->arrivals().Note(table, std::ssize(records), WallClock());
  }

  [[nodiscard]] Response Readiness() const {
    if (features_->directory() != nullptr && (!cycles_ || cycles_->has_cycled()))
      return {.body = R"({"status":"ready"})"};
    return Response::Error(503, "warming", "the server is still loading the lake");
  }

  [[nodiscard]] Response Metrics() const {
    std::string text;
    listener_->AppendMetrics(text);
    features_->AppendMetrics(text);
    if (impressions_ != nullptr) impressions_->AppendMetrics(text);
    if (cycles_) {
      intake_->AppendMetrics(text);
      status_.AppendMetrics(text, clock_.Now());
      cycles_->trainer().AppendMetrics(text, clock_.Now());
    }
    return {.body = std::move(text), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }

  http::Routes MakeRoutes(std::optional<catalog::ServedLake> served_lake) {
    http::Routes routes;
    features_->AddRoutes(routes, impressions_.get());
    if (Collects()) intake_->AddRoutes(routes);
    if (served_lake) catalog::AddRestRoutes(routes, *std::move(served_lake));
    site_->AddRoutes(routes);
    routes.Add({"GET", "/healthz", http::Access::kProbe, "Whether the server is up"},
               [](const Request&) { return Response{.body = R"({"status":"ok"})"}; });
    routes.Add(
        {"GET", "/readyz", http::Access::kProbe, "Whether it has loaded the lake's features"},
        [this](const Request&) { return Readiness(); });
    routes.AddSlow({.method = "GET", .path = "/metrics", .summary = "Metrics for Prometheus"},
                   [this](const Request&) { return Metrics(); });
    routes.Add({.method = "GET", .path = "/openapi.json", .summary = "This description"},
               [this](const Request&) { return Response{.body = open_api_}; });
    open_api_ = routes.OpenApi("Podium", options_.version);
    return routes;
  }

  // They end in the opposite order: the logs, which hold replies, before the server.
  Options options_;
  serving::Clock clock_{options_.now};
  std::string token_;  ///< Empty if it is open.
  std::string open_api_;
  bool is_listening_ = false;
  LakeStatus status_;
  std::unique_ptr<serving::ImpressionLog> impressions_;  ///< Null in an environment.
  std::unique_ptr<serving::FeatureServer> features_;
  std::unique_ptr<http::Server> listener_;
  std::optional<console::Site> site_;
  std::optional<Intake> intake_;
  std::optional<Cycles> cycles_;  ///< Unless it only reads.
  std::jthread cycle_thread_;
  std::jthread demo_;
};

}  // namespace

Result<std::unique_ptr<Service>> Service::Start(const Options& options, const Console& console) {
  auto service = std::make_unique<RunningService>(options);
  PODIUM_TRY(service->Run(console));
  return service;
}

}  // namespace podium::server
