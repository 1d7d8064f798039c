#include "engine/value_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/time.h"

namespace podium::engine {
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

void AppendAsJsonString(std::string& out, const Vector& vector, size_t row) {
  std::string text;
  AppendText(text, vector, row);
  AppendJsonString(out, text);
}

void AppendItems(std::string& out, const Vector& vector, size_t row) {
  const bool is_map = vector.type().kind == Kind::kMap;
  const ItemRange items = vector.Items(row);
  out += is_map ? '{' : '[';
  for (size_t item = items.offset; item < items.offset + items.length; ++item) {
    if (item > items.offset) out += ',';
    if (is_map) {
      AppendAsJsonString(out, vector.child(0), item);
      out += ':';
    }
    AppendJson(out, vector.child(is_map ? 1 : 0), item);
  }
  out += is_map ? '}' : ']';
}

template <typename VectorAt>
void AppendObject(std::string& out, const std::vector<Column>& members, VectorAt vector_at,
                  size_t row) {
  out += '{';
  for (size_t i = 0; i < members.size(); ++i) {
    if (i > 0) out += ',';
    AppendJsonString(out, members[i].name.empty() ? Format("_{}", i + 1) : members[i].name);
    out += ':';
    AppendJson(out, vector_at(i), row);
  }
  out += '}';
}

}  // namespace

bool IsNumber(Kind kind) { return kind >= Kind::kTinyInt && kind <= Kind::kDecimal; }

void AppendText(std::string& out, const Vector& vector, size_t row) {
  switch (const Kind kind = vector.type().kind) {
    case Kind::kBoolean:
      out += vector.At<bool>(row) ? "true" : "false";
      return;
    case Kind::kFloat:
      return AppendReal(out, vector.At<float>(row));
    case Kind::kDouble:
      return AppendReal(out, vector.At<double>(row));
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return AppendMoment(out, kind, static_cast<int64_t>(vector.Integer(row)));
    case Kind::kTime:
      out += FormatTimeOfDay(vector.At<Micros>(row));
      return;
    case Kind::kVarchar:
    case Kind::kJson:
      out += vector.Text(row);
      return;
    case Kind::kBlob:
      return AppendBlob(out, vector.Text(row));
    case Kind::kUuid:
      return AppendUuid(out, vector.Integer(row));
    case Kind::kStruct:
    case Kind::kList:
    case Kind::kMap:
      return AppendJson(out, vector, row);
    default:
      out += FormatDecimal(vector.Integer(row), vector.type().scale);
  }
}

void AppendJson(std::string& out, const Vector& vector, size_t row) {
  const Kind kind = vector.type().kind;
  const bool is_real = kind == Kind::kFloat || kind == Kind::kDouble;
  if (kind == Kind::kNull || vector.IsNull(row)) {
    out += "null";
  } else if (kind == Kind::kVarchar) {
    AppendJsonString(out, vector.Text(row));
  } else if (kind == Kind::kJson) {
    // In valid JSON a line break can only be white space, and a row must stay on its line.
    for (const char c : vector.Text(row)) out += c == '\n' || c == '\r' ? ' ' : c;
  } else if (kind == Kind::kList || kind == Kind::kMap) {
    AppendItems(out, vector, row);
  } else if (kind == Kind::kStruct) {
    const auto member = [&](size_t i) -> const Vector& { return vector.child(i); };
    AppendObject(out, vector.type().children, member, row);
  } else if (is_real ? std::isfinite(vector.Real(row)) : IsNumber(kind) || kind == Kind::kBoolean) {
    AppendText(out, vector, row);
  } else {
    AppendAsJsonString(out, vector, row);
  }
}

void AppendJsonRow(std::string& out, const std::vector<Column>& columns, const Batch& batch,
                   size_t row) {
  AppendObject(out, columns, [&](size_t i) -> const Vector& { return batch[i]; }, row);
}

}  // namespace podium::engine
