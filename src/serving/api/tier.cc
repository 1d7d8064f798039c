#include "serving/api/tier.h"

#include "operations/run/validate.h"
#include "serving/api/api.h"
#include "serving/api/environments.h"
#include "serving/store/layout.h"
#include "serving/sync/publisher.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::serving {
namespace {

using std::chrono::milliseconds;

/// How often the tier looks after itself, and how long it leaves a failure alone.
constexpr milliseconds kUpkeepInterval(500);
constexpr milliseconds kRetryInterval(2000);

/// How long a sync waits for a ranking's new candidates. Past it, the earlier ones are served for a
/// little longer.
constexpr std::chrono::seconds kCandidatesPatience(2);

Clock ClockOf(std::optional<Micros> frozen) {
  return [frozen] { return frozen ? *frozen : WallClock(); };
}

void AppendMetric(std::string& out, std::string_view name, std::string_view type,
                  std::string_view help, int64_t value) {
  http::AppendMetric(out, name, type, help);
  http::AppendSample(out, name, {}, static_cast<double>(value));
}

}  // namespace

class Tier::State {
 public:
  State(operations::Where where, Options options, project::Project project,
        std::unique_ptr<Store> store, std::unique_ptr<sql::Engine> engine)
      : where_(std::move(where)),
        options_(std::move(options)),
        project_(std::move(project)),
        store_(std::move(store)),
        sandbox_{std::move(engine)},
        writer_(*store_, ClockOf(options_.now)),
        publisher_(*store_, sandbox_, writer_,
                   {ClockOf(options_.now), !options_.read_only, options_.read_only}),
        keeper_([this](const std::stop_token& stop) { Keep(stop); }) {}

  [[nodiscard]] Api MakeApi() {
    return {[this] { return directory(); }, ClockOf(options_.now), lanes_};
  }

  [[nodiscard]] std::shared_ptr<const Directory> directory() {
    const std::scoped_lock lock(directory_mutex_);
    return directory_;
  }

  [[nodiscard]] WriterThread& writer() { return writer_; }
  [[nodiscard]] Lanes& lanes() { return lanes_; }
  [[nodiscard]] bool is_healthy() const { return is_healthy_; }

  /// Without `unpublished`, as at the last call.
  Result<void> Sync(const std::set<lake::TableName>* unpublished) {
    if (ReadsRedisAlone()) return {};
    const std::scoped_lock lock(sync_mutex_);
    if (unpublished != nullptr) unpublished_ = *unpublished;
    const uint64_t stamp = options_.project_stamp();
    const auto session = PODIUM_TRY(operations::Session::Open(where_));
    PODIUM_TRY(operations::CheckSamePlaces(project_.settings, session->project().settings));
    // While an edit of the project is broken, the last good one is served.
    if (stamp != project_stamp_ && session->LoadProject() &&
        session->MakeContext(ClockOf(options_.now)()).and_then(operations::Validate)) {
      project_ = session->project();
      project_stamp_ = stamp;
      publisher_.ForgetPlans();
    }
    Result<void> synced =
        publisher_.Sync(*session, project_, unpublished_,
                        [&](std::shared_ptr<const Directory> next) { Serve(std::move(next)); });
    is_healthy_ = synced.has_value();
    has_tried_ = true;
    if (!synced || !is_shared_) return synced;
    return SyncEnvironmentsAfterErasure(*session, *store_, options_.now);
  }

 private:
  [[nodiscard]] bool ReadsRedisAlone() const { return options_.read_only && is_shared_; }

  void Serve(std::shared_ptr<const Directory> next) {
    if (next != nullptr) {
      RefreshCandidates(*next);
      for (const auto& [name, entry] : next->rankings) {
        if (entry.ranker) entry.candidates->AwaitRefresh(kCandidatesPatience);
      }
    }
    const std::scoped_lock lock(directory_mutex_);
    directory_.swap(next);
  }

  void RefreshCandidates(const Directory& directory) {
    for (const auto& [name, entry] : directory.rankings) {
      if (!entry.ranker) continue;
      const std::string& items = (*entry.ranker)->item_group().name();
      entry.candidates->Refresh(lake::ValueOf(directory.versions, items), ClockOf(options_.now)(),
                                lanes_);
    }
  }

  Result<void> FollowRedis() {
    const std::shared_ptr<const Directory> earlier = directory();
    auto next = std::make_shared<const Directory>(
        PODIUM_TRY(ReadDirectory(project_, earlier ? *earlier : Directory(), *store_, sandbox_)));
    if (!next->shapes.empty() || next->groups.empty()) Serve(std::move(next));
    return {};
  }

  Result<void> LookAfterItself() {
    const std::shared_ptr<const Directory> served = directory();
    if (served != nullptr) {
      for (const auto& [name, group] : served->groups) {
        if (group) (*group)->MakeRoom();
      }
    }
    if (options_.read_only) return is_shared_ ? FollowRedis() : Sync(nullptr);
    if (!is_shared_ || !has_tried_) return {};
    // While the store is out of reach, a sync would read the lake for nothing.
    PODIUM_TRY(store_->GetOne(kOwnerSpace, kOnlyKey));
    return IsIntact() ? Result<void>() : Sync(nullptr);
  }

