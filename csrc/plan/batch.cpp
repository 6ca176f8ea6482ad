#include "plan/batch.h"

#include "plan/cut.h"
#include "plan/planner.h"

namespace gemscopy::plan {
namespace {

constexpr size_t kHeaderWords = 2, kEntryWords = 2, kPieceWords = 6;

// The batch kernel moves one word at a time in destination order. That is full speed for wide rows. Other
// copies get their own launch from the size at which a better kernel repays it.
bool is_better_alone(const Copy& copy) {
  if (!fits_one_launch(copy)) return true;
  const bool rows = copy.has_contiguous_rows();
  if (rows && copy.is_raw() && copy.dst_width >= 8) return false;
  const int64_t repaid_at = rows ? int64_t{1} << 21 : int64_t{1} << 19;
  return copy.dims.count() >= repaid_at;
}

const Variant* table_variant(bool casts, size_t words) {
  return cheapest(variants_of(Family::kBatch, 1, 1), casts, 0, [&](const Variant& v) {
    return 4 * words <= static_cast<size_t>(v.argument_bytes) ? v.argument_bytes : kUnfit;
  });
}

}  // namespace

Table::Table(bool raw, Sink& sink)
    : sink_(sink),
      largest_(
          cheapest(variants_of(Family::kBatch, 1, 1), !raw, 0, [](const Variant& v) { return -v.argument_bytes; })) {}

size_t Table::words_with(size_t more_pieces, size_t more_words) const {
  return kHeaderWords + directory_.words().size() + more_pieces * kEntryWords + pieces_.words().size() + more_words;
}

void Table::add(const Copy& copy) {
  const int rank = copy.dims.rank();
  if (4 * words_with(1, kPieceWords + 4 * rank - 2) > static_cast<size_t>(largest_->argument_bytes)) flush();
  const int64_t count = copy.dims.count();
  const int cast = copy.is_raw() ? 0 : copy.casting.cast;
  directory_.word(programs_).word(pieces_.words().size());
  pieces_.address(copy.dst)
      .address(copy.src)
      .word(count)
      .word(rank | copy.src_width << 8 | copy.dst_width << 16 | cast << 24)
      .walk(copy.dims, rank);
  programs_ += ceil_div(count, largest_->block);  // the same for every table size
  saturate_ = copy.casting.saturate;
}

void Table::flush() {
  const auto entries = directory_.words();
  if (entries.empty()) return;
  const Variant& variant = *table_variant(largest_->casts, words_with(0, 0));
  Arguments arguments;
  arguments.word(entries.size() / kEntryWords).word(saturate_);
  for (size_t i = 0; i < entries.size(); i += kEntryWords) {
    arguments.word(entries[i]).word(kHeaderWords + entries.size() + entries[i + 1]);
  }
  arguments.append(pieces_.words()).pad_to(variant.argument_bytes / 4).launch(variant, programs_, sink_);
  directory_.clear();
  pieces_.clear();
  programs_ = 0;
}

void Batch::add(const Copy& copy) {
  if (is_better_alone(copy)) return plan_copy(copy, sink_);
  if (!first_) {
    first_ = copy;
    return;
  }
  if (!is_shared_) (first_->is_raw() ? raw_ : casts_).add(*first_);
  is_shared_ = true;
  (copy.is_raw() ? raw_ : casts_).add(copy);
}

void Batch::finish() {
  if (first_ && !is_shared_) plan_copy(*first_, sink_);
  raw_.flush();
  casts_.flush();
}

}  // namespace gemscopy::plan
