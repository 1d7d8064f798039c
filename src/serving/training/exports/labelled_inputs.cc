#include "serving/training/exports/labelled_inputs.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "io/sql/cursor.h"
#include "io/sql/sql_format.h"
#include "serving/ranking/tree_inputs.h"
#include "serving/training/all_cores.h"
#include "serving/training/exports/label_roles.h"
#include "serving/training/late_lists.h"
#include "serving/training/offline_store.h"
#include "stages/features/training/joiner.h"

namespace podium::serving {
namespace {

/// A joined label has these, and then each role's id and values.
enum JoinedColumn { kLabelRow, kLabelTime, kLabelContext, kFirstRole };

/// Where one role is among a joined label's columns.
struct RoleColumns {
  size_t id = 0;
  size_t values = 0;  ///< How many follow it.

  [[nodiscard]] std::optional<std::string_view> IdIn(const sql::Batch& labels, size_t row) const {
    return labels[id].IsNull(row) ? std::nullopt : std::optional(labels[id].Text(row));
  }

  [[nodiscard]] RowPtr RowIn(const sql::Batch& labels, size_t row) const {
    return ReadRow(labels, row, id + 1, values);
  }
};

/// Turns joined labels into the numbers that trees take, by the code that serves. Thread-safe.
struct LabelReader {
  /// Row after row.
  [[nodiscard]] Result<std::vector<double>> Read(const sql::Batch& labels) const {
    std::vector<size_t> starts;
    for (size_t row = 0; row < labels.rows(); ++row) {
      if (row == 0 || !HaveOneScope(labels, row - 1, row)) starts.push_back(row);
    }
    starts.push_back(labels.rows());
    const size_t width = tree_inputs.inputs().size();
    std::vector<double> rows(labels.rows() * width);
    PODIUM_TRY(RunOnAllCores(starts.size() - 1, [&](size_t i) -> Result<void> {
      const size_t first = starts[i];
      const std::span<double> own =
          std::span(rows).subspan(first * width, (starts[i + 1] - first) * width);
      const Result<void> written = ScopeOf(labels, first).and_then([&](const Scope& scope) {
        return tree_inputs.Write(scope, ItemsOf(labels, first, starts[i + 1]), own, width);
      });
      if (written) return {};
      return Within(Format("label {}", labels[kLabelRow].At<int64_t>(first)), written.error());
    }));
    return rows;
  }

  [[nodiscard]] bool HaveOneScope(const sql::Batch& labels, size_t left, size_t right) const {
    const auto has_one_id = [&](const std::optional<RoleColumns>& role) {
      return !role || role->IdIn(labels, left) == role->IdIn(labels, right);
    };
    return labels[kLabelTime].At<Micros>(left) == labels[kLabelTime].At<Micros>(right) &&
           has_one_id(RoleColumns{kLabelContext}) && has_one_id(user) &&
           std::ranges::all_of(with, has_one_id);
  }

  [[nodiscard]] Result<Scope> ScopeOf(const sql::Batch& labels, size_t row) const {
    Visitor visitor;
    if (user) visitor.user_id = user->IdIn(labels, row);
    visitor.with.reserve(with.size());
    for (const auto& role : with)
      visitor.with.push_back(role ? role->IdIn(labels, row) : std::nullopt);
    if (!labels[kLabelContext].IsNull(row)) {
      visitor.context = PODIUM_TRY(inputs.ParseContext(labels[kLabelContext].Text(row)));
    }
    // The store is empty, so this gives only the ids.
    Scope scope = PODIUM_TRY(inputs.ReadScope(visitor, 0));
    if (user && inputs.users) scope.user.row = user->RowIn(labels, row);
    for (size_t i = 0; i < with.size(); ++i) {
      if (const auto& role = with[i]) scope.with[i].row = role->RowIn(labels, row);
    }
    return scope;
  }

  [[nodiscard]] std::vector<Entity> ItemsOf(const sql::Batch& labels, size_t first,
                                            size_t end) const {
    std::vector<std::string_view> ids(end - first);
    for (size_t row = first; row < end; ++row)
      ids[row - first] = item.IdIn(labels, row).value_or("");
    std::vector<Entity> items = inputs.UnknownItems(ids);
    for (size_t row = first; inputs.items && row < end; ++row) {
      items[row - first].row = item.RowIn(labels, row);
    }
    return items;
  }

  const Inputs& inputs;
  const TreeInputs& tree_inputs;
  std::optional<RoleColumns> user;
  RoleColumns item;
  std::vector<std::optional<RoleColumns>> with;
};

class LabelExporter {
 public:
  LabelExporter(const step::Context& context, const project::RankingSpec& spec,
                features::TrainingOptions options)
      : context_(context), spec_(spec), options_(std::move(options)) {
    options_.allow_unversioned |= spec.learn && spec.learn->allow_unversioned;
  }

