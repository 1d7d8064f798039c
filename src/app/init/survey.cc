#include "app/init/survey.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <unordered_map>

#include "app/init/names.h"
#include "base/hash.h"
#include "base/text.h"

namespace podium::init {
namespace {

using values::JsonKind;
using values::JsonNode;
using values::Scalar;

/// These bound memory: the fields that are followed, and those whose every value is remembered.
constexpr size_t kMaxFields = 20'000;
constexpr size_t kMaxIdFields = 16;

struct Field {
  explicit Field(std::string dotted)
      : path(std::move(dotted)), name(SnakeCase(path)), scalars(name), elements(name) {}

  std::string path;
  std::string name;
  int64_t scalar_count = 0;
  int64_t array_count = 0;
  int64_t object_count = 0;
  ValueProfile scalars;
  ValueProfile elements;  ///< Of its arrays.
  bool too_complex = false;
  bool may_be_key = false;
  std::unordered_map<uint64_t, uint64_t> record_of_value;  ///< Hashes, while it may be a key.
  std::vector<std::unique_ptr<Field>> members;
  std::map<std::string, Field*, std::less<>> member_by_key;
};

class Surveyor {
 public:
  explicit Surveyor(const values::Dialect& dialect) : casts_(dialect) {}

  void Add(const files::Record& record) {
    ++survey_.records;
    const JsonNode* root = record.problem.empty() ? parser_.Parse(record.data) : nullptr;
    if (root == nullptr || root->kind != JsonKind::kObject) {
      ++survey_.broken_records;
      if (!record.lost_bytes.empty()) ++survey_.undecodable_records;
      return;
    }
    record_hash_ = Hash64(record.data);
    AddMembers(root_, *root, 0);
  }

  Survey Finish(bool read_all) && {
    survey_.tabular = casts_.dialect.tabular;
    survey_.read_all = read_all;
    survey_.has_more_columns = root_.too_complex;
    for (const auto& field : root_.members) Collect(*field);
    return std::move(survey_);
  }

 private:
  void AddMembers(Field& parent, const JsonNode& object, int depth) {
    for (const JsonNode& value : object) {
      if (Field* field = Member(parent, value.key, depth)) AddValue(*field, value, depth);
    }
  }

  /// Null past the limits.
  Field* Member(Field& parent, std::string_view key, int depth) {
    if (const auto found = parent.member_by_key.find(key); found != parent.member_by_key.end()) {
      return found->second;
    }
    const size_t room = depth == 0 ? kMaxColumns : kMaxNestedFields;
    if (key.empty() || parent.members.size() == room || depth == kMaxNesting ||
        fields_ == kMaxFields) {
      parent.too_complex = true;
      return nullptr;
    }
    ++fields_;
    const std::string path = depth == 0 ? std::string(key) : Format("{}.{}", parent.path, key);
    Field* field = parent.members.emplace_back(std::make_unique<Field>(path)).get();
    field->may_be_key = NamesId(field->name) && id_fields_++ < kMaxIdFields;
    return parent.member_by_key[std::string(key)] = field;
  }

  void AddValue(Field& field, const JsonNode& value, int depth) {
    if (value.kind == JsonKind::kObject) {
      ++field.object_count;
      AddMembers(field, value, depth + 1);
    } else if (value.kind == JsonKind::kArray) {
      ++field.array_count;
      for (const JsonNode& element : value) {
        field.too_complex |= element.is_container();
        if (!field.too_complex && !IsEmpty(element)) field.elements.Add(element, casts_);
      }
    } else if (!IsEmpty(value)) {
      ++field.scalar_count;
      field.scalars.Add(value, casts_);
      if (field.may_be_key) NoteId(field, Trim(value.text));
    }
  }

  static bool IsEmpty(const JsonNode& value) {
    return value.kind == JsonKind::kNull || Trim(value.text).empty();
  }

  /// Ids are compared as numbers where they can be, since `7` and `7.0` may become one key.
  void NoteId(Field& field, std::string_view text) {
    const std::optional<values::Cell> number = casts_.Try(casts_.decimal, text, casts_.dialect);
    const bool is_padded = text.starts_with('0');
    const uint64_t id =
        number && !is_padded ? Hash64(FormatDecimal(number->integer, 0)) : Hash64(text);
    if (field.record_of_value.emplace(id, record_hash_).first->second == record_hash_) return;
    field.may_be_key = false;
    field.record_of_value.clear();
  }