  /// If so, it also tries again for the candidates that could not be chosen.
  bool IsIntact() {
    const std::scoped_lock lock(sync_mutex_);
    if (!publisher_.IsIntact()) return false;
    RefreshCandidates(*directory());
    return true;
  }

  void Keep(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      const Result<void> kept = LookAfterItself();
      if (!kept && is_healthy_ && options_.warn) options_.warn(kept.error());
      if (is_shared_ || options_.read_only) is_healthy_ = kept.has_value();
      const bool is_cheap = is_shared_ && (kept || kept.error().code == Code::kIo);
      stopped.wait_for(lock, stop, is_cheap ? kUpkeepInterval : kRetryInterval,
                       [] { return false; });
    }
  }

  operations::Where where_;
  Options options_;
  project::Project project_;
  std::optional<uint64_t> project_stamp_;
  bool is_shared_ = !project_.settings.online.empty();
  std::unique_ptr<Store> store_;
  Sandbox sandbox_;
  WriterThread writer_;
  std::atomic<bool> is_healthy_ = true;
  std::atomic<bool> has_tried_ = false;  ///< To sync.
  std::mutex sync_mutex_;
  Publisher publisher_;
  std::set<lake::TableName> unpublished_;
  std::mutex directory_mutex_;
  std::shared_ptr<const Directory> directory_;
  Lanes lanes_;
  std::jthread keeper_;
};

Result<std::unique_ptr<Tier>> Tier::Open(const operations::Where& where, Options options) {
  std::unique_ptr<sql::Engine> engine = PODIUM_TRY(sql::OpenSandbox());
  project::Project project = PODIUM_TRY(project::LoadProject(where.folder, *engine));
  std::unique_ptr<Store> store = PODIUM_TRY(OpenStore(project.settings.online, where.environment));
  return std::unique_ptr<Tier>(new Tier(std::make_unique<State>(
      where, std::move(options), std::move(project), std::move(store), std::move(engine))));
}

Tier::Tier(std::unique_ptr<State> state) : state_(std::move(state)) {}
Tier::~Tier() = default;

void Tier::AddRoutes(http::Routes& routes) {
  for (const auto add : {AddRankRoute, AddFeatureRoute, AddFeastRoute})
    add(routes, state_->MakeApi());
}

void Tier::Accept(const lake::TableName& source, std::vector<Arrival> arrivals) {
  state_->writer().Accept(source, std::move(arrivals));
}

Result<void> Tier::Sync(const std::set<lake::TableName>& unpublished) {
  return state_->Sync(&unpublished);
}

void Tier::Stop() { state_->lanes().Stop(); }

bool Tier::IsWarm() const { return state_->directory() != nullptr; }

void Tier::AppendMetrics(std::string& out) const {
  const WriterCounts& counts = state_->writer().counts();
  AppendMetric(out, "podium_online_store_up", "gauge",
               "Whether the online store answers and is in step.", state_->is_healthy() ? 1 : 0);
  AppendMetric(out, "podium_online_records_synced_total", "counter",
               "Records that syncs have written to the online store or removed.",
               counts.records_synced);
  AppendMetric(out, "podium_hot_events_total", "counter", "Events that the hot path has applied.",
               counts.events_applied);
  AppendMetric(out, "podium_hot_events_deferred_total", "counter",
               "Events that the hot path left to the lake, for lack of room.",
               counts.events_deferred);
  AppendMetric(out, "podium_hot_events_held", "gauge", "Served events that gold does not have yet.",
               counts.events_held);
  AppendMetric(out, "podium_hot_keys_held", "gauge",
               "Silver's keys that the hot path remembers, to know duplicates by.",
               counts.keys_held);
  http::AppendMetric(out, "podium_hot_delay_seconds", "histogram",
                     "From durable to served, by batch of events.");
  counts.delay.AppendSamples(out, "podium_hot_delay_seconds", {});
}

Result<void> SyncSharedStore(const operations::Where& where, std::optional<Micros> now) {
  const std::string url = PODIUM_TRY(project::LoadSettings(where.folder)).online;
  if (url.empty()) return {};
  const auto session = PODIUM_TRY(operations::Session::OpenProject(where));
  if (PODIUM_TRY(lake::TurnFlags::Open(session->LakeFolder())).IsRaised(lake::TurnFlags::kServing))
    return {};
  const std::unique_ptr<Store> store = PODIUM_TRY(OpenStore(url, where.environment));
  Sandbox sandbox{PODIUM_TRY(sql::OpenSandbox())};
  WriterThread writer(*store, ClockOf(now));
  PODIUM_TRY(Publisher(*store, sandbox, writer, {ClockOf(now)})
                 .Sync(*session, session->project(), {}, [](const auto&) {}));
  return SyncEnvironmentsAfterErasure(*session, *store, now);
}

}  // namespace podium::serving
