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

}  // namespace

NestedValues::NestedValues(int64_t budget_bytes, std::string scratch_folder)
    : budget_bytes_(budget_bytes), file_(std::move(scratch_folder)) {
  memory_.reserve(budget_bytes);
}

storage::SpillFile::Extent NestedValues::Put(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_ += std::ssize(bytes);
  if (bytes_ <= budget_bytes_) {
    memory_ += bytes;
    return {bytes_ - std::ssize(bytes), bytes.size()};
  }
  const Result<storage::SpillFile::Extent> extent = file_.Append(bytes);
  if (extent) return {budget_bytes_ + extent->offset, extent->size};
  status_ = std::unexpected(extent.error());
  return {};
}

void NestedValues::Store(const sql::Batch& rows, sql::VectorWriter& places) {
  std::string bytes;
  for (size_t row = 0; row < rows.rows(); ++row) {
    bytes.clear();
    for (size_t column = 0; column < rows.columns(); ++column) {
      EncodeValue(ReadValue(rows[column], row), rows[column].type(), bytes);
    }
    const auto [offset, size] = Put(bytes);
    places.child(0).SetInteger(row, offset);
    places.child(1).SetInteger(row, size);
  }
}

void NestedValues::Fetch(const sql::Batch& places, sql::VectorWriter& rows) const {
  for (size_t row = 0; row < places.rows(); ++row) {
    const auto offset = places[0].child(0).At<int64_t>(row);
    const auto size = places[0].child(1).At<size_t>(row);
    const Result<std::string> bytes = offset < budget_bytes_
                                          ? memory_.substr(offset, size)
                                          : file_.Read({offset - budget_bytes_, size});
    rows.child(0).SetTextOrNull(row, bytes ? "" : bytes.error().message);
    ByteReader in(bytes ? std::string_view(*bytes) : "");
    for (size_t member = 1; member < rows.type().children.size(); ++member) {
      WriteValue(DecodeValue(in, rows.child(member).type()), rows.child(member), row);
    }
  }
}

Result<std::string> NestedValues::StoreSql(sql::Engine& engine,
                                           const std::vector<sql::Column>& columns) {
  sql::RowFunction::Signature signature{.result = PlaceType()};
  for (const sql::Column& column : columns) signature.parameters.push_back(column.type);
  const auto store = std::bind_front(&NestedValues::Store, shared_from_this());
  return Format("{}({})", PODIUM_TRY(sql::DefineLambda(engine, signature, store)),
                sql::QuoteNames(sql::NamesOf(columns)));
}

Result<std::string> NestedValues::FetchSql(sql::Engine& engine,
                                           const std::vector<sql::Column>& columns,
                                           const std::string& place) {
  sql::Type row{.kind = Kind::kStruct, .children = {{"_problem", {}}}};
  row.children.append_range(columns);
  const auto fetch = std::bind_front(&NestedValues::Fetch, shared_from_this());
  return Format("{}({})", PODIUM_TRY(sql::DefineLambda(engine, {{PlaceType()}, row}, fetch)),
                place);
}

}  // namespace podium::features