  void Collect(const Field& field) {
    const int shapes =
        std::ranges::count_if(std::array{field.scalar_count, field.array_count, field.object_count},
                              [](int64_t count) { return count > 0; });
    if (field.too_complex || shapes > 1 || (field.object_count > 0 && field.members.empty())) {
      AddColumn(field, {.type = {Scalar::kJson}});
    } else if (field.object_count > 0) {
      for (const auto& member : field.members) Collect(*member);
    } else if (field.array_count > 0) {
      ValueProfile::Verdict verdict = field.elements.Judge();
      verdict.type.list_depth = 1;
      AddColumn(field, std::move(verdict));
    } else {
      AddColumn(field, field.scalars.Judge());
    }
  }

  void AddColumn(const Field& field, ValueProfile::Verdict verdict) {
    if (survey_.columns.size() == kMaxColumns) {
      survey_.has_more_columns = true;
      return;
    }
    const bool always_present = verdict.null_words.empty() &&
                                field.scalar_count == survey_.records - survey_.broken_records;
    survey_.columns.push_back(
        {FreeName(field.name), field.path, std::move(verdict), always_present, field.may_be_key});
  }

  [[nodiscard]] std::string FreeName(std::string stem) const {
    if (stem.empty()) stem = std::to_string(survey_.columns.size() + 1);
    if (IsDigit(stem.front())) stem.insert(0, "column_");
    std::string name = stem;
    for (int copy = 2; std::ranges::contains(survey_.columns, name, &SurveyedColumn::name);
         ++copy) {
      name = Format("{}_{}", stem, copy);
    }
    return name;
  }

  Casts casts_;
  values::JsonParser parser_;
  Field root_{""};
  Survey survey_;
  uint64_t record_hash_ = 0;
  size_t fields_ = 0;
  size_t id_fields_ = 0;
};

constexpr int64_t kRowsToSeeHeader = 100;

/// A table's first column is hardly ever named by a number or a date.
bool StartsWithData(const Survey& survey) {
  if (!survey.tabular || survey.columns.empty()) return false;
  const std::string& name = survey.columns.front().path;
  return name.find_first_of("0123456789") <= 1 && name[0] != 'T' && name[0] != 'Z' &&
         name.find_first_not_of("0123456789-+.,:/%$ TZ") == std::string::npos;
}

Result<Survey> SurveyWith(const std::string& file, const files::ReadOptions& options,
                          const files::OpenContext& context,
                          int64_t max_records = kMaxSurveyedRecords) {
  const auto reader = PODIUM_TRY(files::OpenReader(file, options, context));
  return SurveyRecords(*reader, max_records);
}

}  // namespace

Result<Survey> SurveyRecords(files::Reader& reader, int64_t max_records) {
  Surveyor surveyor(values::Dialect::Parse(reader.dialect()));
  files::Record record;
  for (int64_t count = 0; PODIUM_TRY(reader.Next(record)); ++count) {
    if (count == max_records) return std::move(surveyor).Finish(false);
    surveyor.Add(record);
  }
  return std::move(surveyor).Finish(true);
}

Result<Survey> SurveyFile(const std::string& file, const std::string& encoding,
                          const files::OpenContext& context) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    return Fail(
        Code::kUsage,
        std::filesystem::exists(file, ignored) ? "this is not a file" : "there is no such file",
        "name one CSV, JSON, Parquet or Excel file");
  }
  const Survey start = PODIUM_TRY(
      SurveyWith(file, {.encoding = encoding, .header = true}, context, kRowsToSeeHeader));
  files::ReadOptions options{.encoding = encoding};
  // With no `header`, a reader refuses a first row that looks like data.
  const bool headerless = StartsWithData(start) || !SurveyWith(file, options, context, 1);
  if (headerless) options.header = false;
  Survey survey = PODIUM_TRY(SurveyWith(file, options, context));
  survey.headerless = headerless;
  survey.encoding = encoding;
  if (!survey.columns.empty()) return survey;
  if (survey.undecodable_records > 0) {
    return Fail(Code::kBadInput, "none of its records is valid text",
                "give its encoding, as in `--encoding windows-1252`");
  }
  return Fail(Code::kBadInput, "it has no records to take columns from",
              "name a file with a header and a row, or with a JSON object");
}

}  // namespace podium::init
