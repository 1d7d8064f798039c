#include "backends/spark/task.h"

#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "base/encoding.h"
#include "base/pack.h"
#include "base/text.h"
#include "base/version.h"
#include "io/sql/clock.h"
#include "io/sql/sql_format.h"
#include "io/storage/open_store.h"
#include "io/storage/scratch_folder.h"
#include "stages/bronze/batch_source.h"
#include "stages/bronze/erased/forgotten_filter.h"
#include "stages/features/online_table.h"
#include "stages/features/owners.h"
#include "stages/features/sweep/task_sweep.h"
#include "stages/features/versions/replay_function.h"
#include "stages/silver/judge/cast_functions.h"
#include "tables/lake/read/row_filter.h"
#include "tables/lake/stores/engine_store.h"
#include "tables/lake/write/staged_files.h"

namespace podium::spark {
namespace {

struct Maker {
  std::string_view kind;
  Result<sql::Made> (*make)(sql::Engine&, std::string_view recipe);
};

template <typename T>
constexpr Maker kMakerOf = {T::kKind, T::Make};

constexpr std::array kMakers = {
    kMakerOf<lake::RowFilter>,         kMakerOf<bronze::BatchSource>,
    kMakerOf<bronze::ForgottenFilter>, kMakerOf<silver::DecodeFunction>,
    kMakerOf<silver::CastFunction>,    kMakerOf<features::Owners>,
    kMakerOf<features::TaskSweep>,     kMakerOf<features::RecordFunction>,
    kMakerOf<features::ReplayFunction>};

using Portables = std::vector<std::shared_ptr<sql::Portable>>;

/// Defines those of the task's functions that read its views, or those that do not.
Result<void> DefineFunctions(sql::Engine& engine, const Task& task, bool reads_views,
                             Portables& portables) {
  for (size_t i = 0; i < task.functions.size(); ++i) {
    const Task::Function& function = task.functions[i];
    if (function.reads_views != reads_views) continue;
    const auto* maker = std::ranges::find(kMakers, function.kind, &Maker::kind);
    PODIUM_CHECK(maker != kMakers.end());
    PODIUM_TRY(std::visit(
        [&](const auto& made) -> Result<void> {
          portables[i] = std::dynamic_pointer_cast<sql::Portable>(made);
          PODIUM_TRY(engine.Define(made, function.name));
          return {};
        },
        PODIUM_TRY(maker->make(engine, function.recipe))));
  }
  return {};
}

Result<void> CheckSeesLake(storage::ObjectStore& store, const Task& task) {
  const Result<std::string> seen = store.Read(task.probe_file);
  if (seen) return {};
  return Fail(
      Code::kIo, "an executor cannot reach the lake: " + seen.error().message,
      "put the lake on S3, or at the same path on every machine, and let executors write it");
}

Result<TaskResult> Run(const Task& task) {
  const std::unique_ptr<storage::ObjectStore> root = storage::OpenStore(task.lake_root);
  PODIUM_TRY(CheckSeesLake(*root, task));
  const std::string scratch = PODIUM_TRY(ScratchFor(*root, task.folder));
  const storage::ScratchFolder spill(scratch);
  const auto engine = PODIUM_TRY(sql::Engine::Open({task.memory_limit_bytes, spill.path()}));
  lake::EngineStore store(*root, *engine);
  std::ignore = store.EnginePath(task.folder);  // Readies the engine for a lake in a bucket.
  PODIUM_TRY(engine->Execute(
      PODIUM_SQL("SET threads = {threads}; SET VARIABLE podium_task = {number}::BIGINT",
                 task.threads, task.number)));
  PODIUM_TRY(sql::SetClock(*engine, task.now));

  Portables portables(task.functions.size());
  PODIUM_TRY(DefineFunctions(*engine, task, false, portables));
  for (const auto& [name, query] : task.views) {
    // Another engine's table may be in a bucket although the lake is not.
    PODIUM_TRY(store.ReadyEngineForQuery(query));
    PODIUM_TRY(engine->Execute(PODIUM_SQL("CREATE VIEW {name} AS {query}", name, query)));
  }
  PODIUM_TRY(DefineFunctions(*engine, task, true, portables));

  TaskResult result;
  const lake::Services services{*engine, store};
  lake::StagedFiles files(services, scratch, task.table ? task.table->instant : 0);
  if (const std::optional<lake::WriteOrder>& order = task.table) {
    iceberg::TableMetadata table = PODIUM_TRY(iceberg::ParseMetadata(order->metadata));
    result.files = PODIUM_TRY(files.WriteRows(table, task.query, order->automatic_layout,
                                              order->sibling ? &*order->sibling : nullptr));
  } else {
    result.parts = PODIUM_TRY(StageLocally(services, task.query, task.folder));
  }
  for (const auto& portable : portables) result.reports.push_back(PODIUM_TRY(portable->Report()));
  files.Keep();
  return result;
}

std::string Line(const std::string& bytes) { return Format("{} {}", Version(), ToHex(bytes)); }

/// Nothing unless this version wrote the line.
std::optional<std::string> BytesIn(std::string_view line) {
  if (!line.starts_with(Format("{} ", Version()))) return {};
  return FromHex(line.substr(Version().size() + 1));
}

}  // namespace

std::string EncodeTask(const Task& task) { return Line(Pack(task)); }

Result<TaskResult> DecodeResult(const std::string& line) {
  const std::optional<std::string> bytes = BytesIn(line);
  if (!bytes) {
    return Fail(
        Code::kUnsupported,
        Format("an executor answered `{}`, and this is Podium {}", Abbreviate(line, 40), Version()),
        "install this version on every machine, and name it in `executor_podium`");
  }
  TaskResult result;
  Unpack(*bytes, result);
  if (result.error) return std::unexpected(*std::move(result.error));
  return result;
}

int TaskMain() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    std::string answer;
    if (const std::optional<std::string> bytes = BytesIn(line)) {
      Task task;
      Unpack(*bytes, task);
      const Result<TaskResult> result = Run(task);
      answer = Pack(result ? *result : TaskResult{result.error()});
    }
    std::cout << Line(answer) << '\n' << std::flush;
  }
  return 0;
}

}  // namespace podium::spark
