#include "launch/pipeline.h"

#include <array>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/helpers.h"
#include "cpu/memory.h"

namespace gemscopy::launch {
namespace {

using layout::Blocks;
using layout::Dim;
using layout::HostDeviceCopy;

// The team's first batch maps the pages of a new destination. Each chunk has the batch of its number, from 1.
constexpr int kPopulating = 0;
constexpr std::chrono::microseconds kCallerSpin(150);  // a piece that is running ends sooner
constexpr int64_t kBufferBytes = 1 << 16;
static_assert(Pipeline::kChunks < cpu::Team::kBatches);

// Pieces in the destination's order may use little of each cache line of a transposed source. Then they become tiles.
void order_for_pieces(layout::Dims& dims, int64_t piece_elements) {
  constexpr int64_t kTileSide = 64;
  const Dim* run = std::ranges::min_element(dims, {}, [](const Dim& dim) { return dim.src ? dim.src : INT64_MAX; });
  const int place = run - dims.begin();
  const int64_t inside = dims.count() / dims.from(place).count();
  if (inside * std::min(run->size, kTileSide) > piece_elements) dims.push_front(dims.take(place));
}

class Run {
 public:
  Run(const Pipeline& pipeline, const HostDeviceCopy& whole, const Driver& driver, void* stream)
      : pipeline_(pipeline), whole_(whole), driver_(driver), stream_(stream) {
    for (int chunk = 1; chunk <= Pipeline::kChunks; ++chunk) free_.push_back(chunk);
  }

  void to_the_end() {
    if (!whole_.is_upload) offer_new_pages();
    const auto cpu_has_news = [&] { return std::ranges::any_of(with_cpu_, [&](int at) { return team_.is_done(at); }); };
    while (advance()) {
      if (team_.work()) continue;
      if (!with_cpu_.empty() && cpu::spin_until(kCallerSpin, [&] { return cpu_has_news() || link_has_news(); }))
        continue;
      on_link_.empty() ? team_.sleep_until(cpu_has_news) : on_link_.front().second.wait();
    }
  }

 private:
  struct Chunk {
    std::optional<HostDeviceCopy> over_link;
    layout::Copy on_cpu;
    Blocks pieces;
  };

  // Threads that map pages under one page table wait for each other, so a task has a table to itself if it can.
  void offer_new_pages() {
    constexpr int64_t kFewestBytes = 128 << 10, kPageTableBytes = 2 << 20;
    const int64_t bytes = whole_.host_bytes();
    if (!whole_.is_dense_on_host() || !cpu::lacks_pages(whole_.host.address, bytes)) return;
    pages_ = std::clamp<int64_t>(std::bit_floor<uint64_t>(bytes / chunking_.threads), kFewestBytes, kPageTableBytes);
    team_.offer(kPopulating, layout::ceil_div(whole_.host.address % pages_ + bytes, pages_));
  }

  bool link_has_news() const { return !on_link_.empty() && on_link_.front().second.is_passed(); }

  // Moves each chunk on as far as it can go without a wait. False once all is done.
  bool advance() {
    for (; link_has_news(); on_link_.pop_front()) {
      const int chunk = on_link_.front().first;
      whole_.is_upload ? free_.push_back(chunk) : give_to_cpu(chunk);
    }
    std::erase_if(with_cpu_, [&](int chunk) {
      if (!team_.is_done(chunk)) return false;
      whole_.is_upload ? give_to_link(chunk) : free_.push_back(chunk);
      return true;
    });
    for (; started_ < blocks_.count() && !free_.empty(); free_.pop_front()) start(free_.front());
    return !with_cpu_.empty() || !on_link_.empty();
  }

  void start(int number) {
    const HostDeviceCopy block = whole_.part(blocks_[started_++]);
    const uint64_t address = pipeline_.staging + (number - 1) * Pipeline::kChunkBytes;
    auto& [over_link, on_cpu, pieces] = chunks_[number - 1];
    over_link = block.with_packed_host(address, chunking_.width, chunking_.gpu_casting);
    on_cpu = block.with_packed_gpu(address, chunking_.width, chunking_.cpu_casting).as_copy();
    int64_t elements = chunking_.piece_bytes / std::max(on_cpu.dst_width, on_cpu.src_width);
    if (!cpu::has_long_rows(on_cpu)) elements = std::min(elements, pipeline_.most_elements);
    order_for_pieces(on_cpu.dims, elements);
    pieces = Blocks(on_cpu.dims, elements);
    whole_.is_upload ? give_to_cpu(number) : give_to_link(number);
  }

  void give_to_cpu(int chunk) {
    team_.offer(chunk, chunks_[chunk - 1].pieces.count());
    with_cpu_.push_back(chunk);
  }

  void give_to_link(int chunk) {
    pipeline_.queue(*chunks_[chunk - 1].over_link);
    on_link_.emplace_back(chunk, Event(driver_, stream_));
  }

  void populate(int index) const {
    const uint64_t first = whole_.host.address, last = first + whole_.host_bytes();
    const uint64_t aligned = first - first % pages_ + index * pages_, begin = std::max(aligned, first);
    cpu::populate(begin, std::min(aligned + pages_, last) - begin);
  }

  void copy_piece(const Chunk& chunk, int index) const {
    const Blocks::Block block = chunk.pieces[index];
    layout::Copy piece = chunk.on_cpu;
    piece.dst += block.dst;
    piece.src += block.src;
    piece.dims = block.dims;
    // New pages are in the caches already, since the system has just cleared them.
    if (cpu::has_long_rows(piece)) return cpu::copy_rows(piece, /*bypasses_caches=*/pages_ == 0);
    const int64_t bytes = piece.dims.count() * piece.dst_width;
    const bool fills_a_run = whole_.is_upload && bytes == piece.dst_extent() && bytes <= kBufferBytes;
    fills_a_run ? pack_past_caches(piece, bytes) : pipeline_.copy_elements(piece);
  }

  // Through a buffer that stays in this core's cache, so that the chunk does not.
  void pack_past_caches(layout::Copy& piece, int64_t bytes) const {
    alignas(64) char buffer[kBufferBytes];
    const uint64_t staged = std::exchange(piece.dst, reinterpret_cast<uint64_t>(buffer));
    pipeline_.copy_elements(piece);
    cpu::copy_rows(layout::normalize_rows(staged, piece.dst, bytes, {1, 0, 0}, {1, 1, {}}), /*bypasses_caches=*/true);
  }

  const Pipeline& pipeline_;
  const plan::Chunking& chunking_ = pipeline_.chunking;
  const HostDeviceCopy& whole_;
  const Driver& driver_;
  void* const stream_;
  const Blocks blocks_ = Pipeline::chunks_of(whole_, chunking_);
  int64_t started_ = 0;  // blocks
  int64_t pages_ = 0;    // the bytes that a task populates
  std::array<Chunk, Pipeline::kChunks> chunks_;
  std::deque<int> free_;
  std::vector<int> with_cpu_;
  std::deque<std::pair<int, Event>> on_link_;
  // Last, so that it has waited for the helpers before anything else goes.
  cpu::Team team_{chunking_.threads, [this](int batch, int index) {
                    batch == kPopulating ? populate(index) : copy_piece(chunks_[batch - 1], index);
                  }};
};

}  // namespace

void Pipeline::run(const HostDeviceCopy& copy, const Driver& driver, void* stream) const {
  Run(*this, copy, driver, stream).to_the_end();
}

}  // namespace gemscopy::launch
