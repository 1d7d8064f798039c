#include "serving/api/feature_server.h"

#include "base/memory_budget.h"
#include "operations/run/validate.h"
#include "serving/api/api.h"
#include "serving/sync/shared_store.h"

namespace podium::serving {
namespace {

/// How often it looks after the store, and how long it leaves a failure alone.
constexpr std::chrono::milliseconds kUpkeepInterval(500);
constexpr std::chrono::milliseconds kRetryInterval(2000);

/// How long a sync waits for a ranking's new candidates. Past it, the earlier ones are served for a
/// little longer.
constexpr std::chrono::seconds kCandidatesPatience(2);

}  // namespace

Result<std::unique_ptr<FeatureServer>> FeatureServer::Open(Options options) {
  std::unique_ptr<sql::Engine> engine = PODIUM_TRY(sql::OpenSandbox());
  project::Project project = PODIUM_TRY(project::LoadProject(options.where.folder, *engine));
  SetMemoryLimit(project.settings.memory_limit_bytes);
  auto store = PODIUM_TRY(OpenStore(project.settings.online, options.where.environment));
  return std::make_unique<FeatureServer>(std::move(options), std::move(project), std::move(store),
                                         std::move(engine));
}

FeatureServer::FeatureServer(Options options, project::Project project,
                             std::unique_ptr<Store> store, std::unique_ptr<sql::Engine> engine)
    : options_(std::move(options)),
      project_(std::move(project)),
      store_(std::move(store)),
      sandbox_{std::move(engine)},
      publisher_(*store_, sandbox_, options_.clock,
                 options_.read_only ? Publisher::Role::kReplica : Publisher::Role::kServer),
      upkeep_(std::bind_front(&FeatureServer::MaintainUntil, this)) {}

void FeatureServer::AddRoutes(http::Routes& routes, ImpressionLog* impressions) {
  const Api api{[this] { return directory(); }, options_.clock, queues_, impressions};
  for (const auto add : {AddRankRoute, AddFeatureRoute, AddFeastRoute}) add(routes, api);
}

std::shared_ptr<const Directory> FeatureServer::directory() {
  const std::scoped_lock lock(directory_mutex_);
  return directory_;
}

Result<void> FeatureServer::Sync(std::optional<std::set<lake::TableName>> unpublished,
                                 operations::Session* current) {
  const std::scoped_lock lock(sync_mutex_);
  if (unpublished) unpublished_ = *std::move(unpublished);
  const uint64_t stamp = options_.project_stamp();
  std::unique_ptr<operations::Session> own;
  // The project of `current` may be older than the stamp.
  if (current == nullptr || stamp != project_stamp_) {
    own = PODIUM_TRY(operations::Session::Open(options_.where));
  }
  operations::Session* const session = own != nullptr ? own.get() : current;
  PODIUM_TRY(operations::CheckSamePlaces(project_.settings, session->project().settings));
  // While an edit of the project is broken, the last good one is served.
  if (stamp != project_stamp_ && session->LoadProject() &&
      session->Validate(options_.clock.Now())) {
    project_ = session->project();
    project_stamp_ = stamp;
    publisher_.ForgetPlans();
  }
  Result<void> synced = publisher_.Sync(*session, project_, unpublished_,
                                        std::bind_front(&FeatureServer::Serve, this));
  is_healthy_ = synced.has_value();
  has_tried_sync_ = true;
  if (!synced || !is_shared_) return synced;
  return SyncEnvironmentsAfterErasure(*session, *store_, options_.clock.frozen);
}

void FeatureServer::Serve(std::shared_ptr<const Directory> next) {
  if (next != nullptr) {
    next->RefreshRankers(options_.clock.Now(), queues_);
    for (const auto& [name, entry] : next->rankings) {
      if (entry.ranker) (*entry.ranker)->AwaitRefresh(kCandidatesPatience);
    }
  }
  const std::scoped_lock lock(directory_mutex_);
  directory_.swap(next);
}

Result<void> FeatureServer::FollowSharedStore() {
  if (const uint64_t stamp = options_.project_stamp();
      std::exchange(project_stamp_, stamp) != stamp) {
    const std::unique_ptr<sql::Engine> engine = PODIUM_TRY(sql::OpenSandbox());
    project_ = PODIUM_TRY(project::LoadProject(options_.where.folder, *engine));
  }
  Result<void> received;
  for (const project::RankingSpec& spec : project_.rankings) {
    if (!spec.learn) continue;
    if (Result<void> one = models_.Receive(*store_, spec.name); !one) received = std::move(one);
  }
  const std::shared_ptr<const Directory> earlier = directory();
  const auto next = std::make_shared<const Directory>(PODIUM_TRY(
      ReadDirectory(project_, earlier ? *earlier : Directory(), models_, *store_, sandbox_)));
  if (!next->published.shapes.empty() || next->groups.empty()) Serve(next);
  // Even without requests, each group must see each sync, to know if the store goes back past it.
  for (const auto& [name, group] : next->groups) {
    if (group) PODIUM_TRY((*group)->Read({}, 0));
  }
  return received;
}

Result<void> FeatureServer::Maintain() {
  if (const std::shared_ptr<const Directory> served = directory()) {
    for (const auto& [name, group] : served->groups) {
      if (group) (*group)->TrimCache();
    }
  }
  if (options_.read_only) return is_shared_ ? FollowSharedStore() : Sync();
  if (!is_shared_ || !has_tried_sync_) return {};
  // While the store is out of reach, a sync would read the lake for nothing.
  PODIUM_TRY(store_->GetOne(kOwnerSpace, kOnlyKey));
  if (const std::scoped_lock lock(sync_mutex_); publisher_.IsIntact()) {
    // This tries again for the candidates that could not be chosen.
    directory()->RefreshRankers(options_.clock.Now(), queues_);
    return {};
  }
  return Sync();
}

void FeatureServer::MaintainUntil(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    const Result<void> done = Maintain();
    if (!done && is_healthy_) options_.warn(done.error());
    if (is_shared_ || options_.read_only) is_healthy_ = done.has_value();
    const bool is_cheap =
        is_shared_ && (done || options_.read_only || done.error().code == Code::kIo);
    stopped.wait_for(lock, stop, is_cheap ? kUpkeepInterval : kRetryInterval, [] { return false; });
  }
}

void FeatureServer::AppendMetrics(std::string& out) {
  const auto append = [&](std::string_view name, int64_t value, std::string_view help) {
    http::AppendMetric(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
    http::AppendSample(out, name, {}, static_cast<double>(value));
  };
  const WriterCounts& counts = publisher_.writer().counts();
  append("podium_online_store_up", is_healthy_ ? 1 : 0,
         "Whether the online store answers and is in step.");
  append("podium_online_records_synced_total", counts.records_synced,
         "Records that syncs have written to the online store or removed.");
  append("podium_hot_events_total", counts.events_applied, "Events that the hot path has applied.");
  append("podium_hot_events_deferred_total", counts.events_deferred,
         "Events that the hot path left to the lake, for lack of room.");
  append("podium_hot_events_held", counts.events_held,
         "Served events that gold does not have yet.");
  append("podium_hot_keys_held", counts.keys_held,
         "Silver's keys that the hot path remembers, to know duplicates by.");
  http::AppendMetric(out, "podium_hot_delay_seconds", "histogram",
                     "From durable to served, by batch of events.");
  counts.delay.AppendSamples(out, "podium_hot_delay_seconds", {});
}

}  // namespace podium::serving
