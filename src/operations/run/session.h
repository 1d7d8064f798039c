#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "stages/step/context.h"
#include "tables/lake/locks/writer_lock.h"

namespace podium::operations {

/// Which project a command is about.
struct Where {
  std::string folder = ".";
  /// Separate silver and gold tables over the same bronze, in `LAKE/env/NAME`. Empty is production.
  std::string environment;
};

/// Hears the id of the process that holds the lock.
using OnWait = std::function<void(const std::string&)>;

/// A project's settings, an engine and the lake. It writes nothing before `StartWriting`.
class Session {
 public:
  /// For commands that need only the lake: they work while a model is broken.
  static Result<std::unique_ptr<Session>> Open(const Where& where);

  /// Also loads the project.
  static Result<std::unique_ptr<Session>> OpenProject(const Where& where);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Does nothing the second time.
  [[nodiscard]] Result<void> LoadProject();

  /// `operations::Validate`, unless the project has passed and reads nothing that others define.
  [[nodiscard]] Result<void> Validate(Micros now);

  /// Has no tables until `LoadProject` succeeds.
  [[nodiscard]] const project::Project& project() const { return project_; }

  [[nodiscard]] sql::Engine& engine() const { return *engine_; }
  [[nodiscard]] lake::Lake& lake() const { return *lake_; }
  [[nodiscard]] const Where& where() const { return where_; }

  /// Of the environment, if there is one.
  [[nodiscard]] lake::Address LakeAddress() const;

  /// Where the writer's lock is: the lake's own folder, unless that is in a bucket.
  [[nodiscard]] std::string LakeFolder() const { return LakeAddress().local_folder; }

  /// Where the environment's indexes and temporary files go.
  [[nodiscard]] std::string StateFolder() const;

  /// Takes the lake's lock, as `WriterLock::Acquire` does, and holds it until the session ends.
  [[nodiscard]] Result<void> Lock(Micros patience, const OnWait& on_wait);

  /// Takes the lock if need be, and opens the lake anew for writing. Does nothing the second time.
  [[nodiscard]] Result<void> StartWriting(Micros patience, const OnWait& on_wait);

  /// For a session that lasts from one run to the next. `Pause` lets go of what only the last run
  /// needed, and of the lake's old files. `Resume` catches up with the lake.
  void Pause();
  [[nodiscard]] Result<void> Resume();

  /// Says that this process holds the lock already, so `StartWriting` need not take it.
  void AssumeLock() { is_lock_assumed_ = true; }

  /// For the stages, over the current lake. It also sets the engine's clock.
  [[nodiscard]] Result<step::Context> MakeContext(Micros now);

  /// A table's full name from what a person typed: `silver.events`, or a name that only one has.
  [[nodiscard]] Result<lake::TableName> ResolveName(const std::string& typed) const;

 private:
  explicit Session(Where where) : where_(std::move(where)) {}

  Result<void> CreateScratch();

  /// Shows production's bronze in an environment's lake.
  Result<void> BorrowBronze();

  Where where_;
  project::Project project_;
  storage::Descriptor reader_mark_{-1};  ///< On production's folder, which environments read too.
  std::optional<lake::WriterLock> lock_;
  bool is_lock_assumed_ = false;
  bool is_writing_ = false;
  bool is_valid_ = false;
  std::unique_ptr<sql::Engine> engine_;
  std::unique_ptr<lake::Lake> production_;  ///< Only in an environment.
  std::unique_ptr<lake::Lake> lake_;
  std::string scratch_;
};

/// Sets the engine up for large writes, which may spill into the folder `scratch`.
Result<void> PrepareToWrite(sql::Engine& engine, const std::string& scratch);

/// Whether the table is Podium's own bookkeeping, which listings leave out unless asked.
bool IsInternal(const lake::TableName& name);

}  // namespace podium::operations
