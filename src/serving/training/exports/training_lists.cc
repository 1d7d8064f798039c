#include "serving/training/exports/training_lists.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "serving/training/training_data.h"

namespace podium::serving {
namespace {

enum ListColumn { kList, kListUser, kListItem, kListTime, kLabel, kPosition, kFirstListInput };

constexpr auto kListColumnNames =
    std::to_array<const char*>({"list", "user_id", "item_id", "time", "label", "position"});

constexpr size_t kListRowsAtOnce = 16'000;

class ListSpool {
 public:
  ListSpool(Spool& spool, size_t width) : spool_(spool), width_(width) {}

  Result<void> Add(const learning::LabelledList& list) {
    if (list.labels.empty()) return {};
    waiting_.push_back(list);
    rows_ += list.labels.size();
    return rows_ < kListRowsAtOnce ? Result<void>() : Flush();
  }

  Result<void> Flush() {
    auto list = waiting_.begin();
    size_t place = 0;
    const auto write_next = [&](std::span<sql::VectorWriter> out, size_t row) {
      out[kList].SetInteger(row, lists_ + 1);
      out[kListUser].SetTextOrNull(row, list->user);
      out[kListItem].SetText(row, list->examples.items[place]);
      out[kListTime].SetInteger(row, list->time);
      out[kLabel].SetInteger(row, static_cast<int>(list->labels[place]));
      list->positions.empty() ? out[kPosition].SetNull(row)
                              : out[kPosition].SetInteger(row, list->positions[place]);
      WriteInputs(std::span(list->examples.inputs).subspan(place * width_, width_),
                  out.subspan(kFirstListInput), row);
      if (++place < list->labels.size()) return;
      place = 0;
      ++list;
      ++lists_;
    };
    PODIUM_TRY(spool_.Add(std::exchange(rows_, 0), write_next));
    waiting_.clear();
    return {};
  }

  [[nodiscard]] int64_t lists() const { return lists_; }

 private:
  Spool& spool_;
  size_t width_;
  std::vector<learning::LabelledList> waiting_;
  size_t rows_ = 0;
  int64_t lists_ = 0;
};

}  // namespace

Result<Export> ExportTrainingLists(const step::Context& context, const project::RankingSpec& spec) {
  using sql::Kind;
  const std::unique_ptr<TrainingData> data = PODIUM_TRY(TrainingData::Load(context, spec));
  PODIUM_TRY(data->LoadFeedback());
  const std::vector<learning::Input>& inputs = data->inputs();
  std::vector<sql::Type> types = {{Kind::kBigInt},      {Kind::kVarchar}, {Kind::kVarchar},
                                  {Kind::kTimestampTz}, {Kind::kInteger}, {Kind::kInteger}};
  types.resize(kFirstListInput + inputs.size(), {Kind::kDouble});
  Spool spool = PODIUM_TRY(Spool::Create(context.engine(), types));
  ListSpool lists(spool, inputs.size());
  PODIUM_TRY(learning::VisitTrainingLists(data->interactions, *data, data->options,
                                          std::bind_front(&ListSpool::Add, &lists)));
  PODIUM_TRY(lists.Flush());
  if (lists.lists() == 0) {
    return Fail(
        Code::kBadInput,
        Format("`{}` has too little data for any list: {} before {}", spec.name,
               Counted(std::ssize(data->interactions.events), "event"), FormatInstant(context.now)),
        "lists need users who come back; load more events, or shorten `learn.horizon`");
  }

  ExportColumns names;
  const std::string named_inputs = names.NameInputs(inputs, kFirstListInput);
  std::string columns;
  for (size_t i = 0; i < kListColumnNames.size(); ++i) {
    columns += Format("{}, ", names.Name(Spool::ColumnAt(i), kListColumnNames[i]));
  }
  Export lines{PODIUM_SQL("SELECT {columns}{named_inputs} FROM {table}", columns, named_inputs,
                          spool.table()),
               names.notes()};
  lines.notes.append_range(PODIUM_TRY(data->Notes()));
  return lines;
}

}  // namespace podium::serving
