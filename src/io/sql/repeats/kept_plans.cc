#include "io/sql/repeats/kept_plans.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/hash.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/encoded_table.h"
#include "io/sql/repeats.h"
#include "io/sql/row_layout.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

/// A plan holds on to the hash tables of its last run, so only small queries are kept.
constexpr int64_t kMostRowsOfKeptPlan = 20'000;

/// All plans together, as a multiple of what the caches may take.
constexpr int64_t kPlansPerCaches = 4;

/// Tables on either side of this size get plans of their own, for the order of joins.
constexpr int64_t kHandfulOfRows = 256;

/// A plan that is needed less often saves too little for its memory.
constexpr int kMostIdleCycles = 8;

constexpr size_t kMostSeen = 10'000;

/// What a kept plan calls, in place of each run's own function.
struct ForwardingFunction : RowFunction {
  using RowFunction::RowFunction;
  void Run(const Batch& arguments, VectorWriter& result) override {
    target->Run(arguments, result);
  }

  std::shared_ptr<RowFunction> target;
};

struct ClockOfRun : RowFunction {
  ClockOfRun() : RowFunction({.result = {Kind::kBigInt}}) {}
  void Run(const Batch& arguments, VectorWriter& result) override {
    for (size_t row = 0; row < arguments.rows(); ++row) result.SetInteger(row, now);
  }

  Micros now = 0;
};

bool IsSelfContained(Engine& engine, const std::string& query) {
  const auto facts = AnalyzeQuery(engine, query);
  return facts && facts->tables.empty() && facts->clock_reads.empty() &&
         std::ranges::all_of(facts->table_functions, [](const Mention& function) {
           return function.name == kEncodedTableFunction || function.name == "range";
         });
}

}  // namespace

/// A query with holes for the parts that vary. Its text must outlive it.
class KeptPlans::Pattern {
 public:
  enum class Hole { kTable, kFunction, kMicros, kInstant };

  explicit Pattern(std::string_view sql) : sql_(sql) {}

  /// Equal texts of one kind share a number, and this is true for the first of them.
  bool AddHole(Hole hole, std::string_view text) {
    std::vector<std::string_view>& known = texts_[hole];
    const size_t number = std::ranges::find(known, text) - known.begin();
    places_.push_back({hole, number, text});
    if (number < known.size()) return false;
    known.push_back(text);
    return true;
  }

  [[nodiscard]] bool ReadsClock() const {
    return texts_.contains(Hole::kMicros) || texts_.contains(Hole::kInstant);
  }

  /// `fill` gives each table's handle, and the name of each function and of the clock's.
  [[nodiscard]] std::string Render(const std::function<std::string(Hole, size_t)>& fill) const {
    std::string text;
    const char* done = sql_.begin();
    for (const auto& [hole, number, replaced] : places_) {
      text.append(std::exchange(done, replaced.end()), replaced.begin());
      if (hole == Hole::kInstant) {
        text += Format("make_timestamptz({}())", fill(Hole::kMicros, 0));
      } else {
        text += fill(hole, number);
        if (hole == Hole::kMicros) text += "()";
      }
    }
    return text.append(done, sql_.end());
  }

  /// Equal for the queries that can share a plan.
  [[nodiscard]] std::string Key() const {
    return Render([&](Hole hole, size_t number) -> std::string {
      if (hole == Hole::kMicros) return "\x01";
      if (hole == Hole::kTable) {
        const auto& [codec, rows] = tables[number];
        return Format("\x01{} {} {}", number, codec.layout().spelling,
                      rows->EstimateRows() > kHandfulOfRows);
      }
      const RowFunction::Signature& signature = functions[number]->signature();
      return Format("\x01{} {} {}", number,
                    JoinEach(signature.parameters, ",", std::mem_fn(&Type::ToSql)),
                    signature.result.ToSql());
    });
  }

