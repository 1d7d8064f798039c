#pragma once

#include <set>

#include "operations/run/session.h"
#include "serving/ranking/directory.h"
#include "serving/sync/writer_thread.h"

namespace podium::serving {

/// Brings a store up to a lake. One thread at a time.
class Publisher {
 public:
  struct Options {
    Clock clock;
    bool has_hot_path = false;
    bool read_only = false;  ///< It then writes no file.
  };
  using Serve = std::function<void(std::shared_ptr<const Directory>)>;

  /// `store`, `sandbox` and `writer` outlive it.
  Publisher(Store& store, Sandbox& sandbox, WriterThread& writer, Options options)
      : store_(store), sandbox_(sandbox), writer_(writer), options_(std::move(options)) {}

  /// Sends what has changed, and removes what has left the project. `serve` is given the directory
  /// before anything that an earlier one names is removed, even if the store is out of reach; it is
  /// given null if the store is another lake's. `unpublished` tables take no hot events until the
  /// next call.
  [[nodiscard]] Result<void> Sync(operations::Session& session, const project::Project& project,
                                  const std::set<lake::TableName>& unpublished, const Serve& serve);

  /// Whether the last sync ended, and the store still has all that it was given.
  [[nodiscard]] bool IsIntact();

  /// After the project has been edited.
  void ForgetPlans() { followers_.clear(); }

 private:
  struct Source {
    lake::TablePtr table;
    Writer::Target target;
    std::string group;  ///< Empty for links.
    std::string values_version;
  };
  using Sources = std::map<std::string, Source>;  ///< By space.

  /// What a sync may do to the store.
  enum class Access { kNone, kUpdate, kOverride };

  /// One attempt to sync. It goes on past a failure of the store, but not past one of the lake.
  struct Attempt {
    const step::Context& context;
    const std::set<lake::TableName>& unpublished;
    Sources sources;
    Access access = Access::kNone;
    Result<void> sent;  ///< The store's first failure.

    template <typename T>
    bool Note(const Result<T>& result) {
      if (!result && sent) sent = std::unexpected(result.error());
      return result.has_value();
    }
  };

  static Result<Sources> FindSources(const step::Context& context);
  Result<std::vector<FeedUpdate>> FollowFeeds(const Attempt& attempt);
  Result<void> SendRecords(Attempt& attempt);
  Result<void> SendAfterConflict(Attempt& attempt);
  Result<void> SendDirectory(const Attempt& attempt, const std::string& owner);
  Result<bool> Holds(const std::string& space, const std::vector<Change>& records);
  Result<void> SendWhole(const std::string& space, std::vector<Change> records);
  Result<void> RemoveOtherSpaces(const Attempt& attempt);

  Store& store_;
  Sandbox& sandbox_;
  WriterThread& writer_;
  Options options_;
  std::map<lake::TableName, Follower> followers_;
  std::shared_ptr<const Directory> directory_ = std::make_shared<Directory>();
  std::map<std::string, std::vector<Change>> sent_whole_;  ///< By space.
  bool has_synced_ = false;
};

/// What a publisher has left in a store for replicas. They need no lake.
Result<Directory> ReadDirectory(const project::Project& project, const Directory& earlier,
                                Store& store, Sandbox& sandbox);

}  // namespace podium::serving