  Result<Export> Run(const features::Labels& labels) {
    if (!spec_.user.empty() || spec_.learn) PODIUM_TRY(AddRole("user", spec_.user));
    PODIUM_TRY(AddRole("item", spec_.item));
    for (const auto& [name, group] : spec_.with) PODIUM_TRY(AddRole(name, group));
    const auto store = PODIUM_TRY(
        OfflineStore::Open(engine_, spec_, std::bind_front(&LabelExporter::ShapeOf, this)));
    const auto ranking = PODIUM_TRY(RankingSql::Open(spec_, store->inputs()));
    const auto tree_inputs = PODIUM_TRY(TreeInputs::Make(spec_, *ranking));
    const std::vector<learning::Input>& inputs = tree_inputs->inputs();
    if (inputs.empty()) {
      return Fail(Code::kUsage, Format("`{}` has no inputs to give labels", spec_.name),
                  "give it `user`, `item` or `inputs`; for what `learn` adds, leave out LABELS");
    }

    stored_ = PODIUM_TRY(features::StoreLabels(engine_, labels, options_.time_column));
    PODIUM_TRY(MatchRoles(spec_, stored_.columns, options_, roles_));
    LabelReader reader{ranking->inputs(), *tree_inputs};
    const Spool spool = PODIUM_TRY(Compute(PODIUM_TRY(JoinValues(reader)), reader));

    ExportColumns names;
    const std::string named_inputs = names.NameInputs(inputs, 1);
    std::string columns;
    for (const sql::Column& column : stored_.columns) {
      const std::string value = labels.is_all_text && !IsId(column)
                                    ? PODIUM_TRY(features::TypedLabel(engine_, stored_, column))
                                    : stored_.NameOf(column);
      columns += Format("{}, ", names.Name(value, column.name));
    }
    notes_.append_range(names.notes());
    const std::string row = Spool::ColumnAt(0);
    const sql::Relation& computed = spool.table();
    return Export{PODIUM_SQL(R"(
        SELECT {columns}{named_inputs} FROM {table} JOIN {computed} ON _row = {row} ORDER BY _row)",
                             columns, named_inputs, stored_.table, computed, row),
                  std::move(notes_)};
  }

 private:
  Result<void> AddRole(const std::string& name, const std::string& group) {
    roles_.push_back({name});
    if (group.empty()) return {};
    plans_.push_back(PODIUM_TRY(features::PlanGroup(context_, group, options_, specs_)));
    // Joined values go by their group's name.
    if (std::ranges::count(specs_, group, &project::FeatureSpec::name) > 1) {
      specs_.back().name = Format("{} as {}", group, name);
    }
    roles_.back().plan = &plans_.back();
    return {};
  }

  /// With no records, since the labels bring the values.
  Result<GroupRecords> ShapeOf(const std::string& group) const {
    const project::FeatureSpec* spec = PODIUM_TRY(FindGroup(context_.project, group));
    GroupRecords records;
    records.shape = PODIUM_TRY(features::PlanFromLake(context_, *spec));
    return records;
  }

  [[nodiscard]] bool IsId(const sql::Column& column) const {
    return std::ranges::contains(roles_, &column, &LabelRole::ids);
  }

  /// Gives a query of the joined labels, and tells `reader` their columns.
  Result<std::string> JoinValues(LabelReader& reader) {
    features::Joiner joiner(context_, stored_, options_.known_at);
    std::vector<std::string> missing;
    joiner.AddColumn("labels._row", "_label");
    joiner.AddColumn("labels._at", "_label_time");
    joiner.AddColumn(ContextOfLabel(stored_, reader.inputs.context, missing), "_context");
    size_t next = kFirstRole;
    for (const auto& [name, plan, ids] : roles_) {
      std::optional<RoleColumns> columns;
      if (ids != nullptr) {
        const sql::Type type = plan != nullptr ? plan->entity.type : sql::Type();
        joiner.AddColumn(features::EntityText(stored_.NameOf(*ids), ids->type, type),
                         Format("_id{}", next));
        if (plan != nullptr) PODIUM_TRY(joiner.AddGroup(*plan, *ids));
        columns = {next, plan != nullptr ? plan->values.size() : 0};
        next += 1 + columns->values;
      } else {
        missing.push_back(name);
      }
      if (name == "user") {
        reader.user = columns;
      } else if (name == "item") {
        reader.item = columns.value_or(reader.item);
      } else {
        reader.with.push_back(columns);
      }
    }
    features::TrainingSet joined = PODIUM_TRY(joiner.Finish());
    notes_ = std::move(joined.notes);
    if (!missing.empty()) {
      notes_.push_back(Format("the labels have no column `{}`, so each is as a request without it",
                              Join(missing, "` or `")));
    }
    return std::move(joined.query);
  }

  /// Gives each label's `_row` and its inputs.
  Result<Spool> Compute(const std::string& joined, const LabelReader& reader) {
    const size_t width = reader.tree_inputs.inputs().size();
    std::vector<sql::Type> types(1 + width, {sql::Kind::kDouble});
    types.front() = {sql::Kind::kBigInt};
    Spool spool = PODIUM_TRY(Spool::Create(engine_, types));
    const auto cursor = PODIUM_TRY(engine_.OpenCursor(joined));
    while (const sql::Batch* labels = PODIUM_TRY(cursor->Next())) {
      const std::vector<double> rows = PODIUM_TRY(reader.Read(*labels));
      size_t next = 0;
      PODIUM_TRY(spool.Add(labels->rows(), [&](std::span<sql::VectorWriter> out, size_t row) {
        out[0].SetInteger(row, (*labels)[kLabelRow].At<int64_t>(next));
        WriteInputs(std::span(rows).subspan(next++ * width, width), out.subspan(1), row);
      }));
    }
    return spool;
  }

  const step::Context& context_;
  sql::Engine& engine_ = context_.engine();
  const project::RankingSpec& spec_;
  features::TrainingOptions options_;
  std::deque<project::FeatureSpec> specs_;
  std::deque<features::Plan> plans_;
  std::vector<LabelRole> roles_;
  features::StoredLabels stored_;
  std::vector<std::string> notes_;
};

}  // namespace

Result<Export> ExportLabelledInputs(const step::Context& context, const project::RankingSpec& spec,
                                    const features::Labels& labels,
                                    const features::TrainingOptions& options) {
  return LabelExporter(context, spec, options).Run(labels);
}

}  // namespace podium::serving