  /// About the most that its plan holds. An outer join keeps a block for each partition with rows.
  [[nodiscard]] int64_t EstimateBytes() const {
    if (!sql_.contains("JOIN")) return 250'000;
    const auto is_handful = [](const auto& it) {
      return it.rows->EstimateRows() <= kHandfulOfRows;
    };
    return std::ranges::all_of(tables, is_handful) ? 2'000'000 : 8'000'000;
  }

  std::vector<EncodedTable::Contents> tables;
  std::vector<std::shared_ptr<RowFunction>> functions;
  Micros clock = 0;

 private:
  struct Place {
    Hole hole;
    size_t number;
    std::string_view text;
  };

  std::string_view sql_;
  std::vector<Place> places_;
  std::map<Hole, std::vector<std::string_view>> texts_;
};

struct KeptPlans::Plan {
  std::vector<std::unique_ptr<EncodedTable>> tables;
  std::vector<std::shared_ptr<ForwardingFunction>> functions;
  std::shared_ptr<ClockOfRun> clock = std::make_shared<ClockOfRun>();
  Connection connection;  ///< Its own, so that any worker can run it.
  Prepared statement;
  int64_t bytes = 0;
  int idle_cycles = 0;
  std::atomic<bool> is_free = false;  ///< Never again, once it has failed.
};

KeptPlans::KeptPlans(Engine& engine) : engine_(engine) {}

KeptPlans::~KeptPlans() = default;

void KeptPlans::NoteStatement(const std::string& sql) {
  if (strcasestr(sql.c_str(), "collate") != nullptr) has_collations_ = true;
}

void KeptPlans::NoteFunction(const std::string& name, std::shared_ptr<RowFunction> function) {
  const std::scoped_lock lock(mutex_);
  functions_[name] = std::move(function);
}

void KeptPlans::EndCycle() {
  const std::scoped_lock lock(mutex_);
  functions_.clear();
  std::erase_if(plans_,
                [](const auto& kept) { return ++kept.second->idle_cycles > kMostIdleCycles; });
}

std::optional<KeptPlans::Pattern> KeptPlans::PatternOf(const std::string& sql) {
  using Hole = Pattern::Hole;
  // Most that could not be kept are told at a glance.
  if (has_collations_ || !sql.contains(kEncodedTableFunction) || sql.contains("read_parquet(") ||
      Trim(sql).starts_with("COPY")) {
    return std::nullopt;
  }
  Pattern pattern(sql);
  pattern.clock = clock_;
  const std::string micros = std::to_string(pattern.clock);
  const std::string instant = InstantLiteral(pattern.clock);
  // A short number is more likely something else, and has a narrower type.
  const bool has_clock = pattern.clock > INT32_MAX;
  for (size_t at = 0, end = 0; at < sql.size(); at = end) {
    const std::string_view rest = std::string_view(sql).substr(at);
    end = EndOfToken(sql, at);
    const std::string_view token = rest.substr(0, end - at);
    if (token.size() == 1) continue;
    if (has_clock && token == micros && !rest.starts_with(micros + ".") && sql[at - 1] != '.') {
      pattern.AddHole(Hole::kMicros, token);
    } else if (has_clock && rest.starts_with(instant)) {
      pattern.AddHole(Hole::kInstant, rest.substr(0, instant.size()));
      end = at + instant.size();
    } else if (!token.starts_with("podium_") || !rest.substr(token.size()).starts_with('(')) {
      continue;
    } else if (token == kEncodedTableFunction) {
      uint64_t handle = 0;
      const char* digits = token.end() + 1;
      const char* after = std::from_chars(digits, rest.end(), handle).ptr;
      std::optional<EncodedTable::Contents> table = EncodedTable::Find(handle);
      if (!table || table->rows->EstimateRows() > kMostRowsOfKeptPlan) return std::nullopt;
      if (pattern.AddHole(Hole::kTable, {digits, after})) pattern.tables.push_back(*table);
      end = after - sql.data();
    } else {
      const std::scoped_lock lock(mutex_);
      const auto function = functions_.find(token);
      if (function != functions_.end() && pattern.AddHole(Hole::kFunction, token)) {
        pattern.functions.push_back(function->second);
      }
    }
  }
  if (pattern.tables.empty()) return std::nullopt;
  return pattern;
}

