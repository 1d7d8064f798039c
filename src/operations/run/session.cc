#include "operations/run/session.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "base/memory_budget.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/clock.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/disk.h"
#include "operations/run/validate.h"
#include "stages/learning/table/model_table.h"
#include "stages/step/published_views.h"
#include "tables/lake/locks/reader_mark.h"

namespace podium::operations {
namespace {

namespace fs = std::filesystem;

Result<void> CheckEnvironmentName(const std::string& name) {
  if (name.size() <= 64 &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) {
    return {};
  }
  return Fail(Code::kUsage, Format("`{}` cannot name an environment", name),
              "use lower-case letters, digits, `_` and `-`, as in `--env dev`");
}

lake::Address AddressOf(const project::Settings& settings, const std::string& environment) {
  const std::string suffix = environment.empty() ? "" : "/env/" + environment;
  const bool is_local = settings.lake.starts_with('/');
  return {.root = settings.lake + suffix,
          .local_folder = (is_local ? settings.lake : settings.folder + "/.podium") + suffix,
          .catalog = settings.catalog,
          .environment = environment};
}

}  // namespace

Result<std::unique_ptr<Session>> Session::Open(const Where& where) {
  PODIUM_TRY(CheckEnvironmentName(where.environment));
  std::unique_ptr<Session> session(new Session(where));
  project::Settings& settings = session->project_.settings;
  settings = PODIUM_TRY(project::LoadSettings(where.folder));
  // DuckDB takes a backslash for a separator in a path that it must expand.
  if (settings.lake.contains('\\') && settings.lake.find_first_of("*?[") != std::string::npos) {
    return Fail(Code::kUsage, "the lake's path holds a backslash, and also `*`, `?` or `[`",
                "rename the folder, or set `lake` to another");
  }
  std::error_code ignored;
  const fs::path spill = fs::temp_directory_path(ignored) / ("podium-" + RandomUuid());
  session->reader_mark_ = lake::MarkReader(AddressOf(settings, "").local_folder);
  SetMemoryLimit(settings.memory_limit_bytes);
  session->engine_ = PODIUM_TRY(sql::Engine::Open({settings.memory_limit_bytes, spill}));
  session->lake_ =
      PODIUM_TRY(lake::Lake::OpenForReading(session->LakeAddress(), *session->engine_));
  PODIUM_TRY(session->BorrowBronze());
  return session;
}

Result<std::unique_ptr<Session>> Session::OpenProject(const Where& where) {
  std::unique_ptr<Session> session = PODIUM_TRY(Open(where));
  PODIUM_TRY(session->LoadProject());
  return session;
}

Session::~Session() {
  lake_.reset();
  production_.reset();
  engine_.reset();
  std::error_code ignored;
  if (!scratch_.empty()) fs::remove_all(scratch_, ignored);
}

Result<void> Session::LoadProject() {
  if (project_.graph.empty()) project_ = PODIUM_TRY(project::LoadProject(where_.folder, *engine_));
  return {};
}

Result<void> Session::Validate(Micros now) {
  if (is_valid_) return {};
  PODIUM_TRY(MakeContext(now).and_then(operations::Validate));
  is_valid_ = std::ranges::none_of(project_.models, ReadsOthersTables);
  return {};
}

lake::Address Session::LakeAddress() const {
  return AddressOf(project_.settings, where_.environment);
}

std::string Session::StateFolder() const {
  return project_.settings.folder + "/.podium" +
         (where_.environment.empty() ? "" : "/env/" + where_.environment);
}

Result<void> Session::Lock(Micros patience, const OnWait& on_wait) {
  if (!is_lock_assumed_ && !lock_) {
    lock_ = PODIUM_TRY(lake::WriterLock::Acquire(LakeFolder(), patience, on_wait));
  }
  if (production_ == nullptr) reader_mark_ = storage::Descriptor(-1);
  return {};
}

Result<void> Session::StartWriting(Micros patience, const OnWait& on_wait) {
  if (is_writing_) return {};
  PODIUM_TRY(Lock(patience, on_wait));
  // Whatever is there was left by a run that died.
  scratch_ = StateFolder() + "/tmp";
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
  PODIUM_TRY(CreateScratch());
  PODIUM_TRY(PrepareToWrite(*engine_, scratch_));
  lake::Address address = LakeAddress();
  address.index_folder = StateFolder() + "/index";
  lake_ = PODIUM_TRY(lake::Lake::OpenForWriting(address, *engine_));
  PODIUM_TRY(BorrowBronze());
  is_writing_ = true;
  return {};
}

Result<void> Session::CreateScratch() {
  std::error_code problem;
  fs::create_directories(scratch_, problem);
  if (!problem) return {};
  errno = problem.value();
  return storage::SystemError("create", scratch_);
}

void Session::Pause() {
  engine_->ReleaseFunctions();
  reader_mark_ = storage::Descriptor(-1);
}

Result<void> Session::Resume() {
  if (!is_writing_ || production_ != nullptr) {
    reader_mark_ = lake::MarkReader(AddressOf(project_.settings, "").local_folder);
  }
  if (!is_writing_) return lake_->Reload();
  if (production_ != nullptr) PODIUM_TRY(production_->Reload());
  PODIUM_TRY(CreateScratch());
  return lake_->Reopen();
}

Result<void> Session::BorrowBronze() {
  if (where_.environment.empty()) return {};
  production_ = PODIUM_TRY(lake::Lake::OpenForReading(AddressOf(project_.settings, ""), *engine_));
  lake_->Borrow(*production_, lake::TableName::Of(TableRole::kBronze, "").space);
  return {};
}

Result<step::Context> Session::MakeContext(Micros now) {
  PODIUM_TRY(sql::SetClock(*engine_, now));
  return step::Context{.project = project_,
                       .lake = *lake_,
                       .now = now,
                       .index_folder = StateFolder() + "/index",
                       .scratch_folder = StateFolder() + "/tmp"};
}

Result<lake::TableName> Session::ResolveName(const std::string& typed) const {
  const std::vector<lake::TableName> stored = lake_->List();
  std::set<lake::TableName> known(stored.begin(), stored.end());
  for (const project::Node& node : project_.graph) known.insert(node.name);
  for (const project::RankingSpec& spec : project_.rankings) {
    if (spec.learn) known.insert(learning::ModelTableOf(spec));
  }
  // Tables keep their names even if the record of the views cannot be opened.
  for (const auto& [name, sql] : step::PublishedViews(project_, *lake_).value_or(step::Views())) {
    known.insert(name);
  }

  // The names of two rankings may differ only in case.
  if (known.contains(lake::TableName::Parse(typed))) return lake::TableName::Parse(typed);
  std::vector<std::string> all;
  std::vector<lake::TableName> matches;
  for (const lake::TableName& name : known) {
    if (EqualsIgnoringCase(name.ToString(), typed)) return name;
    if (IsInternal(name)) continue;
    all.push_back(name.ToString());
    if (EqualsIgnoringCase(name.name, typed)) matches.push_back(name);
  }
  if (matches.size() == 1) return matches[0];
  if (!matches.empty()) {
    return Fail(Code::kUsage, Format("several tables are named `{}`", typed),
                "say which: " + Join(project::NamesOf(matches), ", "));
  }
  std::string hint = all.empty() ? "the lake is empty: run `podium run`" : DidYouMean(typed, all);
  return Fail(Code::kUsage, Format("there is no table `{}`", typed),
              hint.empty() ? "`podium tables` lists them" : hint);
}

Result<void> PrepareToWrite(sql::Engine& engine, const std::string& scratch) {
  const std::string spill = sql::QuoteText(scratch + "/spill");
  return engine.Execute(
      PODIUM_SQL("SET temp_directory = {spill}; SET preserve_insertion_order = false", spill));
}

bool IsInternal(const lake::TableName& name) {
  return name.role() == TableRole::kLedger || name.role() == TableRole::kState ||
         name.role() == TableRole::kMeta || name.role() == TableRole::kOnline;
}

}  // namespace podium::operations
