#pragma once

#include <set>

#include "operations/run/session.h"
#include "serving/ranking/directory.h"
#include "serving/sync/shared_writes.h"
#include "serving/sync/writer_thread.h"

namespace podium::serving {

/// Brings a store up to a lake. One thread at a time.
class Publisher {
 public:
  /// A replica publishes only to a store of its own, and writes no file. Only a server has a hot
  /// path.
  enum class Role { kCommand, kServer, kReplica };
  using Serve = std::function<void(std::shared_ptr<const Directory>)>;

  /// `store` and `sandbox` outlive it.
  Publisher(Store& store, Sandbox& sandbox, Clock clock, Role role)
      : store_(store), sandbox_(sandbox), clock_(clock), role_(role), writer_(store, clock) {}

  [[nodiscard]] WriterThread& writer() { return writer_; }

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
    std::optional<features::Shape> shape;  ///< These three are empty for links.
    std::string group;
    std::string values_version;
  };
  using Sources = std::map<std::string, Source>;  ///< By space.

  struct ModelSource {
    Result<learning::ModelPtr> model;  ///< Null if the lake has none.
    int64_t age = 0;                   ///< Of its table.
  };
  using Models = std::map<std::string, ModelSource>;  ///< By ranking.

  /// What a sync may do to the store.
  enum class Access { kNone, kUpdate, kOverride };

  /// One attempt to sync. It goes on past a failure of the store, but not past one of the lake.
  struct Attempt {
    const step::Context& context;
    const std::set<lake::TableName>& unpublished;
    Sources sources;
    Models models;
    Access access = Access::kNone;
    Result<void> sent;  ///< The store's first failure.

    template <typename T>
    bool Note(const Result<T>& result) {
      if (!result && sent) sent = std::unexpected(result.error());
      return result.has_value();
    }
  };

  static Result<Sources> FindSources(const step::Context& context);
  Models FindModels(const step::Context& context) const;
  void SendModels(Attempt& attempt);
  Result<std::vector<LakeUpdate>> FollowTables(const Attempt& attempt);
  Result<void> SendRecords(Attempt& attempt);
  Result<void> SendAfterConflict(Attempt& attempt);
  Result<std::string> WrittenRecord(const project::Project& project, const Source& source);
  Result<void> SendDirectory(const Attempt& attempt, const std::string& owner);
  Result<bool> Holds(const std::string& space, const std::vector<Change>& records);
  Result<void> SendWhole(const std::string& space, std::vector<Change> records);
  void NoteWrites(const Sources& sources);
  Result<void> RemoveOtherSpaces(const Attempt& attempt);

  Store& store_;
  Sandbox& sandbox_;
  Clock clock_;
  Role role_;
  WriterThread writer_;
  std::map<lake::TableName, LakeFollower> followers_;
  std::shared_ptr<const Directory> directory_ = std::make_shared<Directory>();
  std::map<std::string, std::vector<Change>> sent_whole_;  ///< By space.
  std::map<std::string, std::vector<Change>> sent_heads_;  ///< Likewise, of models.
  std::map<std::string, WriteSender> write_senders_;       ///< By group.
  bool has_synced_ = false;
};

}  // namespace podium::serving