KeptPlans::Plan* KeptPlans::Borrow(const Pattern& pattern, bool& is_new) {
  const std::string key = pattern.Key();
  const std::scoped_lock lock(mutex_);
  if (const auto kept = plans_.find(key); kept != plans_.end()) {
    kept->second->idle_cycles = 0;
    return kept->second->is_free.exchange(false) ? kept->second.get() : nullptr;
  }
  if (seen_.size() >= kMostSeen) seen_.clear();
  if (seen_.insert(Hash64(key)).second && !AreRepeatsForced()) return nullptr;
  auto plan = std::make_unique<Plan>();
  int64_t bytes = plan->bytes = pattern.EstimateBytes();
  for (const auto& [other_key, other] : plans_) bytes += other->bytes;
  is_new = bytes <= kPlansPerCaches * MemoryFor(MemoryUse::kCaches);
  return is_new ? plans_.emplace(key, std::move(plan)).first->second.get() : nullptr;
}

Result<void> KeptPlans::Prepare(const Pattern& pattern, Plan& plan) {
  plan.tables.reserve(pattern.tables.size());
  for (const auto& [codec, rows] : pattern.tables) {
    plan.tables.push_back(std::make_unique<EncodedTable>(codec, rows));
  }
  std::vector<std::string> names;
  names.reserve(pattern.functions.size());
  for (const std::shared_ptr<RowFunction>& function : pattern.functions) {
    const auto& forwarding =
        plan.functions.emplace_back(std::make_shared<ForwardingFunction>(function->signature()));
    names.push_back(PODIUM_TRY(engine_.Define(forwarding, engine_.UniqueName("forward"))));
  }
  std::string clock;
  if (pattern.ReadsClock())
    clock = PODIUM_TRY(engine_.Define(plan.clock, engine_.UniqueName("clock")));
  const std::string query = pattern.Render([&](Pattern::Hole hole, size_t number) {
    if (hole == Pattern::Hole::kMicros) return clock;
    return hole == Pattern::Hole::kTable ? std::to_string(plan.tables[number]->handle())
                                         : names[number];
  });
  if (!IsSelfContained(engine_, query)) return Fail(Code::kUnsupported, "it may go stale");
  plan.connection = PODIUM_TRY(Connect(engine_.database()));
  plan.statement = PODIUM_TRY(PrepareSql(plan.connection, query));
  return {};
}

std::optional<Result<void>> KeptPlans::Run(const std::string& sql, const UseStatement& use) {
  const std::optional<Pattern> pattern = PatternOf(sql);
  bool is_new = false;
  Plan* const plan = pattern ? Borrow(*pattern, is_new) : nullptr;
  if (plan == nullptr) return std::nullopt;

  std::optional<Result<void>> used;
  if (!is_new || Prepare(*pattern, *plan)) {
    for (size_t i = 0; i < plan->tables.size(); ++i) plan->tables[i]->Show(pattern->tables[i].rows);
    for (size_t i = 0; i < plan->functions.size(); ++i) {
      plan->functions[i]->target = pattern->functions[i];
    }
    plan->clock->now = pattern->clock;
    used = use(plan->statement);
  }
  const bool is_sound = used && *used;
  if (!is_sound) {
    // Closing the connection ends whatever still runs.
    plan->statement = Prepared();
    plan->connection = Connection();
  }
  for (const auto& table : plan->tables) table->Show(nullptr);
  for (const auto& function : plan->functions) function->target.reset();
  plan->is_free = is_sound;
  return used;
}

}  // namespace podium::sql
