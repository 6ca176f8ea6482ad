#include "layout/concat.h"

namespace gemscopy::layout {
namespace {

// The one dimension that `dims` of a source merge into, if they do.
std::optional<Dim> merged(const View& source, std::span<const size_t> dims) {
  Dims all;
  for (const size_t d : dims) {
    if (source.sizes[d] > 1) all.push_back({source.sizes[d], 0, source.strides[d] * source.width});
  }
  all.merge();
  if (all.rank() > 1) return std::nullopt;
  return all.rank() == 1 ? all[0] : Dim{1, 0, source.width};
}

void widen(Concat& concat) {
  uint64_t bytes = 0;
  for (const Concat::Source& source : concat.sources) {
    if (source.column_stride != concat.width) return;
    bytes |= source.address | source.row_stride | source.columns * concat.width;
  }
  const int word = widest_word(bytes);
  for (Concat::Source& source : concat.sources) {
    source.columns /= word / concat.width;
    source.column_stride = word;
  }
  concat.columns /= word / concat.width;
  concat.width = word;
}

bool fits(const Concat& concat) {
  return concat.dst % kVectorBytes == 0 && concat.steps_per_launch() > 0 &&
         std::ranges::all_of(concat.sources, [](const Concat::Source& source) {
           return source.row_stride <= kLaunchLimit && (source.columns - 1) * source.column_stride <= kLaunchLimit;
         });
}

}  // namespace

Concat Concat::part(int64_t first, int64_t count) const {
  Concat part{dst + first * steps().bytes, width, count, columns, sources};
  for (Source& source : part.sources) source.address += first * source.row_stride;
  return part;
}

std::optional<Concat> concat_of(const View& dst, size_t dim, std::span<const View> sources) {
  size_t order[Dims::kMostDims], rank = 0;
  for (size_t d = 0; d < dst.sizes.size(); ++d) {
    if (dst.sizes[d] > 1) order[rank++] = d;
  }
  const std::span dims(order, rank);
  std::ranges::sort(dims, {}, [&](size_t d) { return dst.strides[d]; });
  const size_t column_rank = std::ranges::find(dims, dim) - dims.begin() + 1;
  if (column_rank >= rank) return std::nullopt;
  Concat concat{dst.address, dst.width, 0, 0, {}};
  concat.sources.reserve(sources.size());
  for (const View& source : sources) {
    const auto columns = merged(source, dims.first(column_rank)), rows = merged(source, dims.subspan(column_rank));
    if (!columns || !rows) return std::nullopt;
    concat.sources.push_back({source.address, columns->size, rows->src, columns->src});
    concat.rows = rows->size;
    concat.columns += columns->size;
  }
  widen(concat);
  return fits(concat) ? std::optional(std::move(concat)) : std::nullopt;
}

std::optional<Concat> concat_of_columns(const Copy& copy) {
  if (!copy.is_raw() || copy.dims.rank() != 2) return std::nullopt;
  const Dim &columns = copy.dims[0], &rows = copy.dims[1];
  if (columns.dst != copy.dst_width || rows.dst != columns.size * columns.dst) return std::nullopt;
  Concat concat{copy.dst, copy.dst_width, rows.size, columns.size, {}};
  for (int64_t i = 0; i < columns.size; ++i) concat.sources.push_back({copy.src + i * columns.src, 1, rows.src, 0});
  return fits(concat) ? std::optional(std::move(concat)) : std::nullopt;
}

}  // namespace gemscopy::layout
