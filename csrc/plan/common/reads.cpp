#include "plan/common/reads.h"

namespace gemscopy::plan {
namespace {

constexpr int kLineBytes = 128;
constexpr int64_t kProgramElements = 2048;  // about what one program of rows or gather copies

// The bytes fetched for each of the destination's first elements, if memory comes in aligned units.
double bytes_per_element(const Copy& copy, int64_t elements, int unit) {
  Dims first;
  for (const Dim& dim : copy.dims) {
    first.push_back({std::min(dim.size, elements), dim.dst, dim.src});
    elements = ceil_div(elements, dim.size);
  }
  first.sort_by_source();
  int64_t stretches = 1, stretch_bytes = copy.src_width;
  for (const Dim& dim : first) {
    if (dim.src < stretch_bytes + unit) {
      stretch_bytes += (dim.size - 1) * dim.src;
    } else {
      stretches *= dim.size;
    }
  }
  // A stretch may start anywhere in its first unit.
  return static_cast<double>(stretches) * (stretch_bytes - copy.src_width + unit) / first.count();
}

}  // namespace

int source_inner(const Dims& dims) {
  int inner = 0;
  for (int i = 1; i < dims.rank(); ++i) {
    if (dims[i].src != 0 && dims[i].src < dims[inner].src) inner = i;
  }
  return inner;
}

double lines_read(const Copy& copy, int64_t elements) {
  return elements * bytes_per_element(copy, elements, kLineBytes) / kLineBytes;
}

double fetches_per_sector(const Copy& copy) {
  // A broadcast's repeats come from the cache, so they do not count as a saving.
  const double least = std::max<double>(bytes_per_element(copy, copy.dims.count(), kSectorBytes), copy.src_width);
  return bytes_per_element(copy, kProgramElements, kSectorBytes) / least;
}

}  // namespace gemscopy::plan
