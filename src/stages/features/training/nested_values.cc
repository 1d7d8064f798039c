#include "stages/features/training/nested_values.h"

#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_text.h"
#include "io/sql/value.h"

namespace podium::features {
namespace {

using sql::Kind;

sql::Type PlaceType() {
  return {.kind = Kind::kStruct,
          .children = {{"offset", {Kind::kBigInt}}, {"size", {Kind::kBigInt}}}};
}

class PutFunction : public sql::RowFunction {
 public:
  PutFunction(std::shared_ptr<NestedValues> store, std::vector<sql::Type> types)
      : RowFunction({std::move(types), PlaceType()}), store_(std::move(store)) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    std::string bytes;
    for (size_t row = 0; row < arguments.rows(); ++row) {
      bytes.clear();
      for (size_t column = 0; column < arguments.columns(); ++column) {
        EncodeValue(ReadValue(arguments[column], row), arguments[column].type(), bytes);
      }
      const auto [offset, size] = store_->Put(bytes);
      result.child(0).SetInteger(row, offset);
      result.child(1).SetInteger(row, size);
    }
  }

 private:
  std::shared_ptr<NestedValues> store_;
};

class GetFunction : public sql::RowFunction {
 public:
  GetFunction(std::shared_ptr<NestedValues> store, sql::Type row)
      : RowFunction({{PlaceType()}, std::move(row)}), store_(std::move(store)) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    const sql::Vector& places = arguments[0];
    for (size_t row = 0; row < arguments.rows(); ++row) {
      const Result<std::string> bytes =
          store_->Get({places.child(0).At<int64_t>(row), places.child(1).At<size_t>(row)});
      result.child(0).SetTextOrNull(row, bytes ? "" : bytes.error().message);
      ByteReader in(bytes ? std::string_view(*bytes) : "");
      for (size_t member = 1; member < result.type().children.size(); ++member) {
        WriteValue(DecodeValue(in, result.child(member).type()), result.child(member), row);
      }
    }
  }

 private:
  std::shared_ptr<NestedValues> store_;
};

}  // namespace

NestedValues::NestedValues(int64_t budget_bytes, std::string scratch_folder)
    : budget_bytes_(budget_bytes), file_(std::move(scratch_folder)) {
  memory_.reserve(budget_bytes);
}

SpillFile::Extent NestedValues::Put(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_ += std::ssize(bytes);
  if (bytes_ <= budget_bytes_) {
    memory_ += bytes;
    return {bytes_ - std::ssize(bytes), bytes.size()};
  }
  const Result<SpillFile::Extent> extent = file_.Append(bytes);
  if (extent) return {budget_bytes_ + extent->offset, extent->size};
  error_ = extent.error();
  return {};
}

Result<std::string> NestedValues::Get(SpillFile::Extent place) const {
  if (place.offset < budget_bytes_) return memory_.substr(place.offset, place.size);
  return file_.Read({place.offset - budget_bytes_, place.size});
}

Result<void> NestedValues::Status() const {
  if (error_) return std::unexpected(*error_);
  return {};
}

Result<std::string> PutSql(sql::Engine& engine, const std::shared_ptr<NestedValues>& store,
                           const std::vector<sql::Column>& columns) {
  std::vector<sql::Type> types;
  types.reserve(columns.size());
  for (const sql::Column& column : columns) types.push_back(column.type);
  return Format("{}({})",
                PODIUM_TRY(engine.Define(std::make_shared<PutFunction>(store, std::move(types)))),
                sql::QuoteNames(sql::NamesOf(columns)));
}

Result<std::string> GetSql(sql::Engine& engine, const std::shared_ptr<NestedValues>& store,
                           const std::vector<sql::Column>& columns, const std::string& place) {
  sql::Type row{.kind = Kind::kStruct, .children = {{"_problem", {}}}};
  row.children.append_range(columns);
  return Format("{}({})",
                PODIUM_TRY(engine.Define(std::make_shared<GetFunction>(store, std::move(row)))),
                place);
}

}  // namespace podium::features
