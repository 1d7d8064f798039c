#include "io/sql/held_rows.h"

namespace podium::sql {

class HeldRows::Reader : public RowReader {
 public:
  explicit Reader(std::shared_ptr<const HeldRows> held) : held_(std::move(held)) {}

  Result<std::optional<KeyedRows>> Next() override {
    if (next_ == held_->pieces_.size()) return std::nullopt;
    const auto [key, end] = held_->pieces_[next_++];
    const size_t begin = std::exchange(done_, end);
    return KeyedRows{key, std::string_view(held_->bytes_).substr(begin, end - begin)};
  }

 private:
  std::shared_ptr<const HeldRows> held_;
  size_t next_ = 0;
  size_t done_ = 0;
};

void HeldRows::Add(const KeyedRows& rows) {
  bytes_ += rows.rows;
  pieces_.push_back({rows.key, bytes_.size()});
  for (std::string_view rest = rows.rows; TakeRow(rest);) ++count_;
}

Result<std::unique_ptr<RowReader>> HeldRows::Read(size_t /*part*/,
                                                  const std::vector<bool>& /*wanted*/) const {
  return std::make_unique<Reader>(shared_from_this());
}

}  // namespace podium::sql
