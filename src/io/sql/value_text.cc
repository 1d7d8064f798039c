#include "io/sql/value_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/time.h"
#include "io/sql/value.h"

namespace podium::sql {
namespace {

/// The shortest digits that read back as the same value.
template <typename Real>
void AppendReal(std::string& out, Real value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const bool plain = value == 0 || (std::abs(value) >= 1e-5 && std::abs(value) < 1e16);
  std::array<char, 64> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), value,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string_view text(digits.data(), end);
  out += text;
  if (plain && !text.contains('.')) out += ".0";
}

void AppendBlob(std::string& out, std::string_view bytes) {
  for (const char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      out += byte;
    } else {
      out += Format("\\x{:02X}", static_cast<unsigned char>(byte));
    }
  }
}

void AppendUuid(std::string& out, Int128 bits) {
  const auto high = static_cast<uint64_t>(bits >> 64);
  const auto low = static_cast<uint64_t>(bits);
  out += Format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xFFFF,
                high & 0xFFFF, low >> 48, low & 0xFFFF'FFFF'FFFF);
}

void AppendMoment(std::string& out, Kind kind, int64_t value) {
  const int64_t infinity = kind == Kind::kDate ? std::numeric_limits<int32_t>::max()
                                               : std::numeric_limits<int64_t>::max();
  if (value == infinity || value == -infinity) {
    out += value > 0 ? "infinity" : "-infinity";
  } else {
    out += kind == Kind::kDate ? FormatDate(value) : FormatInstant(value);
  }
}

/// One row of a vector, and below, a `Value`, as the writers see them.
struct VectorCell {
  const Vector& vector;
  size_t row;

  [[nodiscard]] const Type& type() const { return vector.type(); }
  [[nodiscard]] bool IsNull() const { return vector.IsNull(row); }
  [[nodiscard]] Int128 Integer() const { return vector.Integer(row); }
  [[nodiscard]] double Real() const { return vector.Real(row); }
  [[nodiscard]] std::string_view Text() const { return vector.Text(row); }
  [[nodiscard]] size_t CountItems() const { return vector.Items(row).length; }
  [[nodiscard]] VectorCell Member(size_t child) const { return {vector.child(child), row}; }
  [[nodiscard]] VectorCell Item(size_t item, size_t child) const {
    return {vector.child(child), vector.Items(row).offset + item};
  }
};

struct ValueCell {
  const Value& value;
  const Type& its_type;

  [[nodiscard]] const Type& type() const { return its_type; }
  [[nodiscard]] bool IsNull() const { return value.is_null; }
  [[nodiscard]] Int128 Integer() const { return value.integer; }
  [[nodiscard]] double Real() const { return value.real; }
  [[nodiscard]] std::string_view Text() const { return value.text; }
  [[nodiscard]] size_t CountItems() const { return value.parts.size() / its_type.children.size(); }
  [[nodiscard]] ValueCell Member(size_t child) const { return Item(0, child); }
  [[nodiscard]] ValueCell Item(size_t item, size_t child) const {
    return {value.parts[(item * its_type.children.size()) + child], its_type.children[child].type};
  }
};

template <typename Cell>
void WriteJson(std::string& out, const Cell& cell);

template <typename Cell>
void WriteText(std::string& out, const Cell& cell) {
  switch (const Kind kind = cell.type().kind) {
    case Kind::kBoolean:
      out += cell.Integer() != 0 ? "true" : "false";
      return;
    case Kind::kFloat:
      return AppendReal(out, static_cast<float>(cell.Real()));
    case Kind::kDouble:
      return AppendReal(out, cell.Real());
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return AppendMoment(out, kind, static_cast<int64_t>(cell.Integer()));
    case Kind::kTime:
      out += FormatTimeOfDay(static_cast<Micros>(cell.Integer()));
      return;
    case Kind::kVarchar:
    case Kind::kJson:
      out += cell.Text();
      return;
    case Kind::kBlob:
      return AppendBlob(out, cell.Text());
    case Kind::kUuid:
      return AppendUuid(out, cell.Integer());
    case Kind::kStruct:
    case Kind::kList:
    case Kind::kMap:
      return WriteJson(out, cell);
    default:
      out += FormatDecimal(cell.Integer(), cell.type().scale);
  }
}

