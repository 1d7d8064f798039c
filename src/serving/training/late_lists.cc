#include "serving/training/late_lists.h"

#include <algorithm>
#include <ranges>

#include "io/sql/cursor.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "serving/ranking/tree_inputs.h"
#include "serving/training/all_cores.h"
#include "serving/training/offline_store.h"
#include "stages/features/training/joiner.h"

namespace podium::serving {
namespace {

using learning::LabelledList;

constexpr size_t kListsAtOnce = 32;

/// The values of one group for each id of each list, as of the list's time, in that order.
class ListValues {
 public:
  using IdsOf = std::span<const std::string> (*)(const LabelledList&);

  Result<void> Compute(PastGroups& groups, const std::string& name,
                       std::span<LabelledList* const> lists, IdsOf ids_of) {
    const PastGroup& group = *PODIUM_TRY(groups.Get(name));
    const Micros last = std::ranges::max(lists, {}, &LabelledList::time)->time;
    const step::Context then = PODIUM_TRY(group.ContextAt(last));
    const features::StoredLabels ids = PODIUM_TRY(StoreIds(then.engine(), lists, ids_of));
    const features::Plan plan = groups.PlanToTrain(group);
    features::Joiner joiner(then, ids, false);
    PODIUM_TRY(joiner.AddValues(plan, ids.columns.front()));
    cursor_ = PODIUM_TRY(then.engine().OpenCursor(PODIUM_TRY(joiner.Finish()).query));
    return {};
  }

  /// Null if nothing was computed.
  Result<RowPtr> Next() {
    if (cursor_ == nullptr) return nullptr;
    for (; batch_ == nullptr || row_ == batch_->rows(); row_ = 0) {
      batch_ = PODIUM_TRY(cursor_->Next());
      PODIUM_CHECK(batch_ != nullptr);
    }
    return ReadRow(*batch_, row_++, 0, batch_->columns());
  }

 private:
  static Result<features::StoredLabels> StoreIds(sql::Engine& engine,
                                                 std::span<LabelledList* const> lists,
                                                 IdsOf ids_of) {
    int64_t number = 0;
    size_t place = 0;
    const auto fill = [&](std::span<sql::VectorWriter> columns) {
      size_t row = 0;
      for (; row < sql::kBatchRows && !lists.empty(); ++row) {
        const std::span<const std::string> ids = ids_of(*lists.front());
        columns[0].SetInteger(row, number++);
        columns[1].SetInteger(row, lists.front()->time);
        columns[2].SetText(row, ids[place]);
        if (++place < ids.size()) continue;
        place = 0;
        lists = lists.subspan(1);
      }
      return row;
    };
    features::StoredLabels stored{sql::Relation::Named(engine.UniqueName("ids")), {{"id", {}}}};
    const sql::Type integer{sql::Kind::kBigInt};
    const std::vector<sql::Column> columns = {
        {"_row", integer}, {"_at", integer}, {stored.NameOf(stored.columns.front()), {}}};
    const sql::Relation rows = PODIUM_TRY(sql::DefineRows(engine, columns, fill));
    stored.count = PODIUM_TRY(engine.executor().CreateTable(stored.table, rows.SelectAll(),
                                                            sql::Visibility::kCursorsToo));
    return stored;
  }

  std::unique_ptr<sql::Cursor> cursor_;
  const sql::Batch* batch_ = nullptr;
  size_t row_ = 0;
};

}  // namespace

Result<void> RewriteGroupInputs(const step::Context& context, const project::RankingSpec& spec,
                                PastGroups& groups, std::span<LabelledList* const> lists,
                                size_t width, int threads) {
  if (lists.empty() || (spec.user.empty() && spec.item.empty())) return {};
  const auto store = PODIUM_TRY(OfflineStore::Open(context.engine(), spec, groups.At(context.now)));
  const auto ranking = PODIUM_TRY(RankingSql::Open(spec, store->inputs()));
  const auto tree_inputs = PODIUM_TRY(TreeInputs::Make(spec, *ranking));
  if (tree_inputs->inputs().empty()) return {};
  ListValues users;
  ListValues items;
  const ListValues::IdsOf user_of = [](const LabelledList& list) {
    return std::span(&list.user, 1);
  };
  const ListValues::IdsOf items_of = [](const LabelledList& list) {
    return std::span(list.examples.items);
  };
  if (!spec.user.empty()) PODIUM_TRY(users.Compute(groups, spec.user, lists, user_of));
  if (!spec.item.empty()) PODIUM_TRY(items.Compute(groups, spec.item, lists, items_of));

  for (const auto some : lists | std::views::chunk(kListsAtOnce)) {
    std::vector<std::pair<Scope, std::vector<Entity>>> requests;
    requests.reserve(some.size());
    for (const LabelledList* list : some) {
      const std::vector<std::string_view> ids(std::from_range, list->examples.items);
      // The store is empty, so these give only the ids.
      const Visitor visitor{.user_id = list->user};
      auto& [scope, entities] = requests.emplace_back(
          PODIUM_TRY(ranking->inputs().ReadScope(visitor, 0)), ranking->inputs().UnknownItems(ids));
      scope.user.row = PODIUM_TRY(users.Next());
      for (Entity& item : entities) item.row = PODIUM_TRY(items.Next());
    }
    const auto write = [&](size_t i) {
      const auto& [scope, entities] = requests[i];
      return tree_inputs->Write(scope, entities, some[static_cast<ptrdiff_t>(i)]->examples.inputs,
                                width);
    };
    PODIUM_TRY(RunOnAllCores(requests.size(), write, threads));
  }
  return {};
}

RowPtr ReadRow(const sql::Batch& batch, size_t row, size_t first, size_t count) {
  Row read;
  read.values.reserve(count);
  for (size_t i = 0; i < count; ++i) read.values.push_back(sql::ReadValue(batch[first + i], row));
  return std::make_shared<const Row>(std::move(read));
}

}  // namespace podium::serving
