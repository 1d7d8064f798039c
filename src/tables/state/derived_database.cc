#include "tables/state/derived_database.h"

#include <rocksdb/cache.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include "base/memory_budget.h"

namespace podium::lake {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

struct UnsyncedFile : rocksdb::FSWritableFileOwnerWrapper {
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
};

struct UnsyncedFolder : rocksdb::FSDirectory {
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
};

/// RocksDB has no option that leaves its tables and manifests unsynced.
struct UnsyncedFileSystem : rocksdb::FileSystemWrapper {
  using File = std::unique_ptr<rocksdb::FSWritableFile>;

  UnsyncedFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "Unsynced"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options, File* file,
                           IODebugContext* debug) override {
    return Wrap(target()->NewWritableFile(path, options, file, debug), *file);
  }

  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                              File* file, IODebugContext* debug) override {
    return Wrap(target()->ReopenWritableFile(path, options, file, debug), *file);
  }

  IOStatus SyncFile(const std::string& /*path*/, const rocksdb::FileOptions& /*file_options*/,
                    const IOOptions& /*options*/, bool /*use_fsync*/,
                    IODebugContext* /*debug*/) override {
    return {};
  }

  IOStatus NewDirectory(const std::string& /*path*/, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* folder,
                        IODebugContext* /*debug*/) override {
    *folder = std::make_unique<UnsyncedFolder>();
    return {};
  }

  static IOStatus Wrap(IOStatus opened, File& file) {
    if (opened.ok()) file = std::make_unique<UnsyncedFile>(std::move(file));
    return opened;
  }
};

struct SilentLogger : rocksdb::Logger {
  SilentLogger() : Logger(rocksdb::InfoLogLevel::NUM_INFO_LOG_LEVELS) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

/// It is never destroyed, since RocksDB's threads outlive `main`.
struct SharedByDatabases {
  static SharedByDatabases& Get() {
    static auto* shared = new SharedByDatabases();
    return *shared;
  }

  std::unique_ptr<rocksdb::Env> env =
      rocksdb::NewCompositeEnv(std::make_shared<UnsyncedFileSystem>());
  size_t bytes = MemoryFor(MemoryUse::kKeyedState) / 2;
  std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(bytes, /*num_shard_bits=*/2);
  std::shared_ptr<rocksdb::WriteBufferManager> write_buffers =
      std::make_shared<rocksdb::WriteBufferManager>(bytes * 3 / 4, cache);
};

rocksdb::Options OptionsWithFilter(bool has_filter) {
  const SharedByDatabases& shared = SharedByDatabases::Get();
  rocksdb::Options options;
  options.env = shared.env.get();
  options.create_if_missing = true;
  options.avoid_flush_during_shutdown = true;
  options.write_buffer_manager = shared.write_buffers;
  options.compression = rocksdb::kNoCompression;

  // What opening would otherwise write, reserve or start.
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.write_identity_file = false;
  options.allow_fallocate = false;
  options.max_file_opening_threads = 1;
  options.table_cache_numshardbits = 0;

  // Keys are hashes, so each flush overlaps all others, and levels would rewrite far more.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.level0_file_num_compaction_trigger = 6;
  options.compaction_options_universal.max_size_amplification_percent = 100;

  // In partitions, so that a lookup reads a piece of the index and not all of it.
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = shared.cache;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = has_filter;
  if (has_filter) table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

}  // namespace

rocksdb::Options DerivedDatabaseOptions() { return OptionsWithFilter(true); }

rocksdb::Options BulkFileOptions() { return OptionsWithFilter(false); }

rocksdb::WriteOptions UnloggedWrite() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

}  // namespace podium::lake
