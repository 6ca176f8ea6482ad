#include "plan/list/batch.h"

namespace gemscopy::plan {
namespace {

constexpr size_t kGroup = 32;  // the entries that a warp searches at once

size_t words_of(const Variant& variant) { return variant.fields[0].size; }
size_t directory_words(size_t count) { return (count + kGroup - 1) / kGroup + 2 * count; }

int format_of(int rank, int load_bytes, bool is_padded, int cast = 0) {
  return rank | load_bytes << 8 | is_padded << 16 | cast << 24;
}

// Blocks are powers of two, and dividing would take a good part of a piece's time.
int64_t programs_for(int64_t count, unsigned block) { return (count + block - 1) >> std::countr_zero(block); }

// Realigning starts slowly, and a move of 4-byte words has little to gain from it.
bool is_better_realigned(const Copy& copy, bool is_fill, const ListThresholds& tuned) {
  const int width = copy.dst_width;
  const double least_bytes = width == 1 ? tuned.ragged_byte_piece
                             : is_fill  ? tuned.ragged_fill_bytes
                                        : tuned.ragged_piece_bytes;
  return (is_fill || width < kWidestNarrowWord) && copy.dims.count() * width >= least_bytes &&
         copy.dims[0].size >= tuned.ragged_piece_row;
}

bool casts_in_vectors(const Copy& copy, int vec) {
  return copy.has_contiguous_rows() && (copy.dims.rank() == 1 || (copy.dims[0].size & (vec - 1)) == 0) &&
         copy.dst_alignment() >= vec * copy.dst_width && copy.src_alignment() >= vec * copy.src_width;
}

}  // namespace

BatchTable::BatchTable(const Pattern& constant, const ListThresholds& tuned, Plan& plan)
    : tuned_(tuned),
      plan_(plan),
      largest_(variants_of(Family::kBatch, 1, 1).back()),
      capacity_(std::min(words_of(largest_), kMostWords)),
      constant_(constant) {}

BatchTable::BatchTable(const Copy& cast, const ListThresholds& tuned, Plan& plan)
    : tuned_(tuned),
      plan_(plan),
      largest_(variants_of(Family::kBatchCast, cast.src_width, cast.dst_width).back()),
      capacity_(std::min(words_of(largest_), kMostWords)),
      saturate_(cast.casting.saturate) {}

template <class Piece>
[[gnu::always_inline]] inline arg::Words BatchTable::append(const Piece& piece, int rank, int64_t programs,
                                                            int spare_words) {
  const size_t size = kWords<Piece> - arg::Walk::size_of(1) + arg::Walk::size_of(rank);
  if (directory_words(count_ + 1) + piece_words_ + size + spare_words > capacity_) flush();
  plan_.note([&](std::ostream& text) { text << "piece: " << programs << " programs, " << piece.dims.dims; });
  const arg::Words words(pieces_ + piece_words_, size);
  words[size - 2] = words[size - 1] = 0;  // all that a walk leaves unwritten
  pack(piece, Piece::kFields, words);
  entries_[count_++] = {programs_, piece_words_};
  piece_words_ += size + spare_words;
  programs_ += programs;
  return {words.data() + size, static_cast<size_t>(spare_words)};
}

void BatchTable::add_ragged(const Copy& copy, bool is_fill) {
  RowChunks chunks(copy);
  order_for_locality(chunks.rows, chunks.row_bytes, tuned_);
  const int rank = std::max(chunks.rows.rank(), 1);
  append(BatchRaggedPiece{.dst = copy.dst,
                          .src = copy.src,
                          .count = chunks.count,
                          .format = format_of(rank, 0, is_fill),
                          .src_end = Realigned(copy, sizeof(uint32_t)).end,
                          .row_bytes = chunks.row_bytes,
                          .chunks = chunks.per_row,
                          .dims = chunks.rows},
         rank, programs_for(chunks.count, largest_.block));
}

void BatchTable::add(const Copy& copy, int64_t moved) {
  const int64_t count = copy.dims.count();
  const int rank = copy.dims.rank(), width = copy.src_width;
  const bool is_padded = moved != kAll;
  int format = format_of(rank, width, is_padded), block = largest_.block;
  if (!copy.is_raw()) {
    const bool has_vectors = !is_padded && casts_in_vectors(copy, largest_.vec);
    format = format_of(rank, has_vectors ? largest_.vec * width : width, is_padded, copy.casting.cast);
    block *= largest_.vec;
  } else if (width <= kWidestNarrowWord) {
    if (moved <= 0 && is_better_realigned(copy, is_padded, tuned_) && has_chunk_rows(copy) &&
        copy.src_storage.is_aligned) {
      return add_ragged(copy, is_padded);
    }
    block *= 2;
  }
  const BatchPiece piece{.dst = copy.dst, .src = copy.src, .count = count, .format = format, .dims = copy.dims};
  std::ranges::fill(append(piece, rank, programs_for(count, block), is_padded), moved);
}

bool BatchTable::add_small_rows(uint64_t dst, uint64_t src, int64_t bytes, const Dim& rows) {
  const int width = widest_word(dst | src | bytes | rows.dst | rows.src), log = std::countr_zero<unsigned>(width);
  const int64_t total = bytes * rows.size, span = bytes + (rows.size - 1) * std::max(rows.dst, rows.src);
  if (span > kLaunchLimit || total >= (width == 1 ? tuned_.ragged_byte_piece : tuned_.ragged_piece_bytes)) return false;
  Dims dims;
  if (bytes > width || rows.size == 1) dims.push_back({bytes >> log, width, width});
  if (rows.size > 1) dims.push_back(rows);
  const int64_t count = total >> log;
  append(
      BatchPiece{.dst = dst, .src = src, .count = count, .format = format_of(dims.rank(), width, false), .dims = dims},
      dims.rank(), programs_for(count, largest_.block << (width <= kWidestNarrowWord)));
  return true;
}

void BatchTable::flush() {
  if (count_ == 0) return;
  uint32_t buffer[3 * std::extent_v<decltype(entries_)>];
  const arg::Words directory(buffer, directory_words(count_));
  uint32_t* const first_programs = buffer + directory.size() - 2 * count_;
  for (int i = 0; i < count_; ++i) {
    if (i % kGroup == 0) buffer[i / kGroup] = entries_[i].first_program;
    first_programs[i] = entries_[i].first_program;
    first_programs[count_ + i] = directory.size() + entries_[i].start;
  }
  const arg::Table table(directory, std::span(pieces_, piece_words_));
  if (largest_.casts) {
    plan_.add(largest_, programs_, BatchCastArguments{.table = table, .pieces = count_, .saturate = saturate_});
  } else {
    const Variant* smallest = cheapest(variants_of(Family::kBatch, 1, 1), false, 0, [&](const Variant& v) {
      return directory.size() + piece_words_ <= words_of(v) ? v.argument_bytes : kUnfit;
    });
    plan_.add(*smallest, programs_, BatchArguments{.table = table, .pieces = count_, .pattern = constant_});
  }
  programs_ = count_ = piece_words_ = 0;
}

}  // namespace gemscopy::plan
