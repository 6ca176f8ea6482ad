// Launches, and their arguments in the form that aot_kernels/addressing.py reads.
#pragma once

#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

#include "plan/layout.h"
#include "plan/variants.h"

namespace gemscopy::plan {

struct Launch {
  const Variant& variant;
  uint32_t programs;
  std::span<const uint32_t> arguments;  // the whole parameter block, valid while the sink runs
};

class Sink {
 public:
  virtual void launch(const Launch& launch) = 0;

 protected:
  ~Sink() = default;
};

// Programs in rows and columns. Rows run in groups, so that those that share cache lines run together.
struct Grid {
  static constexpr int64_t kUsualGroup = 8;
  int64_t groups, group, columns;

  Grid(int64_t rows, int64_t columns, int64_t largest_group = kUsualGroup)
      : groups(ceil_div(rows, largest_group)), group(ceil_div(rows, groups)), columns(columns) {}

  // The last group may have spare rows, which the kernel skips.
  int64_t programs() const { return groups * group * columns; }
};

class Arguments {
 public:
  Arguments() {}

  std::span<const uint32_t> words() const { return {words_, size_}; }
  void clear() { size_ = 0; }

  // Keeps the low 32 bits: steps may wrap.
  Arguments& word(int64_t value) {
    words_[size_++] = static_cast<uint32_t>(value);
    return *this;
  }

  Arguments& append(std::span<const uint32_t> words) {
    std::memcpy(words_ + size_, words.data(), words.size_bytes());
    size_ += words.size();
    return *this;
  }

  Arguments& pad_to(size_t size) {
    while (size_ < size) word(0);
    return *this;
  }

  Arguments& address(uint64_t value) { return word(value & 0xFFFFFFFF).word(value >> 32); }

  Arguments& operands(const Copy& copy) {
    return address(copy.dst).address(copy.src).word(copy.casting.cast).word(copy.casting.saturate);
  }

  // For kernels that read the source in aligned units: its address rounded down, and its bounds from there.
  Arguments& realigned_operands(const Copy& copy, int unit) {
    const int begin = copy.src % unit;
    return address(copy.dst).address(copy.src - begin).word(begin).word(begin + copy.src_extent());
  }

  Arguments& divisor(int64_t value) { return word(value).magic(2 * value); }

  Arguments& grid(const Grid& grid) { return divisor(grid.group).divisor(grid.columns); }

  // See Note [Walks]. Offsets count units of `unit` bytes; `rank` is the kernel's.
  Arguments& walk(const Dims& dims, int rank, int unit = 1) {
    const size_t end = size_ + 4 * rank - 2;
    const int shift = std::countr_zero<unsigned>(unit);
    Dim inner{0, 0, 0};
    for (const Dim& dim : dims) {
      if (dim.size == 1) continue;
      if (inner.size != 0) magic(inner.size);
      word((dim.dst - inner.size * inner.dst) >> shift).word((dim.src - inner.size * inner.src) >> shift);
      inner = dim;
    }
    return pad_to(end);
  }

  void launch(const Variant& variant, int64_t programs, Sink& sink) {
    if (size_ * 4 != static_cast<size_t>(variant.argument_bytes)) {
      throw std::logic_error(std::string("gemscopy: the planner wrote the wrong arguments for ") + variant.name);
    }
    pad_to(size_ + size_ % 2 + kScratchWords);
    sink.launch({variant, static_cast<uint32_t>(programs), words()});
  }

 private:
  static constexpr size_t kScratchWords = 4;  // Triton's two scratch pointers, which no kernel uses

  // For a divisor in [2, 2^31] and n < 2^31, n / divisor is (n * magic) >> (32 + shift).
  Arguments& magic(int64_t divisor) {
    const int shift = std::bit_width(static_cast<uint64_t>(divisor - 1)) - 1;
    return word(((uint64_t{1} << (32 + shift)) + divisor - 1) / divisor).word(shift);
  }

  size_t size_ = 0;
  uint32_t words_[4096 + kScratchWords];  // room for the largest table
};

}  // namespace gemscopy::plan
