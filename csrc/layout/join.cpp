#include "layout/join.h"

#include <bit>

namespace gemscopy::layout {
namespace {

// The one dimension that `dims` of a source merge into, if they do.
std::optional<Dim> merged(const View& source, std::span<const size_t> dims) {
  Dim all{1, 0, source.width};
  for (const size_t d : dims) {
    if (source.sizes[d] == 1) continue;
    const int64_t size = source.sizes[d], stride = source.strides[d] * source.width;
    if (all.size == 1) all.src = stride;
    if (static_cast<uint64_t>(all.size) * all.src != static_cast<uint64_t>(stride)) return std::nullopt;
    all.size *= size;
  }
  return all;
}

void widen(Join& join) {
  uint64_t bytes = kVectorBytes;
  for (const Join::Source& source : join.sources) {
    if (source.column_stride != join.width) return;
    bytes |= source.address | source.row_stride | source.columns * join.width;
  }
  const int word = 1 << std::countr_zero(bytes);
  for (Join::Source& source : join.sources) {
    source.columns /= word / join.width;
    source.column_stride = word;
  }
  join.columns /= word / join.width;
  join.width = word;
}

bool fits(const Join& join) {
  return join.dst % kVectorBytes == 0 && join.steps_per_launch() > 0 &&
         std::ranges::all_of(join.sources, [](const Join::Source& source) {
           return source.row_stride <= kLaunchLimit && (source.columns - 1) * source.column_stride <= kLaunchLimit;
         });
}

}  // namespace

Join Join::part(int64_t first, int64_t count) const {
  Join part{dst + first * steps().bytes, width, count, columns, sources};
  for (Source& source : part.sources) source.address += first * source.row_stride;
  return part;
}

std::optional<Join> join_of(const View& dst, size_t dim, std::span<const View> sources) {
  size_t order[Dims::kMostDims], rank = 0;
  for (size_t d = 0; d < dst.sizes.size(); ++d) {
    if (dst.sizes[d] > 1) order[rank++] = d;
  }
  const std::span dims(order, rank);
  std::ranges::sort(dims, {}, [&](size_t d) { return dst.strides[d]; });
  const size_t column_rank = std::ranges::find(dims, dim) - dims.begin() + 1;
  if (column_rank >= rank) return std::nullopt;
  Join join{dst.address, dst.width, 0, 0, {}};
  join.sources.reserve(sources.size());
  for (const View& source : sources) {
    const auto columns = merged(source, dims.first(column_rank)), rows = merged(source, dims.subspan(column_rank));
    if (!columns || !rows) return std::nullopt;
    join.sources.push_back({source.address, columns->size, rows->src, columns->src});
    join.rows = rows->size;
    join.columns += columns->size;
  }
  widen(join);
  return fits(join) ? std::optional(std::move(join)) : std::nullopt;
}

std::optional<Join> join_of_columns(const Copy& copy) {
  if (!copy.is_raw() || copy.dims.rank() != 2) return std::nullopt;
  const Dim &columns = copy.dims[0], &rows = copy.dims[1];
  if (columns.dst != copy.dst_width || rows.dst != columns.size * columns.dst) return std::nullopt;
  Join join{copy.dst, copy.dst_width, rows.size, columns.size, {}};
  for (int64_t i = 0; i < columns.size; ++i) join.sources.push_back({copy.src + i * columns.src, 1, rows.src, 0});
  return fits(join) ? std::optional(std::move(join)) : std::nullopt;
}

}  // namespace gemscopy::layout
