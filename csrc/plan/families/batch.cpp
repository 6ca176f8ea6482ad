#include "plan/families/batch.h"

namespace gemscopy::plan {
namespace {

template <class Record>
constexpr size_t kWords = std::rbegin(Record::kFields)->offset + std::rbegin(Record::kFields)->size;

size_t words_of(const Variant& variant) { return variant.argument_bytes / sizeof(uint32_t); }

const Variant* table_variant(bool casts, const auto& cost) {
  return cheapest(variants_of(Family::kBatch, 1, 1), casts, 0, cost);
}

}  // namespace

Table::Table(bool casts, Plan& plan)
    : plan_(plan), largest_(table_variant(casts, [](const Variant& v) {
        return words_of(v) <= kMostWords ? -v.argument_bytes : kUnfit;
      })) {}

size_t Table::directory_words(size_t count) const { return kWords<BatchHeader> + count * kWords<BatchEntry>; }

void Table::add(const Copy& copy) {
  const int rank = copy.dims.rank();
  const size_t size = kWords<BatchPiece> - arg::Walk::size_of(1) + arg::Walk::size_of(rank);
  if (directory_words(count_ + 1) + piece_words_ + size > words_of(*largest_)) flush();
  const int64_t count = copy.dims.count();
  const int cast = copy.is_raw() ? 0 : copy.casting.cast;
  const int format = rank | copy.src_width << 8 | copy.dst_width << 16 | cast << 24;
  const arg::Words words(pieces_ + piece_words_, size);
  std::ranges::fill(words, 0);
  pack(BatchPiece{.dst = copy.dst, .src = copy.src, .count = count, .format = format, .dims = copy.dims},
       BatchPiece::kFields, words);
  entries_[count_++] = {programs_, piece_words_};
  piece_words_ += size;
  programs_ += ceil_div(count, largest_->block);  // the same for every table size
  saturate_ = copy.casting.saturate;
}

void Table::flush() {
  if (count_ == 0) return;
  uint32_t buffer[kMostWords];
  const arg::Words directory(buffer, directory_words(count_));
  pack(BatchHeader{.count = count_, .saturate = saturate_}, BatchHeader::kFields, directory);
  for (int i = 0; i < count_; ++i) {
    const BatchEntry entry{.first_program = entries_[i].first_program,
                           .position = std::ssize(directory) + entries_[i].start};
    pack(entry, BatchEntry::kFields, directory.subspan(directory_words(i)));
  }
  const Variant* variant = table_variant(largest_->casts, [&](const Variant& v) {
    return directory.size() + piece_words_ <= words_of(v) ? v.argument_bytes : kUnfit;
  });
  plan_.add(*variant, programs_, BatchArguments{.table = {directory, std::span(pieces_, piece_words_)}});
  programs_ = count_ = piece_words_ = 0;
}

bool add_batch(const Copy& copy, const Thresholds&, Plan& plan) {
  Table table(!copy.is_raw(), plan);
  table.add(copy);
  table.flush();
  return true;
}

}  // namespace gemscopy::plan