template <typename Cell>
void WriteAsJsonString(std::string& out, const Cell& cell) {
  std::string text;
  WriteText(text, cell);
  AppendJsonString(out, text);
}

template <typename Cell>
void WriteItems(std::string& out, const Cell& cell) {
  const bool is_map = cell.type().kind == Kind::kMap;
  out += is_map ? '{' : '[';
  for (size_t item = 0; item < cell.CountItems(); ++item) {
    if (item > 0) out += ',';
    if (is_map) {
      WriteAsJsonString(out, cell.Item(item, 0));
      out += ':';
    }
    WriteJson(out, cell.Item(item, is_map ? 1 : 0));
  }
  out += is_map ? '}' : ']';
}

template <typename CellAt>
void WriteObject(std::string& out, const std::vector<Column>& members, CellAt cell_at) {
  out += '{';
  for (size_t i = 0; i < members.size(); ++i) {
    if (i > 0) out += ',';
    AppendJsonString(out, members[i].name.empty() ? Format("_{}", i + 1) : members[i].name);
    out += ':';
    WriteJson(out, cell_at(i));
  }
  out += '}';
}

template <typename Cell>
void WriteJson(std::string& out, const Cell& cell) {
  const Kind kind = cell.type().kind;
  const bool is_real = IsReal(cell.type());
  if (kind == Kind::kNull || cell.IsNull()) {
    out += "null";
  } else if (kind == Kind::kVarchar) {
    AppendJsonString(out, cell.Text());
  } else if (kind == Kind::kJson) {
    // In valid JSON a line break can only be white space, and a row must stay on its line.
    for (const char c : cell.Text()) out += c == '\n' || c == '\r' ? ' ' : c;
  } else if (kind == Kind::kList || kind == Kind::kMap) {
    WriteItems(out, cell);
  } else if (kind == Kind::kStruct) {
    WriteObject(out, cell.type().children, [&](size_t i) { return cell.Member(i); });
  } else if (is_real ? std::isfinite(cell.Real()) : IsNumber(kind) || kind == Kind::kBoolean) {
    WriteText(out, cell);
  } else {
    WriteAsJsonString(out, cell);
  }
}

void AppendCell(std::string& line, std::string text, bool escapes_formula) {
  if (escapes_formula && !text.empty() && std::string_view("=+-@\t\r").contains(text[0])) {
    text.insert(0, "'");
  }
  const bool needs_quotes = text.empty() || text.find_first_of(",\"\r\n") != std::string::npos;
  line += needs_quotes ? '"' + ReplaceAll(text, "\"", "\"\"") + '"' : text;
}

}  // namespace

void AppendText(std::string& out, const Vector& vector, size_t row) {
  WriteText(out, VectorCell{vector, row});
}

void AppendJson(std::string& out, const Vector& vector, size_t row) {
  WriteJson(out, VectorCell{vector, row});
}

void AppendJson(std::string& out, const Value& value, const Type& type) {
  WriteJson(out, ValueCell{value, type});
}

void AppendJsonRow(std::string& out, const std::vector<Column>& columns, const Batch& batch,
                   size_t row) {
  WriteObject(out, columns, [&](size_t i) { return VectorCell{batch[i], row}; });
}

void AppendCsvHeader(std::string& out, const std::vector<Column>& columns, bool escape_formulas) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) out += ',';
    AppendCell(out, columns[i].name, escape_formulas);
  }
  out += '\n';
}

void AppendCsvRow(std::string& out, const Batch& batch, size_t row, bool escape_formulas) {
  for (size_t i = 0; i < batch.columns(); ++i) {
    if (i > 0) out += ',';
    if (batch[i].IsNull(row)) continue;
    std::string text;
    AppendText(text, batch[i], row);
    AppendCell(out, std::move(text), escape_formulas && !IsNumber(batch[i].type().kind));
  }
  out += '\n';
}

}  // namespace podium::sql
