#include "tables/state/idle_databases.h"

#include <sys/stat.h>

#include <map>
#include <mutex>

#include "base/text.h"

namespace podium::lake {
namespace {

constexpr size_t kMostIdleDatabases = 32;

struct IdleDatabases {
  struct Idle {
    std::unique_ptr<rocksdb::DB> database;
    std::string identity;
  };

  static IdleDatabases& All() {
    static IdleDatabases all;
    return all;
  }

  std::mutex mutex;
  std::map<std::string, Idle> by_folder;
};

struct IdleDatabasesCloser {
  ~IdleDatabasesCloser() {
    IdleDatabases& idle = IdleDatabases::All();
    const std::scoped_lock lock(idle.mutex);
    idle.by_folder.clear();
  }
};

/// Empty if there is no database.
std::string IdentityOfDatabase(const std::string& folder) {
  struct stat facts{};
  if (stat((folder + "/CURRENT").c_str(), &facts) != 0) return "";
  return Format("{} {}.{}", facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
}

}  // namespace

void LeaveOpen(sql::Engine& engine, const std::string& folder,
               std::unique_ptr<rocksdb::DB> database) {
  using Closer = std::unique_ptr<IdleDatabasesCloser>;
  const auto make = [] -> Result<Closer> { return std::make_unique<IdleDatabasesCloser>(); };
  std::string identity = IdentityOfDatabase(folder);
  if (identity.empty() || !engine.Memo<Closer>("idle-databases", make)) return;
  IdleDatabases& idle = IdleDatabases::All();
  const std::scoped_lock lock(idle.mutex);
  if (idle.by_folder.size() >= kMostIdleDatabases) return;
  idle.by_folder[folder] = {std::move(database), std::move(identity)};
}

std::unique_ptr<rocksdb::DB> TakeIfOpen(const std::string& folder) {
  IdleDatabases& idle = IdleDatabases::All();
  const std::scoped_lock lock(idle.mutex);
  const auto found = idle.by_folder.extract(folder);
  if (found.empty() || found.mapped().identity != IdentityOfDatabase(folder)) return nullptr;
  return std::move(found.mapped().database);
}

}  // namespace podium::lake
