#include "cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "layout/blocks.h"

namespace gemscopy::cpu {
namespace {

constexpr int64_t kShortestRow = 64, kShortestStreamedRow = 1024;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack. Linux before 5.14 refuses it

#ifdef __x86_64__
void stream(char* dst, const char* src, int64_t bytes) {
  constexpr int64_t kLine = 64, kPage = 4096;
  const int64_t head = -reinterpret_cast<uint64_t>(dst) % kLine, end = bytes - (bytes - head) % kLine;
  std::memcpy(dst, src, head);
  for (int64_t line = head; line < end; line += kLine) {
    if (line + kPage < end) _mm_prefetch(src + line + kPage, _MM_HINT_T1);  // the CPU's own stops at each page
#pragma GCC unroll 4
    for (int64_t at = line; at < line + kLine; at += sizeof(__m128i)) {
      const __m128i vector = _mm_loadu_si128(reinterpret_cast<const __m128i*>(src + at));
      _mm_stream_si128(reinterpret_cast<__m128i*>(dst + at), vector);
    }
  }
  std::memcpy(dst + end, src + end, bytes - end);
}
void end_streaming() { _mm_sfence(); }
#else
void stream(char* dst, const char* src, int64_t bytes) { std::memcpy(dst, src, bytes); }
void end_streaming() {}
#endif

char* page_of(uint64_t address) { return reinterpret_cast<char*>(address - address % getpagesize()); }

}  // namespace

bool has_long_rows(const layout::Copy& copy) {
  return copy.is_raw() && copy.has_contiguous_rows() &&
         (copy.dims.rank() == 1 || copy.dims[0].size * copy.dst_width >= kShortestRow);
}

void copy_rows(const layout::Copy& copy, bool bypasses_caches) {
  const int64_t bytes = copy.dims[0].size * copy.dst_width;
  const layout::Dim rows = copy.dims.rank() > 1 ? copy.dims[1] : layout::Dim{1, 0, 0};
  const layout::Blocks planes(copy.dims, copy.dims[0].size * rows.size);
  for (int64_t i = 0; i < planes.count(); ++i) {
    const layout::Blocks::Block plane = planes[i];
    for (int64_t row = 0; row < rows.size; ++row) {
      char* const dst = reinterpret_cast<char*>(copy.dst + plane.dst + row * rows.dst);
      const char* const src = reinterpret_cast<const char*>(copy.src + plane.src + row * rows.src);
      bypasses_caches&& bytes >= kShortestStreamedRow ? stream(dst, src, bytes) : void(std::memcpy(dst, src, bytes));
    }
  }
  end_streaming();
}

// Not at the ends, which an allocator's own records share.
bool lacks_pages(uint64_t address, int64_t bytes) {
  return std::ranges::any_of(std::initializer_list<int64_t>{bytes / 4, bytes - bytes / 8}, [&](int64_t offset) {
    unsigned char is_resident = 1;
    return mincore(page_of(address + offset), 1, &is_resident) == 0 && (is_resident & 1) == 0;
  });
}

void populate(uint64_t address, int64_t bytes) {
  madvise(page_of(address), address % getpagesize() + bytes, kPopulateWrite);
}

}  // namespace gemscopy::cpu
