#include "layout/blocks.h"

namespace gemscopy::layout {

Blocks::Blocks(const Dims& whole, int64_t most_elements) : whole_(whole) {
  constexpr int64_t kRound = 64;  // so that blocks keep their alignment and whole tiles
  int64_t room = std::max<int64_t>(most_elements, 1);
  for (; cut_ + 1 < whole.rank() && whole[cut_].size <= room; ++cut_) room /= whole[cut_].size;
  const int64_t size = whole[cut_].size, unit = std::min<int64_t>(std::bit_floor<uint64_t>(room), kRound);
  range_ = size <= room ? size : ceil_div(size, ceil_div(size, room / unit * unit) * unit) * unit;
  ranges_ = ceil_div(size, range_);
  count_ = ranges_ * whole.from(cut_ + 1).count();
}

Blocks::Block Blocks::operator[](int64_t number) const {
  const Dim& cut = whole_[cut_];
  const int64_t first = number % ranges_ * range_;
  Block block{whole_, first * cut.dst, first * cut.src};
  block.dims[cut_].size = std::min(range_, cut.size - first);
  block.dims.truncate(block.dims[cut_].size == 1 && cut_ > 0 ? cut_ : cut_ + 1);
  number /= ranges_;
  for (int i = cut_ + 1; i < whole_.rank(); number /= whole_[i++].size) {
    block.dst += number % whole_[i].size * whole_[i].dst;
    block.src += number % whole_[i].size * whole_[i].src;
  }
  return block;
}

}  // namespace gemscopy::layout
